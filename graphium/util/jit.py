"""Inner loops as machine code."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event

from graphium.util.compile_lock import CompileLock
from graphium.util.sources import source_digest

P = ParamSpec("P")
R = TypeVar("R")

_njit: Any = numba.njit  # Its annotations lack some of its options.
# Numba would otherwise count references to each array of a tuple whenever the tuple is passed on.
_LEAN = {"_nrt": False, "error_model": "numpy"}

cast(Any, event).register("numba:compiler_lock", CompileLock(Path(__file__)))


def compiled(function: Callable[P, R], **options: object) -> Callable[P, R]:
    """Compile on first use and keep the result. It runs without the interpreter's lock."""
    try:
        kernel = _njit(nogil=True, cache=True, **options)(function)
    except RuntimeError:  # No folder can take the machine code, as in a read-only container.
        kernel = _njit(nogil=True, **options)(function)
    return cast(Callable[P, R], kernel)


def with_folder(function: Callable[P, R], **options: object) -> Callable[P, R]:
    """Compile a function that may use the other files in its folder.

    Numba notices a change only in the function's own file, so the name under which it keeps the
    result stands for all of them.
    """
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    return compiled(function, **options)


def without_allocation(function: Callable[P, R]) -> Callable[P, R]:
    """Likewise one that makes no arrays, and can therefore pass many around for free."""
    return with_folder(function, **_LEAN)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Compile such a function as a part of the compiled functions that call it."""
    inline = _njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_LEAN)
    return cast(Callable[P, R], inline(function))


@cache
def _digest(folder: Path) -> str:
    return source_digest(folder.glob("*.py"))
