"""Export, on a small untrained model with each kind of input. The entries' are in the contract."""

import csv
import errno
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from threading import Barrier

import bare
import cohorts
import keras
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorflow.core.framework.tensor_pb2 import TensorProto

from oncozoo import serving
from oncozoo.datasets import Images, InputError, Table
from oncozoo.entry import pool
from oncozoo.layers.tables import OneHotText
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import outcome_of
from oncozoo.preprocessing.tabular import Features
from oncozoo.serving import requests, saved_model
from oncozoo.storage.manifest import Manifest
from oncozoo.trained.assembly import assemble, describe_inputs
from oncozoo.trained.model import Model
from oncozoo.vision.encoders import pixel_encoder

CLASSES = ("<b>x</b>", "tumeur bénigne", "c")


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Sample 0 lacks its image, and sample 1 has two."""
    rng, y = np.random.default_rng(0), np.arange(12) % 3
    pictures = cohorts.pictures(y, rng, 1, tmp_path_factory.mktemp("serving") / "images").pictures
    slides = Images(((), pictures[0] + pictures[1], *pictures[2:]))
    tables = {"rna": cohorts.genes(y, rng, 1), "clinical": cohorts.clinical(y, rng, 1)}
    return cohorts.of_arrays(y, CLASSES, slides=slides, **tables)


def model_of(cohort, encoders, inputs, x):
    keras.utils.set_random_seed(0)
    head = keras.Model(inputs, {"probabilities": keras.layers.Dense(3, "softmax")(x)})
    unused = {"data": "", "cohort": None, "hyperparameters": {}, "versions": {}}
    manifest = Manifest("test", inputs=describe_inputs(cohort), outcome="classes", **unused)
    return Model(assemble(manifest.inputs, encoders, head), manifest, outcome_of(cohort))


@pytest.fixture(scope="module")
def model(cohort):
    rows = Rows.of(cohort.only("rna"), {})
    inputs = {
        "rna": rows.inputs()["rna"],
        "clinical_text": keras.Input((1,), dtype="string", name="clinical_text"),
        "slides": keras.Input((4, 4, 3), dtype="uint8", name="slides"),
        "slides_owners": keras.Input((), dtype="int32", name="slides_owners"),
    }
    stage = keras.ops.nan_to_num(OneHotText([0, 0], ["low", "high"])(inputs["clinical_text"]))
    pixels = keras.layers.Flatten()(keras.layers.Rescaling(1 / 255)(inputs["slides"]))
    x = keras.layers.Concatenate()(
        [Features.learn(rows, "rna").keras(inputs), stage, pool(inputs, "slides", pixels)]
    )
    return model_of(cohort, {"slides": pixel_encoder(4)}, inputs, x)


@pytest.fixture(scope="module")
def version(model, tmp_path_factory):
    return model.export(tmp_path_factory.mktemp("base") / 'a, "b" $(exit) it\'s')


def table_model(name="table", features=("a", "b"), layer=lambda x: x):
    table = Table.of(np.ones((3, 2)), features)
    x = keras.Input((2,), name=name)
    return model_of(cohorts.of_arrays([0, 1, 2], **{name: table}), {}, {name: x}, layer(x))


def test_the_schema_gives_each_inputs_columns(version):
    assert json.loads((version / "assets.extra/schema.json").read_text()) == {
        "inputs": {
            "slides": {"kind": "image", "features": []},
            "rna": {"kind": "numbers", "features": [f"gene{i}" for i in range(12)]},
            "clinical": {"kind": "numbers", "features": ["age"]},
            "clinical_text": {"kind": "text", "features": ["stage"]},
        },
        "classes": list(CLASSES),
    }


def test_a_rest_request_gives_what_predict_gives(cohort, model, version):
    rna = cohort.modalities["rna"]
    backwards = replace(rna, values=rna.values[:, ::-1], features=rna.features[::-1])
    data = replace(cohort, modalities={**cohort.modalities, "rna": backwards})
    body, samples = serving.request(model, data)
    assert "NaN" in body and "null" not in body
    assert samples == list(cohort.samples)
    served = bare.run_in_c(version, bare.feed_of_rest(version, body))
    predicted, p = model.predict(cohort), served["probabilities"]
    np.testing.assert_allclose(p, predicted.filter(like="p_"), atol=1e-5)
    assert [label.decode() for label in served["label"]] == [CLASSES[c] for c in p.argmax(axis=1)]


@cache
def prediction_log_class():
    """The fields of tensorflow_serving/apis that a warm-up record uses, with their numbers."""
    messages = {
        "ModelSpec": [("signature_name", 3, None)],
        "InputsEntry": [("key", 1, None), ("value", 2, ".tensorflow.TensorProto")],
        "PredictRequest": [("model_spec", 1, "ModelSpec"), ("inputs", 2, "InputsEntry")],
        "PredictLog": [("request", 1, "PredictRequest")],
        "PredictionLog": [("predict_log", 6, "PredictLog")],
    }
    file = descriptor_pb2.FileDescriptorProto(name="warm_up.proto", package="warm_up")
    file.dependency.append(TensorProto.DESCRIPTOR.file.name)
    for message, fields in messages.items():
        descriptor = file.message_type.add(name=message)
        for name, number, kind in fields:
            label = "LABEL_REPEATED" if name == "inputs" else "LABEL_OPTIONAL"
            typed = {"type": "TYPE_MESSAGE", "type_name": kind} if kind else {"type": "TYPE_STRING"}
            descriptor.field.add(name=name, number=number, label=label, **typed)
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(added.message_types_by_name["PredictionLog"])


def test_warm_up_requests_parse_run_and_hold_nobodys_data(version):
    path, images = version / "assets.extra/tf_serving_warmup_requests", []
    for record in tf.data.TFRecordDataset(str(path)).as_numpy_iterator():
        request = prediction_log_class().FromString(record).predict_log.request
        assert request.model_spec.signature_name == "serving_default"
        feed = {item.key: tf.make_ndarray(item.value) for item in request.inputs}
        assert (feed["rna"] == 1).all() and feed["clinical_text"].tolist() == [[b""]]
        assert bare.run_in_session(version, feed)["probabilities"].sum() == pytest.approx(1)
        images.append(feed["slides"][0][:2])
    assert images == [b"\x89P", b"\xff\xd8"]


def test_the_printed_commands_survive_a_shell_and_their_request_works(version):
    """Shell functions stand in for docker and curl, and print their arguments."""
    echo = "".join(f"{name}() {{ printf '%s\\n' \"$@\"; }}\n" for name in ("docker", "curl"))
    text = serving.instructions(version)
    run = subprocess.run(["sh"], input=echo + text, capture_output=True, text=True, check=True)
    words = run.stdout.splitlines()
    assert words == [w for line in text.splitlines()[1::2] for w in shlex.split(line)[1:]]
    (mount,) = csv.reader([words[words.index("--mount") + 1]])
    assert mount == ["type=bind", f"source={version.parent}", "target=/models/oncozoo", "readonly"]
    assert "MODEL_NAME=oncozoo" in words and "127.0.0.1:8501:8501" in words
    example = version / requests.EXAMPLE
    assert words[-2:] == [f"@{example}", "http://127.0.0.1:8501/v1/models/oncozoo:predict"]
    served = bare.run_in_session(version, bare.feed_of_rest(version, example.read_text()))
    assert served["label"][0].decode() == CLASSES[served["probabilities"].argmax()]


def test_versions_count_on_and_appear_whole_or_not_at_all(tmp_path, monkeypatch):
    for name in ("0009", "notes"):
        (tmp_path / name).mkdir()
    model = table_model()
    assert [model.export(tmp_path).name for _ in range(2)] == ["10", "11"]
    assert (tmp_path / "11").stat().st_mode == (tmp_path / "notes").stat().st_mode

    def fail(*arguments):
        assert max(saved_model.versions(tmp_path)) == 11
        raise OSError("The disk is full.")

    monkeypatch.setattr(saved_model, "write_examples", fail)
    with pytest.raises(OSError, match="full"):
        model.export(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["0009", "10", "11", "notes"]


def test_a_full_disk_in_tensorflow_is_an_os_error(tmp_path, monkeypatch):
    def write_to_a_full_disk(*arguments):
        with tf.io.gfile.GFile("/dev/full", "wb") as file:
            file.write(bytes(2**20))

    if not os.path.exists("/dev/full"):
        pytest.skip("no /dev/full")
    monkeypatch.setattr(tf.saved_model, "save", write_to_a_full_disk)
    with pytest.raises(OSError) as raised:
        table_model().export(tmp_path)
    assert raised.value.errno == errno.ENOSPC and not os.listdir(tmp_path)


def test_exports_that_race_each_get_a_version(tmp_path, monkeypatch):
    """All four have chosen version 1 before any of them takes it."""
    rename, barrier = os.rename, Barrier(4)

    def together(source, target):
        if target.name == "1":
            barrier.wait(30)
        rename(source, target)

    def publish(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / "owner").write_text(name)
        return saved_model.publish(tmp_path / name, tmp_path)

    monkeypatch.setattr(os, "rename", together)
    found = list(ThreadPoolExecutor(4).map(publish, "abcd"))
    assert sorted(path.name for path in found) == list("1234")
    assert [(path / "owner").read_text() for path in found] == list("abcd")


def test_a_wrong_folder_is_refused(tmp_path):
    first = table_model().export(tmp_path)
    with pytest.raises(InputError, match="one version of a model"):
        table_model().export(first)
    with pytest.raises(InputError, match="is a file"):
        table_model().export(first / "saved_model.pb")
    with pytest.raises(InputError, match="another order"):
        table_model(features=("b", "a")).export(tmp_path)
    assert os.listdir(tmp_path) == ["1"]


@pytest.mark.parametrize(("name", "served"), [("class", "class_"), ("Copy number", "copy_number")])
def test_any_modality_name_exports(name, served, tmp_path):
    version = table_model(name).export(tmp_path)
    assert list(bare.feed_of_rest(version, (version / requests.EXAMPLE).read_text())) == [served]
    signature = tf.saved_model.load(version).signatures["serving_default"]
    assert signature(**{served: tf.ones((2, 2))})["probabilities"].shape == (2, 3)


def test_only_a_table_models_large_weights_stay_variables(tmp_path, monkeypatch):
    monkeypatch.setattr(saved_model, "SMALL", 20)
    model = table_model(layer=keras.layers.Dense(10))  # kernels of 20 and 30 values
    feed = {"table": np.array([[1, 2]], "float32")}
    version = model.export(tmp_path)
    assert [weight.shape for weight in tf.saved_model.load(version).weights] == [(10, 3)]
    served = bare.run_in_session(version, feed)["probabilities"]
    np.testing.assert_allclose(served, model.keras(feed)["probabilities"], atol=1e-6)


def test_no_cudnn_op_is_exported_beside_a_gpu(tmp_path, monkeypatch):
    lstm = keras.layers.LSTM(2)
    model = table_model(layer=lambda x: lstm(keras.layers.Reshape((2, 1))(x)))
    feed = {"table": np.array([[1, 2]], "float32")}
    expected = model.keras(feed)["probabilities"]
    monkeypatch.setattr(
        sys.modules["keras.src.backend.tensorflow.rnn"], "_is_gpu_available", lambda: True
    )
    graph = tf.function(model.keras, autograph=False).get_concrete_function(feed).graph
    assert any("Cudnn" in op.type for op in graph.get_operations())
    with tf.device("/CPU:0"):
        served = bare.run_in_session(model.export(tmp_path), feed)
    np.testing.assert_allclose(served["probabilities"], expected, atol=1e-6)
    assert lstm.use_cudnn == "auto"


def test_the_c_client_catches_a_model_that_needs_python(tmp_path):
    double = tf.function(lambda x: {"y": tf.numpy_function(lambda v: 2 * v, [x], tf.float32)})
    tf.saved_model.save(tf.Module(), tmp_path, double.get_concrete_function(tf.TensorSpec([1])))
    with pytest.raises(AssertionError, match="PyFunc"):
        bare.call_c(
            tmp_path, {"y": "StatefulPartitionedCall:0"}, {"serving_default_x:0": np.ones(1)}
        )
