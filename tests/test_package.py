"""What a user gets from installing the project."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = {"zoo": "", "oracles": "oracles", "datasets": "datasets", "saved_models": "saved_models"}


def sources(folder):
    return [p for p in (ROOT / folder).rglob("*") if p.is_file() and "__pycache__" not in p.parts]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", copy]
    subprocess.run(build, check=True, capture_output=True, cwd=copy.parent)
    return next((copy / "dist").glob("*.whl"))


@pytest.mark.xdist_group("wheel")
def test_the_wheel_holds_every_source_file_under_one_name(wheel):
    expected = {
        Path("oncozoo", target, path.relative_to(ROOT / folder)).as_posix()
        for folder, target in FOLDERS.items()
        for path in sources(folder)
    }
    assert {n for n in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in n} == expected


@pytest.mark.parametrize("folder", ["oracles", "datasets"])
def test_the_lower_packages_import_nothing_else_of_ours(folder):
    pattern = re.compile(r"^\s*(?:from|import) (oncozoo(?:\.\w+)?)", re.MULTILINE)
    code = "\n".join(p.read_text(encoding="utf-8") for p in sources(folder) if p.suffix == ".py")
    assert set(pattern.findall(code)) == {f"oncozoo.{folder}"}


# Each package's folders and loose modules, lowest first. A name may import those before it.
# "*" stands for the loose modules that are not named.
ORDER = {
    "zoo": "quiet statistics layers outcomes learning preprocessing vision entry models evaluation "
    "storage serving trained report workflows *",
    "oracles": "* optimisers search selection batched tuning",
    "datasets": "* opening formats images genes roles joining labelling audit assembly catalog "
    "reading tfds",
}


def imports_within(folder):
    """For each module of a package, those of it that it imports anywhere but for type checking."""
    package = f"oncozoo.{FOLDERS[folder]}".strip(".")
    paths = {
        ".".join(p.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): p
        for p in sources(folder)
        if p.suffix == ".py"
    }

    def imported(node):
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            return
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix(f"{package}.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module.startswith(package):
            for alias in node.names:
                name = f"{node.module}.{alias.name}".removeprefix(f"{package}.")
                yield name if name in paths else name.rpartition(".")[0]
        for child in ast.iter_child_nodes(node):
            yield from imported(child)

    return {
        name: set(imported(ast.parse(path.read_text(encoding="utf-8")))) & paths.keys()
        for name, path in paths.items()
        if name != "__init__"
    }


@pytest.mark.parametrize("folder", ORDER)
def test_imports_follow_the_order_of_the_folders_and_have_no_cycle(folder):
    order, imports = ORDER[folder].split(), imports_within(folder)
    assert {p.parent.name for p in (ROOT / folder).glob("*/__init__.py")} <= set(order)

    def rank(module):
        top = module.partition(".")[0]
        return order.index(top if top in order else "*")

    assert [(a, b) for a, needed in imports.items() for b in needed if rank(b) > rank(a)] == []
    graphlib.TopologicalSorter(imports).prepare()


@pytest.mark.parametrize("folder", ORDER)
def test_a_package_has_at_most_ten_loose_modules(folder):
    assert len(list((ROOT / folder).glob("*.py"))) <= 10


@pytest.mark.slow
@pytest.mark.xdist_group("wheel")
def test_the_main_job_and_a_preset_run_from_the_installed_wheel(wheel, tmp_path):
    """The new environment borrows this one's libraries, but not its link to the checkout."""
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel]
    subprocess.run(install, check=True, capture_output=True, cwd=tmp_path)

    def run(*words):
        env = {**os.environ, "PYTHONPATH": sysconfig.get_path("purelib")}
        return subprocess.check_output(words, text=True, env=env, cwd=tmp_path)

    assert str(tmp_path) in run(python, "-c", "import oncozoo; print(oncozoo.__file__)")
    tool, quick = python.with_name("oncozoo"), ["--trials", "2", "--folds", "2"]
    out = run(tool, "fit", "aifsdl_pcd", "--data", "wdbc", "--out", "run", *quick)
    assert "beats the majority class" in out
    assert len(run(tool, "predict", "auto_wdbc", "--data", "wdbc").splitlines()) == 570


def test_a_fresh_process_can_load_every_layer():
    decorated = re.compile(r"@keras.saving.register_keras_serializable.*\nclass (\w+)")
    code = "\n".join(p.read_text(encoding="utf-8") for p in sources("zoo") if p.suffix == ".py")
    script = "import oncozoo.layers.registered, keras; print(*keras.saving.get_custom_objects())"
    known = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {f"oncozoo>{name}" for name in decorated.findall(code)} <= set(known)
