"""Zoo entries as scikit-learn estimators. They train as `oncozoo.train` does."""

import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

import oncozoo
from oncozoo import statistics
from oncozoo.datasets import Cohort, InputError, Table, names
from oncozoo.datasets.words import counted

if TYPE_CHECKING:
    from oncozoo.entry import Entry

MODALITY = "table"


class WithheldWarning(UserWarning):
    """Some rows got the answer of a model that sees no feature."""


class Estimator(BaseEstimator):
    """What the three estimators share.

    `X` is an array, or a DataFrame that may have text columns. Every column is a feature, and
    values may be missing. scikit-learn has no place for a withheld answer, so such a row gets that
    of a model without features, with a `WithheldWarning`. `withheld` gives the reasons.

    Args:
        entry: The name of a zoo entry that takes one table, or an `oncozoo.entry.Entry`.
        random_state: The seed, a whole number.
        oracle, trials, panel, options: As for `oncozoo.train`.

    Attributes:
        model_: The trained `oncozoo.Model`, which can `save` and `export`.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        entry: "str | Entry" = "auto",
        *,
        oracle: str | None = None,
        trials: int | None = None,
        panel: int | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: int = 0,
    ) -> None:
        self.entry = entry
        self.oracle = oracle
        self.trials = trials
        self.panel = panel
        self.options = options
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Tunes and trains the entry.

        Args:
            X: The features.
            y: The outcome.
            groups: Each row's patient, which the inner folds keep together. By default each row is
                another patient.

        Returns:
            This estimator.
        """
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        table = self._table(X, reset=True)
        check_consistent_length(table.values, y, groups)
        cohort = numbered(table, groups, **self._labels(y))
        settings = {name: getattr(self, name) for name in ("oracle", "trials", "panel", "options")}
        self.model_ = oncozoo.train(
            self.entry, cohort, seed=self.random_state, verbose=False, **settings
        )
        outcome = self.model_.outcome
        self.null_prediction_ = outcome.null_prediction(outcome.truth(cohort))[0]
        return self

    def withheld(self, X: Any) -> np.ndarray:
        """For each row, why the model cannot answer it, or else empty text."""
        return self._answers(X)[1]

    def _labels(self, y: Any) -> dict[str, Any]:
        """The fields of a cohort that hold the outcome."""
        raise NotImplementedError

    def _table(self, X: Any, reset: bool) -> Table:
        is_frame = isinstance(X, pd.DataFrame)
        checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
        X = validate_data(self, X, reset=reset, skip_check_array=is_frame, **checks)
        frame = pd.DataFrame(X).infer_objects()
        if reset:
            self.is_text_ = np.array([not is_numeric(column) for _, column in frame.items()], bool)
        titles = getattr(self, "feature_names_in_", [f"f{i}" for i in range(frame.shape[1])])
        titles = names.strings(names.unique(titles))
        numbers = frame.loc[:, ~self.is_text_].to_numpy(np.float32, na_value=np.nan)
        text = frame.loc[:, self.is_text_].astype("string").fillna("").to_numpy(object)
        values = check_array(numbers, order="C", ensure_min_features=0, **checks)
        return Table(values, tuple(titles[~self.is_text_]), text, tuple(titles[self.is_text_]))

    def _answers(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self, "model_")
        table = self._table(X, reset=False)
        cohort = numbered(table, None, labels=np.full(len(table.values), -1), classes=())
        return self.model_.answers(self.model_.read(cohort))

    def _prediction(self, X: Any) -> np.ndarray:
        prediction, reasons = self._answers(X)
        if (withheld := reasons != "").any():
            warnings.warn(
                f"The model cannot answer {counted(int(withheld.sum()), 'row')} of {len(reasons)}, "
                f"and gives the training average there. The first: {reasons[withheld][0]}",
                WithheldWarning,
                stacklevel=3,
            )
        return np.where(withheld[:, None], self.null_prediction_, prediction).astype(float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """The model is pickled as the files that it saves."""
        state = dict(super().__getstate__())
        if "model_" in state:
            with tempfile.TemporaryDirectory() as folder:
                state["model_"].save(folder)
                state["model_"] = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "model_" in state:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in state["model_"].items():
                    Path(folder, name).write_bytes(content)
                state = {**state, "model_": oncozoo.load(folder)}
        super().__setstate__(state)


class Classifier(ClassifierMixin, Estimator):
    """Predicts classes. Its arguments are those of `Estimator`.

    Example:
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
        >>> Classifier(trials=1, panel=5).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
        True
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of `classes_`."""
        probabilities = self._prediction(X)
        return probabilities / probabilities.sum(axis=1, keepdims=True)  # float32 left them inexact

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable class."""
        indices = self._prediction(X).argmax(axis=1)
        return self.classes_[indices]

    def _labels(self, y: Any) -> dict[str, Any]:
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        return {"labels": labels, "classes": tuple(map(str, self.classes_))}


class Regressor(RegressorMixin, Estimator):
    """Predicts a quantity. Its arguments are those of `Estimator`.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(80, 4))
        >>> Regressor(trials=1).fit(X[:60], X[:60, 0]).score(X[60:], X[60:, 0]) > 0.9
        True
    """

    def predict(self, X: Any) -> np.ndarray:
        """Each row's value."""
        return self._prediction(X)[:, 0]

    def predict_interval(self, X: Any) -> np.ndarray:
        """The low and the high end of each row's 90% interval."""
        return self._prediction(X)[:, 1:]

    def _labels(self, y: Any) -> dict[str, Any]:
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=float, input_name="y"), warn=True)
        return {"labels": y, "classes": ()}


