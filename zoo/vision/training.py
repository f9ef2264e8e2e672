"""Training a convolutional network on encoded images, as one resumable stage."""

from collections.abc import Callable

import keras
import numpy as np

from oncozoo.learning.job import Job
from oncozoo.vision.acceleration import accelerated
from oncozoo.vision.pipeline import batches

FEATURES = "features"
_BATCH = 32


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

    The result is a plain float32 model, whatever devices and precision trained it.
    """
    seed = job.seed_for(name)

    def run() -> dict[str, np.ndarray]:
        keras.utils.set_random_seed(seed)
        model = accelerated(build)
        data = batches(x, y, batch_size, rows=rows, weights=weights, seed=seed, augment=augment)
        progress = keras.callbacks.LambdaCallback(
            on_epoch_begin=lambda epoch, logs: job.status(f"{name}: epoch {epoch + 1}/{epochs}")
        )
        model.fit(data, epochs=epochs, verbose=0, shuffle=False, callbacks=[progress])
        job.record.fits += 1
        return {str(i): own.numpy() for i, own in enumerate(_features(model).trainable_weights)}

    learned, extractor = job.remember(name, run), _features(build())
    for i, weight in enumerate(extractor.trainable_weights):
        weight.assign(learned[str(i)])
    return extractor


def _features(model: keras.Model) -> keras.Model:
    return keras.Model(model.input, model.get_layer(FEATURES).output)


def extract(extractor: keras.Model, x: np.ndarray) -> np.ndarray:
    """Eagerly: for a few passes, tracing would cost more than it saves."""
    return np.concatenate([extractor(x[i : i + _BATCH]) for i in range(0, len(x), _BATCH)])
