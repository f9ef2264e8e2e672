"""The registry of zoo entries.

An entry is a folder here. Its `__init__.py` holds `ABOUT` and loads without TensorFlow; its
`entry.py` holds `ENTRY`, a subclass of `oncozoo.entry.Entry`.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import keras_tuner

    from oncozoo.entry import Entry
    from oncozoo.outcomes import Outcome

ENTRIES = [
    "aifsdl_pcd",
    "cnn_rnn_vote",
    "idl_ccdc",
    "twin_cnn",
    "alo_fusion",
    "auto",
]

ANY = range(1000)
SOME = range(1, 1000)
NONE = range(1)


class Only(NamedTuple):
    """A part of a method that holds only for some runs."""

    runs: str  # any of the kinds of input and of outcome, or "several" inputs, with spaces between
    text: str


# What `learning.branches.calibrated_outputs` does, for the method of an entry that ends with it.
CALIBRATION = (
    Only(
        "survival",
        "Networks gave a log hazard ratio, and were trained on a likelihood that allows for "
        "censoring. A calibration slope and the baseline hazard came from out-of-fold scores.",
    ),
    Only(
        "quantity",
        "Networks were trained on squared error. A calibration slope and the 90% interval came "
        "from out-of-fold predictions.",
    ),
)
# What `vision.lesions.lesion_branch` does.
LESION_METHOD = (
    "For annotated images, outlines labelled each training tile as lesion or background. A "
    "shrunken linear discriminant scored the tiles' pretrained features, and a ridge logistic "
    "regression, fitted on out-of-fold scores, gave each sample's class from their soft "
    "maximum."
)


@dataclass(frozen=True)
class About:
    """What is known of an entry without loading TensorFlow."""

    summary: str  # one line for `oncozoo list`
    inputs: str  # in words, such as "one or more tables"
    tables: range  # how many modalities of each kind it takes
    images: range
    method: str | tuple[str | Only, ...]  # for the report's methods paragraph, whole or in parts
    paper: str = ""  # title and authors
    tile_features: bool = False  # whether those may stand for images
    lesion_method: str | None = None  # its method for images with annotations, if it takes those

    def method_of(self, outcome: str, inputs: Sequence[str], annotated: Sequence[bool] = ()) -> str:
        """What was done in a run with this kind of outcome.

        Each of its `inputs` is of the kind "table", "images" or "features", as in a manifest,
        and may be `annotated`.
        """
        run = {outcome, *inputs, *(["several"] if len(inputs) > 1 else [])}
        parts = [self.method] if isinstance(self.method, str) else self.method
        texts = [
            part.text if isinstance(part, Only) else part
            for part in parts
            if not isinstance(part, Only) or run & set(part.runs.split())
        ]
        if any(annotated) and self.lesion_method and self.lesion_method != self.method:
            texts = [*([] if all(annotated) else texts), self.lesion_method]
        return " ".join(texts)


def about(name: str) -> About:
    """The description of the entry with this name."""
    if name not in ENTRIES:
        from oncozoo.datasets.errors import InputError

        raise InputError(f"There is no entry {name!r}. Choose one of: {', '.join(ENTRIES)}.")
    return importlib.import_module(f"{__name__}.{name}").ABOUT


def entry(name: str, **options: Any) -> "Entry":
    """The entry with this name, and with these of its options changed."""
    about(name)
    return importlib.import_module(f"{__name__}.{name}.entry").ENTRY().with_options(options)


def hypermodel(
    name: str, shape: tuple[int, ...], classes: "int | Outcome", **options: Any
) -> "keras_tuner.HyperModel":
    """An entry's main network and search space, for any KerasTuner tuner.

    Args:
        name: The entry.
        shape: Of one row of the network's input, after preprocessing.
        classes: The number of classes, or any outcome: see `oncozoo.outcomes.outcome_of`.
        options: The entry's options, such as `paper=True`.

    Returns:
        A hypermodel whose `build` gives a network, compiled for the outcome's `targets`.

    Example:
        >>> import keras_tuner
        >>> hypermodel("aifsdl_pcd", (20,), 3).build(keras_tuner.HyperParameters()).output_shape
        (None, 3)
    """
    from oncozoo.outcomes import Classes, Outcome

    outcome = classes if isinstance(classes, Outcome) else Classes.numbered(classes)
    return entry(name, **options).hypermodel(tuple(shape), outcome)
