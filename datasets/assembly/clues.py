"""Gather what the sources say about patients, as a value for each sample."""

from collections.abc import Iterator

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.audit.features import Requests
from oncozoo.datasets.audit.patients import Clues, Column
from oncozoo.datasets.audit.sites import site_columns
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.part import Part, first_values
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.sheet import Sheet


def gather_clues(sources: list[tuple[Part, np.ndarray]], samples: Ids, requests: Requests) -> Clues:
    stated = [first_values([part.ids.patients], [rows]) for part, rows in sources]
    stated = [values for values in stated if ((values != "") & (values != samples.owners)).any()]
    stated.append(first_values([part.groups for part, _ in sources], [r for _, r in sources]))
    other_names: list[Column] = []
    columns: list[Column] = []
    for part, rows in sources:
        for title, values, is_name in _code_columns(part, requests):
            column = Column(title, part.name, first_values([values], [rows]))
            (other_names if is_name else columns).append(column)
    return Clues(stated, other_names, columns)


def _code_columns(part: Part, requests: Requests) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each column that may say something about patients, and whether it names the samples."""
    for number, level in enumerate(part.folders, 1):
        yield f"folder{number}", level, False
    if not isinstance(sheet := part.data, Sheet):
        return
    stated = sheet.grid.stated
    columns = sorted(sheet.aside) if stated.clinical is False else sheet.code_columns
    columns = sorted({*columns, *site_columns(sheet.phrases)})
    titles = [sheet.titles[j] for j in columns]
    outcomes = {
        titles[i] for i in vocabulary.outcomes(names.phrases(titles), np.zeros(len(titles), bool))
    }
    skipped = {*requests.used, *stated.outcomes, *stated.bookkeeping, *outcomes}
    name_columns = {c.title for c in part.id_columns if c.is_titled and c.is_distinct}
    for j, title in zip(columns, titles, strict=True):
        if title in skipped:
            continue
        values = sheet.text(j)
        if np.array_equal(values, part.ids.samples):
            continue
        if title in (*stated.other_names, *name_columns):
            yield title, values, True
        numbers = sheet.numbers(j)
        if sheet.word_counts[j] or not ((numbers % 1 > 0) | (numbers < 0)).any():
            yield title, values, False
