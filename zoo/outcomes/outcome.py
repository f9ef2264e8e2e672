"""All that the rest of the package may ask about what is predicted.

Five words name the arrays, each with one row per sample:

- truth: what was observed, such as a class's index.
- targets: the truth as models train on it.
- scores: the output of a linear model or of a network's last layer, (rows, `units`).
- estimate: the scores after `link`. Entries average, fuse and stack estimates.
- prediction: the estimate after `finish`. It means the same in every fold, and can be averaged.

An outcome loads without TensorFlow, so the methods that need it import it themselves.
"""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.outcomes.scoring import Scoring

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from oncozoo.oracles.batched import Loss


@dataclass(frozen=True)
class Outcome(Scoring):
    """A kind of outcome. A subclass's fields are stored as JSON in the manifest and the schema.

    `Scoring` has the methods that score its predictions.
    """

    kind: ClassVar[str]  # as `Cohort.outcome` names it
    output: ClassVar[str]  # the name of a model's main output
    activation: ClassVar[str]  # Keras's name for `link`
    needs_calibration: ClassVar[bool] = False  # if so, `finish` is wrong without `calibrated`
    favours_clinical: ClassVar[bool] = False  # if so, shrink clinical columns less than genes
    text_columns: ClassVar[tuple[str, ...]]  # of `columns` and `truth_columns`

    # The cohort

    @classmethod
    @abstractmethod
    def of(cls, cohort: Cohort) -> Self:
        """The cohort's outcome. It must learn nothing from the samples: `fitted` does that."""

    @abstractmethod
    def truth(self, cohort: Cohort) -> np.ndarray:
        """What was observed of each sample."""

    @abstractmethod
    def strata(self, truth: np.ndarray) -> np.ndarray:
        """Whole numbers that folds are balanced by."""

    @abstractmethod
    def counts(self, truth: np.ndarray) -> dict[str, int]:
        """The samples by kind, to describe the cohort."""

    @abstractmethod
    def adopt(self, cohort: Cohort, model_name: str) -> Cohort:
        """Another cohort in the terms of a model with this outcome, or an InputError."""

    @property
    def class_names(self) -> tuple[str, ...]:
        """The classes that the columns of a prediction stand for, if they do."""
        return ()

    # Training

    def fitted(self, truth: np.ndarray) -> Self:
        """This outcome with what it learns from training rows, such as time bins or a mean."""
        return self

    def targets(self, truth: np.ndarray) -> np.ndarray:
        """What models train on."""
        return truth

    def restricted(self, targets: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        """The outcome and targets for a branch that learns only what these rows show.

        The third value is the matrix from that branch's estimates to this outcome's.
        """
        return self, targets, np.eye(self.units, dtype=np.float32)

    @property
    @abstractmethod
    def units(self) -> int:
        """The number of scores, and of columns in an estimate."""

    @property
    def fewest_units(self) -> int:
        """The smallest last layer that `loss` accepts."""
        return self.units

    @property
    @abstractmethod
    def loss(self) -> "Loss":
        """For a `Plan`. Its `value(estimate, targets, weights)` is what searches minimise."""

    @abstractmethod
    def link(self, scores: np.ndarray) -> np.ndarray:
        """The estimate for these scores."""

    @abstractmethod
    def unlink(self, estimate: np.ndarray) -> np.ndarray:
        """Scores for an estimate, bounded as `stack_layer` bounds them."""

    @abstractmethod
    def null_scores(self, targets: np.ndarray) -> np.ndarray:
        """The (`units`,) scores of a model that sees no feature."""

    @abstractmethod
    def loss_and_gradient(self, scores: np.ndarray, targets: np.ndarray) -> tuple[float, Any]:
        """The loss summed over the rows, and its gradient with respect to the scores."""

    @abstractmethod
    def stack_layer(self, weights: Sequence[float]) -> "keras.Layer":
        """From [scores, estimate, ...] to the link of the scores plus the weighted others'."""

    @abstractmethod
    def stand_in(self, targets: np.ndarray) -> np.ndarray:
        """One value a row for selection and scikit-learn: whole for a class, else a float."""

    @abstractmethod
    def relevance(self, x: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Per column of `x`, how much it tells of the targets by itself."""

    def best_features(self, x: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
        """The positions of the `count` most relevant columns, best first."""
        return np.argsort(-self.relevance(x, targets), kind="stable")[:count]

    @property
    @abstractmethod
    def ridge_solver(self) -> Any:
        """The class through which `learning.linear.tune` fits its ridge models."""

    @abstractmethod
    def estimator(self, classifier: type, regressor: type) -> type:
        """Of two scikit-learn classes, the one to fit on `stand_in`."""

    @abstractmethod
    def estimate_by(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        """What such an estimator, once fitted, estimates for `x`."""

    # Predictions

    def calibrated(self, held_out: np.ndarray, targets: np.ndarray) -> Self:
        """This outcome with what `finish` learns from out-of-fold estimates."""
        return self

    def finish(self, estimate: Any) -> Any:
        """The prediction for an estimate, which is an array or a Keras tensor."""
        return estimate

    def outputs(
        self, estimate: "keras.KerasTensor", parts: Mapping[str, Any] | None = None
    ) -> dict[str, "keras.KerasTensor"]:
        """A head's outputs: its prediction, and those of any parts that are scored beside it."""
        estimates = {self.output: estimate, **(parts or {})}
        return {name: self.finish(tensor) for name, tensor in estimates.items()}

    def adapted_head(
        self, head: "keras.Model", predict: Callable[[], np.ndarray], targets: np.ndarray
    ) -> "keras.Model":
        """Another cohort's head, with outputs in this outcome's terms, to fine-tune.

        `predict` gives that head's predictions for the rows that have these targets.
        """
        return head

    @abstractmethod
    def prediction_loss(self, truth: "tf.Tensor", prediction: "tf.Tensor") -> "tf.Tensor":
        """Each row's loss, for fine-tuning a finished model."""

    @abstractmethod
    def columns(self, prediction: np.ndarray) -> dict[str, np.ndarray]:
        """A prediction as the columns of a table."""

    @abstractmethod
    def truth_columns(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        """The truth as columns of predictions.csv."""

    @abstractmethod
    def serving_outputs(self, prediction: "tf.Tensor") -> dict[str, "tf.Tensor"]:
        """The outputs of the SavedModel."""

    @staticmethod
    def support(prediction: "tf.Tensor", column: int) -> "tf.Tensor":
        """From one row's prediction, the number that an image's map of this column explains."""
        return prediction[column]
