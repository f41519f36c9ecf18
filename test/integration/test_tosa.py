"""TOSA from other tools, on the NPU, against the TOSA reference model."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, tools, tosa_cases
from carina_testing.compiled import report, run_file
from carina_testing.evidence import find_unsupported
from carina_testing.reference import assert_close, random_inputs, unpack
from carina_testing.settings import classify
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES, Target, compile_with_carina
from carina_testing.tosa_builder import TosaBuilder
from carina_testing.tosa_reference import run_tosa_reference, serialise_tosa

PROGRAMS = Path(sys.executable).parent
# What a U55 or U65 cannot compute exactly. Each is refused.
REFUSED = re.compile(r"(bitwise_(and|or|xor)|gather|scatter|intdiv)_i\d+|logical_right_shift_i32")
INTEGER_CASES = [
    name for name in tosa_cases.NAMES + tosa_cases.INT16_NAMES if not re.search(r"f(16|32)", name)
]
EXACT_CASES = [n for n in INTEGER_CASES if not REFUSED.fullmatch(n)]
GROUPS = 12


def to_generic(source, folder):
    """The form that MLIR of other versions reads."""
    generic = folder / "generic.mlir"
    tools.run_command(tools.llvm_tool("mlir-opt"), source, "--mlir-print-op-generic", "-o", generic)
    return generic


@pytest.mark.matrix(GROUPS, group=range(GROUPS), accelerator=ACCELERATORS)
def test_every_integer_operator(group, accelerator, tmp_path):
    cases = INTEGER_CASES if accelerator in tools.U85_ACCELERATORS else EXACT_CASES
    names, function = cases[group::GROUPS], tmp_path / "cases.mlir"
    inputs = tosa_cases.write_cases(names, function)
    expected = run_tosa_reference(function, inputs, len(names))
    # The oracle has serialised the function, so the flatbuffer's reader is tested too.
    for model in (function, function.with_suffix(".reference") / "f.tosa"):
        compiled = compile_with_carina(model, tmp_path, Target(accelerator), "Size")
        actual = run_file(compiled, inputs, tmp_path)
        for name, ours, theirs in zip(names, actual, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, err_msg=name)


@pytest.mark.parametrize("name", sorted(set(INTEGER_CASES) - set(EXACT_CASES)))
def test_what_is_not_exact_is_named(name, tmp_path):
    function, _ = tosa_cases.write_case(name, tmp_path)
    flags = ("--target=ethos-u55-128", "-o", tmp_path / "out")
    message = tools.run("carina", "compile", function, *flags, status=1).stderr
    assert f"the NPU cannot run 'tosa.{name.rpartition('_')[0]}'" in message


def check_function(b, results, folder, accelerators=("ethos-u55-128", "ethos-u85-256")):
    function = folder / "function.mlir"
    function.write_text(b.finish(*results))
    expected = run_tosa_reference(function, b.inputs, len(results))
    for accelerator in accelerators:
        compiled = compile_with_carina(function, folder, Target(accelerator), "Size")
        assert not find_unsupported(classify(compiled))
        assert_close(run_file(compiled, b.inputs, folder), expected)


def test_an_axis_that_no_feature_map_holds(tmp_path):
    b, prime = TosaBuilder(), 65537
    x, words = b.input("i8", (1, 2, prime, 1)), b.input("i32", (prime, 2), (-9999, 9999))
    column = b.input("i8", (prime, 1, 1))
    window = {"stride": (1, 2), "dilation": (1, 1), "pad": (0, 0, 1, 1)}
    results = [
        b.op("identity", [x]),
        b.op("clamp", [x], min_val="-9 : i8", max_val="99 : i8"),
        b.op("pad", [x, b.shape(0, 0, 1, 0, 0, 2, 0, 1), b.noise("i8", [1])], (1, 3, prime + 2, 2)),
        b.op("pad", [column, b.shape(0, 0, 0, 0, 0, 1), b.noise("i8", [1])], (prime, 1, 2)),
        b.op("reduce_max", [x], (1, 1, prime, 1), axis=1),
        b.op("reduce_sum", [words], (1, 2), axis=0),
        b.op("sub", [words, b.input("i32", (1, 2), (-9, 9))]),
        tosa_cases.rescale(b, x, "i16", -3, unsigned="input"),
        tosa_cases.rescale(b, b.input("i16", (prime, 1, 2)), "i8", 8, per_channel=True),
        tosa_cases.convolution(b, "i8", "conv2d", (1, 1, prime, 1), (2, 1, 3, 1), **window),
    ]
    check_function(b, results, tmp_path)


def test_wide_integers_at_the_ends(tmp_path):
    b, function = TosaBuilder(), tmp_path / "function.mlir"
    zero, edges = b.zero_point("i16"), [0, -1, 65535, 2**31, -(2**31) - 1, 2**47 - 1, -(2**47)]
    factors = [b.input("i16", (2, 3, 300)), b.input("i16", (2, 300, 5))]
    sums = b.op("matmul", [*factors, zero, zero], (2, 3, 5), "i48")
    wide = b.given("i48", [*edges, *b.rng.integers(-(2**47), 2**47, 99)])
    scaled = tosa_cases.rescale(b, wide, "i32", 17, scale32=False)
    check_function(b, [sums, b.op("identity", [wide]), scaled], tmp_path)

    function.write_text(
        "func.func @main(%x: tensor<7xi64>) -> tensor<7xi16> {\n"
        "%y = tosa.cast %x : (tensor<7xi64>) -> tensor<7xi16>\nreturn %y : tensor<7xi16> }"
    )
    compiled = compile_with_carina(function, tmp_path, Target(), "Size")
    values = np.int64(edges) * 12345
    assert_close(run_file(compiled, [values], tmp_path), [values.astype(np.int16)])


def test_indexed_transfers_that_no_feature_map_holds(tmp_path):
    b, long, results = TosaBuilder(), 65540, []
    for shape, count in ((2, long, 1), 20000), ((long, 2, 1), 1), ((1, 3, long), 2):
        values, picked = b.input("i8", shape), (shape[0], count, shape[2])
        lists = b.rng.permuted(np.tile(np.arange(shape[1]), (shape[0], 1)), axis=1)
        indices = b.given("i32", lists[:, :count])
        results.append(b.op("gather", [values, indices], picked))
        results.append(b.op("scatter", [values, indices, b.input("i8", picked)]))
    check_function(b, results, tmp_path, ["ethos-u85-512"])


def test_16_bits_beyond_a_u55(tmp_path):
    """Biases of all 48 bits, weights of a resize above 255, and fillings that are no zero point."""
    b = TosaBuilder()
    x, zero = b.input("i16", (1, 4, 5, 2)), b.zero_point("i16")
    bias = b.constant("i48", [2**47 - 2**24, 2**24 - 2**47])
    operands = [x, b.noise("i8", (2, 1, 1, 2)), bias, zero, b.zero_point("i8")]
    window = {"stride": (1, 1), "dilation": (1, 1), "pad": (0, 0, 0, 0), "acc_type": "i48"}
    sums = b.op("conv2d", operands, None, "i48", **window)
    operands[2] = b.given("i48", [2**40 + 65535, -(2**46)])
    grid = b.shape(2048, 1500, 1900, 700), b.shape(2177, -1900), b.shape(533, 300)
    results = [
        tosa_cases.rescale(b, sums, "i16", 33, scale32=False),
        b.op("conv2d", operands, None, "i48", **window),
        b.op("pad", [b.input("i16", [2]), b.shape(7, 6), b.constant("i16", 999)], [15]),
        b.op("resize", [x, *grid], (1, 4, 15, 2), "i48", mode="#tosa.resize_mode<BILINEAR>"),
        b.op("pad", [x, b.shape(0, 0, 1, 0, 0, 1, 0, 0), b.constant("i16", -999)], (1, 5, 6, 2)),
    ]
    check_function(b, results, tmp_path, ["ethos-u85-1024"])


def test_booleans_that_are_only_handed_on(tmp_path):
    b = TosaBuilder()
    check_function(b, [b.op("transpose", [b.input("i1", [44])], perms="array<i32: 0>")], tmp_path)


def test_a_product_with_a_long_shift_rounds_once(tmp_path):
    """Vela rounds it twice for a U85. These products lie just below a tie."""
    b = TosaBuilder()
    left = b.given("i32", (2 * np.arange(-50, 50) + 1) * 2**20 - 1)
    product = b.op("mul", [left, b.given("i32", [2**19]), b.constant("i8", 40)])
    check_function(b, [product], tmp_path)


def test_a_table_whose_steep_segment_is_not_read(tmp_path):
    """ExecuTorch's 16-bit softmax has such a reciprocal."""
    b, steps = TosaBuilder(), np.arange(-256, 257)
    table = b.constant("i16", np.clip(200_000 // np.where(steps, steps, 1), -32768, 32767))
    looked_up = b.op("table", [b.input("i16", [999], (0, 32767)), table], None, "i32")
    check_function(b, [looked_up], tmp_path)


@pytest.mark.parametrize("element", ["ui8", "!quant.uniform<u8:f32, 0.5:128>"])
def test_a_cast_of_unsigned_bytes_keeps_their_values(element, tmp_path):
    source, result, function = f"tensor<256x{element}>", "tensor<256xi32>", tmp_path / "cast.mlir"
    function.write_text(
        f"func.func @main(%x: {source}) -> {result} {{\n"
        f"%y = tosa.cast %x : ({source}) -> {result}\nreturn %y : {result} }}"
    )
    compiled = compile_with_carina(function, tmp_path, Target(), "Size")
    (output,) = run_file(compiled, [np.arange(256, dtype=np.uint8)], tmp_path)
    np.testing.assert_array_equal(output, np.arange(256))


def check_network(model, optimise, folder):
    converted = folder / "converted.mlir"
    tools.run_command(PROGRAMS / "tosa-converter-for-tflite", model, "--text", "-o", converted)
    converted.write_text(
        converted.read_text().replace("<?x", "<1x").replace("dense<[-1,", "dense<[1,")
    )
    generic, inputs = to_generic(converted, folder), random_inputs(model)
    expected = run_tosa_reference(generic, inputs, len(unpack(model).subgraphs[0].outputs))

    flatbuffer = generic.with_suffix(".reference") / "f.tosa"
    compiled = compile_with_carina(flatbuffer, folder, Target(), optimise)
    assert_close(run_file(compiled, inputs, folder), expected)
    ours, direct = report(compiled), report(compile_with_carina(model, folder, Target(), optimise))
    for figure in ("arena_bytes", "cycles"):
        assert ours[figure] == pytest.approx(direct[figure], rel=0.03)


@pytest.mark.matrix(
    3, name=("residual_blocks", "chain_of_inverted_residuals", "fire"), optimise=OPTIMISE_MODES
)
def test_a_network_is_as_good_through_tosa(name, optimise, tmp_path):
    check_network(generated.write_model(name, tmp_path), optimise, tmp_path)


@pytest.mark.matrix(
    3,
    name=("kws", "resnet8", "vww", "anomaly", "rnnoise", "yolo_fastest", "mobilenet_v2"),
    optimise=OPTIMISE_MODES,
)
def test_a_public_network_is_as_good_through_tosa(name, optimise, public_model, tmp_path):
    check_network(public_model(name), optimise, tmp_path)


def test_public_fragments(models_dir, tmp_path):
    files = [path for path in (models_dir / "tosa").glob("*.mlir") if "f32" not in path.read_text()]
    assert files
    for path in files:
        compiled = compile_with_carina(path, tmp_path, Target(), "Performance")
        graph, inputs = unpack(compiled).subgraphs[0], random_inputs(compiled)
        # The reference model takes neither arith.constant nor unsigned types.
        plain = tmp_path / "plain.mlir"
        tools.run("carina-translate", "--import-tosa", path, "-o", plain)
        signed = [value.view(np.int8) if value.dtype == np.uint8 else value for value in inputs]
        expected = run_tosa_reference(to_generic(plain, tmp_path), signed, len(graph.outputs))
        for ours, theirs in zip(run_file(compiled, inputs, tmp_path), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, err_msg=path.name)


@pytest.mark.parametrize("name", ["conv2d_int8", "conv2d_int8_v1_1"])
def test_published_flatbuffers(name, models_dir, tmp_path):
    folder = models_dir / "tosa"
    compiled = compile_with_carina(folder / f"{name}.tosa", tmp_path, Target(), "Performance")
    graph = unpack(compiled).subgraphs[0]
    value = np.fromfile(folder / "conv2d_int8.input0.bin", np.int8)
    (output,) = run_file(compiled, [value.reshape(graph.tensors[graph.inputs[0]].shape)], tmp_path)
    assert output.tobytes() == (folder / "conv2d_int8.output.bin").read_bytes()


def test_a_damaged_flatbuffer_gets_a_message(tmp_path):
    function, _ = tosa_cases.write_case("conv2d_i8", tmp_path)
    whole = serialise_tosa(function.read_text())
    rng, damaged, refused = np.random.default_rng(0), tmp_path / "damaged.tosa", 0
    for _ in range(200):
        content = np.frombuffer(whole, np.uint8).copy()
        content[rng.integers(len(content), size=3)] = rng.choice((0, 1, 2, 127, 255), 3)
        content.tofile(damaged)
        flags = ("--target=ethos-u55-128", "-o", tmp_path / "out")
        result = tools.run("carina", "compile", damaged, *flags, status=None)
        assert (result.returncode, "error: " in result.stderr) in [(0, False), (1, True)]
        refused += result.returncode
    assert 0 < refused < 200
