"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

OPTIONS: dict[str, Any] = {"nogil": True, "cache": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without the GIL, so that the window stays live, and keep the result on disk.

    Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning. numba's cache does not
    notice a change in another file, so a compiled function calls only those in its own file.
    """
    return cast(Function, numba.njit(**OPTIONS)(function))


def inner_loop[Function: Callable[..., Any]](function: Function) -> Function:
    """The same, for a function that makes no array, and that only compiled ones call.

    It does without numba's counting of references, which is slow to run, and its wrappers, which are slow to compile.
    """
    options: dict[str, Any] = OPTIONS | {
        "cache": False,
        "_nrt": False,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(Function, numba.njit(**options)(function))
