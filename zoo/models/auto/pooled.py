"""The members that score single tiles and pool them: by mean, log-sum-exp and gated attention."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.entry import Inputs, pool
from oncozoo.layers.genes import Project
from oncozoo.layers.tile_networks import TileNetworks
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.pooling import POOLINGS, HeldBags, PoolingSearch, Weights, pooling_layer
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Tiles
from oncozoo.preprocessing.pca import principal_axes
from oncozoo.preprocessing.tabular import scaler

FEWEST_BAGS = 10  # with several tiles; fewer cannot teach a pooling
COMPONENTS = 64  # of a tile's features, that the networks see
TILES_PER_COMPONENT = 4  # at least, so that no axis is a single tile
CELLS_FOR_AXES = 2**24  # of the tiles that the components are learned from: 64 MB
TILES_HELD = 2**20  # of all training bags together: 256 MB of components
TILES_PER_READ = 4096
TRIALS = 4


@dataclass(frozen=True)
class Networks:
    """A tile network for each inner fold."""

    modality: str
    pooling: str
    weights: Weights

    def keras(self, inputs: Inputs, components: keras.KerasTensor) -> keras.KerasTensor:
        """Their mean evidence, which is 0 for a row without the modality."""
        count, _, units = self.weights["score"].shape
        per_tile = TileNetworks.holding(self.weights)(components)
        pooled = pool(inputs, self.modality, per_tile, pooling_layer(self.pooling, count))
        mean = keras.layers.GlobalAveragePooling1D()(keras.layers.Reshape((count, units))(pooled))
        return keras.layers.Multiply()([mean, inputs[present_name(self.modality)]])


@dataclass(frozen=True)
class PooledMembers:
    """The members of all bag modalities. Their evidence adds to the null model's scores."""

    evidence: dict[str, np.ndarray]  # by name: each row's, from the fold that did not see it
    networks: dict[str, Networks]
    reducers: dict[str, Callable]  # by modality

    def added(
        self, scores: keras.KerasTensor, inputs: Inputs, weight: dict[str, float]
    ) -> keras.KerasTensor:
        """The scores plus each member's weighted evidence, inside the head."""
        components = {m: reduce(inputs[m]) for m, reduce in self.reducers.items()}
        terms = [
            keras.layers.Rescaling(weight[name])(each.keras(inputs, components[each.modality]))
            for name, each in self.networks.items()
            if weight[name] > 0
        ]
        return keras.layers.Add()([scores, *terms]) if terms else scores


def members(rows: Rows, job: Job, null: np.ndarray) -> PooledMembers:
    """A member for each pooling of each modality, unless its bags are single images."""
    pooled = PooledMembers({}, {}, {})
    for number, modality in enumerate(rows.images):
        having = rows.having(modality)
        tiles = having.tiles(modality)
        if (np.bincount(tiles.owners) > 1).sum() < FEWEST_BAGS or not having.can_hold_out:
            continue
        stage = f"pooling-{number}" if number else "pooling"
        job.status(stage)
        seed = job.seed_for(stage)
        reduce = pooled.reducers[modality] = reducer(tiles, seed)
        search = PoolingSearch(
            held_bags(tiles, reduce, seed), having.targets, having.folds, rows.outcome, null, seed
        )
        folds = len(search.folds)
        best = job.search(stage, search, oracle="evolution", trials=TRIALS, networks=folds)
        for pooling in POOLINGS:
            name, weights = f"{pooling} pooling of {modality}", search.train(pooling, [best["l2"]])
            job.record.fits += folds
            pooled.evidence[name] = np.zeros((len(rows), rows.outcome.units))
            pooled.evidence[name][rows.present(modality)] = search.held_out(pooling, weights)[0]
            pooled.networks[name] = Networks(modality, pooling, weights)
    return pooled


def reducer(tiles: Tiles, seed: int) -> Callable:
    """Learns the layers from a tile's features to its principal components, of mean variance 1."""
    width = tiles.take(slice(1)).encoded().shape[1]
    sample = tiles.sampled(max(1, CELLS_FOR_AXES // width // (tiles.owners[-1] + 1)), seed)
    features = sample.encoded()
    standardise = scaler(features, groups=sample.groups)
    z = standardise(features).numpy()
    state = principal_axes(z, max(1, min(COMPONENTS, len(z) // TILES_PER_COMPONENT)))
    state["axes"] /= ((z - state["centre"]) @ state["axes"]).std() or 1
    project = Project.holding(state)
    return lambda x: project(standardise(x))


def held_bags(tiles: Tiles, reduce: Callable, seed: int) -> HeldBags:
    """The components of as many of each bag's tiles as there is room for."""
    tiles = tiles.sampled(max(1, TILES_HELD // (tiles.owners[-1] + 1)), seed)
    parts = [
        reduce(tiles.take(slice(start, start + TILES_PER_READ)).encoded()).numpy()
        for start in range(0, len(tiles), TILES_PER_READ)
    ]
    return HeldBags(np.concatenate(parts), np.bincount(tiles.owners))
