"""Bad input gets the status 1, and one message that names the file, the place and the fault."""

import re
from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, generated_float, tools, tosa_cases
from carina_testing.builder import ModelBuilder
from carina_testing.reference import pack, run_reference, schema, unpack
from carina_testing.refusals import COMMANDS, NPU, OPENCL, check_refused, refusal
from carina_testing.tosa_reference import serialise_tosa


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_model():
    """Tensors 0 to 3 are the first convolution's input, weights, bias and result."""
    m = ModelBuilder()
    x = m.conv(m.input(1, 8, 8, 4), 4)
    return m.finish(m.add(x, m.conv(x, 4)))


FIRST = "operator 0 (CONV_2D 'conv_2d_3')"
# A field, its new value, and the parts of the message.
TFLITE_FAULTS = {
    "short buffer": ("buffers.1.data", [0] * 7, FIRST, "'weights_1'", "its buffer has 7"),
    "cycle": ("operators.0.inputs", [7, 1, 2], FIRST, "'add_7'", "cycle"),
    "tensor index": ("operators.0.inputs", [99, 1, 2], FIRST, "tensor 99 does not exist"),
    "buffer index": ("tensors.1.buffer", 99, FIRST, "'weights_1'", "buffer 99 does not exist"),
    "operator code": ("operators.0.opcodeIndex", 99, "operator 0", "code 99 does not exist"),
    "output shape": ("tensors.3.shape", [1, 8, 7, 4], FIRST, "declared as [1, 8, 7, 4]"),
    "input depth": ("tensors.0.shape", [1, 8, 8, 3], FIRST, "'input_0'", "depths differ"),
    "zero stride": ("operators.0.builtinOptions.strideH", 0, FIRST, "stride is 0x1"),
    "scale count": ("tensors.1.quantization.scale", [1, 1], FIRST, "'weights_1' has 2 scales"),
    "negative scale": ("tensors.3.quantization.scale", [-1], FIRST, "the scale -1"),
    "zero scale": ("tensors.3.quantization.scale", [0], FIRST, "the scale 0"),
    "zero point": ("tensors.3.quantization.zeroPoint", [300], FIRST, "zero point 300"),
    "bias": ("tensors.2.quantization.zeroPoint", [7] * 4, FIRST, "zero point 7, expected 0"),
    "missing options": ("operators.0.builtinOptions", None, FIRST, "Conv2DOptions are missing"),
}


@pytest.mark.parametrize("fault", TFLITE_FAULTS)
def test_an_invalid_tflite_model(fault):
    path, value, *parts = TFLITE_FAULTS[fault]
    model = unpack(build_model())
    *steps, field = path.split(".")
    owner = model if steps[0] == "buffers" else model.subgraphs[0]
    for step in steps:
        owner = owner[int(step)] if step.isdigit() else getattr(owner, step)
    setattr(owner, field, value)
    check_refused(pack(model), *parts)


def test_a_bias_scale_that_tflite_refuses():
    m = ModelBuilder()
    model = unpack(m.finish(m.fully_connected(m.input(1, 8), 1)))
    model.subgraphs[0].tensors[2].quantization.scale = [100]
    Path("model.tflite").write_bytes(pack(model))
    with pytest.raises(RuntimeError, match="scale_diff / output_scale"):
        run_reference(Path("model.tflite"), [np.zeros((1, 8), np.int8)])
    check_refused(pack(model), "FULLY_CONNECTED", "has the scale 1.000000e+02")


@pytest.mark.parametrize("beta", [-1, np.nan])
def test_an_impossible_softmax(beta):
    model = unpack(generated.build_model("classifier"))
    model.subgraphs[0].operators[-1].builtinOptions.beta = beta
    check_refused(pack(model), "SOFTMAX", "its beta is")


def test_signatures_and_metadata_that_name_nothing():
    model = unpack(build_model())
    signature, entry, metadata = schema.SignatureDefT(), schema.TensorMapT(), schema.MetadataT()
    signature.signatureKey, signature.inputs, entry.tensorIndex = "serve", [entry], 99
    metadata.name, metadata.buffer = "labels", 99
    model.signatureDefs = [signature]
    check_refused(pack(model), "signature 'serve': tensor 99 does not exist")
    model.signatureDefs, model.metadata = [], [metadata]
    check_refused(pack(model), "metadata 'labels': buffer 99 does not exist")


CONVOLUTION = """func.func @main(%x: tensor<1x4x4x2xi8>) -> tensor<1x4x4x1xi32> {
  %w = "tosa.const"() <{values = dense<[[[[1, 2]]]]> : tensor<1x1x1x2xi8>}> : () -> tensor<1x1x1x2xi8>
  %b = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %z = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.conv2d %x, %w, %b, %z, %z {acc_type = i32, dilation = array<i64: 1, 1>,
    pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (tensor<1x4x4x2xi8>,
    tensor<1x1x1x2xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x1xi32>
  return %y : tensor<1x4x4x1xi32>
}"""  # noqa: E501
SHORT_RESOURCE = '{-# dialect_resources: {builtin: {w: "0x0100000007"}} #-}'


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("stride = array<i64: 1", "stride = array<i64: 0", (":5:", "tosa.conv2d", "stride")),
        ("1x4x4x1xi32", "1x3x4x1xi32", (":5:", "tosa.conv2d", "height")),
        ("acc_type = i32, ", "", (":5:", "tosa.conv2d", "acc_type")),
        ("dense<[[[[1, 2]]]]>", "dense_resource<w>", (":2:", "tosa.const", "needs 2 bytes")),
    ],
)
def test_invalid_tosa_text(old, new, parts):
    text = CONVOLUTION.replace(old, new) + SHORT_RESOURCE * ("resource" in new)
    check_refused(text.encode(), *parts)


