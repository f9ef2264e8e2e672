"""Models trained on one study and tested on another, through `train` and `predict`.

python benchmarks/other_studies.py classes|survival|absent|within|speed [--entry linear]

The studies are read from ../shared/data/studies, or from the folder that ONCOZOO_STUDIES names.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from measuring import markdown
from sklearn.metrics import roc_auc_score
from survival_cohorts import STUDIES

import oncozoo
from oncozoo import statistics
from oncozoo.datasets import Cohort, Table

oncozoo.import_tensorflow()

import other_studies_speed  # noqa: E402

from oncozoo import models  # noqa: E402
from oncozoo.entry import Entry  # noqa: E402
from oncozoo.learning.folds import split  # noqa: E402
from oncozoo.learning.rows import Rows  # noqa: E402
from oncozoo.preprocessing.intake import Intake  # noqa: E402
from oncozoo.workflows.baseline import LinearBaseline  # noqa: E402

BREAST = [f"breast/{name}" for name in ("metabric", "tcga", "vdx", "nki", "gse3143")]
FEWEST_SHARED = 100
SURVIVAL_PAIRS = [
    *(("breast/metabric", other) for other in BREAST[1:]),
    ("breast/nki", "breast/vdx"),
    ("breast/vdx", "breast/nki"),
    *(("ovarian/tcga", f"ovarian/{n}") for n in ("gse9891", "gse26712", "e_mtab_386", "gse13876")),
]
LABELLED = [*((study, "er") for study in BREAST), ("tissue/tcga", "tissue")]
# Those without levels are prepared as before, and only their count of withheld patients is new.
WITHIN = [
    *LABELLED,
    ("breast/tcga", "pam50"),
    *((f"breast/{name}", "event") for name in ("tcga", "vdx", "gse3143")),
    ("tissue/tcga", "event"),
]
FOLDS = 3


@cache
def tables(study: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = ("expression.tsv.gz", "clinical.tsv")
    genes, clinical = (pd.read_csv(STUDIES / study / name, sep="\t", index_col=0) for name in names)
    return genes, clinical


def shared(first: str, second: str) -> list[str]:
    return list(tables(first)[0].columns.intersection(tables(second)[0].columns))


def cohort_of(study: str, label: str, genes: Sequence[str] | None = None) -> Cohort:
    """The patients with a label. The label "event" gives survival."""
    x, clinical = tables(study)
    clinical = clinical.dropna(subset=[label, "time_months"] if label == "event" else label)
    x = x.loc[clinical.index, x.columns if genes is None else genes]
    samples = x.index.to_numpy(str).astype(object)
    truth = clinical[label].astype(int) if label in ("er", "event") else clinical[label]
    classes, labels = np.unique(truth.to_numpy(str), return_inverse=True)
    time = clinical["time_months"].to_numpy(float) / 12 if label == "event" else None
    table = Table.of(x.to_numpy(), tuple(x.columns))
    return Cohort({"rna": table}, samples, samples, labels, tuple(classes.tolist()), time=time)


def is_right(frame: pd.DataFrame, cohort: Cohort) -> np.ndarray:
    """A withheld patient counts as wrong."""
    return frame["prediction"].to_numpy() == np.array(cohort.classes)[cohort.labels]


def concordance(risk: pd.Series, cohort: Cohort) -> float:
    risk = risk.fillna(risk.median()).to_numpy()
    return float(np.ravel(statistics.concordance(cohort.time, cohort.labels, risk).harrell)[0])


def answered(model: oncozoo.Model, cohort: Cohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The default's answers, and the same with aligned ones where it withholds."""
    default = model.predict(cohort)
    if (is_answered := default["withheld"] == "").all():
        return default, default
    return default, default.where(is_answered, model.predict(cohort, align=True), axis=0)


def class_pairs() -> list[tuple[str, str, str]]:
    pairs = itertools.permutations(BREAST, 2)
    return [
        *((a, b, "er") for a, b in pairs if len(shared(a, b)) >= FEWEST_SHARED),
        *(("tissue/tcga", f"tissue/{name}", "tissue") for name in ("u133a", "cptac")),
    ]


