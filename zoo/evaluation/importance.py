"""The features that move a head's held-out predictions, and in which direction.

A feature's change in a row is the prediction, less what it would be if that feature were average.
Narrow tables and text columns are really given the other value. For a wide table that would cost a
pass for each column, so the change is the slope times the distance from the training mean.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import Table
from oncozoo.evaluation.records import Trend, Trends
from oncozoo.layers.tables import plain
from oncozoo.learning.inference import CELLS_PER_BATCH, batch_slices, tensors
from oncozoo.learning.inputs import owners_name, text_name
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.categories import common_categories

MOST_FEATURES = 100  # kept per table; the report shows fewer
TILES_PER_BAG = 16  # a gradient needs the whole batch in memory, so large bags are sampled
MOST_REPLACED = 50  # numeric columns of a narrow table, and the text columns of any table
# Replacing uses as many rows as make about so many cells in all passes together.
REPLACED_CELLS, FEWEST_ROWS, MOST_ROWS = 2**22, 8, 200

Effect = tuple[float, list[Trend]]  # the mean size of a feature's changes, and their direction


class Probe:
    """Some held-out rows, whose inputs can be replaced one column at a time."""

    def __init__(self, head: keras.Model, rows: Rows, passes: int) -> None:
        count = np.clip(REPLACED_CELLS // (passes * cells_per_row(rows)), FEWEST_ROWS, MOST_ROWS)
        self.head, self.rows = (
            head,
            rows.take(np.random.default_rng(0).permutation(len(rows))[:count]),
        )
        self.arrays = self.rows.arrays(TILES_PER_BAG)
        prediction = self._predict(self.arrays)
        self.columns = rows.outcome.explained_columns(prediction)
        self.explained = prediction[np.arange(len(self.rows)), self.columns]

    def replacing(self, name: str, columns: Sequence[int], values: Sequence[object]) -> np.ndarray:
        """The explained numbers as (replacement, row), with a column of an input set to a value."""
        size, results = len(self.rows), []
        owners = [owners_name(m) for m in self.rows.images]
        per_call = max(1, CELLS_PER_BATCH // (size * cells_per_row(self.rows)))
        for batch in (slice(i, i + per_call) for i in range(0, len(columns), per_call)):
            copies = len(columns[batch])
            feed = {key: np.concatenate([array] * copies) for key, array in self.arrays.items()}
            for key in owners:
                feed[key] += size * np.arange(copies, dtype=np.int32).repeat(len(self.arrays[key]))
            for copy, (column, value) in enumerate(zip(columns[batch], values[batch], strict=True)):
                feed[name][copy * size : (copy + 1) * size, column] = value
            prediction = self._predict(feed).reshape(copies, size, -1)
            results.append(prediction[:, np.arange(size), self.columns])
        return np.concatenate(results)

    def _predict(self, arrays: dict[str, np.ndarray]) -> np.ndarray:
        outputs = self.head(tensors(arrays, self.head), training=False)
        return outputs[self.rows.outcome.output].numpy()


class NumericChanges:
    """Sums, over rows, of the changes that a table's numeric features make."""

    def __init__(self, table: Table) -> None:
        known = np.isfinite(table.values)
        self.mean = table.values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
        self.names, self.rows, self.size = table.features, 0, np.zeros(len(self.mean))
        self.rise: dict[int, np.ndarray] = {}  # by explained column; positive if with the feature

    def add(self, changes: np.ndarray, values: np.ndarray, columns: np.ndarray) -> None:
        """Takes the changes and values as (row, feature), and each row's explained column."""
        is_known = np.isfinite(changes) & np.isfinite(values)
        self.rows += len(changes)
        self.size += np.abs(changes).sum(axis=0, where=is_known)
        rises = np.where(is_known, np.where(values > self.mean, changes, -changes), 0)
        for column in np.unique(columns):
            self.rise[column] = self.rise.get(column, 0) + rises[columns == column].sum(axis=0)

    def effects(self, rows: Rows) -> Iterator[tuple[str, Effect]]:
        for i in np.argsort(-self.size)[:MOST_FEATURES]:
            trends = [
                Trend("", rows.outcome.column_title(column), float(rise[i] / self.rows))
                for column, rise in self.rise.items()
            ]
            yield self.names[i], (float(self.size[i] / self.rows), trends)


def cells_per_row(rows: Rows) -> int:
    return sum(array.size for array in rows.take(slice(1)).arrays(TILES_PER_BAG).values())


