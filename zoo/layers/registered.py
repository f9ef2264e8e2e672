"""Import this to let `keras.saving.load_model` find every layer of the zoo."""

import importlib
import pkgutil

from oncozoo import layers

for module in pkgutil.iter_modules(layers.__path__, f"{layers.__name__}."):
    importlib.import_module(module.name)
