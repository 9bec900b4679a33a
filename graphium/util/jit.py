"""Inner loops as machine code."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the result. It runs without the interpreter's lock."""
    try:
        kernel = numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # No folder can take the machine code, as in a read-only container.
        kernel = numba.njit(function, nogil=True)
    return cast(Callable[P, R], kernel)
