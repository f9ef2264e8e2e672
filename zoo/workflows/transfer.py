"""Starting from a trained model: its weights are fine-tuned on the new cohort."""

from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import InputError
from oncozoo.entry import Entry
from oncozoo.learning.inference import outputs, tensors
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import outcome_of
from oncozoo.preprocessing.intake import Intake
from oncozoo.storage.presets import Location, model_folder
from oncozoo.trained.model import load
from oncozoo.workflows import overlap
from oncozoo.workflows.recipes import Recipe

RATE, BATCH = 1e-3, 32  # Keras's defaults
MOST_EPOCHS, PATIENCE = 40, 5  # epochs in all, and past the best so far
TILES_PER_BAG = 8  # drawn anew at each step, so that memory does not grow with a slide


@dataclass(frozen=True)
class FineTune(Entry):
    """One inner fold sets the number of epochs, which may be 0. Preprocessing stays as it was."""

    source: str = ""  # the model's folder

    def encoder(self, modality: str) -> keras.Model:
        if modality not in (encoders := load(self.source).encoders):
            raise InputError(f"{self.source} makes no use of {modality}, so it has no encoder.")
        return encoders[modality]

    def intake(self, rows: Rows) -> Intake:
        return load(self.source).intake

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        stored, outcome = load(self.source).head, rows.outcome
        head = outcome.adapted_head(
            stored, lambda: outputs(stored, rows)[outcome.output], rows.targets
        )
        if not head.trainable_variables:
            raise InputError(f"{self.source} has no weights to fine-tune. Leave out --start.")
        optimizer = keras.optimizers.Adam(RATE)
        optimizer.build(head.trainable_variables)
        start = [(variable, variable.numpy()) for variable in head.variables + optimizer.variables]

        @tf.function(autograph=False, reduce_retracing=True)
        def step(feed: dict[str, tf.Tensor], truth: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                prediction = head(feed, training=True)[outcome.output]
                loss = tf.reduce_mean(outcome.prediction_loss(truth, prediction))
            variables = head.trainable_variables
            pairs = zip(tape.gradient(loss, variables), variables, strict=True)
            optimizer.apply_gradients([pair for pair in pairs if pair[0] is not None])

        def train_epoch(seen: Rows, epoch: int) -> None:
            job.status(f"fine-tuning: epoch {epoch + 1}")
            rng = np.random.default_rng([job.seed, epoch])
            for index in np.array_split(rng.permutation(len(seen)), -(-len(seen) // BATCH)):
                batch = seen.take(index)
                arrays = batch.arrays(TILES_PER_BAG, int(rng.integers(2**32)))
                step(tensors(arrays, head), batch.truth)

        training, validation = map(rows.take, rows.folds[0])
        losses = []
        for epoch in range(MOST_EPOCHS + 1):
            prediction = outputs(head, validation)[outcome.output]
            measures = outcome.measures(validation.truth, prediction, validation.weights[None])
            losses.append(measures[outcome.loss_measure][0])
            if epoch - (best := int(np.nanargmin(losses))) >= PATIENCE:
                break
            train_epoch(training, epoch)
        for variable, value in start:
            variable.assign(value)
        for epoch in range(best):
            train_epoch(rows, epoch)
        job.record.fits += 2
        job.record.notes["fine-tuning epochs"] = best
        return head


def starting_from(source: Location, recipe: Recipe) -> Recipe:
    """The recipe that fine-tunes a stored model, with the cohort in that model's terms."""
    model, settings = load(source), recipe.settings
    manifest = model.manifest
    if manifest.entry != settings.entry:
        raise InputError(f"{source} is a model of {manifest.entry}. Give that as the entry.")
    if settings.oracle or settings.trials or settings.options or settings.paper or settings.panel:
        raise InputError(
            "--start keeps the model's architecture and runs no search. Leave out --oracle, "
            "--trials, --set, --paper and --panel."
        )
    if (kind := outcome_of(recipe.cohort).kind) != model.outcome.kind:
        raise InputError(
            f"{source} predicts {model.outcome.kind}, and the cohort's outcome is {kind}. Leave "
            "out --start."
        )
    cohort = model.outcome.adopt(recipe.cohort, str(source))
    known = overlap.training_patients(model)
    note = f"Started from {source}. {overlap.refuse_overlap(str(source), model, known, cohort)}"
    cohort = replace(cohort, modalities=model.read(cohort).modalities)
    reasons = model.intake.withheld(cohort)
    if np.mean(reasons != "") > 0.5:
        raise InputError(f"{source} cannot take most of these samples. {max(reasons)}")
    return replace(
        recipe,
        entry=FineTune(source=str(model_folder(source).resolve())),
        cohort=replace(cohort, notes=(*cohort.notes, note)),
        settings=replace(
            settings, start=manifest.sha256, options=manifest.options, paper=manifest.paper
        ),
        earlier_patients=tuple(known),
    )
