"""Layers that bring another laboratory's measurements to the training data's terms."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.tables import CLIP, Fitted, signed_log

# A patient of the training laboratory seldom has more than this many times the usual squared error.
OWN_ERROR = 1.5
CENTRED = 0.2  # z-scores and log ratios have more than this share of negative values


def known_mean(x: tf.Tensor, known: tf.Tensor) -> tf.Tensor:
    """Each row's mean over its known cells, as a column. It is NaN if there are none."""
    total = tf.reduce_sum(tf.where(known, x, 0.0), 1, keepdims=True)
    return total / tf.reduce_sum(tf.cast(known, x.dtype), 1, keepdims=True)


@keras.saving.register_keras_serializable("oncozoo")
class Ranks(Fitted):
    """Replaces each gene by its rank, from 0 to 1, among the same row's `reference` genes.

    Those are listed from the lowest usual level to the highest. If some are absent, the others
    share out their own usual places, so a file without its faint genes gives the same ranks.
    Columns that are not `is_gene` pass unchanged, and those that are `is_flat` become NaN.

    It returns the table, and the correlation of each row's reference ranks with the usual ones.
    That is given twice: the second column is NaN unless the row is centred near 0.
    """

    def call(self, x: tf.Tensor) -> list[tf.Tensor]:
        ranks, agreement = self._ranked(x, self.is_flat.value, self.reference.value)
        return [tf.where(self.is_gene.value > 0, ranks, x), agreement]

    def agreement(self, x: np.ndarray) -> np.ndarray:
        """The second output alone, which needs the ranks of only the reference genes."""
        columns = self.reference.numpy()
        given, is_flat = tf.constant(x[:, columns], tf.float32), self.is_flat.numpy()[columns]
        return self._ranked(given, is_flat, np.arange(len(columns)))[1].numpy()

    @staticmethod
    def _ranked(x: tf.Tensor, is_flat: Any, columns: Any) -> tuple[tf.Tensor, tf.Tensor]:
        count, reference = columns.shape[0], tf.gather(x, columns, axis=1)
        known = tf.math.is_finite(reference)
        ordered = -tf.math.top_k(tf.where(known, -reference, -np.inf), count).values
        # Tied values share their middle place.
        middle = (
            tf.searchsorted(ordered, ordered) + tf.searchsorted(ordered, ordered, "right")
        ) // 2
        usual_place = tf.searchsorted(tf.cumsum(tf.cast(known, tf.int32), 1), middle + 1)
        rank_at = tf.pad(tf.cast(usual_place, x.dtype) / count, [[0, 0], [0, 1]], constant_values=1)
        ranks = tf.gather(rank_at, tf.searchsorted(ordered, x), batch_dims=1)
        ranks = tf.where(tf.math.is_finite(x) & (is_flat == 0), ranks, np.nan)

        usual = tf.range(count, dtype=x.dtype)[None] / count
        given = tf.gather(ranks, columns, axis=1)
        usual, given = usual - known_mean(usual, known), given - known_mean(given, known)
        # Against the usual ranks' variance alone, a row of equal values gives 0 and not NaN.
        agreement = known_mean(usual * given, known) / known_mean(usual**2, known)
        is_centred = known_mean(tf.cast(reference < 0, x.dtype), known) > CENTRED
        return ranks, tf.concat([agreement, tf.where(is_centred, agreement, np.nan)], 1)

    def compute_output_shape(self, shape: tuple) -> list[tuple]:
        return [shape, (shape[0], 2)]


@keras.saving.register_keras_serializable("oncozoo")
class Rescale(Fitted):
    """Moves the columns that are `is_assay` from one cohort's means and deviations to another's.

    Either side is on the scale of `signed_log` if its floor is above 0.
    """

    def __init__(
        self, arrays: dict[str, Sequence], floor: float, target_floor: float, **kwargs: Any
    ) -> None:
        super().__init__(arrays, **kwargs)
        self.floor, self.target_floor = floor, target_floor

    def call(self, x: tf.Tensor) -> tf.Tensor:
        logged = signed_log(x, self.floor) if self.floor else x
        moved = (logged - self.mean) * self.factor + self.target_mean
        moved = self.target_floor * tf.sinh(moved) if self.target_floor else moved
        return tf.where(self.is_assay.value > 0, moved, x)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "floor": self.floor, "target_floor": self.target_floor}


