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
            tf = importlib.import_module("tensorflow")
            tf.get_logger().setLevel("ERROR")
            # Some versions print a notice when the first graph runs.
            config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
            with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
                session.run(tf.no_op())
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