def build_tosa():
    function, _ = tosa_cases.write_case("conv2d_i8", Path())
    return serialise_tosa(function.read_text())


def test_an_invalid_tosa_flatbuffer():
    whole = build_tosa()
    shape = re.search(rb"\x04\0\0\0([\x01-\x3f]\0\0\0){4}", whole)
    damaged = whole[: shape.start() + 8] + b"\x40" + whole[shape.start() + 9 :]
    check_refused(damaged, "operator 4 (CONV2D", "'layer_0'", "needs 17280 bytes")


def test_a_truncated_model():
    for whole in (build_model(), build_tosa()):
        for size in (8, len(whole) // 2, len(whole) - 40):
            check_refused(whole[:size], "truncated")
    check_refused(b"", "empty")


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ([NPU], "run verify report disasm"),
        ([NPU, "--output-format=raw"], "run verify report disasm"),
        ([OPENCL], "run verify report disasm bench"),
    ],
)
def test_a_truncated_result(options, commands):
    Path("model.tflite").write_bytes(build_model())
    tools.run("carina", "compile", "model.tflite", *options, "-o", "whole")
    Path("short").write_bytes(Path("whole").read_bytes()[:900])
    for command in commands.split():
        flags = ["--seed=0"] * (command == "run")
        assert "truncated" in refusal("carina", command, "short", *flags, file="short")


def test_a_float_model_is_told_how_to_reach_the_npu():
    text = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {\n"
    text += "%y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>\nreturn %y : tensor<4xf32> }"
    check_refused(text.encode(), "quantise the model to int8", commands=("npu", "vela"))
    # As Vela does, carina-vela passes a TFLite model through, with the same advice.
    model = generated_float.build_model("classifier")
    check_refused(model, "quantise the model to int8", commands=("npu",))


@pytest.mark.parametrize(
    "content",
    [
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        b"\x89HDF\r\n\x1a\n\0\0\0\0",
        b"\x08\x07\x12\x07pytorch\x1a\x00",
        b"\x93NUMPY\x01\x00v\x00{'descr': '|i1'}",
        b"version https://git-lfs.github.com/spec/v1\n",
        b'{"model": [1, 2]}',
        b"<!DOCTYPE html><html>Not found</html>",
    ],
    ids=["png", "keras", "onnx", "npy", "lfs", "json", "html"],
)
def test_a_file_of_another_kind(content):
    check_refused(content, "neither a TFLite model, a TOSA flatbuffer nor MLIR")


def test_a_compiled_model_is_not_compiled_again():
    model = generated.write_model("abs", Path())
    tools.run("carina", "compile", model, "--target=ethos-u65-256", "-o", "compiled")
    content = Path("compiled").read_bytes()
    check_refused(content, "already compiled", commands=("npu", "opencl", "vela"))
    tools.run("carina", "compile", model, OPENCL, "-o", "a.clpkg")
    check_refused(Path("a.clpkg").read_bytes(), "already compiled", commands=("npu", "opencl"))
    refusal("carina", "run", model, "--input", "a.clpkg", file="a.clpkg")
    assert "--input-shape" in refusal(
        *COMMANDS["run"], "compiled", "--input-shape=7", file="compiled"
    )


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("core_clok=4e8", "unknown key 'core_clok'; did you mean 'core_clock'?"),
        ("core_clock=-4e8", "'core_clock' must be a number above 0"),
        ("Sram_clock_scale=0", "'Sram_clock_scale' must be a number above 0"),
        ("OffChipFlash_clock_scale=-1", "'OffChipFlash_clock_scale' must be a number above 0"),
        ("Sram_burst_length=0", "'Sram_burst_length' must be a whole number above 0"),
    ],
)
def test_a_bad_configuration(line, fault):
    parent = "inherit=System_Config.Ethos_U55_High_End_Embedded"
    Path("board.ini").write_text(f"[System_Config.Board]\n{parent}\n{line}\n")
    flags = [generated.write_model("abs", Path()), "--config=board.ini", "--system-config=Board"]
    for command in ("npu", "vela"):
        assert fault in refusal(*COMMANDS[command], *flags, file="board.ini:3")


def test_a_memory_limit_that_cannot_be_met():
    model = generated.write_model("classifier", Path())
    messages = tools.run(*COMMANDS["npu"], model, "--sram-limit=1000", status=1).stderr
    assert messages.startswith(f"error: {model.name}: ")
    assert messages.count("error: ") == 1
    assert not Path("out").exists()


def test_a_bad_array():
    model = generated.write_model("abs", Path())
    np.save("whole.npy", np.zeros((1, 9, 10, 19), np.int8))
    whole = Path("whole.npy").read_bytes()
    for content, fault in [
        (whole[:-1], "has 1709 bytes of data, but its shape [1, 9, 10, 19] needs 1710"),
        (whole[:20], "truncated"),
        (whole.replace(b"|i1", b"|u1"), "must be int8[1, 9, 10, 19], but is uint8"),
        (whole.replace(b"|i1", b"<c8"), "unsupported element type"),
    ]:
        Path("bad.npy").write_bytes(content)
        assert fault in refusal("carina", "run", model, "--input=bad.npy", file="bad.npy")


def test_a_dynamic_batch_gets_one_notice():
    model = unpack(generated.build_model("several_outputs"))
    for tensor in model.subgraphs[0].tensors:
        if not tensor.buffer:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    Path("model.tflite").write_bytes(pack(model))
    (notice,) = tools.run(*COMMANDS["npu"], "model.tflite").stderr.splitlines()
    assert "dynamic shape [-1, 8, 8, 5]; using [1, 8, 8, 5]" in notice
