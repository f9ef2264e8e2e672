"""Each printed rule against a case worked by hand, and on a shifted sphere."""

import itertools
import subprocess
import sys

import numpy as np
import pytest

from oncozoo.oracles.optimisers import MASK_OPTIMISERS, OPTIMISERS, Move, alo

SWARM = np.array([[0.0, 0.5], [0.4, -0.2], [-0.6, 0.2], [0.8, 0.8]])


class Scripted:
    """Uniform draws from a list, over and over. Normal and exponential draws are 1."""

    def __init__(self, draws):
        self.draws = itertools.cycle(draws)

    def random(self, size=()):
        return np.fromiter(self.draws, float, int(np.prod(size))).reshape(size)

    def standard_normal(self, size):
        return np.ones(size)

    exponential = standard_normal


def placed(name, *draws):
    optimiser = MASK_OPTIMISERS[name](2, 100, 0, 4)
    optimiser.place(SWARM, np.array([1.0, 2, 3, 4]))
    optimiser.rng = Scripted(draws)
    return optimiser


def near(*values):
    return pytest.approx(values, abs=1e-5)


# The move of x = (0.4, -0.2) at half time. The best is b = (0, 0.5).
STEPS = [
    ("random", [0.75, 0.1], (0.5, -0.8)),
    # sigma = 0.5^3 * 0.49 + 0.01
    ("iwo", [0], (0.47125, -0.12875)),
    ("ciwo", [0], (0.47125, -0.12875)),
    # x + U * 0.5 * 2, with U = 0.5; then 0.4 + 0.8 leaves the box and is redrawn as 0.2
    ("wwo", [0.75], (0.9, 0.3)),
    ("wwo", [0.9, 0.75, 0.6, 0.6], (0.2, 0.3)),
    # b + 0.7 * e^0.5 * cos(pi) * (x - b)
    ("eosa", [0.75], (-0.46164, 1.30787)),
    # V1 of that step is (0.310, 0.496), floored at 1/2: 0.75 keeps a bit and 0.4 flips it
    ("beosa", [0.75, 0.75, 0.75, 0.4], (0.0, -0.5)),
    # 1.6 * 0.25 * (b - x); at 0.75 it is (-0.48, 0.84), capped at 0.4
    ("pso", [0.25], (0.24, 0.08)),
    ("pso", [0.75], (0.0, 0.2)),
    # x0 + 0.5 * (x2 - x3) = (-0.7, 0.2), of which only the forced second coordinate crosses
    ("de", [0.1, 0.2, 0.3, 0.4, 0.9, 0.9, 0.6], (0.4, 0.2)),
    # agent 1 beats 3, 0 beats 2; the first gene is agent 0's and the second is reset to 0.8
    ("ga", [0.3, 0.6, 0.9, 0.1, 0.1, 0.1, 0.9, 0.9, 0.1, 0.9, 0.9], (0.0, 0.8)),
    # b + 0.1 * 0.5
    ("bat", [0.75], (0.05, 0.55)),
    # the second coordinate moves by 0.5 * (x - x0)
    ("abc", [0.75], (0.4, -0.55)),
    # A = 0.5, C = 1.5: the means of (-0.2, 0.3, -1.25) and (0.025, -0.25, -0.05)
    ("gwo", [0.75], (-0.38333, -0.09167)),
    # A = -0.5, C = 0.5: b + 0.5 * |0.5 b - x|; then the spiral b - e^0.5 * |b - x|
    ("woa", [0.25], (0.2, 0.725)),
    ("woa", [0.75], (-0.65949, -0.65410)),
    # x + 0.75 * 2 * (x3 - x)
    ("crow", [0.75], (1.0, 1.3)),
    # b + 2 e^-4 * 0.5
    ("salp", [0.75], (0.01832, 0.51832)),
    # no crossover; the forced second coordinate moves by 0.01 * 80^0.75
    ("evolution", [0.75], (0.4, 0.06750)),
]


@pytest.mark.parametrize(("name", "draws", "expected"), STEPS)
def test_a_step(name, draws, expected):
    assert tuple(placed(name, *draws).step(np.array([1]), 0.5)[0]) == near(*expected)


def test_an_ant_is_the_mean_of_two_walks(monkeypatch):
    assert np.array_equal(np.ptp(alo.walks(), axis=0), np.full(alo.WALKS, 2))
    monkeypatch.setattr(alo, "walks", lambda: np.full((alo.STEPS + 1, alo.WALKS), 0.52))
    lions = placed("alo", 0.75)  # 7.5 of the 4 + 3 + 2 + 1 tickets is agent 2
    assert [lions.shrinkage(t) for t in (0.1, 0.25, 0.6, 1.0)] == near(1, 26, 601, 1000001)
    assert tuple(lions.step(np.array([1]), 0.25)[0]) == near(-0.3 + 0.02, 0.35 + 0.02)
    lions.tell(Move(np.zeros(2), 1), 2.5)
    assert list(lions.f) == [1, 2, 3, 2.5]


