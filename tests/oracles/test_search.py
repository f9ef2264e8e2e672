"""Spaces, the surrogate and the screen."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist

from oncozoo.oracles import OPTIMISERS, Dimension, Search, Space
from oncozoo.oracles.search.loop import MEMORY
from oncozoo.oracles.search.surrogate import GaussianProcess

CUBE = Space([Dimension(f"x{i}") for i in range(4)])
DIMENSIONS = [
    Dimension("a", 1, 100, sampling="log", integer=True),
    Dimension("a", 1, 100, sampling="reverse_log", integer=True),
    Dimension("a", 1e-5, 0.3, sampling="log"),
    Dimension("a", 0.1, 0.7, sampling="reverse_log"),
    Dimension("a", 1e-4, 0.1, step=10, sampling="log"),
    Dimension("a", 1, 8, step=2, sampling="reverse_log", integer=True),
    Dimension("a", 0.0, 1.0, step=0.1),
    Dimension("a", -(10**9), 10**9, integer=True),
]


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_ends_are_reached_and_values_round_trip(dimension):
    assert (dimension.value(0.0), dimension.value(1.0)) == (dimension.low, dimension.high)
    points = np.random.default_rng(0).random((200, 1))
    values = [dimension.value(position) for position in points[:, 0]]
    assert [dimension.value(dimension.position(v)) for v in values] == pytest.approx(values, 1e-12)
    assert len(np.unique(Space([dimension]).configurations(points))) == len(set(values))


def run(name, trials, seed, batch=1, screen=True, space=CUBE):
    search, points, losses = Search(space, OPTIMISERS[name], trials, seed, screen), [], []
    while search.asked < trials:
        for number, point in search.ask(batch).items():
            points.append(point)
            losses.append(np.sum((point - [0.2, 0.7, 0.35, 0.8]) ** 2))
            search.tell(number, losses[-1])
    return search, np.array(points), min(losses)


@pytest.mark.parametrize("name", [name for name in OPTIMISERS if name != "random"])
def test_the_screen_beats_the_printed_rule(name):
    screened, printed = (
        [run(name, 32, s, 2, screen)[2] for s in (0, 1)] for screen in (True, False)
    )
    assert np.prod(screened) < np.prod(printed) / 9


def test_a_screened_search_runs_only_moves_of_its_own_rule():
    drawn = []

    class Watched(OPTIMISERS["alo"]):
        def walk(self, *args):
            drawn.append(super().walk(*args))
            return drawn[-1]

    search = Search(CUBE, Watched, 20)
    for _ in range(20):
        drawn.clear()
        [(number, point)] = search.ask().items()
        search.tell(number, np.sum((point - 0.4) ** 2))
        if number >= search.optimiser.size:
            assert (
                np.abs(np.clip(np.vstack(drawn), -1, 1) - (2 * point - 1)).max(axis=1).min() < 1e-12
            )


def test_a_batch_spreads_out():
    for seed in range(3):
        assert np.median(pdist(run("evolution", 16, seed, batch=8)[1][8:])) > 0.2


def test_the_surrogate_sees_a_bounded_number_of_results_and_the_best():
    search, _, best = run("ga", MEMORY + 40, 0, batch=1, screen=False)
    assert len(search._points) == MEMORY and min(search._losses) == best


def test_the_surrogates_gradient_and_what_it_learns():
    space = Space([*CUBE.dimensions, Dimension("c", choices=("a", "b", "c"), ordered=False)])
    points = np.random.default_rng(0).random((40, 5))
    x = space.features(space.configurations(points))
    losses = np.sin(7 * points[:, 0]) + (points[:, 4] > 2 / 3)
    model = GaussianProcess(space)
    cost = model._cost(x, losses)
    numeric = approx_fprime(model.theta, lambda theta: cost(theta)[0], 1e-6)
    assert cost(model.theta)[1] == pytest.approx(numeric, rel=1e-2, abs=1e-2)
    model.fit_settings(x, losses)
    assert model.theta[0] < model.theta[1:4].min() - 1  # only the first number matters
