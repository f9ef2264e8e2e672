"""The stages: a gene branch, a branch for each kind of image, and the weights that fuse them."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, Inputs, make_head, pool
from oncozoo.learning.branches import Branch, calibrated_outputs, fused, fusion_weights
from oncozoo.learning.folds import out_of_fold, thinned
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.probe import Probe
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import epochs_for
from oncozoo.learning.tiles import Tiles
from oncozoo.learning.training import average, cross_fit, refit
from oncozoo.models.alo_fusion.fitness import Partner, fused_loss
from oncozoo.models.alo_fusion.genes import MOST_COMPONENTS, Components, GeneNetwork
from oncozoo.models.alo_fusion.images import BATCH, ImageNetwork
from oncozoo.models.alo_fusion.topology import FAMILIES
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.tabular import Features, scaler
from oncozoo.vision.encoders import backbone_encoder, pixel_encoder
from oncozoo.vision.training import extract, train

ORACLE = "alo"
PRINTED_TRIALS = 4000  # 20 ants for 200 generations
PRINTED_TILE = 512  # pixels: a quarter of a square of 1,024. The encoder then resizes it
TRIALS, CNN_TRIALS = 12, 6  # what two cores can afford
COPIES = 3  # of a branch's network, averaged to smooth out its dropout and its order of rows
IMAGE_TABLE_NAME = re.compile("imag|histolog|patholog|slide", re.IGNORECASE)
NO_TABLE = "none"  # the value of `image_table` under which every table holds genes


@dataclass(frozen=True)
class AloFusion(Entry):
    # The image network: pretrained, or vgg16 with `paper`.
    cnn: str = field(default="", metadata={"choices": ("", "pretrained", *FAMILIES)})
    size: int = 0  # of a cnn's input: 64, or 224 with `paper`
    epochs: int = 0  # of a cnn: 12, or 20 with `paper`
    components: int = 0  # at most 405 and, unless `paper` is set, half the patients
    image_table: str = ""  # the table of image features, or "none"; by default its name says so
    weights: str = ""  # a local file in place of the public backbone

    def is_thread_safe(self) -> bool:
        return self._family not in FAMILIES

    def encoder(self, modality: str) -> keras.Model:
        if self._family == "pretrained":
            return backbone_encoder(self.weights)
        return pixel_encoder(self.size or (224 if self.paper else 64))

    def tile_side(self) -> int | None:
        return PRINTED_TILE if self.paper else None

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> keras_tuner.HyperModel:
        """The CNN for a shape of pixels, and the LSTM for a vector of components."""
        if len(shape) == 1:
            return GeneNetwork(shape, outcome, paper=self.paper)
        family = self._family if self._family in FAMILIES else "vgg16"
        return ImageNetwork(shape, outcome, family, self._epochs, self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        inputs, outcome = rows.inputs(), rows.outcome
        gene_tables, image_modalities = self._modalities(rows)
        branches, flags, has = {}, {}, {}
        if gene_tables:
            name = " + ".join(gene_tables)
            has[name] = np.any([rows.present(m) for m in gene_tables], axis=0)
            branch = self._genes(rows.take(has[name]), gene_tables, inputs, job)
            branches[name] = among_all(branch, rows, has[name])
            of_tables = [inputs[present_name(m)] for m in gene_tables]
            flags[name] = keras.layers.Maximum()(of_tables) if of_tables[1:] else of_tables[0]
        for m in image_modalities:
            if m in rows.tables:
                learn = self._image_table
            else:
                learn = self._pixels if self._family in FAMILIES else self._backbone_features
            has[m], flags[m] = rows.present(m), inputs[present_name(m)]
            first = next(iter(branches.values()), None)
            partner = first.held_out[has[m]] if first is not None and self.paper else None
            branch = learn(rows.take(has[m]), m, inputs, job, partner)
            branches[m] = among_all(branch, rows, has[m])
        if len(branches) == 1:
            return make_head(
                inputs, calibrated_outputs(inputs, rows, next(iter(branches.values())))
            )

        held_out = {name: branch.held_out for name, branch in branches.items()}
        weights = fusion_weights(job, held_out, rows.targets, outcome.loss, ORACLE)
        whole = fused([*branches.values()], [*weights.values()], [*flags.values()], [*has.values()])
        parts = {name: branch.where(flags[name]) for name, branch in branches.items()}
        return make_head(inputs, calibrated_outputs(inputs, rows, whole, parts))

    @property
    def _family(self) -> str:
        return self.cnn or ("vgg16" if self.paper else "pretrained")

    @property
    def _epochs(self) -> int:
        return self.epochs or (20 if self.paper else 12)

    def _modalities(self, rows: Rows) -> tuple[list[str], list[str]]:
        """The modalities of the gene branch, and those with an image branch each."""
        if self.image_table not in ("", NO_TABLE, *rows.tables):
            raise InputError(
                f"Option image_table is {self.image_table!r}, but no table has that name. "
                f"The tables are: {', '.join(rows.tables) or 'none'}."
            )
        if self.image_table:
            image_tables = [m for m in rows.tables if m == self.image_table]
        else:
            image_tables = [m for m in rows.tables if IMAGE_TABLE_NAME.search(m)]
        genes = [m for m in rows.tables if m not in image_tables and rows.present(m).any()]
        return genes, [m for m in [*image_tables, *rows.images] if rows.present(m).any()]

    def _genes(self, rows: Rows, tables: list[str], inputs: Inputs, job: Job) -> Branch:
        half = max(1, len(set(rows.groups)) // 2)
        count = self.components or (MOST_COMPONENTS if self.paper else min(MOST_COMPONENTS, half))
        job.status("principal components")
        components = Components.learn(rows, tables, count, balance=not self.paper)
        x, seed = components.scores, job.seed_for("lstm")
        null = rows.outcome.null_scores(rows.targets).tolist()
        space = GeneNetwork(x.shape[1:], rows.outcome, len(x), self.paper, seed, null)
        trials = PRINTED_TRIALS if self.paper else TRIALS
        return self._tuned("lstm", space, trials, rows, x, components.keras(inputs), job)

    def _image_table(
        self, rows: Rows, modality: str, inputs: Inputs, job: Job, partner: Partner
    ) -> Branch:
        table = Features.learn(rows, modality)
        x, features = table.transform(rows), table.keras(inputs)
        return self._probe(modality, rows.outcome, rows, x, features, job, partner)

    def _backbone_features(
        self, rows: Rows, modality: str, inputs: Inputs, job: Job, partner: Partner
    ) -> Branch:
        tiles = rows.tiles(modality)
        scale = scaler(encoded := tiles.encoded(), groups=tiles.groups)
        x, features = scale(encoded).numpy(), scale(inputs[modality])
        per_tile = self._probe(modality, rows.outcome, tiles, x, features, job, partner)
        return Branch(
            pool(inputs, modality, per_tile.estimate),
            lambda: tiles.mean_by_row(per_tile.held_out),
        )

    def _probe(
        self,
        modality: str,
        outcome: Outcome,
        examples: Rows | Tiles,
        x: np.ndarray,
        features: keras.KerasTensor,
        job: Job,
        partner: Partner = None,
    ) -> Branch:
        """One trained layer on image features."""
        name = f"softmax-{modality}"
        null = outcome.null_scores(examples.targets).tolist()
        space = Probe(x.shape[1:], outcome, epochs_for(len(x)), job.seed_for(name), null)
        return self._tuned(name, space, TRIALS, examples, x, features, job, partner)

    def _tuned(
        self,
        name: str,
        space: GeneNetwork | Probe,
        trials: int,
        examples: Rows | Tiles,
        x: np.ndarray,
        features: keras.KerasTensor,
        job: Job,
        partner: Partner = None,
    ) -> Branch:
        """Searches and trains a network on `x`, which inside the head is `features`."""
        y, weights, folds = examples.targets, examples.weights, examples.folds
        data: dict[str, Any] = {"folds": thinned(folds, space.seed), "sample_weight": weights}
        data["judge"] = fused_loss(partner, examples, space.outcome.loss)
        best = job.shortlist(name, space, x, y, oracle=ORACLE, trials=trials, **data)
        copies = 1 if self.paper else COPIES
        plans = [space.plan(hp) for hp in best[:copies]]
        models = refit(job, name, plans, x, y, copies, weights)

        def validate() -> np.ndarray:
            estimates, _ = cross_fit(job, name, plans, x, y, folds, weights)
            return out_of_fold(estimates, folds)

        return Branch(average(models, features), validate)

    def _pixels(
        self, rows: Rows, modality: str, inputs: Inputs, job: Job, partner: Partner
    ) -> Branch:
        """A CNN is costly, so one inner fold validates it, for the search and the fusion."""
        name, tiles = f"cnn-{modality}", rows.tiles(modality)
        x, y, weights = tiles.encoded(), tiles.targets, tiles.weights
        seed, (training, validation) = job.seed_for(name), tiles.folds[0]
        space = ImageNetwork(
            x.shape[1:], rows.outcome, self._family, self._epochs, self.paper, seed
        )
        data: dict[str, Any] = {"folds": thinned(tiles.folds[:1], seed), "sample_weight": weights}
        data["judge"] = fused_loss(partner, tiles, rows.outcome.loss)
        trials = PRINTED_TRIALS if self.paper else CNN_TRIALS
        best = job.search(name, space, x, y, oracle=ORACLE, trials=trials, **data)
        build = partial(space.build, best)

        def trained(stage: str, seen: np.ndarray) -> keras.Model:
            settings = {"epochs": self._epochs, "batch_size": BATCH}
            return train(job, stage, build, x, y, weights, seen, augment=True, **settings)

        def validate() -> np.ndarray:
            estimates = extract(trained(f"inner-{name}", training), x[validation])
            return tiles.take(validation).mean_by_row(estimates)

        network = trained(f"final-{name}", np.arange(len(y)))
        return Branch(pool(inputs, modality, network(inputs[modality])), validate)


def among_all(branch: Branch, rows: Rows, has: np.ndarray) -> Branch:
    """A branch that learned from the rows under the mask `has`, as a branch of all `rows`."""

    def validate() -> np.ndarray:
        held_out = np.full((len(rows), rows.outcome.units), np.nan)
        if rows.take(has).can_hold_out:
            held_out[has] = branch.held_out
        return held_out

    return Branch(branch.estimate, validate)


ENTRY = AloFusion
