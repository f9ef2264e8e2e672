import keras_tuner
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from oracle_tools import batched, bowl, distinct, searched, stock

from oncozoo.oracles import ORACLES, AntLionOracle, EvolutionOracle
from oncozoo.oracles.storage import ResumeError, write_atomic
from oncozoo.oracles.tuning.fingerprint import fingerprints


def layered(hp):
    return bowl(hp) + sum(hp.Float(f"w{i}", 0, 1) for i in range(hp.Int("layers", 1, 3)))


def cut_short(source, folder, length):
    """A copy of a search as a kill would have left it."""
    write_atomic(
        folder / "search/search.jsonl", (source / "search/search.jsonl").read_bytes()[:length]
    )


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("name", ORACLES)
def test_a_search_cut_at_any_byte_ends_as_an_undisturbed_one(name, screen, tmp_path):
    def run(folder):
        tuner = batched(ORACLES[name](max_trials=20, seed=3, screen=screen), layered, folder)
        tuner.search()
        return tuner

    whole = run(tmp_path)
    journal = (tmp_path / "search/search.jsonl").read_bytes()
    for cut in np.random.default_rng(len(name)).integers(len(journal), size=2):
        cut_short(tmp_path, tmp_path / str(cut), cut)
        resumed = run(tmp_path / str(cut))
        assert resumed.history() == whole.history()
        ended = sum(line.startswith(b'{"end"') for line in journal[:cut].split(b"\n")[:-1])
        assert resumed.hypermodel.batches == whole.hypermodel.batches[ended:]
        assert (tmp_path / f"{cut}/search/search.jsonl").read_bytes() == journal


@pytest.mark.parametrize("own_file", [None, "", "{}"])
def test_a_stock_tuner_resumes_whatever_became_of_its_own_file(own_file, tmp_path):
    expected = searched(stock(AntLionOracle(max_trials=14, seed=0), bowl, tmp_path))
    cut_short(tmp_path, tmp_path / "cut", -900)
    if own_file is not None:
        (tmp_path / "cut/search/tuner0.json").write_text(own_file)
    tuner = stock(AntLionOracle(max_trials=14), bowl, tmp_path / "cut")  # the seed is on file
    assert 8 < len(tuner.oracle.trials) < 14
    assert searched(tuner) == expected


def test_an_oracle_that_found_parameters_can_serve_a_new_tuner(tmp_path):
    oracle = EvolutionOracle(max_trials=9, seed=0)
    first = searched(batched(oracle, layered, tmp_path))
    assert any("w2" in values for values in first)
    assert searched(batched(oracle, layered, tmp_path)) == first


def test_a_larger_budget_continues(tmp_path):
    first = searched(batched(EvolutionOracle(max_trials=9, seed=0), bowl, tmp_path))
    tuner = batched(EvolutionOracle(max_trials=30, seed=0), bowl, tmp_path)
    values = searched(tuner)
    assert values[:9] == first and distinct(values) == 30
    assert sum(map(len, tuner.hypermodel.batches)) == 21


@pytest.mark.parametrize("tuner", [stock, batched])
@pytest.mark.parametrize(
    ("options", "function", "named"),
    [
        ({}, lambda hp: hp.Float("x", 0, 2), r"'x' was Float\(0.0 to 1.0.*now Float\(0.0 to 2.0"),
        ({}, lambda hp: bowl(hp) + hp.Int("new", 0, 1), "'new' was absent"),
        ({"objective": keras_tuner.Objective("s", "max")}, bowl, "was min s and is now max s"),
        ({"seed": 1}, bowl, "seed was 0 and is now 1"),
        ({"screen": False}, bowl, "screen was True"),
    ],
)
def test_another_search_is_refused_and_nothing_lost(tuner, options, function, named, tmp_path):
    usual = {"objective": keras_tuner.Objective("s", "min"), "max_trials": 3, "seed": 0}
    first = searched(tuner(AntLionOracle(**usual), bowl, tmp_path))
    with pytest.raises(ResumeError, match=named):
        tuner(AntLionOracle(**usual | options), function, tmp_path).search()
    assert searched(tuner(AntLionOracle(**usual), bowl, tmp_path)) == first


def test_other_data_is_refused(tmp_path):
    def run(*args, fingerprint=None, **kwargs):
        oracle = AntLionOracle(max_trials=2, seed=0)
        batched(oracle, bowl, tmp_path / str(bool(fingerprint)), fingerprint=fingerprint).search(
            *args, **kwargs
        )

    x = np.arange(6.0)
    run(x, validation_data=(x, x))
    run(x.copy(), validation_data=(x, x), verbose=0)
    with pytest.raises(ResumeError, match=r"differs in `validation_data`\."):
        run(x, validation_data=(x, x[::-1]))
    run(x, fingerprint="a")
    run(x + 1, fingerprint="a")
    with pytest.raises(ResumeError, match="fingerprint"):
        run(x, fingerprint="b")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: pd.DataFrame({"gene": x, "site": list("abcd")}),
        lambda x: {"table": tf.constant(x)},
        lambda x: x.astype(str).astype(object),
        lambda x: tf.data.Dataset.from_tensor_slices(x).shuffle(4).map(lambda v: v * 2).batch(2),
    ],
)
def test_fingerprints_follow_content(wrap):
    same, again, other = (fingerprints((wrap(np.array([1.0, 2, 3, v])),), {}) for v in (4, 4, 5))
    assert same == again != other


def test_two_searches_cannot_share_a_folder(tmp_path):
    one, two = (batched(AntLionOracle(max_trials=3, seed=0), bowl, tmp_path) for _ in range(2))
    assert two.history() == []
    one.search()
    with pytest.raises(ResumeError, match="Another search"):
        two.search()


def test_a_stock_oracles_folder_is_left_alone(tmp_path):
    stock(keras_tuner.oracles.RandomSearchOracle(max_trials=1), bowl, tmp_path).search()
    with pytest.raises(ResumeError, match="another oracle"):
        stock(AntLionOracle(), bowl, tmp_path).search()


def test_overwriting_keeps_other_files(tmp_path):
    batched(AntLionOracle(max_trials=5, seed=0), bowl, tmp_path).search()
    (tmp_path / "search/notes.txt").write_text("mine")
    assert (
        len(searched(batched(AntLionOracle(max_trials=2), layered, tmp_path, overwrite=True))) == 2
    )
    assert (tmp_path / "search/notes.txt").read_text() == "mine"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_atomic(tmp_path / "file", b"old")
    with pytest.raises(TypeError):
        write_atomic(tmp_path / "file", "not bytes")
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("file", b"old")]
