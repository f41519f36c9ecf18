"""What TOSA's specification forbids and upstream takes or crashes on, every command refuses."""

import pytest

from carina_testing.refusals import check_refused

MAP, WORDS = "tensor<1x4x4x2xi8>", "tensor<4xi32>"
WINDOW = "stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>"
CONVOLUTION = f"conv2d {{acc_type = i32, dilation = array<i64: 1, 1>, {WINDOW}}}"


def constant(value, shape, form="dense"):
    tensor = f"tensor<{shape}>"
    return f'"tosa.const"() <{{values = {form}<{value}> : {tensor}}}> : () -> {tensor}', tensor


def shape(*values):
    text = f"tosa.const_shape {{values = dense<{list(values)}> : tensor<{len(values)}xindex>}}"
    return f"{text} : () -> !tosa.shape<{len(values)}>", f"!tosa.shape<{len(values)}>"


def function(operation, source, constants, result, attributes=""):
    name, _, properties = operation.partition(" ")
    lines = [f"%{index} = {text}" for index, (text, _) in enumerate(constants)]
    operands = ", ".join(["%x", *(f"%{index}" for index in range(len(constants)))])
    types = ", ".join([source, *(own for _, own in constants)])
    lines += [f"%y = tosa.{name} {operands} {properties} : ({types}) -> {result}"]
    head = f"func.func @main(%x: {source} {attributes}) -> {result} {{"
    return "\n".join([head, *lines, f"return %y : {result} }}"])


ZERO = constant(0, "1xi8")


def rescale(multiplier, shift, bits=32, rounding="SINGLE_ROUND"):
    flags = "per_channel = false, input_unsigned = false, output_unsigned = false"
    mode = f"scale32 = {str(bits == 32).lower()}, rounding_mode = {rounding}"
    scale = [constant(multiplier, f"1xi{bits}"), constant(shift, "1xi8")]
    return f"rescale {{{mode}, {flags}}}", MAP, [*scale, ZERO, ZERO], MAP


def resize(mode, offset, result):
    operands = [shape(2, 1, 2, 1), shape(offset, 0), shape(offset + 1, 1)]
    return f"resize {{mode = {mode}}}", MAP, operands, f"tensor<1x8x8x2x{result}>"


def convolve(sums):
    operands = [constant(1, "2x1x1x2xi8"), constant(0, f"2x{sums}"), ZERO, ZERO]
    return CONVOLUTION, MAP, operands, f"tensor<1x4x4x2x{sums}>"


def cut(*start):
    return "slice", MAP, [shape(*start), shape(1, 2, 4, 2)], "tensor<1x2x4x2xi8>"


def on_elements(operation, element):
    return operation, f"tensor<2x{element}>", [], f"tensor<2x{element}>"


def negate_by_resources(shape):
    return "negate", MAP, [constant("absent", shape, "dense_resource")] * 2, MAP


