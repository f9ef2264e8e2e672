"""Whole MIAS films, learned from annotations: how often the top tile is on the lesion.

Usage: python benchmarks/images_films.py. The folds are those of `oncozoo fit twin_cnn --data
mias_annotated`. It takes about three minutes, or half a minute once the films are in the cache.
"""

import tempfile
from pathlib import Path

import numpy as np
from measuring import markdown
from sklearn.metrics import roc_auc_score

import oncozoo
from oncozoo.evaluation.nested import Study, outer_folds
from oncozoo.evaluation.settings import Settings
from oncozoo.learning import tile_scores
from oncozoo.learning.inference import outputs
from oncozoo.vision.lesions import LEAST_COVER
from oncozoo.workflows.stages import make_rows


def main() -> None:
    cohort, entry = oncozoo.datasets.load("mias_annotated"), oncozoo.models.entry("twin_cnn")
    study = Study(entry, make_rows(entry, cohort), Settings("twin_cnn"))
    chances, top, by_chance = np.zeros(len(cohort)), [], []
    for held_out in outer_folds(cohort, study.settings):
        training, test = study.divided(held_out)
        with tempfile.TemporaryDirectory() as work:
            learned = study.learn(training, Path(work))
        test = learned.intake.prepare(test)
        chances[test.samples] = outputs(learned.head, test)["probabilities"][:, 1]
        tiles, scores = tile_scores.of_rows(learned.head, test, "mammogram")
        shows_lesion = tiles.lesions >= LEAST_COVER
        for row in np.flatnonzero(test.truth == 1):
            in_film = tiles.owners == row
            top.append(shows_lesion[in_film][scores[in_film, 1].argmax()])
            by_chance.append(shows_lesion[in_film].mean())
    row = [
        f"{x:.3f}" for x in (roc_auc_score(cohort.labels, chances), *map(np.mean, (top, by_chance)))
    ]
    titles = ["AUC", f"Top tile on the lesion, of {len(top)} abnormal films", "By chance"]
    markdown("Held-out MIAS films", titles, [row])


if __name__ == "__main__":
    main()
