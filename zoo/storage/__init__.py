"""What is on disk: records, run folders and presets. None of it needs TensorFlow."""
