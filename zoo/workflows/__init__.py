"""The verbs: check, train, fit, validate and compare."""
