"""Comparing oracles on one entry and cohort, at equal evaluations."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import Cohort, InputError, check_folds
from oncozoo.entry import Entry
from oncozoo.evaluation import significance
from oncozoo.evaluation.nested import Study, outer_folds
from oncozoo.evaluation.records import ComparisonResults, FoldResult, PairedTest
from oncozoo.evaluation.settings import flag_value
from oncozoo.oracles.storage import write_atomic
from oncozoo.outcomes import outcome_of
from oncozoo.report.comparison import render
from oncozoo.storage import folders, spreadsheets
from oncozoo.storage.json_files import Json, as_json, read_json, write_json
from oncozoo.storage.presets import Location
from oncozoo.trained.run import REPORT, embedded
from oncozoo.workflows import progress, scheduling, stages
from oncozoo.workflows.cluster import connect
from oncozoo.workflows.recipes import Recipe, make_recipe

RESULTS, SCORES = "comparison.json", "scores.csv"
VALIDATION_LOSS = "validation_loss"
MOST_REPEATS = 1000  # far above any real need, so that a slip in typing fails at once


@dataclass(frozen=True, repr=False)
class Comparison:
    """A finished comparison. It shows as its report in a notebook."""

    folder: Path

    @cached_property
    def results(self) -> Json:
        """The content of comparison.json: each oracle's means, the tests and the verdict."""
        return read_json(self.folder / RESULTS)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per oracle and repeat."""
        return pd.read_csv(self.folder / SCORES)

    def __repr__(self) -> str:
        means = pd.DataFrame(self.results["means"]).T.round(3).to_string()
        return "\n".join([means, *self.results["verdict"], f"Report: {self.folder / REPORT}"])

    def _repr_html_(self) -> str:
        return embedded(self.folder / REPORT)


def compare(
    entry: str | Entry,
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
    """Runs an entry with each oracle, and with random search, on the same splits and seeds.

    The same call again resumes.

    Args:
        oracles: Their names. The first is tested against each of the others.
        out: The folder for the report and the scores.
        repeats: Runs of each oracle. Each has a new seed, and holds out the next of the folds.
        entry, cohort, trials, folds, seed, paper, options, scheduler, verbose: As for `fit`.

    Returns:
        The finished comparison.

    Example:
        >>> import tempfile
        >>> quick = {"repeats": 1, "trials": 1, "options": {"masks": 5}, "verbose": False}
        >>> with tempfile.TemporaryDirectory() as out:
        ...     compare("aifsdl_pcd", "wdbc", ["alo"], out, **quick).scores["oracle"].tolist()
        ['alo', 'random']
    """
    names = list(dict.fromkeys([*oracles, "random"]))
    if len(names) < 2:
        raise InputError("Name at least one oracle besides random, such as --oracles alo,gwo.")
    recipe = make_recipe(entry, cohort, options, paper, trials=trials, folds=folds, seed=seed)
    check_folds(recipe.cohort, recipe.settings.folds)
    repeats = flag_value("repeats", repeats, 1, MOST_REPEATS)
    tasks = repeated_tasks(recipe, names, repeats)
    folder, identity = Path(out).expanduser(), recipe.identity(oracles=names, repeats=repeats)
    with connect(scheduler) as cluster, folders.claim(folder, identity):
        if not all((folder / name).is_file() for name in (SCORES, RESULTS, REPORT)):
            encoders = stages.make_encoders(recipe.entry, recipe.cohort)
            work = folders.open_work(folder, stages.provenance(encoders))
            rows = stages.make_rows(recipe.entry, recipe.cohort, encoders, cluster)
            study = Study(recipe.entry, rows, recipe.settings)
            with (
                progress.bar(recipe.settings.entry, len(tasks), "runs", verbose) as bar,
                scheduling.scoring(study, tasks, work, bar, cluster) as fold_results,
            ):
                scored = fold_results()
            runs = {name: scored[i :: len(names)] for i, name in enumerate(names)}
            table, results = summarise(recipe.cohort, runs)
            write_atomic(folder / SCORES, spreadsheets.to_csv(table).encode())
            write_json(folder / RESULTS, as_json(identity) | asdict(results))
            write_atomic(folder / REPORT, render(identity, rows.outcome, results, table).encode())
        folders.close_work(folder)
    return Comparison(folder)


def repeated_tasks(recipe: Recipe, oracles: list[str], repeats: int) -> dict[str, scheduling.Task]:
    """Each oracle's task in each repeat. The cohort is split anew once every fold has been used."""
    settings, tasks = recipe.settings, {}
    seeds = np.random.default_rng(settings.seed).integers(2**32, size=repeats)
    for repeat, seed in enumerate(seeds):
        fold = repeat % settings.folds
        held_out = outer_folds(recipe.cohort, replace(settings, seed=seeds[repeat - fold]))[fold]
        for oracle in oracles:
            of_oracle = replace(settings, oracle=oracle, seed=seed)
            tasks[f"{oracle}-{repeat}"] = scheduling.Task(of_oracle, held_out)
    return tasks


def summarise(
    cohort: Cohort, runs: dict[str, list[FoldResult]]
) -> tuple[pd.DataFrame, ComparisonResults]:
    """From each oracle's repeats: a row of scores for each, and what they show."""
    # A stage that keeps its own optimiser, such as gene selection, is not part of the comparison.
    compared = {s.name for s in runs["random"][0].record.searches if s.oracle == "random"}
    if not compared:
        raise InputError("This entry runs no search, so there are no oracles to compare.")
    outcome, rows = outcome_of(cohort), []
    histories: dict[str, dict[str, list]] = {name: {} for name in sorted(compared)}
    for oracle, repeats in runs.items():
        for repeat, fold in enumerate(repeats):
            searches = [search for search in fold.record.searches if search.name in compared]
            for search in searches:
                histories[search.name].setdefault(oracle, []).append(search.scores)
            best = np.mean([np.nanmin(np.array(search.scores, float)) for search in searches])
            truth = outcome.truth(cohort)[fold.held_out]
            measures = outcome.measures(truth, fold.prediction, np.ones((1, len(truth))))
            shown = {name: measures[name][0] for name in (outcome.loss_measure, *outcome.headline)}
            rows.append({"oracle": oracle, "repeat": repeat, VALIDATION_LOSS: best, **shown})
    table = pd.DataFrame(rows)
    by_oracle = table.drop(columns="repeat").groupby("oracle", sort=False)
    tests = {
        measure: significance.paired_tests(by_oracle[measure].agg(list).to_dict())
        for measure in (VALIDATION_LOSS, outcome.loss_measure)
    }
    means = by_oracle.mean().replace(np.nan, None).to_dict("index")
    lines = verdict(tests, len(runs["random"]))
    return table, ComparisonResults(cohort.name, means, tests, lines, histories)


def verdict(tests: dict[str, list[PairedTest]], repeats: int) -> list[str]:
    """For each measure, the differences that the tests showed."""
    if repeats < (needed := significance.repeats_needed(len(tests[VALIDATION_LOSS]))):
        return [
            f"Too few repeats ({repeats}) to show any difference. Use --repeats {needed} or more."
        ]
    lines = []
    for measure, of_measure in tests.items():
        wins = [
            f"{test.oracle} beats {test.against}"
            if test.difference < 0
            else f"{test.against} beats {test.oracle}"
            for test in of_measure
            if test.p_holm < significance.ALPHA
        ]
        words = "validation loss" if measure == VALIDATION_LOSS else "held-out loss"
        lines.append(f"By {words}: {'; '.join(wins) or 'no difference was shown'}.")
    return [*lines, "The repeats share patients, so this holds for this cohort only."]
