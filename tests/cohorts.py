"""Small synthetic cohorts, and each entry's smallest settings."""

from dataclasses import replace

import numpy as np
from PIL import Image

from oncozoo import models
from oncozoo.datasets import Cohort, Images, Table
from oncozoo.datasets.images import read_images

# Options that make an entry quick. An entry that is not listed runs with its defaults.
SMALL = {
    "idl_ccdc": {"epochs": 30, "copies": 1, "tune_epochs": 1},
    "twin_cnn": {"masks": 20, "size": 16, "width": 4, "epochs": 1},
    "aifsdl_pcd": {"masks": 30},
    "cnn_rnn_vote": {"features": 8, "hidden": 4, "epochs": 15},
    "alo_fusion": {"size": 16, "epochs": 1},
}


def of_arrays(y, classes=None, groups=None, **modalities):
    samples = np.array([f"sample-{i:03}" for i in range(len(y))], object)
    groups = samples if groups is None else np.array([f"patient-{g}" for g in groups], object)
    wrapped = {m: Table.of(x) if isinstance(x, np.ndarray) else x for m, x in modalities.items()}
    classes = classes or tuple(f"class {c}" for c in range(max(y) + 1))
    return Cohort(wrapped, samples, groups, np.asarray(y), classes)


def with_outcome(cohort, kind, seed=0):
    """The cohort with a survival or a quantity in place of its classes, or as it is for "classes".

    The higher a patient's class, the earlier the event and the larger the value.
    """
    patient = np.unique(cohort.groups, return_inverse=True)[1]
    noise, leaving = np.random.default_rng(seed).normal(size=(2, len(cohort)))[:, patient]
    severity = cohort.labels + 0.3 * noise
    if kind == "quantity":
        return replace(cohort, labels=100 + 20 * severity, classes=())
    if kind == "survival":
        onset, leaving = 9 * np.exp(-severity), 9 * np.exp(leaving)
        events, time = (onset <= leaving).astype(int), np.minimum(onset, leaving)
        return replace(cohort, labels=events, time=time, classes=("censored", "event"))
    return cohort


def genes(y, rng, signal, width=12):
    x = rng.normal(size=(len(y), width))
    x[np.arange(len(y)), y] += 3 * signal
    x[:, 3:6] += signal * y[:, None]
    x[rng.random(x.shape) < 0.03] = np.nan
    x[:, -1] = 7  # constant
    return Table.of(x, tuple(f"gene{i}" for i in range(width)))


def clinical(y, rng, signal):
    stage = np.array(["low", "middle", "high"], object)[y if signal else rng.permutation(y)]
    stage[rng.random(len(y)) < 0.2] = ""
    age = (60 + 8 * rng.normal(size=(len(y), 1))).astype("float32")
    return Table(age, ("age",), stage[:, None], ("stage",))


def pictures(y, rng, signal, folder, size=48):
    """Noise with stripes and a brightness that follow the class."""
    folder.mkdir(parents=True)
    for i, label in enumerate(y):
        stripes = np.sin(np.arange(size) * (0.3 + label))[:, None, None]
        pixels = 110 + rng.normal(0, 20, (size, size, 3)) + signal * (50 * stripes + 30 * label)
        Image.fromarray(pixels.clip(0, 255).astype("uint8")).save(folder / f"sample-{i:03}.png")
    return Images(tuple((picture,) for picture in read_images(folder).pictures))


def lacking(data, absent):
    if isinstance(data, Images):
        return Images(tuple(() if a else bag for a, bag in zip(absent, data.pictures, strict=True)))
    values, text = data.values.copy(), data.text.copy()
    values[absent], text[absent] = np.nan, ""
    return replace(data, values=values, text=text)


def for_entry(name, folder, samples=48, classes=3, signal=1, seed=0):
    """A cohort with each kind of input that the entry takes. Patients have two samples each.

    Where there are several modalities, some samples lack one.
    """
    rng, about = np.random.default_rng(seed), models.about(name)
    y = np.arange(samples) // 2 % classes
    modalities = {}
    if 1 in about.tables:
        modalities["rna"] = genes(y, rng, signal)
    if 2 in about.tables:
        modalities["clinical"] = clinical(y, rng, signal)
    kinds = ["histology", "mammogram"][: min(1 if modalities else 2, about.images[-1])]
    modalities |= {m: pictures(y, rng, signal, folder / m) for m in kinds}
    if len(modalities) > 1:
        index = np.arange(samples)
        modalities = {
            m: lacking(data, index % 7 == i) for i, (m, data) in enumerate(modalities.items())
        }
    return of_arrays(y, groups=np.arange(samples) // 2, **modalities)