class SurvivalModel(Estimator):
    """Predicts the time to an event. Its arguments are those of `Estimator`.

    `y` is as scikit-survival has it: a structured array of the event, and then the time in any
    unit. `model_` calls that unit years.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(80, 4))
        >>> y = np.rec.fromarrays([X[:, 1] < 1, np.exp(-X[:, 0])], names=["event", "time"])
        >>> SurvivalModel(trials=1).fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.8
        True
    """

    def predict(self, X: Any) -> np.ndarray:
        """Each row's risk, a log hazard ratio: the higher, the sooner the event."""
        return self._prediction(X)[:, 0]

    def predict_survival(self, X: Any, times: ArrayLike) -> np.ndarray:
        """The chance to be free of the event, as (row, each of `times`)."""
        prediction, outcome = self._prediction(X), self.model_.outcome
        assert isinstance(outcome, oncozoo.outcomes.Survival)
        return outcome.survival(prediction, times)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Harrell's C. A row counts as often as its weight says."""
        event, time = event_and_time(y)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)[None]
        concordance = statistics.concordance(time, event, self.predict(X), weights)
        return float(np.ravel(concordance.harrell)[0])

    def _labels(self, y: Any) -> dict[str, Any]:
        event, time = event_and_time(y)
        return {"labels": event, "classes": ("censored", "event"), "time": time}


def is_numeric(column: pd.Series) -> bool:
    """Whether a column holds numbers or truth values, whatever stands for its gaps."""
    kinds = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")
    return pd.api.types.infer_dtype(column) in kinds


def event_and_time(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two fields of a survival outcome, checked."""
    fields = list(np.asarray(y).dtype.names or ())
    if len(fields) != 2 or not np.isin(y[fields[0]], (0, 1)).all():
        raise InputError(
            "y must be a structured array of two fields: the event as true or false, and then the "
            "time. Make it with np.rec.fromarrays([event, time])."
        )
    time = np.asarray(y[fields[1]], np.float64)
    if not (np.isfinite(time) & (time >= 0)).all():
        raise InputError("y has a time that is missing or negative. Leave those rows out.")
    return np.asarray(y[fields[0]], int), time


def numbered(table: Table, groups: ArrayLike | None, **outcome: Any) -> Cohort:
    """A cohort of one table, whose samples are named by their positions."""
    samples = names.strings([str(i) for i in range(len(table.values))])
    patients = samples if groups is None else names.strings(list(map(str, np.ravel(groups))))
    return Cohort({MODALITY: table}, samples, patients, **outcome)
