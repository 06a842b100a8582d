# What habitat-sim v0.3.4 and habitat-lab 0.3.320260507 need beyond environment.yml.
# The two themselves are installed separately: see docs/habitat.md.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - numpy>=2,<2.4
  - pip
  - pip:
      - numpy>=2,<2.4
      # habitat-sim
      - attrs
      - gitpython
      - matplotlib
      - numpy-quaternion
      - tqdm
      # habitat-lab
      - gym>=0.22,<0.23.1
      - hydra-core>=1.2
      - opencv-python-headless<5
      - setuptools
