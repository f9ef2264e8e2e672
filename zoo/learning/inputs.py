"""The names of a model's inputs. A modality's numbers or images go by its own name."""

import numpy as np

from oncozoo.datasets import Table


def text_name(modality: str) -> str:
    """Of a table's text columns."""
    return f"{modality}_text"


def present_name(modality: str) -> str:
    """Of the (rows, 1) flag that is 1 where a row has the modality. Only a head takes it."""
    return f"{modality}_present"


def owners_name(modality: str) -> str:
    """Of each tile's row. Only a head takes it."""
    return f"{modality}_owners"


def table_arrays(modality: str, table: Table) -> dict[str, np.ndarray]:
    """A table's numbers and its text by input name, if it has any."""
    arrays = {modality: table.values, text_name(modality): table.text}
    return {name: array for name, array in arrays.items() if array.shape[1]}


def present_arrays(modality: str, present: np.ndarray) -> dict[str, np.ndarray]:
    """A mask of the rows that have a modality, as a head takes it."""
    return {present_name(modality): present[:, None].astype(np.float32)}
