"""The Gaussian processes that rate moves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import exprel, ndtr

from oncozoo.oracles.search.space import Space

# Normal priors (mean, deviation) on the settings that follow the log length scales.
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


# A length scale's prior grows as the distance between points does: with the root of the dimension.
LENGTH_PER_ROOT, LENGTH_DEVIATION = 0.33, 0.8
PRIOR_BOUND = 3.5  # deviations from its mean that a setting may go, which keeps the kernel solvable
FIT_EVALUATIONS = 15  # few are enough, since each fit starts from the last
DIFFERENCE_STEP = 1e-5  # of the finite differences by the two Box-Cox settings
LARGEST_GAP = 1e6  # medians, so that a diverged trial cannot overflow the transform
LOWEST_Z = -20  # below this the expected improvement underflows
LINEAR_NOISE = 0.1  # as a share of the linear kernel's variance; it acts as a ridge penalty


def _gaps(losses: np.ndarray) -> np.ndarray:
    """How far each loss is from the best, in medians. Infinities join the nearest number."""
    finite = losses[np.isfinite(losses)]
    if not finite.size or finite.min() == finite.max():
        return (losses > losses.min()).astype(float)
    # Quartered, so that the difference of the largest floats does not overflow.
    gaps = np.clip(losses, finite.min(), finite.max()) / 4 - finite.min() / 4
    typical = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    return np.minimum(gaps, LARGEST_GAP * typical) / typical


def _warp(gaps: np.ndarray, power: float, log_offset: float) -> tuple[np.ndarray, float]:
    """Standardised Box-Cox scores, and the log Jacobian that makes transforms comparable."""
    logs = np.log(gaps + np.exp(log_offset))
    z = logs * exprel(power * logs)
    z -= z.mean()
    deviation = np.sqrt(z @ z / len(z))
    if deviation < 1e-12:
        return np.zeros(len(z)), 0.0
    return z / deviation, (power - 1) * logs.sum() - len(z) * np.log(deviation)


def _squared_ranks(gaps: np.ndarray) -> np.ndarray:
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
        self._size, self._coordinates = space.size, space.feature_coordinates
        binary, category = (
            (space.bins == 2)[space.feature_coordinates],
            space.unordered[space.feature_coordinates],
        )
        self._curved = np.flatnonzero(~binary & ~category)
        # The factors that give each kind of feature a variance of about 1.
        self._unit = np.select([category, binary], [2**0.5, 4], 12**0.5)
        curves = len(self._curved)
        # For each column of `_polynomials`, which of the first four PRIORS it has.
        self._groups = np.repeat(np.arange(4), [len(self._coordinates), curves, 2 * curves, 1])
        scales = np.tile(
            [np.log(LENGTH_PER_ROOT * space.size**0.5), LENGTH_DEVIATION], (space.size, 1)
        )
        self._prior, self._deviations = np.vstack([scales, PRIORS]).T
        self.theta = self._prior.copy()

    def fit_settings(self, x: np.ndarray, losses: np.ndarray) -> None:
        """Take a few steps from the last settings towards the most probable ones."""
        self.theta = minimize(
            self._cost(x, losses),
            self.theta,
            method="L-BFGS-B",
            jac=True,
            bounds=self._prior[:, None] + np.outer(self._deviations, [-PRIOR_BOUND, PRIOR_BOUND]),
            options={"maxfun": FIT_EVALUATIONS, "ftol": 1e-4},
        ).x

    def condition(self, x: np.ndarray, losses: np.ndarray) -> None:
        """Take in the results that `rate` goes by, with the present settings."""
        gaps = _gaps(losses)
        self._signal, self._noise, bad_noise = np.exp(self.theta[-5:-2])
        self._known_inputs = self._kernel_inputs(x)
        kernel = self._kernel(*self._known_inputs)
        self._whitening = _whitener(
            kernel + np.diag(self._noise + bad_noise * _squared_ranks(gaps))
        )
        self._whitened_scores = self._whitening @ _warp(gaps, *self.theta[-2:])[0]
        self._best = (
            kernel @ (self._whitened_scores @ self._whitening)
        ).min()  # the fitted best, not a lucky one

    def rate(self, x: np.ndarray) -> np.ndarray:
        """The log of the expected improvement."""
        v, variance = self._project(*self._kernel_inputs(x))
        deviation = np.sqrt(variance)
        z = (self._best - self._whitened_scores @ v) / deviation
        bounded = np.maximum(z, LOWEST_Z)  # further out, z alone keeps the order
        gain = bounded * ndtr(bounded) + np.exp(-bounded * bounded / 2) / np.sqrt(2 * np.pi)
        return np.log(deviation * gain) + z - bounded

    def add_running(self, x: np.ndarray) -> None:
        """Take a running trial to score as predicted, so that the next one goes elsewhere."""
        a, b = self._kernel_inputs(x[None])
        v, variance = self._project(a, b)
        count = len(v)
        w = np.zeros((count + 1, count + 1))
        w[:count, :count] = self._whitening
        w[count] = np.append(-v[:, 0] @ self._whitening, 1) / np.sqrt(variance + self._noise)
        self._best = min(self._best, self._whitened_scores @ v[:, 0])
        self._whitening, self._whitened_scores = w, np.append(self._whitened_scores, 0.0)
        self._known_inputs = (
            np.vstack([self._known_inputs[0], a]),
            np.vstack([self._known_inputs[1], b]),
        )

    def _polynomials(self, x: np.ndarray) -> np.ndarray:
        """Legendre polynomials on [-1/2, 1/2], scaled so that each group has unit variance."""
        c = x[:, self._curved]
        square = c * c
        second = 13.4 * (square - 1 / 12)
        third, fourth = 37 * c * (square - 0.15), 148 * (square * (square - 3 / 14) + 3 / 560)
        terms = [x * self._unit, second, third, fourth, second.sum(axis=1, keepdims=True)]
        return np.hstack(terms) / self._size**0.5

    def _weights(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's inverse length scale, and each polynomial's amplitude."""
        return np.exp(-theta[self._coordinates]), np.exp(theta[self._size + self._groups] / 2)

    def _kernel_inputs(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs of the Matern part, and of the polynomial part."""
        lengths, amplitudes = self._weights(self.theta)
        return x * lengths, self._polynomials(x) * amplitudes

    def _kernel(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The covariance of the known points with these. `a` and `b` are `_kernel_inputs`."""
        return self._signal * _matern(self._known_inputs[0], a)[0] + self._known_inputs[1] @ b.T + 1

    def _project(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That covariance whitened, and the variance of each point's prediction."""
        v = self._whitening @ self._kernel(a, b)
        prior = self._signal + np.einsum("ij,ij->i", b, b) + 1
        return v, np.maximum(prior - np.einsum("ij,ij->j", v, v), 1e-12)

    def _cost(
        self, x: np.ndarray, losses: np.ndarray
    ) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """The negative log posterior of the settings, with its gradient."""
        gaps, polynomials = _gaps(losses), self._polynomials(x)
        squared_ranks = _squared_ranks(gaps)

        def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
            lengths, amplitudes = self._weights(theta)
            a, b = x * lengths, polynomials * amplitudes
            signal, noise, bad_noise = np.exp(theta[-5:-2])
            y, jacobian = _warp(gaps, *theta[-2:])
            matern, slope = _matern(a, a)
            w = _whitener(
                signal * matern + b @ b.T + 1 + np.diag(noise + bad_noise * squared_ranks)
            )
            inverse = w.T @ w
            alpha = inverse @ y
            g = (inverse - np.outer(alpha, alpha)) / 2  # the gradient by the covariance
            h = g * slope * (signal * 10 / 3)
            nudged = (_warp(gaps, *(theta[-2:] + DIFFERENCE_STEP * axis)) for axis in np.eye(2))
            gradient: list[Any] = [
                np.bincount(self._coordinates, h.sum(axis=1) @ (a * a) - (a * (h @ a)).sum(axis=0)),
                np.bincount(self._groups, (b * (g @ b)).sum(axis=0)),
                [
                    signal * np.vdot(g, matern),
                    noise * g.trace(),
                    bad_noise * g.diagonal() @ squared_ranks,
                ],
                [
                    (alpha @ (moved - y) - (shifted - jacobian)) / DIFFERENCE_STEP
                    for moved, shifted in nudged
                ],
            ]
            from_prior = (theta - self._prior) / self._deviations
            value = (
                (y @ alpha + from_prior @ from_prior) / 2 - np.log(w.diagonal()).sum() - jacobian
            )
            return value, np.concatenate(gradient) + from_prior / self._deviations

        return cost


class LinearProcess:
    """A linear kernel on the ranks of the losses, which rates a move by its predicted mean.

    It is for masks and other wide spaces, where results are too few to learn more than an effect
    for each coordinate.
    """

    def condition(self, x: np.ndarray, losses: np.ndarray) -> None:
        x = x - x.mean(axis=0)
        ranks = np.sqrt(_squared_ranks(losses))
        kernel = (x @ x.T).astype(float)
        noise = LINEAR_NOISE * kernel.diagonal().mean() + 1e-6
        w = _whitener(kernel + noise * np.eye(len(x)))
        self._effects = (w.T @ (w @ (ranks - ranks.mean()))).astype(x.dtype) @ x

    def rate(self, x: np.ndarray) -> np.ndarray:
        return -(x @ self._effects)
