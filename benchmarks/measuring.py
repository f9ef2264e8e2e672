"""Time, peak memory and tables, for every benchmark. Memory is read as Linux reports it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil

TOOL = [sys.executable, "-m", "oncozoo"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds >= 0.1 else f"{1e3 * self.seconds:.2g} ms"
        return f"{time}, {self.megabytes:,.0f} MB"


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak(process: object = "self") -> float:
    """Megabytes. Unlike getrusage's figure, this one is not inherited from the parent."""
    found = Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()
    return int(found[0]) / 1024 if found else 0


def cost(work: Callable[[], object], repeats: int = 1) -> Cost:
    """The time, and the rise in peak memory. A process reuses what it freed, so see `apart`."""
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before = peak()
    return Cost(seconds(work, repeats), peak() - before)


def apart(call: Callable[..., Any], *arguments: Any) -> Any:
    """The call's result, from a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def command(*words: object) -> Cost:
    """The time of a whole command, and all of its peak memory."""
    start, most = time.perf_counter(), 0.0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(list(map(str, words)), **quiet) as process:
        while process.poll() is None:
            most = max(most, peak(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, most)


def markdown(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come."""

    def line(row: Sequence[object]) -> None:
        cells = (f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in row)
        print("|", " | ".join(cells), "|", flush=True)

    print(f"\n### {title}\n")
    line(head)
    line(["---"] * len(head))
    for row in rows:
        line(row)
