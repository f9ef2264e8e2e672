"""The stages: microarray steps, gene selection, search and training."""

from dataclasses import dataclass, field

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.layers.genes import GroupMeans
from oncozoo.learning.branches import Branch, calibrated_outputs
from oncozoo.learning.folds import fold_views, out_of_fold, thinned
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import trials_for
from oncozoo.learning.training import average, cross_fit, refit
from oncozoo.models.aifsdl_pcd.genes import (
    best_genes,
    first_columns,
    useful_count,
    without_flat_genes,
)
from oncozoo.models.aifsdl_pcd.network import Network
from oncozoo.oracles import OPTIMISERS
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.clinical import clinical_columns
from oncozoo.preprocessing.tabular import Features, join

CANDIDATES_PER_GENE = 2
# Among few patients the swarm's choice is partly noise. This share keeps the strongest signal in.
FIXED_SHARE = 1 / 2
BASE_TRIALS = 8  # for every cohort; `trials_for` adds more by its size
MOST_ADDED_TRIALS = 16
PAPER_TRIALS = 30
COPIES = 3  # of the network, averaged to smooth out its random start and its dropout


@dataclass(frozen=True)
class AifsdlPcd(Entry):
    selector: str = field(default="ciwo", metadata={"choices": (*OPTIMISERS, "beosa")})
    masks: int = 0  # gene sets to try: 300, or 4,000 with `paper`
    max_genes: int = 0  # no cap by default

    def is_thread_safe(self) -> bool:
        return True

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> Network:
        return Network(shape, outcome, paper=self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        outcome, y = rows.outcome, rows.targets
        tables = [without_flat_genes(Features.learn(rows, m)) for m in rows.tables]
        x, mask = np.hstack([table.transform(rows) for table in tables]), self.spared(tables, rows)
        gene_of = np.arange(len(mask))  # for each feature, its column of `x`
        if self.paper:
            gene_of = np.unique(first_columns(tables), return_inverse=True)[1]
            x, mask = GroupMeans.of(gene_of)(x).numpy(), np.zeros(gene_of.max() + 1, bool)
        clinical, genes = np.flatnonzero(mask), np.flatnonzero(~mask)
        mask[genes] = self.select(x, genes, rows, job)
        count = int(mask[genes].sum())
        # Smaller inputs need larger weights, so beside clinical columns the genes are shrunk more.
        factors = np.ones(len(mask), np.float32)
        factors[genes] = count**-0.5 if len(clinical) else 1
        x *= factors

        # The chosen genes have seen the inner validation rows, and a search on them would favour
        # overconfident networks. So each inner fold ranks as many genes by itself.
        views = [
            x[:, np.append(clinical, best_genes(x[seen], y[seen], genes, count, outcome))]
            for seen, _ in rows.folds
        ]
        inner_x, inner_y, folds = fold_views(views, y, rows.folds)
        network = Network(inner_x.shape[1:], outcome, len(y), self.paper, job.seed_for("weights"))
        trials = BASE_TRIALS + trials_for(len(y), MOST_ADDED_TRIALS)
        best = job.shortlist(
            "network",
            network,
            inner_x,
            inner_y,
            folds=thinned(folds, network.seed),
            oracle="ciwo",
            trials=PAPER_TRIALS if self.paper else trials,
        )
        copies = 1 if self.paper else COPIES
        plans = [network.plan(hp) for hp in best[:copies]]
        models = refit(job, "training", plans, x[:, mask], y, copies)

        def validate() -> np.ndarray:
            estimates, _ = cross_fit(job, "validation", plans, inner_x, inner_y, folds)
            return out_of_fold(estimates, rows.folds)

        masks = np.split(mask[gene_of], np.cumsum([len(table.names) for table in tables])[:-1])
        chosen = [table.take(kept) for table, kept in zip(tables, masks, strict=True) if kept.any()]
        job.record.chosen = {table.modality: table.names.tolist() for table in chosen}
        inputs = rows.inputs()
        features = join([table.keras(inputs) for table in chosen])
        if self.paper:
            features = GroupMeans.of(gene_of[mask[gene_of]])(features)
        if len(clinical):
            features = keras.layers.Rescaling(factors[mask].tolist())(features)
        whole = Branch(average(models, features), validate)
        return make_head(inputs, calibrated_outputs(inputs, rows, whole))

    def spared(self, tables: list[Features], rows: Rows) -> np.ndarray:
        """A mask of the clinical columns that bypass selection, which would lose them in genes."""
        if rows.outcome.favours_clinical and not self.paper:
            is_clinical = np.concatenate([clinical_columns(table, rows) for table in tables])
            if not is_clinical.all():
                return is_clinical
        return np.zeros(sum(len(table.names) for table in tables), bool)

    def select(self, x: np.ndarray, genes: np.ndarray, rows: Rows, job: Job) -> np.ndarray:
        """A mask over `genes`, which are positions in `x`, of those to use.

        Among thousands of genes and few patients, a wrapper fits noise. So unless `paper` is set,
        the swarm starts from as many of the best-ranked genes as are useful, and searches only
        twice as many. The very best stay, whatever it finds.
        """
        useful = len(genes) if self.paper else useful_count(x, genes, rows)
        ranked = best_genes(x, rows.targets, genes, CANDIDATES_PER_GENE * useful, rows.outcome)
        cap = min(self.max_genes or len(ranked), len(ranked))
        fixed = 0 if self.paper else int(FIXED_SHARE * min(useful, cap))
        free = cap - fixed if cap < len(ranked) else cap
        selected = job.select(
            "genes",
            x[:, ranked],
            rows.outcome.stand_in(rows.targets),
            rows.folds,
            self.selector,
            self.masks or (4000 if self.paper else 300),
            max_features=free if self.max_genes else None,
            start=None if self.paper else np.arange(len(ranked)) < min(free, useful),
        )
        return np.isin(genes, [*ranked[:fixed], *ranked[selected]])


ENTRY = AifsdlPcd
