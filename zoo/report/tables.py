"""The numbers in the report's tables that metrics.json does not hold."""

from typing import Any

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation import results

MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Negative predictive value",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "mape": "MAPE",
    "smape": "SMAPE",
}
FEATURES = 20  # shown per table


def fold_sizes(cohort: Cohort, folds: results.Folds, p: np.ndarray) -> list[dict[str, Any]]:
    correct = p.argmax(axis=1) == cohort.labels
    return [
        {"patients": len(set(cohort.groups[held])), "accuracy": float(correct[held].mean())}
        for held in (fold["held"] for fold in folds)
    ]


def confusion(cohort: Cohort, p: np.ndarray) -> list[dict[str, Any]]:
    """A row for each true class, with its counts by predicted class."""
    counts = np.zeros((len(cohort.classes),) * 2, int)
    np.add.at(counts, (cohort.labels, p.argmax(axis=1)), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return [
        {"name": name, "cells": list(zip(row.tolist(), share.tolist(), strict=True))}
        for name, row, share in zip(cohort.classes, counts, shares, strict=True)
    ]


def features(details: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Per table: the features with the largest effects, then those most often chosen."""
    found = {}
    for m, own in details["features"].items():
        effects, chosen = own.get("effects", {}), own.get("chosen", {})
        final = details["final"]["chosen"].get(m, [])
        rows = [
            {"name": name, "effect": effects.get(name), "folds": chosen.get(name, 0)}
            for name in list({**effects, **chosen})[:FEATURES]
        ]
        if rows:
            found[m] = {
                "rows": rows,
                "largest": max(effects.values(), default=0),
                "sizes": own.get("sizes"),
                "jaccard": own.get("jaccard"),
                "always": sum(count == len(details["folds"]) for count in chosen.values()),
                "final": final,
            }
    return found
