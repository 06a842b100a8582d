"""How this package compiles with Numba, so that a fresh install waits as little as it can.

Numba compiles a function again for each literal integer passed to it, which `np.intp(0)` avoids.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[Any]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_NO_WRAPPER: dict[str, Any] = {"no_cpython_wrapper": True}

entry: Any = njit(cache=True, **_OPTIONS)
"""For what Python calls."""

inner: Any = njit(**_OPTIONS, **_NO_WRAPPER)
"""For what only compiled code may call: it has no wrapper for Python, and is cached with its callers."""
