"""What a seeded block leaves of TensorFlow's and Keras's global generators."""

import keras
import pytest
import tensorflow as tf
from tensorflow.python.framework import config

from oncozoo.oracles.seeding import seeded


@pytest.fixture(autouse=True)
def unseeded():
    tf.random.set_seed(None)
    yield
    tf.random.set_seed(None)


def draws():
    return float(tf.random.uniform(())), float(keras.random.uniform(()))


def inside_and_after():
    with seeded(1):
        inside = draws()
    return inside, draws()


def test_draws_repeat_inside_the_block_and_not_after_it():
    (inside, after), (inside_again, after_again) = inside_and_after(), inside_and_after()
    assert inside == inside_again
    assert not set(after) & set(after_again)


def test_after_the_block_draws_follow_the_callers_seed_and_do_not_start_over():
    def before_and_after(seed):
        tf.random.set_seed(seed)
        return draws()[0], inside_and_after()[1][0]

    first, again, other = map(before_and_after, (5, 5, 6))
    assert first == again and len({*first, *other}) == 4


def test_beside_a_gpu_sums_keep_their_order_inside_the_block_alone(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    with seeded(0):
        with seeded(1):
            pass
        assert config.is_op_determinism_enabled()
    assert not config.is_op_determinism_enabled()
