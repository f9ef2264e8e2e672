"""Keeping every core busy until the last network ends."""

import heapq
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from oncozoo.oracles.threads import CORES

# One pool serves the whole process, because oneDNN compiles its kernels anew in each new thread.
THREADS = ThreadPoolExecutor(CORES)
# A chain is run in pieces, and each piece starts by copying its weights. So a piece has at least
# this many steps, and a chain is halved at most this many times.
FEWEST_STEPS, HALVINGS = 16, 6


class Chain(NamedTuple):
    """Training steps that must run in order. `run` takes a slice of them."""

    run: Callable[[slice], object]
    steps: int
    cost: float  # of one step


def run_chains(chains: Sequence[Chain]) -> None:
    """A free core takes half of what is left of the longest chain, so that all end together."""
    # A heap of (minus the cost that is left, chain, next step).
    waiting = [(-chain.cost * chain.steps, i, 0) for i, chain in enumerate(chains)]
    heapq.heapify(waiting)
    lock, stopped = threading.Lock(), threading.Event()

    def work() -> None:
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
        for running in [THREADS.submit(work) for _ in range(CORES)]:
            running.result()
    finally:
        stopped.set()
