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


def merge_single_patient_leaves(forest: Any, x: np.ndarray, groups: np.ndarray) -> None:
    """Undoes, in place, every split that leaves one patient alone on a side.

    `min_samples_leaf` counts rows, and one patient may have several.

    Args:
        forest: A scikit-learn forest, fitted without bootstrapping.
        x: The rows that it was fitted on.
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
    if len(names) == len(x) and forest.min_samples_leaf >= FEWEST_IN_LEAF:
        return
    rows_of_patient = sparse.csr_matrix((np.ones(len(x)), (patient, np.arange(len(x)))))
    for estimator in forest.estimators_:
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
    def of(
        cls, forests: Sequence[tuple[Any, np.ndarray]], classes: int | None = None
    ) -> keras.Layer:
        """Makes one layer of several forests.

        Args:
            forests: Fitted scikit-learn forests, each with the input columns that it was fitted on.
            classes: For classifiers, the number of classes, of which a forest may have seen only
                some. Regressors need none, and may have any number of outputs.

        Returns:
            A layer that gives class shares or the regressors' outputs, averaged over all trees.

        Example:
            >>> from sklearn.ensemble import ExtraTreesRegressor
            >>> forest = ExtraTreesRegressor(3).fit([[0], [1]], [[1, 10], [2, 20]])
            >>> Forest.of([(forest, np.array([1]))])(np.float32([[0, 1]])).numpy().tolist()
            [[2.0, 20.0]]
        """
        nodes: dict[str, list] = {"feature": [], "threshold": [], "children": [], "shares": []}
        roots, count, depth = [], 0, 0
        for forest, columns in forests:
            for tree in (estimator.tree_ for estimator in forest.estimators_):
                if hasattr(forest, "classes_"):
                    vectors = tree.value[:, 0] @ np.eye(classes or 0)[forest.classes_]
                else:
                    vectors = tree.value[:, :, 0]
                kept = _reachable_nodes(tree)
                children = np.c_[tree.children_left, tree.children_right][kept]
                is_leaf = children[:, 0] == _NO_CHILD
                children[is_leaf] = kept[is_leaf, None]  # so that further steps stay there
                nodes["children"].append(np.searchsorted(kept, children).ravel() + count)
                nodes["feature"].append(columns[np.where(is_leaf, 0, tree.feature[kept])])
                nodes["threshold"].append(np.where(is_leaf, 0, tree.threshold[kept]))
                nodes["shares"].append(vectors[kept])
                roots.append(count)
                count, depth = count + len(kept), max(depth, int(tree.max_depth))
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


def _reachable_nodes(tree: Any) -> np.ndarray:
    """The nodes that a row can reach, in order. Those under an undone split must not be saved."""
    levels = [np.zeros(1, int)]
    while len(levels[-1]):
        children = np.r_[tree.children_left[levels[-1]], tree.children_right[levels[-1]]]
        levels.append(children[children != _NO_CHILD])
    return np.sort(np.concatenate(levels))
