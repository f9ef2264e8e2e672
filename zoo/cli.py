"""The command line. Heavy imports wait until a command needs them, so that --help is instant."""

import errno
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import oncozoo
from oncozoo.flags import (
    Align,
    Data,
    EntryName,
    Maps,
    ModelName,
    Mpp,
    Out,
    Platform,
    read_cohort,
    reading_flags,
    sources,
    training_arguments,
    training_flags,
    with_flags,
)

app = typer.Typer(
    help=oncozoo.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

OUT_OF_MEMORY = (
    "The memory ran out. Keep fewer features, raise the process's limit or use a larger machine, "
    "and repeat the command. A run will resume."
)
DISK_FULL = "The disk is full. Free some space and repeat the command. A run will resume."
OS_ERRORS = {errno.ENOSPC: DISK_FULL, errno.EDQUOT: DISK_FULL, errno.ENOMEM: OUT_OF_MEMORY}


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
