"""The genes of an array's probes, from GEO's description of the platform."""

import csv
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.genes.hgnc import approved_symbols
from oncozoo.datasets.opening.text import opened
from oncozoo.datasets.words import listed

File = str | os.PathLike[str]
Platforms = File | Sequence[File] | None  # as the user gives them

_GENE_COLUMN = r".*(symbol|entrez|ensembl|gene_assignment).*|gene|gene_?(id|name)|orf"
_ROWS_SAMPLED = 500  # to find the column that names the most genes


@dataclass(frozen=True)
class Platform:
    """Each probe's gene as the file names it, by the probe's key."""

    name: str
    genes: dict[str, str]

    def covers(self, titles: Sequence[str]) -> bool:
        """Whether most of these are its probes."""
        return 2 * sum(key in self.genes for key in names.keys(titles)) > len(titles)

    def symbols(self, titles: Sequence[str]) -> np.ndarray:
        """Each probe's approved symbol, or "". Of several genes, it takes the first."""
        return approved_symbols([self.genes.get(key, "") for key in names.keys(titles)])


def read_platforms(files: Platforms) -> list[Platform]:
    return [
        read_platform(file)
        for file in ([files] if isinstance(files, str | os.PathLike) else files or ())
    ]


def platform_of(titles: Sequence[str], platforms: Sequence[Platform]) -> Platform | None:
    """The first platform whose probes these are."""
    return next((platform for platform in platforms if platform.covers(titles)), None)


def read_platform(path: File) -> Platform:
    """GEO's annotation or SOFT file of a platform, or any table with the probes first.

    Args:
        path: The file, such as GPL570.annot.gz.

    Returns:
        The probes' genes, from the column that names the most.

    Raises:
        InputError: It has no column of genes.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "GPL0.txt").write_text("ID\\tGene symbol\\n201746_at\\tTP53\\n")
        ...     read_platform(Path(folder, "GPL0.txt")).symbols(["201746_at"]).tolist()
        ['TP53']
    """
    with opened(Path(path).expanduser()) as text:
        lines = dropwhile(lambda line: line[0] in "^!#" or not line.strip(), text)
        table_text = "".join(takewhile(lambda line: not line.startswith("!"), lines))
    header = table_text.partition("\n")[0]
    delimiter = max("\t,;", key=header.count)
    quoting = csv.QUOTE_NONE if delimiter == "\t" and '"' not in header else csv.QUOTE_MINIMAL
    try:
        table = pd.read_csv(
            io.StringIO(table_text),
            sep=delimiter,
            dtype=object,
            quoting=quoting,
            keep_default_na=False,
            index_col=False,
        ).fillna("")
    except ValueError as error:
        raise InputError(f"{path} is not a platform's table: {error}".strip()) from error
    titles = table.columns[1:][names.matches(names.keys(table.columns[1:]), _GENE_COLUMN)]
    sampled = table.iloc[:: 1 + len(table) // _ROWS_SAMPLED]
    counts = {title: (approved_symbols(sampled[title].tolist()) != "").sum() for title in titles}
    if not any(counts.values()):
        raise InputError(
            f"{path} has no column of human genes among {listed(table.columns)}. Give --platform "
            "the annotation file from the platform's page at GEO."
        )
    genes = table[max(counts, key=counts.__getitem__)]
    return Platform(str(path), dict(zip(names.keys(table.iloc[:, 0]), genes, strict=True)))
