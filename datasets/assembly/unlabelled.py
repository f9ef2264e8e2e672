"""Read new samples for a trained model, matching features by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.bags import claim_bags, with_features
from oncozoo.datasets.assembly.sources import Sources, identifier, open_parts
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.genes.matching import Matches, are_genes, combine, match_features
from oncozoo.datasets.genes.platforms import Platform, platform_of
from oncozoo.datasets.joining.identify import Hints, identify
from oncozoo.datasets.joining.join import join
from oncozoo.datasets.joining.part import Part, sheets_of, take_rows
from oncozoo.datasets.joining.tile_folders import gather_tiles
from oncozoo.datasets.modalities import FeatureBags, Images, Table
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import make_table
from oncozoo.datasets.words import listed

FeatureNames = tuple[Sequence[str], Sequence[str]]  # of a table's numbers and of its text
Expected = Mapping[str, FeatureNames | None]  # for each modality; None for images


TABLE, IMAGES, TILE_FEATURES = "a table", "images", "tile features"  # the kinds, in messages
MANY_FEATURES = 50  # of which a table may lack some; a few clinical columns are all asked for
LEAST_FIT = 0.5  # of a modality's features, for a study's table of another name to stand for it


def read_unlabelled(
    sources: Sources,
    expected: Expected,
    platforms: list[Platform],
    may_lack: bool,
    bags: Sequence[str] = (),
) -> Cohort:
    """The samples of these sources, with exactly the expected modalities and columns."""
    tables = {name: titles for name, titles in expected.items() if titles is not None}
    wanted = {name: [*numbers, *texts] for name, (numbers, texts) in tables.items()}
    text_keys = frozenset(names.keys(title for _, texts in tables.values() for title in texts))
    every = frozenset(names.keys(title for titles in wanted.values() for title in titles))
    parts = open_parts(sources, text_keys | _header_hints(wanted))
    claim_bags(parts, wanted, bags)
    for part in parts:
        if isinstance(part.data, Grid) and not (part.data.rows_hold or part.is_regions):
            part.data.rows_hold = _rows_hold(part.data, wanted, platforms)
    identify(parts, None, Hints(every, every))

    @cache
    def locate(part: Part, modality: str) -> Matches:
        return _locate(part, wanted[modality], platforms)

    parts = _assign(parts, expected, locate, bags)
    for part in parts:
        if part.modality in bags and part.modality in wanted:
            part.data = with_features(part, wanted[part.modality])
        elif part.modality in bags and part.is_image_files:
            gather_tiles(part)
    samples, rows = join(parts, may_be_separate=True)
    modalities = {
        name: _absent(titles, len(samples), name in bags)
        for name, titles in expected.items()
        if all(part.modality != name for part in parts)
    }
    notes = [sheet.account() for _, sheet in sheets_of(parts)]
    for part, index in zip(parts, rows, strict=True):
        if isinstance(part.data, Images):
            modalities[part.modality] = take_rows(part.data, index)
            continue
        matches = locate(part, part.modality)
        notes += _check_lacking(part, wanted[part.modality], matches, may_lack)
        modalities[part.modality] = _table(part, index, tables[part.modality], matches)
    modalities = {name: modalities[name] for name in expected}
    no_labels = np.full(len(samples), -1)
    return Cohort(modalities, samples.samples, samples.owners, no_labels, (), notes=tuple(notes))


def _absent(titles: FeatureNames | None, count: int, is_bags: bool) -> Table | Images:
    if titles is None:
        return Images(((),) * count, per_slide=is_bags)
    numbers, texts = map(tuple, titles)
    if is_bags:
        return FeatureBags(((),) * count, numbers)
    values = np.full((count, len(numbers)), np.nan, np.float32)
    return Table(values, numbers, np.full((count, len(texts)), "", object), texts)


def _header_hints(wanted: Mapping[str, list[str]]) -> frozenset[str]:
    """A few names, enough to know a header or a workbook's sheet by."""
    return frozenset(names.keys(title for titles in wanted.values() for title in titles[:3]))


def _rows_hold(grid: Grid, wanted: Mapping[str, list[str]], platforms: list[Platform]) -> RowsHold:
    """Features are on the side that names more of the model's, under any of their names."""
    features = [title for titles in wanted.values() for title in titles]
    every = set(names.keys(features))
    down, across = (len(every.intersection(keys)) for keys in (grid.stub_keys, grid.header_keys))
    if max(down, across) < len(every) / 2:
        down, across = (
            sum(map(bool, match_features(features, titles, platform_of(titles, platforms))))
            for titles in (grid.stubs, grid.header or [])
        )
    if down > across and (grid.header or grid.cells.words(0).any()):
        return "features"
    height, width = grid.cells.numbers.shape
    widths = {len(titles) for titles in wanted.values()}
    unnamed = all(names.matches(every, r"f\d+")) and not across
    fits = {width, width - 1} & widths
    return "features" if unnamed and height in widths and not fits else "samples"


def _titles(part: Part) -> list[str]:
    if isinstance(part.data, Table):
        return [*part.data.features, *part.data.text_features]
    return part.data.titles if isinstance(part.data, Sheet) else []


