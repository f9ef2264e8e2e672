"""A fitted scikit-learn forest as a Keras layer."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from oncozoo.layers.tables import Fitted

# A leaf of one patient would hold that patient's outcome, and bounds on their values.
FEWEST_IN_LEAF = 2
_NO_CHILD = -1  # how scikit-learn marks a leaf


def merge_single_patient_leaves(forest: Sequence[Any], x: np.ndarray, groups: np.ndarray) -> None:
    """Undoes, in place, every split that leaves one patient alone on a side.

    `min_samples_leaf` counts rows, and one patient may have several.

    Args:
        forest: scikit-learn trees, fitted without bootstrapping.
        x: The rows that they were fitted on.
        groups: Each row's patient.

    Example:
        >>> from sklearn.ensemble import ExtraTreesRegressor
        >>> x, y = np.array([[0], [1], [2], [3]]), [5, 5, 9, 9]
        >>> forest = ExtraTreesRegressor(1).fit(x, y)
        >>> merge_single_patient_leaves(forest, x, np.array(["ann", "ann", "bo", "bo"]))
        >>> forest.predict(x).tolist()
        [7.0, 7.0, 7.0, 7.0]
    """
    names, patient = np.unique(groups, return_inverse=True)
    if len(names) == len(x) and forest[0].min_samples_leaf >= FEWEST_IN_LEAF:
        return
    rows_of_patient = sparse.csr_matrix((np.ones(len(x)), (patient, np.arange(len(x)))))
    for estimator in forest:
        tree = estimator.tree_
        patients = (rows_of_patient @ estimator.decision_path(x)).getnnz(axis=0)
        smaller_side = np.minimum(patients[tree.children_left], patients[tree.children_right])
        undone = smaller_side < FEWEST_IN_LEAF
        tree.children_left[undone] = tree.children_right[undone] = _NO_CHILD


@keras.saving.register_keras_serializable("oncozoo")
class Forest(Fitted):
    """The mean of the trees' leaf vectors, which are `shares`. All trees descend side by side."""

    def __init__(self, arrays: dict, depth: int, **kwargs: Any) -> None:
        super().__init__(arrays, **kwargs)
        self.depth = depth

    @classmethod
    def of(cls, forests: Sequence[tuple[Sequence[Any], np.ndarray]]) -> keras.Layer:
        """Makes one layer of several forests.

        Args:
            forests: Fitted scikit-learn regression trees with any number of outputs, and the input
                columns that those trees were fitted on.

        Returns:
            A layer that gives the mean of all trees' outputs.

        Example:
            >>> from sklearn.ensemble import ExtraTreesRegressor
            >>> forest = ExtraTreesRegressor(3).fit([[0], [1]], [[1, 10], [2, 20]])
            >>> Forest.of([(forest, np.array([1]))])(np.float32([[0, 1]])).numpy().tolist()
            [[2.0, 20.0]]
        """
        trees = [(tree.tree_, columns) for forest, columns in forests for tree in forest]
        sizes = [tree.node_count for tree, _ in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.hstack([[tree.children_left, tree.children_right] for tree, _ in trees]).T
        is_leaf = children[:, 0] == _NO_CHILD
        children += np.repeat(roots, sizes)[:, None]
        children[is_leaf] = np.flatnonzero(is_leaf)[:, None]  # so that further steps stay there
        # Nodes under an undone split must not be saved.
        levels = [roots]
        while len(splits := levels[-1][~is_leaf[levels[-1]]]):
            levels.append(children[splits].ravel())
        kept = np.sort(np.concatenate(levels))
        feature = np.concatenate([columns[np.maximum(tree.feature, 0)] for tree, columns in trees])
        threshold = np.concatenate([tree.threshold for tree, _ in trees])
        arrays = {
            "feature": np.where(is_leaf, 0, feature)[kept],
            "threshold": np.where(is_leaf, 0, threshold)[kept],
            "children": np.searchsorted(kept, children[kept]).ravel(),
            "shares": np.concatenate([tree.value[:, :, 0] for tree, _ in trees])[kept],
            "roots": np.searchsorted(kept, roots),
        }
        return cls.holding(arrays, depth=len(levels) - 1)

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
