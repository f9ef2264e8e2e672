import cohorts
import numpy as np
import pandas as pd
import pytest

from oncozoo import models
from oncozoo.datasets import InputError
from oncozoo.layers.fusion import fuse_by_class
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.twin_cnn import fusion, rivals
from oncozoo.models.twin_cnn.network import network
from oncozoo.outcomes import Classes
from oncozoo.workflows import stages

QUICK = {"histology": "cnn", "mammogram": "cnn", "size": 16, "width": 4, "epochs": 3, "masks": 10}


@pytest.mark.parametrize(
    ("shape", "classes", "convolutions", "head"),
    [((224, 224, 3), 12, 1_172_256, 602_124), ((299, 299, 1), 5, 1_171_680, 414_725)],
)
def test_the_printed_networks_sizes(shape, classes, convolutions, head):
    model = network(shape, Classes.numbered(classes))
    assert (model.count_params(), model.layers[-1].count_params()) == (convolutions + head, head)


def test_the_paper_s_inputs():
    entry = models.entry("twin_cnn", paper=True)
    shapes = [entry.encoder(m).output.shape[1:] for m in ("histology", "mammogram")]
    assert shapes == [(224, 224, 3), (299, 299, 1)]
    with pytest.raises(InputError, match="at least 16 pixels"):
        models.entry("twin_cnn", size=8)


def test_an_option_says_which_images_are_films():
    def channels(modality, **options):
        return models.entry("twin_cnn", paper=True, **options).encoder(modality).output.shape[-1]

    assert [channels("mias"), channels("mias", films="mias")] == [3, 1]
    assert [channels("mammo"), channels("mammo", films="none")] == [1, 3]


def test_letters_are_not_taken_for_findings_when_the_branches_are_weighed(tmp_path):
    """Both branches know M. Only the second tells A from B, which are both codes for benign."""
    y = np.arange(30) % 3
    rows = Rows.of(cohorts.of_arrays(y, ("A", "B", "M"), genes=np.ones((30, 1))))
    coarse, fine = (
        np.array([[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]])[y],
        0.03 + 0.91 * np.eye(3)[y],
    )
    assert fusion.weights(Job(tmp_path), {"coarse": coarse, "fine": fine}, rows)[1] > 0.9


def test_subtypes_sum_into_findings():
    columns = {"p_N": 0.1, "p_Fibroadenoma": 0.4, "p_DC": 0.25, "p_In situ": 0.25}
    frame = pd.DataFrame([{"sample": "a", "prediction": "Fibroadenoma", **columns}])
    expected = {"p_normal": 0.1, "p_benign": 0.4, "p_malignant": 0.5}
    (summed,) = fusion.findings(frame).to_dict("records")
    assert summed == {"sample": "a", "prediction": "malignant", **expected}
    with pytest.raises(InputError, match="'cyst' is not known"):
        fusion.findings(frame.assign(p_cyst=0))


def test_the_weight_favours_the_better_branch_given_enough_patients(tmp_path):
    y = np.arange(30) % 2
    cohort = cohorts.of_arrays(y, ("benign", "malignant"), genes=np.ones((30, 1)))
    good, poor = 0.1 + 0.8 * np.eye(2)[y], np.full((30, 2), 0.5)
    assert fusion.weights(Job(tmp_path), {"a": poor, "b": good}, Rows.of(cohort, {}))[1] > 0.9
    good[9:] = np.nan
    assert fusion.weights(Job(tmp_path), {"a": poor, "b": good}, Rows.of(cohort, {})) == [0.5, 0.5]


@pytest.mark.parametrize("name", rivals.RIVALS)
def test_rivals_answer_in_the_cohort_s_classes(name):
    y = np.arange(40) % 2 * 2
    x = (y[:, None] - 1 + np.random.default_rng(0).normal(0, 0.1, (40, 8))).astype("f")
    estimates = rivals.estimate(name, Classes.numbered(3), x, y, 0, x[:2])
    assert (estimates.argmax(axis=1).tolist(), estimates[:, 1].tolist()) == ([0, 2], [0, 0])
    assert rivals.estimate(name, Classes.numbered(3), x[::2], y[::2], 0, x[:1]).tolist() == [
        [1, 0, 0]
    ]


def test_cohorts_that_share_no_patient_are_scored_apart(tmp_path):
    y, film = np.r_[np.arange(20) % 2 + 1, np.arange(30) % 3], np.arange(50) >= 20
    images = cohorts.pictures(y, np.random.default_rng(0), 1, tmp_path / "images", size=16)
    modalities = {
        "histology": cohorts.lacking(images, film),
        "mammogram": cohorts.lacking(images, ~film),
    }
    entry, job = models.entry("twin_cnn", **QUICK), Job(tmp_path, trials=2)
    rows = stages.make_rows(entry, cohorts.of_arrays(y, fusion.FINDINGS, **modalities))
    estimates = outputs(entry.fit(rows, job), rows)
    assert np.isnan(estimates["fusion"]).all()
    for m, has in (("histology", ~film), ("mammogram", film)):
        np.testing.assert_allclose(estimates["probabilities"][has], estimates[m][has], atol=1e-6)
        assert np.mean(estimates[m][has].argmax(axis=1) == y[has]) > 0.8
        assert np.isnan(estimates[m][~has]).all()
        assert (np.isfinite(job.rivals[f"{m}: KNN"](rows)).all(axis=1) == has).all()
    assert not estimates["histology"][~film, 0].any()  # no slide was normal
    assert len(job.rivals) == 8


def test_beosa_leaves_a_misleading_probability_out_of_the_fusion(tmp_path):
    y = np.arange(60) % 3
    rows, right = Rows.of(cohorts.of_arrays(y, table=np.zeros((60, 1)))), 0.1 + 0.7 * np.eye(3)[y]
    validated = {"histology": right, "mammogram": np.roll(right, 1, axis=1)}
    shares = fusion.selected_shares(Job(tmp_path), validated, [0.5, 0.5], rows)
    assert shares.tolist() == [[0.5] * 3, [0] * 3]
    alone = fuse_by_class(np.stack([*validated.values()], 1), np.tile([0.0, 1], (60, 1)), shares)
    np.testing.assert_allclose(alone, validated["mammogram"], atol=1e-5)
