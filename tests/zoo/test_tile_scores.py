"""Each tile's score is the prediction for a bag of that tile alone."""

from dataclasses import dataclass, replace

import cohorts
import keras
import numpy as np

import oncozoo
from oncozoo.datasets import Images
from oncozoo.entry import Entry, make_head, pool
from oncozoo.learning.tile_scores import of_rows
from oncozoo.trained.tile_scores import tile_scores
from oncozoo.vision.encoders import pixel_encoder
from oncozoo.workflows.stages import make_rows


@dataclass(frozen=True)
class Untrained(Entry):
    def encoder(self, modality):
        return pixel_encoder(4)

    def fit(self, rows, job):
        inputs, layers = rows.inputs(), keras.layers
        parts = [
            pool(inputs, m, layers.Flatten()(layers.Rescaling(1 / 255)(inputs[m])))
            for m in rows.images
        ]
        estimate = layers.Dense(2, "softmax")(layers.Concatenate()([*parts, inputs["rna"]]))
        return make_head(inputs, rows.outcome.outputs(estimate))


def test_a_tile_scores_as_a_bag_of_its_own(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(6) % 2
    singles = cohorts.pictures(np.repeat(y, 2), rng, 1, tmp_path / "tiles", size=8)
    bags = Images(tuple(a + b for a, b in zip(*[iter(singles.pictures)] * 2, strict=True)))
    cohort = cohorts.of_arrays(y, rna=rng.normal(size=(6, 3)), slide=bags, film=bags)
    model = oncozoo.train(Untrained(), cohort, verbose=False)
    scored = list(tile_scores(model, model.read(cohort), "slide"))

    alone = cohort.take(np.repeat(np.arange(6), 2))
    modalities = {"rna": alone.modalities["rna"], "slide": singles}
    alone = replace(alone, modalities=modalities, samples=np.array(list("abcdefghijkl"), object))
    expected = model.predict(alone).filter(like="p_").to_numpy()
    assert [item.sample for item in scored] == np.repeat(np.arange(6), 2).tolist()
    assert scored[0].positions.tolist() == [[0, 0]]
    assert np.allclose(np.concatenate([item.scores for item in scored]), expected, atol=1e-5)
    tiles, scores = of_rows(model.head, make_rows(Untrained(), cohort), "slide")
    assert len(tiles) == 12
    assert np.allclose(scores, expected, atol=1e-5)
