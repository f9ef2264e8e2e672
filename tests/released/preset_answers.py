"""Each table preset's answers to made-up rows. After a rebuild, run from tests/:

python -m released.preset_answers
"""

import json
from pathlib import Path

import numpy as np

import oncozoo
from oncozoo.datasets import Cohort, Table
from oncozoo.storage.presets import preset_recipes

PATH = Path(__file__).with_suffix(".json")
IMAGE_PRESETS = ("idl_ccdc_glas", "twin_cnn_breast", "twin_cnn_mias")
NAMES = [name for name in preset_recipes() if name not in IMAGE_PRESETS]
ROWS = 3


def answers(name):
    """The prediction, withheld or not, for rows drawn around the preset's own means."""
    model, rng, tables = oncozoo.load(name), np.random.RandomState(0), {}
    for m, given in model.inputs.items():
        scale, values = given["scale"], np.ones((ROWS, len(given["features"])))
        values *= np.median(scale["mean"]) if values.shape[1] > 100 else 1
        noise = rng.normal(size=(ROWS, len(scale["columns"])))
        values[:, scale["columns"]] = scale["mean"] + noise * scale["spread"] / 2
        values[1, ::5] = np.nan
        tables[m] = Table.of(values, tuple(given["features"]))
    samples = np.array([f"s{i}" for i in range(ROWS)], object)
    cohort = Cohort(tables, samples, samples, np.full(ROWS, -1), ())
    prediction, reasons = model.answers(model.read(cohort))
    return {"prediction": prediction.round(6).tolist(), "withheld": (reasons != "").tolist()}


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(answers(name))}" for name in NAMES]
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
