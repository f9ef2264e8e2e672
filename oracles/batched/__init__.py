"""Training many small networks together, in one graph that is traced once."""

from oncozoo.oracles.batched.batch import Batch
from oncozoo.oracles.batched.hypermodel import BatchedHyperModel
from oncozoo.oracles.batched.layers import Conv1D, Dense, Dropout, Layer
from oncozoo.oracles.batched.plan import Plan
from oncozoo.oracles.batched.recurrent import GRU, LSTM

__all__ = [
    "GRU",
    "LSTM",
    "Batch",
    "BatchedHyperModel",
    "Conv1D",
    "Dense",
    "Dropout",
    "Layer",
    "Plan",
]
