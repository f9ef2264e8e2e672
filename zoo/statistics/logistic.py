"""Penalised logistic regression at several penalties at once.

On a small table the cost of a step is Python's, so one step serves all penalties. Coefficients are
held as (class, penalty, column), and scores as (class, penalty, row).
"""

import numpy as np

from oncozoo.statistics.linear import Components, Path

SMOOTHING = 0.5  # imagined rows per class, which keep an absent class's intercept finite
TINY = 1e-20  # keeps a ratio finite where a problem is solved exactly


class Problem:
    """Centred columns with an intercept, and a last, imagined row that is of every class."""

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.x = np.zeros((len(y) + 1, x.shape[1] + 1), np.float32)
        self.x[:-1, :-1], self.x[:, -1] = x, 1
        target = np.vstack([np.eye(classes)[y], np.full(classes, 1 / classes)])
        self.target = target.T[:, None].astype(np.float32)
        self.share = np.append(weights / weights.sum(), classes * SMOOTHING / len(y)).astype(
            np.float32
        )
        self.is_penalised = np.arange(self.x.shape[1]) < x.shape[1]
        self.null = np.zeros((classes, 1, self.x.shape[1]), np.float32)
        self.null[:, :, -1] = np.log(self.target @ self.share)

    def scores(self, solution: np.ndarray) -> np.ndarray:
        return _product(solution, self.x.T)

    def gradient(self, probabilities: np.ndarray) -> np.ndarray:
        return _product((probabilities - self.target) * self.share, self.x)


class Ridge:
    """Minimises mean cross-entropy + penalty * total variance * |kernel|^2 / 2.

    It takes conjugate gradient steps, scaled by the variance of each principal component.
    """

    penalties = np.logspace(0, -5.2, 14)
    MOST_STEPS, TOLERANCE = 100, 1e-6  # the tolerance is about twice the loss that is left to gain

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.components = Components(x)
        self.problem = Problem(self.components.columns, y, classes, weights)
        self.variances = np.append(self.components.squares / len(y), 1).astype(np.float32)
        self.start = self.problem.null

    def path(self, penalties: np.ndarray) -> Path:
        """Each call starts from the last one's end, so go from strong penalties to weak."""
        problem, total_variance = self.problem, self.variances[:-1].sum()
        strength = np.outer(penalties * total_variance, problem.is_penalised).astype(np.float32)
        solution = np.repeat(self.start, len(penalties), axis=1)
        scores = problem.scores(solution)
        direction = last_gradient = np.zeros_like(solution)
        last_size = np.ones(len(penalties), np.float32)
        for _ in range(self.MOST_STEPS):
            p = _softmax(scores)
            gradient = problem.gradient(p) + strength * solution
            curvature = (p * (1 - p)).sum(axis=0) @ problem.share / max(1, len(p) - 1)
            scaled = gradient / (np.outer(curvature, self.variances) + strength + TINY)
            if (size := _dot(gradient, scaled)).max() < self.TOLERANCE:
                break
            kept = np.maximum(size - _dot(last_gradient, scaled), 0) / (last_size + TINY)
            direction = kept[:, None] * direction - scaled
            last_gradient, last_size = gradient, size
            change = problem.scores(direction)
            bend = (p * np.square(change - (p * change).sum(axis=0))).sum(axis=0) @ problem.share
            step = -_dot(gradient, direction) / (
                bend + _dot(strength * direction, direction) + TINY
            )
            # Newton's step trusts the curvature here, which a large change of scores would leave.
            step /= np.maximum(1, np.sqrt(np.abs(step) * np.abs(change).max(axis=(0, 2)) / 2))
            solution += step[:, None] * direction
            scores += step[:, None] * change
        self.start = solution[:, -1:]
        kernels = self.components.kernel(np.concatenate(solution[:, :, :-1]).T).T
        kernels = kernels.reshape(*solution.shape[:2], len(self.components.mean))
        return _uncentred(kernels, solution, self.components.mean)


class Lasso:
    """Minimises mean cross-entropy + an L1 penalty, by accelerated proximal gradient steps.

    A penalty of 1 is the weakest that leaves no feature in.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int, weights: np.ndarray) -> None:
        self.mean = x.mean(axis=0)
        self.problem = problem = Problem(x - self.mean, y, classes, weights)
        at_null = problem.gradient(_softmax(problem.scores(problem.null)))
        self.largest_gradient = np.abs(at_null[:, :, :-1]).max(initial=0)

    def path(self, penalties: np.ndarray, steps: int) -> Path:
        """The models after so many steps. Early on, correlated features share their weight."""
        problem = self.problem
        direction = np.ones(problem.x.shape[1], np.float32)
        for _ in range(8):  # the largest curvature, by power iteration
            direction = problem.x @ (direction / np.linalg.norm(direction)) * problem.share
            direction = direction @ problem.x
        rate = 1.8 / max(1.0, float(np.linalg.norm(direction)))
        shrinkage = np.outer(rate * self.largest_gradient * penalties, problem.is_penalised)
        shrinkage = shrinkage.astype(np.float32)
        ahead = solution = np.repeat(problem.null, len(penalties), axis=1)
        for step in range(steps):
            moved = ahead - rate * problem.gradient(_softmax(problem.scores(ahead)))
            previous, solution = (
                solution,
                moved - np.maximum(np.minimum(moved, shrinkage), -shrinkage),
            )
            ahead = solution + step / (step + 3) * (solution - previous)
        return _uncentred(solution[:, :, :-1], solution, self.mean)


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=0))
    return odds / odds.sum(axis=0)


def _product(stacked: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`stacked @ matrix` in one pass over the matrix."""
    return (stacked.reshape(-1, len(matrix)) @ matrix).reshape(*stacked.shape[:2], -1)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One inner product for each penalty."""
    return np.einsum("kpc,kpc->p", first, second)


def _uncentred(kernels: np.ndarray, solution: np.ndarray, mean: np.ndarray) -> Path:
    """The models of the features as they were given."""
    return Path(kernels.transpose(1, 2, 0), (solution[:, :, -1] - kernels @ mean).T)
