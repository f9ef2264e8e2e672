import numpy as np
import pytest

from oncozoo.datasets import Cohort, InputError, Table, check_folds, folds


@pytest.mark.parametrize("seed", range(40))
def test_folds_partition_the_samples_and_keep_patients_whole(seed):
    rng = np.random.default_rng(seed)
    size, k = rng.integers(12, 120), rng.integers(2, 6)
    labels = rng.choice(3, size, p=[0.75, 0.2, 0.05])
    groups = np.arange(size) if seed % 2 else rng.integers(size, size=size)
    made = folds(labels, groups, k, seed)
    assert sorted(np.concatenate([test for _, test in made])) == list(range(size))
    assert len(made) == k
    for train, test in made:
        assert len(test)
        assert len(train) + len(test) == size
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("per_patient", [1, 3])
def test_folds_are_stratified(per_patient):
    labels = np.repeat([0] * 40 + [1] * 10 + [2] * 5, per_patient)
    groups = np.repeat(np.arange(55), per_patient)
    for _, test in folds(labels, groups, 5, 0):
        assert list(np.bincount(labels[test]) / per_patient) == [8, 2, 1]


def test_the_seed_sets_the_folds():
    first, again, other = (folds(np.arange(40) % 2, np.arange(40), 4, s)[0][1] for s in (1, 1, 2))
    assert list(first) == list(again) != list(other)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0] * 8, "only one class, 'a'"), ([0] * 4 + [1] * 4, "3 folds: class 'a' has 2")],
)
def test_check_folds_counts_patients(labels, message):
    names = np.array(list("abcdefgh"), object)
    table = {"table": Table.of(np.ones((8, 1)))}
    cohort = Cohort(table, names, names[[0, 0, 1, 1, 2, 2, 3, 3]], np.array(labels), ("a", "b"))
    with pytest.raises(InputError, match=message):
        check_folds(cohort, 3)
