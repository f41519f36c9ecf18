"""TOSA as front ends write it: wide types, calls, constant control flow and later syntax."""

import re
from pathlib import Path

import numpy as np
import pytest

from carina_testing import tools
from carina_testing.packages import FASTEST, FIRST, compile_package, run_plan
from carina_testing.tosa_reference import serialise_tosa

INPUTS = Path(__file__).parent / "Inputs"
NPU = "--target=ethos-u55-128"


def write(folder, text, name="model.mlir"):
    (folder / name).write_text(text)
    return folder / name


def check(model, inputs, expected, folder, *, npu=False, plans=(FASTEST,)):
    runs = [tools.interpret(model, inputs, folder / "interpreted")]
    package = compile_package(model, folder)
    runs += [run_plan(package, inputs, plan) for plan in plans]
    if npu:
        tools.run("carina", "compile", model, NPU, "-o", folder / "npu.tflite")
        runs.append(tools.interpret(folder / "npu.tflite", inputs, folder / "simulated"))
    for outputs in runs:
        for found, right in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(found, right, strict=True)


def test_int64_keeps_all_its_bits(tmp_path):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-(2**45), 2**45, (2, 3, 19))
    small = rng.integers(1, 40, (3, 19))
    b[0, :5] = a[0, :5]
    b[1, :5] = a[1, :5] + 2**32
    cases = {
        "add %a, %b : (!t, !t)": a + b,
        "sub %a, %b : (!t, !t)": a - b,
        "mul %a, %s, %shift : (!t, !t, tensor<1xi8>)": a * small,
        "intdiv %a, %s : (!t, !t)": np.sign(a) * (abs(a) // small),
        "abs %a : (!t)": abs(a),
        "negate %a, %zero, %zero : (!t, tensor<1xi64>, tensor<1xi64>)": -a,
        "maximum %a, %b : (!t, !t)": np.maximum(a, b),
        "bitwise_xor %a, %b : (!t, !t)": a ^ b,
        "bitwise_not %a : (!t)": ~a,
        "logical_left_shift %s, %s : (!t, !t)": small << small,
        "logical_right_shift %a, %s : (!t, !t)": (a.view("u8") >> small.view("u8")).view("i8"),
        "arithmetic_right_shift %a, %s {round = false} : (!t, !t)": a >> small,
        "clamp %a {min_val = -5 : i64, max_val = 8589934593 : i64} : (!t)": a.clip(-5, 2**33 + 1),
        "equal %a, %b : (!t, !t)": a == b,
        "greater %a, %b : (!t, !t)": a > b,
        "cast %a : (!t)": a.astype(np.float32),
        "reduce_sum %a {axis = 1 : i32} : (!t)": a.sum(1, keepdims=True),
        "reduce_min %a {axis = 0 : i32} : (!t)": a.min(0, keepdims=True),
        "argmax %a {axis = 1 : i32} : (!t)": a.argmax(1),
    }
    elements = {"int64": "i64", "bool": "i1", "float32": "f32"}
    types = [
        f"tensor<{'x'.join(map(str, value.shape))}x{elements[value.dtype.name]}>"
        for value in cases.values()
    ]
    body = "\n".join(f"%{n} = tosa.{op} -> {types[n]}" for n, op in enumerate(cases))
    text = f"""!t = tensor<3x19xi64>
    func.func @main(%a: !t, %b: !t, %s: !t) -> ({", ".join(types)}) {{
      %shift = arith.constant dense<0> : tensor<1xi8>
      %zero = arith.constant dense<0> : tensor<1xi64>
      {body}
      return {", ".join(f"%{n}" for n in range(len(cases)))} : {", ".join(types)}
    }}"""
    check(write(tmp_path, text), [a, b, small], cases.values(), tmp_path, plans=(FIRST, FASTEST))


def test_an_index_beyond_32_bits_is_not_cut(tmp_path):
    text = """func.func @main(%x: tensor<1x4x1xf32>, %at: tensor<1x1xi64>) -> tensor<1x1x1xf32> {
      %0 = tosa.gather %x, %at : (tensor<1x4x1xf32>, tensor<1x1xi64>) -> tensor<1x1x1xf32>
      return %0 : tensor<1x1x1xf32>
    }"""
    model, values = write(tmp_path, text), np.float32([[[5], [6], [7], [8]]])
    check(model, [values, np.int64([[2]])], [values[:, 2:3]], tmp_path)
    with pytest.raises(tools.CommandError, match="requires indices from 0 to 3"):
        tools.interpret(model, [values, np.int64([[2**32 + 2]])], tmp_path)


def test_int64_that_fits_runs_on_the_npu(tmp_path):
    text = """func.func @main(%x: tensor<6x16xi8>) -> tensor<6xi64> {
      %one = arith.constant dense<1000> : tensor<1xi64>
      %0 = tosa.argmax %x {axis = 1 : i32} : (tensor<6x16xi8>) -> tensor<6xi64>
      %1 = tosa.sub %0, %one : (tensor<6xi64>, tensor<1xi64>) -> tensor<6xi64>
      return %1 : tensor<6xi64>
    }"""
    x = np.random.default_rng(0).integers(-128, 128, (6, 16), np.int8)
    check(write(tmp_path, text), [x], [x.argmax(1) - 1000], tmp_path, npu=True)


def test_int48_is_int64_at_the_ends(tmp_path):
    text = """!m = tensor<1x4x4xi16>
    !sums = tensor<1x4x4xi48>
    func.func @main(%a: !m, %given: !sums) -> (!sums, !m) {
      %z = arith.constant dense<0> : tensor<1xi16>
      %wide = arith.constant dense<0> : tensor<1xi48>
      %one = arith.constant dense<1> : tensor<1xi16>
      %shift = arith.constant dense<30> : tensor<1xi8>
      %0 = tosa.matmul %a, %a, %z, %z : (!m, !m, tensor<1xi16>, tensor<1xi16>) -> !sums
      %1 = tosa.rescale %given, %one, %shift, %wide, %z {scale32 = false, per_channel = false,
          rounding_mode = SINGLE_ROUND, input_unsigned = false, output_unsigned = false}
          : (!sums, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>) -> !m
      return %0, %1 : !sums, !m
    }"""
    rng = np.random.default_rng(0)
    a, given = rng.integers(-32768, -30000, (1, 4, 4)), rng.integers(-(2**44), 2**44, (1, 4, 4))
    expected = [a @ a, np.int16((given + 2**29) >> 30)]
    check(write(tmp_path, text), [np.int16(a), given], expected, tmp_path)


# Adds up the rows, but subtracts the second, and stores each partial sum.
LOOP = """!i = tensor<1x1xi32>
!flag = tensor<1x1xi1>
!row = tensor<1x1x4xi32>
!rows = tensor<1x3x4xi32>
func.func @main(%x: !rows, %first: !row) -> !rows {
  %zero = "tosa.const"() {values = dense<0> : !i} : () -> !i
  %all:4 = "tosa.while_loop"(%zero, %first, %x, %x) ({
  ^bb0(%i: !i, %sum: !row, %in: !rows, %out: !rows):
    %end = "tosa.const"() {values = dense<3> : !i} : () -> !i
    %more = tosa.greater %end, %i : (!i, !i) -> !flag
    tosa.yield %more : !flag
  }, {
  ^bb0(%i: !i, %sum: !row, %in: !rows, %out: !rows):
    %one = "tosa.const"() {values = dense<1> : !i} : () -> !i
    %row = tosa.gather %in, %i : (!rows, !i) -> !row
    %second = tosa.equal %i, %one : (!i, !i) -> !flag
    %next = "tosa.cond_if"(%second, %sum, %row) ({
    ^bb0(%a: !row, %b: !row):
      %0 = tosa.sub %a, %b : (!row, !row) -> !row
      tosa.yield %0 : !row
    }, {
    ^bb0(%a: !row, %b: !row):
      %0 = tosa.add %a, %b : (!row, !row) -> !row
      tosa.yield %0 : !row
    }) : (!flag, !row, !row) -> !row
    %stored = tosa.scatter %out, %i, %next : (!rows, !i, !row) -> !rows
    %j = tosa.add %i, %one : (!i, !i) -> !i
    tosa.yield %j, %next, %in, %stored : !i, !row, !rows, !rows
  }) : (!i, !row, !rows, !rows) -> (!i, !row, !rows, !rows)
  return %all#3 : !rows
}"""


@pytest.mark.parametrize("form", ["mlir", "tosa"])
def test_constant_control_flow(form, tmp_path):
    model = tmp_path / f"model.{form}"
    model.write_bytes(LOOP.encode() if form == "mlir" else serialise_tosa(LOOP))
    x = np.random.default_rng(0).integers(-999, 999, (1, 3, 4), np.int32)
    expected = (x * [[1], [-1], [1]]).cumsum(1) + x[:, :1]
    check(model, [x, x[:, :1]], [np.int32(expected)], tmp_path, npu=True)


def test_arms_lstm_with_a_loop_and_variables(models_dir, tmp_path):
    model = models_dir / "tosa/lstm_while_f32_v1_1.tosa"
    # The reference model fails on the variables that its inner graphs declare.
    tools.run("carina", "verify", compile_package(model, tmp_path), "--against", model)


def test_a_variable_changes_within_a_loop(tmp_path):
    text = "tosa.variable @total = dense<0> : tensor<1x1x4xi32>\n" + LOOP.replace(
        "    %stored = tosa.scatter %out, %i, %next",
        """    %old = tosa.variable_read @total : !row
        %new = tosa.add %old, %row : (!row, !row) -> !row
        tosa.variable_write @total, %new : !row
        %stored = tosa.scatter %out, %i, %new""",
    )
    x = np.random.default_rng(0).integers(-999, 999, (2, 1, 3, 4), np.int32)
    package = compile_package(write(tmp_path, text), tmp_path)
    (found,) = run_plan(package, [x, x[:, :, :1]], FIRST, steps=2)
    np.testing.assert_array_equal(found, x.reshape(6, 4).cumsum(0).reshape(x.shape))


def test_a_flatbuffer_gives_names_to_its_layers(tmp_path):
    text = """!t = tensor<4xf32>
    func.func @main(%x: !t) -> !t {
      %0 = tosa.abs %x : (!t) -> !t loc("encoder/magnitude")
      %1 = tosa.exp %0 : (!t) -> !t
      return %1 : !t
    }"""
    (model := tmp_path / "model.tosa").write_bytes(serialise_tosa(text))
    assert (
        b"exp 'TosaOutput_0' + encoder/magnitude" in compile_package(model, tmp_path).read_bytes()
    )


def test_int48_sums_that_fit_32_bits_leave_the_npu(tmp_path):
    text = """!sums = tensor<1x1x5x1xi48>
    func.func @main(%x: tensor<1x1x5x2xi16>) -> !sums {
      %w = arith.constant dense<[[[[127, -128]]]]> : tensor<1x1x1x2xi8>
      %b = arith.constant dense<-70000> : tensor<1xi48>
      %z = arith.constant dense<0> : tensor<1xi16>
      %y = arith.constant dense<0> : tensor<1xi8>
      %0 = tosa.conv2d %x, %w, %b, %z, %y {acc_type = i48, dilation = array<i64: 1, 1>,
          pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
          : (tensor<1x1x5x2xi16>, tensor<1x1x1x2xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>)
          -> !sums
      return %0 : !sums
    }"""
    x = np.random.default_rng(0).integers(-32768, 32768, (1, 1, 5, 2), np.int16)
    check(write(tmp_path, text), [x], [x @ np.int64([[127], [-128]]) - 70000], tmp_path, npu=True)


@pytest.mark.parametrize(
    "cast", ['"tosa.cast"(%x) <{input_unsigned = true}>', "tosa.cast %x input_unsigned(true)"]
)
def test_a_later_cast_may_read_unsigned_bytes(cast, tmp_path):
    text = f"""func.func @main(%x: tensor<2xi8>) -> tensor<2xi32> {{
      %0 = {cast} : (tensor<2xi8>) -> tensor<2xi32>
      return %0 : tensor<2xi32>
    }}"""
    (found,) = tools.interpret(write(tmp_path, text), [np.int8([-1, 7])], tmp_path)
    assert found.tolist() == [255, 7]


@pytest.mark.parametrize("suffix", ["mlir", "mlirbc"])
def test_what_tosa_tools_2026_11_writes(suffix, tmp_path):
    recorded = np.load(INPUTS / "new-bytecode.npz")
    model = INPUTS / f"new-bytecode.{suffix}"
    check(model, [recorded["i0_0"]], [recorded["o0_0"]], tmp_path, npu=True)


def test_shared_weights_in_bytecode_stay_shared(tmp_path):
    weights = np.arange(300, dtype=np.int32)
    text = f"""!t = tensor<300xi32>
    func.func @main(%x: !t) -> !t {{
      %a = "tosa.const"() {{values = dense<{weights.tolist()}> : !t}} : () -> !t
      %b = "tosa.const"() {{values = dense<{weights.tolist()}> : !t}} : () -> !t
      %0 = tosa.add %x, %a : (!t, !t) -> !t
      %1 = tosa.add %0, %b : (!t, !t) -> !t
      return %1 : !t
    }}"""
    model = tmp_path / "model.mlirbc"
    tools.run("carina-opt", write(tmp_path, text), "--emit-bytecode", "-o", model)
    imported = tools.run("carina-translate", "--import-tosa", model).stdout
    assert imported.count("dense_resource<constant>") == 2
    np.testing.assert_array_equal(*tools.interpret(model, [weights], tmp_path), 3 * weights)


def test_transposes_cancel_through_residual_blocks():
    simplified = tools.run("carina-opt", INPUTS / "torch-residual.mlir", "--simplify-tosa").stdout
    assert len(re.findall(r"tosa\.transpose ", simplified)) == 1


def test_inputs_and_outputs_can_be_tied_as_state(tmp_path):
    text = """!t = tensor<2xf32>
    func.func @main(%total: !t, %x: !t) -> (!t, !t) {
      %0 = tosa.add %total, %x : (!t, !t) -> !t
      %1 = tosa.sub %total, %x : (!t, !t) -> !t
      return %0, %1 : !t, !t
    }"""
    package = compile_package(write(tmp_path, text), tmp_path, "--state=input_0=output_0")
    x = np.float32([[1, 2], [30, 40], [500, 600]])
    (found,) = run_plan(package, [x], FASTEST, steps=3)
    np.testing.assert_array_equal(found, x.cumsum(0) - 2 * x)
