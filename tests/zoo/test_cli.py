"""The main job as a user meets it."""

import errno
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import oncozoo
from oncozoo import cli
from oncozoo.storage import spreadsheets
from oncozoo.storage.folders import Identity, claim

pytestmark = pytest.mark.xdist_group("cli")
QUICK = ["--trials", "3", "--folds", "2", "--set", "masks=20"]


def frame(seed=0, rows=60):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    table = pd.DataFrame(rng.normal(8, 1, (rows, 6)) + 1.5 * y[:, None]).round(3).add_prefix("g")
    table.insert(0, "sample", [f"s{seed}-{i}" for i in range(rows)])
    return table.assign(
        er=rng.choice(["pos", "neg"], rows), status=np.array(["normal", "tumour"])[y]
    )


def arguments(folder, out, *more):
    data = ["--data", folder / "genes.csv", "--label", "status"]
    return ["fit", "aifsdl_pcd", *data, "--out", out, *QUICK, *more]


def command(*words):
    return [sys.executable, "-m", "oncozoo", *map(str, words)]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with a table, and a run made from it in a process of its own."""
    folder = tmp_path_factory.mktemp("cli")
    frame().to_csv(folder / "genes.csv", index=False)
    words = command(*arguments(folder, "run"))
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
    assert "linear baseline" in done.stdout and "60 samples" in done.stderr
    assert not any(word in done.stderr for word in ("WARNING", "Warning", "I0000", "E0000"))
    return folder


@pytest.fixture
def call(monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["oncozoo", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        return ended.value.code, err if ended.value.code else out

    return call


def same_predictions(a, b):
    return (a / "predictions.csv").read_bytes() == (b / "predictions.csv").read_bytes()


def test_help_loads_no_heavy_library():
    code = "import sys, oncozoo.cli; print({'numpy', 'pandas', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_check_prints_the_reading_without_tensorflow(home):
    code = "import atexit, sys; atexit.register(lambda: print('tensorflow' in sys.modules))\n"
    code += "from oncozoo.cli import main; main()"
    words = [sys.executable, "-c", code, "check", "--data", home / "genes.csv", "--label", "status"]
    summary = oncozoo.datasets.read(home / "genes.csv", label="status").summary()
    printed = subprocess.check_output(words, text=True)
    assert printed == f"{summary}\nFalse\n"


@pytest.mark.parametrize("verb", ["check", "fit"])
def test_too_little_memory_is_refused_before_the_work(verb, home, call, tmp_path, monkeypatch):
    monkeypatch.setattr("oncozoo.datasets.limits.available_memory", lambda: 2**29 + 60 * 7 * 10)
    words = arguments(home, tmp_path / "run")
    status, message = call(*(words if verb == "fit" else ["check", *words[2:6]]))
    assert status == 2 and "420 cells needs" in message and not (tmp_path / "run").exists()


def test_running_out_of_memory_is_a_message(home, call, tmp_path):
    with mock.patch("oncozoo.workflows.stages.make_rows", side_effect=MemoryError):
        status, message = call(*arguments(home, tmp_path / "run"))
    assert status == 2 and "memory ran out" in message


def test_list_names_everything(call):
    _, out = call("list")
    assert all(name in out for name in ["aifsdl_pcd", "wdbc", "evolution", *oncozoo.presets()])


def test_the_run_folder_is_complete(home):
    run = oncozoo.Run(home / "run")
    for name in ("accuracy", "balanced_accuracy", "auc", "sensitivity", "specificity"):
        for scores in (run.metrics, *run.metrics["baselines"].values()):
            assert scores[name]["low"] <= scores[name]["value"] <= scores[name]["high"]
    assert run.metrics["baselines"]["majority"]["accuracy"]["value"] == 0.5
    assert run.metrics["fits"] == 3 * (3 * 3 + 3)  # models x (trials x inner folds + copies)
    assert (home / "run/serving/1/saved_model.pb").exists() and not (home / "run/.work").exists()


def test_predict_matches_columns_by_name_and_survives_gaps_and_new_categories(home, call, tmp_path):
    new = frame(1, 20)
    new.loc[0, "g1"], new.loc[1, "er"] = np.nan, "unheard of"
    new[["sample", *new.columns[:0:-1]]].to_csv(tmp_path / "new.csv", index=False)
    printed = pd.read_csv(
        io.StringIO(call("predict", home / "run", "--data", tmp_path / "new.csv")[1])
    )
    expected = oncozoo.load(home / "run").predict(new)
    printed = printed.astype({"prediction": object, "withheld": object})
    printed = printed.fillna({"prediction": "", "withheld": ""})
    pd.testing.assert_frame_equal(printed, expected, check_dtype=False, atol=1e-6)
    assert list(printed) == ["sample", "prediction", "p_normal", "p_tumour", "withheld"]
    assert (printed["prediction"] == new["status"]).mean() > 0.8


def test_export_adds_the_next_version(home, call, tmp_path):
    (tmp_path / "9").mkdir()
    assert call("export", home / "run", tmp_path)[0] == 0
    assert (tmp_path / "10" / "saved_model.pb").exists()


BAD_TABLES = {
    "'status'": lambda t: t.rename(columns={"status": "class"}),
    "oops": lambda t: t.assign(g2=t["g2"].astype(object).mask(t.index == 4, "oops")),
    "s0-1": lambda t: t.assign(sample=t["sample"].replace("s0-2", "s0-1")),
    "one class": lambda t: t.assign(status="tumour"),
}


@pytest.mark.parametrize("cause", BAD_TABLES)
def test_a_bad_table_exits_2_and_names_the_cause(cause, call, tmp_path):
    BAD_TABLES[cause](frame()).to_csv(tmp_path / "genes.csv", index=False)
    status, message = call(*arguments(tmp_path, tmp_path / "run"))
    assert status == 2 and cause in message.split("Error:")[1]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--oracle", "ants"], "no oracle 'ants'"),
        (["--trials", "0"], "--trials is 0"),
        (["--folds", "40"], "too few patients for 40 folds"),
        (["--seed", "-1"], "--seed is -1"),
        (["--set", "depth=3"], "no option 'depth'"),
        (["--set", "masks=many"], "whole number"),
        (["--seed", "4"], "seed 0, not 4"),
        (["--drop", "g0"], "other data"),
    ],
)
def test_bad_or_changed_settings_leave_a_run_alone(more, cause, home, call):
    before = (home / "run" / "metrics.json").stat().st_mtime_ns
    status, message = call(*arguments(home, home / "run", *more))
    assert status == 2 and cause in message
    assert call(*arguments(home, home / "run"))[0] == 0
    assert (home / "run" / "metrics.json").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.drop(columns="g3"), "g3"),
        (lambda t: t.assign(**2 ** t.filter(like="g")), "unlogged"),
    ],
)
def test_predict_refuses_a_table_that_does_not_fit(change, cause, home, call, tmp_path):
    change(frame(1)).to_csv(tmp_path / "new.csv", index=False)
    status, message = call("predict", home / "run", "--data", tmp_path / "new.csv")
    assert status == 2 and cause in message


def test_a_folder_whose_run_did_no_work_can_be_used_again(tmp_path):
    with claim(tmp_path, Identity("auto", data="faulty")):
        pass
    with claim(tmp_path, Identity("auto", data="mended")):
        assert json.loads((tmp_path / "run.json").read_text())["data"] == "mended"


def test_a_foreign_or_busy_folder_is_refused(home, call, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "already holds something else" in call(*arguments(home, tmp_path))[1]
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
    with FileLock(home / "run" / ".lock"):
        assert "Another run is using" in call(*arguments(home, home / "run"))[1]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.keras", lambda content: content[:500], "cut short"),
        ("manifest.json", lambda content: content[:50], "cut short"),
        ("manifest.json", lambda c: json.dumps(json.loads(c) | {"format": 99}).encode(), "Upgrade"),
        ("manifest.json", lambda _: b'{"name": "an app", "format": "esm"}', "not written by"),
        ("manifest.json", lambda _: b'{"format": 1, "entry": "auto"}', "not written by"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(name, change, cause, home, call, tmp_path):
    path = shutil.copytree(home / "run" / "model", tmp_path / "model") / name
    path.write_bytes(change(path.read_bytes()))
    status, message = call("predict", tmp_path, "--data", home / "genes.csv")
    assert status == 2 and name in message and cause in message


def test_a_full_disk_and_ctrl_c_lose_nothing(home, call, tmp_path):
    words = arguments(home, tmp_path / "run")
    with mock.patch("oncozoo.evaluation.nested.fit_baselines", side_effect=KeyboardInterrupt):
        status, message = call(*words)
    assert status == 130 and "resume" in message
    with mock.patch("os.fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        status, message = call(*words)
    assert status == 2 and "disk is full" in message
    assert call(*words)[0] == 0 and same_predictions(home / "run", tmp_path / "run")


def test_fine_tuning_adapts_a_model_and_refuses_its_own_cohort(home, tmp_path, monkeypatch):
    settings = {"start": home / "run", "folds": 2, "verbose": False}
    renamed = oncozoo.datasets.read(frame().assign(sample=frame(5)["sample"]), label="status")
    with pytest.raises(oncozoo.datasets.InputError, match="as their values in table show"):
        oncozoo.fit("aifsdl_pcd", renamed, tmp_path / "leak", **settings)
    shifted = frame(2, 300)
    shifted[shifted.filter(like="g").columns] += 1.2  # another laboratory
    before = (oncozoo.load(home / "run").predict(shifted)["prediction"] == shifted["status"]).mean()
    cohort = oncozoo.datasets.read(shifted, label="status")
    run = oncozoo.fit("aifsdl_pcd", cohort, tmp_path / "run", **settings)
    assert before < 0.75 and run.metrics["accuracy"]["value"] > 0.88
    assert (run.model.predict(shifted)["prediction"] == shifted["status"]).mean() > 0.88
    # The report's call names the same run, so it only opens the folder.
    monkeypatch.chdir(tmp_path)
    assert eval(run.details["call"], {"oncozoo": oncozoo, "cohort": cohort}).metrics == run.metrics


def test_compare_adds_random_search_and_admits_too_few_repeats(home, call, tmp_path):
    words = arguments(home, tmp_path, "--oracles", "alo,gwo", "--repeats", "2")[1:]
    status, out = call("compare", *words)
    assert status == 0 and "Too few repeats (2)" in out and "--repeats 7" in out
    results = json.loads((tmp_path / "comparison.json").read_text())
    shapes = {name: np.shape(scores) for name, scores in results["histories"]["network"].items()}
    assert shapes == {"alo": (2, 3), "gwo": (2, 3), "random": (2, 3)}
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 6
    assert "alo and random" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_predictions(home, call, tmp_path):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        pids = client.run(os.getpid)

        def kill_a_busy_worker():
            for _ in range(1200):
                for worker, tasks in client.processing().items():
                    if any(task.startswith("work") for task in tasks):
                        time.sleep(1)
                        os.kill(pids[worker], signal.SIGKILL)
                        return worker
                time.sleep(0.05)

        with ThreadPoolExecutor(1) as pool:
            killed = pool.submit(kill_a_busy_worker)
            more = ["--scheduler", cluster.scheduler_address]
            assert call(*arguments(home, tmp_path / "run", *more))[0] == 0
        assert killed.result() in pids
    assert same_predictions(home / "run", tmp_path / "run")


def test_text_that_a_spreadsheet_would_run_stays_text_and_is_read_back_as_it_was(tmp_path):
    table = pd.DataFrame(
        {"sample": ["=1+1", "@x", "-1", "+", "+ve", "a=b", "'=a", "'a"], "p": -0.5}
    )
    (tmp_path / "t.csv").write_text(text := spreadsheets.to_csv(table))
    lines = [line.split(",")[0] for line in text.split()]
    assert lines == ["sample", "'=1+1", "'@x", "-1", "+", "'+ve", "a=b", "''=a", "'a"]
    pd.testing.assert_frame_equal(spreadsheets.read_csv(tmp_path / "t.csv", ["sample"]), table)
