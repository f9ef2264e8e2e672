"""Read new samples for a trained model, matching features by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.columns import make_table
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold, shared_memory_pool
from oncozoo.datasets.join import join, settle
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.sheet import Sheet
from oncozoo.datasets.sources import Part, identifier, open_parts, pairs, placed
from oncozoo.datasets.words import listed

Features = tuple[Sequence[str], Sequence[str]]


@shared_memory_pool()
def read_inputs(data: Any, expected: Mapping[str, Features | None]) -> Cohort:
    """Unlabelled samples with exactly the modalities and columns that a model takes.

    Args:
        data: As for `read`. An unnamed source goes to the modality that it fits.
        expected: For each modality, None for images, or its number and text features in order.

    Raises:
        InputError: A source fits no modality, lacks features or has text among its numbers.
    """
    wanted = {name: [*own[0], *own[1]] for name, own in expected.items() if own is not None}
    texts = frozenset(names.keys(t for own in expected.values() if own for t in own[1]))
    every = frozenset(names.keys(title for titles in wanted.values() for title in titles))
    parts = open_parts(pairs(data), texts | _hints(wanted))
    for part in parts:
        if isinstance(part.data, Grid) and not part.data.rows_hold:
            part.data.rows_hold = _rows_hold(part.data, every, list(map(len, wanted.values())))
    settle(parts, every, every, None, None)
    parts = _assign(parts, expected, wanted)
    samples, index = join(parts, separate=True)
    given = {part.modality: (part, rows) for part, rows in zip(parts, index, strict=True)}
    modalities: dict[str, Table | Images] = {}
    for name, own in expected.items():
        if name in given:
            modalities[name] = _modality(*given[name], own)
        elif own is None:
            modalities[name] = Images(((),) * len(samples))
        else:
            values = np.full((len(samples), len(own[0])), np.nan, np.float32)
            text = np.full((len(samples), len(own[1])), "", object)
            modalities[name] = Table(values, tuple(own[0]), text, tuple(own[1]))
    cohort = Cohort(modalities, samples.samples, samples.owners, np.full(len(samples), -1), ())
    accounts = [part.data.account() for part in parts if isinstance(part.data, Sheet)]
    return replace(cohort, notes=(*cohort.describe(), *accounts))


def _hints(wanted: Mapping[str, list[str]]) -> frozenset[str]:
    """A few names, enough to know a header or a workbook's sheet by."""
    return frozenset(names.keys(title for titles in wanted.values() for title in titles[:3]))


def _rows_hold(grid: Grid, every: frozenset[str], widths: list[int]) -> RowsHold:
    down, across = (len(every.intersection(k)) for k in (grid.stub_keys, grid.header_keys))
    if down > across and (grid.header or grid.cells.words(0).any()):
        return "features"
    height, width = grid.cells.numbers.shape
    unnamed = all(names.matches(every, r"f\d+")) and not every.intersection(grid.header_keys)
    fits = {width, width - 1}.intersection(widths)
    return "features" if unnamed and height in widths and not fits else "samples"


def _titles(part: Part) -> list[str]:
    if isinstance(part.data, Table):
        return [*part.data.features, *part.data.text_features]
    return part.data.titles if isinstance(part.data, Sheet) else []


def _locate(part: Part, wanted: list[str]) -> list[int | None]:
    """Each wanted feature's column: by its exact name, else by its only loose match."""
    titles = _titles(part)
    if isinstance(part.data, Sheet) and not part.data.headed:
        if not names.matches(wanted, r"f\d+").all():
            return [None] * len(wanted)
        numbers = [int(title[1:]) for title in wanted]
        if len(titles) == len(wanted):  # the training file less its label column, if it had one
            return np.argsort(np.argsort(numbers)).tolist()
        if len(titles) != max(numbers) + 1:
            return [None] * len(wanted)
    exact = {title: j for j, title in enumerate(titles)}
    taken = set(wanted)
    spare = [j for j, title in enumerate(titles) if title not in taken]
    keys, asked = names.keys(titles[j] for j in spare), names.keys(wanted)
    counts = Counter(keys)
    rivals = Counter(key for key, title in zip(asked, wanted, strict=True) if title not in exact)
    loose = {key: j for key, j in zip(keys, spare, strict=True) if counts[key] == rivals[key] == 1}
    return [exact.get(title, loose.get(key)) for title, key in zip(wanted, asked, strict=True)]


