"""Finding the columns that a head reads, and how closely its answers follow each of them."""

import keras
import numpy as np

from oncozoo.layers.genes import NeighbourFill
from oncozoo.layers.tables import Columns, OneHotText, Standardize
from oncozoo.learning.graphs import producer
from oncozoo.preprocessing.chunks import chunks


def columns_read(head: keras.Model) -> dict[str, np.ndarray]:
    """Follows a head's outputs back to its inputs' columns.

    Args:
        head: A functional model. A layer of an unknown kind is taken to read all of its input.

    Returns:
        A mask for each input that is a matrix.

    Example:
        >>> x = keras.Input((3,), name="rna")
        >>> head = keras.Model({"rna": x}, Columns.holding({"columns": np.array([2])})(x))
        >>> columns_read(head)["rna"].tolist()
        [False, False, True]
    """
    needed: dict[int, np.ndarray] = {}  # by the id of a tensor
    waiting = [(tensor, slice(None)) for tensor in keras.tree.flatten(head.output)]
    while waiting:
        tensor, columns = waiting.pop()
        is_new, width = id(tensor) not in needed, tensor.shape[1] if tensor.ndim == 2 else 1
        mask = needed.setdefault(id(tensor), np.zeros(width or 1, bool))
        if is_new or not mask[columns].all():
            mask[columns] = True
            waiting += _sources(tensor, mask)
    return {name: needed[id(x)] for name, x in head.input.items() if x.ndim == 2}


def _sources(tensor: keras.KerasTensor, mask: np.ndarray) -> list[tuple]:
    """The tensors, and their columns, from which the marked columns of this one come."""
    layer, inputs = producer(tensor)
    if isinstance(layer, Standardize | Columns | OneHotText):
        return [(inputs[0], np.asarray(layer.columns)[mask])]
    if isinstance(layer, NeighbourFill):
        read = [np.asarray(layer.columns)[mask], np.asarray(layer.neighbours)[mask].ravel()]
        return [(inputs[0], np.concatenate(read))]
    if isinstance(layer, keras.layers.Concatenate) and tensor.ndim == 2 and layer.axis in (1, -1):
        ends = np.cumsum([part.shape[1] for part in inputs])
        return list(zip(inputs, np.split(mask, ends[:-1]), strict=True))
    return [(given, slice(None)) for given in inputs]


def explained_shares(x: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The share of the answers' variance that each column explains alone, beyond chance.

    Args:
        x: A table with NaN for gaps.
        answers: A model's predictions for its rows.

    Returns:
        A share for each column.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(500, 2))
        >>> explained_shares(x, 3 * x[:, :1]).round(1).tolist()
        [1.0, 0.0]
    """
    answers = answers - answers.mean(axis=0)
    shares = np.zeros(x.shape[1])
    for part in chunks(x.shape[1], len(x)):
        known = np.isfinite(x[:, part])
        centred = np.where(known, x[:, part], 0).astype(float)
        centred -= known * centred.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        total = (centred**2).sum(axis=0) * (answers**2).sum()
        shares[part] = ((centred.T @ answers) ** 2).sum(axis=1) / np.maximum(total, 1e-30)
    return np.maximum(shares - 1 / len(x), 0)
