"""Keeping every core busy until the last network ends."""

import heapq
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from oncozoo.oracles.threads import CORES

# The threads last, because oneDNN keeps its compiled kernels per thread.
THREADS = ThreadPoolExecutor(CORES)
FEWEST_STEPS = 16  # of a piece, which starts by copying its weights
HALVINGS = 6


class Chain(NamedTuple):
    """Training steps that must run in order. `run` takes a slice of them."""

    run: Callable[[slice], object]
    steps: int
    cost: float  # of one step


def run_chains(chains: Sequence[Chain]) -> None:
    """A free core takes half of what is left of the longest chain, so that all end together."""
    waiting = [(-own.cost * own.steps, i, 0) for i, own in enumerate(chains)]
    heapq.heapify(waiting)
    lock, stopped = threading.Lock(), threading.Event()

    def core() -> None:
        while not stopped.is_set():
            with lock:
                if not waiting:
                    return
                _, i, start = heapq.heappop(waiting)
                run, steps, cost = chains[i]
                left = (steps - start) // 2 if waiting else 0
            if left < max(FEWEST_STEPS, steps / 2**HALVINGS):
                left = 0
            run(slice(start, steps - left))
            if left:
                with lock:
                    heapq.heappush(waiting, (-cost * left, i, steps - left))

    try:
        for running in [THREADS.submit(core) for _ in range(CORES)]:
            running.result()
    finally:
        stopped.set()
