"""Resource variables of any type are state."""

import numpy as np
import pytest
import tensorflow as tf

from carina_testing import cases, converter
from carina_testing.reference import assert_close, run_steps
from carina_testing.routes import FLOAT_ROUTES, make_steps, run_route

ACCESSES = ["CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"]
NOISE = np.random.default_rng(0).uniform(-1, 1, (1, 6)).astype(np.float32)


class Mixed(tf.Module):
    """Its loop assigns a variable, and one variable is only read."""

    def __init__(self):
        self.sums, self.gains = tf.Variable(NOISE), tf.Variable(NOISE[:, ::-1])
        self.counts, self.was_high = tf.Variable([3, -70000]), tf.Variable(NOISE > 0)

    def __call__(self, x):
        def step(i):
            self.sums.assign(self.sums * self.gains + x)
            return (i + 1,)

        tf.while_loop(lambda i: i < 2, step, (0,))
        y = tf.where(self.was_high, self.sums, -x)
        self.was_high.assign(x > 0)
        return y, self.counts.assign(tf.add(self.counts, [1, 2])) * 2


class BesideIntegers(tf.Module):
    def __init__(self):
        self.sums, self.counts = tf.Variable(NOISE), tf.Variable([[3, -700]])

    def __call__(self, x):
        y = tf.tanh(x + self.sums)
        self.sums.assign(y)
        return tf.sigmoid(y), self.counts.assign(tf.add(self.counts, [[1, 2]])) + 5


@pytest.mark.parametrize("route", FLOAT_ROUTES)
def test_a_recorded_model(route, tmp_path):
    inputs, expected = cases.steps("float-state")
    assert_close(run_route(route, cases.model("float-state"), inputs, tmp_path), expected)


def test_floats_integers_and_bools(tmp_path):
    content = converter.from_function(
        owner := Mixed(), tf.TensorSpec((1, 6)), owner=owner
    ).convert()
    inputs = make_steps(content)
    for route in FLOAT_ROUTES:
        assert_close(run_route(route, content, inputs, tmp_path), run_steps(content, inputs))


def test_the_npu_keeps_the_integers_and_the_cpu_the_floats(tmp_path):
    owner = BesideIntegers()
    settings = converter.from_function(owner, tf.TensorSpec((1, 6)), owner=owner)
    converter.quantise(settings, [[NOISE], [-NOISE]]).inference_output_type = tf.float32
    content = settings.convert()
    inputs, on_cpu = make_steps(content), [*ACCESSES, "QUANTIZE", "DEQUANTIZE"]
    found = run_route("npu", content, inputs, tmp_path, on_cpu=on_cpu)
    assert_close(found, run_steps(content, inputs))
