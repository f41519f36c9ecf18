"""Division and its kin at the ends of float32, where going through a reciprocal fails."""

import itertools

import numpy as np
import pytest

from carina_testing import packages, tools
from carina_testing.float_builder import FloatBuilder
from carina_testing.reference import run_reference

SIZES = [0, 1e-45, 1e-40, 1e-39, 2e-38, 1e-20, 1, 41, 47, 1e20, 1e38, 3.4e38, np.inf, -1e-39, -3]
X, Y = np.float32(list(itertools.product(SIZES, SIZES))).T.reshape(2, len(SIZES), -1).copy()
ENGINES = ["interpreter", *packages.PLANS]


def run(engine, model, inputs, folder):
    path = folder / "model.tflite"
    path.write_bytes(model)
    if engine == "interpreter":
        return tools.interpret(path, inputs, folder)
    package = packages.compile_package(path, folder, *engine.compile_options(), "--verify-passes")
    return packages.run_plan(package, inputs, engine)


@pytest.mark.parametrize("engine", ENGINES, ids=str)
def test_quotients_and_roots_are_exact(engine, tmp_path):
    m = FloatBuilder()
    x, y = m.input(*X.shape), m.input(*Y.shape)
    turned = m.op("TRANSPOSE", y, [1, 0])
    pairs = [
        (x, y),
        (x, m.given(Y)),
        (x, m.given(Y[0])),
        (x, 1e-39),
        (1e-39, y),
        (x, turned),
        (turned, m.op("TRANSPOSE", x, [1, 0])),
        (x, m.op("SQRT", y)),
        (x, m.op("SQRT", m.given(Y))),
    ]
    results = [m.arithmetic("Div", *pair) for pair in pairs]
    results.append(m.op("MAXIMUM", m.arithmetic("Div", m.given(Y), 1e-39), m.op("ABS", x)))
    model = m.finish(*results, m.op("SQRT", x))
    expected = run_reference(model, [X, Y])
    assert (expected[0][3, 3], expected[0][0, 2], expected[0][7, 7]) == (1, 0, 1)
    for ours, theirs in zip(run(engine, model, [X, Y], tmp_path), expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("engine", ENGINES[:3], ids=str)
def test_other_functions_of_tiny_and_huge_values(engine, tmp_path):
    m = FloatBuilder()
    x = m.input(*X.shape)
    model = m.finish(m.op("RSQRT", x), m.op("LOG", x), m.op("POW", x, -1.0), m.op("POW", x, 0.5))
    inputs = [np.abs(Y)]
    expected = run_reference(model, inputs)
    for ours, theirs in zip(run(engine, model, inputs, tmp_path), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=3e-45, strict=True)
