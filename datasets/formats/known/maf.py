"""Lists of mutations in the Mutation Annotation Format, as samples by mutated genes."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from oncozoo.datasets import limits, names
from oncozoo.datasets.formats.grid import Grid, matrix_grid
from oncozoo.datasets.formats.selection import Row, Selection
from oncozoo.datasets.words import counted

_GENE, _SAMPLE, _KIND = "hugo_symbol", "tumor_sample_barcode", "variant_classification"
# The classes that change no protein. cBioPortal leaves out the same ones, and keeps RNA genes.
_SILENT = r"(?i)silent|intron|igr|[35]'?(utr|flank)"
_MOST_COLUMNS = 500  # annotators write a few hundred; a wider header is not searched
_NO_GENE = ("", "Unknown")  # the specification's word for a variant between genes


def is_maf(header_keys: Iterable[str]) -> bool:
    return {_GENE, _SAMPLE}.issubset(header_keys)


def select_maf(header: Row, first_rows: list[Row]) -> Selection | None:
    """Three columns of more than a hundred."""
    if not is_maf(keys := names.keys(header[:_MOST_COLUMNS])):
        return None
    columns = sorted(keys.index(key) for key in (_GENE, _SAMPLE, _KIND) if key in keys)
    return Selection(columns, [header[j] for j in columns])


def sequenced_samples(head: Iterable[str]) -> list[str]:
    """The samples of cBioPortal's comment line, which lists those without a mutation too."""
    matches = (re.match(r"#\s*sequenced_samples:(.*)", line, re.IGNORECASE) for line in head)
    return [sample for match in matches if match for sample in match[1].split()]


def mutation_list(grid: Grid) -> pd.DataFrame:
    """Each mutation's sample and gene, and whether it counts."""
    keys, cells = grid.header_keys, grid.cells
    genes = cells.text(keys.index(_GENE))
    counts = ~pd.Index(genes).isin(_NO_GENE)
    if _KIND in keys:
        counts &= ~names.matches(cells.text(keys.index(_KIND)), _SILENT)
    samples = cells.verbatim(keys.index(_SAMPLE))
    return pd.DataFrame({"sample": samples, "gene": genes, "counts": counts})


def mutation_matrix(
    mutations: pd.DataFrame,
    name: str,
    sequenced: Sequence[str] = (),
    fields: Mapping[str, Sequence[str]] | None = None,
) -> Grid:
    """1 where a sample has a mutation that counts in a gene, and 0 elsewhere.

    The samples in `sequenced` come first, and `fields` describes them.
    """
    samples = pd.Index(list(dict.fromkeys([*sequenced, *mutations["sample"]])), dtype=object)
    samples = samples[samples != ""]
    counting = mutations[mutations["counts"] & (mutations["sample"] != "")]
    spellings = sorted(set(counting["gene"]), reverse=True)
    keys = dict(zip(spellings, names.keys(spellings), strict=True))
    usual = {keys[gene]: gene for gene in spellings}  # Tp53 is TP53, which sorts first
    rows, genes = pd.factorize(counting["gene"].map(keys).map(usual), sort=True)
    limits.check_cells(name, len(genes) * len(samples))
    is_mutated = np.zeros((len(genes), len(samples)), bool)
    is_mutated[rows, samples.get_indexer(counting["sample"])] = True
    grid = matrix_grid(name, list(genes), list(samples), is_mutated, fields)
    grid.unlisted_value = 0.0
    grid.notes.append(f"a list of {counted(len(counting), 'mutation')}, as 1 for a mutated gene")
    if skipped := len(mutations) - len(counting):
        grid.notes.append(f"skipped {counted(skipped, 'silent or non-coding variant')}")
    return grid
