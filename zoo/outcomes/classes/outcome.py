"""The truth and the targets are class indices. Estimates and predictions are probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import special

from oncozoo.datasets import Cohort, InputError
from oncozoo.outcomes.classes.scoring import ClassScoring
from oncozoo.outcomes.outcome import Outcome

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from oncozoo.oracles.batched import Loss

EXTRA_ROWS = 0.5  # added to each class's count, so that an absent class has a finite score
TINY = 1e-30  # keeps the logarithm of a probability of zero finite
CONSTANT = 1e-6  # a column with a smaller sum of squares holds only rounding error


@dataclass(frozen=True)
class Classes(ClassScoring, Outcome):
    """Named classes. Of two, the second is the positive one.

    Example:
        >>> outcome = Classes(("benign", "malignant"))
        >>> outcome.columns(np.array([[0.2, 0.8]]))["prediction"].tolist()
        ['malignant']
    """

    classes: tuple[str, ...]

    kind: ClassVar = "classes"
    output: ClassVar = "probabilities"
    activation: ClassVar = "softmax"
    text_columns: ClassVar = ("label", "prediction")

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        return cls(tuple(cohort.classes))

    @classmethod
    def numbered(cls, count: int) -> Self:
        """So many classes, named by their indices."""
        return cls(tuple(map(str, range(count))))

    def truth(self, cohort: Cohort) -> np.ndarray:
        return cohort.labels

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth

    def counts(self, truth: np.ndarray) -> dict[str, int]:
        return dict(zip(self.classes, self._sizes(truth).tolist(), strict=True))

    def adopt(self, cohort: Cohort, model_name: str) -> Cohort:
        indices = {name.casefold(): i for i, name in enumerate(self.classes)}
        if unknown := [name for name in cohort.classes if name.casefold() not in indices]:
            raise InputError(
                f"{model_name} has no class {unknown[0]!r}. Rename the labels to its classes: "
                f"{', '.join(self.classes)}."
            )
        labels = np.array([indices[name.casefold()] for name in cohort.classes])[cohort.labels]
        return replace(cohort, labels=labels, classes=self.classes)

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.classes

    def restricted(self, targets: np.ndarray) -> tuple[Self, np.ndarray, np.ndarray]:
        seen, renumbered = np.unique(targets, return_inverse=True)
        kept = np.resize(seen, max(2, len(seen)))  # a softmax needs two, so a lone class repeats
        outcome = replace(self, classes=tuple(self.classes[i] for i in kept))
        return outcome, renumbered, np.eye(self.units, dtype=np.float32)[kept]

    @property
    def units(self) -> int:
        return len(self.classes)

    @property
    def fewest_units(self) -> int:
        return 1 if self.units == 2 else self.units

    @property
    def loss(self) -> "Loss":
        from oncozoo.oracles.batched import CrossEntropy

        return CrossEntropy()

    def link(self, scores: np.ndarray) -> np.ndarray:
        return special.softmax(scores, axis=1)

    def unlink(self, estimate: np.ndarray) -> np.ndarray:
        from oncozoo.layers.fusion import evidence

        return np.asarray(evidence(estimate))

    def null_scores(self, targets: np.ndarray) -> np.ndarray:
        sizes = self._sizes(targets) + EXTRA_ROWS
        return np.log(sizes / sizes.sum())

    def loss_and_gradient(self, scores: np.ndarray, targets: np.ndarray) -> tuple[float, Any]:
        log_probabilities = special.log_softmax(scores, axis=1)
        one_hot = np.eye(self.units)[targets]
        return -(log_probabilities * one_hot).sum(), np.exp(log_probabilities) - one_hot

    def stack_layer(self, weights: Sequence[float]) -> "keras.Layer":
        from oncozoo.layers.fusion import Stack

        return Stack(weights)

    def stand_in(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def relevance(self, x: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The share of a column's variance that lies between classes. It ranks as ANOVA's F."""
        members = (targets[:, None] == np.unique(targets)).astype(x.dtype)
        sizes, mean = members.sum(axis=0), x.mean(axis=0)
        between = sizes @ np.square(members.T @ x / sizes[:, None] - mean)
        total = np.einsum("ij,ij->j", x, x) - len(x) * mean**2
        return np.where(total > CONSTANT, between / np.maximum(total, CONSTANT), 0)

    @property
    def ridge_solver(self) -> Any:
        from oncozoo.statistics.logistic import Ridge

        return Ridge

    def estimator(self, classifier: type, regressor: type) -> type:
        return classifier

    def estimate_by(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        """A class that the estimator never saw gets zero."""
        seen = estimator.classes_
        probabilities = np.zeros((len(x), self.units))
        probabilities[:, seen] = estimator.predict_proba(x) if len(seen) > 1 else 1
        return probabilities

    def prediction_loss(self, truth: "tf.Tensor", prediction: "tf.Tensor") -> "tf.Tensor":
        import keras

        return keras.losses.sparse_categorical_crossentropy(truth, prediction)

    def columns(self, prediction: np.ndarray) -> dict[str, np.ndarray]:
        probabilities = {f"p_{name}": prediction[:, i] for i, name in enumerate(self.classes)}
        return {"prediction": self._names(prediction.argmax(axis=1)), **probabilities}

    def truth_columns(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": self._names(truth)}

    def serving_outputs(self, prediction: "tf.Tensor") -> dict[str, "tf.Tensor"]:
        import tensorflow as tf

        label = tf.gather(self.classes, tf.argmax(prediction, axis=1))
        return {self.output: prediction, "label": label}

    @staticmethod
    def support(prediction: "tf.Tensor", column: int) -> "tf.Tensor":
        """The class's log odds, which keep a gradient where its probability is nearly 1."""
        import tensorflow as tf

        others = tf.reduce_sum(prediction * (1 - tf.one_hot(column, len(prediction))))
        return tf.math.log(prediction[column] + TINY) - tf.math.log(others + TINY)

    def _names(self, indices: np.ndarray) -> np.ndarray:
        return np.array(self.classes, object)[indices]
