"""What is on disk: models, run folders, presets and tables of predictions."""