def across_classes(entry: Entry | str, first: str, second: str, label: str) -> list[object]:
    genes = shared(first, second)
    model = oncozoo.train(entry, cohort_of(first, label, genes), verbose=False)
    test = cohort_of(second, label, genes)
    default, final = answered(model, test)
    has_answer, right = (default["withheld"] == "").to_numpy(), is_right(default, test)
    # No answer depends on other rows, so a class alone gets the answers that it has here.
    each = [
        right[mask] for c in set(test.labels) if (mask := has_answer & (test.labels == c)).any()
    ]
    by_class = ", ".join(f"{mask.mean():.2f} of {len(mask)}" for mask in each)
    return [len(genes), 1 - has_answer.mean(), by_class, is_right(final, test).mean()]


def across_survival(entry: Entry | str, first: str, second: str) -> list[object]:
    genes = shared(first, second)
    model = oncozoo.train(entry, cohort_of(first, "event", genes), verbose=False)
    test = cohort_of(second, "event", genes)
    default, final = answered(model, test)
    return [len(genes), (default["withheld"] != "").mean(), concordance(final["risk"], test)]


def folds_of(cohort: Cohort) -> Iterator[tuple[Cohort, Cohort]]:
    for training, test in split(cohort, np.arange(len(cohort)), FOLDS, 0):
        yield cohort.take(training), cohort.take(test)


def with_absent_genes(entry: Entry | str, study: str, label: str) -> list[object]:
    """Held-out accuracy with all genes, without a random quarter, and without the faintest."""
    training, test = next(folds_of(cohort_of(study, label)))
    model, table = oncozoo.train(entry, training, verbose=False), test.modalities["rna"]
    assert isinstance(table, Table)

    def accuracy_without(order: np.ndarray) -> float:
        cut = table.without({table.features[j] for j in order[: len(order) // 4]})
        return is_right(model.predict(replace(test, modalities={"rna": cut})), test).mean()

    rng, width = np.random.default_rng(0), len(table.features)
    return [
        is_right(model.predict(test), test).mean(),
        np.mean([accuracy_without(rng.permutation(width)) for _ in range(5)]),
        accuracy_without(np.argsort(np.nanmean(table.values, axis=0))),
    ]


def without_intake(entry: Entry | str) -> Entry:
    kind = type(models.entry(entry) if isinstance(entry, str) else entry)

    @dataclass(frozen=True)
    class Unprepared(kind):  # type: ignore[misc, valid-type]
        def intake(self, rows: Rows) -> Intake:
            return Intake.none(rows)

    return Unprepared()


def within(entry: Entry | str, study: str, label: str) -> list[object]:
    """The share withheld, and the mean AUC or C over folds with the intake and without it."""

    def score(model: oncozoo.Model, test: Cohort) -> tuple[float, float]:
        prediction, reasons = model.answers(model.read(test))
        if label == "event":
            return np.mean(reasons != ""), concordance(pd.Series(prediction[:, 0]), test)
        aucs = [roc_auc_score(test.labels == c, p) for c, p in enumerate(prediction.T)]
        return np.mean(reasons != ""), np.mean(aucs)

    results = [
        [
            score(oncozoo.train(e, training, verbose=False), test)
            for e in (entry, without_intake(entry))
        ]
        for training, test in folds_of(cohort_of(study, label))
    ]
    (withheld, prepared), (_, raw) = np.mean(results, axis=0)
    return [withheld, prepared, raw]


def main() -> None:
    tasks = {
        "classes": (
            across_classes,
            class_pairs,
            "Train|Test|Label|Genes|Withheld|Right by class|Accuracy",
        ),
        "survival": (across_survival, lambda: SURVIVAL_PAIRS, "Train|Test|Genes|Withheld|C"),
        "absent": (with_absent_genes, lambda: LABELLED, "Study|Label|All|Random|Faintest"),
        "within": (within, lambda: WITHIN, "Study|Label|Withheld|With intake|Without"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=[*tasks, "speed"])
    parser.add_argument("--entry", default="auto", help="an entry's name, or linear")
    parser.add_argument("--part", default="1/1", help="run only every nth case, as in 2/3")
    arguments = parser.parse_args()
    if arguments.task == "speed":
        return other_studies_speed.main()
    entry = LinearBaseline() if arguments.entry == "linear" else arguments.entry
    (run, cases, head), (part, parts) = tasks[arguments.task], map(int, arguments.part.split("/"))
    rows = ([*case, *run(entry, *case)] for case in cases()[part - 1 :: parts])
    shown, kept = itertools.tee(rows)
    markdown(arguments.task, head.split("|"), shown)
    means = pd.DataFrame(kept, columns=head.split("|")).select_dtypes(float).mean()
    print("\nMeans:", means.round(4).to_dict())


if __name__ == "__main__":
    main()
