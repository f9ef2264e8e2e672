"""Time and peak memory of every reader, oracle, entry and command, beside a peer.

    python benchmarks/sweep.py [readers] [oracles] [ENTRY ...]

All inputs are made up, and each comes small and at ten times that. It needs the `test` extra and
`optuna`, and all of it takes about half an hour on two cores.
"""

import sys
import tempfile
from pathlib import Path

import sweep_entries
import sweep_oracles
import sweep_readers

from oncozoo.models import ENTRIES

PARTS = {"readers": sweep_readers.report, "oracles": sweep_oracles.report}


def main(asked: list[str]) -> None:
    if unknown := set(asked) - {*PARTS, *ENTRIES}:
        sys.exit(f"There is no part {unknown.pop()}. Choose from {', '.join([*PARTS, *ENTRIES])}.")
    with tempfile.TemporaryDirectory() as folder:
        for name in (name for name in PARTS if name in asked):
            PARTS[name](Path(folder))
        if entries := [name for name in ENTRIES if name in asked]:
            sweep_entries.report(entries, Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:] or [*PARTS, *ENTRIES])
