"""Matching a cohort's classes to a model's, as another laboratory spells them."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from oncozoo.datasets import Cohort, InputError, names
from oncozoo.datasets.words import listed

SAME_WORDS = {
    **dict.fromkeys(["positive", "pos", "yes", "true"], "1"),
    **dict.fromkeys(["negative", "neg", "no", "false"], "0"),
    **{"i": "1", "ii": "2", "iii": "3", "iv": "4", "tumor": "tumour"},
}
FILLERS = {"like", "enriched", "stage", "grade", "type", "subtype", "class"}  # as in Basal-like
SHORTEST_ABBREVIATION = 3  # letters; M could be malignant, metastatic or male


def words(name: str) -> list[str]:
    """The words that carry a class's meaning. A sign at the end, as in ER+, is one of them."""
    name = re.sub(r"\+(ve)?$", " positive", re.sub(r"[-\N{MINUS SIGN}](ve)?$", " negative", name))
    every = [SAME_WORDS.get(word, word) for word in names.words(name)]
    return [word for word in every if word not in FILLERS] or every


def is_abbreviation(first: str, second: str) -> bool:
    """Whether the words are equal, or one begins the other."""
    short, long = sorted([first, second], key=len)
    is_long_enough = len(short) >= SHORTEST_ABBREVIATION and long.isalpha()
    return short == long or (is_long_enough and long.startswith(short))


def candidates(name: str, classes: Sequence[str]) -> list[str]:
    """The classes that a name may stand for, by the strictest rule that gives any."""

    def is_flag(spelled: list[str], other: list[str]) -> bool:
        """As "positive" is of "ER positive"."""
        return spelled in (["0"], ["1"]) and len(other) == 2 and other[1:] == spelled

    rules = (
        lambda given, known: "".join(given) == "".join(known),
        lambda given, known: len(given) == len(known) and all(map(is_abbreviation, given, known)),
        lambda given, known: len(classes) == 2 and (is_flag(given, known) or is_flag(known, given)),
    )
    by_rule = ([c for c in classes if rule(words(name), words(c))] for rule in rules)
    return [c for c in classes if c.casefold() == name.casefold()] or next(
        filter(None, by_rule), []
    )


def with_classes(
    cohort: Cohort, classes: Sequence[str], model_name: str, rename: Mapping[str, str] | None = None
) -> Cohort:
    """The cohort with a model's classes, and a note on those that it spells otherwise.

    Args:
        cohort: A cohort of classes.
        classes: The model's.
        model_name: For messages.
        rename: The model's class for some of the cohort's, where the user says.

    Returns:
        The cohort, whose labels count in `classes`.

    Raises:
        InputError: A class matches none of the model's, or several.

    Example:
        >>> from oncozoo.datasets import load
        >>> with_classes(load("wdbc"), ["Malig", "Benign"], "it").notes[-1]
        'Classes were matched to those of it: benign as Benign, malignant as Malig.'
    """
    stated = {str(old).casefold(): str(new) for old, new in (rename or {}).items()}
    if unknown := stated.keys() - {name.casefold() for name in cohort.classes}:
        raise InputError(
            f"--rename names {listed(sorted(unknown))}, but the cohort's classes are: "
            f"{listed(cohort.classes)}."
        )
    options = {c: candidates(stated.get(c.casefold(), c), classes) for c in cohort.classes}
    unstated = [options[c] for c in cohort.classes if c.casefold() not in stated]
    for name, choice in options.items():
        is_shared = name.casefold() not in stated and unstated.count(choice) > 1
        if len(choice) != 1 or is_shared:
            raise InputError(
                f"Which class of {model_name} is {name!r}? It has: {listed(classes, 50)}. Say so "
                f"as in --rename {shlex.quote(f'{name}={(choice or classes)[0]}')}, or leave that "
                "class out by giving the others as --classes."
            )
    matched = {name: choice[0] for name, choice in options.items()}
    labels = np.array([classes.index(known) for known in matched.values()])[cohort.labels]
    changes = ", ".join(f"{name} as {known}" for name, known in matched.items() if name != known)
    notes = [f"Classes were matched to those of {model_name}: {changes}."] if changes else []
    return replace(cohort, labels=labels, classes=tuple(classes), notes=(*cohort.notes, *notes))
