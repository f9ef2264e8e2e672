"""What is learned from a table before a model sees it."""
