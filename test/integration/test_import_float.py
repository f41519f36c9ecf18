"""Float models, imported and interpreted, against TFLite's reference kernels."""

import itertools
import os

import pytest

from carina_testing import generated_float, tools
from carina_testing.float_builder import FloatBuilder
from carina_testing.reference import assert_close, random_inputs, run_reference, without_softmax
from carina_testing.tools import import_model, interpret, llvm_tool

VALIDATE = [
    "--tosa-attach-target=profiles=pro_int,pro_fp level=none",
    "--tosa-validate=strict-op-spec-alignment",
]


def check_model(model, folder):
    tools.run_command(
        llvm_tool("mlir-opt"), import_model(model, folder), *VALIDATE, "-o", os.devnull
    )
    inputs = random_inputs(model)
    assert_close(interpret(model, inputs, folder), run_reference(model, inputs))


@pytest.mark.parametrize("name", generated_float.NAMES)
def test_generated_model(name, tmp_path):
    check_model(generated_float.write_model(name, tmp_path), tmp_path)


@pytest.mark.parametrize("name", tools.FLOAT_MODELS)
def test_public_model(name, public_model, tmp_path):
    model = public_model(name, "float")
    check_model(model, tmp_path)
    logits = tmp_path / "logits.tflite"
    logits.write_bytes(without_softmax(model))
    inputs = random_inputs(logits, seed=1)
    assert_close(interpret(logits, inputs, tmp_path), run_reference(logits, inputs))


@pytest.mark.parametrize(
    ("kind", "align", "half"),
    [
        *itertools.product(["NearestNeighbor"], [False, True], [False, True]),
        *(("Bilinear", *flags) for flags in [(False, False), (True, False), (False, True)]),
    ],
)
def test_resize_between_many_sizes(kind, align, half, tmp_path):
    """TFLite's float positions put 2 to 82 and 26 to 22, among others, beside the exact pixel."""
    m = FloatBuilder()
    outputs = []
    for height, width in [(1, 2), (2, 26), (14, 3), (40, 7)]:
        x = m.input(1, height, width, 3)
        sizes = [(1, 1), (2, 22), (82, 5), (46, 49), (height, width)]
        outputs += [m.resize(kind, x, size, align, half) for size in sizes]
    model = tmp_path / "model.tflite"
    model.write_bytes(m.finish(*outputs))
    check_model(model, tmp_path)


def test_float_model_is_refused_for_the_npu(tmp_path):
    model = generated_float.write_model("classifier", tmp_path)
    flags = ["--target=ethos-u55-128", "-o", tmp_path / "out.tflite"]
    result = tools.run("carina", "compile", model, *flags, status=1)
    assert "quantise the model to int8" in result.stderr
