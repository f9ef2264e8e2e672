"""Between KerasTuner's hyperparameters and our spaces."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras_tuner
from keras_tuner.engine.hyperparameters import Float, Int, deserialize

from oncozoo.oracles.search.space import Dimension


class HyperParameters(keras_tuner.HyperParameters):
    """KerasTuner's container, made cheap to copy and repeatable. It notes which names are read."""

    values: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        self.read: set[str] = set()

    @classmethod
    def of(cls, space: list[Any], values: dict[str, Any]) -> "HyperParameters":
        """A container that shares the declarations in `space`, which nothing alters."""
        container = cls()
        container._space = list(space)
        for parameter in space:
            container._hps[parameter.name].append(parameter)
        container.values = dict(values)
        return container

    def copy(self) -> "HyperParameters":
        duplicate = self.of(self.space, self.values)
        duplicate.read = self.read
        return duplicate

    def get(self, name: str) -> Any:
        self.read.add(self._get_name(name))
        return super().get(name)

    def _retrieve(self, hp: Any) -> Any:
        self.read.add(hp.name)
        if hp.name not in self.values and self.is_active(hp):
            self.values[hp.name] = hp.default
        return super()._retrieve(hp)

    def ensure_active_values(self) -> None:
        """Keep the active values only. A gap takes its default, where KerasTuner draws unseeded."""
        given, self.values = self.values, {}
        for parameter in parents_first(self.space):
            if self.is_active(parameter):
                self.values.setdefault(parameter.name, given.get(parameter.name, parameter.default))


def parents_first(space: list[Any]) -> list[Any]:
    """Workers send a space sorted by type. A child always has more conditions than its parent."""
    return sorted(space, key=lambda parameter: len(parameter.conditions))


def first_values(space: list[Any], portfolio: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The values that a search starts with: the defaults, then each of `portfolio` on top of them.

    Without a declared default KerasTuner takes the lowest value, and that corner is not tried.
    """
    defaults = {parameter.name: parameter.default for parameter in space}
    lowest = {p.name: p.min_value if isinstance(p, Int | Float) else p.values[0] for p in space}
    is_declared = any(defaults[name] not in (value, False) for name, value in lowest.items())
    return [defaults] * is_declared + [{**defaults, **values} for values in portfolio]


def dimension(parameter: Any) -> Dimension:
    """A KerasTuner declaration as one of our dimensions."""
    name = parameter.name
    conditions = tuple((parent.name, tuple(parent.values)) for parent in parameter.conditions)
    if isinstance(parameter, Int | Float):
        return Dimension(
            name,
            parameter.min_value,
            parameter.max_value,
            parameter.step,
            parameter.sampling,
            integer=isinstance(parameter, Int),
            conditions=conditions,
        )
    ordered = getattr(parameter, "ordered", True)
    choices = list(dict.fromkeys(parameter.values))
    choices = sorted(choices) if ordered else choices
    return Dimension(name, choices=tuple(choices), ordered=ordered, conditions=conditions)


def describe(space: list[Any]) -> list[dict[str, Any]]:
    """Declarations as JSON."""
    return HyperParameters.of(space, {}).get_config()["space"]


def declarations(described: list[dict[str, Any]]) -> list[Any]:
    """The inverse of `describe`."""
    return [deserialize({**entry, "config": dict(entry["config"])}) for entry in described]


def summarise(space: list[Any]) -> dict[str, str]:
    """What each parameter may be, in words, for comparing one run's space with another's."""
    summary = {}
    for parameter in space:
        scope = "".join(f" when {c.name} is in {c.values}" for c in parameter.conditions)
        d = dimension(parameter)
        span = f"{d.low} to {d.high}, {d.sampling}" + (f", step {d.step}" if d.step else "")
        extent = list(d.choices) if d.choices else span
        summary[f"hyperparameter {d.name!r}{scope}"] = f"{type(parameter).__name__}({extent})"
    return summary
