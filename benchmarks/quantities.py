"""`auto` on drug response, beside ridge regression and GeneICL on the same folds.

    python benchmarks/quantities.py

See survival_cohorts.py for the data, and survival_peers.py for GeneICL's environment.
"""

import numpy as np
import survival_peers as peers
from measuring import markdown
from sklearn.metrics import r2_score
from survival_cohorts import DRUGS, drug_study
from survival_fits import as_cohort, fold, folds_of, pooled


def rows():
    table = []
    for drug in DRUGS:
        study = drug_study(drug)
        cohort = as_cohort(study)
        folds = folds_of(cohort, 0)
        value, low, high = pooled([fold(drug, cohort, test, 0)[0] for _, test in folds], folds).T
        rivals = [peers.kept(peer, drug, study, folds) for peer in (peers.ridge, peers.geneicl)]
        r2 = [r2_score(study.labels, x) for x in (value, *(pooled(x, folds) for x in rivals))]
        table.append([*r2, np.mean((low <= study.labels) & (study.labels <= high))])
        yield drug, len(cohort), *(f"{x:.3f}" for x in table[-1])
    yield "mean", "", *(f"{x:.4f}" for x in np.mean(table, axis=0))


if __name__ == "__main__":
    head = ["Drug", "Cell lines", "auto", "ridge", "geneicl", "Inside the 90% interval"]
    markdown("Out-of-fold R\N{SUPERSCRIPT TWO}", head, rows())
