"""The features that move a head's held-out predictions."""

import keras
import numpy as np
import tensorflow as tf

from oncozoo.learning.inference import batch_slices, tensors
from oncozoo.learning.rows import Rows

MOST_FEATURES = 100  # kept per table; the report shows fewer
TILES_PER_BAG = 16  # a gradient needs the whole batch in memory, so large bags are sampled


def effects(head: keras.Model, training: Rows, test: Rows) -> dict[str, dict[str, float]]:
    """Per table, the numeric features that move the held-out predictions most.

    A feature's effect is the slope of the outcome's `explained` number times the feature's
    distance from its training mean, averaged in size over the rows.
    """
    tables = {m: training.table(m) for m in training.tables if m in head.input}
    if not tables:
        return {}
    means, outcome = {}, training.outcome
    for m, table in tables.items():
        known = np.isfinite(table.values)
        means[m] = table.values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    sizes = {m: np.zeros(len(mean)) for m, mean in means.items()}
    cells = sum(array.size for array in test.take(slice(1)).arrays(TILES_PER_BAG).values())
    for batch in batch_slices(len(test), cells):
        feed = tensors(test.take(batch).arrays(TILES_PER_BAG), head)
        watched = {m: feed[m] for m in tables}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(watched)
            explained = outcome.explained(head(feed, training=False)[outcome.output])
        for m, slope in tape.gradient(explained, watched).items():
            if slope is not None:
                with np.errstate(invalid="ignore"):
                    size = np.abs(tf.convert_to_tensor(slope).numpy() * (feed[m] - means[m]))
                sizes[m] += size.sum(axis=0, where=np.isfinite(size)) / len(test)
    return {
        m: {
            tables[m].features[i]: float(size[i])
            for i in np.argsort(-size)[:MOST_FEATURES]
            if size[i] > 0
        }
        for m, size in sizes.items()
    }
