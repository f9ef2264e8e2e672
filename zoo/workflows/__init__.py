"""The verbs: check, train, fit and compare."""
