"""Joining encoders and a head into one Keras model, in which each part has a name."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import keras

from oncozoo.datasets import Cohort, FeatureBags, Images, Table
from oncozoo.datasets.images.views import view_of
from oncozoo.entry import make_head
from oncozoo.layers.bags import BagModel, MeanPooling, RowPerTile, UnpackBags, UnpackVectors
from oncozoo.layers.guards import FirstFailure, Withhold
from oncozoo.layers.tables import Present, Standardize
from oncozoo.learning.graphs import inputs_behind, model_between, producer
from oncozoo.learning.inputs import owners_name, present_name, text_name
from oncozoo.preprocessing import drift, images
from oncozoo.preprocessing.guarding import modalities_read
from oncozoo.preprocessing.intake import ROLES, Intake
from oncozoo.preprocessing.tabular import join
from oncozoo.serving.encoded_tiles import stand_in
from oncozoo.serving.saved_model import Pieces
from oncozoo.serving.schema import USABLE, WITHHELD, served_name
from oncozoo.storage.manifest import Input
from oncozoo.trained.released import released_intake
from oncozoo.vision.pretrained import record_of

# The names have a dot, so that none can be a modality's, which names an input layer.
HEAD = "part.head"
REASONS = "part.reasons"
MODALITIES_PRESENT = "modalities_present"  # an output: a flag for each modality, in order


def part_name(part: str, modality: str) -> str:
    """The name of a modality's "encoder" or "preprocessing" layer, or of one of its intake."""
    return f"part.{part}.{served_name(modality)}"


def describe_inputs(
    cohort: Cohort, encoders: Mapping[str, keras.Model] | None = None
) -> dict[str, Input]:
    """The modalities of a model that was trained on this cohort."""
    return {
        m: Input(
            kind="table",
            features=list(data.features),
            text=list(data.text_features),
            scale=drift.profile(data, cohort.groups),
        )
        if isinstance(data, Table)
        else _describe_bags(data, (encoders or {}).get(m))
        for m, data in cohort.modalities.items()
    }


def _describe_bags(bags: Images, encoder: keras.Model | None) -> Input:
    if isinstance(bags, FeatureBags):
        return Input(kind="features", per_slide=True, features=list(bags.features), text=[])
    described = Input(kind="images", view=view_of(bags))
    if encoder is not None and (record := record_of(encoder)):
        described["encoder"] = asdict(record)
    return {**described, "per_slide": True} if bags.per_slide else described


def image_modalities(inputs: Mapping[str, Input]) -> list[str]:
    """The names of the inputs that are images."""
    return [m for m, given in inputs.items() if given["kind"] == "images"]


def assemble(
    inputs: Mapping[str, Input],
    encoders: Mapping[str, keras.Model],
    head: keras.Model,
    intake: Intake | None = None,
) -> keras.Model:
    """One model from raw inputs: the intake and the encoders, then the head."""
    intake = intake or Intake({}, modalities_read(head, list(inputs)))
    for m, layers in intake.layers.items():
        for role, layer in layers.items():
            layer.name = part_name(role, m)
    raw: dict[str, keras.KerasTensor] = {}
    feed: dict[str, keras.KerasTensor] = {}
    for m, given in inputs.items():
        tensors = _raw_inputs(m, given)
        raw |= tensors
        feed[present_name(m)] = Present(name=part_name("present", m))(list(tensors.values()))
        if given["kind"] == "table":
            feed |= tensors
            _name_preprocessing(head, m)
        elif m in head.input and given["kind"] == "features":
            feed[m], feed[owners_name(m)] = UnpackVectors(name=part_name("bags", m))(tensors[m])
        elif m in head.input:
            tiles, feed[owners_name(m)] = UnpackBags(name=part_name("bags", m))(tensors[m])
            encoder = encoders[m]
            encoded = intake.steady[m](encoder.output) if m in intake.steady else encoder.output
            feed[m] = keras.Model(encoder.input, encoded, name=part_name("encoder", m))(tiles)
    tables, failures = intake(raw)
    for m, layer in intake.strangeness.items():
        layer.name = part_name("strangeness", m)
        failures.append(images.failures(layer, m, feed) * feed[present_name(m)] > 0)
    feed |= tables
    outputs = _renamed(head, HEAD)({name: feed[name] for name in head.input})
    present = join([feed[present_name(m)] for m in intake.answers_from])
    reason = FirstFailure(intake.reasons, name=REASONS)([present, *failures])
    usable, *answers = Withhold(name="part.withhold")([reason, *outputs.values()])
    outputs = {**dict(zip(outputs, answers, strict=True)), USABLE: usable, WITHHELD: reason}
    # This output also keeps an input that the head has no use for in the model.
    outputs = {**outputs, MODALITIES_PRESENT: join([feed[present_name(m)] for m in inputs])}
    has_bags = any(given["kind"] != "table" for given in inputs.values())
    return (BagModel if has_bags else keras.Model)(raw, outputs)


