"""A folder with an .h5 file of tile features for each slide, as TRIDENT, CLAM and STAMP write it.

TRIDENT and CLAM name the matrix `features`, and give `coords` in pixels at full resolution. STAMP
names it `feats`, stores it as float16, and gives `coords` in microns.
"""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import TileVectors
from oncozoo.datasets.words import counted, listed

SUFFIXES = (".h5", ".hdf5")
MATRICES = ("features", "feats")
THREADS = 2  # one reads while the other hashes


@dataclass(frozen=True, eq=False)
class FeatureFile(TileVectors):
    """One slide's features, which stay on disk."""

    path: Path
    matrix: str
    shape: tuple[int, int]

    @property
    def name(self) -> str:
        return self.path.name

    def read(self, tiles: np.ndarray) -> np.ndarray:
        is_run = len(tiles) == tiles[-1] + 1 - tiles[0]
        with _opened(self.path) as file:
            stored = file[self.matrix]
            # A slide's single vector is one tile, and a batch axis of length 1 may come first.
            rows = slice(tiles[0], tiles[-1] + 1) if is_run else tiles
            first = (0,) * (stored.ndim - 2)
            values = stored[:][None] if stored.ndim == 1 else stored[(*first, rows)]
        with np.errstate(over="ignore"):
            values = values.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise InputError(f"{self.path} has NaN or infinite features. Extract them again.")
        return values

    def positions(self) -> np.ndarray:
        with _opened(self.path) as file:
            coords = file.get("coords")
            if coords is None or coords.size != 2 * len(self):
                return np.zeros((len(self), 2), int)
            return np.rint(coords[()].reshape(-1, 2)).astype(int)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read as HDF5 ({error}). Write it again.") from error


def read_feature_files(files: list[Path], name: str) -> tuple[list[FeatureFile], list[str]]:
    """The slides among these .h5 files, each read once to check it, and notes on the others.

    Raises:
        InputError: None has features, one is damaged, or they are not of one encoder.
    """
    described = {path: _describe(path) for path in files}
    slides = [slide for slide in described.values() if slide is not None and len(slide)]
    if not slides:
        raise InputError(
            f"{name} has no .h5 file with tiles under `features` or `feats`. Give the folder of "
            "features, and not that of the patches' coordinates."
        )
    by_width = {slide.shape[1]: slide for slide in slides}
    if len(by_width) > 1:
        widths = listed(f"{width:,} in {slide.path.name}" for width, slide in by_width.items())
        raise InputError(
            f"{name}: the tiles differ in their number of features: {widths}. Give one encoder's."
        )
    stems = Counter(slide.path.stem for slide in slides)
    if twice := [slide.path for slide in slides if stems[slide.path.stem] > 1]:
        pair = " and ".join(map(str, sorted(twice, key=lambda path: path.stem)[:2]))
        raise InputError(f"{name} has several files for one slide: {pair}. Give one encoder's.")
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(FeatureFile.digest, slides))
    others = [path.name for path, slide in described.items() if slide is None or not len(slide)]
    note = f"Passed over {counted(len(others), '.h5 file')} with no features: {listed(others, 3)}."
    return slides, [note] if others else []


def has_features(path: Path) -> bool:
    """Whether this is an HDF5 file with a matrix of features."""
    return h5py.is_hdf5(path) and _describe(path) is not None


def _describe(path: Path) -> FeatureFile | None:
    with _opened(path) as file:
        matrix = next((key for key in MATRICES if isinstance(file.get(key), h5py.Dataset)), None)
        if matrix is None:
            return None
        shape, kind = file[matrix].shape, file[matrix].dtype.kind
    if kind not in "fiu" or not shape or set(shape[:-2]) - {1}:
        raise InputError(
            f"{path}: `{matrix}` has the shape {shape}. Give numbers, with a row for each tile."
        )
    tiles, width = (1, *shape)[-2:]
    return FeatureFile(path, matrix, (tiles if width else 0, width))
