"""Training many small networks together, in one graph that is traced once."""

from oncozoo.oracles.batched.batch import Batch
from oncozoo.oracles.batched.devices import accelerators
from oncozoo.oracles.batched.hazards import Baselines, Hazards, hazard_targets
from oncozoo.oracles.batched.hypermodel import BatchedHyperModel
from oncozoo.oracles.batched.layers import (
    Conv1D,
    Dense,
    Dropout,
    Layer,
    Shape,
    Step,
    glorot,
    per_candidate,
)
from oncozoo.oracles.batched.losses import CrossEntropy, Loss, SquaredError, log_loss
from oncozoo.oracles.batched.plan import Plan
from oncozoo.oracles.batched.recurrent import GRU, LSTM

__all__ = [
    "GRU",
    "LSTM",
    "Baselines",
    "Batch",
    "BatchedHyperModel",
    "Conv1D",
    "CrossEntropy",
    "Dense",
    "Dropout",
    "Hazards",
    "Layer",
    "Loss",
    "Plan",
    "Shape",
    "SquaredError",
    "Step",
    "accelerators",
    "glorot",
    "hazard_targets",
    "log_loss",
    "per_candidate",
]
