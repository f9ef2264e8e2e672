"""Swarm-tuned Keras models for cancer research, scored on patients they never saw."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
