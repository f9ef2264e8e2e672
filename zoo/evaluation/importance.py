"""The features that move a head's held-out predictions."""

import keras
import numpy as np
import tensorflow as tf

from oncozoo.learning.inference import batches
from oncozoo.learning.rows import Rows

TOP = 100  # features kept per table and fold


def importance(head: keras.Model, training: Rows, test: Rows) -> dict[str, dict[str, float]]:
    """Per table, the numeric features that move the held-out predictions most.

    A feature's effect is the slope of the predicted class's probability times the feature's
    distance from its training mean, averaged in size over the rows.
    """
    tables = {m: training.table(m) for m in training.tables if m in head.input}
    if not tables:
        return {}
    means = {}
    for m, table in tables.items():
        known = np.isfinite(table.values)
        means[m] = table.values.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    effects = {m: np.zeros(len(mean)) for m, mean in means.items()}
    for batch in batches(head, test):
        watched = {m: batch[m] for m in tables}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(watched)
            chance = tf.reduce_max(head(batch, training=False)["probabilities"], axis=1)
        for m, slope in tape.gradient(chance, watched).items():
            if slope is not None:
                with np.errstate(invalid="ignore"):
                    effect = np.abs(tf.convert_to_tensor(slope).numpy() * (batch[m] - means[m]))
                effects[m] += effect.sum(axis=0, where=np.isfinite(effect)) / len(test)
    return {
        m: {tables[m].features[i]: float(own[i]) for i in np.argsort(-own)[:TOP] if own[i] > 0}
        for m, own in effects.items()
    }
