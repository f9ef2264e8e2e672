"""Find the columns of one table that hold the features of another."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.genes.hgnc import Route, look_up
from oncozoo.datasets.genes.platforms import Platform
from oncozoo.datasets.modalities import Table

Matches = list[list[int]]  # for each feature, the columns that hold it

GENE_SHARE = 0.5  # of a list's names must be genes', for it to be matched by gene
_NAMES_SAMPLED = 200  # to tell whether they are


def are_genes(titles: Sequence[str]) -> bool:
    sampled = titles[:: 1 + len(titles) // _NAMES_SAMPLED]
    return bool(len(titles)) and bool((look_up(sampled)[1] != Route.NONE).mean() >= GENE_SHARE)


def match_features(
    wanted: Sequence[str], titles: Sequence[str], platform: Platform | None = None
) -> Matches:
    """For each wanted feature, the positions of the titles that stand for it.

    The exact name comes first, then the only name that differs in letter case and punctuation,
    then the surest other name of the same gene. Only probes give several positions.

    Args:
        wanted: The features' names.
        titles: The names of the columns at hand.
        platform: The array whose probes the titles are, if they are.

    Returns:
        A list for each feature, which is empty if no column holds it.

    Example:
        >>> match_features(["TP53", "HLA-A", "MYC"], ["hla.a", "ENSG00000141510"])
        [[1], [0], []]
    """
    exact = {title: j for j, title in enumerate(titles)}
    matches = [[exact[title]] if title in exact else [] for title in wanted]
    for match_rest in (_by_key, _by_gene):
        lacking = [i for i, positions in enumerate(matches) if not positions]
        taken = {j for positions in matches for j in positions}
        spare = [j for j in range(len(titles)) if j not in taken]
        if not lacking or not spare or (match_rest is _by_gene and not are_genes(wanted)):
            break
        further = match_rest([wanted[i] for i in lacking], [titles[j] for j in spare], platform)
        for i, positions in zip(lacking, further, strict=True):
            matches[i] = [spare[j] for j in positions]
    return matches


def _by_key(wanted: list[str], titles: list[str], platform: Platform | None) -> Matches:
    wanted_keys, keys = names.keys(wanted), names.keys(titles)
    counts, rivals = Counter(keys), Counter(wanted_keys)
    only = {key: [j] for j, key in enumerate(keys) if counts[key] == rivals[key] == 1}
    return [only.get(key, []) for key in wanted_keys]


def _by_gene(wanted: list[str], titles: list[str], platform: Platform | None) -> Matches:
    positions: dict[str, list[int]] = defaultdict(list)
    if platform:
        for j, symbol in enumerate(platform.symbols(titles)):
            positions[symbol].append(j)
    else:
        symbols, routes = look_up(titles)
        for j in np.argsort(routes, kind="stable").tolist():
            positions.setdefault(symbols[j], [j])
    return [positions.get(symbol, []) if symbol else [] for symbol in look_up(wanted)[0]]


def combine(values: np.ndarray, matches: Matches) -> np.ndarray:
    """A column for each match: NaN for none, and of several probes each sample's highest value."""
    if not values.shape[1]:
        return np.full((len(values), len(matches)), np.nan, np.float32)
    combined = values.take([positions[0] if positions else 0 for positions in matches], axis=1)
    combined[:, [not positions for positions in matches]] = np.nan
    for i, positions in enumerate(matches):
        if len(positions) > 1:
            combined[:, i] = np.fmax.reduce(values[:, positions], axis=1)
    return combined


def by_gene(table: Table, platform: Platform) -> tuple[Table, str]:
    """A table of probes as one of genes, and a note. Columns that are not probes stay."""
    symbols = platform.symbols(table.features)
    is_probe = [key in platform.genes for key in names.keys(table.features)]
    positions: dict[str, list[int]] = defaultdict(list)
    for j, title in enumerate(table.features):
        positions[symbols[j] if is_probe[j] else title].append(j)
    unmapped = len(positions.pop("", ()))
    values = combine(table.values, list(positions.values()))
    note = (
        f"{sum(is_probe) - unmapped:,} probes give {len(set(symbols) - {''}):,} genes, by "
        f"{platform.name}; left out {unmapped:,} without a gene."
    )
    return replace(table, values=values, features=tuple(positions)), note
