"""Recognising a model's training patients, and matching another laboratory's classes."""

from dataclasses import replace

import cohorts
import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import InputError, Table
from oncozoo.storage.patients import Fingerprints, read_fingerprints, write_fingerprints
from oncozoo.workflows.class_names import with_classes


def named(values, pattern, features=None):
    ids = np.array([pattern.format(i + 1) for i in range(len(values))], object)
    cohort = cohorts.of_arrays(np.arange(len(values)) % 2, rna=Table.of(values, features))
    return replace(cohort, samples=ids, groups=ids)


def expression(rng, count=300, width=900):
    programmes = rng.normal(size=(count, 5)) @ rng.normal(size=(5, width)) / 3
    return rng.normal(8, 2, width) + programmes + rng.normal(size=(count, width))


SCALES = {
    "counts": lambda x, rng: rng.poisson(2**x * rng.uniform(0.5, 4, (len(x), 1))),
    "z-scores": lambda x, rng: (x - x.mean(axis=0)) / x.std(axis=0),
    "log ratios": lambda x, rng: (x - rng.normal(8, 2, x.shape[1])) * 0.3,
    "a third of the genes": lambda x, rng: np.where(np.arange(x.shape[1]) % 3, np.nan, x),
}


@pytest.mark.parametrize("scale", SCALES)
def test_old_patients_among_new_ones_are_found_on_another_scale(scale, tmp_path):
    x = expression(rng := np.random.default_rng(0))
    write_fingerprints(tmp_path, [Fingerprints.of(named(x[:200], "A-{}"))])
    (known,) = read_fingerprints(tmp_path)
    assert known.matches(named(SCALES[scale](x[197:], rng), "B-{}"))[1].tolist() == [0, 1, 2]
    assert not known.matches(named(SCALES[scale](x[200:], rng), "B-{}"))[1].size


def test_one_old_patient_alone_is_found_in_counts():
    x = expression(rng := np.random.default_rng(1))
    known = Fingerprints.of(named(x[:200], "A-{}"))
    assert known.matches(named(SCALES["counts"](x[5:6], rng), "B-{}"))[1].tolist() == [0]


def test_genes_under_other_names_are_compared():
    x = np.random.default_rng(0).normal(size=(60, 4))
    known = Fingerprints.of(named(x[:40], "A-{}", ("TP53", "ERBB2", "ESR1", "MYC")))
    new = named(x[39:, ::-1], "B-{}", ("4609", "ENSG00000091831.24", "HER2", "p53"))
    assert known.matches(new)[1].tolist() == [0]


@pytest.mark.parametrize("pattern", ["{}", "S{}", "P{:03}", "Sample {}", "patient_{}_T", "{}N"])
def test_serial_ids_count_only_where_the_profiles_agree(pattern):
    x = expression(rng := np.random.default_rng(0), 120)
    known = Fingerprints.of(named(x[:60], pattern))
    assert not known.matches(named(x[60:], pattern))[1].size
    second_biopsies = (x[:60] + 2 * x[60:][rng.permutation(60)]) / 3
    assert len(known.matches(named(second_biopsies, pattern))[1]) == 60


@pytest.mark.parametrize("pattern", ["MB-{:04}", "GSM1194{:02}", "TCGA-A8-A0{:02}"])
def test_other_ids_count_whatever_the_values(pattern):
    x = expression(np.random.default_rng(0), 60)
    cause, samples = Fingerprints.of(named(x[:20], pattern)).matches(named(x[20:], pattern.lower()))
    assert cause == "IDs" and samples.tolist() == list(range(20))


def test_real_studies_share_no_patient_but_those_that_they_do(shared):
    def study(name):
        table = pd.read_csv(shared / "studies" / name / "expression.tsv.gz", sep="\t", index_col=0)
        return named(table.to_numpy(), "S{}", tuple(table.columns))

    studies = [study(f"breast/{name}") for name in ("tcga", "vdx", "nki", "gse3143")]
    for first in studies:
        known = Fingerprints.of(first)
        assert [len(known.matches(other)[1]) for other in studies if other is not first] == [0] * 3


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["ER-", "ER+"], ["negative", "positive"]),
        (["0", "1"], ["ER negative", "ER positive"]),
        (["No", "YES"], ["-ve", "+ve"]),
        (["Normal", "Tumor"], ["normal", "tumour"]),
        (
            ["Luminal A", "luminal_b", "Basal-like", "HER2-enriched"],
            ["LumA", "LumB", "Basal", "Her2"],
        ),
        (["Stage I", "Stage II", "Stage III"], ["1", "2", "3"]),
    ],
)
def test_classes_match_as_people_spell_them(theirs, ours):
    cohort = cohorts.of_arrays(np.arange(len(theirs)), tuple(theirs))
    matched = with_classes(cohort, ours[::-1], "it")
    assert [matched.classes[label] for label in matched.labels] == ours


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (["0", "1"], ["benign", "malignant"]),
        (["B", "M"], ["benign", "malignant"]),
        (["PR-", "PR+"], ["ER-", "ER+"]),
        (["Luminal"], ["LumA", "LumB"]),
        (["non-responder"], ["responder", "progressor"]),
        (["1", "2"], ["no", "yes"]),
    ],
)
def test_classes_that_would_be_a_guess_are_asked_about(theirs, ours):
    cohort = cohorts.of_arrays(np.arange(len(theirs)), tuple(theirs))
    with pytest.raises(InputError, match=r"Which class of it is .* --rename"):
        with_classes(cohort, ours, "it")
    stated = with_classes(cohort, ours, "it", dict(zip(theirs, ours, strict=False)))
    assert stated.labels.tolist() == list(range(len(theirs)))
