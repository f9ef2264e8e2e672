"""Export time, and the time to answer one row in a bare session, for presets or run folders.

python benchmarks/serving.py [MODEL ...]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from measuring import seconds

import oncozoo

oncozoo.import_tensorflow()

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

from oncozoo.serving.examples import made_up  # noqa: E402
from oncozoo.serving.requests import Feed  # noqa: E402
from oncozoo.serving.schema import SCHEMA, SIGNATURE  # noqa: E402


def stock_export(model: keras.Model, folder: Path) -> None:
    specs = {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(SIGNATURE, lambda x: model(x, training=False)["probabilities"], [specs])
    archive.write_out(folder, verbose=False)


@contextmanager
def bare(version: Path) -> Iterator[Callable[[Feed], object]]:
    """A call that answers a request in a session of its own, as a server does."""
    with closing(tf.compat.v1.Session(graph=tf.Graph())) as session:
        with session.graph.as_default():
            meta = tf.compat.v1.saved_model.load(session, ["serve"], str(version))
        signature = meta.signature_def[SIGNATURE]
        fetches = [tensor.name for tensor in signature.outputs.values()]
        names = {name: tensor.name for name, tensor in signature.inputs.items()}
        yield lambda feed: session.run(fetches, {names[k]: own for k, own in feed.items()})


def one_row(version: Path) -> float:
    schema = json.loads((version / SCHEMA).read_text())
    images = any(own["kind"] == "image" for own in schema["inputs"].values())
    with bare(version) as answer:
        return seconds(partial(answer, made_up(schema["inputs"], "PNG")), 15 if images else 500)


def row(name: str, folder: Path) -> str:
    model = oncozoo.load(name)
    sizes = [f"{len(own.get('features', ())):,}" for own in model.inputs.values()]
    inputs = " + ".join("image" if size == "0" else size for size in sizes)
    model.export(folder)  # so that neither way pays for first use
    ours = seconds(lambda: model.export(folder), 1)
    stock = seconds(lambda: stock_export(model.keras, folder / "stock"), 1)
    answer = 1000 * one_row(folder / "1")
    return f"| {model.manifest.entry} | {inputs} | {ours:.1f} | {stock:.1f} | {answer:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=oncozoo.presets())
    names = parser.parse_args().models
    print("| Entry | Inputs | Export (s) | Keras's ExportArchive (s) | One row (ms) |")
    print("|---|---|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            print(row(name, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
