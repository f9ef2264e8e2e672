"""The scikit-learn estimators."""

import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import oncozoo
from oncozoo.datasets import InputError
from oncozoo.estimators import Classifier, Regressor, SurvivalModel, WithheldWarning
from oncozoo.workflows.baseline import LinearBaseline

LINEAR = LinearBaseline()  # the estimators treat every entry alike, and this one is quick


def patients(count=120):
    """A frame of mixed columns, and a cause that needs both its dose and its stage."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(count, 3)), columns=["dose", "age", "size"])
    frame["stage"] = pd.Categorical(rng.choice(["early", "late"], count))
    frame["smoker"] = pd.array(rng.random(count) < 0.5, "boolean")
    cause = frame["dose"] + 3 * (frame["stage"] == "late") + rng.normal(0, 0.2, count)
    frame.loc[::20, ["age", "smoker"]] = None
    return frame, cause.to_numpy()


def survival(cause):
    event = np.arange(len(cause)) % 4 > 0
    return np.rec.fromarrays([event, 900 * np.exp(-cause)], names=["status", "days"])


OUTCOMES = {
    Classifier: lambda cause: np.where(cause > 1.5, "high", "low"),
    Regressor: lambda cause: cause,
    SurvivalModel: survival,
}


@pytest.mark.parametrize("kind", OUTCOMES)
def test_it_learns_from_text_columns_and_pickles(kind):
    frame, cause = patients()
    y = OUTCOMES[kind](cause)
    fitted = kind(LINEAR).fit(frame[:80], y[:80])
    assert fitted.score(frame[80:], y[80:]) > 0.9
    assert fitted.model_.inputs["table"]["text"] == ["stage"]
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict(frame), fitted.predict(frame))
    np.testing.assert_array_equal(fitted.withheld(frame[:5]), [""] * 5)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_a_pipeline_is_cross_validated_with_its_patients(kind):
    frame, cause = patients()
    X, groups = np.c_[frame["dose"], frame["stage"] == "late"], np.arange(120) // 4
    pipeline = make_pipeline(StandardScaler(), kind(LINEAR))
    with (
        sklearn.config_context(enable_metadata_routing=True),
        mock.patch("oncozoo.train", wraps=oncozoo.train) as train,
    ):
        scores = cross_val_score(
            pipeline, X, OUTCOMES[kind](cause), cv=GroupKFold(2), params={"groups": groups}
        )
    assert scores.min() > 0.9
    assert [len(set(call.args[1].groups)) for call in train.call_args_list] == [15, 15]


def test_survival_agrees_with_scikit_survival():
    metrics = pytest.importorskip("sksurv.metrics")
    frame, cause = patients()
    y = survival(cause + np.random.default_rng(1).normal(size=120))
    fitted = SurvivalModel(LINEAR).fit(frame, y)
    reference = metrics.concordance_index_censored(y["status"], y["days"], fitted.predict(frame))
    assert fitted.score(frame, y) == pytest.approx(reference[0])
    curves = fitted.predict_survival(frame, [100, 500])
    assert (curves[:, 0] >= curves[:, 1]).all()
    assert curves[:, 1].mean() == pytest.approx(np.mean(y["days"] > 500), abs=0.15)
    with pytest.raises(InputError, match="the event as true or false, and then the time"):
        fitted.fit(frame, np.rec.fromarrays([y["days"], y["status"]]))


def test_a_row_that_cannot_be_answered_gets_the_class_shares():
    frame, cause = patients()
    fitted = Classifier(LINEAR).fit(frame[["dose", "age", "size"]], cause > 3)
    new = pd.DataFrame({"dose": [np.nan, 1], "age": [np.nan, 0], "size": [np.nan, 0]})
    with pytest.warns(WithheldWarning, match="1 row of 2"):
        assert fitted.predict_proba(new)[0, 1] == pytest.approx(np.mean(cause > 3))
    assert [bool(reason) for reason in fitted.withheld(new)] == [True, False]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::oncozoo.estimators.WithheldWarning")
@parametrize_with_checks([Classifier(LINEAR), Regressor(LINEAR)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)
