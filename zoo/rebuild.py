"""Rebuilding presets from their recipes: `python -m oncozoo.rebuild [NAME ...]`.

Each preset's folder gets the model, its linear baseline, their scores and a card made from them.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import oncozoo
from oncozoo.datasets import Cohort
from oncozoo.datasets.words import listed
from oncozoo.storage.json_files import Json, write_json
from oncozoo.storage.presets import (
    BASELINE,
    PRESETS,
    SUMMARY,
    preset_recipes,
    read_cohort,
    training_cohort,
)
from oncozoo.trained.run import Run

RECIPES = preset_recipes()


def outside_scores(run: Run, cohort: Cohort, out: Path) -> Json:
    """The run's validation, which is aligned only if most samples are withheld without."""
    metrics = oncozoo.validate(run, cohort, out / "as given").metrics
    if 2 * metrics["withheld"] > metrics["samples"]:
        metrics = oncozoo.validate(run, cohort, out / "aligned", align=True).metrics
    # The reading notes name local files, and a site can be a single patient.
    return {key: value for key, value in metrics.items() if key not in ("cohort", "sites")}


def store(name: str, run: Run, outside: Json, folder: Path) -> None:
    """Writes a run's models, its scores and its card. Public weights are stored by name only."""
    from oncozoo.report.card import card
    from oncozoo.vision.backbone import by_reference

    with by_reference():
        run.model.save(folder)
    if (baseline := run.folder / "model" / BASELINE).is_dir():
        shutil.copytree(baseline, folder / BASELINE)
    scores, cohort = run.metrics | {"sites": None}, run.details["cohort"] | {"notes": []}
    write_json(folder / SUMMARY, {"scores": scores, "cohort": cohort, "outside": outside})
    (folder / "README.md").write_text(card(name, folder), encoding="utf-8")


def rebuild(name: str, target: Path = PRESETS) -> None:
    """Trains a preset again, and replaces its folder in `target`."""
    recipe, cohort = RECIPES[name], training_cohort(name)
    studies = {title: read_cohort(study) for title, study in recipe.get("outside", {}).items()}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        run = oncozoo.fit(recipe["entry"], cohort, scratch / "run", options=recipe.get("options"))
        outside = {
            title: outside_scores(run, study, scratch / f"outside-{number}")
            for number, (title, study) in enumerate(studies.items())
        }
        store(name, run, outside, scratch / name)
        shutil.copytree(scratch / name, target / name, dirs_exist_ok=True)
        print(name, *repr(run).splitlines()[:-1], sep="\n")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(RECIPES):
        sys.exit(f"No recipe for {listed(sorted(unknown))}. There are: {', '.join(RECIPES)}.")
    try:
        for preset in sys.argv[1:] or RECIPES:
            rebuild(preset)
    except oncozoo.datasets.InputError as error:
        sys.exit(f"Error: {error}")
