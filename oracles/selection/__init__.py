"""Feature selection: the optimisers search over masks, which nearest neighbours score."""

from oncozoo.oracles.selection.features import SelectedFeatures, select_features

__all__ = ["SelectedFeatures", "select_features"]
