"""Learning, from a head and its training rows, which new rows it can answer."""

from collections.abc import Mapping
from dataclasses import replace

import keras
import numpy as np

from oncozoo.datasets import Cohort, Table
from oncozoo.layers.tables import Widen
from oncozoo.learning.inference import batch_slices, tensors
from oncozoo.learning.inputs import text_name
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing import checks, drift, expression, images
from oncozoo.preprocessing.intake import Intake
from oncozoo.preprocessing.usage import columns_read, explained_shares

PROBED_ROWS, PROBED_IMAGE_ROWS = 400, 64  # on which the head is run; images take longer
MATTERS = 0.01  # the share of the answers' variance that makes a column matter by itself
# The share of a table's weight that may be absent, where it is not inferred from the rest.
MOST_ABSENT = 0.5
# Where it is: the first share is always allowed, and each further one if the answers hold there.
ABSENT_SHARES = (1 / 3, 0.5, 0.6, 0.7, 0.8)
MOST_CHANGE = 0.1  # they hold if their mean squared change is at most this share of their variance
THINNED_CELLS, FEWEST_THINNED_ROWS = 2**17, 40  # on which that change is measured
# The shares of the training rows that checks of single columns may fail.
MOST_UNKNOWN, MOST_FAR = 0.02, 0.005


def guarded(
    intake: Intake, head: keras.Model, rows: Rows, prepared: Rows, only: Rows | None = None
) -> Intake:
    """Adds the checks of images, and those of tables to an intake that has none.

    Args:
        intake: What prepared the rows on which the head was trained.
        head: The trained head.
        rows: Those rows, raw.
        prepared: The same, as the intake prepared them.
        only: The raw rows that will be checked, if no others ever will.

    Returns:
        The intake with its checks.
    """
    intake = _guard_images(intake, head, rows)
    if intake.answers_from:
        return intake
    read = columns_read(head)
    for m in rows.tables:
        if modality_is_read(head, m) and rows.present(m).any():
            probe = _Probe(intake, head, rows.having(m), prepared.having(m), m)
            has_gaps = only is None or not _is_complete(only.having(m).table(m))
            intake = _guard_table(probe, rows.having(m), read, has_gaps)
    return replace(intake, answers_from=modalities_read(head, rows.modalities))


def _is_complete(table: Table) -> bool:
    return bool(np.isfinite(table.values).all() and (table.text != "").all())


def _guard_images(intake: Intake, head: keras.Model, rows: Rows) -> Intake:
    if not (read := [m for m in rows.images if m in head.input]):
        return intake
    prepared = Intake(steady=intake.steady).prepare(rows)
    layers = {m: layer for m in read if (layer := images.learn_strangeness(prepared.tiles(m)))}
    return replace(intake, strangeness={**intake.strangeness, **layers})


def modality_is_read(head: keras.Model, modality: str) -> bool:
    """Whether a head takes a modality's numbers, text or images."""
    return modality in head.input or text_name(modality) in head.input


def modalities_read(head: keras.Model, modalities: list[str]) -> tuple[str, ...]:
    """Those that the head takes. A head that takes none answers from any."""
    return tuple([m for m in modalities if modality_is_read(head, m)] or modalities)


def narrowed(intake: Intake, head: keras.Model, cohort: Cohort) -> tuple[Intake, Cohort]:
    """The intake that asks only for the features in use, and the raw cohort cut down to them."""
    read, cut = columns_read(head), dict(cohort.modalities)
    for m, layers in intake.layers.items():
        table = cut[m]
        assert isinstance(table, Table)
        if "coverage" not in layers or layers.keys() & {"widen", "widen_text"}:
            continue
        numbers, text = _masks(read, m, table)
        for role in layers.keys() & {"ranks", "factors"}:
            numbers[layers[role].reference.numpy()] = True
        kinds = {"widen": numbers, "widen_text": text}
        if len(text) and text_name(m) not in head.input:
            coverage = checks.without_last_cells(layers["coverage"], len(text))
            intake, kinds = intake.having(m, coverage=coverage, spelling=None), {"widen": numbers}
        for role, is_used in kinds.items():
            is_used[:1] |= not is_used.any()  # an input has one column at least
            if not is_used.all():
                columns = np.where(is_used, np.cumsum(is_used) - 1, is_used.sum())
                intake = intake.having(m, **{role: Widen.holding({"columns": columns})})
        names = np.array([*table.features, *table.text_features], object)
        cut[m] = table.without(set(names[~np.r_[numbers, text]]))
    return intake, replace(cohort, modalities=cut)


