"""Panels: the few features that an entry is allowed to see, chosen from training patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oncozoo.datasets import Cohort, InputError, Table
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.resampling import measure
from oncozoo.learning.records import JobRecord
from oncozoo.learning.rows import Rows
from oncozoo.oracles.threads import one_thread
from oncozoo.outcomes import Predictions
from oncozoo.preprocessing.forward import forward_order
from oncozoo.preprocessing.tabular import Features
from oncozoo.storage.details import PanelScore

CURVE_SIZES = (1, 2, 5, 10, 20, 50, 100)  # that the report compares, beside the user's and all

Panel = list[tuple[str, str]]  # each feature's table and name


def check_panel(size: int, cohort: Cohort) -> None:
    """Raises InputError unless a panel of this size can be chosen from the cohort."""
    tables = [m for m, data in cohort.modalities.items() if isinstance(data, Table)]
    if not tables:
        raise InputError("--panel chooses among a table's features, and this cohort has no table.")
    if size < len(tables):
        raise InputError(
            f"--panel is {size}, but each table keeps one feature at least. Give --panel "
            f"{len(tables)} or more, or leave a table out."
        )


def choose(training: Rows, size: int) -> Panel:
    """At most `size` features: the best of each table, then the rest in the order picked.

    A text column is one feature, however many categories it has.
    """
    learned = [Features.learn(training, m) for m in training.tables]
    features = [(table.modality, name) for table in learned for name in table.sources(training)]
    z = np.hstack([table.transform(training) for table in learned])
    outcome, targets = training.outcome, training.targets
    null = np.tile(outcome.null_scores(targets), (len(targets), 1))
    _, residuals = outcome.loss_and_gradient(null, targets)
    repeats = len(features) - len(set(features))
    with one_thread():  # the number of threads changes sums, and so could change a pick
        order = forward_order(z, residuals, size + repeats)
    # A table with no early pick is represented by its feature that tells most alone.
    alone = np.argsort(-np.square(z.T @ residuals.astype(z.dtype)).sum(axis=1), kind="stable")
    ranked = list(dict.fromkeys(features[i] for i in [*order, *alone]))
    firsts = [next(feature for feature in ranked if feature[0] == m) for m in training.tables]
    return list(dict.fromkeys([*firsts, *ranked]))[:size]


def by_table(panel: Panel) -> dict[str, list[str]]:
    """The names of a panel's features in each table."""
    return {m: [name for table, name in panel if table == m] for m, _ in panel}


def cut_study(study: Study, held_out: Sequence[int] | np.ndarray = ()) -> Study:
    """The study with only its panel, if it has one. The held-out samples play no part."""
    if study.settings.panel is None:
        return study
    panel = choose(study.divided(np.asarray(held_out))[0], study.settings.panel)
    return replace(study, rows=study.rows.keeping(by_table(panel)))


def record_choice(study: Study, record: JobRecord) -> None:
    """Records a cut study's panel as the chosen features, where the entry chose none of them."""
    if study.settings.panel is not None:
        record.chosen = features_of(study.rows) | record.chosen


def features_of(rows: Rows) -> dict[str, list[str]]:
    """The names of the columns of each table."""
    tables = {m: rows.take(slice(1)).table(m) for m in rows.tables}
    return {m: [*table.features, *table.text_features] for m, table in tables.items()}


def score_sizes(study: Study, folds: Sequence[np.ndarray]) -> list[PanelScore]:
    """The linear baseline's held-out scores with panels of several sizes, and with all features."""
    rows, settings = study.rows, study.settings
    assert settings.panel is not None
    total = sum(map(len, features_of(rows).values()))
    sizes = sorted(n for n in {*CURVE_SIZES, settings.panel} if len(rows.tables) <= n < total)
    predictions: dict[int, list[np.ndarray]] = {size: [] for size in [*sizes, total]}
    for held_out in folds:
        panel = choose(study.divided(held_out)[0], max(sizes, default=total))
        for size, of_folds in predictions.items():
            cut = rows.keeping(by_table(panel[:size])) if size < total else rows
            of_folds.append(replace(study, rows=cut).linear(held_out))
    scored = rows.take(np.concatenate(folds))
    numbers = np.repeat(np.arange(len(folds)), [len(held_out) for held_out in folds])
    tested = {
        size: Predictions(scored.truth, np.vstack(of_folds), scored.groups, folds=numbers)
        for size, of_folds in predictions.items()
    }
    return [PanelScore(size, measure(rows.outcome, tested[size])) for size in tested]
