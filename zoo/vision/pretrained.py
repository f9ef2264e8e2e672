"""The record of a pretrained encoder, and opening the one that a user names."""

import hashlib
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TypeAlias

import keras
import msgspec
import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.layers import efficientnet, efficientnet_weights
from oncozoo.layers.image_model import Pretrained
from oncozoo.layers.nesting import nested_layers

Source: TypeAlias = str | os.PathLike[str] | keras.Model

_PRESET_SCHEMES = ("hf://", "kaggle://", "preset://")  # the last is for KerasHub's short names
_MODEL_FILES = (".keras", ".json")
USUAL_SIZE = 224  # pixels a side, for a model that takes any


@dataclass(frozen=True)
class EncoderRecord:
    """Where an encoder's weights come from, and what it must be given.

    Attributes:
        source: A .keras file, or a KerasHub preset.
        sha256: Of the weights. If it is given, no others are accepted.
        size: The side that images are resized to. With 0, it is the model's own.
        mean: Subtracted from red, green and blue values from 0 to 255.
        sd: By which they are then divided.
        licence: The terms of the weights.
    """

    source: str
    sha256: str = ""
    size: int = 0
    mean: tuple[float, float, float] = (0, 0, 0)
    sd: tuple[float, float, float] = (1, 1, 1)
    licence: str = "not stated"


EFFICIENTNET_B0 = EncoderRecord(
    efficientnet_weights.REPOSITORY,
    efficientnet_weights.SHA256,
    448,  # at most: an image keeps its proportions, and a smaller one its size
    tuple(efficientnet.MEAN.tolist()),
    tuple(efficientnet.SD.tolist()),
    "Apache-2.0",
)


def is_other_model(source: Source | None) -> bool:
    """Whether this names a model in EfficientNet-B0's place, and not a file of its weights."""
    name = str(source)
    is_named = name.startswith(_PRESET_SCHEMES) or name.lower().endswith(_MODEL_FILES)
    return is_named or isinstance(source, keras.Model)


def open_pretrained(source: Source) -> Pretrained:
    """The layer for a Keras model, a .keras file, a KerasHub preset, or a record of one in JSON."""
    if isinstance(source, keras.Model):
        model, record = source, EncoderRecord(source.name)
    else:
        is_record = str(source).lower().endswith(".json")
        record = _read_record(Path(source)) if is_record else EncoderRecord(str(source))
        is_preset = record.source.startswith(_PRESET_SCHEMES)
        model, record = _open_preset(record) if is_preset else _open_file(record)
    sha256 = hashlib.sha256(b"".join(w.tobytes() for w in model.get_weights())).hexdigest()
    if record.sha256 not in ("", sha256):
        raise InputError(
            f"The weights of {record.source} have the SHA-256 {sha256}, and the record asks for "
            f"{record.sha256}. Fetch them again, or correct the record."
        )
    shapes = [tuple(given.shape) for given in getattr(model, "inputs", None) or ()]
    if shapes and [(len(shape), shape[-1]) for shape in shapes] != [(4, 3)]:
        raise InputError(
            f"{record.source} takes {', '.join(map(str, shapes))}. Give a model that takes one "
            "batch of RGB images, with the channels last."
        )
    size = record.size or (shapes and shapes[0][1]) or USUAL_SIZE
    # A model may take its images in a dict, and give several outputs, of which the first counts.
    pixels, given = (
        keras.Input((size, size, 3)),
        model.input if isinstance(model, keras.Function) else None,
    )
    features = keras.tree.flatten(model(keras.tree.map_structure(lambda _: pixels, given)))[0]
    return Pretrained(
        keras.Model(pixels, features), asdict(replace(record, sha256=sha256, size=size))
    )


def record_of(encoder: keras.Model) -> EncoderRecord | None:
    """The record of the pretrained weights in an encoder, if it has any."""
    for layer in nested_layers(encoder):
        if isinstance(layer, Pretrained):
            return msgspec.convert(msgspec.to_builtins(dict(layer.record)), EncoderRecord)
        if isinstance(layer, efficientnet.Backbone):
            local = replace(EFFICIENTNET_B0, source="a local file", licence="not stated")
            return EFFICIENTNET_B0 if layer.repository else replace(local, sha256=layer.sha256)
    return None


def _read_record(path: Path) -> EncoderRecord:
    try:
        record = msgspec.json.decode(path.expanduser().read_bytes(), type=EncoderRecord)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is no record of an encoder: {error}. See images.md.") from error
    if record.source.startswith(_PRESET_SCHEMES):
        return record
    return replace(record, source=str(path.parent / Path(record.source).expanduser()))


def _open_file(record: EncoderRecord) -> tuple[keras.Model, EncoderRecord]:
    """The stored record keeps the file's name, and not the folders of this machine."""
    path = Path(record.source).expanduser()
    try:
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, OSError) as error:
        raise InputError(
            f"{path} cannot be opened as a Keras model: {str(error).splitlines()[0]} Check the "
            "path, and import any layers of your own first."
        ) from error
    return model, replace(record, source=path.name)


def _open_preset(record: EncoderRecord) -> tuple[keras.Model, EncoderRecord]:
    """A preset's own converter gives the size and the normalisation."""
    try:
        import keras_hub
    except ImportError as error:
        raise InputError(
            f"{record.source} needs keras-hub, in a version that fits Keras {keras.__version__} "
            f"({error}). Install one, or save the model as a .keras file."
        ) from error
    preset = record.source.removeprefix("preset://")
    model = keras_hub.models.Backbone.from_preset(preset)
    converter = keras_hub.layers.ImageConverter.from_preset(preset)
    if converter is None:
        return model, record
    scale = np.broadcast_to(1 if converter.scale is None else converter.scale, 3)
    offset = np.broadcast_to(0 if converter.offset is None else converter.offset, 3)
    size = record.size or (converter.image_size or [0])[0]
    mean, sd = tuple((-offset / scale).tolist()), tuple((1 / scale).tolist())
    return model, replace(record, size=size, mean=mean, sd=sd)
