"""Search spaces: named, possibly conditional parameters, coded as points of the unit cube."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

INACTIVE = -1.0  # outside the unit interval, so that it equals no active coordinate
ROUNDING = 1e-9  # keeps the last value of a range whose length is a multiple of its step
# With more coordinates than this, a search has too few results to model each one closely.
WIDE = 64


@dataclass(frozen=True)
class Dimension:
    """One parameter: either a list of `choices`, or a range from `low` to `high`.

    `sampling` is "linear", "log" or "reverse_log"; with the last two, `step` multiplies. The
    parameter is active when each parent in `conditions` takes one of the values beside it.

    Example:
        >>> Dimension("units", 8, 64, step=2, sampling="log", integer=True).value(0.6)
        32
        >>> Dimension("momentum", 0, 1, conditions=(("optimizer", ("sgd",)),)).value(0.25)
        0.25
    """

    name: str
    low: float = 0.0
    high: float = 1.0
    step: float | None = None
    sampling: str = "linear"
    integer: bool = False
    choices: tuple[Any, ...] = ()
    ordered: bool = True
    conditions: tuple[tuple[str, tuple[Any, ...]], ...] = ()

    @cached_property
    def bins(self) -> int:
        """How many values share the unit interval equally; 0 if they do not."""
        if self.choices:
            return len(self.choices)
        if self.low == self.high:
            return 1
        if self.sampling == "linear" and (self.step or self.integer):
            return int((self.high - self.low) / (self.step or 1) + ROUNDING) + 1
        return int(math.log(self.high / self.low, self.step) + ROUNDING) + 1 if self.step else 0

    def value(self, position: float) -> Any:
        """The plain Python value at a position in [0, 1]."""
        if self.bins:
            index = min(int(position * self.bins), self.bins - 1)
            return self.choices[index] if self.choices else self._level(index)
        if self.integer:
            return int(self._integer_at(position))
        if position in (0.0, 1.0):
            return float(self.high if position else self.low)
        return float(min(max(self._from_unit(position, self.high), self.low), self.high))

    def position(self, value: Any) -> float:
        """Where the nearest value to `value` lies in [0, 1]."""
        if self.choices:
            index = self.choices.index(value) if value in self.choices else 0
        elif self.bins == 1:
            index = 0
        else:
            value = min(max(value, self.low), self.high)
            if not self.bins:
                return float(self._to_unit(value + self.integer / 2, self.high + self.integer))
            if self.sampling == "linear":
                index = round((value - self.low) / (self.step or 1))
            elif self.sampling == "log":
                index = round(math.log(value / self.low, self.step or 2))
            else:
                mirrored = self.high + self.low - value
                index = self.bins - 1 - round(math.log(mirrored / self.low, self.step or 2))
        return (min(max(index, 0), self.bins - 1) + 0.5) / self.bins

    def centre(self, positions: np.ndarray) -> np.ndarray:
        """For whole numbers on a log scale, the middle of each position's own interval."""
        return self._to_unit(self._integer_at(positions) + 0.5, self.high + 1)

    def positions(self) -> Iterator[float]:
        """One position for each value, or a single one for a continuous range."""
        if self.bins:
            return ((index + 0.5) / self.bins for index in range(self.bins))
        if self.integer:
            return map(self.position, range(int(self.low), int(self.high) + 1))
        return iter([0.5])

    def _level(self, index: int) -> float:
        """The value of a stepped range at this index."""
        # Decimals, so that three steps of 0.1 make 0.3.
        low, high, step = (Decimal(str(v)) for v in (self.low, self.high, self.step or 1))
        if self.sampling == "linear":
            level = low + index * step
        elif self.sampling == "log":
            level = low * step**index
        else:
            level = high + low - low * step ** (self.bins - 1 - index)
        level = min(max(level, low), high)
        return int(level) if self.integer else float(level)

    def _integer_at(self, position: Any) -> Any:
        return np.clip(np.floor(self._from_unit(position, self.high + 1)), self.low, self.high)

    def _from_unit(self, position: Any, high: float) -> Any:
        if self.sampling == "linear":
            return self.low + position * (high - self.low)
        if self.sampling == "log":
            return self.low * (high / self.low) ** position
        return high + self.low - self.low * (high / self.low) ** (1 - position)

    def _to_unit(self, value: Any, high: float) -> Any:
        if self.sampling == "linear":
            return (value - self.low) / (high - self.low)
        if self.sampling == "log":
            return np.log(value / self.low) / math.log(high / self.low)
        return 1 - np.log((high + self.low - value) / self.low) / math.log(high / self.low)


