"""The Gaussian processes that rate moves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import exprel, ndtr

from oncozoo.oracles.search.space import Space

#: Normal priors (mean, deviation) on the settings that follow the log length scales.
PRIORS = np.array(
    [
        (-2.0, 1.5),  # log variance of each parameter's slope, or of a category's own effect
        (-2.0, 1.5),  # ... of its curvature
        (-4.0, 1.5),  # ... of its cubic and quartic terms
        (-2.0, 1.5),  # ... of a curvature that all share
        (0.0, 1.5),  # ... of the Matern part, which carries the interactions
        (-8.0, 3.0),  # ... of the noise
        (-4.0, 2.0),  # ... of the further noise in bad results
        (0.3, 0.7),  # the power of the Box-Cox transform
        (-1.0, 1.0),  # its log offset
    ]
)


def _gaps(losses: np.ndarray) -> np.ndarray:
    """How far each loss is from the best, in medians. Infinities join the nearest number."""
    finite = losses[np.isfinite(losses)]
    if not finite.size or finite.min() == finite.max():
        return (losses > losses.min()).astype(float)
    gaps = np.clip(losses, finite.min(), finite.max()) / 4 - finite.min() / 4
    typical = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    return np.minimum(gaps, 1e6 * typical) / typical


def _warp(gaps: np.ndarray, power: float, log_offset: float) -> tuple[np.ndarray, float]:
    """Standardised Box-Cox scores, and the log Jacobian that makes transforms comparable."""
    logs = np.log(gaps + np.exp(log_offset))
    z = logs * exprel(power * logs)
    z -= z.mean()
    deviation = np.sqrt(z @ z / len(z))
    if deviation < 1e-12:
        return np.zeros(len(z)), 0.0
    return z / deviation, (power - 1) * logs.sum() - len(z) * np.log(deviation)


def _badness(gaps: np.ndarray) -> np.ndarray:
    """From 0 for the best result to nearly 1 for the worst."""
    return (np.searchsorted(np.sort(gaps), gaps) / len(gaps)) ** 2


def _matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Matern-5/2 kernel, and the factor that its derivatives share."""
    r = a @ (-10 * b.T)
    r += 5 * (a * a).sum(axis=1)[:, None]
    r += 5 * (b * b).sum(axis=1)
    kernel = np.maximum(r, 0, out=r) / 3
    decay = np.exp(-np.sqrt(r, out=r))
    slope = (r + 1) * decay
    kernel *= decay
    kernel += slope
    return kernel, slope


