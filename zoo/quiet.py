"""Importing TensorFlow without its start-up notices."""

import importlib
import os
import sys


def import_tensorflow() -> None:
    """Its C++ code prints before it reads the log level, so only closing the stream helps."""
    if "tensorflow" in sys.modules:
        return
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            importlib.import_module("tensorflow").get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
