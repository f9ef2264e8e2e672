"""Swarm-tuned Keras models for cancer research, scored on patients they never saw."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from oncozoo.quiet import import_tensorflow

if TYPE_CHECKING:
    from oncozoo import datasets, estimators, oracles, outcomes
    from oncozoo.models import hypermodel
    from oncozoo.storage.presets import presets
    from oncozoo.trained.model import Model, load
    from oncozoo.trained.run import Run
    from oncozoo.trained.validation import Validation
    from oncozoo.workflows.comparing import compare
    from oncozoo.workflows.fitting import fit
    from oncozoo.workflows.training import train
    from oncozoo.workflows.validating import validate

__all__ = [
    "Model",
    "Run",
    "Validation",
    "compare",
    "datasets",
    "estimators",
    "fit",
    "hypermodel",
    "import_tensorflow",
    "load",
    "oracles",
    "outcomes",
    "presets",
    "train",
    "validate",
]

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")  # see oracles.batched.tracing

# Names load on first use, so that `import oncozoo` does not wait for TensorFlow.
_LIGHT = {"Run": "trained.run", "Validation": "trained.validation", "presets": "storage.presets"}
_HEAVY = {
    "Model": "trained.model",
    "compare": "workflows.comparing",
    "fit": "workflows.fitting",
    "hypermodel": "models",
    "load": "trained.model",
    "train": "workflows.training",
    "validate": "workflows.validating",
}
_LIGHT_MODULES = (
    "datasets",
    "estimators",
    "models",
    "oracles",
    "outcomes",
    "serving",
    "statistics",
)
_HEAVY_MODULES = ("entry", "layers", "vision")


def __getattr__(name: str) -> Any:
    if name in _HEAVY or name in _HEAVY_MODULES:
        import_tensorflow()
    if name in _LIGHT_MODULES + _HEAVY_MODULES:
        return importlib.import_module(f"oncozoo.{name}")
    if name not in _LIGHT | _HEAVY:
        raise AttributeError(f"module 'oncozoo' has no attribute {name!r}")
    return getattr(importlib.import_module(f"oncozoo.{(_LIGHT | _HEAVY)[name]}"), name)


def __dir__() -> list[str]:
    return __all__
