"""Another laboratory's rows are answered rightly or withheld: in Python, by command, and served."""

import io
from contextlib import redirect_stdout
from dataclasses import dataclass
from unittest import mock

import bare
import numpy as np
import pandas as pd
import pytest

import oncozoo
from oncozoo import cli
from oncozoo.datasets import InputError, read
from oncozoo.learning.inference import tensors
from oncozoo.serving import request
from oncozoo.workflows.baseline import LinearBaseline

GENES = 300
LEVELS, PROGRAMME = np.random.default_rng(0).uniform([[3], [-1]], [[13], [1]], (2, GENES))


def tumours(count, seed):
    """Log2 expression, and each tumour's class."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    activity = 2 * y - 1 + rng.normal(0, 0.2, count)
    x = LEVELS + np.outer(activity, PROGRAMME) + rng.normal(0, 0.5, (count, GENES))
    ids = pd.Index([f"S{seed}x{i:03}" for i in range(count)], name="sample")
    return pd.DataFrame(x, ids).add_prefix("probe"), np.array(["a", "b"])[y]


def z_scores(table):
    return (table - table.mean()) / table.std()


@dataclass
class Deployed:
    """A model, saved and exported."""

    model: oncozoo.Model
    folder: object

    @classmethod
    def of(cls, model, folder):
        model.save(folder / "model")
        model.export(folder / "serving")
        return cls(model, folder)

    def predict(self, table):
        """What `predict` gives, after checking that the three other ways to ask agree."""
        frame, version = self.model.predict(table), self.folder / "serving/1"
        usable, chances = (frame["withheld"] == "").to_numpy(), frame.filter(like="p_")
        assert (chances.notna().all(axis=1) == usable).all()
        assert ((frame["prediction"] != "") == usable).all()

        table.to_csv(path := self.folder / "new.csv")
        words = ["oncozoo", "predict", str(self.folder / "model"), "--data", str(path)]
        with (
            mock.patch("sys.argv", words),
            redirect_stdout(printed := io.StringIO()),
            pytest.raises(SystemExit) as ended,
        ):
            cli.main()
        assert ended.value.code == (0 if usable.any() else 2)
        written = pd.read_csv(io.StringIO(printed.getvalue()))
        assert list(written["withheld"].fillna("")) == list(frame["withheld"])
        np.testing.assert_allclose(written[chances.columns], chances, atol=1e-4)

        feed = bare.feed_of_rest(version, request(self.model, table).body)
        served = bare.run_in_session(version, feed)
        for outputs in (served, self.model.keras(tensors(feed, self.model.keras))):
            np.testing.assert_array_equal(outputs["usable"], usable)
            np.testing.assert_allclose(outputs["probabilities"], chances, atol=1e-5)
        for output, column in {"withheld": "withheld", "label": "prediction"}.items():
            assert [text.decode() for text in served[output]] == list(frame[column])
        return frame


def trained(table, y, **options):
    cohort = read(table.assign(y=y).reset_index(), label="y")
    return oncozoo.train(LinearBaseline(), cohort, verbose=False, **options)


@pytest.fixture(scope="module")
def of_intensities(tmp_path_factory):
    logged, y = tumours(80, 1)
    return Deployed.of(trained(2**logged, y), tmp_path_factory.mktemp("intensities"))


@pytest.fixture(scope="module")
def of_z_scores(tmp_path_factory):
    logged, y = tumours(80, 1)
    return Deployed.of(trained(z_scores(logged), y), tmp_path_factory.mktemp("z"))


@pytest.fixture(scope="module")
def of_clinic(tmp_path_factory):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sample": [f"S{i:03}" for i in range(400)],
            "age": rng.integers(40, 80, 400),
            "stage": rng.choice(["Stage I", "Stage II", "Stage IV"], 400),
            "sex": rng.choice(["Male", "Female"], 400),
            "er": rng.choice(["Positive", "Negative"], 400),
            "ward": rng.choice(["east", "west"], 400),
        }
    ).set_index("sample")
    signs = table[["stage", "sex", "er"]].isin(["Stage IV", "Male", "Positive"]).sum(axis=1)
    y = np.where(signs + (table["age"] - 60) / 20 + rng.normal(0, 0.3, 400) > 1.3, "b", "a")
    return Deployed.of(trained(table, y), tmp_path_factory.mktemp("clinic"))


def test_logs_and_other_depths_get_the_same_answer_row_by_row(of_intensities):
    logged, y = tumours(10, 2)
    mixed = logged.copy()
    mixed[:4] = 2 ** logged[:4] * np.array([[0.01], [1], [30], [1000]])
    frame = of_intensities.predict(mixed)
    assert list(frame["prediction"]) == list(y)
    np.testing.assert_allclose(
        frame["p_b"], of_intensities.model.predict(2**logged)["p_b"], atol=1e-3
    )


def test_another_platform_and_shallow_counts_are_answered_for_one_class_alone(of_intensities):
    (logged, y), rng = tumours(40, 2), np.random.default_rng(3)
    platform = 0.6 * logged + rng.normal(0, 1.2, GENES)
    counts = (2**logged / 50).map(rng.poisson)
    for name in "ab":
        frame = of_intensities.predict(
            pd.concat([platform, counts.rename("c{}".format)])[np.tile(y == name, 2)]
        )
        assert (frame["prediction"] == name).mean() >= 0.9


def test_absent_genes_are_inferred_until_too_few_are_left(of_intensities):
    logged, y = tumours(8, 2)
    logged.iloc[0], logged.iloc[1, 14:] = np.nan, np.nan
    frame = of_intensities.predict(logged.iloc[:, : GENES * 3 // 4])
    assert "none of the data" in frame["withheld"][0] and "Too few" in frame["withheld"][1]
    assert list(frame["prediction"][2:]) == list(y[2:])


def test_z_scores_and_levels_are_withheld_from_each_others_models_until_aligned(
    of_intensities, of_z_scores
):
    logged, y = tumours(30, 2)
    cases = [
        (of_intensities, z_scores(logged)),
        (of_z_scores, logged),
        (of_z_scores, 2**logged),
        (of_z_scores, z_scores(logged) / 5),
    ]
    for deployed, table in cases:
        assert deployed.predict(table)["withheld"].str.contains("--align").all()
        assert list(deployed.model.predict(table, align=True)["prediction"]) == list(y)


def test_an_aligned_model_answers_single_patients_of_its_laboratory_only(of_z_scores, tmp_path):
    (logged, _), (later, y) = tumours(30, 2), tumours(4, 3)
    deployed = Deployed.of(of_z_scores.model.aligned(2**logged), tmp_path)
    later[3:] = z_scores(later)[3:]
    assert list(deployed.predict(later)["prediction"]) == [*y[:3], ""]
    with pytest.raises(InputError, match="10 or more patients"):
        of_z_scores.model.predict(later, align=True)
    with pytest.raises(InputError, match="the same in all"):
        of_z_scores.model.aligned(0 * logged + logged.mean())


def test_a_small_panel_asks_for_itself_and_withholds_other_scales():
    (logged, y), (new, truth) = tumours(80, 1), tumours(40, 2)
    model = trained(logged, y, panel=5)
    panel = new[model.inputs["table"]["features"]]
    assert panel.shape[1] == 5 and (model.predict(panel)["prediction"] == truth).mean() >= 0.95
    for other in (2**panel, z_scores(panel), panel + np.array([3, -3, 3, -3, 3])):
        assert (model.predict(other)["withheld"] != "").all()
        assert (model.predict(other, align=True)["prediction"] == truth).mean() >= 0.95


def test_a_model_asks_only_for_the_features_that_it_uses():
    logged, y = tumours(60, 1)
    table = logged.iloc[:, :20].assign(constant=1.0, y=y).reset_index()
    options = {"masks": 5, "max_genes": 3}
    model = oncozoo.train(
        "aifsdl_pcd", read(table, label="y"), trials=1, options=options, verbose=False
    )
    asked = model.inputs["table"]["features"]
    assert 1 <= len(asked) <= 3
    pd.testing.assert_frame_equal(model.predict(table[["sample", *asked]]), model.predict(table))


def test_categories_match_as_people_write_them(of_clinic):
    rows = [
        (50, "Stage IV", "Male", "Positive", "east"),
        (50, "IV", "M", "Positive.", "East"),
        (50, "stage 4", "male", "pos", "east"),
        (50, "Stage IV", "Male", "Positive", "north"),
        (50, "advanced", "Male", "Positive", "east"),
        (50 * 365, "Stage IV", "Male", "Positive", "east"),
    ]
    table = pd.DataFrame(rows, columns=["age", "stage", "sex", "er", "ward"])
    table = table.rename("N{}".format).rename_axis("sample")
    frame = of_clinic.predict(table)
    assert list(frame["withheld"][:4]) == [""] * 4
    alone = of_clinic.predict(table[1:2])["p_b"][0]
    np.testing.assert_allclose([*frame["p_b"][:3], alone], frame["p_b"][0], atol=1e-6)
    assert "stage" in frame["withheld"][4] and "Stage I, Stage II, Stage IV" in frame["withheld"][4]
    assert "age" in frame["withheld"][5] and "unit" in frame["withheld"][5]
    with pytest.raises(InputError, match="nothing to align"):
        of_clinic.model.predict(table, align=True)


def test_ids_that_differ_by_a_space_are_one_patient():
    logged, y = tumours(40, 1)
    parts = {"rna": logged.iloc[:, :10], "protein": logged.iloc[:, 10:20]}
    labels = pd.DataFrame({"sample": logged.index, "y": y})
    model = oncozoo.train(LinearBaseline(), read(parts, labels=labels, label="y"), verbose=False)
    spaced = {**parts, "protein": parts["protein"].rename(lambda name: name.replace("S", "S "))}
    pd.testing.assert_frame_equal(model.predict(spaced), model.predict(parts))


def test_the_studies_of_the_same_probes(shared, tmp_path):
    def study(name):
        folder = shared / "studies/breast" / name
        files = ("expression.tsv.gz", "clinical.tsv")
        genes, clinical = (pd.read_csv(folder / f, sep="\t", index_col=0) for f in files)
        return genes, clinical["er"].map({0: "negative", 1: "positive"})

    (genes, er), (new, truth) = study("vdx"), study("gse3143")
    deployed = Deployed.of(trained(genes, er), tmp_path)
    frame = deployed.predict(new[new.columns.intersection(genes.columns)])
    assert (frame["prediction"] == truth.to_numpy()).groupby(truth.to_numpy()).mean().min() >= 0.7
    assert deployed.predict(genes.iloc[:5, :30])["withheld"].str.contains("Too few").all()


def test_the_logs_of_unlogged_prostate_arrays(shared, tmp_path):
    cohort = oncozoo.datasets.load("prostate_singh_full")
    (table,) = cohort.modalities.values()
    raw = pd.DataFrame(table.values, pd.Index(cohort.samples, name="sample"), table.features)
    y = np.array(cohort.classes)[cohort.labels]
    deployed = Deployed.of(trained(raw[::2], y[::2]), tmp_path)
    mixed = np.log2(raw[1::2].clip(lower=1))
    mixed[:4] = raw[1::2][:4]
    assert (deployed.predict(mixed)["prediction"] == y[1::2]).mean() >= 0.8


def test_a_preset_of_centred_values_withholds_uncentred_ones(tmp_path):
    model = oncozoo.load("alo_fusion_ovarian_subtype")
    (genes,) = (given["features"] for given in model.inputs.values())
    rng = np.random.default_rng(0)
    logged = rng.uniform(3, 10, len(genes)) + rng.normal(size=(3, len(genes)))
    table = pd.DataFrame(logged, pd.Index(["a", "b", "c"], name="sample"), genes)
    assert Deployed.of(model, tmp_path).predict(table)["withheld"].str.contains("scale").all()
