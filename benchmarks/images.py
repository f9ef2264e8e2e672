"""The image search and the input pipeline, each beside the usual Keras way.

Needs the `glas` and `breakhis` cohorts. Every figure of ours starts from an empty cache.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from oncozoo.outcomes import Classes
from oncozoo.quiet import import_tensorflow

import_tensorflow()

import keras  # noqa: E402
import keras_tuner  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from measuring import markdown, seconds  # noqa: E402

from oncozoo import datasets, oracles  # noqa: E402
from oncozoo.datasets.catalog.fetch import fetch  # noqa: E402
from oncozoo.datasets.images import ImageFolder, read_images  # noqa: E402
from oncozoo.layers.image_moments import StageMoments  # noqa: E402
from oncozoo.layers.image_size import Square  # noqa: E402
from oncozoo.learning.probe import Probe  # noqa: E402
from oncozoo.models.twin_cnn.network import network  # noqa: E402
from oncozoo.preprocessing.tabular import scaler  # noqa: E402
from oncozoo.vision.acceleration import accelerated  # noqa: E402
from oncozoo.vision.cache import encode  # noqa: E402
from oncozoo.vision.encoders import encoder, pixel_encoder  # noqa: E402
from oncozoo.vision.fine_tuning import TopBlocks  # noqa: E402
from oncozoo.vision.pipeline import batches  # noqa: E402

SIZE, BATCH, EPOCHS, TRIALS = 224, 32, 5, 20
OBJECTIVE = keras_tuner.Objective("val_loss", "min")


@contextmanager
def cold() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONCOZOO_CACHE"] = folder
        yield Path(folder)
    del os.environ["ONCOZOO_CACHE"]


class WithBackbone(keras_tuner.HyperModel):
    """The same head and space, with the frozen backbone inside each trial's model."""

    def __init__(self, probe: Probe) -> None:
        super().__init__()
        self.probe = probe

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        plan, pixels = self.probe.plan(hp), keras.Input((SIZE, SIZE, 3))
        head = plan.model(self.probe.shape)
        return plan.compile(keras.Model(pixels, head(StageMoments()(pixels))))

    def fit(self, *args: object, **kwargs: object) -> keras.callbacks.History:
        return self.probe.fit(*args, **kwargs)


def search() -> None:
    cohort = datasets.load("glas")
    images, y = cohort.modalities["histology"], cohort.labels
    a, b = datasets.folds(y, cohort.groups, 5, 0)[0]
    probe = Probe((1536,), Classes.numbered(2), epochs=10)

    def stock(hypermodel: keras_tuner.HyperModel, x: np.ndarray, trials: int) -> float:
        with cold() as folder:
            tuner = keras_tuner.RandomSearch(hypermodel, OBJECTIVE, trials, 1, directory=folder)
            data = {"validation_data": (x[b], y[b]), "verbose": 0}
            return trials / seconds(lambda: tuner.search(x[a], y[a], **data))

    with cold() as folder:
        start = time.perf_counter()
        features = encode(encoder([Square(SIZE), StageMoments()]), images)[0]
        x = scaler(features[a])(features).numpy()
        oracle = oracles.ORACLES["wwo"](OBJECTIVE, TRIALS, seed=1)
        oracles.Tuner(oracle, probe, directory=folder).search(x, y, folds=[(a, b)])
        ours = TRIALS / (time.perf_counter() - start)
        pixels = encode(pixel_encoder(SIZE), images)[0]
    rates = {
        "KerasTuner, backbone in each trial (2 trials; decoding not timed)": stock(
            WithBackbone(probe), pixels, 2
        ),
        "KerasTuner on features given to it (5 trials; encoding not timed)": stock(probe, x, 5),
        f"OncoZoo ({TRIALS} trials; decoding and encoding timed)": ours,
    }
    rows = [[name, f"{rate * 60:.1f}", f"{ours / rate:.1f}x"] for name, rate in rates.items()]
    title = f"Search on GlaS at {SIZE} pixels, {probe.epochs} epochs"
    markdown(title, ["Search", "Trials per minute", "OncoZoo's lead"], rows)