def _assign(
    parts: list[Part], expected: Mapping[str, Features | None], wanted: Mapping[str, list[str]]
) -> list[Part]:
    """Give each part its modality. Of a study or catalog cohort, unused modalities are dropped."""
    for part in parts:
        if part.chosen and part.modality not in expected:
            raise InputError(
                f"The model has no input {part.modality!r}. Its inputs are: {listed(expected)}."
            )
    assigned: dict[str, Part] = {}
    for part in sorted(parts, key=lambda part: (not part.chosen, part.modality not in expected)):
        pictures = isinstance(part.data, Images)
        free = [n for n in expected if (expected[n] is None) == pictures and n not in assigned]
        if part.modality in expected:
            free = [name for name in free if name == part.modality]
        if not pictures and free:
            share = [np.mean([j is not None for j in _locate(part, wanted[n])]) for n in free]
            fitting = [name for name, own in zip(free, share, strict=True) if own == max(share)]
            if part.modality and part.modality not in expected and max(share) < 1:
                continue
            free = fitting if max(share) == 1 else fitting[:1]
        if len(free) > 1:  # as `read` would have named it
            stem = identifier(Path(part.name).name.partition(".")[0])
            free = [stem] if stem in free else free
        if len(free) == 1:
            part.modality, assigned[free[0]] = free[0], part
        elif free or part.chosen or not part.modality:
            problem = f"could be any of {listed(free)}" if free else "fits no input that is free"
            kinds = (
                f"{n} ({'images' if own is None else 'a table'})" for n, own in expected.items()
            )
            raise InputError(
                f"{part.name} {problem}. The model takes {listed(kinds)}. Give each source once, "
                "as --data NAME=SOURCE."
            )
    if not assigned:
        raise InputError(
            f"{parts[0].name} has none of the model's inputs ({listed(expected)}) with all their "
            "features. Give data like that it was trained on."
        )
    return [part for part in parts if assigned.get(part.modality) is part]


def _modality(part: Part, rows: np.ndarray, features: Features | None) -> Table | Images:
    data = part.data
    if features is None:
        assert isinstance(data, Images)
        return placed(data, rows)
    wanted, count = [*features[0], *features[1]], len(features[0])
    found = _locate(part, wanted)
    if missing := [title for title, j in zip(wanted, found, strict=True) if j is None]:
        if isinstance(data, Sheet) and not data.headed:
            raise InputError(
                f"{part.name} has {len(data.titles):,} columns and no header, so the model's "
                f"{len(wanted):,} features ({listed(wanted, 3)}) are missing. Add a header that "
                "names them."
            )
        raise InputError(
            f"{part.name} is missing {len(missing):,} of the model's {len(wanted):,} features: "
            f"{listed(missing)}. Add them; a value that was not measured may be empty or NA."
        )
    columns = [j for j in found if j is not None]
    if isinstance(data, Table):
        offset = len(data.features)
        if any((j < offset) != (i < count) for i, j in enumerate(columns)):
            raise InputError(f"{part.name} has text where the model takes numbers, or the reverse.")
        text = data.text[:, [j - offset for j in columns[count:]]]
        table = placed(replace(data, values=data.values[:, columns[:count]], text=text), rows)
    else:
        assert isinstance(data, Sheet)
        table = make_table(data, rows, columns[:count], columns[count:])
    assert isinstance(table, Table)
    return replace(table, features=tuple(features[0]), text_features=tuple(features[1]))
