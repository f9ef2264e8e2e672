"""Problems for the search benchmarks. Each seed moves a function's optimum somewhere else."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.oracles.search.space import Dimension, Space

Values = dict[str, Any]
TABLES = ("fcnet_naval_propulsion", "fcnet_protein_structure", "nasbench201_cifar10")


@dataclass
class Problem:
    """`loss` is what a search sees. `error` judges the configuration that it picks."""

    space: Space
    loss: Callable[[Values], float]
    error: Callable[[Values], float]


@cache
def _table(name: str) -> tuple[Space, dict[tuple[Any, ...], int], pd.DataFrame]:
    frame = pd.read_csv(Path(os.environ["ONCOZOO_DATA"], "hpo_tables", f"{name}.csv.gz"))
    grid = frame.iloc[:, : frame.columns.get_loc("score")]
    dimensions = [
        Dimension(key, choices=tuple(sorted(set(v))), ordered=pd.api.types.is_numeric_dtype(v))
        for key, v in grid.items()
    ]
    losses = frame.filter(like="score") * (-1 if name.startswith("nasbench") else 1)
    losses["rank"] = losses["score"].rank(method="min")
    rows = {row: i for i, row in enumerate(grid.itertuples(index=False, name=None))}
    return Space(dimensions), rows, losses


def table(name: str, seed: int, noisy: bool = False) -> Problem:
    """A complete grid of training runs. The error is the rank of the mean score."""
    space, rows, losses = _table(name)
    shown = losses[f"score_seed{seed % 3}" if noisy else "score"].to_numpy()

    def look_up(column: np.ndarray) -> Callable[[Values], float]:
        return lambda v: float(column[rows[tuple(v[d.name] for d in space.dimensions)]])

    return Problem(space, look_up(shown), look_up(losses["rank"].to_numpy()))


def grid(name: str, seed: int) -> Problem:
    """A made-up table, "grid dimensions categories": effects of single parameters and of pairs,
    a little roughness, and a long tail of bad scores. The error is a rank."""
    size, categories = map(int, name.split()[1:])
    rng = np.random.default_rng([seed, size, categories])
    levels = 5 if size < 8 else 4
    axes = np.indices([levels] * size, sparse=True)
    weights = rng.lognormal(0, 0.6, size)

    def effect(i: int) -> np.ndarray:
        bowl = 4 * (np.linspace(0, 1, levels) - rng.random()) ** 2
        e = rng.normal(size=levels) if i < categories else bowl + 0.15 * rng.normal(size=levels)
        return weights[i] * (e - e.mean())[axes[i]]

    pairs = [rng.choice(size, 2, replace=False) for _ in range(size)]
    score = sum(map(effect, range(size))) + 0.5 * sum(effect(i) * effect(j) for i, j in pairs)
    score = np.exp(score / score.std() + 0.05 * rng.normal(size=score.shape))
    choices = tuple(range(levels))
    space = Space(
        [Dimension(f"x{i}", choices=choices, ordered=i >= categories) for i in range(size)]
    )
    ordered = np.sort(score, axis=None)

    def loss(values: Values) -> float:
        return float(score[tuple(values.values())])

    return Problem(space, loss, lambda values: 1.0 + np.searchsorted(ordered, loss(values)))


def _ramp(z: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.geomspace(low, high, len(z))


def _levy(z: np.ndarray) -> float:
    w = 5 * z
    inner = w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * (w[:-1] + 1) + 1) ** 2)
    last = w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)
    return np.sin(np.pi * w[0]) ** 2 + inner.sum() + last


def _zakharov(z: np.ndarray) -> float:
    s = 2.5 * z @ np.arange(1, len(z) + 1)
    return 25 * z @ z + s**2 + s**4


def _tang(z: np.ndarray) -> float:
    x = np.append(8 * z, 0) - 2.903534027771177
    terms = x**4 - 16 * x**2 + 5 * x
    return (terms[:-1] - terms[-1]).sum() / 2


#: Functions of the offset from the optimum, in units of the range. All are 0 there.
SHAPES: dict[str, Callable[[np.ndarray], float]] = {
    "sphere": lambda z: z @ z,
    "ellipsoid": lambda z: _ramp(z, 1, 100) @ z**2,
    "rosenbrock": lambda z: np.sum(
        100 * (4 * z[1:] + 1 - (4 * z[:-1] + 1) ** 2) ** 2 + (4 * z[:-1]) ** 2
    ),
    "ackley": lambda z: (
        20 + np.e - 20 * np.exp(-4 * np.sqrt(np.mean(z**2))) - np.exp(np.cos(40 * np.pi * z).mean())
    ),
    "rastrigin": lambda z: np.sum(100 * z**2 + 10 - 10 * np.cos(20 * np.pi * z)),
    "cusp": lambda z: _ramp(z, 1, 0.05) @ np.abs(z) ** 1.2,
    "cliff": lambda z: _ramp(z, 1, 0.1) @ (np.exp(6 * z) - 6 * z - 1),
    "well": lambda z: 1 - np.exp(-_ramp(z, 8, 0.5) @ z**2),
    "levy": _levy,
    "griewank": lambda z: (
        1 + 10 * z @ z - np.prod(np.cos(200 * z / np.sqrt(np.arange(1, len(z) + 1))))
    ),
    "styblinski-tang": _tang,
    "zakharov": _zakharov,
    "schwefel-1.2": lambda z: np.sum(np.cumsum(z) ** 2),
    "powers": lambda z: np.sqrt(np.sum(np.abs(4 * z) ** np.linspace(2, 6, len(z)))),
    "log-bowl": lambda z: np.log1p(_ramp(z, 30, 1) @ z**2),
    "softplus": lambda z: _ramp(z, 1, 0.1) @ (np.logaddexp(0, 12 * z) - np.log(2) - 6 * z),
    "skewed": lambda z: _ramp(z, 1, 0.2) @ (np.where(z > 0, 5, 1) * z**2),
}

#: Each is "shape dimensions kind". The defaults were settled on these,
PRACTICE = (
    "sphere 20 continuous",
    "ellipsoid 8 rotated",
    "rosenbrock 6 continuous",
    "ackley 10 continuous",
    "rastrigin 5 continuous",
    "cusp 15 continuous",
    "cliff 8 mixed",
    "well 12 mixed",
    "rosenbrock 10 mixed",
    "ellipsoid 10 conditional",
    "cusp 7 conditional",
    "cliff 16 conditional",
)
PRACTICE_GRIDS = ("grid 6 6", "grid 7 3", "grid 8 1")
#: and confirmed on these.
FRESH = (
    "levy 8 continuous",
    "griewank 12 continuous",
    "styblinski-tang 6 continuous",
    "zakharov 5 continuous",
    "schwefel-1.2 10 continuous",
    "powers 20 rotated",
    "log-bowl 9 mixed",
    "softplus 14 mixed",
    "levy 6 mixed",
    "skewed 9 conditional",
    "log-bowl 13 conditional",
    "powers 8 conditional",
)


def function(name: str, seed: int) -> Problem:
    """A shifted shape. In a mixed one, a quarter of the parameters are whole numbers and a
    quarter are categories; a wrong category costs a penalty and moves the optimum of the rest.
    In a conditional one, a choice of three branches each brings parameters of its own."""
    shape, count, kind = name.split()
    size, rng = int(count), np.random.default_rng([seed, *name.encode()])
    quarter = size // 4
    categories = {"mixed": quarter, "conditional": 1}.get(kind, 0)
    options = ("a", "b", "c", "d")[: 3 if kind == "conditional" else 4]
    dimensions = [Dimension(f"c{i}", choices=options, ordered=False) for i in range(categories)]
    for i in range(size - categories):
        if kind == "mixed" and i % 3 == 1:
            dimensions.append(Dimension(f"x{i}", 1, 12, integer=True))
        elif kind == "conditional" and i < 3 * quarter:
            dimensions.append(Dimension(f"x{i}", conditions=(("c0", (options[i % 3],)),)))
        else:
            dimensions.append(Dimension(f"x{i}"))
    numbers = dimensions[categories:]
    optimum = np.array([d.position(d.value(rng.uniform(0.15, 0.85))) for d in numbers])
    turn = np.linalg.qr(rng.normal(size=(size, size)))[0]
    wrongness = [
        dict(zip(options, rng.permutation(len(options)), strict=True)) for _ in range(categories)
    ]
    drift = rng.normal(0, 0.04, (categories, len(numbers)))
    penalty = np.median([SHAPES[shape](rng.random(len(numbers)) - optimum) for _ in range(50)]) / 20

    def loss(values: Values) -> float:
        wrong = np.array([cost[values[f"c{i}"]] for i, cost in enumerate(wrongness)])
        centre = optimum + wrong @ drift
        pairs = zip(numbers, centre, strict=True)
        z = np.array([d.position(values[d.name]) - at for d, at in pairs if d.name in values])
        return float(SHAPES[shape](turn @ z if kind == "rotated" else z) + penalty * wrong.sum())

    return Problem(Space(dimensions), loss, loss)
