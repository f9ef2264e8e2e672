import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from oncozoo.statistics.centroids import Centroids

RNG = np.random.default_rng(0)
Y = np.arange(60) % 3
X = (RNG.normal(size=(60, 40)) + 2 * np.eye(3, 40)[Y]).astype(np.float32)


def test_without_borrowing_the_statistic_is_that_of_anova(monkeypatch):
    monkeypatch.setattr("oncozoo.statistics.centroids.BORROWED", 0)
    assert Centroids(X, Y, 3).moderated_f() == pytest.approx(f_classif(X, Y)[0], rel=1e-3)


def test_a_column_that_hardly_varies_does_not_lead():
    x = np.c_[X, 0.01 * Y + RNG.normal(0, 0.001, 60)].astype(np.float32)
    assert f_classif(x, Y)[0].argmax() == 40 and Centroids(x, Y, 3).moderated_f().argmax() < 3


def test_shrunken_centroids_keep_the_strongest_columns_and_allow_an_absent_class():
    path = Centroids(X, Y, 4).shrunken([3, 10, 99])
    assert path.kernels.any(axis=2).sum(axis=1).tolist() == [3, 10, 40]
    assert path[0].kernel[:3].any(axis=1).all() and not path.kernels[:, :, 3].any()
    assert np.mean(path[1].scores(X).argmax(axis=1) == Y) > 0.8
