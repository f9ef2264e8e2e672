"""What a zoo entry supplies. Splitting, scoring, saving, export and reports are done for it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import keras
import keras_tuner

from oncozoo.datasets import InputError
from oncozoo.layers.bags import MeanPooling, Pooling
from oncozoo.learning.graphs import model_between
from oncozoo.learning.inputs import owners_name
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.intake import Intake

Inputs = Mapping[str, keras.KerasTensor]

SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def make_head(inputs: Inputs, outputs: dict[str, keras.KerasTensor]) -> keras.Model:
    """Builds what `Entry.fit` returns.

    Args:
        inputs: From `rows.inputs()`. The head takes those that its outputs depend on.
        outputs: From `oncozoo.learning.branches.calibrated_outputs`, or `rows.outcome.outputs`.

    Returns:
        A functional model between two dicts.

    Example:
        >>> inputs = {name: keras.Input((4,), name=name) for name in ("rna", "cnv")}
        >>> probabilities = keras.layers.Dense(2, "softmax")(inputs["rna"])
        >>> list(make_head(inputs, {"probabilities": probabilities}).input)
        ['rna']
    """
    return model_between(inputs, outputs)


def pool(
    inputs: Inputs, modality: str, per_tile: keras.KerasTensor, pooling: Pooling | None = None
) -> keras.KerasTensor:
    """Pools each row's bag of images or tiles. All that a head computes from tiles must pass here.

    Args:
        inputs: From `rows.inputs()`.
        modality: The name of the images.
        per_tile: A vector for each tile: `inputs[modality]`, or what layers made of it.
        pooling: The layer that pools. By default it takes the mean.

    Returns:
        A vector for each row.

    Example:
        >>> inputs = {"slide": keras.Input((8,)), "slide_owners": keras.Input((), dtype="int32")}
        >>> pool(inputs, "slide", keras.layers.Dense(2)(inputs["slide"])).shape
        (None, 2)
    """
    return (pooling or MeanPooling())([per_tile, inputs[owners_name(modality)]])


@dataclass(frozen=True)
class Entry:
    """A recipe for a model. Subclass it as a frozen dataclass, and write `fit`.

    A subclass's fields are its options: a bool, int, float or str each, with a default. Numbers
    cannot be negative. Where the default depends on `paper` or on the data, it is 0 or "". A field
    with `metadata={"choices": (...)}` takes only those values.
    """

    paper: bool = False  # the printed sizes and settings, and unscreened optimisers

    def is_thread_safe(self) -> bool:
        """Whether `fit` may run for several folds at once, which then share the global generators.

        It may if every random choice has a seed from `job.seed_for`, and no Keras model is fitted.
        """
        return False

    def encoder(self, modality: str) -> keras.Model:
        """For an image modality, a frozen model from encoded bytes to an array.

        It runs once on the whole cohort, so it must learn nothing from it.
        """
        raise InputError(
            f"{type(self).__name__} has no `encoder`, so it cannot take the images {modality!r}. "
            "Leave them out, or write that method."
        )

    def tile_side(self) -> int | None:
        """The side in pixels of the tiles that pictures are cut into, if the entry has its own."""
        return None

    def lesion_encoder(self, modality: str) -> keras.Model:
        """The encoder of an annotated modality, whose tiles have `lesions`."""
        return self.encoder(modality)

    def intake(self, rows: Rows) -> Intake:
        """Learns the step in front of the head. `fit` gets the rows as it has prepared them."""
        return Intake.learn(rows)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        """Learns a head from these training rows alone.

        Args:
            rows: The training samples, with their inner folds and `outcome`. A class may be
                absent from them.
            job: Seeds, searches and stages that resume.

        Returns:
            `make_head(inputs, calibrated_outputs(inputs, rows, whole, parts))`, where `inputs` is
            `rows.inputs()`. A part is scored beside the whole, and is NaN for a row that lacks
            its modality.
        """
        raise NotImplementedError

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> keras_tuner.HyperModel:
        """The main network and its search space, for inputs of this shape."""
        raise NotImplementedError

    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults, apart from `paper`."""
        defaults = asdict(type(self)(paper=self.paper))
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def with_options(self, options: Mapping[str, Any]) -> Self:
        """This entry with some options changed. Values may be text, as the command line gives."""
        known = {field.name: field for field in fields(self)}
        values = {}
        for name, given in options.items():
            if name not in known:
                names = ", ".join(sorted(known.keys() - {"paper"})) or "none"
                raise InputError(f"This entry has no option {name!r}. Its options are: {names}.")
            kind: Any = type(known[name].default)
            choices = known[name].metadata.get("choices")
            try:
                value = SWITCHES[str(given).lower()] if kind is bool else kind(str(given))
            except (KeyError, ValueError):
                value = None
            if choices and value not in choices:
                names = ", ".join(str(choice) for choice in choices if choice != "")
                raise InputError(f"Option {name} is {given!r}. Choose one of: {names}.")
            if value is None or (kind in (int, float) and not value >= 0):
                wanted = {bool: "true or false", int: "a whole number from 0"}.get(kind)
                raise InputError(f"Option {name} is {given!r}. Give {wanted or 'a number from 0'}.")
            values[name] = value
        return replace(self, **values)
