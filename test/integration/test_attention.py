"""The forms of attention and layer normalisation, against TFLite's reference kernels."""

import numpy as np
import pytest

from carina_testing import evidence
from carina_testing.builder import make_options
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, random_inputs, run_reference
from carina_testing.settings import classify
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES, Target, compile_with_carina


def check(m, outputs, folder, accelerator, optimise="Performance", *options):
    """On noise, with every other row at the ends of the range. Returns the report."""
    model = folder / "model.tflite"
    model.write_bytes(m.finish(*outputs))
    compiled = compile_with_carina(model, folder, Target(accelerator), optimise, *options)
    inputs = random_inputs(model)
    for values in inputs:
        rows, limits = values[..., 1::2, :], np.iinfo(values.dtype)
        rows[...] = np.where(rows < 0, limits.min, limits.max)
    assert_close(run_file(compiled, inputs, folder), run_reference(model, inputs))
    assert evidence.find_unsupported(classify(compiled)) == []
    summary = report(compiled)
    assert summary["cpu_operators"] == 0
    return summary


def attend(m, queries, memory, heads, depth):
    """As TensorFlow's converter writes it. Gives the weights too, which a sum would blur."""

    def project(x, *order):
        projected = m.fully_connected(x, heads * depth, keep_dims=True)
        return m.transpose(m.reshape(projected, x.shape[0], -1, heads, depth), *order)

    scores = m.matmul(project(queries, 0, 2, 1, 3), project(memory, 0, 2, 3, 1))
    weights = m.softmax(scores, depth**-0.5)
    return weights, m.transpose(m.matmul(weights, project(memory, 0, 2, 1, 3)), 0, 2, 1, 3)


# Batches, queries, tokens, heads, and a head's depth.
SHAPES = {
    "prime": (1, 67, 67, 3, 16),
    "one_query": (1, 1, 61, 8, 32),
    "many_heads": (1, 5, 9, 7, 3),
    "batched": (2, 12, 20, 2, 24),
}


@pytest.mark.matrix(len(SHAPES), shape=SHAPES, accelerator=ACCELERATORS, optimise=OPTIMISE_MODES)
def test_attention(shape, accelerator, optimise, tmp_path):
    batches, queries, tokens, heads, depth = SHAPES[shape]
    m = OperatorBuilder()
    outputs = attend(m, m.input(batches, queries, 8), m.input(batches, tokens, 8), heads, depth)
    check(m, outputs, tmp_path, accelerator, optimise)


def test_32_bit_maps_do_not_set_the_arena(tmp_path):
    m = OperatorBuilder()
    x = m.input(1, 80, 8)
    summary = check(m, attend(m, x, x, 2, 8)[1:], tmp_path, "ethos-u55-128", "Size")
    assert summary["arena_bytes"] < 3 * (2 * 80 * 80)


@pytest.mark.parametrize(("tokens", "heads"), [(197, 1), (120, 3)])
def test_a_u85_never_stores_the_scores(tokens, heads, tmp_path):
    m = OperatorBuilder()
    x = m.input(1, tokens, 8)
    limit = heads * tokens * tokens * 3 // 4
    options = "--memory-mode=Shared_Sram", f"--sram-limit={limit}"
    outputs = attend(m, x, x, heads, 8)[1:]
    assert check(m, outputs, tmp_path, "ethos-u85-256", "Size", *options)["arena_bytes"] <= limit


@pytest.mark.matrix(2, accelerator=ACCELERATORS)
def test_products_at_the_edge_of_16_bits(accelerator, tmp_path):
    """181 * 181 and 255 * 128 fit; 182 * 181 and 255 * 129 do not."""
    m, outputs = OperatorBuilder(), []
    for left, right in (53, 53), (54, 53), (-128, 0), (-128, 1), (127, -128):
        a = m.input(8, 96, quantization=(0.02, left))
        outputs.append(m.matmul(a, m.input(24, 96, quantization=(0.02, right)), "y"))
    check(m, outputs, tmp_path, accelerator)


@pytest.mark.matrix(2, accelerator=ACCELERATORS)
def test_variance(accelerator, tmp_path):
    m, outputs = OperatorBuilder(), []
    for zero_point in 0, -128:
        x = m.input(1, 50, 40, quantization=(0.03, zero_point))
        squares = m.squared_difference(x, m.mean(x, [-1], True))
        opposite = m.input(1, 50, 40, quantization=(0.03, 127))
        outputs += [squares, m.mean(squares, [-1], True), m.squared_difference(x, opposite)]
    check(m, outputs, tmp_path, accelerator)


@pytest.mark.matrix(1, accelerator=ACCELERATORS)
def test_16_bit_sums_saturate(accelerator, tmp_path):
    """The factors need shifts on both sides of what two digits can do."""
    m = OperatorBuilder(kind="int16")
    a, b = (m.input(*shape, quantization=(2**-15, 0)) for shape in ((2, 9, 40), (2, 40, 11)))
    options = make_options("BatchMatMul", adjX=False, adjY=False)
    outputs = [
        m.apply("BATCH_MATMUL", a.sample @ b.sample, a, b, options=options, quantization=(scale, 0))
        for scale in (3e-7, 2e-5, 5e-5, 1.1e-4, 2e-4)
    ]
    check(m, outputs, tmp_path, accelerator)
