"""The flags that the commands share, and the arguments that they stand for."""

import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import oncozoo

if TYPE_CHECKING:
    from oncozoo.datasets import Cohort

EntryName = Annotated[str, Argument(metavar="ENTRY", help="A zoo entry; see `oncozoo list`.")]
ModelName = Annotated[str, Argument(metavar="MODEL", help="A run folder or a preset's name.")]
Data = Annotated[
    list[str],
    Option(
        metavar="[MODALITY=]SOURCE",
        help="A catalog name, a table or a folder of images. Repeat for each modality.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="A new folder, or a stopped run's to resume it.")]
Platform = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="GEO's platform file, to read probes as genes. Repeatable."),
]
Align = Annotated[
    bool,
    Option("--align", help="Move tables to the training scale, by this cohort's own statistics."),
]
Mpp = Annotated[
    float | None,
    Option(metavar="X", help="Microns per pixel: to train at, and of pictures that state none."),
]
Maps = Annotated[
    Path | None, Option(metavar="DIR", help="A new folder for slides' tissue masks and maps.")
]
Command = Callable[..., None]


def reading_flags(
    data: Data,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A file that holds the labels.")
    ] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of patient IDs.")
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="The column of sample IDs, if the reader asks."),
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Use a column that was left out by default."),
    ] = None,
    orientation: Annotated[
        str | None, Option(metavar="WAY", help="samples-in-rows or features-in-rows, if unclear.")
    ] = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Follow-up time; --label is then the status column."),
    ] = None,
    years: Annotated[
        float | None, Option(metavar="N", help="With --time: the horizon of the predicted risk.")
    ] = None,
    outcome: Annotated[
        str | None,
        Option(metavar="KIND", help="classes or quantity, for numbers that could be either."),
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use only these classes, in order. Repeatable."),
    ] = None,
    fold_stages: Annotated[
        bool, Option("--fold-stages", help="Count Stage IIIC as Stage III.")
    ] = False,
    site: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Hospitals or batches: each stays in one fold, and is scored."
        ),
    ] = None,
    platform: Platform = None,
    bags: Annotated[
        list[str] | None,
        Option(metavar="MODALITY", help="Its rows, or its folders' images, are tiles of slides."),
    ] = None,
    mpp: Mpp = None,
    annotations: Annotated[
        Path | None,
        Option(metavar="PATH", help="Lesions' masks, GeoJSON or MIAS's Info.txt, for training."),
    ] = None,
) -> None:
    """The flags that say how to read a cohort. Each is a keyword of `datasets.read`."""


def training_flags(
    trials: Annotated[
        int | None, Option(metavar="N", help="Candidates to evaluate in each search.")
    ] = None,
    folds: Annotated[int, Option(metavar="K", help="Outer folds, split by patient.")] = 5,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same result.")] = 0,
    paper: Annotated[
        bool, Option("--paper", help="The printed sizes and unscreened optimisers.")
    ] = False,
    options: Annotated[
        list[str] | None,
        Option("--set", metavar="OPTION=VALUE", help="Set an option of the entry."),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")
    ] = None,
) -> None:
    """The flags that `fit` and `compare` share. Each is a keyword of both."""


def with_flags(*groups: Command) -> Callable[[Command], Command]:
    """Gives a command the parameters of these functions too. They arrive in its `**flags`."""

    def decorate(command: Command) -> Command:
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def sources(data: list[str]) -> list[tuple[str | None, str]]:
    """Each value of --data as its modality, if it names one, and its source."""
    named = [
        None if Path(item).exists() else re.fullmatch(r"([\w -]+)=(.+)", item) for item in data
    ]
    return [(m[1], m[2]) if m else (None, item) for m, item in zip(named, data, strict=True)]


def read_cohort(flags: dict[str, Any], one_class: bool = False) -> "Cohort":
    """The cohort that the reading flags describe."""
    given = {name: flags[name] for name in inspect.signature(reading_flags).parameters}
    data = sources(given.pop("data"))
    given = {name: value for name, value in given.items() if value is not None}
    return oncozoo.datasets.read(data, **given, one_class=one_class)


def training_arguments(entry: str, flags: dict[str, Any]) -> dict[str, Any]:
    """The arguments that `fit` and `compare` share. What was read goes to standard error."""
    from oncozoo.workflows.checking import check_cohort

    oncozoo.models.about(entry)  # a mistyped name fails before a large file is read
    cohort = read_cohort(flags)
    print(cohort.summary(), file=sys.stderr)
    check_cohort(cohort)  # before TensorFlow loads, which can itself exhaust the memory
    given = {name: flags[name] for name in inspect.signature(training_flags).parameters}
    options = {k: v for k, _, v in (item.partition("=") for item in flags["options"] or ())}
    return {**given, "entry": entry, "cohort": cohort, "options": options}