CLAMP = "clamp {min_val = 0 : i8, max_val = 6 : i8}"
HUGE_POOL = (
    "max_pool2d {kernel = array<i64: 4294967297, 1>, stride = array<i64: 1, 1>, "
    "pad = array<i64: 4294967296, 0, 0, 0>}"
)
UNRANKED = "tensor<*xi8>"
FAULTS = {
    "a start from 0 to 2, but got 3": cut(0, 3, 0, 0),
    "a start from 0 to 2, but got -3": cut(0, -3, 0, 0),
    "paddings from 0 to": ("pad", MAP, [shape(0, 0, -1, 1, 0, 0, 0, 0), ZERO], MAP),
    "2 values in operand 1, but its input calls for 8": ("pad", MAP, [shape(1, 2), ZERO], UNRANKED),
    "multiples from 1 to": ("tile", MAP, [shape(1, -1, 1, 1)], MAP),
    "sizes from 1 to 2147483647, but got 0": ("reshape", MAP, [shape(0, -1)], "tensor<?x?xi8>"),
    "product overflows": ("reshape", MAP, [shape(*[65536] * 4, -1)], UNRANKED),
    "multipliers from 0 to": rescale(-5, 30),
    "shifts from 2 to 62, but got 0": rescale(5, 0),
    "shifts from 2 to 62, but got 100": rescale(5, 100),
    "cannot round twice": rescale(5, 10, 16, "DOUBLE_ROUND"),
    "a shift from 0 to 63": ("mul", WORDS, [constant(1, "4xi32"), constant(100, "1xi8")], WORDS),
    "shifts from 0 to 31": ("logical_left_shift", WORDS, [constant([1, 32, 0, 0], "4xi32")], WORDS),
    "divides by zero": ("intdiv", WORDS, [constant([1, 2, 0, 3], "4xi32")], WORDS),
    "indices from 0 to 1": (
        "gather",
        "tensor<1x2x3xi8>",
        [constant(2, "1x1xi32")],
        "tensor<1x1x3xi8>",
    ),
    "kernel from 1 to": (HUGE_POOL, MAP, [], MAP),
    "an offset from -2 to 31": resize("NEAREST_NEIGHBOR", -100, "i8"),
    "resize' op requires a result of at least 32 bits": resize("BILINEAR", 0, "i8"),
    "resize' op requires a result of its input's type": resize("NEAREST_NEIGHBOR", 0, "i32"),
    "conv2d' op requires a result of at least 32 bits": convolve("i8"),
    "table' op requires a result": ("table", "tensor<4xi8>", [constant(1, "256xi8")], WORDS),
    "clz' op is not defined on 'i8'": ("clz", MAP, [], MAP),
    "not defined on 'i1'": ("bitwise_not", "tensor<4xi1>", [], "tensor<4xi1>"),
    "not defined on 'i32'": ("reduce_any {axis = 0 : i32}", WORDS, [], "tensor<1xi32>"),
    "not defined on 'i64'": convolve("i64"),
    "exp' op is not defined on 'i8'": ("exp", MAP, [], MAP),
    "not defined on 'f32'": ("bitwise_not", "tensor<4xf32>", [], "tensor<4xf32>"),
    "identity' op requires a result": ("identity", "tensor<4xi8>", [], WORDS),
    "element type '!quant.calibrated": on_elements("abs", "!quant.calibrated<f32<-1.0:1.0>>"),
    "element type '!quant.any": on_elements(CLAMP, "!quant.any<i8>"),
    "element type '!quant.uniform": on_elements(CLAMP, "!quant.uniform<i8:f32:0, {0.5, 2.0}>"),
    "a nan_mode of": ('maximum {nan_mode = "IGNOR"}', WORDS, [constant(1, "4xi32")], WORDS),
    "from resource 'absent'": negate_by_resources("1xi8"),
    "its resource must have one static shape": negate_by_resources("*xi8"),
    "attributes of a TOSA operation are malformed": rescale(5, 10, rounding="SINGLE_ROUND,"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("fault", FAULTS)
def test_an_operation(fault):
    check_refused(function(*FAULTS[fault]).encode(), fault)


@pytest.mark.parametrize(
    ("scale", "zero_point", "fault"),
    [(-1.0, 0, "'input_0' has the scale -1"), (1.0, 9000, "'input_0' has the zero point 9000")],
)
def test_the_quantisation_of_an_input(scale, zero_point, fault):
    attributes = (
        f"{{carina.scales = array<f32: {scale}>, carina.zero_points = array<i64: {zero_point}>}}"
    )
    check_refused(function("identity", MAP, [], MAP, attributes).encode(), fault)


def test_an_input_that_claims_another_type():
    text = function("clz", WORDS, [], WORDS, "{carina.type = tensor<2xi8>}")
    check_refused(text.encode(), "only the compiler may set 'carina.type'")


def test_an_input_that_is_no_tensor():
    text = "func.func @main(%x: memref<4xi8>) -> memref<4xi8> { return %x : memref<4xi8> }"
    check_refused(text.encode(), "must be tensors, not 'memref<4xi8>'")


def test_a_model_without_outputs():
    check_refused(f"func.func @main(%x: {MAP}) {{ return }}".encode(), "no outputs")


def test_text_that_is_cut_off_within_its_resources():
    model = function("add", WORDS, [constant("a", "4xi32", "dense_resource")], WORDS)
    resources = '{-# dialect_resources: {builtin: {a: "0x04000000' + "00" * 16 + '"}} #-}'
    for size in range(3, len(resources), 2):
        check_refused(f"{model}\n{resources[:size]}".encode(), "is truncated", commands=["npu"])
