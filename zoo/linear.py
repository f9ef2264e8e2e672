"""Penalised logistic regression along a path of penalties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special

from oncozoo.oracles.batched.hypermodel import log_loss
from oncozoo.rows import Folds

PENALTIES = np.logspace(0.5, -5, 12)  # per unit of total variance, strongest first
SMOOTHING = 0.5  # imagined rows per class, which keep an absent class's intercept finite


@dataclass(frozen=True)
class Linear:
    kernel: np.ndarray  # features x classes
    bias: np.ndarray

    def logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.kernel + self.bias

    def predict(self, x: np.ndarray) -> np.ndarray:
        return special.softmax(self.logits(x), axis=1)


class Ridge:
    """Minimises mean cross-entropy + penalty * total variance * |kernel|^2 / 2.

    It works on principal components, of which there are no more than rows, and scales them so
    that L-BFGS needs few steps.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        self.x = x - self.mean
        self.wide = x.shape[1] > len(x)
        gram = self.x @ self.x.T if self.wide else self.x.T @ self.x
        values, vectors = linalg.eigh(gram, driver="evd")
        kept = values > 1e-6 * max(values[-1], 1e-12)
        self.values, self.vectors = values[kept].astype(float), vectors[:, kept]
        scores = self.vectors * np.sqrt(self.values) if self.wide else self.x @ self.vectors
        self.scores = scores.astype(np.float32)
        self.target, self.share = np.eye(classes)[y], (weights / weights.sum())[:, None]
        self.solution = np.zeros((len(self.values) + 1, classes))

    def fit(self, penalty: float) -> Linear:
        """Each fit starts from the last, so go from strong penalties to weak."""
        rows, classes = self.target.shape
        strength = penalty * self.values.sum() / rows
        scale = np.append(0.2 * self.values / rows + strength, 0.2)[:, None] ** -0.5

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            w = flat.reshape(-1, classes) * scale
            log_p = special.log_softmax(self.scores @ w[:-1].astype(np.float32) + w[-1], axis=1)
            error = (np.exp(log_p) - self.target) * self.share
            prior = special.log_softmax(w[-1])
            value = (
                strength * np.square(w[:-1]).sum() / 2 - (log_p * self.target * self.share).sum()
            )
            gradient = np.vstack(
                [
                    self.scores.T @ error.astype(np.float32) + strength * w[:-1],
                    error.sum(axis=0) + SMOOTHING / rows * (classes * np.exp(prior) - 1),
                ]
            )
            return value - SMOOTHING / rows * prior.sum(), (gradient * scale).ravel()

        start = (self.solution / scale).ravel()
        options = {"maxiter": 100, "ftol": 1e-7}
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self.solution = found.x.reshape(-1, classes) * scale
        w = self.solution[:-1] / (np.sqrt(self.values)[:, None] if self.wide else 1)
        kernel = self.vectors @ w.astype(np.float32)
        kernel = self.x.T @ kernel if self.wide else kernel
        return Linear(kernel, self.solution[-1] - self.mean @ kernel)


def tuned_ridge(
    x: np.ndarray,
    y: np.ndarray,
    classes: int,
    folds: Folds,
    weights: np.ndarray,
    penalties: Sequence[float] | np.ndarray = PENALTIES,
) -> Linear:
    """The ridge model at the penalty with the lowest cross-validated loss."""
    paths = [Ridge(x[a], y[a], classes, weights[a]) for a, _ in folds]
    held = np.concatenate([b for _, b in folds])
    losses: list[float] = []
    for penalty in penalties:
        parts = [path.fit(penalty).predict(x[b]) for path, (_, b) in zip(paths, folds, strict=True)]
        losses.append(log_loss(np.concatenate(parts), y[held], weights[held]))
        if len(losses) - np.argmin(losses) > 2:
            break
    del paths
    return Ridge(x, y, classes, weights).fit(penalties[int(np.argmin(losses))])
