"""Read new samples for a trained model, matching features by name."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.sources import Sources, identifier, open_parts
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.joining.identify import Hints, identify
from oncozoo.datasets.joining.join import join
from oncozoo.datasets.joining.part import Part, sheets_of, take_rows
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import make_table
from oncozoo.datasets.words import listed

FeatureNames = tuple[Sequence[str], Sequence[str]]  # of a table's numbers and of its text
Expected = Mapping[str, FeatureNames | None]  # for each modality; None for images


def read_unlabelled(sources: Sources, expected: Expected) -> Cohort:
    """The samples of these sources, with exactly the expected modalities and columns."""
    tables = {name: titles for name, titles in expected.items() if titles is not None}
    wanted = {name: [*numbers, *texts] for name, (numbers, texts) in tables.items()}
    text_keys = frozenset(names.keys(title for _, texts in tables.values() for title in texts))
    every = frozenset(names.keys(title for titles in wanted.values() for title in titles))
    parts = open_parts(sources, text_keys | _header_hints(wanted))
    for part in parts:
        if isinstance(part.data, Grid) and not part.data.rows_hold:
            part.data.rows_hold = _rows_hold(part.data, every, list(map(len, wanted.values())))
    identify(parts, None, Hints(every, every))
    parts = _assign(parts, expected, wanted)
    samples, rows = join(parts, may_be_separate=True)
    given = {part.modality: (part, index) for part, index in zip(parts, rows, strict=True)}
    modalities = {
        name: _modality(*given[name], titles) if name in given else _absent(titles, len(samples))
        for name, titles in expected.items()
    }
    notes = tuple(sheet.account() for _, sheet in sheets_of(parts))
    no_labels = np.full(len(samples), -1)
    return Cohort(modalities, samples.samples, samples.owners, no_labels, (), notes=notes)


def _absent(titles: FeatureNames | None, count: int) -> Table | Images:
    if titles is None:
        return Images(((),) * count)
    numbers, texts = map(tuple, titles)
    values = np.full((count, len(numbers)), np.nan, np.float32)
    return Table(values, numbers, np.full((count, len(texts)), "", object), texts)


def _header_hints(wanted: Mapping[str, list[str]]) -> frozenset[str]:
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


def _assign(parts: list[Part], expected: Expected, wanted: Mapping[str, list[str]]) -> list[Part]:
    """Give each part its modality. Of a study or catalog cohort, unused modalities are dropped."""
    for part in parts:
        if part.named_by_user and part.modality not in expected:
            raise InputError(
                f"The model has no input {part.modality!r}. Its inputs are: {listed(expected)}."
            )
    assigned: dict[str, Part] = {}
    for part in sorted(
        parts, key=lambda part: (not part.named_by_user, part.modality not in expected)
    ):
        pictures = isinstance(part.data, Images)
        free = [n for n in expected if (expected[n] is None) == pictures and n not in assigned]
        if part.modality in expected:
            free = [name for name in free if name == part.modality]
        if not pictures and free:
            share = [np.mean([j is not None for j in _locate(part, wanted[n])]) for n in free]
            fitting = [name for name, each in zip(free, share, strict=True) if each == max(share)]
            if part.modality and part.modality not in expected and max(share) < 1:
                continue
            free = fitting if max(share) == 1 else fitting[:1]
        if len(free) > 1:  # as `read` would have named it
            stem = identifier(Path(part.name).name.partition(".")[0])
            free = [stem] if stem in free else free
        if len(free) == 1:
            part.modality, assigned[free[0]] = free[0], part
        elif free or part.named_by_user or not part.modality:
            problem = f"could be any of {listed(free)}" if free else "fits no input that is free"
            kinds = (f"{n} ({'images' if t is None else 'a table'})" for n, t in expected.items())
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


def _modality(part: Part, rows: np.ndarray, features: FeatureNames | None) -> Table | Images:
    data = part.data
    if features is None:
        assert isinstance(data, Images)
        return take_rows(data, rows)
    wanted, count = [*features[0], *features[1]], len(features[0])
    located = _locate(part, wanted)
    if isinstance(data, Sheet) and data.grid.unlisted_value is not None and not features[1]:
        # A list of mutations has no row for a gene in which it found none.
        listed_at = [i for i, j in enumerate(located) if j is not None]
        table = _absent(features, len(rows))
        assert isinstance(table, Table)
        table.values[rows >= 0] = data.grid.unlisted_value
        table.values[:, listed_at] = data.gather(
            rows, np.array(located, object)[listed_at].astype(int)
        )
        return table
    if missing := [title for title, j in zip(wanted, located, strict=True) if j is None]:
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
    columns = [j for j in located if j is not None]
    if isinstance(data, Table):
        offset = len(data.features)
        if any((j < offset) != (i < count) for i, j in enumerate(columns)):
            raise InputError(f"{part.name} has text where the model takes numbers, or the reverse.")
        text = data.text[:, [j - offset for j in columns[count:]]]
        table = take_rows(replace(data, values=data.values[:, columns[:count]], text=text), rows)
    else:
        assert isinstance(data, Sheet)
        table = make_table(data, rows, columns[:count], columns[count:])
    assert isinstance(table, Table)
    return replace(table, features=tuple(features[0]), text_features=tuple(features[1]))
