"""Penalised logistic regression along a path of penalties."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np
from scipy import linalg, optimize, special

from oncozoo.learning.rows import Folds
from oncozoo.learning.training import out_of_fold
from oncozoo.oracles.batched import log_loss
from oncozoo.oracles.threads import side_by_side

MOST_COMPONENTS = 700
SMOOTHING = 0.5  # imagined rows per class, which keep an absent class's intercept finite


@dataclass(frozen=True)
class Linear:
    kernel: np.ndarray  # features x classes
    bias: np.ndarray

    def logits(self, x: np.ndarray) -> np.ndarray:
        return x @ self.kernel + self.bias

    def predict(self, x: np.ndarray) -> np.ndarray:
        return special.softmax(self.logits(x), axis=1)


def forward(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    """x @ w, less its first column, which a softmax does not notice.

    Two classes then need only a product with a vector, which is three times as fast.
    """
    logits = np.zeros((len(x), w.shape[1]), x.dtype)
    logits[:, 1:] = x @ (w[:, 1:] - w[:, :1]).astype(x.dtype)
    return logits


def backward(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    """x.T @ error, for an error whose rows sum to zero."""
    rest = (error[:, 1:].T.astype(x.dtype, order="C") @ x).T
    return np.hstack([-rest.sum(axis=1, keepdims=True), rest])


class Ridge:
    """Minimises mean cross-entropy + penalty * total variance * |kernel|^2 / 2.

    It works on principal components, of which there are no more than rows, and scales them so
    that L-BFGS needs few steps. On a table that is both long and wide, finding them would cost
    more than it saves, so there it works on the features.
    """

    penalties = np.logspace(0, -5.2, 14)

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        self.x = x - self.mean
        self.vectors, self.wide = None, x.shape[1] > len(x)
        if min(x.shape) > MOST_COMPONENTS:
            self.scores, self.values = self.x, np.einsum("ij,ij->j", self.x, self.x) + 1e-6
        else:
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
            log_p = special.log_softmax(forward(self.scores, w[:-1]) + w[-1], axis=1)
            error = (np.exp(log_p) - self.target) * self.share
            prior = special.log_softmax(w[-1])
            value = (
                strength * np.square(w[:-1]).sum() / 2 - (log_p * self.target * self.share).sum()
            )
            gradient = np.vstack(
                [
                    backward(self.scores, error) + strength * w[:-1],
                    error.sum(axis=0) + SMOOTHING / rows * (classes * np.exp(prior) - 1),
                ]
            )
            return value - SMOOTHING / rows * prior.sum(), (gradient * scale).ravel()

        start = (self.solution / scale).ravel()
        options = {"maxiter": 100, "ftol": 1e-7}
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self.solution = found.x.reshape(-1, classes) * scale
        kernel = self.solution[:-1].astype(np.float32)
        if self.vectors is not None and self.wide:
            kernel = self.x.T @ (self.vectors @ (kernel / np.sqrt(self.values, dtype="f")[:, None]))
        elif self.vectors is not None:
            kernel = self.vectors @ kernel
        return Linear(kernel, self.solution[-1] - self.mean @ kernel)


class Lasso:
    """Minimises mean cross-entropy + an L1 penalty, by accelerated proximal gradient steps.

    A penalty of 1 is the weakest that leaves no feature in.
    """

    penalties = np.logspace(-0.15, -2.1, 10)

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        self.x = np.hstack([x - self.mean, np.ones((len(x), 1), x.dtype)])
        blur = SMOOTHING / len(y)
        self.target = ((np.eye(classes)[y] + blur) / (1 + classes * blur)).astype(x.dtype)
        self.share = (weights / weights.sum()).astype(x.dtype)[:, None]
        self.solution = np.zeros((self.x.shape[1], classes), x.dtype)
        self.solution[-1] = np.log((self.target * self.share).sum(axis=0))
        self.largest = np.abs(self.gradient(self.x, self.solution)[:-1]).max()

    def gradient(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return backward(x, (special.softmax(forward(x, w), axis=1) - self.target) * self.share)

    def fit(self, penalty: float) -> Linear:
        threshold = penalty * self.largest
        for attempt in range(4):  # solve on the features that could enter, until no other could
            pull = np.abs(self.gradient(self.x, self.solution)).max(axis=1)
            used = np.append(self.solution[:-1].any(axis=1), True)
            if attempt and not (pull[~used] > 1.01 * threshold).any():
                break
            active = used | (pull > 0.9 * threshold)
            self.solution[active] = self.solve(self.x[:, active], self.solution[active], threshold)
        kernel = self.solution[:-1].copy()
        return Linear(kernel, self.solution[-1] - self.mean @ kernel)

    def solve(self, x: np.ndarray, w: np.ndarray, threshold: float) -> np.ndarray:
        direction = np.ones((x.shape[1], 1), x.dtype)
        for _ in range(8):  # the largest curvature, by power iteration
            direction = x.T @ (x @ (direction / np.linalg.norm(direction)) * self.share)
        step = 1.8 / max(1.0, float(np.linalg.norm(direction)))
        ahead = w
        for i in range(300):
            last, w = w, ahead - step * self.gradient(x, ahead)
            w[:-1] -= np.clip(w[:-1], -step * threshold, step * threshold)
            if np.abs(w - ahead).max() < 0.005 * step * threshold:
                break
            ahead = w + i / (i + 3) * (w - last)
        return w


@dataclass(frozen=True)
class Tuned:
    model: Linear
    held_out: np.ndarray  # each row's logits from the inner fold that did not see it
    loss: float  # of those


def tune(
    kind: type[Ridge] | type[Lasso],
    x: np.ndarray,
    y: np.ndarray,
    classes: int,
    folds: Folds,
    weights: np.ndarray,
    screen: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> Tuned:
    """The model at the penalty with the lowest cross-validated loss.

    `screen(x, y)` gives a factor for each feature, 0 to drop it. It is learned in each fold.
    """

    def path(rows: np.ndarray | slice) -> Callable[[float], Linear]:
        own = x[rows]
        if screen is None:
            return kind(own, y[rows], classes, weights[rows]).fit
        factors = screen(own, y[rows]).astype(x.dtype)
        kept = factors > 0
        fit = kind(own[:, kept] * factors[kept], y[rows], classes, weights[rows]).fit

        def widened(penalty: float) -> Linear:
            narrow, kernel = fit(penalty), np.zeros((len(kept), classes), x.dtype)
            kernel[kept] = narrow.kernel * factors[kept, None]
            return Linear(kernel, narrow.bias)

        return widened

    each = partial(side_by_side, cells=x.size)
    paths = each(lambda fold: (path(fold[0]), x[fold[1]]), folds)
    logits, losses = [], []
    for penalty in kind.penalties:
        parts = each(lambda own, penalty: own[0](penalty).logits(own[1]), paths, repeat(penalty))
        logits.append(out_of_fold(parts, folds))
        losses.append(log_loss(special.softmax(logits[-1], axis=1), y, weights))
        if len(losses) - (best := int(np.argmin(losses))) > 2:
            break
    del paths
    fit = path(slice(None))
    return Tuned(
        [fit(penalty) for penalty in kind.penalties[: best + 1]][-1], logits[best], losses[best]
    )
