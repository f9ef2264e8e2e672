"""Rebuilding presets from their recipes: `python -m oncozoo.rebuild [NAME ...]`.

Each preset's folder gets the model, its scores and a card made from them.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from oncozoo import datasets, models
from oncozoo.datasets.words import counted, listed
from oncozoo.outcomes import Outcome
from oncozoo.outcomes.scoring import span
from oncozoo.quiet import import_tensorflow
from oncozoo.storage.json_files import Json, read_json, write_json
from oncozoo.storage.manifest import Input, read_manifest
from oncozoo.storage.presets import PRESETS, preset_recipes
from oncozoo.trained.run import Run

RECIPES = preset_recipes()
SUMMARY = "summary.json"  # the run's scores and its cohort's counts
MEASURES = ("accuracy", "balanced_accuracy")  # shown before the headline ones, if there are such


def describe_input(name: str, given: Input) -> str:
    """A line of the card."""
    if given["kind"] == "images":
        return f"- `{name}`: images."
    if given["kind"] == "features":
        return f"- `{name}`: tiles, each with {counted(len(given['features']), 'feature')}."
    names = [*given["features"], *given["text"]]
    return f"- `{name}`: a table of {counted(len(names), 'feature')}: {listed(names)}."


def score_table(outcome: Outcome, scores: Json) -> str:
    """The model beside its baselines, in Markdown."""
    keys = [key for key in dict.fromkeys([*MEASURES, *outcome.headline]) if key in scores]
    rows = [" | ".join(["|", *(outcome.titles[key] for key in keys)]) + " |"]
    rows.append("|" + "---|" * (1 + len(keys)))
    for title, model in (scores["apart"] or {"model": scores}).items():
        null, linear = (model["baselines"][name] for name in (outcome.null_name, "linear"))
        named = {f"**{title}**": model, "linear model": linear, outcome.null_name: null}
        for name, measures in named.items():
            rows.append(f"| {' | '.join([name, *(span(measures[key]) for key in keys)])} |")
    return "\n".join(rows)


def card(name: str, folder: Path) -> str:
    """The README of the preset in a folder."""
    (manifest, outcome, _), summary = read_manifest(folder), read_json(folder / SUMMARY)
    scores, cohort, about = summary["scores"], summary["cohort"], models.about(manifest.entry)
    counts = ", ".join(f"{label} ({count:,})" for label, count in cohort["counts"].items())
    inputs = [given["kind"] for given in manifest.inputs.values()]
    credit = f", after *{about.paper}*" if about.paper else ""
    lines = [
        f"# {name}",
        RECIPES[name]["task"],
        "**For research. This is not a medical device, and must not guide a patient's care.**",
        f'```python\nmodel = oncozoo.load("{name}")\nmodel.predict(data)\n```',
        "## Inputs",
        "\n".join(describe_input(*item) for item in manifest.inputs.items()),
        "`model.inputs` lists every feature. Give values as the training cohort has them.",
        "## Cohort",
        f"{cohort['samples']:,} samples from {cohort['patients']:,} patients: {counts}.",
        cohort["citation"],
        "## Scores",
        f"Nested cross-validation in {manifest.folds} folds by patient, with 95% intervals. The "
        "model itself was then trained on all patients. It has not been tested on another cohort.",
        score_table(outcome, scores),
        scores["verdict"],
        "## Method",
        f"Entry `{manifest.entry}`{credit}. {about.method_of(outcome.kind, inputs)}",
        f"Rebuild it with `python -m oncozoo.rebuild {name}`.",
        "## Terms",
        f"The weights follow the terms of their data. {cohort['terms']}",
    ]
    return "\n\n".join(lines) + "\n"


def store(name: str, run: Run, folder: Path) -> None:
    """Writes a run's model, its scores and its card. Public weights are stored by name only."""
    from oncozoo.vision.backbone import by_reference

    with by_reference():
        run.model.save(folder)
    write_json(folder / SUMMARY, {"scores": run.metrics, "cohort": run.details["cohort"]})
    (folder / "README.md").write_text(card(name, folder), encoding="utf-8")


def rebuild(name: str, target: Path = PRESETS) -> None:
    """Trains a preset again, and replaces its folder in `target`."""
    import_tensorflow()
    from oncozoo.workflows.fitting import fit

    recipe = RECIPES[name]
    with tempfile.TemporaryDirectory() as scratch:
        cohort = datasets.read(recipe["data"])
        run = fit(recipe["entry"], cohort, Path(scratch, "run"), options=recipe.get("options"))
        store(name, run, Path(scratch, name))
        shutil.copytree(Path(scratch, name), target / name, dirs_exist_ok=True)
        print(name, *repr(run).splitlines()[:-1], sep="\n")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(RECIPES):
        sys.exit(f"No recipe for {listed(sorted(unknown))}. There are: {', '.join(RECIPES)}.")
    for preset in sys.argv[1:] or RECIPES:
        rebuild(preset)
