"""A fitted scikit-learn forest as a Keras layer."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.tables import Fitted


@keras.saving.register_keras_serializable("oncozoo")
class Forest(Fitted):
    """The mean of the trees' class shares. All trees descend one level per step."""

    def __init__(self, arrays: dict, depth: int, **kwargs: Any) -> None:
        super().__init__(arrays, **kwargs)
        self.depth = depth

    @classmethod
    def of(cls, forests: list[tuple[Any, np.ndarray]], classes: int) -> keras.Layer:
        """One layer for several forests, each with the input columns that it was fitted on."""
        nodes: dict[str, list] = {"feature": [], "threshold": [], "children": [], "shares": []}
        roots, count, depth = [], 0, 0
        for forest, columns in forests:
            for tree in (estimator.tree_ for estimator in forest.estimators_):
                children = np.c_[tree.children_left, tree.children_right]
                own = np.arange(tree.node_count)[:, None]  # a leaf leads to itself
                nodes["children"].append((np.where(children < 0, own, children) + count).ravel())
                nodes["feature"].append(columns[np.maximum(tree.feature, 0)])
                nodes["threshold"].append(tree.threshold)
                nodes["shares"].append(tree.value[:, 0] @ np.eye(classes)[forest.classes_])
                roots.append(count)
                count, depth = count + tree.node_count, max(depth, int(tree.max_depth))
        arrays = {name: np.concatenate(parts) for name, parts in nodes.items()}
        return cls.holding({**arrays, "roots": np.array(roots)}, depth=depth)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        rows, width = tf.unstack(tf.shape(x))
        starts, flat = tf.range(rows)[:, None] * width, tf.reshape(tf.stop_gradient(x), [-1])
        node = self.roots + tf.zeros_like(starts)
        feature, threshold, children = map(
            tf.convert_to_tensor, (self.feature, self.threshold, self.children)
        )
        for _ in range(self.depth):
            right = tf.gather(flat, starts + tf.gather(feature, node)) > tf.gather(threshold, node)
            node = tf.gather(children, 2 * node + tf.cast(right, tf.int32))
        return tf.reduce_mean(tf.gather(self.shares, node), axis=1)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.shares.shape[1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "depth": self.depth}
