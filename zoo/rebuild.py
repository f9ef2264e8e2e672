"""Rebuilding presets from their recipes: `python -m oncozoo.rebuild [NAME ...]`.

Each preset's folder gets the model, its scores and a card made from them.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import oncozoo
from oncozoo import models
from oncozoo.datasets.words import counted, listed
from oncozoo.storage.presets import PRESETS
from oncozoo.storage.run import Run, span

RECIPES = json.loads((PRESETS / "recipes.json").read_text(encoding="utf-8"))


def describe_input(name: str, own: dict[str, Any]) -> str:
    if own["kind"] == "images":
        return f"- `{name}`: images."
    names = [*own["features"], *own["text"]]
    return f"- `{name}`: a table of {counted(len(names), 'feature')}: {listed(names)}."


def score_rows(title: str, scores: dict[str, Any]) -> list[str]:
    baselines = scores["baselines"]
    rows = {title: scores, "linear model": baselines["linear"], "majority": baselines["majority"]}
    measures = ("accuracy", "balanced_accuracy", "auc")
    return [
        " | ".join(["", k, *(span(v[m]) for m in measures), ""]).strip() for k, v in rows.items()
    ]


def card(name: str, manifest: dict[str, Any], summary: dict[str, Any]) -> str:
    scores, cohort, about = summary["scores"], summary["cohort"], models.about(manifest["entry"])
    parts = scores["apart"] or {"model": scores}
    counts = ", ".join(f"{label} ({count:,})" for label, count in cohort["classes"].items())
    credit = f", after *{about.paper}*" if about.paper else ""
    lines = [
        f"# {name}",
        RECIPES[name]["task"],
        "**For research. This is not a medical device, and must not guide a patient's care.**",
        f'```python\nmodel = oncozoo.load("{name}")\nmodel.predict(data)\n```',
        "## Inputs",
        "\n".join(describe_input(*item) for item in manifest["inputs"].items()),
        "`model.inputs` lists every feature. Give values as the training cohort has them.",
        "## Cohort",
        f"{cohort['samples']:,} samples from {cohort['patients']:,} patients: {counts}.",
        cohort["citation"],
        "## Scores",
        f"Nested cross-validation in {manifest['folds']} folds by patient, with 95% intervals. The "
        "model itself was then trained on all patients. It has not been tested on another cohort.",
        "\n".join(
            [
                "| | Accuracy | Balanced accuracy | AUC |\n|---|---|---|---|",
                *(row for k, own in parts.items() for row in score_rows(f"**{k}**", own)),
            ]
        ),
        scores["verdict"],
        "## Method",
        f"Entry `{manifest['entry']}`{credit}. {about.method}",
        f"Rebuild it with `python -m oncozoo.rebuild {name}`.",
        "## Terms",
        f"The weights follow the terms of their data. {cohort['terms']}",
    ]
    return "\n\n".join(lines) + "\n"


def store(name: str, run: Run, folder: Path) -> None:
    from oncozoo.storage.json_files import write_json
    from oncozoo.vision.backbone import by_reference

    model = run.model
    summary = {"scores": run.metrics, "cohort": run.details["cohort"]}
    with by_reference():
        model.save(folder)
    write_json(folder / "summary.json", summary)
    (folder / "README.md").write_text(card(name, model.manifest, summary), encoding="utf-8")


def rebuild(name: str, target: Path = PRESETS) -> None:
    recipe = RECIPES[name]
    with tempfile.TemporaryDirectory() as scratch:
        cohort = oncozoo.datasets.read(recipe["data"])
        run = oncozoo.fit(
            recipe["entry"], cohort, Path(scratch, "run"), options=recipe.get("options")
        )
        store(name, run, Path(scratch, name))
        shutil.copytree(Path(scratch, name), target / name, dirs_exist_ok=True)
        print(name, *repr(run).splitlines()[:-1], sep="\n")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(RECIPES):
        sys.exit(f"No recipe for {listed(sorted(unknown))}. There are: {', '.join(RECIPES)}.")
    for preset in sys.argv[1:] or RECIPES:
        rebuild(preset)
