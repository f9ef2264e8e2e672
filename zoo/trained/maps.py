"""Writing where in each slide or film a model finds what it predicts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import Cohort, Images
from oncozoo.datasets.images.pictures import Still
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.serving.schema import WITHHELD
from oncozoo.storage.presets import Location
from oncozoo.storage.spreadsheets import to_csv
from oncozoo.trained.masks import file_stems, write_masks
from oncozoo.trained.model import Model
from oncozoo.trained.tile_scores import TileScores, tile_scores
from oncozoo.vision import gradcam, maps
from oncozoo.vision.findings import heat_of, mapped


def predict_with_maps(
    model: Model, data: Any, folder: Location, align: bool = False, **reading: Any
) -> pd.DataFrame:
    """Predicts, and writes each picture's mask and, if it is answered, its map and tiles' scores.

    Args:
        model: A model that takes pictures or tile features.
        data: As for `Model.predict`.
        folder: A new or empty folder for the files.
        align: As for `Model.predict`.
        **reading: Its `platform` and `mpp`.

    Returns:
        What `Model.predict` does.

    Example:
        >>> import tempfile, oncozoo
        >>> from PIL import Image
        >>> with tempfile.TemporaryDirectory() as root:
        ...     Image.new("RGB", (2000, 2000), "pink").save(glass := Path(root, "glass.png"))
        ...     _ = predict_with_maps(oncozoo.load("idl_ccdc_glas"), glass, Path(root, "maps"))
        ...     len(list(Path(root, "maps").glob("glass.*.png")))
        1
    """
    cohort, folder = model.read(data, **reading), Path(folder).expanduser()
    write_masks(cohort, folder)
    model = model.aligned(cohort) if align else model
    predictions = model.predict(cohort)
    answered = predictions.loc[predictions[WITHHELD] == "", "sample"]
    _write_maps(model, cohort, np.flatnonzero(np.isin(cohort.samples, answered)), folder)
    return predictions


def _write_maps(model: Model, cohort: Cohort, samples: np.ndarray, folder: Path) -> None:
    names, answered = file_stems(cohort), cohort.take(samples)
    for m, images in answered.modalities.items():
        if isinstance(images, Images) and m in model.head.input:
            for scored in tile_scores(model, answered, m):
                place = [p is scored.picture for p in images.pictures[scored.sample]].index(True)
                for suffix, content in _files(model, m, scored):
                    name = names[m, samples[scored.sample], place]
                    (folder / f"{name}{suffix}").write_bytes(content)


def geojson(tiles: pd.DataFrame, colours: np.ndarray) -> str:
    """Tiles as QuPath imports them: in pixels from the top left, with scores as measurements."""
    scores = tiles.drop(columns=["x", "y", "side"]).select_dtypes("number").round(5)
    squares = tiles[["x", "y", "side"]].to_numpy().tolist()
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [
                    [[x, y], [x + side, y], [x + side, y + side], [x, y + side], [x, y]]
                ],
            },
            "properties": {
                "objectType": "tile",
                "color": colour,
                # QuPath reads this form in every version, and a mapping only from 0.4.
                "measurements": [{"name": name, "value": value} for name, value in row.items()],
            },
        }
        for (x, y, side), colour, row in zip(
            squares, colours.tolist(), scores.to_dict("records"), strict=True
        )
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def _files(model: Model, modality: str, scored: TileScores) -> Iterator[tuple[str, bytes]]:
    """The suffix and content of each of one picture's files."""
    picture, (x, y) = scored.picture, scored.positions.T
    if isinstance(picture, Still):
        column = int(mapped(model.outcome, scored.scores)[0].nonzero()[0][-1])
        yield ".map.png", gradcam.explain(model.keras, modality, next(picture.tiles()), column)
        return
    side = {"side": picture.span} if isinstance(picture, Tiled) else {}
    tiles = pd.DataFrame(
        {"x": x, "y": y, **side, **model.outcome.columns(scored.scores.astype(float))}
    )
    yield ".tiles.csv", to_csv(tiles).encode()
    if isinstance(picture, Tiled):
        heat = heat_of(model.outcome, scored.positions, scored.scores)
        yield ".map.png", maps.heat_map(picture, heat)
        yield ".geojson", geojson(tiles, maps.COLOURS(heat.shares(), bytes=True)[:, :3]).encode()
