"""From a raw table to a network's input: scaling, mRMR, imputation and discretisation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import keras
import numpy as np

from oncozoo.layers.genes import Discretise, NeighbourFill
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.cnn_rnn_vote.networks import CLINICAL
from oncozoo.preprocessing.imputation import nearest_genes
from oncozoo.preprocessing.mrmr import levels, mrmr
from oncozoo.preprocessing.scaling import standardiser
from oncozoo.preprocessing.tabular import Features

RANGE_STEP = 0.25  # standard deviations


@dataclass(frozen=True)
class SelectedFeatures:
    """One table's features. Selection learns from labels, so each inner fold has its own."""

    features: Features
    preparers: list[keras.Layer]  # per fold, from all z-scores to its finished features
    views: list[np.ndarray]  # per fold, those features for every row

    @classmethod
    def learn(
        cls, rows: Rows, modality: str, count: int, discretise: bool, min_max: bool, job: Job
    ) -> Self:
        features = Features.learn(rows, modality)
        z, y = features.transform(rows, fill=None), rows.outcome.stand_in(rows.targets)
        codes, cut = levels(z)
        picks = np.tile(np.arange(z.shape[1]), (len(rows.folds), 1))
        if z.shape[1] > count:
            # In the table's own order, which for copy number is that along the genome.
            picks = job.remember(
                f"mrmr-{modality}",
                lambda: {
                    "picks": np.sort([mrmr(codes[seen], y[seen], count) for seen, _ in rows.folds])
                },
            )["picks"]
            most_picked = np.argsort(-np.bincount(picks.ravel()), kind="stable")[:count]
            job.record.chosen[modality] = features.names[most_picked].tolist()
        used = np.unique(picks)
        nearest = nearest_genes(z, used)
        preparers = []
        for picked in picks:
            place = np.searchsorted(used, picked)
            layers = [NeighbourFill.holding({k: array[place] for k, array in nearest.items()})]
            if discretise and z.shape[1] > CLINICAL:
                layers.append(Discretise.holding({"cut": cut[picked].astype(int)}))
            elif min_max:
                layers.append(to_unit_range(z[:, picked]))
            preparers.append(keras.Sequential([keras.Input(z.shape[1:]), *layers]))
        return cls(features, preparers, [prepare(z).numpy() for prepare in preparers])

    def keras(self, inputs: Mapping[str, keras.KerasTensor]) -> list[keras.KerasTensor]:
        """The same as `views`, inside a model."""
        z = self.features.keras(inputs, fill=None)
        return [prepare(z) for prepare in self.preparers]


def to_unit_range(z: np.ndarray) -> keras.Layer:
    """Min-max scaling. The ends are rounded outwards, so that neither is one patient's value."""
    low = np.floor(np.nanmin(z, axis=0, initial=0) / RANGE_STEP) * RANGE_STEP
    high = np.ceil(np.nanmax(z, axis=0, initial=0) / RANGE_STEP) * RANGE_STEP
    return standardiser(low, np.maximum(high - low, RANGE_STEP))
