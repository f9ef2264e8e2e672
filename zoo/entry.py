"""What a zoo entry supplies. Splitting, scoring, saving, export and reports are done for it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import keras
import keras_tuner

from oncozoo.datasets import InputError
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows

SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def make_head(
    inputs: Mapping[str, keras.KerasTensor], outputs: dict[str, keras.KerasTensor]
) -> keras.Model:
    """The model from those of `inputs` that `outputs` depend on. Older Keras refuses any others."""
    reached, waiting = set(), list(outputs.values())
    while waiting:
        if id(tensor := waiting.pop()) not in reached:
            reached.add(id(tensor))
            operation, node, _ = tensor._keras_history
            waiting += operation._inbound_nodes[node].input_tensors
    return keras.Model({name: x for name, x in inputs.items() if id(x) in reached}, outputs)


@dataclass(frozen=True)
class Entry:
    """A subclass's fields are its options: a bool, int, float or str each, with a default.

    Numbers cannot be negative. By custom 0 or "" leaves the choice to the entry. A field with
    `metadata={"choices": (...)}` takes only those values.
    """

    paper: bool = False  # the printed sizes and settings, and unscreened optimisers

    def encoder(self, modality: str) -> keras.Model:
        """For an image modality, a frozen model from encoded bytes to an array.

        It runs once on the whole cohort, so it must learn nothing from it.
        """
        raise NotImplementedError

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        """Learn a head from these training rows alone, and build it with `make_head`.

        The head takes a dict of some of `rows.inputs()`. It returns a dict with "probabilities"
        and any parts to be scored beside it, each (rows, classes). A part is NaN for a row that
        lacks its modality. A class may be absent from the training rows.
        """
        raise NotImplementedError

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> keras_tuner.HyperModel:
        """The main network and its search space, for inputs of this shape."""
        raise NotImplementedError

    def changed_options(self) -> dict[str, Any]:
        defaults = asdict(type(self)(paper=self.paper))
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    @classmethod
    def with_options(cls, options: Mapping[str, Any]) -> Self:
        """Values may be text, as the command line gives them."""
        known = {field.name: field for field in fields(cls)}
        values = {}
        for name, given in options.items():
            if name not in known:
                names = ", ".join(sorted(known.keys() - {"paper"}))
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
        return cls(**values)