@keras.saving.register_keras_serializable("oncozoo")
class Factors(Fitted):
    """A factor model of the columns that are `is_assay`, fitted to each row's `reference` columns.

    A column's z-score is its `loadings` times the row's factors, plus an error of variance `noise`.
    The layer returns the table, and each row's mean squared error in units of that variance.
    An aligned layer has `lab_noise` too: the variance that each column has beyond that in one
    laboratory. It shrinks values in the same way as `usual_error`.

    Args:
        floor: If above 0, the model is of the values after `signed_log`.
        fills: Whether absent values are replaced by the model's.
        usual_error: If above 0, the mean squared error of a training patient. What a row has
            beyond it is taken for its platform's offsets, and its values are shrunk towards the
            model's by that much, as a Wiener filter does.
    """

    def __init__(
        self,
        arrays: dict[str, Sequence],
        floor: float = 0,
        fills: bool = False,
        usual_error: float = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(arrays, **kwargs)
        self.floor, self.fills, self.usual_error = floor, fills, usual_error

    def call(self, x: tf.Tensor) -> list[tf.Tensor]:
        mean, deviation, noise, loadings = (
            tf.gather(weight, self.reference)
            for weight in (self.mean, self.deviation, self.noise, self.loadings)
        )
        reference = tf.gather(x, self.reference, axis=1)
        known = tf.math.is_finite(reference)
        logged = signed_log(reference, self.floor) if self.floor else reference
        z = tf.where(known, (logged - mean) / deviation, 0.0)
        clipped, is_known = tf.clip_by_value(z, -CLIP, CLIP), tf.cast(known, x.dtype)
        # Where the factors are worked out again below, a quick estimate is enough here.
        estimate = _rough_factors if self.usual_error else _likeliest_factors
        factors = estimate(clipped, is_known, noise, loadings)
        fitted = tf.matmul(factors, loadings, transpose_b=True)
        misfit = known_mean((clipped - fitted) ** 2 / noise, known)
        if not self.fills:
            return [tf.identity(x), misfit]

        extra = None  # each value's further noise, as a variance of z-scores
        if self.usual_error:
            error = known_mean(((z - fitted) * deviation) ** 2, known)
            excess = error - OWN_ERROR * self.usual_error
            extra = tf.where(excess > 0, excess, 0.0) / self.deviation**2
        elif "lab_noise" in self.arrays:
            extra, z = self.lab_noise.value[None], clipped
        if extra is not None:
            noise += tf.gather(extra, self.reference, axis=1)
            factors = _likeliest_factors(z, is_known, noise, loadings)
        expected = self.mean + self.deviation * tf.matmul(factors, self.loadings, transpose_b=True)
        measured = x if extra is None else x + (expected - x) * (extra / (self.noise + extra))
        restored = tf.where(tf.math.is_finite(x), measured, expected)
        applies = (self.is_assay.value > 0) & tf.reduce_any(known, 1, keepdims=True)
        return [tf.where(applies, restored, x), misfit]

    def compute_output_shape(self, shape: tuple) -> list[tuple]:
        return [shape, (shape[0], 1)]

    def get_config(self) -> dict[str, Any]:
        options = {"floor": self.floor, "fills": self.fills, "usual_error": self.usual_error}
        return {**super().get_config(), **options}


def _likeliest_factors(
    z: tf.Tensor, is_known: tf.Tensor, noise: tf.Tensor, loadings: tf.Tensor
) -> tf.Tensor:
    """Each row's posterior mean, under a standard normal prior."""
    precision = is_known / noise
    gram = tf.matmul(precision[:, :, None] * loadings, loadings, transpose_a=True)
    evidence = tf.matmul(precision * z, loadings)[:, :, None]
    return tf.linalg.solve(gram + np.eye(loadings.shape[1], dtype=np.float32), evidence)[:, :, 0]


def _rough_factors(
    z: tf.Tensor, is_known: tf.Tensor, noise: tf.Tensor, loadings: tf.Tensor
) -> tf.Tensor:
    """The same, as if the absent columns were a fair sample. One matrix then serves every row."""
    weighted = tf.transpose(loadings / noise[:, None])
    gram = tf.matmul(weighted, loadings) + np.eye(loadings.shape[1], dtype=np.float32)
    factors = tf.matmul(z, tf.linalg.solve(gram, weighted), transpose_b=True)
    return tf.math.divide_no_nan(factors, tf.reduce_mean(is_known, 1, keepdims=True))
