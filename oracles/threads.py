"""Using the cores: whole pieces of work run side by side, each with one BLAS thread.

BLAS's own threads slow small matrices down, a hundredfold when other work holds the cores.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

CORES = joblib.cpu_count()  # that this process may use, by its affinity and its container's quota
CELLS = 2**19  # work on a smaller table is mostly Python's, which threads only slow down


def side_by_side(call: Callable[..., T], *items: Iterable[Any], cells: int) -> list[T]:
    """`map`, on all cores if that pays.

    Args:
        call: it should spend its time in NumPy or other code that releases the interpreter lock.
        items: an iterable for each argument of `call`.
        cells: the size of the table that one call works on.

    Returns:
        The results, in the order of the items.

    Example:
        >>> side_by_side(pow, [2, 3], [3, 2], cells=10**6)
        [8, 9]
    """
    if cells < CELLS:
        return list(map(call, *items))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(call, *items))


@cache
def _blas_libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy loads a second BLAS, which must be limited too)

    return ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[Any]:
    """A context in which BLAS uses one thread, so that its sums do not depend on the machine."""
    return _blas_libraries().limit(limits=1)
