"""Training a convolutional network on encoded images, as one resumable stage."""

from collections.abc import Callable

import keras
import numpy as np

from oncozoo.learning.job import Job
from oncozoo.oracles.seeding import seeded
from oncozoo.vision.acceleration import accelerated
from oncozoo.vision.pipeline import batches

FEATURES = "features"  # the name of the layer at which a trained network is cut
_BATCH = 32  # images; the usual size, whose activations fit a small GPU


def train(
    job: Job,
    name: str,
    build: Callable[[], keras.Model],
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    *,
    epochs: int,
    batch_size: int = _BATCH,
    augment: bool = False,
) -> keras.Model:
    """Trains the compiled classifier on `rows`, and returns it up to its layer named "features".

    Args:
        job: Gives the seed, shows progress and keeps the result for a resumed run.
        name: The stage's name, unique within the job.
        build: Makes the compiled network.
        x: The encoded images.
        y: Each image's target.
        weights: Each image's weight in the loss.
        rows: The positions of the images to train on.
        epochs: The number of passes.
        batch_size: Images per step.
        augment: Whether batches are turned and mirrored.

    Returns:
        A plain float32 model, whatever devices and precision trained it.
    """
    seed = job.seed_for(name)

    def run() -> dict[str, np.ndarray]:
        progress = keras.callbacks.LambdaCallback(
            on_epoch_begin=lambda epoch, logs: job.status(f"{name}: epoch {epoch + 1}/{epochs}")
        )
        with seeded(seed):
            model = accelerated(build)
            data = batches(x, y, batch_size, rows=rows, weights=weights, seed=seed, augment=augment)
            model.fit(data, epochs=epochs, verbose=0, shuffle=False, callbacks=[progress])
        job.record.fits += 1
        trained = _up_to_features(model).trainable_weights
        return {str(i): weight.numpy() for i, weight in enumerate(trained)}

    learned = job.remember(name, run)
    with seeded(seed):  # building draws seeds, which must not come from the caller's generator
        extractor = _up_to_features(build())
    for i, weight in enumerate(extractor.trainable_weights):
        weight.assign(learned[str(i)])
    return extractor


def _up_to_features(model: keras.Model) -> keras.Model:
    return keras.Model(model.input, model.get_layer(FEATURES).output)


def extract(extractor: keras.Model, x: np.ndarray) -> np.ndarray:
    """The extractor's output for `x`. It runs eagerly: tracing would cost more than it saves."""
    return np.concatenate([extractor(x[i : i + _BATCH]) for i in range(0, len(x), _BATCH)])