def _whitener(covariance: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor."""
    return lapack.dtrtri(lapack.dpotrf(covariance, lower=1)[0], lower=1)[0]


class GaussianProcess:
    """Warped losses as a low polynomial in each parameter, plus a Matern process over them all.

    The polynomials find trends from few results, and the Matern part the detail. One likelihood
    sets their weights, a length scale for each parameter, the noise and the warp (`theta`), so a
    plain bowl, a long tail of diverged runs and a noisy score each get a model that suits them.
    """

    def __init__(self, space: Space) -> None:
        self._size, self._owners = space.size, space.owners
        binary, category = (space.bins == 2)[space.owners], space.unordered[space.owners]
        self._curved = np.flatnonzero(~binary & ~category)
        self._unit = np.select([category, binary], [2**0.5, 4], 12**0.5)
        curves = len(self._curved)
        self._groups = np.repeat(np.arange(4), [len(self._owners), curves, 2 * curves, 1])
        scales = np.tile([np.log(0.33 * space.size**0.5), 0.8], (space.size, 1))
        self._prior, self._spread = np.vstack([scales, PRIORS]).T
        self.theta = self._prior.copy()

    def learn(self, x: np.ndarray, losses: np.ndarray) -> None:
        """Take a few steps from the last settings towards the most probable ones."""
        self.theta = minimize(
            self._cost(x, losses),
            self.theta,
            method="L-BFGS-B",
            jac=True,
            bounds=self._prior[:, None] + np.outer(self._spread, [-3.5, 3.5]),
            options={"maxfun": 15, "ftol": 1e-4},
        ).x

    def condition(self, x: np.ndarray, losses: np.ndarray) -> None:
        gaps = _gaps(losses)
        self._signal, self._noise, extra = np.exp(self.theta[-5:-2])
        self._known = self._lift(x)
        kernel = self._kernel(*self._known)
        self._w = _whitener(kernel + np.diag(self._noise + extra * _badness(gaps)))
        self._z = self._w @ _warp(gaps, *self.theta[-2:])[0]
        self._best = (kernel @ (self._z @ self._w)).min()  # the fitted best, not a lucky one

    def rate(self, x: np.ndarray) -> np.ndarray:
        """The log of the expected improvement."""
        v, variance = self._project(*self._lift(x))
        deviation = np.sqrt(variance)
        z = (self._best - self._z @ v) / deviation
        near = np.maximum(z, -20)  # further out it underflows, and the order is kept by z
        gain = near * ndtr(near) + np.exp(-near * near / 2) / np.sqrt(2 * np.pi)
        return np.log(deviation * gain) + z - near

    def suppose(self, x: np.ndarray) -> None:
        """Take a running trial to score as predicted, so that the next one goes elsewhere."""
        a, b = self._lift(x[None])
        v, variance = self._project(a, b)
        count = len(v)
        w = np.zeros((count + 1, count + 1))
        w[:count, :count] = self._w
        w[count] = np.append(-v[:, 0] @ self._w, 1) / np.sqrt(variance + self._noise)
        self._best = min(self._best, self._z @ v[:, 0])
        self._w, self._z = w, np.append(self._z, 0.0)
        self._known = np.vstack([self._known[0], a]), np.vstack([self._known[1], b])

    def _polynomials(self, x: np.ndarray) -> np.ndarray:
        """Legendre polynomials on [-1/2, 1/2], scaled so that each group has unit variance."""
        c = x[:, self._curved]
        square = c * c
        second = 13.4 * (square - 1 / 12)
        third, fourth = 37 * c * (square - 0.15), 148 * (square * (square - 3 / 14) + 3 / 560)
        terms = [x * self._unit, second, third, fourth, second.sum(axis=1, keepdims=True)]
        return np.hstack(terms) / self._size**0.5

    def _weights(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.exp(-theta[self._owners]), np.exp(theta[self._size + self._groups] / 2)

    def _lift(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs of the Matern part, and of the polynomial part."""
        lengths, amplitudes = self._weights(self.theta)
        return x * lengths, self._polynomials(x) * amplitudes

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._signal * _matern(self._known[0], a)[0] + self._known[1] @ b.T + 1

    def _project(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        v = self._w @ self._kernel(a, b)
        prior = self._signal + np.einsum("ij,ij->i", b, b) + 1
        return v, np.maximum(prior - np.einsum("ij,ij->j", v, v), 1e-12)

    def _cost(
        self, x: np.ndarray, losses: np.ndarray
    ) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """The negative log posterior of the settings, with its gradient."""
        gaps, polynomials = _gaps(losses), self._polynomials(x)
        badness = _badness(gaps)

        def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
            lengths, amplitudes = self._weights(theta)
            a, b = x * lengths, polynomials * amplitudes
            signal, noise, extra = np.exp(theta[-5:-2])
            y, jacobian = _warp(gaps, *theta[-2:])
            matern, slope = _matern(a, a)
            w = _whitener(signal * matern + b @ b.T + 1 + np.diag(noise + extra * badness))
            inverse = w.T @ w
            alpha = inverse @ y
            g = (inverse - np.outer(alpha, alpha)) / 2  # the gradient by the covariance
            h = g * slope * (signal * 10 / 3)
            nudged = (_warp(gaps, *(theta[-2:] + 1e-5 * axis)) for axis in np.eye(2))
            gradient: list[Any] = [
                np.bincount(self._owners, h.sum(axis=1) @ (a * a) - (a * (h @ a)).sum(axis=0)),
                np.bincount(self._groups, (b * (g @ b)).sum(axis=0)),
                [signal * np.vdot(g, matern), noise * g.trace(), extra * g.diagonal() @ badness],
                [(alpha @ (moved - y) - (shifted - jacobian)) / 1e-5 for moved, shifted in nudged],
            ]
            off = (theta - self._prior) / self._spread
            value = (y @ alpha + off @ off) / 2 - np.log(w.diagonal()).sum() - jacobian
            return value, np.concatenate(gradient) + off / self._spread

        return cost


class LinearProcess:
    """For masks and other wide spaces, where results are too few to learn more than an effect
    for each coordinate: a linear kernel on the ranks of the losses, rating by its mean."""

    def learn(self, x: np.ndarray, losses: np.ndarray) -> None:
        """It has no settings."""

    def condition(self, x: np.ndarray, losses: np.ndarray) -> None:
        x = x - x.mean(axis=0)
        ranks = np.sqrt(_badness(losses))
        kernel = (x @ x.T).astype(float)
        noise = 0.1 * kernel.diagonal().mean() + 1e-6
        w = _whitener(kernel + noise * np.eye(len(x)))
        self._effects = (w.T @ (w @ (ranks - ranks.mean()))).astype(x.dtype) @ x

    def rate(self, x: np.ndarray) -> np.ndarray:
        return -(x @ self._effects)

    def suppose(self, x: np.ndarray) -> None:
        """A predicted score leaves the mean as it is."""