def drain(data: tf.data.Dataset) -> None:
    for _ in range(EPOCHS):
        for _ in data:
            pass


def pipeline() -> None:
    (source,) = datasets.CATALOG["breakhis"].sources.values()
    root = next(fetch(source).rglob("breast"))

    def stock() -> tf.data.Dataset:
        settings = {"batch_size": BATCH, "image_size": (SIZE, SIZE), "verbose": False}
        return keras.utils.image_dataset_from_directory(root, **settings)

    def ours(folder: ImageFolder, size: int = SIZE, augment: bool = False) -> tf.data.Dataset:
        images = datasets.Images(tuple((picture,) for picture in folder.pictures))
        y = np.unique(folder.labels, return_inverse=True)[1]
        return batches(encode(pixel_encoder(size), images)[0], y, BATCH, seed=0, augment=augment)

    def one_round() -> dict[str, float]:
        with cold():
            first, again = (seconds(lambda: drain(ours(folder))) for _ in range(2))
        return {
            "`image_dataset_from_directory`": seconds(lambda: drain(stock())),
            "The same with `.cache()`, in memory": seconds(lambda: drain(stock().cache())),
            "OncoZoo, empty cache": first,
            "The same with `read_images`, which checks and hashes every image first": first
            + seconds(lambda: read_images(root)),
            "OncoZoo, a later run": again,
        }

    folder = read_images(root)
    count, rounds = len(folder.ids), [one_round() for _ in range(3)]
    times = np.median([list(own.values()) for own in rounds], axis=0)
    rows = [
        [name, f"{count * EPOCHS / own:,.0f}", f"{times[0] / own:.1f}x"]
        for name, own in zip(rounds[0], times, strict=True)
    ]
    title = f"{EPOCHS} epochs of {count} BreakHis images at {SIZE} pixels, median of 3"
    markdown(title, ["Input", "Images per second", "Against the first"], rows)

    with cold():
        data = ours(folder, 64, augment=True)
    model, waited, total = (
        accelerated(partial(network, (64, 64, 3), Classes.numbered(2), width=16)),
        0.0,
        0.0,
    )
    for epoch in range(3):
        stream, start = iter(data), time.perf_counter()
        for _ in range(len(data)):
            asked = time.perf_counter()
            batch = next(stream)
            waited += (time.perf_counter() - asked) * bool(epoch)  # the first epoch traces
            model.train_on_batch(*batch)
        total += (time.perf_counter() - start) * bool(epoch)
    row = [f"{2 * count / total:,.0f}", f"{waited / total:.1%}"]
    head = ["Images trained per second", "Time spent waiting for input"]
    markdown("Feeding the smallest network, TwinCNN at 64 pixels", head, [row])


def paper() -> None:
    """The speeds from which the cost of --paper follows."""
    hp = keras_tuner.HyperParameters()
    hp.Fixed("unfrozen_blocks", 3)
    networks = {
        "histoCNN, 224 pixels": accelerated(partial(network, (224, 224, 3), Classes.numbered(2))),
        "mammoCNN, 299 pixels": accelerated(partial(network, (299, 299, 1), Classes.numbered(3))),
        "EfficientNet-B0's top, 3 of 5 blocks unfrozen": TopBlocks(
            (7, 7, 192), Classes.numbered(2)
        ).build(hp),
    }
    rows = []
    for name, model in networks.items():
        x = np.random.default_rng(0).random((BATCH, *model.input_shape[1:]), np.float32)
        step = partial(model.train_on_batch, x, np.arange(BATCH) % 2)
        step()
        rows.append([name, round(BATCH / seconds(step))])
    markdown("Training at the printed sizes", ["Network", "Images per second"], rows)


if __name__ == "__main__":
    for part in (pipeline, search, paper):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
