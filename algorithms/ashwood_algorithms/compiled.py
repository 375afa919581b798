"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without the GIL, so that the window stays live, and keep the result on disk.

    Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning. numba's cache does not
    notice a change in another file, so a compiled function calls only those in its own file.
    """
    decorate = numba.njit(nogil=True, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
    return cast(Function, decorate(function))
