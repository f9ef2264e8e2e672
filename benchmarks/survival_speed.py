"""The time of a whole survival `fit`: beside scikit-survival, and as the cohort grows.

    python benchmarks/survival_speed.py [peers [COHORT ...] | growth]

Each side may use all cores. `fit` runs in a new process, so its time includes loading TensorFlow.
It also scores, trains a last model, writes a report and exports, which the peers do not.
"""

import sys
import tempfile
import warnings

import numpy as np
from joblib import Parallel, delayed
from measuring import Cost, apart, cost, markdown, seconds
from survival_cohorts import Study, simulated_study, survival_study

COHORTS = ["ovarian/tcga", "tcga_multiomics/blca", "breast/tcga", "breast/metabric"]
LEAF_SIZES = (5, 15, 50)


def whole_fit(study: Study) -> None:
    from survival_fits import as_cohort

    import oncozoo

    with tempfile.TemporaryDirectory() as out:
        oncozoo.fit("auto", as_cohort(study), out, verbose=False)


def measured_fit(study: Study) -> Cost:
    return cost(lambda: whole_fit(study))


def tuned_coxnet(study: Study, training: np.ndarray, test: np.ndarray) -> np.ndarray:
    """An elastic net with free clinical columns. Four inner folds choose among 30 penalties."""
    import survival_peers as peers
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.metrics import concordance_index_censored

    from oncozoo import datasets

    x, is_clinical = peers.marked_columns(study, training)
    y, settings = peers.structured(study, slice(None)), {"penalty_factor": 1.0 - 0.99 * is_clinical}
    warnings.simplefilter("ignore")  # that the path ended early
    path = CoxnetSurvivalAnalysis(n_alphas=30, alpha_min_ratio=0.01, **settings)
    alphas = path.fit(x[training], y[training]).alphas_
    scores = np.zeros(len(alphas))
    for seen, held in datasets.folds(study.labels[training], training, 4, 0):
        seen, held = training[seen], training[held]
        inner = CoxnetSurvivalAnalysis(alphas=alphas, **settings).fit(x[seen], y[seen])
        for i, risk in enumerate((x[held] @ inner.coef_).T):
            scores[i] += concordance_index_censored(y[held]["event"], y[held]["time"], risk)[0]
    return path.predict(x[test], alphas[scores.argmax()])


def tuned_forest(study: Study, training: np.ndarray, test: np.ndarray) -> np.ndarray:
    """100 trees, with the leaf size that is best out of bag."""
    import survival_peers as peers
    from sksurv.ensemble import RandomSurvivalForest

    x, y = peers.columns(study, training), peers.structured(study, training)
    forests = [
        RandomSurvivalForest(100, min_samples_leaf=size, oob_score=True, low_memory=True)
        for size in LEAF_SIZES
    ]
    fitted = [forest.fit(x[training], y) for forest in forests]
    return max(fitted, key=lambda forest: forest.oob_score_).predict(x[test])


def beside_peers(name: str) -> list:
    from survival_fits import as_cohort, folds_of

    study = survival_study(name)
    folds = folds_of(as_cohort(study), 0)
    ours = apart(measured_fit, study).seconds
    coxnet, forest = (
        seconds(lambda peer=peer: Parallel(-1)(delayed(peer)(study, *fold) for fold in folds))
        for peer in (tuned_coxnet, tuned_forest)
    )
    return [name, len(study.labels), ours, coxnet, forest, ours / (coxnet + forest)]


def growth(patients: int, genes: int) -> list:
    small, large = (
        apart(measured_fit, simulated_study(count, genes, 0)[0])
        for count in (patients, 10 * patients)
    )
    return [
        patients,
        genes,
        small,
        large,
        *(after / before for before, after in zip(small, large, strict=True)),
    ]


if __name__ == "__main__":
    part, *names = sys.argv[1:] or [""]
    if part != "growth":
        head = ["Cohort", "Patients", "fit", "Coxnet", "Forest", "fit / both"]
        markdown("Seconds", head, map(beside_peers, names or COHORTS))
    if part != "peers":
        head = ["Patients", "Genes", "fit", "Ten times the patients", "Time ratio", "Memory ratio"]
        markdown("Growth", head, (growth(*size) for size in [(200, 1000), (2000, 100)]))
