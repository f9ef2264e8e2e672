"""Running independent pieces of a job, here or on a Dask cluster, with the same results."""

import contextlib
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from oncozoo.datasets import InputError
from oncozoo.quiet import import_tensorflow

# Keras keeps global state, so a worker with several threads still takes one piece at a time.
ONE_AT_A_TIME = threading.Lock()


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    def map(
        self, call: Callable[..., Any], shared: Any, pieces: Sequence[tuple]
    ) -> Iterator[tuple]:
        """(position, result) of `call(shared, *piece, scratch_folder)` for each, as they end."""
        from distributed import as_completed

        # As a task, not scattered: the scheduler can then restore it when a worker dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            held = self.client.submit(list, (shared,), pure=False)
        futures = [self.client.submit(work, call, held, piece, pure=False) for piece in pieces]
        for future in as_completed(futures, loop=self.client.loop):
            yield futures.index(future), future.result()


def work(call: Callable[..., Any], held: list, piece: tuple) -> Any:
    import_tensorflow()
    with ONE_AT_A_TIME, tempfile.TemporaryDirectory() as scratch:
        return call(held[0], *piece, Path(scratch))


@contextlib.contextmanager
def connect(scheduler: str | None) -> Iterator[Cluster | None]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install OncoZoo's `cluster` extra.") from None
    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield Cluster(client)
