"""The stages: microarray steps, gene selection, search and training."""

from dataclasses import dataclass, field

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.training import average, refit, stack
from oncozoo.models.aifsdl_pcd.network import Network
from oncozoo.oracles import OPTIMISERS
from oncozoo.preprocessing.tabular import Features, join, strongest

START, CORE = 50, 15  # best-ranked genes that the swarm starts from, and that always stay
WIDE = 1000  # a table with more features than this is filtered for flat genes


@dataclass(frozen=True)
class AifsdlPcd(Entry):
    selector: str = field(default="ciwo", metadata={"choices": (*OPTIMISERS, "beosa")})
    masks: int = 0  # gene sets to try: 300, or 4,000 with `paper`
    max_genes: int = 0

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> Network:
        return Network(shape, classes, paper=self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        tables = [without_flat_genes(Features.learn(rows, m)) for m in rows.tables]
        x, y = np.hstack([table.transform(rows) for table in tables]), rows.labels
        mask = self.select(x, rows, job)

        # The chosen genes have seen the inner validation rows, and a search on them would favour
        # overconfident networks. So each inner fold ranks as many genes by itself.
        views = [x[:, strongest(x[a], y[a], int(mask.sum()))] for a, _ in rows.folds]
        inner_x, inner_y, folds = stack(views, y, rows.folds)
        shape = inner_x.shape[1:]
        network = Network(shape, len(rows.classes), len(y), self.paper, job.seed_for("weights"))
        hp = job.search("network", network, inner_x, inner_y, folds=folds, oracle="ciwo", trials=30)
        models = refit(job, "training", network.plan(hp), x[:, mask], y, 1 if self.paper else 3)

        masks = np.split(mask, np.cumsum([len(table.names) for table in tables])[:-1])
        chosen = [table.take(own) for table, own in zip(tables, masks, strict=True) if own.any()]
        job.record.chosen = {table.modality: table.names.tolist() for table in chosen}
        inputs = rows.inputs()
        genes = join([table.keras(inputs) for table in chosen])
        return make_head(inputs, {"probabilities": average(models, genes)})

    def select(self, x: np.ndarray, rows: Rows, job: Job) -> np.ndarray:
        """The genes to use.

        Among thousands of genes and few patients, a wrapper fits noise. So unless `paper` is set,
        the swarm searches only as many of the best-ranked genes as there are patients, and starts
        from the best of those. The very best stay, whatever it finds.
        """
        ranked = strongest(x, rows.labels, x.shape[1] if self.paper else max(START, len(x)))
        cap = min(self.max_genes or len(ranked), len(ranked))
        core = 0 if self.paper else min(CORE, cap // 3)
        free = cap - core if cap < len(ranked) else cap
        found = job.select(
            "genes",
            x[:, ranked],
            rows.labels,
            rows.folds,
            self.selector,
            self.masks or (4000 if self.paper else 300),
            max_features=free if self.max_genes else None,
            start=None if self.paper else np.arange(len(ranked)) < min(free, START),
        )
        return np.isin(np.arange(x.shape[1]), [*ranked[:core], *ranked[found]])


def without_flat_genes(table: Features) -> Features:
    deviation = table.state["deviation"]
    return table.take(deviation >= np.quantile(deviation, 0.1)) if len(deviation) > WIDE else table


ENTRY = AifsdlPcd