def _masks(read: Mapping[str, np.ndarray], modality: str, table: Table) -> list[np.ndarray]:
    """Of the numbers and of the text columns that are read."""
    widths = {modality: len(table.features), text_name(modality): len(table.text_features)}
    return [read.get(name, np.zeros(width, bool)).copy() for name, width in widths.items()]


class _Probe:
    """Some training rows that have a table, and the head's answers to them."""

    def __init__(
        self, intake: Intake, head: keras.Model, rows: Rows, prepared: Rows, modality: str
    ) -> None:
        count = PROBED_IMAGE_ROWS if rows.images else PROBED_ROWS
        probed = expression.spread_over(len(rows), count)
        self.intake, self.head, self.modality = intake, head, modality
        self.raw, self.prepared = rows.take(probed).table(modality), prepared.take(probed)
        self.answers = _answers(head, self.prepared)

    def shares(self, known: dict[int, list[str]]) -> tuple[np.ndarray, np.ndarray]:
        """What each number explains of the answers, and each text column by its best category."""
        table = self.prepared.table(self.modality)
        of_text = np.zeros(len(table.text_features))
        for column, words in known.items():
            one_hot = table.text[:, column, None] == np.array(words, object)
            of_text[column] = explained_shares(one_hot.astype(float), self.answers).max()
        return explained_shares(table.values, self.answers), of_text

    def most_absent(self, is_inferred: np.ndarray) -> float:
        """The largest share of genes, taken at random from each row, without which answers hold."""
        count = max(FEWEST_THINNED_ROWS, THINNED_CELLS // len(is_inferred))
        some = expression.spread_over(len(self.answers), count)
        raw, prepared, answers = self.raw.take(some), self.prepared.take(some), self.answers[some]
        order = np.random.default_rng(0).random(raw.values.shape, np.float32)
        for share in ABSENT_SHARES[:0:-1]:
            values = np.where(is_inferred & (order < share), np.float32(np.nan), raw.values)
            table = self.intake.prepare_table(self.modality, replace(raw, values=values))
            changed = _answers(self.head, prepared.with_tables({self.modality: table}))
            change = np.square(changed - answers).mean()
            if change <= MOST_CHANGE * self.answers.var(0).mean():
                return share
        return ABSENT_SHARES[0]


def _guard_table(
    probe: _Probe, rows: Rows, read: Mapping[str, np.ndarray], has_gaps: bool
) -> Intake:
    intake, m = probe.intake, probe.modality
    table, groups = rows.table(m), rows.groups
    numbers_read, text_read = _masks(read, m, table)
    known = _categories(intake.layers[m].get("spelling"))
    shares, text_shares = probe.shares(known)
    shares, text_shares = shares * numbers_read, text_shares * text_read

    # Each column in use has some weight, in case that none explains anything alone.
    is_read = np.r_[numbers_read, text_read]
    weights = [np.r_[shares, text_shares] + MATTERS * is_read / is_read.sum()]
    most_absent = MOST_ABSENT
    if factors := intake.layers[m].get("factors"):
        is_inferred = factors.is_assay.numpy() > 0
        most_absent = probe.most_absent(is_inferred) if has_gaps else ABSENT_SHARES[0]
        genes = np.flatnonzero(is_inferred)
        # The thousands of genes that go with the answers must not hide a clinical column.
        weights[0][genes] /= max(1, weights[0][genes].sum())
        weights.append(np.isin(np.arange(len(is_read)), factors.reference.numpy()))
        shares[genes] = 0  # none of them decides an answer alone
    else:
        is_assay = expression.assay_columns(table) & numbers_read
        factors = expression.learn_factors(table.values, groups, is_assay, may_fill=False)
        intake = intake.having(m, factors=factors)
    layers = {"coverage": _coverage(m, table, np.stack(weights, axis=1), most_absent)}

    ranks, is_watched = intake.layers[m].get("ranks"), numbers_read.copy()
    measuring = intake.having(m, ranks=None, factors=None) if ranks else intake
    measures = measuring.measure(m, table, "misfit", "unknown")
    if ranks:
        layers["levels"] = checks.levels(m, ranks.agreement(table.values))
        is_watched &= ranks.is_gene.numpy() == 0
    elif factors:
        is_watched[factors.reference.numpy()] = True
        width, patients = factors.reference.shape[0], len(set(groups))
        layers["profile"] = checks.profile(m, measures["misfit"], width, patients)
    aligns = bool(factors) and not ranks
    layers["scale"] = _scale(m, table, groups, is_watched, shares, aligns)
    if known:
        strict = _affordable(measures["unknown"] > 0, text_shares, MOST_UNKNOWN)
        layers["categories"] = checks.categories(table.text_features, {i: known[i] for i in strict})
    return intake.having(m, **layers)


def _answers(head: keras.Model, rows: Rows) -> np.ndarray:
    """The head's predictions. One tile stands for each bag."""
    cells = sum(array.size for array in rows.take(slice(1)).arrays(most_tiles=1).values())
    batches = (rows.take(batch).arrays(most_tiles=1) for batch in batch_slices(len(rows), cells))
    outputs = [head(tensors(batch, head), training=False)[rows.outcome.output] for batch in batches]
    return np.nan_to_num(np.vstack(outputs).astype(float))


def _categories(spelling: keras.Layer | None) -> dict[int, list[str]]:
    """The known categories of each text column that has any."""
    known: dict[int, list[str]] = {}
    for column, word in zip(spelling.columns, spelling.categories, strict=True) if spelling else ():
        known.setdefault(column, []).append(word)
    return known


def _coverage(m: str, table: Table, weights: np.ndarray, most_absent: float) -> keras.Layer:
    """A model also answers rows that are as incomplete as its training rows often were."""
    weights = (weights / weights.sum(axis=0)).astype(np.float32)
    absent = np.hstack([~np.isfinite(table.values), table.text == ""]) @ weights
    usual = np.ceil(20 * np.quantile(absent, checks.USUAL, axis=0, method="higher")) / 20
    return checks.coverage(m, weights, np.maximum(most_absent, usual))


def _scale(
    m: str,
    table: Table,
    groups: np.ndarray,
    is_watched: np.ndarray,
    shares: np.ndarray,
    aligns: bool,
) -> keras.Layer | None:
    watched = checks.bounds(drift.profile(table, groups, np.flatnonzero(is_watched)))
    columns = watched["columns"]
    x = table.values[:, columns]
    is_far = (x < watched["lowest"]) | (x > watched["highest"])
    # Among many columns, none decides an answer.
    alone = _affordable(is_far, shares[columns], MOST_FAR) if len(columns) <= expression.FEW else []
    fix = f"{checks.PREPARE} {checks.ALIGN}" if aligns else checks.PREPARE
    decisive = [(place, table.features[columns[place]]) for place in alone]
    return checks.scale(
        m, watched, fix, checks.least_size(watched, table.values), decisive=decisive
    )


def _affordable(fails: np.ndarray, shares: np.ndarray, most: float) -> list[int]:
    """The columns that matter, most first, as long as together they fail few training rows."""
    chosen, failed = [], np.zeros(len(fails), bool)
    for column in np.argsort(-shares, kind="stable")[: np.sum(shares >= MATTERS)]:
        if np.mean(failed | fails[:, column]) <= most:
            chosen.append(int(column))
            failed |= fails[:, column]
    return chosen
