"""Whole pieces of work go side by side on the cores, each with one BLAS thread.

BLAS's own threads slow small matrices down, a hundredfold when other work holds the cores.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

CORES = os.cpu_count() or 1
CELLS = 2**17  # work on a smaller table is mostly Python's, which threads only slow down


def side_by_side(call: Callable[..., T], *items: Iterable[Any], cells: int) -> list[T]:
    """`map`, on all cores if each call works on a table of enough `cells`."""
    if cells < CELLS:
        return list(map(call, *items))
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(call, *items))


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be found too)

    return ThreadpoolController().select(user_api="blas")


def one_thread() -> AbstractContextManager[Any]:
    return _libraries().limit(limits=1)
