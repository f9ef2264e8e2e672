"""Running a SavedModel as TF Serving does: in a fresh graph and session, with no Keras.

As a script, this file is the C API's client, so TensorFlow is imported only inside functions.
"""

import base64
import ctypes
import importlib.util
import json
import os
import pickle
import subprocess
import sys
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

FLOAT, STRING, BOOL = 1, 7, 10  # TF_DataType
STRING_BYTES = 24  # sizeof(TF_TString)


def signature(folder, name="serving_default"):
    """The serving signature, after checking that no node needs Python or a GPU."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    (meta,) = SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes()).meta_graphs
    functions = meta.graph_def.library.function
    for node in [
        *meta.graph_def.node,
        *(node for function in functions for node in function.node_def),
    ]:
        assert "PyFunc" not in node.op and "cudnn" not in node.op.lower(), node.op
        assert node.device in ("", "/device:CPU:0", "/device:CPU:*"), node.device  # any host's
        assert "_XlaMustCompile" not in node.attr or not node.attr["_XlaMustCompile"].b
    found = meta.signature_def[name]
    assert found.method_name == "tensorflow/serving/predict"
    return found


def wiring(folder, feed, name="serving_default"):
    found = signature(folder, name)
    assert set(found.inputs) == set(feed)
    fetches = {name: tensor.name for name, tensor in found.outputs.items()}
    return fetches, {found.inputs[name].name: value for name, value in feed.items()}


def run_in_session(folder, feed):
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
        return session.run(*wiring(folder, feed))


def run_in_c(folder, feed):
    """Through the C++ loader that the server uses, in a process without TensorFlow's Python."""
    return call_c(folder, *wiring(folder, feed))


def call_c(folder, fetches, feeds):
    job = pickle.dumps((str(folder), fetches, feeds))
    python = os.environ.get("SERVER_PYTHON", sys.executable)  # CI gives an older TensorFlow
    done = subprocess.run([python, __file__], input=job, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def feed_of_rest(folder, body):
    """The tensors of a REST request, by the documented rules for Serving's columnar form."""

    def value(given, dtype):
        if isinstance(given, list):
            return [value(item, dtype) for item in given]
        if dtype == FLOAT:
            assert type(given) in (int, float), given  # NaN is a number; null and "NaN" are not
            return given
        if isinstance(given, dict):
            assert list(given) == ["b64"]
            return base64.b64decode(given["b64"], validate=True)
        return given.encode()

    request, feed = json.loads(body), {}
    inputs = signature(folder, request.get("signature_name", "serving_default")).inputs
    assert set(request) - {"signature_name"} == {"inputs"}
    assert set(request["inputs"]) == set(inputs)
    for name, info in inputs.items():
        kind = {FLOAT: np.float32, STRING: object}[info.dtype]
        feed[name] = np.array(value(request["inputs"][name], info.dtype), kind)
        if not info.tensor_shape.unknown_rank:
            assert feed[name].shape[1:] == tuple(dim.size for dim in info.tensor_shape.dim[1:])
    return feed


class Port(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


def client(folder, fetches, feeds):
    home = Path(importlib.util.find_spec("tensorflow").origin).parent
    (path,) = [*home.glob("libtensorflow_cc.so.2"), *home.glob("libtensorflow_cc.2.dylib")]
    library = ctypes.CDLL(str(path))

    def tf(name, *arguments, gives=c_void_p):
        """Call TF_<name>. A plain int is passed as wide as a pointer."""
        function = library[f"TF_{name}"]
        function.restype = gives
        return function(*(c_void_p(x) if isinstance(x, int) else x for x in arguments))

    def checked(name, *arguments):
        result = tf(name, *arguments, status)
        assert not tf("GetCode", status, gives=c_int), tf("Message", status, gives=c_char_p)
        return result

    def ports(names):
        pairs = [name.encode().split(b":") for name in names]
        found = [Port(tf("GraphOperationByName", graph, op), int(i)) for op, i in pairs]
        return (Port * len(found))(*found)

    def tensor_of(array):
        text = array.dtype == object
        size = array.size * (STRING_BYTES if text else 4)
        shape = (c_int64 * array.ndim)(*array.shape)
        tensor = tf("AllocateTensor", STRING if text else FLOAT, shape, array.ndim, size)
        data = tf("TensorData", tensor)
        if not text:
            ctypes.memmove(data, array.astype(np.float32).tobytes(), size)
            return tensor
        for i, item in enumerate(array.flat):
            content = item.encode() if isinstance(item, str) else item
            tf("StringInit", data + i * STRING_BYTES)
            tf("StringCopy", data + i * STRING_BYTES, content, len(content))
        return tensor

    def array_of(tensor):
        rank = tf("NumDims", tensor, gives=c_int)
        shape = [tf("Dim", tensor, i, gives=c_int64) for i in range(rank)]
        data, size = tf("TensorData", tensor), tf("TensorByteSize", tensor, gives=c_size_t)
        if kind := {FLOAT: np.float32, BOOL: bool}.get(tf("TensorType", tensor, gives=c_int)):
            return np.frombuffer(ctypes.string_at(data, size), kind).reshape(shape)
        items = [
            ctypes.string_at(
                tf("StringGetDataPointer", at), tf("StringGetSize", at, gives=c_size_t)
            )
            for at in range(data, data + size, STRING_BYTES)
        ]
        return np.array(items, object).reshape(shape)

    status, graph, options = tf("NewStatus"), tf("NewGraph"), tf("NewSessionOptions")
    tags = (c_char_p * 1)(b"serve")
    session = checked(
        "LoadSessionFromSavedModel", options, None, folder.encode(), tags, 1, graph, None
    )
    given = (c_void_p * len(feeds))(*map(tensor_of, feeds.values()))
    found = (c_void_p * len(fetches))()
    inputs, outputs = (
        (ports(feeds), given, len(given)),
        (ports(fetches.values()), found, len(found)),
    )
    checked("SessionRun", session, None, *inputs, *outputs, None, 0, None)
    assert not {"tensorflow", "keras"} & set(sys.modules)
    return dict(zip(fetches, map(array_of, found), strict=True))


if __name__ == "__main__":
    pickle.dump(client(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
