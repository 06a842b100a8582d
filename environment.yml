name: vlnce-lgk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Rendering without a screen: the EGL loader, and Mesa for machines with no GPU driver.
  - libegl
  - libgl
  - libopengl
  - mesalib
  - moderngl
  - trimesh
  # Networks. conda-forge picks the CUDA build where it finds a driver.
  - pytorch>=2.9
  - torchvision
  - open-clip-torch
  - transformers
  - safetensors
  - tensorboard
  # A malloc that long CPU training runs do not fragment; `make lgk-small` preloads it.
  - gperftools
  # Landmarks. The English model is not on PyPI.
  - spacy
  - spacy-model-en_core_web_sm
  # habitat-sim needs NumPy below 2.4, and can then join this environment.
  - numpy>=2,<2.4
  - numba
  - scipy
  - shapely>=2.1
  - h5py
  - pillow
  - gymnasium
  - omegaconf
  - rich
  - jinja2
  - filelock
  - platformdirs
