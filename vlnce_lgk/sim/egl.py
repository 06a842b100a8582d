"""The process's one OpenGL context, made without a screen."""

import ctypes
import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

from vlnce_lgk.errors import SetupError

LIBRARIES = {"libegl": "libEGL.so.1", "libgl": "libGL.so.1"}

_FIX = (
    "On Debian or Ubuntu, run `apt install libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri`; "
    "with conda, `conda install -c conda-forge libegl libgl mesalib`."
)
_EGL_DRAW, _EGL_READ = 0x3059, 0x305A
_LOCK = threading.RLock()


@contextmanager
def current() -> Iterator[moderngl.Context]:
    """Use the context from any thread, then put back the one that was current, which may be Habitat's."""
    egl = _egl()
    display, other = egl.eglGetCurrentDisplay(), egl.eglGetCurrentContext()
    surfaces = egl.eglGetCurrentSurface(_EGL_DRAW), egl.eglGetCurrentSurface(_EGL_READ)
    try:
        with _LOCK, _context() as context:
            yield context
    finally:
        if other:
            egl.eglMakeCurrent(display, *surfaces, other)


def driver() -> str:
    """The name and version of what draws: a GPU, or llvmpipe on the CPU."""
    with current() as context:
        return f"{context.info['GL_RENDERER']}, OpenGL {context.info['GL_VERSION']}"


def is_nvidia() -> bool:
    """Whether EGL renders on a CUDA device. A container can have CUDA without that."""
    with current() as context:
        return "NVIDIA" in context.info["GL_VENDOR"]


@functools.cache
def _egl() -> ctypes.CDLL:
    for name in LIBRARIES.values():
        try:
            ctypes.CDLL(name)
        except OSError:
            raise SetupError(f"Rendering needs the library {name}, which is missing. {_FIX}") from None
    egl = ctypes.CDLL(LIBRARIES["libegl"])
    for getter in (egl.eglGetCurrentDisplay, egl.eglGetCurrentContext, egl.eglGetCurrentSurface):
        getter.restype = ctypes.c_void_p
    egl.eglMakeCurrent.argtypes = [ctypes.c_void_p] * 4
    return egl


@functools.cache
def _context() -> moderngl.Context:
    try:
        context = moderngl.create_context(require=330, standalone=True, backend="egl", **LIBRARIES)  # type: ignore[arg-type]
    except Exception as error:  # glcontext raises nothing narrower.
        raise SetupError(
            f"EGL found no driver to render with ({error}). It needs a GPU's, such as libEGL_nvidia.so.0, "
            f"or Mesa's libEGL_mesa.so.0. {_FIX}"
        ) from None
    context.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
    return context
