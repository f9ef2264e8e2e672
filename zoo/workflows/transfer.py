"""Starting from a trained model: its weights are fine-tuned on the new cohort."""

from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf

from oncozoo import models
from oncozoo.datasets import Cohort, InputError
from oncozoo.entry import Entry
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import outputs, tensors
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.batched import log_loss
from oncozoo.storage.model import Model, describe_inputs, load
from oncozoo.storage.presets import Location, model_folder

RATE, BATCH, MOST_EPOCHS, PATIENCE = 1e-3, 32, 40, 5


@dataclass(frozen=True)
class FineTune(Entry):
    """One inner fold sets the number of epochs, which may be 0. Preprocessing stays as it was."""

    source: str = ""

    def encoder(self, modality: str) -> keras.Model:
        manifest = load(self.source).manifest
        entry = models.entry(manifest["entry"], **manifest["options"], paper=manifest["paper"])
        return entry.encoder(modality)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        keras.utils.set_random_seed(job.seed_for("dropout"))
        parts = (own for own in load(self.source).keras.layers if isinstance(own, keras.Model))
        head = next(own for own in parts if isinstance(own.output, dict))
        optimizer = keras.optimizers.Adam(RATE)
        optimizer.build(head.trainable_variables)
        state = [(variable, variable.numpy()) for variable in head.variables + optimizer.variables]

        @tf.function(autograph=False, reduce_retracing=True)
        def step(x: dict[str, tf.Tensor], y: tf.Tensor, weights: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                p = head(x, training=True)["probabilities"]
                loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(y, p) * weights)
            variables = head.trainable_variables
            pairs = zip(tape.gradient(loss, variables), variables, strict=True)
            optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None])

        def epoch(own: Rows, number: int) -> None:
            job.status(f"fine-tuning: epoch {number + 1}")
            order = np.random.default_rng([job.seed, number]).permutation(len(own))
            weights = own.weights.astype(np.float32)
            for index in np.array_split(order, -(-len(own) // BATCH)):
                batch = own.take(index)
                step(tensors(batch.arrays(), head), batch.labels, weights[index])

        training, validation = map(rows.take, rows.folds[0])
        losses = []
        for number in range(MOST_EPOCHS + 1):
            p = outputs(head, validation)["probabilities"]
            losses.append(log_loss(p, validation.samples().labels))
            if number - (best := int(np.nanargmin(losses))) >= PATIENCE:
                break
            epoch(training, number)
        for variable, value in state:
            variable.assign(value)
        for number in range(best):
            epoch(rows, number)
        job.record.fits += 2
        job.record.notes["fine-tuning epochs"] = best
        return head


def starting_from(
    source: Location, cohort: Cohort, settings: Settings
) -> tuple[FineTune, Cohort, Settings]:
    """The entry that fine-tunes this model, and the cohort and settings in the model's terms."""
    model = load(source)
    known = model.manifest
    if known["entry"] != settings.entry:
        raise InputError(f"{source} is a model of {known['entry']}. Give that as the entry.")
    if settings.oracle or settings.trials or settings.options or settings.paper:
        raise InputError(
            "--start keeps the model's architecture and runs no search. Leave out --oracle, "
            "--trials, --set and --paper."
        )
    places = {name.casefold(): i for i, name in enumerate(model.classes)}
    if unknown := [name for name in cohort.classes if name.casefold() not in places]:
        raise InputError(
            f"{source} has no class {unknown[0]!r}. Rename the labels to its classes: "
            f"{', '.join(model.classes)}."
        )
    labels = np.array([places[name.casefold()] for name in cohort.classes])[cohort.labels]
    cohort = replace(
        cohort, modalities=model.read(cohort).modalities, labels=labels, classes=model.classes
    )
    if has_seen(model, cohort):
        raise InputError(
            f"{source} was trained on this cohort, so none of its patients would be held out. "
            "Start from it with new patients, or leave out --start."
        )
    note = f"Started from {source}: the scores hold only if it saw none of these patients."
    settings = replace(
        settings, start=known["sha256"], options=known["options"], paper=known["paper"]
    )
    entry = FineTune(source=str(model_folder(source).resolve()))
    return entry, replace(cohort, notes=(*cohort.notes, note)), settings


def has_seen(model: Model, cohort: Cohort) -> bool:
    """Whether this is the training cohort, by name, hash or a table's means."""
    known = model.manifest
    means = [
        (own["scale"]["mean"], known["inputs"][m]["scale"]["mean"])
        for m, own in describe_inputs(cohort).items()
        if "scale" in own
    ]
    return (
        cohort.name == known["cohort"]
        or cohort.digest() == known["data"]
        # Standardised tables all have means of 0, which tell nothing.
        or any(
            len(a) == len(b) and np.any(np.abs(a) > 1e-3) and np.allclose(a, b, rtol=1e-5)
            for a, b in means
        )
    )
