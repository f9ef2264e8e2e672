import tracemalloc

import numpy as np
import pytest
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from oncozoo.oracles.optimisers import MASK_OPTIMISERS
from oncozoo.oracles.selection import select_features
from oncozoo.oracles.selection.neighbours import NeighbourError


def table(rows, columns, classes=2):
    """The first four columns carry the label."""
    y = np.arange(rows) % classes
    x = np.random.default_rng(0).normal(size=(rows, columns))
    x[:, :4] += y[:, None]
    return x, y, list(KFold(5, shuffle=True, random_state=0).split(x))


@pytest.mark.parametrize("rows", [43, 700])
@pytest.mark.parametrize("scale", [1.0, 1e30])
def test_the_error_is_scikit_learns(rows, scale):
    x, y, folds = table(rows, 20, classes=3)
    x, y = (x + 1e4) * scale, np.array(["b", "a", "c"])[y]
    for cv in (
        folds,
        list(ShuffleSplit(3, train_size=0.5, test_size=0.3, random_state=0).split(x)),
    ):
        error = NeighbourError(x, y, cv)
        for mask in np.random.default_rng(1).random((3, 20)) < 0.5:
            accuracy = cross_val_score(
                KNeighborsClassifier(algorithm="kd_tree"), x[:, mask], y, cv=cv
            )
            assert error(mask) == pytest.approx(1 - accuracy.mean())


@pytest.mark.parametrize("rows", [43, 700])
def test_the_error_of_a_measured_target_is_scikit_learns(rows):
    x, _, folds = table(rows, 20)
    y = 1e6 + 50 * (x[:, 0] - x[:, 1])
    error = NeighbourError(x, y, folds, measured=True)
    for mask in np.random.default_rng(1).random((3, 20)) < 0.5:
        scores = cross_val_score(
            KNeighborsRegressor(), x[:, mask], y, cv=folds, scoring="neg_mean_squared_error"
        )
        assert error(mask) == pytest.approx(-scores.mean() / y.var())


def test_the_features_of_a_measured_target_are_found_in_any_units():
    x, _, folds = table(200, 40)
    y = x[:, 7] + x[:, 20] - x[:, 31]
    for scale in (1e-6, 1e6):
        mask = select_features(x, scale * y, folds, max_features=5, measured=True).mask
        assert mask[[7, 20, 31]].all()
    y[3] = np.nan
    with pytest.raises(ValueError, match="target has missing"):
        select_features(x, y, folds, measured=True)


def test_memory_is_far_below_that_of_all_pairs():
    error = NeighbourError(*table(6000, 8))
    tracemalloc.start()
    error(np.ones(8, bool))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 * 4 / 10


@pytest.fixture
def scored(monkeypatch):
    masks = []

    class Watched(NeighbourError):
        def __call__(self, mask):
            masks.append(mask.copy())
            return super().__call__(mask)

    monkeypatch.setattr("oncozoo.oracles.selection.features.NeighbourError", Watched)
    return masks


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("name", MASK_OPTIMISERS)
def test_every_mask_is_new_and_within_the_cap(name, screen, scored):
    x, y, folds = table(40, 90)
    selection = select_features(x, y, folds, name, 45, max_features=7, screen=screen)
    assert len({mask.tobytes() for mask in scored}) == len(scored) == len(selection.history) == 45
    assert all(1 <= mask.sum() <= 7 for mask in scored)
    fitness = 0.99 * NeighbourError(x, y, folds)(selection.mask) + 0.01 * selection.mask.mean()
    assert (
        selection.history[-1] == pytest.approx(fitness) and (np.diff(selection.history) <= 0).all()
    )


@pytest.mark.parametrize("name", ["ciwo", "beosa", "evolution"])
def test_the_telling_features_are_found_and_a_seed_repeats(name):
    first, again = (select_features(*table(280, 100), name, 400, 6).mask for _ in range(2))
    assert first[:4].sum() >= 3 and np.array_equal(first, again)


@pytest.mark.parametrize("screen", [True, False])
def test_the_start_is_tried_first(screen, scored):
    start = np.arange(500) < 4
    selection = select_features(
        *table(60, 500), evaluations=30, max_features=9, screen=screen, start=start
    )
    assert np.array_equal(scored[0], start)
    assert selection.history[0] == pytest.approx(
        0.99 * NeighbourError(*table(60, 500))(start) + 8e-5
    )


def test_few_features_end_cleanly(scored):
    select_features(*table(30, 5), evaluations=99, max_features=2)
    assert len(scored) == 5 + 10


@pytest.mark.parametrize(
    "bad",
    [{"optimiser": "ant"}, {"max_features": 0}, {"evaluations": 0}, {"start": np.ones(3, bool)}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        select_features(*table(30, 5), **bad)


def test_missing_values_are_refused():
    x, y, folds = table(30, 5)
    x[3, 2] = np.nan
    with pytest.raises(ValueError, match="column 2"):
        select_features(x, y, folds)
