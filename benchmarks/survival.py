"""How well `auto` ranks patients by survival, and whether its chances are right.

    python benchmarks/survival.py [peers | others | deepsurv | calibration | simulated ...]

See survival_cohorts.py for the data, and survival_peers.py for GeneICL's environment.
"""

import sys

import numpy as np
import survival_peers as peers
from measuring import markdown
from survival_cohorts import DEEPSURV, OTHERS, WITH_GENES, simulated_study, survival_study
from survival_fits import as_cohort, fold, folds_of, pooled

from oncozoo import statistics
from oncozoo.outcomes import outcome_of

SEEDS = (0, 1, 2)
FEWEST_PATIENTS = 140  # in a smaller cohort, Kaplan-Meier is itself too uncertain to compare with


def mean_c(study, folds, risks) -> float:
    """Harrell's C within each fold, averaged."""
    each = [
        statistics.concordance(study.years[test], study.labels[test], risk).harrell
        for (_, test), risk in zip(folds, risks, strict=True)
    ]
    return float(np.mean(each))


def compare(title: str, names, rivals, seeds) -> None:
    def rows():
        table = []
        for name in names:
            study, scores = survival_study(name), []
            cohort = as_cohort(study)
            for seed in seeds:
                folds = folds_of(cohort, seed)
                ours = zip(*(fold(name, cohort, test, seed) for _, test in folds), strict=True)
                risks = [[prediction[:, 0] for prediction in model] for model in ours]
                risks += [peers.kept(rival, name, study, folds) for rival in rivals]
                scores.append([mean_c(study, folds, each) for each in risks])
            table.append(np.mean(scores, axis=0))
            yield name, f"{len(cohort):,}", *(f"{c:.3f}" for c in table[-1])
        yield "mean", "", *(f"{c:.4f}" for c in np.mean(table, axis=0))

    head = ["auto", "its baseline", *(rival.__name__.replace("_", " ") for rival in rivals)]
    markdown(title, ["Cohort", "Patients", *head], rows())


def with_peers() -> None:
    rivals = [peers.clinical_cox, peers.ridge_plus_clinical, peers.survival_forest, peers.geneicl]
    compare("Harrell's C within folds", WITH_GENES, rivals, SEEDS)


def others() -> None:
    compare("Harrell's C on other cohorts", OTHERS, [peers.ridge_plus_clinical], SEEDS[:1])


def deepsurv() -> None:
    def row(name: str):
        study = survival_study(name)
        cohort, test = as_cohort(study), np.flatnonzero(study.is_test)
        risks = [fold(name, cohort, test, seed)[0][:, 0] for seed in SEEDS]
        scores = [mean_c(study, [(None, test)], [risk]) for risk in risks]
        return name, DEEPSURV[name], f"{np.mean(scores):.4f}", ", ".join(f"{c:.4f}" for c in scores)

    markdown("DeepSurv's splits", ["Cohort", "Published", "auto", "By seed"], map(row, DEEPSURV))


def out_of_fold_chances(name: str, study, years: float) -> np.ndarray:
    cohort = as_cohort(study)
    folds = folds_of(cohort, 0)
    prediction = pooled([fold(name, cohort, test, 0)[0] for _, test in folds], folds)
    return 1 - outcome_of(cohort).survival(prediction, years)[:, 0]


def calibration() -> None:
    def rows():
        names = [*WITH_GENES, *OTHERS, *DEEPSURV]
        for name, years in [*((name, 5) for name in names), ("breast/tcga", 10)]:
            if len((study := survival_study(name)).labels) >= FEWEST_PATIENTS:
                predicted = out_of_fold_chances(name, study, years).mean()
                observed = 1 - statistics.kaplan_meier(study.years, study.labels).at(years).item()
                yield (
                    name,
                    years,
                    *(f"{x:.3f}" for x in (predicted, observed, predicted - observed)),
                )

    markdown("Mean risk", ["Cohort", "Years", "Predicted", "Kaplan-Meier", "Difference"], rows())


def simulated() -> None:
    def row(patients: int, genes: int):
        slopes, errors = [], []
        for seed in SEEDS:
            study, hazard = simulated_study(patients, genes, seed)
            chances = out_of_fold_chances(f"simulated {patients} {genes} {seed}", study, 5)
            slopes.append(
                statistics.calibration_slope(study.years, study.labels, chances, 5).item()
            )
            errors.append(np.mean(chances + np.expm1(-5 * hazard)))
        by_seed = ", ".join(f"{slope:.2f}" for slope in slopes)
        return patients, genes, f"{1 - study.labels.mean():.0%}", by_seed, f"{np.mean(errors):+.3f}"

    head = ["Patients", "Genes", "Censored", "Slope, by seed", "Mean risk less the true one"]
    markdown("Known hazards", head, (row(*size) for size in [(300, 200), (1000, 0), (1000, 200)]))


PARTS = {"peers": with_peers, **{f.__name__: f for f in (others, deepsurv, calibration, simulated)}}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
