"""Learning how to prepare a table: text encoding, logs, imputation, scaling and gene ranking."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from oncozoo.datasets import Table
from oncozoo.layers.tables import OneHotText, Standardize, plain, signed_log
from oncozoo.learning.rows import Rows

CELLS = 2**22  # per chunk, which bounds the temporary arrays
FEWEST_PATIENTS = 3  # a rarer category teaches nothing, and could identify a patient
MOST_CATEGORIES = 50


def log_floor(values: np.ndarray) -> float:
    """0 if the table looks logged already; otherwise the level of its noise about zero.

    Logged expression stays far below 100, where raw intensities and counts often pass it.
    """
    some = values[:: max(1, values.size // 2**18)]
    some = some[np.isfinite(some)]
    if not some.size or np.quantile(some, 0.99) <= 100:
        return 0.0
    return max(1.0, float(np.median(-some[some < 0]))) if (some < 0).any() else 1.0


def common_categories(text: np.ndarray, groups: np.ndarray) -> list[tuple[int, str]]:
    found = []
    for column in range(text.shape[1]):
        words = plain(tf.constant(text[:, column], tf.string)).numpy()
        patients = pd.Series(groups).groupby(words).nunique().drop(b"", errors="ignore")
        common = patients[patients >= FEWEST_PATIENTS].nlargest(MOST_CATEGORIES)
        found += [(column, word.decode()) for word in sorted(common.index)]
    return found


@dataclass(frozen=True, eq=False)
class Features:
    """The standardised features of one table. Columns that were constant are left out."""

    modality: str
    categories: list[tuple[int, str]]
    names: np.ndarray
    state: dict[str, np.ndarray]  # that of a Standardize layer

    @classmethod
    def learn(cls, rows: Rows, modality: str) -> Self:
        rows = rows.having(modality)
        table = rows.table(modality)
        is_table = modality in rows.tables
        categories = common_categories(table.text, rows.groups)
        names = [*table.features, *(f"{table.text_features[i]}={word}" for i, word in categories)]
        raw = cls._raw(table, categories)
        floor = np.zeros(raw.shape[1], np.float32)
        floor[: len(table.features)] = log_floor(table.values) if is_table else 0
        mean, deviation = np.zeros((2, raw.shape[1]))
        width = max(1, CELLS // max(1, len(raw)))
        for start in range(0, raw.shape[1], width):
            part = slice(start, start + width)
            x = raw[:, part]
            if floor[part].any():
                x = np.where(floor[part] > 0, signed_log(x, floor[0]), x)
            known = np.isfinite(x)
            count = np.maximum(known.sum(axis=0), 1)
            mean[part] = x.sum(axis=0, dtype=float, where=known) / count
            deviation[part] = np.sqrt(np.square(x - mean[part]).sum(axis=0, where=known) / count)
        varies = deviation > 1e-6 * np.abs(mean) + 1e-30
        if not varies.any():  # one constant feature leaves a model that gives the class shares
            varies[:1], deviation[:1] = True, np.inf
        columns = np.arange(len(floor))
        state: dict[str, np.ndarray] = dict(
            columns=columns, floor=floor, mean=mean, deviation=deviation
        )
        return cls(modality, categories, np.array(names or [""], object), state).take(varies)

    def take(self, index: np.ndarray) -> Self:
        """Only these features, by mask or position."""
        state = {name: array[index] for name, array in self.state.items()}
        return replace(self, names=self.names[index], state=state)

    def transform(self, rows: Rows, fill: float | None = 0) -> np.ndarray:
        layer = Standardize.holding(self.state, fill=fill)
        result = np.empty((len(rows), len(self.names)), np.float32)
        height = max(1, CELLS // (1 + int(self.state["columns"].max())))
        for start in range(0, len(rows), height):
            part = slice(start, start + height)
            result[part] = layer(self._raw(rows.take(part).table(self.modality), self.categories))
        return result

    def keras(
        self, inputs: Mapping[str, keras.KerasTensor], fill: float | None = 0
    ) -> keras.KerasTensor:
        """The same as `transform`, inside a model."""
        parts = [inputs[self.modality]] if self.modality in inputs else []
        if self.categories or not parts:
            parts.append(self._encoder(self.categories)(inputs[f"{self.modality}_text"]))
        return Standardize.holding(self.state, fill=fill)(join(parts))

    @staticmethod
    def _encoder(categories: list[tuple[int, str]]) -> OneHotText:
        return OneHotText(*zip(*(categories or [(0, "")]), strict=True))

    @classmethod
    def _raw(cls, table: Table, categories: list[tuple[int, str]]) -> np.ndarray:
        if table.features and not categories:
            return table.values
        text = tf.constant(table.text, tf.string, table.text.shape)
        return np.hstack([table.values, cls._encoder(categories)(text)])


def scaler(features: np.ndarray, columns: np.ndarray | None = None) -> keras.Layer:
    """The layer that picks these columns and standardises them. Dead channels give zero."""
    columns = np.arange(features.shape[1]) if columns is None else columns
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    # Below this a channel's spread is rounding error, which differs from machine to machine.
    deviation[deviation < 1e-3 * np.abs(mean) + 1e-5] = np.inf
    state = {"mean": mean[columns], "deviation": deviation[columns]}
    return Standardize.holding({"columns": columns, "floor": np.zeros(len(columns)), **state})


def join(parts: list[keras.KerasTensor]) -> keras.KerasTensor:
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate()(parts)


def separation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Per column, the share of its variance that lies between classes. It ranks as ANOVA's F."""
    members = (y[:, None] == np.unique(y)).astype(x.dtype)
    counts, mean = members.sum(axis=0), x.mean(axis=0)
    between = counts @ np.square(members.T @ x / counts[:, None] - mean)
    total = np.einsum("ij,ij->j", x, x) - len(x) * mean**2
    return np.where(total > 1e-6, between / np.maximum(total, 1e-6), 0)


def strongest(x: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The positions of the columns that best separate the classes, best first."""
    return np.argsort(-separation(x, y), kind="stable")[:count]
