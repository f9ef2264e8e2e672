"""Comparing oracles on one entry and cohort, at equal evaluations."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo import models
from oncozoo.datasets import Cohort, InputError, read
from oncozoo.evaluation import metrics, significance
from oncozoo.evaluation.nested import Fold, Study, outer_folds
from oncozoo.evaluation.settings import Settings, whole
from oncozoo.oracles.storage import write_atomic
from oncozoo.report.comparison import render
from oncozoo.storage import spreadsheets
from oncozoo.storage.folders import claim
from oncozoo.storage.json_files import FORMAT, read_json, write_json
from oncozoo.storage.presets import Location
from oncozoo.storage.run import embedded
from oncozoo.workflows import progress
from oncozoo.workflows.cluster import connect
from oncozoo.workflows.stages import check, prepare, score_folds

TESTED = {"validation_loss": "validation loss", "log_loss": "held-out loss"}


@dataclass(frozen=True, repr=False)
class Comparison:
    """A finished comparison. It shows as its report in a notebook."""

    folder: Path

    @cached_property
    def results(self) -> dict[str, Any]:
        return read_json(self.folder / "comparison.json")

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per oracle and repeat."""
        return pd.read_csv(self.folder / "scores.csv")

    def __repr__(self) -> str:
        means = pd.DataFrame(self.results["means"]).T.round(3).to_string()
        return "\n".join(
            [means, *self.results["verdict"], f"Report: {self.folder / 'report.html'}"]
        )

    def _repr_html_(self) -> str:
        return embedded(self.folder / "report.html")


def compare(
    entry: str,
    cohort: Cohort | str,
    oracles: Sequence[str],
    out: Location,
    *,
    repeats: int = 10,
    trials: int | None = None,
    folds: int = 5,
    seed: int = 0,
    paper: bool = False,
    options: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    verbose: bool = True,
) -> Comparison:
    """Run the entry with each oracle, and with random search, on the same splits and seeds.

    Each repeat has a new seed and holds out the next of `folds` folds. The same call again resumes.
    """
    cohort = cohort if isinstance(cohort, Cohort) else read(cohort)
    names = list(dict.fromkeys([*oracles, "random"]))
    if len(names) < 2:
        raise InputError("Name at least one oracle besides random, such as --oracles alo,gwo.")
    chosen = models.entry(entry, **{**(options or {}), "paper": paper})
    settings = Settings(entry, None, trials, folds, seed, paper, chosen.changed_options())
    check(entry, cohort, settings.folds)
    repeats = whole("repeats", repeats, 1, 1000)
    tasks: dict[str, tuple[Settings, np.ndarray]] = {}
    seeds = np.random.default_rng(seed).integers(2**32, size=repeats)
    for r, own in enumerate(seeds):
        held = outer_folds(cohort, replace(settings, seed=seeds[r - r % folds]))[r % folds]
        tasks |= {f"{o}-{r}": (replace(settings, oracle=o, seed=own), held) for o in names}

    folder = Path(out).expanduser()
    identity = {**asdict(settings), "oracles": names, "repeats": repeats, "data": cohort.digest()}
    with connect(scheduler) as cluster, claim(folder, identity):
        if not (folder / "report.html").exists():
            study = Study(chosen, prepare(chosen, cohort, cluster)[0], settings)
            with progress.bar(entry, len(tasks), "runs", verbose) as bar:
                scored = score_folds(study, tasks, folder / "work", bar, cluster)
            runs = {name: scored[i :: len(names)] for i, name in enumerate(names)}
            table, results = summarise(cohort, runs)
            results = {"format": FORMAT, **identity, "cohort": cohort.name, **results}
            write_atomic(folder / "scores.csv", spreadsheets.to_csv(table).encode())
            write_json(folder / "comparison.json", results)
            write_atomic(folder / "report.html", render(results, table).encode())
        shutil.rmtree(folder / "work", ignore_errors=True)
    return Comparison(folder)


def summarise(cohort: Cohort, runs: dict[str, list[Fold]]) -> tuple[pd.DataFrame, dict[str, Any]]:
    # A stage that keeps its own optimiser, such as gene selection, is not part of the comparison.
    compared = {
        s["name"] for s in runs["random"][0]["record"]["searches"] if s["oracle"] == "random"
    }
    rows = []
    histories: dict[str, dict[str, list]] = {}
    for oracle, repeats in runs.items():
        for repeat, fold in enumerate(repeats):
            searches = [s for s in fold["record"]["searches"] if s["name"] in compared]
            for search in searches:
                histories.setdefault(search["name"], {}).setdefault(oracle, []).append(
                    search["scores"]
                )
            best = [np.nanmin(np.array(search["scores"], float)) for search in searches]
            y, p = cohort.labels[fold["held"]], np.array(fold["outputs"]["probabilities"])
            found = metrics.measures(y, p, np.ones((1, len(y))))
            held_out = {name: found[name][0] for name in ("log_loss", "accuracy", "auc")}
            rows.append(
                {"oracle": oracle, "repeat": repeat, "validation_loss": np.mean(best), **held_out}
            )
    table = pd.DataFrame(rows)
    by_oracle = table.drop(columns="repeat").groupby("oracle", sort=False)
    tests = {
        name: significance.paired_tests(by_oracle[name].agg(list).to_dict()) for name in TESTED
    }
    return table, {
        "means": by_oracle.mean().replace(np.nan, None).to_dict("index"),
        "tests": tests,
        "verdict": verdict(tests, len(runs["random"])),
        "histories": histories,
    }


def verdict(tests: dict[str, list[dict[str, Any]]], repeats: int) -> list[str]:
    if repeats < (needed := significance.repeats_needed(len(tests["log_loss"]))):
        return [
            f"Too few repeats ({repeats}) to show any difference. Use --repeats {needed} or more."
        ]
    lines = []
    for measure, words in TESTED.items():
        wins = [
            " beats ".join([t["oracle"], t["against"]][:: 1 if t["difference"] < 0 else -1])
            for t in tests[measure]
            if t["p_holm"] < significance.ALPHA
        ]
        lines.append(f"By {words}: {'; '.join(wins) or 'no difference was shown'}.")
    return lines
