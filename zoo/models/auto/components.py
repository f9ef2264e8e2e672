"""The principal components of tile features, which all members that pool tiles work on."""

from dataclasses import dataclass
from typing import Any, Self

import keras
import numpy as np

from oncozoo.layers.genes import Project
from oncozoo.learning.pooling import HeldBags
from oncozoo.learning.tiles import Tiles
from oncozoo.preprocessing.pca import principal_axes
from oncozoo.preprocessing.tabular import scaler

COMPONENTS = 128
TILES_PER_COMPONENT = 2  # at least, so that no axis is a single tile
# A component is divided by the root of its variance plus this, counted in single features. So the
# few large ones, which often show stain and scanner, do not drown the rest.
DAMPING = 3.0
CELLS_FOR_AXES = 2**23  # of the tiles that the axes are learned from: 32 MB
TILES_HELD = 2**19  # of all training bags together: 256 MB of components
TILES_PER_READ = 4096


@dataclass(frozen=True)
class Components:
    """From a tile's features to damped components, whose mean variance is 1."""

    standardise: keras.Layer
    project: keras.Layer

    @classmethod
    def learn(cls, tiles: Tiles, seed: int) -> Self:
        """From a sample of the tiles of rows that each have some."""
        width, bags = tiles.bags.values.shape[1], tiles.owners[-1] + 1
        sample = tiles.sampled(max(1, CELLS_FOR_AXES // width // bags), seed)
        features = sample.encoded()
        standardise = scaler(features, groups=sample.groups)
        z = standardise(features).numpy()
        state = principal_axes(z, max(1, min(COMPONENTS, len(z) // TILES_PER_COMPONENT)))
        variances = (z @ state["axes"]).var(axis=0)
        damped = variances / (variances + DAMPING)
        state["axes"] /= np.sqrt((variances + DAMPING) * (damped.mean() or 1))
        return cls(standardise, Project.holding(state))

    def __call__(self, features: Any) -> Any:
        return self.project(self.standardise(features))

    def held(self, tiles: Tiles, seed: int) -> HeldBags:
        """Those of as many of each bag's tiles as there is room for."""
        tiles = tiles.sampled(max(1, TILES_HELD // (tiles.owners[-1] + 1)), seed)
        held = np.empty((len(tiles), self.project.axes.shape[1]), np.float32)
        for start in range(0, len(tiles), TILES_PER_READ):
            part = slice(start, start + TILES_PER_READ)
            held[part] = self(tiles.take(part).encoded())
        return HeldBags(held, np.bincount(tiles.owners))
