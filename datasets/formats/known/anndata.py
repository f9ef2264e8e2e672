"""AnnData, in memory or as an .h5ad file: samples by features in X, described by obs."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.frames import cell_text, read_frame
from oncozoo.datasets.formats.grid import Grid, matrix_grid
from oncozoo.datasets.formats.stated import Stated
from oncozoo.datasets.opening.streams import seekable_file
from oncozoo.datasets.words import listed

SIGNATURE = b"\x89HDF\r\n\x1a\n"
CELL_BYTES = 14  # as X, which may be float64, and twice as float32
_SAMPLE = "obs_names"
_EXPORT = "save a table with adata.to_df().join(adata.obs).to_parquet(FILE)"


def is_anndata(source: Any) -> bool:
    """Told by its attributes, so that the library is not imported for other sources."""
    return all(hasattr(type(source), name) for name in ("obs", "var_names", "layers"))


def _description(obs: pd.DataFrame, name: str, named: frozenset[str]) -> Grid:
    grid = read_frame(obs.rename_axis(_SAMPLE), name, named)
    grid.rows_hold, grid.stated = "samples", Stated(sample=_SAMPLE, clinical=True)
    return grid


def _matrix(values: Any, obs: pd.DataFrame, features: pd.Index, name: str) -> Grid:
    if hasattr(values, "to_memory"):  # a backed sparse matrix
        values = values.to_memory()
    if hasattr(values, "toarray"):
        values = values.astype(np.float32).toarray()
    fields = {str(title): [cell_text(x) for x in column.array] for title, column in obs.items()}
    samples = [cell_text(sample) for sample in obs.index]
    grid = matrix_grid(name, list(map(cell_text, features)), samples, np.asarray(values).T, fields)
    grid.notes.append(f"AnnData, whose samples are described by {listed(fields, 20) or 'nothing'}")
    return grid


def _no_matrix(name: str, layers: Any) -> InputError:
    return InputError(
        f"{name} has no such matrix. Put the values in X, or give a file's layer as FILE:LAYER. "
        f"Its layers: {listed(layers) or 'none'}."
    )


def read_anndata(data: Any, name: str, named: frozenset[str], with_values: bool) -> Grid:
    """X under the columns of obs or, without values, obs alone."""
    if not with_values:
        return _description(data.obs, name, named)
    if data.X is None:
        raise _no_matrix(name, data.layers)
    limits.check_cells(name, data.n_obs * data.n_vars, CELL_BYTES)
    return _matrix(data.X, data.obs, data.var_names, name)


def read_h5ad(path: Path, named: frozenset[str], with_values: bool, layer: str) -> Grid:
    """The same from a file, of which only obs, var and one matrix are read."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError as error:
        raise InputError(
            f"{path} is an HDF5 file. To read AnnData, run pip install 'oncozoo[anndata]', or "
            f"{_EXPORT}."
        ) from error

    def frame(group: Any) -> pd.DataFrame:
        columns = read_elem(group)  # a mapping, if the file does not say that it is a frame
        return pd.DataFrame(columns).set_index("_index") if isinstance(columns, dict) else columns

    try:
        with seekable_file(path) as file, h5py.File(file) as store, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about older versions of the format
            obs, features = frame(store["obs"]), frame(store["var"]).index
            if not with_values:
                return _description(obs, str(path), named)
            if (key := f"layers/{layer}" if layer else "X") not in store:
                raise _no_matrix(str(path), store.get("layers", ()))
            limits.check_cells(str(path), len(obs) * len(features), CELL_BYTES)
            return _matrix(read_elem(store[key]), obs, features, str(path))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # anndata's errors share no class
        raise InputError(
            f"{path} is an HDF5 file, but not a whole AnnData of version 0.7 or later. Write it "
            f"again with adata.write_h5ad(FILE), or {_EXPORT}."
        ) from error
