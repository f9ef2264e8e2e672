"""What a network minimises. Each loss has a batched form, a Keras form and a NumPy form."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

LEAST_PROBABILITY = 1e-7  # Keras's floor, which keeps the loss of a sure mistake finite


def log_loss(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean cross-entropy.

    Args:
        probabilities: a row per sample and a column per class.
        y: each sample's class index.
        weights: each sample's weight in the mean.

    Returns:
        The loss, in nats.

    Example:
        >>> round(log_loss(np.array([[0.5, 0.5], [0.0, 1.0]]), np.array([0, 1])), 3)
        0.347
    """
    of_true_class = np.maximum(probabilities[np.arange(len(y)), y], LEAST_PROBABILITY)
    return float(np.average(-np.log(of_true_class), weights=weights))


@dataclass(frozen=True)
class Loss:
    """A loss that is a mean over rows. `z` is the output of a plan's last layer.

    Plans with equal losses share a traced graph, so anything that depends on the data belongs in
    `y`, not in a field.
    """

    def for_outputs(self, outputs: int) -> "Loss":
        """The form of this loss for a last layer of this width."""
        return self

    def targets(self, y: np.ndarray, outputs: int) -> np.ndarray:
        """`y` as the table that `gradient` takes. Raises ValueError if it does not fit."""
        raise NotImplementedError

    def gradient(self, z: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """The derivative of each row's loss by `z`, as (training set, candidate, row, output)."""
        raise NotImplementedError

    def predict(self, z: tf.Tensor) -> tf.Tensor:
        """What `Batch.predict` gives."""
        return z

    def keras_output(self, z: keras.KerasTensor) -> keras.KerasTensor:
        """What the Keras model gives."""
        return z

    def keras_loss(self) -> str | Callable:
        """The loss to compile the Keras model with. It takes `y` as `Batch` does."""
        raise NotImplementedError

    def value(
        self, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The weighted mean loss of what `Batch.predict` gave."""
        raise NotImplementedError

    def measures(self, predictions: np.ndarray, y: np.ndarray) -> dict[str, float]:
        """Further scores for a search to record, by name. Higher is better."""
        return {}


@dataclass(frozen=True)
class CrossEntropy(Loss):
    """For classes. `y` holds class indices, and the predictions are probabilities.

    The last layer gives a logit for each class, or a single one for the second of two classes.
    """

    def for_outputs(self, outputs: int) -> Loss:
        return BinaryCrossEntropy() if outputs == 1 else self

    def targets(self, y: np.ndarray, outputs: int) -> np.ndarray:
        classes = max(outputs, 2)
        if y.dtype.kind not in "iu" or not 0 <= y.min() <= y.max() < classes:
            raise ValueError(
                f"y must hold class indices from 0 to {classes - 1}: a plan with cross-entropy "
                "ends in one logit per class."
            )
        return np.eye(classes, dtype=np.float32)[y][:, -outputs:]

    def gradient(self, z: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(z) - targets

    def predict(self, z: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(z)

    def keras_output(self, z: keras.KerasTensor) -> keras.KerasTensor:
        return keras.layers.Activation("softmax")(z)

    def keras_loss(self) -> str:
        return "sparse_categorical_crossentropy"

    def value(
        self, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        return log_loss(predictions, y, weights)

    def measures(self, predictions: np.ndarray, y: np.ndarray) -> dict[str, float]:
        diverged = not np.isfinite(predictions).all()
        return {"accuracy": np.nan if diverged else float(np.mean(predictions.argmax(1) == y))}


@dataclass(frozen=True)
class BinaryCrossEntropy(CrossEntropy):
    """Cross-entropy on one logit. A batch predicts both classes, and the Keras model the second."""

    def gradient(self, z: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(z) - targets

    def predict(self, z: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.concat([tf.zeros_like(z), z], 3))

    def keras_output(self, z: keras.KerasTensor) -> keras.KerasTensor:
        return keras.layers.Activation("sigmoid")(z)

    def keras_loss(self) -> str:
        return "binary_crossentropy"


@dataclass(frozen=True)
class SquaredError(Loss):
    """For measurements. `y` is (rows,) or (rows, outputs), and trains best when standardised.

    Example:
        >>> SquaredError().value(np.array([[1.0], [2.0]]), np.array([1.0, 4.0]))
        2.0
    """

    def targets(self, y: np.ndarray, outputs: int) -> np.ndarray:
        targets = y.reshape(len(y), -1)
        if targets.shape[1] != outputs or not np.isfinite(targets).all():
            raise ValueError(
                f"y must hold a finite number for each of the last layer's {outputs} output(s)."
            )
        return targets

    def gradient(self, z: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        return (z - targets) * (2 / tf.cast(tf.shape(z)[3], z.dtype))

    def keras_loss(self) -> str:
        return "mean_squared_error"

    def value(
        self, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        errors = predictions.astype(float) - y.reshape(predictions.shape)
        return float(np.average(np.mean(errors**2, axis=1), weights=weights))
