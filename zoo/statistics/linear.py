"""What the linear models share: their fitted form, and principal components to solve on."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

# Above this many rows and columns, finding components costs more than it saves an iterative solver.
MOST_COMPONENTS = 700
SMALLEST_SHARE = 1e-6  # of the largest component's variance; float32 cannot resolve less


@dataclass(frozen=True)
class Linear:
    """A fitted linear model."""

    kernel: np.ndarray  # features x outputs
    bias: np.ndarray

    def scores(self, x: np.ndarray) -> np.ndarray:
        """The outputs before any link: logits, log hazard ratios or standardised values."""
        return x @ self.kernel + self.bias


@dataclass(frozen=True)
class Path:
    """Linear models of the same features, such as one for each penalty."""

    kernels: np.ndarray  # models x features x outputs
    biases: np.ndarray  # models x outputs

    def __getitem__(self, number: int) -> Linear:
        return Linear(self.kernels[number], self.biases[number])

    def scores(self, x: np.ndarray) -> np.ndarray:
        """As (row, model, output)."""
        return np.tensordot(x, self.kernels, (1, 1)) + self.biases

    def mean(self, weights: np.ndarray) -> Linear:
        """The model whose scores are this weighted mean of theirs."""
        return Linear(np.tensordot(weights, self.kernels, 1), weights @ self.biases)

    def less(self, offset: np.ndarray) -> "Path":
        """The same with this taken from every model's scores."""
        return Path(self.kernels, self.biases - offset)


class Components:
    """A centred table, turned so that its columns are uncorrelated and no more than its rows.

    A ridge penalty is the same on them as on the features, and a solver needs far fewer steps.
    They come from the smaller of the table's two Gram matrices. A table with more than `most`
    rows and columns is only centred.
    """

    def __init__(self, x: np.ndarray, most: float = MOST_COMPONENTS) -> None:
        self.mean = x.mean(axis=0)
        self.centred = x - self.mean
        self.is_wide = x.shape[1] > len(x)
        self.vectors: np.ndarray | None = None
        if min(x.shape) > most or not x.size:
            self.columns = self.centred
            self.squares = np.einsum("ij,ij->j", self.centred, self.centred) + 1e-6
            return
        gram = self.centred @ self.centred.T if self.is_wide else self.centred.T @ self.centred
        values, vectors = linalg.eigh(gram, driver="evd")
        kept = values > SMALLEST_SHARE * max(values[-1], 1e-12)
        self.squares = values[kept].astype(float)  # each column's sum of squares
        self.vectors = vectors = vectors[:, kept]
        columns = vectors * np.sqrt(self.squares) if self.is_wide else self.centred @ vectors
        self.columns = columns.astype(np.float32)

    def kernel(self, coefficients: np.ndarray) -> np.ndarray:
        """The features' coefficients, from the (component, output) ones."""
        coefficients = coefficients.astype(np.float32)
        if self.vectors is None:
            return coefficients
        if not self.is_wide:
            return self.vectors @ coefficients
        lengths = np.sqrt(self.squares, dtype=np.float32)[:, None]
        return self.centred.T @ (self.vectors @ (coefficients / lengths))
