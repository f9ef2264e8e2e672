"""The largest inputs that are read. Anything past them is refused before the work starts."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oncozoo.datasets.errors import InputError

MAX_CELLS = 4_000_000_000  # 16 GB of float32; 20,000 patients by 60,000 genes is 1.2 billion
MAX_TEXT_BYTES = 100 * 2**30  # of one table, decompressed
MAX_LINE_BYTES = 64 * 2**20
MAX_UNPACKED_BYTES = 100 * 2**30
MAX_ARCHIVE_FILES = 1_000_000
MAX_CLASSES = 50
SMALL = 2**28  # bytes that are taken without asking how many are free

MEMBERSHIPS = Path("/proc/self/cgroup")
CONTROL_GROUPS = Path("/sys/fs/cgroup")
# For versions 2 and 1: the file with the limit, and the use that cannot be reclaimed.
_CONTROL_GROUP_FILES = {
    "": ("memory.max", "anon"),
    "memory": ("memory.limit_in_bytes", "total_rss"),
}


def available_memory() -> int:
    """The bytes that this process may still take: the least that the machine, `ulimit` and a
    container's or cluster job's control group allow."""
    import psutil

    allowed = [psutil.virtual_memory().available, *_control_group_room()]
    if sys.platform == "linux":
        process = psutil.Process()
        usage = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                allowed.append(limit - used)
    return max(0, min(allowed))


def _control_group_room() -> Iterator[int]:
    """The unused part of each limit on this process's control group and the groups above it."""
    if not MEMBERSHIPS.is_file():
        return
    for line in MEMBERSHIPS.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in _CONTROL_GROUP_FILES:
            continue
        limit_file, used_field = _CONTROL_GROUP_FILES[controller]
        for level in (Path(group), *Path(group).parents):
            folder = CONTROL_GROUPS / controller / level.relative_to("/")
            with suppress(OSError, ValueError):  # no such level, or its limit is "max"
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit_file).read_text()) - int(usage.get(used_field, 0))


def check_cells(name: str, cells: int, bytes_per_cell: int = 10, held: int = 0) -> None:
    """Refuse a table that is past the limit or will not fit in memory.

    Reading a table of numbers takes up to two and a half times its float32 array, of which
    `held` bytes are in memory already.
    """
    if cells > MAX_CELLS:
        raise InputError(
            f"{name} has about {cells:,} cells, and the limit is {MAX_CELLS:,}. "
            "Keep fewer features, such as the most variable ones."
        )
    needed = cells * bytes_per_cell
    if needed > SMALL and needed > (free := available_memory() + held):
        raise InputError(
            f"{name} has about {cells:,} cells, which take {needed / 2**30:.1f} GiB to read, and "
            f"{free / 2**30:.1f} GiB of memory is free. Keep fewer features, or use a larger "
            "machine."
        )


def check_text(name: str, characters: int, cells: int, done: float) -> None:
    """Refuse a file from its first blocks, which are the share `done` of the whole."""
    if characters / done > MAX_TEXT_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_TEXT_BYTES // 2**30} GiB of text, which is the limit. "
            "Keep fewer features, such as the most variable ones."
        )
    check_cells(name, int(cells / done), held=4 * cells)
