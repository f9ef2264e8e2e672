"""Public cohorts by name."""
