"""A cBioPortal study folder: its clinical table, and a modality for each matrix or MAF."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.frames import read_frame, string_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known import cbioportal, maf
from oncozoo.datasets.formats.known.cbioportal import PATIENT
from oncozoo.datasets.formats.numbers import MISSING_NUMBER
from oncozoo.datasets.formats.single_files import Request, clinical_file, read_file
from oncozoo.datasets.opening.text import opened
from oncozoo.datasets.words import counted, listed


def _clinical_files(folder: Path) -> list[Path]:
    files = (clinical_file(folder, level) for level in ("sample", "patient"))
    return list(dict.fromkeys(filter(None, files)))


def is_study(folder: Path) -> bool:
    return bool(_clinical_files(folder))


def _clinical_frame(file: Path, named: frozenset[str]) -> pd.DataFrame:
    frame = string_frame(read_file(file, Request(named)))
    frame = frame.rename(columns=lambda t: t.upper() if t.upper().endswith("_ID") else t)
    if PATIENT not in frame:
        raise InputError(f"{file} has no {PATIENT} column, which cBioPortal requires. Add it.")
    return frame


def read_clinical(folder: Path, named: frozenset[str]) -> Grid:
    """A study's samples, each with its patient's columns unless it is normal tissue."""
    files = _clinical_files(folder)
    if len(files) == 1:
        return read_file(files[0], Request(named))
    samples, patients = (_clinical_frame(file, named) for file in files)
    if (repeats := patients[PATIENT][patients[PATIENT].duplicated()]).size:
        raise InputError(f"{files[1]} has duplicate IDs: {listed(repeats)}. Keep one row of each.")
    inherited = patients.set_index(PATIENT).reindex(samples[PATIENT]).reset_index(drop=True)
    if "SAMPLE_TYPE" in samples:
        inherited[np.array(["normal" in kind.lower() for kind in samples["SAMPLE_TYPE"]])] = ""
    merged = pd.concat([samples, inherited.drop(columns=samples.columns, errors="ignore")], axis=1)
    return cbioportal.state_clinical(read_frame(merged, str(folder), named))


def _sequenced_samples(folder: Path) -> list[str]:
    """The case list of the samples that were sequenced, with a mutation or without."""
    if not (file := folder / "case_lists" / "cases_sequenced.txt").is_file():
        return []
    with opened(file) as text:
        return [x for line in text if line.startswith("case_list_ids:") for x in line[14:].split()]


def _fault(matrix: Grid, known_samples: set[str]) -> str:
    """Why a matrix would stop the reading of the study, or ""."""
    first = 1 + len(matrix.annotations)
    samples, cells = (matrix.header or [])[first:], matrix.cells
    if known_samples.isdisjoint(samples):
        return "none of the study's samples"
    if max(Counter(samples).values()) > 1 or "" in samples:
        return "a sample is repeated or has no ID"
    words = set(cells.texts[cells.is_word & (cells.columns >= first)])
    if any(word.lower() not in MISSING_NUMBER for word in words):
        return "text among the values"
    values = cells.numbers[:, first:]
    extremes = [np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)]
    return "" if np.isfinite(extremes).all() else "infinite values, or none"


def _read_data_file(file: Path, named: frozenset[str], listing: Grid) -> Grid | None:
    """A matrix or a list of mutations. None for other files, which are not read past the header."""
    with opened(file) as text:
        head = text.head()
        header = next((line for line in head if not line.startswith("#")), "")
        keys = names.keys(header.split("\t"))
        if cbioportal.is_matrix(keys):
            return cbioportal.state_matrix(read_text(text, named, "\t"), listing)
        if not maf.is_maf(keys) or "fusion" in keys:
            return None
        mutations = maf.mutation_list(read_text(text, named, "\t", select=maf.select_maf))
    sequenced = [*maf.sequenced_samples(head), *_sequenced_samples(file.parent)]
    return replace(maf.mutation_matrix(mutations, str(file), sequenced), samples=listing)


def read_study(folder: Path, named: frozenset[str]) -> dict[str, Grid]:
    """The clinical table and each matrix, named after its file. No other file stops the study."""
    clinical, clinical_files = read_clinical(folder, named), _clinical_files(folder)
    grids, skipped = {"clinical": clinical}, defaultdict(list)
    listing = read_file(clinical_files[0], Request())
    if not listing.stated.sample:
        raise InputError(f"{listing.name} has no {PATIENT}, which cBioPortal requires. Add it.")
    has_samples = listing.stated.sample != PATIENT
    for file in sorted(folder.rglob("*")):
        if file in clinical_files or not file.is_file() or file.name.startswith("."):
            continue
        name = file.name.removeprefix("data_").partition(".")[0]
        plain, zscores, _ = name.lower().partition("_zscores")
        reason = "neither a matrix nor mutations"
        if file.parent != folder or not file.name.startswith("data_"):
            reason = "not the study's data files"
        elif name in grids or (zscores and plain in map(str.lower, grids)):
            reason = "z-scores or a copy of another file"
        else:
            try:
                if grid := _read_data_file(file, named, listing):
                    # Without a file of samples, only the matrices name them.
                    samples = listing.column(listing.stated.sample) if has_samples else grid.header
                    if not (reason := _fault(grid, set(samples if samples is not None else ()))):
                        grids[name] = grid
                        continue
            except InputError as error:
                reason = str(error).replace(str(file), "it").partition(". ")[0]
        skipped[reason].append(file.relative_to(folder))
    for reason, files in skipped.items():
        clinical.notes.append(f"skipped {counted(len(files), 'file')} ({reason}): {listed(files)}")
    return grids
