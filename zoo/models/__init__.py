"""The registry of zoo entries.

An entry is a folder here. Its `__init__.py` holds `ABOUT` and loads without TensorFlow; its
`entry.py` holds `ENTRY`, a subclass of `oncozoo.entry.Entry`.
"""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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


@dataclass(frozen=True)
class About:
    """What is known of an entry without loading TensorFlow."""

    summary: str  # one line for `oncozoo list`
    inputs: str  # in words, such as "one or more tables"
    tables: range  # how many modalities of each kind it takes
    images: range
    method: str  # for the report's methods paragraph
    paper: str = ""  # title and authors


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
