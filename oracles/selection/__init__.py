"""Feature selection: the optimisers search over masks, which nearest neighbours score."""

from oncozoo.oracles.selection.features import select_features

__all__ = ["select_features"]
