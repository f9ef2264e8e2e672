"""Writes pins.zip from made-up data. Run it from tests/, with OncoZoo 0.1.0 (875f994) installed:

python -m released.make_pins
"""

import contextlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from importlib import resources
from pathlib import Path

import bare
import numpy as np
import pandas as pd
import tifffile
from PIL import Image

import oncozoo
from oncozoo.serving import request
from oncozoo.vision.backbone import by_reference
from released import cases

HERE = Path(__file__).resolve().parent
SAMPLES, NEW_SAMPLES = 36, 4
TILE = 448  # pixels a side of a slide's tile


def blocks(rng, height, width, block, shade=0):
    """Pink squares of `block` pixels a side, which compress well."""
    colours = rng.integers(0, 5, (height // block, width // block, 3)) * 16 + [150, 50 + shade, 130]
    return colours.repeat(block, axis=0).repeat(block, axis=1).astype(np.uint8)


def write_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_tables(folder, grades, rng):
    """Genes and clinical columns that follow the grade, with some values missing."""
    folder.mkdir(parents=True)
    ids = pd.Index([f"s{i}" for i in range(len(grades))], name="sample")
    genes = rng.normal(8, 1, (len(ids), 12)) + np.outer(grades, np.arange(12) < 4)
    genes[rng.random(genes.shape) < 0.03] = np.nan
    pd.DataFrame(genes, ids).add_prefix("g").round(3).to_csv(folder / "rna.csv")
    margins = np.array(["clear", "close", "involved"])[(grades + (rng.random(len(ids)) < 0.3)) % 3]
    clinical = pd.DataFrame({"age": rng.integers(40, 80, len(ids)), "margin": margins}, ids)
    clinical[1:].to_csv(folder / "clinical.csv")  # the first sample lacks this modality
    return ids


def write_training_data(rng):
    grades = np.arange(SAMPLES) // 2 % 3
    ids = write_tables(Path("data"), grades, rng)
    patients = [f"p{i // 2}" for i in range(SAMPLES)]
    labels = np.array(["low", "middle", "high"])[grades]
    pd.DataFrame({"grade": labels, "patient": patients}, ids).to_csv("data/labels.csv")
    for sample, grade in zip(ids, grades, strict=True):
        for modality in cases.IMAGES:
            write_image(Path("data", modality, f"{sample}.png"), blocks(rng, 32, 32, 2, 30 * grade))


def write_new_data(rng):
    """Samples to predict. s0 has a slide of three tiles, and s3 has no mammogram."""
    ids = write_tables(Path("new"), np.arange(NEW_SAMPLES) % 3, rng)
    for i, sample in enumerate(ids):
        if sample != "s0":
            write_image(Path("new/histology", f"{sample}.png"), blocks(rng, 96, 128, 4 * 2**i))
        if sample != "s3":
            write_image(Path("new/mammogram", f"{sample}.png"), blocks(rng, 96, 96, 8)[..., i])
    slide = np.hstack([blocks(rng, TILE, TILE, 16 * 2**i, 30 * i) for i in range(3)])
    with tifffile.TiffWriter("new/histology/s0.tiff") as tiff:
        for step in (1, 4):  # without a pyramid, so small a TIFF is read as one image
            tiff.write(
                slide[::step, ::step],
                tile=(64, 64),
                compression="zlib",
                subfiletype=int(step > 1),
                resolution=(2e4 / step, 2e4 / step),  # half a micron a pixel, at the first level
                resolutionunit="CENTIMETER",
                metadata=None,
            )


def data_for_preset(name, rng):
    """The new images, or tables drawn around the preset's own means."""
    data = {}
    for modality, expected in oncozoo.load(name).inputs.items():
        if expected["kind"] != "table":
            data[modality] = f"new/{modality}"
            continue
        scale, shape = expected["scale"], (NEW_SAMPLES, len(expected["features"]))
        if len(scale["columns"]) > 100:  # genes, which all have much the same range
            values = rng.normal(np.mean(scale["mean"]), np.mean(scale["spread"]), shape)
        else:
            values = rng.integers(0, 2, shape).astype(float)
        watched = (NEW_SAMPLES, len(scale["columns"]))
        values[:, scale["columns"]] = rng.normal(scale["mean"], scale["spread"], watched)
        values[1, ::5] = np.nan
        ids = pd.Index([f"s{i}" for i in range(NEW_SAMPLES)], name="sample")
        data[modality] = f"new/{name}_{modality}.csv"
        pd.DataFrame(values, ids, expected["features"]).to_csv(data[modality], float_format="%.4g")
    return data


def answers(source, data):
    """What a model predicts for the data, a request for it, and its export's answer to that."""
    model = oncozoo.load(source)
    body, _ = request(model, data)
    with tempfile.TemporaryDirectory() as folder:
        version = model.export(folder)
        served = bare.run_in_session(version, bare.feed_of_rest(version, body))
    return {
        "data": data,
        "classes": list(model.classes),
        "predictions": model.predict(data).to_dict("list"),
        "request": body,
        "served_probabilities": served["probabilities"].tolist(),
        "served_labels": [label.decode() for label in served["label"]],
    }


def kill_midway(name):
    """Start a run, and kill it once the second fold's search has finished a batch."""
    folder = Path("stopped", name)
    script = f"import sys; sys.path[0] = {str(HERE.parent)!r}; from released import cases; "
    process = subprocess.Popen([sys.executable, "-c", f"{script}cases.fit({name!r}, '{folder}')"])
    while not any('"end"' in p.read_text() for p in folder.glob("work/fold-1/*/search.jsonl")):
        if process.poll() is not None:
            raise RuntimeError(f"The run {name} ended before it could be killed.")
        time.sleep(0.002)
    process.kill()
    process.wait()


def pin_models(rng):
    expected = {name: answers(name, data_for_preset(name, rng)) for name in oncozoo.presets()}
    for name in cases.COPIED_PRESETS:
        stored = Path(str(resources.files("oncozoo.saved_models")), name)
        shutil.copytree(stored, name, ignore=shutil.ignore_patterns("README.md", "summary.json"))
    for name, (_, data, _) in cases.RUNS.items():
        folder = Path("finished", name)
        cases.fit(name, folder)
        new_data = {modality: path.replace("data/", "new/") for modality, path in data.items()}
        expected[folder.as_posix()] = answers(folder, new_data)
        if name in cases.MODEL_ONLY:
            with by_reference():
                oncozoo.load(folder).save(folder / "model")
            shutil.rmtree(folder / "serving")
            (folder / "report.html").unlink()
    for name in cases.STOPPED_RUNS:
        kill_midway(name)
    return expected


def pin_searches():
    expected = {"keras": cases.search_keras("finished/searches")}
    for name in cases.SEARCHES:
        expected[name] = cases.search_bowl(name, "finished/searches", cases.Bowl()).history()
        with contextlib.suppress(KeyboardInterrupt):
            cases.search_bowl(name, "stopped/searches", cases.Bowl(cases.STOPPED_AFTER_BATCHES))
    return expected


def manual_examples():
    """The Python examples of each page of the installed checkout's manual."""
    pages = sorted(Path(oncozoo.__file__).parents[1].glob("docs/*.md"))
    example = re.compile(r"```python\n(.*?)```", re.DOTALL)
    examples = {page.stem: example.findall(page.read_text(encoding="utf-8")) for page in pages}
    return {page: "\n".join(codes) for page, codes in examples.items() if codes}


def main():
    rng = np.random.default_rng(0)
    (HERE / "manual").mkdir(exist_ok=True)
    for page, code in manual_examples().items():
        (HERE / "manual" / f"{page}.txt").write_text(code, encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_training_data(rng)
        write_new_data(rng)
        Path("models.json").write_text(json.dumps(pin_models(rng)))
        Path("searches.json").write_text(json.dumps(pin_searches()))
        with zipfile.ZipFile(HERE / "pins.zip", "w", zipfile.ZIP_LZMA) as pins:
            for path in sorted(Path().rglob("*")):
                if path.is_file():
                    pins.write(path)


if __name__ == "__main__":
    main()
