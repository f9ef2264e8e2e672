"""The stages: a gene branch, a branch for each kind of image, and the weights that fuse them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, make_head
from oncozoo.layers.fusion import Fuse, Part
from oncozoo.learning.branches import fusion_weights, per_sample
from oncozoo.learning.job import Job
from oncozoo.learning.probe import Probe, epochs_for
from oncozoo.learning.rows import Rows, thinned
from oncozoo.learning.training import average, cross_fit, out_of_fold, refit
from oncozoo.models.alo_fusion.genes import COMPONENTS, Components, GeneNetwork
from oncozoo.models.alo_fusion.images import BATCH, ImageNetwork
from oncozoo.models.alo_fusion.topology import FAMILIES
from oncozoo.oracles.batched import BatchedHyperModel
from oncozoo.preprocessing.tabular import Features, scaler
from oncozoo.vision.encoders import backbone_encoder, pixel_encoder
from oncozoo.vision.training import extract, train

ORACLE = "alo"
PRINTED_TRIALS = 4000  # 20 ants for 200 generations
OF_IMAGES = re.compile("imag|histolog|patholog|slide", re.IGNORECASE)

Inputs = Mapping[str, keras.KerasTensor]


@dataclass(frozen=True)
class Branch:
    probabilities: keras.KerasTensor
    # Trains again without some rows, and gives those rows and their probabilities.
    validate: Callable[[], tuple[Rows, np.ndarray]]


@dataclass(frozen=True)
class AloFusion(Entry):
    # The image network: pretrained, or vgg16 with `paper`.
    cnn: str = field(default="", metadata={"choices": ("", "pretrained", *FAMILIES)})
    size: int = 0  # of a cnn's input: 64, or 224 with `paper`
    epochs: int = 0  # of a cnn: 12, or 20 with `paper`
    components: int = 0  # at most 405 and, unless `paper` is set, half the patients
    image_table: str = ""  # the table of image features, if its name does not say so
    weights: str = ""  # a local file in place of the public backbone

    def encoder(self, modality: str) -> keras.Model:
        if self._family == "pretrained":
            return backbone_encoder(self.weights)
        return pixel_encoder(self.size or (224 if self.paper else 64))

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> keras_tuner.HyperModel:
        """The CNN for a shape of pixels, and the LSTM for a vector of components."""
        if len(shape) == 1:
            return GeneNetwork(shape, classes, paper=self.paper)
        family = self._family if self._family in FAMILIES else "vgg16"
        return ImageNetwork(shape, classes, family, self._epochs, self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        inputs = rows.inputs()
        genes, images = self._sorted(rows)
        branches, flags = {}, {}
        if genes:
            name = " + ".join(genes)
            branches[name] = self._genes(rows, genes, inputs, job)
            each = [inputs[f"{m}_present"] for m in genes]
            flags[name] = keras.layers.Maximum()(each) if genes[1:] else each[0]
        for m in images:
            pixels = m in rows.images and self._family in FAMILIES
            learn = self._pixels if pixels else self._image_features
            branches[m], flags[m] = learn(rows.having(m), m, inputs, job), inputs[f"{m}_present"]
        chances = [branch.probabilities for branch in branches.values()]
        if len(branches) == 1:
            return make_head(inputs, {"probabilities": chances[0]})

        validated = {k: per_sample(rows, *branch.validate()) for k, branch in branches.items()}
        labels = rows.labels[np.unique(rows.owners, return_index=True)[1]]
        shares = fusion_weights(job, validated, labels, ORACLE)
        fused = Fuse(list(shares.values()))(chances, list(flags.values()))
        parts = {k: Part()(branch.probabilities, flags[k]) for k, branch in branches.items()}
        return make_head(inputs, {**parts, "probabilities": fused})

    @property
    def _family(self) -> str:
        return self.cnn or ("vgg16" if self.paper else "pretrained")

    @property
    def _epochs(self) -> int:
        return self.epochs or (20 if self.paper else 12)

    def _sorted(self, rows: Rows) -> tuple[list[str], list[str]]:
        """The modalities of the gene branch, and those with an image branch each."""
        if self.image_table and self.image_table not in rows.tables:
            raise InputError(
                f"Option image_table is {self.image_table!r}, but no table has that name. "
                f"The tables are: {', '.join(rows.tables) or 'none'}."
            )
        named = [self.image_table] if self.image_table else filter(OF_IMAGES.search, rows.tables)
        images = [*named, *rows.images]
        genes = [m for m in rows.tables if m not in images and rows.present(m).any()]
        return genes, [m for m in images if rows.present(m).any()]

    def _genes(self, rows: Rows, tables: list[str], inputs: Inputs, job: Job) -> Branch:
        first = np.unique(rows.owners, return_index=True)[1]
        rows = rows.take(first[np.any([rows.present(m)[first] for m in tables], axis=0)])
        half = max(1, len(set(rows.groups)) // 2)
        count = self.components or (COMPONENTS if self.paper else min(COMPONENTS, half))
        job.status("principal components")
        components = Components.learn(rows, tables, count, balance=not self.paper)
        x, seed = components.scores, job.seed_for("lstm")
        space = GeneNetwork(x.shape[1:], len(rows.classes), len(x), self.paper, seed)
        trials = PRINTED_TRIALS if self.paper else 12
        return self._tuned("lstm", space, trials, rows, x, components.keras(inputs), job)

    def _image_features(self, rows: Rows, modality: str, inputs: Inputs, job: Job) -> Branch:
        """A softmax layer, on the backbone's features or on a table of them."""
        if modality in rows.images:
            scale = scaler(encoded := rows.encoded(modality))
            x, given = scale(encoded).numpy(), scale(inputs[modality])
        else:
            table = Features.learn(rows, modality)
            x, given = table.transform(rows), table.keras(inputs)
        name = f"softmax-{modality}"
        space = Probe(x.shape[1:], len(rows.classes), epochs_for(len(x)), job.seed_for(name))
        return self._tuned(name, space, 12, rows, x, given, job)

    def _tuned(
        self,
        name: str,
        space: BatchedHyperModel,
        trials: int,
        rows: Rows,
        x: np.ndarray,
        given: keras.KerasTensor,
        job: Job,
    ) -> Branch:
        y, weights = rows.labels, rows.weights
        data: dict[str, Any] = {"folds": thinned(rows.folds, space.seed), "sample_weight": weights}
        plan = space.plan(job.search(name, space, x, y, oracle=ORACLE, trials=trials, **data))
        models = refit(job, name, plan, x, y, 1 if self.paper else 3, weights)

        def validate() -> tuple[Rows, np.ndarray]:
            parts, _ = cross_fit(job, name, plan, x, y, rows.folds, weights)
            return rows, out_of_fold(parts, rows.folds)

        return Branch(average(models, given), validate)

    def _pixels(self, rows: Rows, modality: str, inputs: Inputs, job: Job) -> Branch:
        """A CNN is costly, so one inner fold validates it, for the search and the fusion."""
        name, x, y, weights = f"cnn-{modality}", rows.encoded(modality), rows.labels, rows.weights
        seed, (training, held) = job.seed_for(name), rows.folds[0]
        space = ImageNetwork(
            x.shape[1:], len(rows.classes), self._family, self._epochs, self.paper, seed
        )
        data: dict[str, Any] = {"folds": thinned(rows.folds[:1], seed), "sample_weight": weights}
        trials = PRINTED_TRIALS if self.paper else 6
        best = job.search(name, space, x, y, oracle=ORACLE, trials=trials, **data)
        build = partial(space.build, best)

        def trained(stage: str, own: np.ndarray) -> keras.Model:
            settings = {"epochs": self._epochs, "batch_size": BATCH}
            return train(job, stage, build, x, y, weights, own, augment=True, **settings)

        return Branch(
            trained(f"final-{name}", np.arange(len(y)))(inputs[modality]),
            lambda: (rows.take(held), extract(trained(f"inner-{name}", training), x[held])),
        )


ENTRY = AloFusion
