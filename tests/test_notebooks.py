"""Every notebook runs, at a small budget that follows its cell tagged "parameters"."""

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))

SMALL = """
import numpy, oncozoo

def few(name, patients):
    '''One sample each of the first few patients of every class.'''
    cohort, kept = oncozoo.datasets.load(name), []
    for label in range(len(cohort.classes)):
        own = numpy.flatnonzero(cohort.labels == label)
        kept += list(own[numpy.unique(cohort.groups[own], return_index=True)[1][:patients]])
    return cohort.take(numpy.sort(kept))

BUDGET = {"trials": 2, "folds": 2}
TRIALS, EPOCHS = 2, 2
"""
# The notebooks that read a catalog cohort from outside the package, and how much of it.
REAL = {
    "05_prostate_genes": "",
    "06_breast_survival_vote": "DATA = few(DATA, 40)",
    "07_colorectal_histology": "DATA = few(DATA, 8)",
    "08_breast_twin_cnn": "DATA = {m: few(name, 8) for m, name in DATA.items()}",
    "09_ovarian_fusion": "DATA = few(DATA, 20)",
    "11_survival": "",
}


def read(name):
    return nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)


def tagged(notebook, tag):
    (cell,) = [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]
    return cell


@pytest.mark.parametrize("name", NAMES)
def test_it_is_valid_has_no_outputs_and_starts_by_installing(name):
    nbformat.validate(notebook := read(name))
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert code[0].source == tagged(read(NAMES[0]), "install").source
    assert code[1] == tagged(notebook, "parameters")
    assert f"({name}.ipynb)" in (FOLDER / "README.md").read_text()


def install(monkeypatch, have, source=".."):
    """What the first cell would ask pip for, where these packages are installed."""
    asked, packages = [], [SimpleNamespace(name=name, version="1.0") for name in have]

    def pip(command, **settings):
        asked.extend(command[command.index("--quiet") + 1 :])
        return SimpleNamespace(returncode=0)

    cell = tagged(read(NAMES[0]), "install").source.replace('".."', repr(source), 1)
    with monkeypatch.context() as patch:
        patch.chdir(FOLDER)
        patch.setattr(metadata, "distributions", lambda: packages)
        patch.setattr(subprocess, "run", pip)
        exec(cell, {})
    return asked


def test_the_first_cell_installs_from_a_folder_or_git_and_only_once(monkeypatch, tmp_path):
    assert install(monkeypatch, ["oncozoo"]) == []
    assert install(monkeypatch, []) == [f"oncozoo @ {FOLDER.parent.as_uri()}"]
    url = f"git+{tmp_path.as_uri()}"
    assert install(monkeypatch, [], url) == [f"oncozoo @ {url}"]
    with pytest.raises(FileNotFoundError, match="Set SOURCE"):
        install(monkeypatch, [], "oncozoo")


def test_on_colab_it_keeps_the_runtimes_builds(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace())
    have = ["tensorflow", "keras", "numpy", "pandas", "protobuf"]
    asked = install(monkeypatch, have)
    assert asked == [f"oncozoo[colab] @ {FOLDER.parent.as_uri()}", *(f"{x}==1.0" for x in have)]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_runs_and_plots(name, tmp_path, request, monkeypatch):
    if name in REAL:
        request.getfixturevalue("shared")
    # The kernel is "python" on PATH, and must be this environment's.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = read(name)
    tagged(notebook, "parameters").source += SMALL + REAL.get(name, "")
    here = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=600, resources=here, coalesce_streams=True).execute()
    nbformat.write(notebook, tmp_path / f"{name}.ipynb")  # to look at
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
    assert any((tmp_path / "runs").iterdir())
