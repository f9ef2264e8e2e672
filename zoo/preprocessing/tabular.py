"""Learning how to prepare a table: text encoding, logs, imputation and scaling."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import Table
from oncozoo.layers.tables import OneHotText, Standardize, as_stored, z_scores
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.categories import common_categories
from oncozoo.preprocessing.chunks import chunks
from oncozoo.preprocessing.expression import RankedTable
from oncozoo.preprocessing.scaling import column_statistics, log_floor, standardiser

# A deviation below this share of the mean is rounding error. That of float32 storage is small.
# An encoder's is larger, has an absolute part too, and differs from machine to machine.
_TABLE_ROUNDING = 1e-6
_ENCODER_ROUNDING, _ENCODER_NOISE = 1e-3, 1e-5
_SMALLEST_DEVIATION = 1e-30  # dividing by less could overflow float32


@dataclass(frozen=True, eq=False)
class Features:
    """The standardised features of one table.

    Columns that were constant, or that varied in only one or two patients, are left out.
    """

    modality: str
    categories: list[tuple[int, str]]
    names: np.ndarray
    state: dict[str, np.ndarray]  # that of a Standardize layer

    @classmethod
    def learn(cls, rows: Rows, modality: str) -> Self:
        """Learns a modality's categories, logarithm, means and deviations.

        Args:
            rows: The training rows.
            modality: A table, or images whose encoder gives vectors.

        Returns:
            What `transform` applies to rows, and `keras` inside a model.
        """
        rows = rows.having(modality)
        table = rows.table(modality)
        categories = common_categories(table.text, rows.groups)
        names = [*table.features, *(f"{table.text_features[i]}={word}" for i, word in categories)]
        floor = log_floor(table.values) if modality in rows.tables else 0.0
        numbers = column_statistics(table.values, rows.groups, floor)
        words = column_statistics(cls._one_hot(table, categories), rows.groups)
        mean, deviation = np.r_[numbers.mean, words.mean], np.r_[numbers.deviation, words.deviation]
        varies = deviation > _TABLE_ROUNDING * np.abs(mean) + _SMALLEST_DEVIATION
        if not varies.any():  # one feature that is always 0 leaves a model that knows the average
            varies[:1], mean[:1], deviation[:1] = True, 0, np.inf
        if isinstance(table, RankedTable):
            _allow_for_offsets(
                deviation, np.flatnonzero(table.is_gene & varies[: len(table.is_gene)])
            )
        columns = np.arange(len(mean))
        state: dict[str, np.ndarray] = {
            "columns": columns,
            "floor": np.where(columns < len(table.features), floor, 0).astype(np.float32),
            "mean": mean,
            "deviation": deviation,
        }
        return cls(modality, categories, np.array(names or [""], object), state).take(varies)

    def take(self, index: np.ndarray) -> Self:
        """Only these features, by mask or position."""
        state = {name: array[index] for name, array in self.state.items()}
        return replace(self, names=self.names[index], state=state)

    def sources(self, rows: Rows) -> list[str]:
        """For each feature, the name of the table's column that it comes from."""
        table = rows.take(slice(1)).table(self.modality)
        words = [table.text_features[column] for column, _ in self.categories]
        names = [*table.features, *words] or table.text_features
        return [names[column] for column in self.state["columns"]]

    def transform(self, rows: Rows, fill: float | None = 0) -> np.ndarray:
        """The rows' clipped z-scores. A gap becomes `fill`, or stays NaN if that is None."""
        state = {name: tf.constant(as_stored(array)) for name, array in self.state.items()}
        result = np.empty((len(rows), len(self.names)), np.float32)
        for part in chunks(len(rows), 1 + int(self.state["columns"].max())):
            table = rows.take(part).table(self.modality)
            words = self._one_hot(table, self.categories)
            x = np.hstack([table.values, words]) if words.size else table.values
            result[part] = z_scores(tf.constant(x, tf.float32), fill=fill, **state)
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
    def _one_hot(cls, table: Table, categories: list[tuple[int, str]]) -> np.ndarray:
        """The categories' columns. A table with no other feature gets one that is constant."""
        if table.features and not categories:
            return np.empty((len(table.values), 0), np.float32)
        text = tf.constant(table.text, tf.string, table.text.shape)
        return cls._encoder(categories)(text).numpy()


def _allow_for_offsets(deviation: np.ndarray, genes: np.ndarray) -> None:
    """Adds a typical gene's variance to each, and keeps the z-scores' mean variance at 1.

    Another platform moves every gene's rank. Without this, a gene that hardly varies would
    magnify that.
    """
    if len(genes):
        widened = np.hypot(deviation[genes], np.median(deviation[genes]))
        deviation[genes] = widened * np.sqrt(np.nanmean((deviation[genes] / widened) ** 2))


def scaler(
    features: np.ndarray, columns: np.ndarray | None = None, groups: np.ndarray | None = None
) -> keras.Layer:
    """Learns to standardise an encoder's features. A channel that does not vary gives 0.

    Args:
        features: One vector for each training row.
        columns: The positions of the features to keep, by default all.
        groups: Each row's patient. By default each row is another patient.

    Returns:
        A `Standardize` layer.

    Example:
        >>> features = np.float32([[1, 7], [3, 7]] * 3)
        >>> scaler(features)(features[:2]).numpy().tolist()
        [[-1.0, 0.0], [1.0, 0.0]]
    """
    mean, deviation = column_statistics(features, groups)
    deviation[deviation < _ENCODER_ROUNDING * np.abs(mean) + _ENCODER_NOISE] = np.inf
    return standardiser(mean, deviation, columns)


def join(parts: list[keras.KerasTensor]) -> keras.KerasTensor:
    """The tensors side by side."""
    return parts[0] if len(parts) == 1 else keras.layers.Concatenate()(parts)
