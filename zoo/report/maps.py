"""Held-out slides and films, with their maps and their top tiles."""

import io
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from oncozoo.datasets import Cohort, Images
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.evaluation import results
from oncozoo.outcomes import Outcome
from oncozoo.report.figures import image
from oncozoo.vision import maps
from oncozoo.vision.findings import heat_of

SHOWN = 6  # cases: each reads a picture's overview, and adds about 60 KB to the page
TOP_TILES = 4
SIDE, TILE_SIDE = 640, 112  # pixels, about what the page gives each


class Case(NamedTuple):
    sample: int
    truth: str
    heat_map: Markup
    top_tiles: list[Markup]


def held_out_cases(cohort: Cohort, outcome: Outcome, folds: results.Results) -> list[Case]:
    """The pictures that the folds mapped, taken from each fold in turn."""
    ranked = [(rank, case) for fold in folds for rank, case in enumerate(fold.maps)]
    truths = outcome.truth_columns(outcome.truth(cohort))
    cases = []
    for _, case in sorted(ranked, key=lambda pair: pair[0])[:SHOWN]:
        images = cohort.modalities[case.modality]
        assert isinstance(images, Images)
        picture = images.pictures[case.sample][case.picture]
        assert isinstance(picture, Tiled)
        heat = heat_of(outcome, np.array(case.positions), np.array(case.scores))
        tiles = []
        for tile in maps.top_tiles(picture, heat, TOP_TILES, TILE_SIDE):
            tile.save(buffer := io.BytesIO(), "JPEG", quality=85)
            tiles.append(image(buffer.getvalue(), "jpeg", "A top tile"))
        drawn = image(maps.heat_map(picture, heat, SIDE, "jpeg"), "jpeg", heat.title)
        truth = ", ".join(_said(name, column[case.sample]) for name, column in truths.items())
        cases.append(Case(case.sample, truth, drawn, tiles))
    return cases


def _said(name: str, value: object) -> str:
    return f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