def _locate(part: Part, wanted: list[str], platforms: list[Platform]) -> Matches:
    """Each wanted feature's columns: by name or, in a file with no header, by position."""
    titles = _titles(part)
    if isinstance(part.data, Sheet) and not part.data.headed:
        if not names.matches(wanted, r"f\d+").all():
            return [[] for _ in wanted]
        numbers = [int(title[1:]) for title in wanted]
        if len(titles) == len(wanted):  # the training file less its label column, if it had one
            return np.argsort(np.argsort(numbers))[:, None].tolist()
        if len(titles) != max(numbers) + 1:
            return [[] for _ in wanted]
    return match_features(wanted, titles, platform_of(titles, platforms))


def _kind(part: Part) -> str:
    if part.is_regions or isinstance(part.data, FeatureBags):
        return TILE_FEATURES
    return IMAGES if isinstance(part.data, Images) else TABLE


def _assign(
    parts: list[Part],
    expected: Expected,
    locate: Callable[[Part, str], Matches],
    bags: Sequence[str],
) -> list[Part]:
    """Give each part its modality. Of a study or catalog cohort, unused modalities are dropped."""
    for part in parts:
        if part.named_by_user and part.modality not in expected:
            raise InputError(
                f"The model has no input {part.modality!r}. Its inputs are: {listed(expected)}."
            )
    assigned: dict[str, Part] = {}
    kinds = {
        name: IMAGES if titles is None else TILE_FEATURES if name in bags else TABLE
        for name, titles in expected.items()
    }
    for part in sorted(
        parts, key=lambda part: (not part.named_by_user, part.modality not in expected)
    ):
        pictures = isinstance(part.data, Images) or part.is_regions
        free = [n for n in expected if kinds[n] == _kind(part) and n not in assigned]
        if part.modality in expected:
            free = [name for name in free if name == part.modality]
        if not pictures and free:
            shares = {name: np.mean(list(map(bool, locate(part, name)))) for name in free}
            best = max(shares.values())
            if part.modality and part.modality not in expected and best < LEAST_FIT:
                continue
            free = [name for name in free if shares[name] == best][: None if best else 1]
        if len(free) > 1:  # as `read` would have named it
            stem = identifier(Path(part.name).name.partition(".")[0])
            free = [stem] if stem in free else free
        if len(free) == 1:
            part.modality, assigned[free[0]] = free[0], part
        elif free or part.named_by_user or not part.modality:
            problem = f"could be any of {listed(free)}" if free else "fits no input that is free"
            inputs = (f"{name} ({kind})" for name, kind in kinds.items())
            raise InputError(
                f"{part.name} {problem}. The model takes {listed(inputs)}. Give each source once, "
                "as --data NAME=SOURCE."
            )
    if not assigned:
        raise InputError(
            f"{parts[0].name} has none of the model's inputs ({listed(expected)}) with their "
            "features. Give data like that it was trained on."
        )
    return [part for part in parts if assigned.get(part.modality) is part]


def _check_lacking(part: Part, wanted: list[str], matches: Matches, may_lack: bool) -> list[str]:
    """Refuse a table that lacks features, unless it may. Then say how many they are."""
    data = part.data
    lacking = [title for title, columns in zip(wanted, matches, strict=True) if not columns]
    if not lacking or (isinstance(data, Sheet) and data.grid.unlisted_value is not None):
        return []
    if isinstance(data, Sheet) and not data.headed:
        raise InputError(
            f"{part.name} has {len(data.titles):,} columns and no header, so the model's "
            f"{len(wanted):,} features ({listed(wanted, 3)}) are missing. Add a header that "
            "names them."
        )
    problem = (
        f"{part.name} is missing {len(lacking):,} of the model's {len(wanted):,} features: "
        f"{listed(lacking)}."
    )
    is_molecular = len(wanted) >= MANY_FEATURES or are_genes(wanted)
    if may_lack and is_molecular and len(lacking) < len(wanted):
        return [problem]
    probes = " If its features are probes, give --platform their GEO file." * are_genes(wanted)
    raise InputError(
        f"{problem} Add them; a value that was not measured may be empty or NA.{probes}"
    )


def _table(part: Part, rows: np.ndarray, features: FeatureNames, matches: Matches) -> Table:
    """The part's columns under the model's names, with missing values for those that it lacks."""
    data, (numbers, texts) = part.data, map(tuple, features)
    number_matches, text_matches = matches[: len(numbers)], matches[len(numbers) :]
    number_columns = [j for columns in number_matches for j in columns]
    text_columns = [columns[0] for columns in text_matches if columns]
    if isinstance(data, Table):
        offset = len(data.features)
        if any(j >= offset for j in number_columns) or any(j < offset for j in text_columns):
            raise InputError(f"{part.name} has text where the model takes numbers, or the reverse.")
        text = data.text[:, [j - offset for j in text_columns]]
        table = take_rows(
            replace(data, values=data.values.take(number_columns, 1), text=text), rows
        )
    else:
        assert isinstance(data, Sheet)
        table = make_table(data, rows, number_columns, text_columns)
    assert isinstance(table, Table)
    values, text = table.values, np.full((len(rows), len(texts)), "", object)
    text[:, [bool(columns) for columns in text_matches]] = table.text
    if any(len(columns) != 1 for columns in number_matches):
        places = iter(range(len(number_columns)))
        values = combine(values, [[next(places) for _ in columns] for columns in number_matches])
    if isinstance(data, Sheet) and data.grid.unlisted_value is not None:
        # A list of mutations has no row for a gene in which it found none.
        is_unlisted = np.array([not columns for columns in number_matches], bool)
        values[np.ix_(rows >= 0, is_unlisted)] = data.grid.unlisted_value
    return Table(values, numbers, text, texts)
