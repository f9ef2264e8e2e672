"""The command line. Heavy imports wait until a command needs them, so that --help is instant."""

import errno
import inspect
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import oncozoo

if TYPE_CHECKING:
    from oncozoo.datasets import Cohort

app = typer.Typer(
    help=oncozoo.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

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

OUT_OF_MEMORY = (
    "The memory ran out. Keep fewer features, raise the process's limit or use a larger machine, "
    "and repeat the command. A run will resume."
)
DISK_FULL = "The disk is full. Free some space and repeat the command. A run will resume."
OS_ERRORS = {errno.ENOSPC: DISK_FULL, errno.EDQUOT: DISK_FULL, errno.ENOMEM: OUT_OF_MEMORY}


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


@app.command("list")
def list_() -> None:
    """Show the entries, oracles, cohorts and presets."""
    models = oncozoo.models
    abouts = {name: models.about(name) for name in models.ENTRIES}
    sections = {
        "Entries": {
            name: f"{about.summary}. Takes {about.inputs}." for name, about in abouts.items()
        },
        "Cohorts": {name: record.title for name, record in oncozoo.datasets.CATALOG.items()},
    }
    for title, rows in sections.items():
        print(title, *(f"  {name:22}{text}" for name, text in rows.items()), "", sep="\n")
    print("Oracles\n  " + ", ".join(oncozoo.oracles.OPTIMISERS) + "\n")
    print("Presets", *(f"  {name}" for name in oncozoo.presets()), sep="\n")


@app.command()
@with_flags(reading_flags)
def check(maps: Maps = None, **flags: Any) -> None:
    """Print how a cohort is read, and its audit. Nothing is trained."""
    from oncozoo.workflows.checking import check_cohort

    cohort = read_cohort(flags)
    print(cohort.summary(), flush=True)
    check_cohort(cohort)
    if maps:
        from oncozoo.trained.masks import write_masks

        write_masks(cohort, maps)


@app.command()
@with_flags(reading_flags, training_flags)
def fit(
    entry: EntryName,
    out: Out,
    oracle: Annotated[str | None, Option(metavar="NAME", help="Replace the entry's own.")] = None,
    panel: Annotated[
        int | None, Option(metavar="N", help="Use, and ask for, at most so many features.")
    ] = None,
    start: Annotated[
        str | None, Option(metavar="MODEL", help="Fine-tune this preset or run's model.")
    ] = None,
    **flags: Any,
) -> None:
    """Tune an entry, score it on held-out patients, and save it for serving."""
    shared = training_arguments(entry, flags)
    command = shlex.join(["oncozoo", *sys.argv[1:]])
    print(oncozoo.fit(**shared, out=out, oracle=oracle, panel=panel, start=start, command=command))


@app.command()
@with_flags(reading_flags, training_flags)
def compare(
    entry: EntryName,
    out: Out,
    oracles: Annotated[str, Option(metavar="A,B", help="Random search is always added.")],
    repeats: Annotated[int, Option(metavar="N", help="Runs of each oracle.")] = 10,
    **flags: Any,
) -> None:
    """Compare oracles on one entry, at equal evaluations."""
    shared = training_arguments(entry, flags)
    names = oracles.lower().replace(",", " ").split()
    print(oncozoo.compare(**shared, out=out, oracles=names, repeats=repeats))


@app.command()
def predict(
    model: ModelName,
    data: Data,
    align: Align = False,
    platform: Platform = None,
    mpp: Mpp = None,
    maps: Maps = None,
) -> None:
    """Print a model's predictions as CSV. The status is 2 if it can answer no row."""
    loaded = oncozoo.load(model)
    from oncozoo.storage.spreadsheets import to_csv
    from oncozoo.trained.model import ALIGN_ASSUMPTION

    if maps:
        from oncozoo.trained.maps import predict_with_maps

        table = predict_with_maps(loaded, sources(data), maps, align, platform=platform, mpp=mpp)
    else:
        table = loaded.predict(sources(data), align=align, platform=platform, mpp=mpp)
    sys.stdout.write(to_csv(table))
    if align:
        print(ALIGN_ASSUMPTION, file=sys.stderr)
    if len(reasons := table["withheld"][table["withheld"] != ""]):
        message = f"Withheld {len(reasons):,} of {len(table):,} answers. {reasons.mode()[0]}"
        if len(reasons) == len(table):
            raise oncozoo.datasets.InputError(message)
        print(message, file=sys.stderr)


@app.command()
@with_flags(reading_flags)
def validate(
    model: ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")],
    align: Align = False,
    rename: Annotated[
        list[str] | None,
        Option(metavar="THEIRS=OURS", help="The model's name for a class. Repeatable."),
    ] = None,
    **flags: Any,
) -> None:
    """Score a model on a labelled cohort that had no part in making it."""
    loaded = oncozoo.load(model)
    if flags["label"] and not flags["time"] and loaded.outcome.kind != "survival":
        flags["outcome"] = flags["outcome"] or loaded.outcome.kind
    cohort = read_cohort(flags, one_class=True)
    print(cohort.summary(), file=sys.stderr)
    pairs = [item.rpartition("=") for item in rename or ()]
    if not all(theirs and ours for theirs, _, ours in pairs):
        raise oncozoo.datasets.InputError("Give --rename two classes, as in --rename M=malignant.")
    renamed = {theirs: ours for theirs, _, ours in pairs}
    validation = oncozoo.validate(loaded, cohort, out, align=align, rename=renamed)
    if validation.metrics["withheld"] == validation.metrics["samples"]:
        raise oncozoo.datasets.InputError(repr(validation))
    print(validation)


@app.command()
def export(
    model: ModelName,
    folder: Annotated[Path, Argument(metavar="DIR", help="TF Serving's base path for the model.")],
) -> None:
    """Write a SavedModel as the next version in a folder."""
    version = oncozoo.load(model).export(folder)
    print(version, oncozoo.serving.instructions(version), sep="\n\n")


def main() -> None:
    try:
        app(prog_name="oncozoo")
    except SystemExit as ended:
        if ended.code == 130:  # Typer's status for Ctrl-C
            print("\nStopped. Repeat the command to resume.", file=sys.stderr)
        raise
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)


def explained(error: Exception) -> str | None:
    """What to tell the user of an error that is no fault of the program's. None for any other."""
    tf = sys.modules.get("tensorflow")
    if isinstance(error, MemoryError) or (
        tf and isinstance(error, tf.errors.ResourceExhaustedError)
    ):
        return OUT_OF_MEMORY
    if isinstance(error, ImportError):  # a library that does not fit under `ulimit -v`
        return OUT_OF_MEMORY if "failed to map segment" in str(error) else None
    if isinstance(error, OSError):
        return OS_ERRORS.get(error.errno or 0, str(error))
    from oncozoo.datasets import InputError
    from oncozoo.oracles.storage import ResumeError

    return str(error) if isinstance(error, InputError | ResumeError) else None