class Space:
    """Dimensions, parents before children. Each with more than one value is a coordinate.

    A *point* is any position in the cube. Its *configuration* has each discrete coordinate at
    the centre of its value's interval and each inactive one at `INACTIVE`, so that two points
    mean the same trial exactly when their configurations are equal.

    Example:
        >>> space = Space([Dimension("rate", 0, 0.5), Dimension("kind", choices=("a", "b"))])
        >>> space.values(np.array([0.5, 0.9]))
        {'rate': 0.25, 'kind': 'b'}
    """

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self.dimensions = tuple(dimensions)
        self.free = [d for d in self.dimensions if d.bins != 1]
        self.size = len(self.free)
        self.wide = self.size > WIDE
        self._columns = {d: column for column, d in enumerate(self.free)}
        self.bins = np.array([d.bins for d in self.free], dtype=float)
        self._log_integers = [i for i, d in enumerate(self.free) if d.integer and not d.bins]
        self._conditional = any(d.conditions for d in self.dimensions)
        self.discrete = np.array([bool(d.bins or d.integer) for d in self.free], dtype=bool)
        self.unordered = np.array([not d.ordered and d.bins > 2 for d in self.free], dtype=bool)
        # For each column of `features`, the coordinate that it describes.
        self.feature_coordinates = np.repeat(
            np.arange(self.size), np.where(self.unordered, self.bins, 1).astype(int)
        )
        self._one_hot = self.unordered[self.feature_coordinates]
        rank = np.arange(len(self.feature_coordinates)) - np.searchsorted(
            self.feature_coordinates, self.feature_coordinates
        )
        self._centres = (rank + 0.5) / np.maximum(self.bins[self.feature_coordinates], 1)

    def configurations(self, points: np.ndarray) -> np.ndarray:
        """The configuration of each row of `points`."""
        bins = np.maximum(self.bins, 1)
        binned = (np.minimum(np.floor(points * bins), bins - 1) + 0.5) / bins
        snapped = np.where(self.bins > 0, binned, points)
        for column in self._log_integers:
            snapped[:, column] = self.free[column].centre(points[:, column])
        if self._conditional:
            for dimension, active in zip(self.dimensions, self._active(snapped), strict=True):
                if dimension.conditions and dimension.bins != 1:
                    snapped[~active, self._columns[dimension]] = INACTIVE
        return snapped

    def keys(self, configurations: np.ndarray) -> list[bytes]:
        """Each configuration in a form that a set can hold."""
        if not configurations.size:
            return [b""] * len(configurations)
        rows = np.ascontiguousarray(configurations)
        return rows.view(f"V{rows[0].nbytes}").ravel().tolist()

    def features(self, configurations: np.ndarray) -> np.ndarray:
        """What the surrogate sees: positions about 0, categories one-hot, 0 when inactive."""
        spread = configurations[:, self.feature_coordinates]
        numbers = np.where(spread == INACTIVE, 0.0, spread - 0.5)
        # Scaled so that two categories are as far apart as the ends of a range.
        return np.where(self._one_hot, (spread == self._centres) * math.sqrt(0.5), numbers)

    def swarm_positions(self, points: np.ndarray) -> np.ndarray:
        """Points with the same configurations as these, from which a swarm moves well."""
        return points

    def values(self, point: np.ndarray) -> dict[str, Any]:
        """The active parameters of one point, by name."""
        positions = iter(point.tolist())
        values: dict[str, Any] = {}
        for dimension in self.dimensions:
            position = 0.5 if dimension.bins == 1 else next(positions)
            if all(values.get(parent) in allowed for parent, allowed in dimension.conditions):
                values.setdefault(dimension.name, dimension.value(position))
        return values

    def point(self, values: Mapping[str, Any]) -> np.ndarray:
        """The point nearest to these values, which name every parameter."""
        return np.array([dimension.position(values[dimension.name]) for dimension in self.free])

    def walk(self) -> Iterator[np.ndarray]:
        """A point for every configuration, in order. The last active coordinate varies fastest."""
        remaining = [d.positions() for d in self.free]
        point = np.array([next(positions) for positions in remaining])
        while True:
            yield point.copy()
            active = self.configurations(point[None])[0] != INACTIVE
            for column in reversed(range(self.size)):
                position = next(remaining[column], None) if active[column] else None
                if position is not None:
                    point[column] = position
                    break
                remaining[column] = self.free[column].positions()
                point[column] = next(remaining[column])
            else:
                return

    def _active(self, snapped: np.ndarray) -> list[np.ndarray]:
        """For each dimension, the rows in which it is active."""
        masks: list[np.ndarray] = []
        for conditions in self._parents:
            active = np.ones(len(snapped), dtype=bool)
            for parents in conditions:  # parents of one name, declared in different scopes
                met = np.zeros(len(snapped), dtype=bool)
                for index, column, positions in parents:
                    at = 0.5 if column is None else snapped[:, column, None]
                    met |= masks[index] & (np.abs(at - positions) < 1e-12).any(axis=-1)
                active &= met
            masks.append(active)
        return masks

    @cached_property
    def _parents(self) -> list[list[list[tuple[int, int | None, np.ndarray]]]]:
        """Per dimension and condition, each parent of that name and its enabling positions."""

        def enabling(parent: Dimension, allowed: tuple[Any, ...]) -> np.ndarray:
            positions = [parent.position(value) for value in allowed]
            return np.array([p for p in positions if parent.value(p) in allowed])

        return [
            [
                [
                    (index, self._columns.get(parent), enabling(parent, allowed))
                    for index, parent in enumerate(self.dimensions[:child])
                    if parent.name == name
                ]
                for name, allowed in dimension.conditions
            ]
            for child, dimension in enumerate(self.dimensions)
        ]
