"""A served model's inputs and outcome, as its clients need to know them."""

import keyword
from collections.abc import Mapping
from dataclasses import asdict
from typing import Literal, TypedDict

from oncozoo.datasets.assembly.sources import identifier
from oncozoo.learning.inputs import text_name
from oncozoo.outcomes import Outcome
from oncozoo.storage.json_files import Json
from oncozoo.storage.manifest import Input

EXTRA = "assets.extra"
SCHEMA = f"{EXTRA}/schema.json"
SIGNATURE = "serving_default"
# Outputs: whether a row has an answer, and why not. In Keras the reason is a place in a list.
USABLE, WITHHELD = "usable", "withheld"


class ServedInput(TypedDict):
    """One input of the signature."""

    kind: Literal["numbers", "text", "image", "tiles"]
    features: list[str]  # its columns, in order


def served_name(name: str) -> str:
    """TensorFlow needs a signature's input to be a valid Python argument."""
    plain = identifier(name)
    return f"{plain}_" if keyword.iskeyword(plain) else plain


def served_inputs(inputs: Mapping[str, Input]) -> dict[str, ServedInput]:
    """The signature's inputs, for a model's modalities."""
    served = {}
    for m, given in inputs.items():
        if given["kind"] == "images":
            served[m] = ServedInput(kind="image", features=[])
        if given["kind"] == "features":
            served[m] = ServedInput(kind="tiles", features=given["features"])
        elif given.get("features"):
            served[m] = ServedInput(kind="numbers", features=given["features"])
        if given.get("text"):
            served[text_name(m)] = ServedInput(kind="text", features=given["text"])
    return {served_name(name): described for name, described in served.items()}


def schema(inputs: Mapping[str, ServedInput], outcome: Outcome) -> Json:
    """The content of schema.json. The outcome's fields, such as `classes`, follow the inputs."""
    return {"inputs": inputs, **asdict(outcome)}
