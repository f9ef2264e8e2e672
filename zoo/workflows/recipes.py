"""From the arguments of a verb to the entry that runs, with its description and settings."""

import hashlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any

from oncozoo import models
from oncozoo.datasets import Cohort, Images, InputError, read
from oncozoo.datasets.images.views import in_tiles
from oncozoo.entry import Entry
from oncozoo.evaluation.settings import Settings
from oncozoo.storage.folders import Identity
from oncozoo.storage.patients import Fingerprints
from oncozoo.workflows.checking import check_cohort, check_inputs
from oncozoo.workflows.panels import check_panel


@dataclass(frozen=True)
class Recipe:
    """What is to be trained, and on what."""

    entry: Entry
    about: models.About
    settings: Settings
    cohort: Cohort
    code: str | None = None  # a hash of the entry's methods, if it is the user's own
    earlier_patients: tuple[Fingerprints, ...] = ()  # of the model that is fine-tuned

    def identity(self, **comparison: Any) -> Identity:
        """What ties a folder to this recipe."""
        data = self.cohort.digest()
        return Identity(**vars(self.settings), data=data, code=self.code, **comparison)


def make_recipe(
    entry: str | Entry,
    cohort: Cohort | str,
    options: Mapping[str, Any] | None,
    paper: bool,
    **settings: Any,
) -> Recipe:
    """Checks a verb's arguments. `settings` are the other fields of `Settings`."""
    cohort = cohort if isinstance(cohort, Cohort) else read(cohort)
    if isinstance(entry, str):
        entry = models.entry(entry)
    elif not isinstance(entry, Entry):
        raise InputError(
            f"The entry is {entry!r}. Give the name of one, or an instance of your own subclass of "
            "oncozoo.entry.Entry, as in MyEntry()."
        )
    entry = entry.with_options({**(options or {}), "paper": paper or entry.paper})
    in_zoo = {f"{models.__name__}.{name}.entry": name for name in models.ENTRIES}
    if name := in_zoo.get(type(entry).__module__):
        about, code = models.about(name), None
    else:
        name, about, code = type(entry).__name__, describe(type(entry)), code_hash(type(entry))
    chosen = Settings(name, paper=entry.paper, options=entry.changed_options(), **settings)
    check_inputs(name, about, cohort)
    check_cohort(cohort)
    if chosen.panel is not None:
        check_panel(chosen.panel, cohort)
    if side := entry.tile_side():
        cut = {m: in_tiles(x, side) for m, x in cohort.modalities.items() if isinstance(x, Images)}
        cohort = replace(cohort, modalities={**cohort.modalities, **cut})
    return Recipe(entry, about, chosen, cohort, code)


def describe(kind: type[Entry]) -> models.About:
    """A user's entry, by its docstring: the first line sums it up, and the rest is its method."""
    text = inspect.cleandoc(kind.__doc__ or "")
    if not text or text.startswith(f"{kind.__name__}("):  # a dataclass's stand-in for none
        text = f"The entry {kind.__name__}"
    summary, _, method = text.partition("\n")
    summary, method = summary.rstrip("."), method.strip()
    return models.About(summary, "any data", models.ANY, models.ANY, method, lesion_method=method)


def code_hash(kind: type[Entry]) -> str:
    """A hash of a class's methods, so that a run does not resume after they were edited.

    It reads their compiled form, because a class from a notebook has no source file.
    """

    def content(code: Any) -> Any:
        if isinstance(code, CodeType):
            return code.co_code, code.co_names, [content(value) for value in code.co_consts]
        return sorted(map(repr, code)) if isinstance(code, frozenset) else code

    methods = [
        content(member.__code__)
        for parent in kind.__mro__
        if parent.__module__.partition(".")[0] != "oncozoo"
        for name, member in sorted(vars(parent).items())
        if inspect.isfunction(member) and not name.startswith("__")
    ]
    return hashlib.sha256(repr(methods).encode()).hexdigest()
