"""The command line. Heavy imports wait until a command needs them, so that --help is instant."""

import errno
import re
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import oncozoo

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
Labels = Annotated[Path | None, Option(metavar="FILE", help="A file that holds the labels.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
Group = Annotated[str | None, Option(metavar="COLUMN", help="The column of patient IDs.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Use a column that was left out by default.")
]
Orientation = Annotated[
    str | None, Option(metavar="WAY", help="samples-in-rows or features-in-rows, if unclear.")
]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="Follow-up time; --label is then the status column.")
]
Years = Annotated[
    float | None, Option(metavar="N", help="With --time: predict an event within N years.")
]
Classes = Annotated[
    list[str] | None, Option(metavar="NAME", help="Use only these classes, in order. Repeatable.")
]
FoldStages = Annotated[bool, Option("--fold-stages", help="Count Stage IIIC as Stage III.")]
Trials = Annotated[int | None, Option(metavar="N", help="Candidates to evaluate in each search.")]
Folds = Annotated[int, Option(metavar="K", help="Outer folds, split by patient.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Paper = Annotated[bool, Option("--paper", help="The printed sizes and unscreened optimisers.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="OPTION=VALUE", help="Set an option of the entry.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler.")
]


def sources(data: list[str]) -> list[tuple[str | None, str]]:
    named = [
        None if Path(item).exists() else re.fullmatch(r"([\w -]+)=(.+)", item) for item in data
    ]
    return [(m[1], m[2]) if m else (None, item) for m, item in zip(named, data, strict=True)]


def study(context: typer.Context) -> dict[str, Any]:
    """The arguments that `fit` and `compare` share. What was read goes to standard error."""
    from oncozoo.models import about

    given = context.params
    about(given["entry"])
    reading = ("labels", "label", "group", "orientation", "time", "years", "fold_stages")
    lists: dict[str, Any] = {name: tuple(given[name] or ()) for name in ("drop", "keep", "classes")}
    cohort = oncozoo.datasets.read(
        sources(given["data"]), **{n: given[n] for n in reading}, **lists
    )
    print(cohort.summary(), file=sys.stderr)
    names = ("entry", "out", "trials", "folds", "seed", "paper", "scheduler")
    options = {k: v for k, _, v in (item.partition("=") for item in given["set_"] or ())}
    return {"cohort": cohort, "options": options, **{name: given[name] for name in names}}


@app.command("list")
def list_() -> None:
    """Show the entries, oracles, cohorts and presets."""
    from oncozoo import models

    abouts = {name: models.about(name) for name in models.ENTRIES}
    sections = {
        "Entries": {name: f"{own.summary}. Takes {own.inputs}." for name, own in abouts.items()},
        "Cohorts": {name: record.title for name, record in oncozoo.datasets.CATALOG.items()},
    }
    for title, rows in sections.items():
        print(title, *(f"  {name:22}{text}" for name, text in rows.items()), "", sep="\n")
    print("Oracles\n  " + ", ".join(oncozoo.oracles.OPTIMISERS) + "\n")
    print("Presets", *(f"  {name}" for name in oncozoo.presets()), sep="\n")


@app.command()
def fit(
    context: typer.Context,
    entry: EntryName,
    data: Data,
    out: Out,
    labels: Labels = None,
    label: Label = None,
    group: Group = None,
    drop: Drop = None,
    keep: Keep = None,
    orientation: Orientation = None,
    time: Time = None,
    years: Years = None,
    classes: Classes = None,
    fold_stages: FoldStages = False,
    oracle: Annotated[str | None, Option(metavar="NAME", help="Replace the entry's own.")] = None,
    trials: Trials = None,
    folds: Folds = 5,
    seed: Seed = 0,
    paper: Paper = False,
    set_: Set = None,
    start: Annotated[
        str | None, Option(metavar="MODEL", help="Fine-tune this preset or run's model.")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Tune an entry, score it on held-out patients, and save it for serving."""
    shared = study(context)
    command = shlex.join(["oncozoo", *sys.argv[1:]])
    print(oncozoo.fit(**shared, oracle=oracle, start=start, command=command))


@app.command()
def compare(
    context: typer.Context,
    entry: EntryName,
    data: Data,
    out: Out,
    oracles: Annotated[str, Option(metavar="A,B", help="Random search is always added.")],
    repeats: Annotated[int, Option(metavar="N", help="Runs of each oracle.")] = 10,
    labels: Labels = None,
    label: Label = None,
    group: Group = None,
    drop: Drop = None,
    keep: Keep = None,
    orientation: Orientation = None,
    time: Time = None,
    years: Years = None,
    classes: Classes = None,
    fold_stages: FoldStages = False,
    trials: Trials = None,
    folds: Folds = 5,
    seed: Seed = 0,
    paper: Paper = False,
    set_: Set = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare oracles on one entry, at equal evaluations."""
    shared = study(context)
    names = oracles.lower().replace(",", " ").split()
    print(oncozoo.compare(**shared, oracles=names, repeats=repeats))


@app.command()
def predict(model: ModelName, data: Data) -> None:
    """Print a model's predictions as CSV."""
    from oncozoo.storage.spreadsheets import to_csv

    sys.stdout.write(to_csv(oncozoo.load(model).predict(sources(data))))


@app.command()
def export(
    model: ModelName,
    folder: Annotated[Path, Argument(metavar="DIR", help="TF Serving's base path for the model.")],
) -> None:
    """Write a SavedModel as the next version in a folder."""
    version = oncozoo.load(model).export(folder)
    from oncozoo.serving import instructions

    print(version, instructions(version), sep="\n\n")


def main() -> None:
    try:
        app(prog_name="oncozoo")
    except SystemExit as ended:
        if ended.code == 130:  # Typer's status for Ctrl-C
            print("\nStopped. Repeat the command to resume.", file=sys.stderr)
        raise
    except (ValueError, OSError) as error:
        from oncozoo.datasets import InputError
        from oncozoo.oracles.storage import ResumeError

        if not isinstance(error, InputError | ResumeError | OSError):
            raise
        message = str(error)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = "The disk is full. Free some space and repeat the command: it will resume."
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
