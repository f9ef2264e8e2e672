"""Penalised logistic regression along a path of penalties."""

import numpy as np
from scipy import optimize, special

from oncozoo.statistics.linear import Components, Linear

SMOOTHING = 0.5  # imagined rows per class, which keep an absent class's intercept finite
CURVATURE = 0.2  # a typical p(1 - p); it scales the coefficients for L-BFGS


def relative_logits(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """x @ kernel, less its first column, which a softmax does not notice.

    Two classes then need only a product with a vector, which is three times as fast.
    """
    logits = np.zeros((len(x), kernel.shape[1]), x.dtype)
    logits[:, 1:] = x @ (kernel[:, 1:] - kernel[:, :1]).astype(x.dtype)
    return logits


def kernel_gradient(x: np.ndarray, error: np.ndarray) -> np.ndarray:
    """x.T @ error, for an error whose rows sum to zero."""
    rest = (error[:, 1:].T.astype(x.dtype, order="C") @ x).T
    return np.hstack([-rest.sum(axis=1, keepdims=True), rest])


class Ridge:
    """Minimises mean cross-entropy + penalty * total variance * |kernel|^2 / 2."""

    penalties = np.logspace(0, -5.2, 14)

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.components = Components(x)
        self.target, self.share = np.eye(classes)[y], (weights / weights.sum())[:, None]
        # A row for each component, then one of intercepts.
        self.solution = np.zeros((len(self.components.squares) + 1, classes))

    def fit(self, penalty: float) -> Linear:
        """Each fit starts from the last, so go from strong penalties to weak."""
        rows, classes = self.target.shape
        columns, squares = self.components.columns, self.components.squares
        strength = penalty * squares.sum() / rows
        scale = np.append(CURVATURE * squares / rows + strength, CURVATURE)[:, None] ** -0.5

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            solution = scaled.reshape(-1, classes) * scale
            coefficients, intercepts = solution[:-1], solution[-1]
            log_p = special.log_softmax(relative_logits(columns, coefficients) + intercepts, axis=1)
            error = (np.exp(log_p) - self.target) * self.share
            log_shares = special.log_softmax(intercepts)
            likelihood = (log_p * self.target * self.share).sum()
            value = strength * np.square(coefficients).sum() / 2 - likelihood
            gradient = np.vstack(
                [
                    kernel_gradient(columns, error) + strength * coefficients,
                    error.sum(axis=0) + SMOOTHING / rows * (classes * np.exp(log_shares) - 1),
                ]
            )
            return value - SMOOTHING / rows * log_shares.sum(), (gradient * scale).ravel()

        start = (self.solution / scale).ravel()
        options = {"maxiter": 100, "ftol": 1e-7}
        result = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self.solution = result.x.reshape(-1, classes) * scale
        kernel = self.components.kernel(self.solution[:-1])
        return Linear(kernel, self.solution[-1] - self.components.mean @ kernel)


class Lasso:
    """Minimises mean cross-entropy + an L1 penalty, by accelerated proximal gradient steps.

    A penalty of 1 is the weakest that leaves no feature in.
    """

    penalties = np.logspace(-0.15, -2.1, 10)

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        self.x = np.hstack([x - self.mean, np.ones((len(x), 1), x.dtype)])
        smoothing = SMOOTHING / len(y)
        self.target = ((np.eye(classes)[y] + smoothing) / (1 + classes * smoothing)).astype(x.dtype)
        self.share = (weights / weights.sum()).astype(x.dtype)[:, None]
        self.solution = np.zeros((self.x.shape[1], classes), x.dtype)
        self.solution[-1] = np.log((self.target * self.share).sum(axis=0))
        self.largest_gradient = np.abs(self.gradient(self.x, self.solution)[:-1]).max()

    def gradient(self, x: np.ndarray, solution: np.ndarray) -> np.ndarray:
        probabilities = special.softmax(relative_logits(x, solution), axis=1)
        return kernel_gradient(x, (probabilities - self.target) * self.share)

    def fit(self, penalty: float) -> Linear:
        """Solves on the features that could enter, until no other could."""
        threshold = penalty * self.largest_gradient
        for attempt in range(4):
            slope = np.abs(self.gradient(self.x, self.solution)).max(axis=1)
            used = np.append(self.solution[:-1].any(axis=1), True)
            if attempt and not (slope[~used] > 1.01 * threshold).any():
                break
            active = used | (slope > 0.9 * threshold)
            self.solution[active] = self.solve(self.x[:, active], self.solution[active], threshold)
        kernel = self.solution[:-1].copy()
        return Linear(kernel, self.solution[-1] - self.mean @ kernel)

    def solve(self, x: np.ndarray, solution: np.ndarray, threshold: float) -> np.ndarray:
        direction = np.ones((x.shape[1], 1), x.dtype)
        for _ in range(8):  # the largest curvature, by power iteration
            direction = x.T @ (x @ (direction / np.linalg.norm(direction)) * self.share)
        step = 1.8 / max(1.0, float(np.linalg.norm(direction)))
        ahead = solution
        for iteration in range(300):
            previous, solution = solution, ahead - step * self.gradient(x, ahead)
            solution[:-1] -= np.clip(solution[:-1], -step * threshold, step * threshold)
            if np.abs(solution - ahead).max() < 0.005 * step * threshold:
                break
            ahead = solution + iteration / (iteration + 3) * (solution - previous)
        return solution
