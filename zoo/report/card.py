"""A preset's README, made from its recipe, its manifest and its stored scores."""

from pathlib import Path

from oncozoo import models
from oncozoo.datasets.images.views import View
from oncozoo.datasets.words import counted, listed
from oncozoo.outcomes import Outcome
from oncozoo.outcomes.scoring import LINEAR, span
from oncozoo.storage.json_files import Json, read_json
from oncozoo.storage.manifest import Input, read_manifest
from oncozoo.storage.presets import SUMMARY, PresetRecipe, preset_recipes

MEASURES = ("accuracy", "balanced_accuracy")  # shown before the headline ones, if there are such


def card(name: str, folder: Path) -> str:
    """The README of the preset in a folder."""
    (manifest, outcome, _), summary = read_manifest(folder), read_json(folder / SUMMARY)
    scores, cohort, about = summary["scores"], summary["cohort"], models.about(manifest.entry)
    recipe, outside = preset_recipes()[name], summary.get("outside")
    counts = ", ".join(f"{label} ({count:,})" for label, count in cohort["counts"].items())
    credit = f", after *{about.paper}*" if about.paper else ""
    inputs = [given["kind"] for given in manifest.inputs.values()]
    views = [given.get("view") for given in manifest.inputs.values()]
    annotated = [view is not None and view["cut"] == "windows" for view in views]
    usual_inputs = "Give values as the training cohort has them."
    lines = [
        f"# {name}",
        *([f"**{recipe['caution']}**"] if "caution" in recipe else []),
        recipe["task"],
        "**For research. This is not a medical device, and must not guide a patient's care.**",
        f'```python\nmodel = oncozoo.load("{name}")\nmodel.predict(data)\n```',
        "## Inputs",
        "\n".join(describe_input(*item) for item in manifest.inputs.items()),
        f"`model.inputs` lists every feature. {recipe.get('inputs', usual_inputs)}",
        "## Cohort",
        f"{cohort['samples']:,} samples from {cohort['patients']:,} patients: {counts}.",
        cohort["citation"],
        *recipe.get("limits", ()),
        *(outside_section(outcome, outside) if outside else []),
        "## Scores",
        f"Nested cross-validation in {manifest.folds} folds by patient, with 95% intervals. The "
        "model itself was then trained on all patients."
        + ("" if outside else " It has not been tested on another cohort."),
        score_table(outcome, scores),
        scores["verdict"],
        "## Method",
        f"Entry `{manifest.entry}`{credit}. {about.method_of(outcome.kind, inputs, annotated)}",
        f"Rebuild it with `python -m oncozoo.rebuild {name}`.{local_studies(recipe)}",
        "## Terms",
        f"The weights follow the terms of their data. {cohort['terms']}",
    ]
    return "\n\n".join(lines) + "\n"


def describe_input(name: str, given: Input) -> str:
    """A line of the card."""
    if given["kind"] == "images":
        return f"- `{name}`: {describe_view(given.get('view'))}."
    if given["kind"] == "features":
        return f"- `{name}`: tiles, each with {counted(len(given['features']), 'feature')}."
    names = [*given["features"], *given["text"]]
    return f"- `{name}`: a table of {counted(len(names), 'feature')}: {listed(names)}."


def describe_view(view: View | None) -> str:
    """What an input of images was trained on."""
    if view is None:
        return "images"
    if view["cut"] == "windows":
        return "whole images of any size, which are searched with a sliding window"
    scale = f" at {view['mpp']:g} microns per pixel" if view["mpp"] else ""
    kind = "slides, in tiles of" if view["cut"] == "tiles" else "images of about"
    return f"{kind} {view['side']} pixels a side{scale}"


def shown_measures(outcome: Outcome, scores: Json) -> list[str]:
    return [key for key in dict.fromkeys([*MEASURES, *outcome.headline]) if key in scores]


def table(titles: list[str], rows: list[list[str]]) -> str:
    """In Markdown."""
    header, *lines = (f"| {' | '.join(row)} |".replace("|  |", "| |") for row in [titles, *rows])
    return "\n".join([header, "|" + "---|" * len(titles), *lines])


def score_table(outcome: Outcome, scores: Json) -> str:
    """The model beside its baselines."""
    keys, rows = shown_measures(outcome, scores), []
    for title, model in (scores["apart"] or {"model": scores}).items():
        null, linear = (model["baselines"][name] for name in (outcome.null_name, LINEAR))
        named = {f"**{title}**": model, "linear model": linear, outcome.null_name: null}
        rows += [[name, *(span(each[key]) for key in keys)] for name, each in named.items()]
    return table(["", *(outcome.titles[key] for key in keys)], rows)


def outside_section(outcome: Outcome, studies: Json) -> list[str]:
    """From each outside study's validation, as its metrics.json has it."""
    keys, rows = outcome.headline, []
    for title, scores in studies.items():
        tables = scores["differences"].values()
        features, absent = (sum(each[key] for each in tables) for key in ("features", "absent"))
        use = [
            f"{features - absent:,} of {features:,}",
            "yes" if scores["aligned"] else "no",
            f"{scores['samples'] - scores['withheld']:,} of {scores['samples']:,}",
        ]
        rows.append([f"**{title}**", *use, *(span(scores[k]) if k in scores else "" for k in keys)])
        if linear := scores.get("baselines", {}).get(LINEAR):
            rows.append(["linear model", "-", "-", "-", *(span(linear[key]) for key in keys)])
    return [
        "## Outside studies",
        "`oncozoo validate` on studies whose patients had no part in making the model. `--align` "
        "was used only where it withheld most samples without. Scores are of the answered samples, "
        "with 95% intervals.",
        table(["", "Features", "Aligned", "Answered", *(outcome.titles[k] for k in keys)], rows),
    ]


def local_studies(recipe: PresetRecipe) -> str:
    """A sentence on the studies that a rebuild needs and cannot download, if there are any."""
    readings = [recipe, *recipe.get("outside", {}).values()]
    if not (folders := [f"`{reading['study']}`" for reading in readings if "study" in reading]):
        return ""
    return (
        f" That needs local copies, which OncoZoo cannot download, of {', '.join(folders)}: see "
        "[the manual](../../docs/validating.md#rebuilding-a-preset)."
    )
