"""Genes by any name: symbols, older symbols, database IDs, dates and probes."""

from oncozoo.datasets.genes.hgnc import approved_symbols
from oncozoo.datasets.genes.matching import match_features
from oncozoo.datasets.genes.platforms import Platform, read_platform

__all__ = ["Platform", "approved_symbols", "match_features", "read_platform"]