def intake_of(model: keras.Model, inputs: Mapping[str, Input]) -> Intake:
    """The intake that `assemble` put into this model."""
    by_name = {layer.name: layer for layer in model.layers}
    layers = {
        m: {role: by_name[name] for role in ROLES if (name := part_name(role, m)) in by_name}
        for m, given in inputs.items()
        if given["kind"] == "table"
    }
    checks = {m: by_name[name] for m in inputs if (name := part_name("strangeness", m)) in by_name}
    return Intake(layers, modalities_read(model.get_layer(HEAD), list(inputs)), strangeness=checks)


def in_pieces(
    inputs: Mapping[str, Input],
    encoders: Mapping[str, keras.Model],
    head: keras.Model,
    intake: Intake,
) -> Pieces | None:
    """The assembled model cut behind its encoders, if it has any."""
    stand_ins = {m: stand_in(encoder) for m, encoder in encoders.items()}
    return Pieces(encoders, assemble(inputs, stand_ins, head, intake)) if encoders else None


def with_image_checks(head: keras.Model, intake: Intake) -> keras.Model:
    """The head, with an output for the checks of each image modality, named as that layer is."""
    checks = {
        layer.name: images.failures(layer, m, head.input) for m, layer in intake.strangeness.items()
    }
    return keras.Model(head.input, head.output | checks) if checks else head


def preprocessing_of(
    head: keras.Model, intake: Intake, modality: str, given: Input
) -> keras.Model | None:
    """The model from a table's raw inputs to the features that the head computes on."""
    for model in _with_nested(head):
        for layer in model.layers:
            if layer.name == part_name("preprocessing", modality):
                start, raw = model_between(model.input, layer.output), _raw_inputs(modality, given)
                tables = Intake({modality: intake.layers[modality]})(raw).tables
                return model_between(raw, start({name: tables[name] for name in start.input}))
    return None


def from_format_1(stored: keras.Model, inputs: Mapping[str, Input]) -> keras.Model:
    """The same weights in a model of today's form.

    A model of format 1 had no names for its parts. It answered for one tile of each modality, and
    its caller took the mean over a sample's tiles.
    """
    head, head_inputs = producer(stored.output["probabilities"])
    intake = released_intake(inputs, head)
    encoders = {
        next(iter(inputs_behind(tensor, stored.input))): layer
        for tensor in head_inputs
        if isinstance(layer := producer(tensor)[0], keras.Model)
    }
    if encoders:
        given = {
            name: keras.Input(tensor.shape[1:], dtype=tensor.dtype, name=name)
            for name, tensor in head.input.items()
        }
        owners = {
            name: keras.Input((), dtype="int32", name=name) for name in map(owners_name, encoders)
        }
        per_tile, paired_owners = RowPerTile(list(encoders))(given, list(owners.values()))
        pooled = {
            name: MeanPooling()([tensor, paired_owners]) for name, tensor in head(per_tile).items()
        }
        head = make_head(given | owners, pooled)
    return assemble(inputs, encoders, head, intake)


def _raw_inputs(modality: str, given: Input) -> dict[str, keras.KerasTensor]:
    if given["kind"] == "images":
        return {modality: keras.Input((None,), dtype="string", name=modality)}
    if given["kind"] == "features":
        return {modality: keras.Input((None, len(given["features"])), name=modality)}
    kinds = {modality: ("features", "float32"), text_name(modality): ("text", "string")}
    widths = {"features": len(given["features"]), "text": len(given["text"])}
    return {
        name: keras.Input((widths[kind],), dtype=dtype, name=name)
        for name, (kind, dtype) in kinds.items()
        if widths[kind]
    }


def _renamed(model: keras.Model, name: str) -> keras.Model:
    return keras.Model(model.input, model.output, name=name)


def _with_nested(head: keras.Model) -> Iterator[keras.Model]:
    """The head, and the head of format 1 that it may hold."""
    for model in (head, *head.layers):
        if isinstance(model, keras.Model) and isinstance(model.input, dict):
            yield model


def _name_preprocessing(head: keras.Model, modality: str) -> None:
    """Names the first layer that standardises this table alone, if the head has one."""
    for model in _with_nested(head):
        for layer in model.layers:
            if isinstance(layer, Standardize):
                needed = inputs_behind(layer.output, model.input)
                if needed and needed.keys() <= {modality, text_name(modality)}:
                    layer.name = part_name("preprocessing", modality)
                    return
