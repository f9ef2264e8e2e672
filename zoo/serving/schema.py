"""A served model's inputs and classes, as its clients need to know them."""

import keyword
from typing import Any

from oncozoo.datasets.assembly.sources import identifier
from oncozoo.storage.model import Model

EXTRA = "assets.extra"
SCHEMA = f"{EXTRA}/schema.json"
SIGNATURE = "serving_default"


def served_name(name: str) -> str:
    """TensorFlow needs a signature's input to be a valid Python argument."""
    plain = identifier(name)
    return f"{plain}_" if keyword.iskeyword(plain) else plain


def describe(model: Model) -> dict[str, Any]:
    """The content of schema.json. An input's `features` are its columns, in order."""
    inputs = {}
    for m, own in model.inputs.items():
        if own["kind"] == "images":
            inputs[m] = {"kind": "image", "features": []}
            continue
        if own["features"]:
            inputs[m] = {"kind": "numbers", "features": own["features"]}
        if own["text"]:
            inputs[f"{m}_text"] = {"kind": "text", "features": own["text"]}
    served = {served_name(name): own for name, own in inputs.items()}
    return {"inputs": served, "classes": list(model.classes)}
