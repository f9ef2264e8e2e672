"""The members that look at single tiles: networks under each pooling, and ridge models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress

import keras
import numpy as np
from scipy import optimize

from oncozoo.entry import Inputs, pool
from oncozoo.layers.bags import LogSumExpPooling
from oncozoo.layers.genes import Project
from oncozoo.layers.tile_networks import TileNetworks, Waves
from oncozoo.learning.folds import out_of_fold
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.linear import Tuned, tune
from oncozoo.learning.pooling import POOLINGS, HeldBags, PoolingSearch, Weights, pooling_layer
from oncozoo.learning.ridge import averaged_ridge
from oncozoo.learning.rows import Rows
from oncozoo.models.auto.components import Components
from oncozoo.models.auto.extremes import directions, soft_maxima
from oncozoo.outcomes import SingleScore

FEWEST_BAGS = 10  # with several tiles; fewer cannot teach a pooling
# Shares of a modality's weight, before any evidence. The rest stays with the models of its means.
NETWORKS, KERNELS, EXTREMES = 0.2, 0.5, 0.1
KERNEL_ON_MEAN = "kernel on the mean"
TRIALS, BATCH = 6, 4  # two candidates for each pooling; so many are drawn and trained at a time
# A member is left out if it gains under this share of the best one's log-likelihood, and that lead
# is too large to be chance.
LEAST_GAIN, CLEAR_LEAD = 0.5, 10.0
FREQUENCIES = 1024  # they give a kernel to within about 0.02

Pool = Callable[..., keras.KerasTensor]  # `entry.pool` for one modality


@dataclass(frozen=True)
class Member:
    """A model of one modality's bags. Its evidence adds to the null model's scores."""

    name: str
    share: float  # of its modality's expected weight
    evidence: np.ndarray  # of each row that has a bag, from the inner fold that did not see it
    keras: Callable[[keras.KerasTensor, Pool], keras.KerasTensor]  # from the tiles' components


@dataclass(frozen=True)
class PooledMembers:
    """The members of all modalities. A row without the modality gets no evidence from them."""

    evidence: dict[str, np.ndarray] = field(default_factory=dict)  # of all rows, by member
    by_modality: dict[str, tuple[Components, dict[str, Member]]] = field(default_factory=dict)

    def sharing(self, expected: dict[str, float]) -> dict[str, float]:
        """The other members' expected weights, with a part passed on to these, which follow them.

        It comes from the ridge on the same modality or, where there is none, from all.
        """
        expected, others = dict(expected), list(expected)
        for m, (_, named) in self.by_modality.items():
            givers = [f"ridge on {m}"] if f"ridge on {m}" in others else others
            total = sum(expected[name] for name in givers)
            rest = max(0, 1 - sum(member.share for member in named.values()))
            expected |= {name: rest * expected[name] for name in givers}
            expected |= {name: total * member.share for name, member in named.items()}
        return expected

    def added(
        self, scores: keras.KerasTensor, inputs: Inputs, weight: dict[str, float]
    ) -> keras.KerasTensor:
        """The scores plus each member's weighted evidence, inside the head."""
        for m, (components, named) in self.by_modality.items():
            tiles, pool_tiles = components(inputs[m]), partial(pool, inputs, m)
            if terms := [
                keras.layers.Rescaling(weight[name])(member.keras(tiles, pool_tiles))
                for name, member in named.items()
                if weight[name] > 0
            ]:
                scores = scores + sum(terms[1:], terms[0]) * inputs[present_name(m)]
        return scores


def members(rows: Rows, job: Job, null: np.ndarray) -> PooledMembers:
    """The members of each modality, unless its bags are single images."""
    pooled = PooledMembers()
    for number, m in enumerate(rows.images):
        having = rows.having(m)
        tiles = having.tiles(m)
        if (np.bincount(tiles.owners) > 1).sum() < FEWEST_BAGS or not having.can_hold_out:
            continue
        stage = f"pooling-{number}" if number else "pooling"
        job.status(stage)
        seed = job.seed_for(stage)
        components = Components.learn(tiles, seed)
        bags = components.held(tiles, seed)
        search = PoolingSearch(bags, having.targets, having.folds, rows.outcome, null, seed)
        trained = [*networks(search, stage, job), *kernels(bags, having, null, seed)]
        trained.append(extreme_tiles(bags, having, null))
        named = {f"{each.name} of {m}": each for each in useful(trained, having, null)}
        pooled.by_modality[m] = components, named
        for name, member in named.items():
            pooled.evidence[name] = np.zeros((len(rows), rows.outcome.units))
            pooled.evidence[name][rows.present(m)] = member.evidence
    return pooled


