"""How every Numba kernel is compiled.

A cached kernel goes stale, silently, when a kernel that it calls changes in another file. Keep such kernels together.
"""

from collections.abc import Callable
from typing import Any

import numba

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning: divergence must show.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}, "nogil": True}

#: For functions that only kernels call. Inlining lets Numba drop their reference counting.
helper: Callable[[Callable[..., Any]], Any] = numba.njit(
    forceinline=True, **_OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile on import, so that no run's time includes compiling."""

    def compile_now(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(signature, cache=True, **_OPTIONS)(function)
        except (RuntimeError, OSError):  # There is nowhere to write the cache.
            return numba.njit(signature, **_OPTIONS)(function)

    return compile_now
