"""Feature selection: the same optimisers, over masks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oncozoo.oracles.neighbours import Folds, NeighbourError
from oncozoo.oracles.optimisers import MASK_OPTIMISERS
from oncozoo.oracles.search import Search
from oncozoo.oracles.space import Space

#: Fitness is ERROR_WEIGHT * error + (1 - ERROR_WEIGHT) * share of the features kept.
ERROR_WEIGHT = 0.99


@dataclass(frozen=True)
class Selection:
    """The best mask found, and the best fitness (lower is better) after each evaluation."""

    mask: np.ndarray
    history: np.ndarray


class MaskSpace(Space):
    """A coordinate above one half keeps its feature. Beyond `cap` of those, only the highest
    are kept; if there is none, the highest one is."""

    def __init__(self, size: int, cap: int) -> None:
        self.size, self.cap = size, cap
        self.owners = np.arange(size)
        self.discrete, self.unordered = np.ones(size, bool), np.zeros(size, bool)

    def configurations(self, points: np.ndarray) -> np.ndarray:
        masks = points > 0.5
        counts = masks.sum(axis=1)
        for row in np.flatnonzero((counts > self.cap) | (counts == 0)):
            keep = self.cap if counts[row] else 1
            masks[row] = False
            masks[row, np.argpartition(-points[row], keep - 1)[:keep]] = True
        return masks

    def keys(self, configurations: np.ndarray) -> list[bytes]:
        return super().keys(np.packbits(configurations, axis=1))

    def features(self, configurations: np.ndarray) -> np.ndarray:
        return configurations.astype(float)

    def walk(self) -> Iterator[np.ndarray]:
        return iter(())


def select_features(
    x: np.ndarray,
    y: np.ndarray,
    folds: Folds,
    optimiser: str = "ciwo",
    evaluations: int = 300,
    max_features: int | None = None,
    seed: int = 0,
    screen: bool = True,
    start: np.ndarray | None = None,
) -> Selection:
    size = x.shape[1]
    error = NeighbourError(np.asarray(x), y, folds)
    space = MaskSpace(size, min(max_features or size, size))
    search = Search(space, MASK_OPTIMISERS[optimiser], evaluations, seed, screen, pool=8)
    best, history = np.zeros(size, bool), [np.inf]
    replay = None if start is None else np.where(start, 0.75, 0.25)[None]
    while search.asked < evaluations:
        points = search.ask(min(10, evaluations - search.asked) if replay is None else 1, replay)
        replay = None
        if not points:
            break
        for number, point in points.items():
            mask = space.configurations(point[None])[0]
            fitness = ERROR_WEIGHT * error(mask) + (1 - ERROR_WEIGHT) * mask.mean()
            search.tell(number, fitness)
            if fitness < history[-1]:
                best = mask
            history.append(min(fitness, history[-1]))
    return Selection(best, np.array(history[1:]))