def test_weeds_seed_by_rank():
    assert [move.agent for move in placed("iwo", 0).generation()] == [0] * 5 + [1] * 3 + [2]


def test_chaotic_starts_follow_their_maps():
    assert tuple((placed("ciwo", 0.1).first_positions(2)[:, 0] + 1) / 2) == near(0.36, 0.9216)
    assert tuple((placed("cgso", 0.4).first_positions(4)[:2, 0] + 1) / 2) == near(0.9, 0.9)
    assert placed("ciwo", 0.5).first_positions(9).std() > 0.3  # 0.5 would end at 0 for ever


def test_waves_break_and_refract():
    waves, agent = placed("wwo", 0.75), np.array([1])
    assert tuple(waves.break_up(agent, np.array([1]), 0.0)[0]) == near(0.4, 0.3)
    assert tuple(waves.refract(agent)[0]) == near(0.2 + 0.2, 0.15 + 0.35)
    waves.rng = np.random.default_rng(0)
    waves.generation()
    for _ in range(6):
        waves.tell(Move(np.zeros(2), 3), 9.0)
    waves.tell(Move(np.zeros(2), 2), 0.0)
    assert [(move.agent, move.kind) for move in waves.generation()] == [
        (2, "break"),
        (3, "refract"),
    ]
    assert tuple(waves.length[2:]) == near(0.5 / 100**0.04, 0.5)


@pytest.mark.parametrize("name", ["gso", "cgso"])
def test_a_glowworm_steps_towards_a_brighter_one(name):
    worms = placed(name, 0.5)
    moves = worms.generation()
    assert tuple(worms.glow) == near(3.6, 3.4, 3.2, 3.0)
    assert [move.agent for move in moves] == [1, 2, 3]
    # 0.03 of the diagonal, along (-0.4, 0.7)
    assert tuple(moves[0].x) == near(0.35790, -0.12633)


def test_a_bat_flies_and_a_salp_follows():
    assert tuple(placed("bat", 0.25).generation()[1].x) == near(0.4 + 0.2, -0.2 - 0.35)
    # The leaders stay at b; then (x2 + b) / 2, and the mean of that and x3.
    assert tuple(placed("salp", 0.5).generation()[3].x) == near(0.25, 0.575)


def median_error(optimiser_class, seeds=7):
    """On a shifted 10-D sphere, in units of the unit cube, after 1,000 evaluations."""
    errors = []
    for seed in range(seeds):
        centre = np.random.default_rng([seed, 7]).uniform(-0.7, 0.7, 10)
        optimiser = optimiser_class(10, 1000, seed)
        for _ in range(1000):
            move = optimiser.ask()
            optimiser.tell(move, np.sum((move.x - centre) ** 2) / 4)
        errors.append(optimiser.best_f)
    return np.median(errors)


CEILINGS = dict.fromkeys(OPTIMISERS.keys() - {"random"}, 0.05)
CEILINGS |= {"alo": 3e-3, "gwo": 1e-3, "iwo": 4e-3, "ciwo": 4e-3, "wwo": 4e-3, "eosa": 1e-5}
CEILINGS |= {"gso": 0.16, "cgso": 0.16, "woa": 0.1}  # they reach 0.11, 0.13, 0.07; random, 0.21


@pytest.mark.parametrize("name", sorted(CEILINGS))
def test_a_shifted_sphere(name):
    near_its_ceiling = name in ("alo", "gwo", "eosa", "gso", "cgso", "woa")
    seeds = 41 if near_its_ceiling else 7
    assert median_error(OPTIMISERS[name], seeds) <= CEILINGS[name]


@pytest.mark.parametrize("name", ["gso", "cgso", "woa", "random"])
def test_a_rule_that_moves_at_random_would_fail_the_highest_ceilings(name):
    class Planted(OPTIMISERS[name]):
        step = OPTIMISERS["random"].step

    assert max(CEILINGS.values()) < median_error(Planted, 41) < 0.3


def test_the_optimisers_import_no_tensorflow():
    code = (
        "import sys; from oncozoo.oracles import OPTIMISERS; assert 'scipy' not in sys.modules;"
        "from oncozoo.oracles import select_features; assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
