"""Export for TF Serving."""

import os
import tempfile
from pathlib import Path

import keras
import tensorflow as tf

from oncozoo.model import Model
from oncozoo.stored import write_json


def export(model: Model, folder: Path) -> Path:
    """Write the next version. It appears whole, so a running server never sees half of it."""

    def serve(**inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        p = model.keras(inputs, training=False)["probabilities"]
        return {"probabilities": p, "label": tf.gather(model.classes, tf.argmax(p, axis=1))}

    specs = {k: tf.TensorSpec(x.shape, x.dtype, k) for k, x in model.keras.input.items()}
    archive = keras.export.ExportArchive()
    archive.track(model.keras)
    archive.add_endpoint("serving_default", lambda inputs: serve(**inputs), [specs])
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as scratch:
        saved = Path(scratch, "model")
        archive.write_out(saved, verbose=False)
        inputs = {}
        for m, own in model.inputs.items():
            inputs[m] = {"features": own.get("features", [])}
            if own.get("text"):
                inputs[f"{m}_text"] = {"features": own["text"]}
        schema = {"inputs": {k: inputs[k] for k in specs}, "classes": list(model.classes)}
        write_json(saved / "assets.extra" / "schema.json", schema)
        versions = [int(path.name) for path in folder.iterdir() if path.name.isdecimal()]
        target = folder / str(max(versions, default=0) + 1)
        os.rename(saved, target)
    return target