def add_slopes(head: keras.Model, test: Rows, tables: dict[str, NumericChanges]) -> None:
    """Adds the changes of wide tables, from the head's gradient."""
    outcome = test.outcome
    for batch in batch_slices(len(test), cells_per_row(test)):
        feed = tensors(test.take(batch).arrays(TILES_PER_BAG), head)
        watched = {m: feed[m] for m in tables}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(watched)
            prediction = head(feed, training=False)[outcome.output]
            columns = outcome.explained_columns(prediction.numpy())
            explained = tf.gather(prediction, columns, batch_dims=1)
        for m, slope in tape.gradient(explained, watched).items():
            values = feed[m].numpy()
            slope = 0 if slope is None else tf.convert_to_tensor(slope).numpy()
            with np.errstate(invalid="ignore"):
                tables[m].add(slope * (values - tables[m].mean), values, columns)


def add_replaced(head: keras.Model, test: Rows, modality: str, changes: NumericChanges) -> None:
    """Adds the changes of a narrow table. Unlike a gradient, they show what trees make of it."""
    probe = Probe(head, test, len(changes.mean))
    at_mean = probe.replacing(modality, range(len(changes.mean)), changes.mean.tolist())
    changes.add((probe.explained - at_mean).T, probe.arrays[modality], probe.columns)


def category_shares(training: Rows, modality: str) -> dict[int, dict[str, float]]:
    """For the text columns that tell most of the outcome, each common category's share of rows."""
    text = training.table(modality).text
    categories = [pair for pair in common_categories(text, training.groups) if pair[1]]
    if not categories:
        return {}
    words = plain(tf.constant(text, tf.string, text.shape)).numpy()
    is_in = np.column_stack([words[:, column] == word.encode() for column, word in categories])
    order = training.outcome.best_features(
        is_in.astype(np.float32), training.targets, is_in.shape[1]
    )
    kept = list(dict.fromkeys(categories[i][0] for i in order))[:MOST_REPLACED]
    shares: dict[int, dict[str, float]] = {column: {} for column in kept}
    for (column, _), members in zip(categories, is_in.T, strict=True):
        if column in shares:
            shares[column][text[members.argmax(), column]] = members.mean()  # as the user wrote it
    return shares


def text_effects(
    head: keras.Model, training: Rows, test: Rows, modality: str
) -> Iterator[tuple[str, Effect]]:
    """A text column's average is the mean over its categories, by their shares."""
    if not (shares := category_shares(training, modality)):
        return
    columns, words = zip(*((c, word) for c, of in shares.items() for word in of), strict=True)
    probe = Probe(head, test, len(columns))
    replaced = probe.replacing(text_name(modality), columns, words)
    table = probe.rows.table(modality)
    for column, share_of in shares.items():
        by_category = replaced[np.array(columns) == column]
        average = np.average(by_category, axis=0, weights=list(share_of.values()))
        is_known = (table.text[:, column] != "") & np.isfinite(average)
        trends = [
            Trend(word, test.outcome.column_title(target), float(change) / len(average))
            for word, changes in zip(share_of, by_category - average, strict=True)
            for target in np.unique(probe.columns)
            for change in [changes.sum(where=is_known & (probe.columns == target))]
        ]
        size = np.abs(probe.explained - average).sum(where=is_known) / len(average)
        yield table.text_features[column], (float(size), trends)


def effects(
    head: keras.Model, training: Rows, test: Rows
) -> tuple[dict[str, dict[str, float]], dict[str, Trends]]:
    """Per table, the features that move the held-out predictions most.

    Returns:
        The mean size of each feature's changes, largest first, and the trends of those features.
    """
    numeric = {m: NumericChanges(training.table(m)) for m in training.tables if m in head.input}
    if wide := {m: table for m, table in numeric.items() if len(table.mean) > MOST_REPLACED}:
        add_slopes(head, test, wide)
    sizes, trends = {}, {}
    for m in training.tables:
        of_table: dict[str, Effect] = {}
        if m in numeric:
            if m not in wide:
                add_replaced(head, test, m, numeric[m])
            of_table |= numeric[m].effects(test)
        if text_name(m) in head.input:
            of_table |= text_effects(head, training, test, m)
        largest = sorted(of_table, key=lambda name: -of_table[name][0])[:MOST_FEATURES]
        sizes[m] = {name: of_table[name][0] for name in largest if of_table[name][0] > 0}
        trends[m] = {name: of_table[name][1] for name in sizes[m]}
    return sizes, trends


def direction(trends: Sequence[Trend]) -> str:
    """What one feature's trends, from any number of folds, come to.

    Example:
        >>> direction([Trend("IV", "the risk", 0.4), Trend("I", "the risk", -0.2)])
        '“IV” raises the risk, and “I” lowers it'
    """
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for category, target, change in trends:
        totals[category, target] += change
    if not any(totals.values()):
        return ""
    category, target = max(totals, key=lambda key: abs(totals[key]))
    if not category:
        return f"Higher {'raises' if totals[category, target] > 0 else 'lowers'} {target}"
    words = sorted((key[0] for key in totals if key[1] == target), key=lambda c: totals[c, target])
    most = " most" if len(words) != 2 else ""
    return f"“{words[-1]}” raises {target}{most}, and “{words[0]}” lowers it{most}"
