"""The examples in the docstrings, the order of the folders, and the count of cores."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import oncozoo.oracles

ROOT = Path(oncozoo.oracles.__file__).parent
SOURCES = {
    path.relative_to(ROOT).with_suffix("").parts: path.read_text(encoding="utf-8")
    for path in sorted(ROOT.rglob("*.py"))
}
FOLDERS = ["optimisers", "search", "selection", "batched", "tuning"]


@pytest.mark.parametrize("parts", [p for p, code in SOURCES.items() if ">>>" in code], ids=".".join)
def test_the_examples_run(parts):
    module = importlib.import_module(".".join(["oncozoo.oracles", *parts]))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_a_folder_imports_only_earlier_ones():
    for (folder, *_), code in SOURCES.items():
        if folder != "__init__":
            allowed = FOLDERS[: FOLDERS.index(folder) + 1] if folder in FOLDERS else []
            imported = re.findall(r"^\s*from oncozoo\.oracles\.(\w+)", code, re.MULTILINE)
            assert set(imported) & set(FOLDERS) <= set(allowed), folder


def test_private_modules_of_libraries_are_used_in_two_known_places():
    private = re.compile(r"\b(keras_tuner\.src|keras\.src|tensorflow\.python)\b")
    used = {(parts[0], name) for parts, code in SOURCES.items() for name in private.findall(code)}
    assert used == {("tuning", "keras_tuner.src"), ("seeding", "tensorflow.python")}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_cores_are_counted_by_affinity():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from oncozoo.oracles.threads import CORES; print(CORES)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
