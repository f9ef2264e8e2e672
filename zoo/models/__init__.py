"""The zoo entries."""
