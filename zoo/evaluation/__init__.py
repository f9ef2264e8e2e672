"""Scores on held-out patients: nested folds, baselines, intervals and verdicts."""