def useful(trained: list[Member], rows: Rows, null: np.ndarray) -> list[Member]:
    """The members, less those that explain far less than the best one out of fold.

    Where a few tiles decide, the others see mostly what differs between patients and stains.
    Stacking would keep a little of each, and a new patient's stain would then move the answer.
    """

    def loss(slope: float, member: Member) -> float:
        return rows.outcome.loss_and_gradient(null + slope * member.evidence, rows.targets)[0]

    lowest = [optimize.minimize_scalar(loss, bounds=(0, 2), args=(each,)).fun for each in trained]
    gains = loss(0, trained[0]) - np.array(lowest)
    is_useful = (gains >= LEAST_GAIN * gains.max()) | (gains.max() - gains < CLEAR_LEAD)
    kept = list(compress(trained, is_useful))
    # If the bags' means tell nothing here, the other models of those means get no share either.
    means_tell = any(each.name == KERNEL_ON_MEAN for each in kept)
    factor = (NETWORKS + KERNELS + EXTREMES if means_tell else 1) / sum(each.share for each in kept)
    return [replace(each, share=factor * each.share) for each in kept]


def networks(search: PoolingSearch, stage: str, job: Job) -> Iterator[Member]:
    """The best candidate of a search, and the other poolings under its penalty."""
    folds = len(search.folds)
    best = job.search(stage, search, oracle="evolution", trials=TRIALS, networks=folds, batch=BATCH)

    def build(
        pooling: str, weights: Weights, tiles: keras.KerasTensor, pool: Pool
    ) -> keras.KerasTensor:
        pooled = pool(TileNetworks.holding(weights)(tiles), pooling_layer(pooling, folds))
        by_fold = keras.layers.Reshape((folds, search.outcome.units))(pooled)
        return keras.layers.GlobalAveragePooling1D()(by_fold)

    for pooling in POOLINGS:
        weights = search.train(pooling, [best["l2"]])
        job.record.fits += folds
        evidence = search.held_out(pooling, weights)[0]
        yield Member(
            f"{pooling} pooling",
            NETWORKS / len(POOLINGS),
            evidence,
            partial(build, pooling, weights),
        )


def kernels(bags: HeldBags, rows: Rows, null: np.ndarray, seed: int) -> Iterator[Member]:
    """Ridge models with a Gaussian kernel: between the tiles of two bags, and between their means.

    The kernel is as wide as the root mean square distance of a tile, or of a mean, from the centre.
    """
    normal = np.random.default_rng(seed).normal(size=(bags.tiles.shape[1], FREQUENCIES))

    of_tile = Waves.holding({"frequencies": normal / np.sqrt(len(normal))})
    evidence, on_tiles = ridge(bags.means(of_tile), rows, null)
    yield Member(
        "kernel on the tiles",
        KERNELS / 2,
        evidence,
        lambda tiles, pool: pool(on_tiles(of_tile(tiles))),
    )
    means = bags.means(lambda tiles: tiles)
    of_mean = Waves.holding({"frequencies": normal / (np.sqrt(means.var(axis=0).sum()) or 1)})
    evidence, on_means = ridge(of_mean(means).numpy(), rows, null)
    yield Member(
        KERNEL_ON_MEAN,
        KERNELS / 2,
        evidence,
        lambda tiles, pool: on_means(of_mean(pool(tiles))),
    )


def extreme_tiles(bags: HeldBags, rows: Rows, null: np.ndarray) -> Member:
    """A ridge model on soft maxima. It learns from those of bags that their direction never saw."""
    means, covariance = bags.means(lambda tiles: tiles), bags.tiles.T @ bags.tiles / len(bags.tiles)
    folds = rows.folds
    axes = [directions(means[seen], covariance, rows.take(seen)) for seen, _ in folds]
    by_fold = list(map(partial(soft_maxima, bags), (held for _, held in folds), axes))
    evidence, on_maxima = ridge(out_of_fold(by_fold, folds), rows, null)
    scores = Project.holding({"centre": np.zeros(len(covariance)), "axes": np.mean(axes, axis=0)})
    return Member(
        "extreme tiles",
        EXTREMES,
        evidence,
        lambda tiles, pool: on_maxima(pool(scores(tiles), LogSumExpPooling())),
    )


def ridge(x: np.ndarray, rows: Rows, null: np.ndarray) -> tuple[np.ndarray, keras.Layer]:
    """A ridge model's evidence out of fold, and the layer that gives its evidence."""
    centre, scale = x.mean(axis=0), np.sqrt(x.var(axis=0).mean()) or 1
    tuned = outcome_ridge((x - centre) / scale, rows)
    kernel, dense = tuned.model.kernel / scale, keras.layers.Dense(len(null))
    dense.build(x.shape)
    dense.set_weights([kernel, tuned.model.bias - centre @ kernel - null])
    return tuned.held_out - null, dense


def outcome_ridge(x: np.ndarray, rows: Rows) -> Tuned:
    """The ridge model that `auto` uses for this outcome, on centred columns that are all alike."""
    if not isinstance(rows.outcome, SingleScore):
        return tune(x, rows)
    factors = np.full(x.shape[1], x.shape[1] ** -0.5)
    likelihood = rows.outcome.likelihood(rows.targets)
    return averaged_ridge(x, np.zeros(x.shape[1], bool), lambda *_: factors, likelihood, rows.folds)
