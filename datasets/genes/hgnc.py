"""The approved symbol for any name of a human gene.

hgnc.tsv.xz holds six columns of the complete set of the HUGO Gene Nomenclature Committee (HGNC,
https://www.genenames.org), as of 2024-10-18. It is in the public domain (CC0).
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from oncozoo.datasets import names

TABLE = Path(__file__).with_name("hgnc.tsv.xz")
_SEPARATORS = re.compile(r"\s*(?:///?|[|()])\s*")  # as in "TP53|7157" and "TP53 (7157)"
_VERSIONED = r"(ensg\d{11}|\d+)(_\d+|_at)?"  # "_at" ends the probe sets that Brainarray names
_NUMBERED_COLUMN = re.compile(r"[a-oq-z]\d+")  # g1 and V2 are aliases only by chance; p53 is not
# What Excel turns into a date: SEPT2 into 2-Sep, and so on. MARC1 and MARCH1 both become 1-Mar.
_MONTHS = {
    3: ("mar", ["march"]),
    9: ("sep", ["sept", "sep"]),
    10: ("oct", ["oct"]),
    12: ("dec", ["dec"]),
}
_DATES = (
    re.compile(r"(?P<day>\d\d?)_(?P<month>[a-z]{3})[a-z]*(_\d{4})?"),
    re.compile(r"(?P<month>[a-z]{3})[a-z]*_(?P<day>\d\d)"),
    re.compile(r"\d{4}_(?P<month>\d\d)_(?P<day>\d\d)(_00_00_00)?"),
)


class Route(IntEnum):
    """How a name leads to its gene, from the surest way to the least sure."""

    APPROVED = 0  # the approved symbol, or an ID of HGNC, Ensembl or Entrez
    PREVIOUS = 1
    ALIAS = 2
    NONE = 3


@cache
def _table() -> pd.DataFrame:
    return pd.read_csv(TABLE, sep="\t", dtype=object, keep_default_na=False)


@cache
def _index(*columns: str) -> dict[str, str]:
    """The approved symbol for the key of each name in these columns, unless two genes have it."""
    pairs = [
        (name, symbol)
        for column in columns
        for cell, symbol in zip(_table()[column].tolist(), _table()["symbol"].tolist(), strict=True)
        if cell
        for name in cell.split("|")
    ]
    index: dict[str, str] = {}
    for key, (_, symbol) in zip(names.keys(name for name, _ in pairs), pairs, strict=True):
        index[key] = symbol if index.get(key, symbol) == symbol else ""
    return index


def approved_symbols(titles: Sequence[str]) -> np.ndarray:
    """Each name's approved symbol, or "" for a name that is no gene's or that two genes share.

    Args:
        titles: Symbols, previous symbols, aliases, HGNC, Entrez or Ensembl IDs with or without
            versions, or the dates that Excel makes of some symbols, in any letter case.

    Returns:
        An array of strings.

    Example:
        >>> approved_symbols(["p53", "ENSG00000141510.17", "7157", "2-Sep", "age"]).tolist()
        ['TP53', 'TP53', 'TP53', 'SEPTIN2', '']
    """
    return look_up(titles)[0]


def look_up(titles: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each name's approved symbol, and the `Route` to it."""
    keys = names.keys(titles)
    symbols, routes = names.strings([""] * len(keys)), np.full(len(keys), Route.NONE, int)
    numbers = sorted(int(key) for key in keys if key.isdecimal())
    # Columns that are numbered 1, 2, 3 are not Entrez IDs.
    are_numbered = len(numbers) > 3 and numbers[-1] - numbers[0] < len(numbers)
    is_versioned = names.matches(keys, _VERSIONED)
    known_keys = set(keys)
    for i, key in enumerate(keys):
        if is_versioned[i]:
            stable_id = key.partition("_")[0]
            column = "ensembl" if key[0] == "e" else "entrez"
            if column == "ensembl" or not (are_numbered or re.fullmatch(r"\d+_\d+", key)):
                symbols[i] = _index(column).get(stable_id, "")
                routes[i] = Route.APPROVED if symbols[i] else Route.NONE
        elif not (key in ("1_mar", "2_mar") and f"{key}_1" in known_keys):  # MARC and MARCH both
            symbols[i], routes[i] = _by_name(key, titles[i])
    return symbols, routes


def _by_name(key: str, title: str) -> tuple[str, Route]:
    if symbol := _index("hgnc" if key.startswith("hgnc_") else "symbol").get(key):
        return symbol, Route.APPROVED
    if _NUMBERED_COLUMN.fullmatch(key):
        return "", Route.NONE
    for spelling in (key, *_before_excel(key)):
        if symbol := _index("previous").get(spelling):
            return symbol, Route.PREVIOUS
        # Aliases such as AGE and ER are more often clinical columns.
        is_plain_word = spelling.isalpha() and (len(spelling) < 4 or not title.isupper())
        if not is_plain_word and (symbol := _index("previous", "aliases").get(spelling)):
            return symbol, Route.ALIAS
    if len(pieces := [piece for piece in _SEPARATORS.split(title) if piece]) > 1:
        symbols, routes = look_up(pieces)
        return symbols[routes.argmin()], Route(routes.min())
    return "", Route.NONE


def _before_excel(key: str) -> list[str]:
    """The symbols that a date may have been."""
    date = next(filter(None, (pattern.fullmatch(key) for pattern in _DATES)), None)
    for number, (month, stems) in _MONTHS.items():
        if date and date["month"] in (month, f"{number:02}"):
            return [f"{stem}{int(date['day'])}" for stem in stems]
    return []
