"""The sweep's entries: `fit`, `compare`, `predict`, `export` and the SavedModel."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import TOOL, Cost, apart, command, cost, markdown, seconds
from sweep_inputs import expression, write_images, write_table

import oncozoo
from oncozoo import models

SMALL = {"patients": 1000, "genes": 2000, "images": 200, "trials": 8}
FEW = 100  # rows of a small prediction
SIDE = 96
BACKBONE = 2 * 0.39e9 * (SIDE / 224) ** 2  # operations for one image


@dataclass(frozen=True)
class Data:
    path: Path
    labels: Path | None = None

    @property
    def flags(self) -> list[object]:
        return ["--data", self.path, *(["--labels", self.labels] if self.labels else [])]


@cache
def data(folder: Path, patients: int = 0, genes: int = 0, images: int = 0) -> Data:
    own = folder / f"data-{patients}-{genes}-{images}"
    if images:
        return Data(write_images("png", images, SIDE, own))
    return Data(*write_table("csv", expression(patients, genes), own))


def matrix_rate() -> float:
    """Operations a second in a large float32 product, on all cores."""
    oncozoo.import_tensorflow()
    import tensorflow as tf

    x = tf.random.normal((4096, 4096))
    return 2 * 4096**3 / seconds(lambda: (x @ x).numpy(), 7)


def learning(call: str, entry: str, given: Data, out: Path, **settings: Any) -> tuple[Cost, float]:
    """The cost from files to report, and the operations in dense layers and the backbone."""
    os.environ["ONCOZOO_CACHE"] = f"{out}-cache"
    learn, counts = getattr(oncozoo, call), [BACKBONE * len(list(given.path.glob("*/*")))]
    from oncozoo.oracles.batched.block import Block

    train = Block.train

    def counted(block: Block, x: Any, y: Any, rows: np.ndarray, shares: Any, steps: slice) -> None:
        weights = sum(np.prod(w.shape) for own in block.state[0] for w in own)
        counts.append(6.0 * weights * rows[steps, 0].size)
        train(block, x, y, rows, shares, steps)

    def work() -> None:
        cohort = oncozoo.datasets.read(given.path, labels=given.labels)
        learn(entry, cohort, out=out, folds=2, verbose=False, **settings)

    Block.train = counted
    return cost(work), sum(counts)


def using(step: str, run: Path, path: Path) -> Cost:
    """One use of a stored model, after loading it."""
    model = oncozoo.load(run)
    import pandas as pd
    import serving
    import tensorflow as tf

    def stock_inputs() -> dict[str, Any]:
        (name,) = model.inputs
        if path.is_dir():
            return {name: tf.constant([own.read_bytes() for own in path.glob("*/*")])}
        return {name: pd.read_csv(path, index_col=0).to_numpy(np.float32)}

    if step.startswith("served"):
        version = run / "serving" / "1" if step == "served" else run / "stock"
        with serving.bare(version) as answer:
            rows = {name: np.asarray(own) for name, own in stock_inputs().items()}
            count = 1 if len(*rows.values()) <= FEW else None
            work = partial(answer, {name: own[:count] for name, own in rows.items()})
            first = cost(work)
            return first._replace(seconds=seconds(work, int(np.clip(2 / first.seconds, 1, 200))))
    steps: dict[str, Callable[[], object]] = {
        "predict": lambda: model.predict(path),
        "predict, stock": lambda: model.keras.predict(stock_inputs(), verbose=0),
        "export": lambda: model.export(run / "exports"),
        "export, stock": lambda: serving.stock_export(model.keras, run / "stock"),
    }
    return cost(steps[step])


def sizes_of(entry: str) -> dict[str, int]:
    names = ("patients", "genes") if 1 in models.about(entry).tables else ("images",)
    return {name: SMALL[name] for name in names}


def growth(entries: list[str], folder: Path, rate: float) -> Iterator[list[object]]:
    for entry in entries:
        small, first = sizes_of(entry) | {"trials": SMALL["trials"]}, None
        for name in ("", *small):
            sizes = small | ({name: 10 * small[name]} if name else {})
            trials = sizes.pop("trials")
            call = partial(learning, "fit", entry, data(folder, **sizes), trials=trials)
            found, operations = apart(call, folder / f"{entry}-{name}")
            first = first or found
            factors = ", ".join(f"{a / b:.1f}x" for a, b in zip(found, first, strict=True))
            share = f"{operations / found.seconds / rate:.0%}"
            yield [f"`{entry}`", f"10x {name}" if name else "small", found, factors, share]


def uses(entries: list[str], folder: Path) -> Iterator[list[object]]:
    for entry in entries:
        run, sizes = folder / f"{entry}-", sizes_of(entry)
        rows = next(iter(sizes))
        few, many = (data(folder, **sizes | {rows: n}) for n in (FEW, 10 * sizes[rows]))
        cases = [
            ("export", "export", few, ["export", run, run / "exports"]),
            (f"predict {FEW}", "predict", few, ["predict", run, "--data", few.path]),
            (
                f"predict {10 * sizes[rows]:,}",
                "predict",
                many,
                ["predict", run, "--data", many.path],
            ),
            ("SavedModel, 1", "served", few, None),
            (f"SavedModel, {10 * sizes[rows]:,}", "served", many, None),
        ]
        for title, step, given, words in cases:
            ours, stock = (apart(using, own, run, given.path) for own in (step, f"{step}, stock"))
            whole = command(*TOOL, *words) if words else ""
            yield [f"`{entry}`", title, ours, stock, f"{stock.seconds / ours.seconds:.1f}x", whole]


def commands(entry: str, folder: Path, rate: float) -> Iterator[list[object]]:
    """The command line adds the same to every entry, so one stands for all."""
    sizes, out = sizes_of(entry), folder / "out"
    rows, trials = next(iter(sizes)), SMALL["trials"]
    extra = {"fit": {}, "compare": {"oracles": ["alo"], "repeats": 2}}
    flags = {"fit": [], "compare": ["--oracles=alo", "--repeats=2"]}
    for call in extra:
        for count in (sizes[rows], 10 * sizes[rows]):
            given = data(folder, **sizes | {rows: count})
            work = partial(learning, call, entry, given, out, trials=trials, **extra[call])
            found, operations = apart(work)
            shutil.rmtree(out)
            words = [*given.flags, *flags[call], "--folds=2", f"--trials={trials}", "--out", out]
            whole = command(*TOOL, call, entry, *words)
            shutil.rmtree(out)
            share = f"{operations / found.seconds / rate:.0%}"
            yield [f"{call} `{entry}`, {count:,} {rows}", found, whole, share]


def report(entries: list[str], folder: Path) -> None:
    os.environ["ONCOZOO_CACHE"] = str(folder / "cache")
    rate, start = apart(matrix_rate), command(sys.executable, "-c", "import tensorflow")
    print(f"\nMatrix products: {rate / 1e9:.0f} GFLOPS. Importing TensorFlow: {start}.")
    head = ["Entry", "Input", "Cost", "Against small", "Of the matrix rate"]
    markdown("`fit` in Python", head, growth(entries, folder, rate))
    head = ["Entry", "Step", "Python", "Stock Keras", "Our speed", "Command line"]
    markdown("Using a model", head, uses(entries, folder))
    head = ["Call", "Python", "Command line", "Of the matrix rate"]
    markdown("`fit` and `compare`", head, commands(entries[0], folder, rate))
