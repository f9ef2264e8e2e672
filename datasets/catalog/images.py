"""The catalog's image cohorts, built from their owners' layouts.

Their archives' hashes are not known, so none is downloaded: the user is told what to fetch.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from oncozoo.datasets.catalog import citations
from oncozoo.datasets.catalog.record import Archive, Paths, Record
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import copies, mias
from oncozoo.datasets.images.annotations import annotate
from oncozoo.datasets.images.folder import ImageFolder, read_images
from oncozoo.datasets.images.patients import breakhis_class, merge_groups
from oncozoo.datasets.images.pictures import Measured
from oncozoo.datasets.modalities import Images, Picture

Row = tuple[str, str, str, Picture]  # sample, patient, class, picture
_GLAS_MPP = 0.62  # microns per pixel, as its owners state
_TUMOURS = ("benign", "malignant")
_FINDINGS = ("normal", *_TUMOURS)


def _cohort(modality: str, rows: Sequence[Row], classes: tuple[str, ...], *notes: str) -> Cohort:
    samples, patients, labels, pictures = zip(*rows, strict=True)
    images = Images(tuple((picture,) for picture in pictures))
    if unknown := set(labels) - set(classes):
        raise InputError(
            f"{samples[labels.index(min(unknown))]} has the class {min(unknown)!r}, not one of "
            f"{', '.join(classes)}. Unpack the owners' archive again."
        )
    return Cohort(
        {modality: images},
        np.array(samples, object),
        merge_groups(patients, copies(images)),
        np.array([classes.index(label) for label in labels]),
        classes,
        notes=notes,
    )


def _find(root: Path, name: str) -> Path:
    """The owners' archives differ in how many folders they wrap around their files."""
    if highest := min(root.rglob(name), key=lambda path: len(path.parts), default=None):
        return highest
    raise InputError(f"{root} holds no {name}. Unpack the owners' whole archive there.")


def _by_id(folder: ImageFolder, ids: Sequence[str], listing: Path) -> dict[str, Any]:
    pictures = dict(zip(folder.ids, folder.pictures, strict=True))
    if missing := [name for name in ids if name not in pictures]:
        raise InputError(
            f"{listing} lists {missing[0]}, but no single image beside it has that name "
            f"({len(missing)} in all). Unpack the owners' archive again."
        )
    return pictures


def _glas(paths: Paths) -> Cohort:
    listing = _find(paths["images"], "Grade.csv")
    grades = pd.read_csv(listing, dtype=str, skipinitialspace=True).to_numpy()[:, :3]
    folder = read_images(listing.parent)
    pictures = _by_id(folder, list(grades[:, 0]), listing)
    rows = [
        (name, f"glas-{patient}", grade, Measured(pictures[name], _GLAS_MPP))
        for name, patient, grade in grades
    ]
    return _cohort("histology", rows, _TUMOURS, *folder.notes)


def _breakhis(paths: Paths) -> Cohort:
    folder = read_images(_find(paths["images"], "histology_slides"))
    rows = [
        (name, patient, label, picture)
        for name, patient, picture in zip(folder.ids, folder.patients, folder.pictures, strict=True)
        if (label := breakhis_class(name))
    ]
    note = "A patient is a slide number without its letters."
    return _cohort("histology", rows, _TUMOURS, *folder.notes, note)


def _bach(paths: Paths) -> Cohort:
    root = _find(paths["images"], "InSitu").parent
    folder = read_images(root)
    labels = folder.labels or [""] * len(folder.ids)
    rows = [
        (name, name, label.lower(), picture)
        for name, label, picture in zip(folder.ids, labels, folder.pictures, strict=True)
    ]
    note = "The archive names no patients, so scores are by image and may be too high."
    return _cohort(
        "histology", rows, ("normal", "benign", "insitu", "invasive"), *folder.notes, note
    )


def _films(root: Path) -> tuple[list[mias.Finding], dict[str, Picture]]:
    listing = _find(root, "Info.txt")
    findings = mias.read_findings(listing)
    return findings, _by_id(read_images(listing.parent), [f.film for f in findings], listing)


def _mias(paths: Paths) -> Cohort:
    findings, films = _films(paths["images"])
    worst = {f.film: f for f in sorted(findings, key=lambda f: _FINDINGS.index(f.label))}
    rows = [(film, f.patient, f.label, films[film]) for film, f in sorted(worst.items())]
    return _cohort("mammogram", rows, _FINDINGS, "Each film has the class of its worst finding.")


def _mias_annotated(paths: Paths) -> Cohort:
    films = _mias(paths)
    cut, notes = annotate(cast(dict, films.modalities), _find(paths["images"], "Info.txt"))
    labels, classes = np.minimum(films.labels, 1), ("normal", "abnormal")
    return replace(films, modalities=cut, labels=labels, classes=classes, notes=tuple(notes))


def _mias_patches(paths: Paths) -> Cohort:
    findings, films = _films(paths["images"])
    placed = [f for f in findings if f.centre or f.label == "normal"]
    rows = [(f.name, f.patient, f.label, mias.patch(f, films[f.film], findings)) for f in placed]
    return _cohort(
        "mammogram",
        rows,
        _FINDINGS,
        f"One {mias.PATCH} pixel patch per lesion, and one per normal film at a lesion's place.",
        f"Left out {len(findings) - len(placed)} lesions that have no coordinates.",
    )


_GLAS_PAGE = "https://warwick.ac.uk/fac/cross_fac/tia/data/glascontest/"
_MIAS_URL = "http://peipa.essex.ac.uk/pix/mias/all-mias.tar.gz"
_BREAKHIS_URL = "http://www.inf.ufpr.br/vri/databases/BreaKHis_v1.tar.gz"
_BACH_URL = "https://zenodo.org/records/3632035/files/ICIAR2018_BACH_Challenge.zip"

RECORDS = (
    Record(
        "glas",
        "GlaS: colorectal histology, benign or malignant, 165 images of 16 patients",
        citations.GLAS,
        "Research only. A publication must cite both papers.",
        _GLAS_PAGE,
        {"images": Archive("glas", "warwick_qu_dataset_released_2016_07_08.zip", _GLAS_PAGE)},
        _glas,
    ),
    *(
        Record(
            name,
            f"MIAS: {what}, of 161 patients",
            citations.MIAS,
            "Research only, under the MIAS licence in the archive.",
            _MIAS_URL,
            {"images": Archive("mias", "all-mias.tar.gz", _MIAS_URL)},
            build,
        )
        for name, what, build in (
            ("mias", "322 whole mammograms, normal, benign or malignant", _mias),
            (
                "mias_annotated",
                "whole mammograms with outlines, normal or abnormal",
                _mias_annotated,
            ),
            ("mias_patches", "mammogram patches, normal, benign or malignant", _mias_patches),
        )
    ),
    Record(
        "breakhis",
        "BreakHis: breast histology, benign or malignant, at four magnifications",
        citations.BREAKHIS,
        "Treat as research only.",
        _BREAKHIS_URL,
        {"images": Archive("breakhis", "BreaKHis_v1.tar.gz", _BREAKHIS_URL)},
        _breakhis,
    ),
    Record(
        "bach",
        "BACH: breast histology, normal, benign, in situ or invasive, 400 images",
        citations.BACH,
        "CC BY-NC-ND: no commercial use.",
        "https://iciar2018-challenge.grand-challenge.org/",
        {"images": Archive("bach", "ICIAR2018_BACH_Challenge.zip", _BACH_URL)},
        _bach,
    ),
)
