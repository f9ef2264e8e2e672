"""Formats with a specification, one to a file. Each states what its fields mean."""
