"""The Gaussian process that rates moves."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

#: Above this many coordinates there are too few results to learn a length scale for each.
MOST_LENGTH_SCALES = 64


def standardise(losses: np.ndarray) -> np.ndarray:
    finite = losses[np.isfinite(losses)]
    if not finite.size:
        return np.zeros(len(losses))
    y = np.clip(losses, finite.min(), finite.max())
    y = y / (np.abs(y).max() or 1.0)
    ordered = np.sort(losses)
    rank = (np.searchsorted(ordered, losses) + np.searchsorted(ordered, losses, "right")) / 2
    z = ndtri(rank / len(y))
    median = np.median(y)
    if median > y.min():
        z = np.where(y < median, (y - median) / (median - y.min()) * -z.min(), z)
    return (z - z.mean()) / (z.std() or 1.0)


def _matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    square = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    r = np.sqrt(5 * np.maximum(square, 0))
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r / 3 * decay, slope


class GaussianProcess:
    def __init__(self, owners: np.ndarray) -> None:
        size = int(owners.max()) + 1
        self.owners = owners if size <= MOST_LENGTH_SCALES else np.zeros_like(owners)
        scales = int(self.owners.max()) + 1
        self.prior = np.r_[np.full(scales, np.log(0.4 * size**0.5)), 0.0, -7.0]
        self.spread = np.r_[np.full(scales, 1.0), 1.0, 3.0]
        self.theta = self.prior.copy()

    def learn(self, x: np.ndarray, losses: np.ndarray) -> None:
        bounds = np.c_[self.prior - 4 * self.spread, self.prior + 4 * self.spread]
        self.theta = minimize(
            self._cost,
            self.theta,
            (x, standardise(losses)),
            "L-BFGS-B",
            jac=True,
            bounds=bounds,
            options={"maxfun": 15, "ftol": 1e-4},
        ).x

    def _cost(self, theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        a = x / np.exp(theta[self.owners])
        signal, noise = np.exp(theta[-2:])
        k, slope = _matern(a, a)
        root = lapack.dpotrf(signal * k + noise * np.eye(len(y)), lower=1)[0]
        w = lapack.dtrtri(root, lower=1)[0]
        inverse = w.T @ w
        alpha = inverse @ y
        g = inverse - np.outer(alpha, alpha)
        h = g * slope * (signal * 5 / 3)
        per = h.sum(axis=1) @ (a * a) - (a * (h @ a)).sum(axis=0)
        grad = np.r_[
            np.bincount(self.owners, per), signal * (g * k).sum() / 2, noise * g.trace() / 2
        ]
        off = (theta - self.prior) / self.spread
        return y @ alpha / 2 + np.log(
            root.diagonal()
        ).sum() + off @ off / 2, grad + off / self.spread

    def condition(self, x: np.ndarray, losses: np.ndarray) -> None:
        y = standardise(losses)
        self.x = x
        k = self._kernel(x, x) + np.exp(self.theta[-1]) * np.eye(len(x))
        self.w = lapack.dtrtri(lapack.dpotrf(k, lower=1)[0], lower=1)[0]
        self.z = self.w @ y
        self.best = y.min()

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        s = np.exp(-self.theta[self.owners])
        return np.exp(self.theta[-2]) * _matern(a * s, b * s)[0]

    def rate(self, x: np.ndarray) -> np.ndarray:
        v = self.w @ self._kernel(self.x, x)
        sd = np.sqrt(np.maximum(np.exp(self.theta[-2]) - (v * v).sum(axis=0), 1e-12))
        z = (self.best - self.z @ v) / sd
        return sd * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))

    def suppose(self, x: np.ndarray) -> None:
        v = self.w @ self._kernel(self.x, x[None])[:, 0]
        d = np.sqrt(max(np.exp(self.theta[-2]) - v @ v, 0) + np.exp(self.theta[-1]))
        self.best = min(self.best, self.z @ v)
        self.w = np.block([[self.w, np.zeros((len(v), 1))], [-(v @ self.w)[None] / d, 1 / d]])
        self.z = np.append(self.z, 0.0)
        self.x = np.vstack([self.x, x])
