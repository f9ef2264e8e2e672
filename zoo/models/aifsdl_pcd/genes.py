"""The genes that the swarm is offered: not flat, ranked, and no more than are useful."""

import re

import numpy as np

from oncozoo.learning.linear import best_penalty
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.tabular import Features

# The numbers of best-ranked genes that inner folds choose among. The prior is normal along them.
GENE_COUNTS, USUAL_PLACE, PLACE_SPREAD = np.array([10, 30, 100, 300, 1000]), 2, 1.0
TRUST = 0.5  # the weight of the inner folds' likelihood beside that prior
WIDE = 1000  # features; a wider table is taken for a whole array, with probes that measure nothing
FLAT_SHARE = 0.1  # of such a table's genes, which are dropped as the flattest
REPEAT = re.compile(r"(.+)\.\d+")  # as the reader names a gene's repeats: TP53, TP53.1, TP53.2


def best_genes(
    x: np.ndarray, targets: np.ndarray, genes: np.ndarray, count: int, outcome: Outcome
) -> np.ndarray:
    """The `count` most relevant of the columns `genes`, best first."""
    ranked = outcome.best_features(x, targets, x.shape[1])
    return ranked[np.isin(ranked, genes)][:count]


def useful_count(x: np.ndarray, genes: np.ndarray, rows: Rows) -> int:
    """How many of the best-ranked genes a ridge model needs, when each inner fold ranks its own.

    The swarm cannot tell: its genes were ranked on the rows that score them, so more always help.
    """
    counts, y = np.unique(np.minimum(GENE_COUNTS, len(genes))), rows.targets
    ranked = [best_genes(x[at], y[at], genes, counts[-1], rows.outcome) for at, _ in rows.folds]
    losses = [best_penalty([x[:, best[:count]] for best in ranked], rows)[2] for count in counts]
    log_prior = -np.square((np.arange(len(counts)) - USUAL_PLACE) / PLACE_SPREAD) / 2
    return int(counts[np.argmax(log_prior - TRUST * len(y) * np.array(losses))])


def without_flat_genes(table: Features) -> Features:
    deviation = table.state["deviation"]
    if len(deviation) <= WIDE:
        return table
    return table.take(deviation >= np.quantile(deviation, FLAT_SHARE))


def first_columns(tables: list[Features]) -> list[int]:
    """For each feature of the tables side by side, the position of its gene's first column."""
    names = [(table.modality, name) for table in tables for name in table.names]
    places = {name: place for place, name in enumerate(names)}
    genes = [(m, match[1] if (match := REPEAT.fullmatch(name)) else name) for m, name in names]
    return [places.get(gene, place) for place, gene in enumerate(genes)]
