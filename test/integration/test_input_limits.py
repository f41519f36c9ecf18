"""Input beyond the limits, or that would expand hugely, is refused within 1 GiB of memory."""

import os
from pathlib import Path

import flatbuffers
import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.builder import GraphWriter, make_options, window_options
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import pack, unpack
from carina_testing.refusals import NPU, OPENCL
from carina_testing.tosa_reference import serialise_tosa

# ASan reserves terabytes of addresses, and is slower.
IS_CAPPED = not tools.sanitizer_preload()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_capped(*arguments, status=1):
    """The bound on time only ends a run that would take minutes."""
    caps = ["prlimit", f"--as={1 << 30}", "--cpu=20"] * IS_CAPPED
    return tools.run_command(*caps, tools.program("carina"), *arguments, status=status).stderr


def check_refused(content, fault, targets=(NPU, OPENCL)):
    Path("model").write_bytes(content.encode() if isinstance(content, str) else content)
    for target in targets:
        error = run_capped("compile", "model", target, "-o", "out").partition("\n")[0]
        assert error.startswith("error: model")
        assert fault in error


def check_compiled(content, targets=(NPU, OPENCL)):
    Path("model").write_bytes(content.encode() if isinstance(content, str) else content)
    for target in targets:
        run_capped("compile", "model", target, "-o", "out", status=0)
        assert Path("out").stat().st_size < 64 << 20


class Declared(GraphWriter):
    """Writes models whose tensors are too large to have samples."""

    def tensor(self, *shape, dtype="int8"):
        scales = np.ones(1) if dtype == "int8" else None
        index = self._add_tensor("x", np.zeros((), dtype), scales, is_constant=False)
        self._graph.tensors[index].shape = list(shape)
        return index

    def input(self, *shape, dtype="int8"):
        self._graph.inputs.append(self.tensor(*shape, dtype=dtype))
        return self._graph.inputs[-1]

    def apply(self, name, inputs, shape, options=None, dtype="int8"):
        """Inputs that are lists become constants."""
        inputs = [self._indices(item) if isinstance(item, list) else item for item in inputs]
        self._append_operator(name, inputs, [self.tensor(*shape, dtype=dtype)], options)
        return self._graph.operators[-1].outputs[0]

    def end(self):
        model = unpack(self.finish())
        model.subgraphs[0].outputs = self._graph.operators[-1].outputs
        return pack(model)


def one_operator(name, shape, constants, result, options=None):
    m = Declared()
    m.apply(name, [m.input(*shape), *constants], result, options)
    return m.end()


class Repeated:
    """Packs a table once, however many lists hold it."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):  # noqa: N802
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


# Files


@pytest.mark.parametrize("start", [b"\0\0\0\0TFL3", b"\0\0\0\0TOSA", b"module {"])
def test_a_file_of_2_gib(start):
    Path("model").write_bytes(start)
    os.truncate("model", 1 << 31)
    for command in (["compile", NPU, "-o", "out"], ["run"], ["report"], ["disasm"]):
        assert run_capped(*command, "model") == (
            "error: cannot read 'model': the file takes 2 GiB or more\n"
        )


@pytest.mark.skipif(not IS_CAPPED, reason="ASan's allocator takes the place of ours")
def test_a_lack_of_memory_is_an_error():
    assert run_capped("compile", "/dev/zero", NPU, "-o", "out") == "error: out of memory\n"


def test_a_long_configuration():
    Path("a.ini").write_text("[a]\n" + "".join(f"k{key}=\n" for key in range(1_000_000)))
    flags = [generated.write_model("abs", Path()), NPU, "-o", "out", "--config=a.ini"]
    assert "a.ini: a configuration may have at most 256 KiB" in run_capped("compile", *flags)


def test_deep_nesting():
    check_refused("module attributes {a.b = " + "[" * 100_000, "nest more than 128 deep")
    check_refused("func.func @f(%x: " + "tuple<" * 100_000, "nest more than 128 deep")
    Path("deep.mlir").write_text("module attributes {a.b = " + "[" * 100_000)
    for command in (["carina-opt"], ["carina-translate", "--interpret"]):
        assert "nest more than" in tools.run(*command, "deep.mlir", status=1).stderr
    Path("deep.json").write_text("[" * 100_000)
    flags = [generated.write_model("abs", Path()), OPENCL, "-o", "a.clpkg"]
    assert "nest more than" in run_capped("compile", *flags, "--tuning=deep.json")
    run_capped("compile", *flags, status=0)
    assert "deep.json" in run_capped("report", "a.clpkg", "--html=a.html", "--profile=deep.json")


def aliases(sigil, first, later, count):
    """A model whose error would print the last alias of a chain."""
    lines = [f"{sigil}a0 = {first}"]
    lines += [f"{sigil}a{n + 1} = " + later.replace("@", f"{sigil}a{n}") for n in range(count)]
    value = f"{sigil}a{count}"
    return "\n".join([*lines, f"func.func @main() attributes {{arg_attrs = {value}}} {{ return }}"])


def attribute(value):
    return f"module attributes {{a.b = {value}}} {{}}"


HIDDEN_NESTING = {
    "attributes": (aliases("#", "1", "[@]", 100_000), "aliases nest more than 1024 deep"),
    "types": (aliases("!", "i8", "\ntuple\n<@>", 100_000), "aliases nest more than 1024 deep"),
    "doubling": (aliases("#", "1", "[@, @]", 60), "would expand to more than"),
    "signs": (attribute(f"affine_map<(x) -> ({'-' * 500_000}x)>"), "more than 1024 tokens"),
    "terms": (attribute(f"affine_set<(x)[y] : ({'x*y+' * 200_000}x >= 0)>"), "1024 tokens"),
    "comparisons": (attribute("[affine_set<(x) : (x >= 0)>, " * 100_000), "more than 128 deep"),
}


@pytest.mark.parametrize("kind", HIDDEN_NESTING)
def test_nesting_that_the_brackets_do_not_show(kind):
    text, fault = HIDDEN_NESTING[kind]
    check_refused(text, fault, [NPU])
    assert fault in tools.run("carina-opt", "model", status=1).stderr


def test_a_long_call_stack_and_many_small_maps_are_read():
    maps = ", ".join(["affine_map<(x) -> (x + 1)>", "affine_set<(x) : (x <= 0)>"] * 2000)
    frames = [f"#at{n + 1} = loc(callsite(#at0 at #at{n}))" for n in range(500)]
    type_ = "tensor<4xi32>"
    line = f"%y = tosa.clz %x {{a.b = [{maps}]}} : ({type_}) -> {type_} loc(#at500)"
    check_compiled("\n".join(['#at0 = loc("a.py":1:1)', *frames, function(type_, type_, line)]))


# TFLite


def test_too_many_operators():
    model = unpack(generated.build_model("abs"))
    model.subgraphs[0].operators = [Repeated(model.subgraphs[0].operators[0])] * 100_001
    check_refused(pack(model), "100001 operators, but at most 100000")


def test_a_name_that_all_tensors_share():
    model = unpack(generated.build_model("abs"))
    tensor = model.subgraphs[0].tensors[0]
    tensor.name = "x" * 100_000
    model.subgraphs[0].tensors += [Repeated(tensor)] * 100_000
    check_refused(pack(model), "would expand to more than")


STRIDED = make_options("StridedSlice")


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (("ABS", [1 << 16] * 2, [], [1 << 16] * 2), "2 GiB or more"),
        (("ABS", [0, 1 << 30, 1 << 30, 1 << 30], [], [1]), "2 GiB or more"),
        (("ABS", [1] * 65, [], [1] * 65), "65 dimensions, but at most 64"),
        (("TILE", [2, 2], [[1 << 30] * 2], [2, 2]), "[2147483648, 2147483648]"),
        (("PAD", [2, 2], [[[0, 1 << 20]] * 2], [2 + (1 << 20)] * 2), "2 GiB or more"),
        (("RESIZE_BILINEAR", [1, 3, 1, 1], [[1 << 30, 1]], [1, 1 << 30, 1, 1]), "resizes an axis"),
        (("STRIDED_SLICE", [1 << 30], [[0], [1 << 30], [2]], [1 << 29], STRIDED), "with a stride"),
    ],
    ids=["tensor", "empty", "rank", "tile", "pad", "resize", "slice"],
)
def test_giant_shapes(arguments, fault):
    check_refused(one_operator(*arguments), fault, [OPENCL])
    assert fault in run_capped("compile", "model", NPU, "-o", "out")


def test_a_slice_of_a_long_axis_lists_no_indices():
    size = 1 << 28
    model = one_operator("STRIDED_SLICE", [size], [[1], [size], [1]], [size - 1], STRIDED)
    check_compiled(model, [OPENCL])


def test_many_groups():
    m, groups = Declared(), 1 << 28
    weights = m.input(groups, 1, 1, 1, dtype="float32")
    x, options = m.input(1, 1, 1, groups, dtype="float32"), window_options("Conv2D", 1, 1, "SAME")
    m.apply("CONV_2D", [x, weights], [1, 1, 1, groups], options, "float32")
    check_refused(m.end(), "groups, but at most 4096", [OPENCL])


def test_a_giant_batch():
    model = unpack(generated.build_model("conv_per_tensor"))
    graph = model.subgraphs[0]
    for index in (*graph.inputs, *graph.outputs):
        graph.tensors[index].shape = [400_000, *graph.tensors[index].shape[1:]]
    Path("model").write_bytes(pack(model))
    assert "the NPU allows at most" in run_capped("compile", "model", NPU, "-o", "out")


@pytest.mark.parametrize(
    ("steps", "layers", "fault"),
    [(1 << 20, 1, "can be unrolled"), (1024, 100, "more than 1,000,000 TOSA operations")],
)
def test_unrolled_lstms(steps, layers, fault):
    m = OperatorBuilder()
    x = m.input(1, steps, 1)
    for _ in range(layers):
        x = m.lstm(x, 1)
    Path("model").write_bytes(m.finish(x))
    for target in (NPU, OPENCL):
        assert fault in run_capped("compile", "model", target, "-o", "out")


def test_a_list_that_doubles():
    m = Declared()
    x = m._indices([1])
    for power in range(1, 29):
        x = m.apply("CONCATENATION", [x, x], [1 << power], make_options("Concatenation"), "int32")
    check_compiled(m.end(), [OPENCL])


def test_weights_that_are_widened_again_and_again():
    m, size = Declared(), 1024
    x, options = m.input(1, size, dtype="float32"), make_options("FullyConnected")
    first = m._add_tensor("weights", np.ones((size, size), np.int8), np.ones(1), is_constant=True)
    for _ in range(1000):
        weights = m.tensor(size, size)
        m._graph.tensors[weights].buffer = m._graph.tensors[first].buffer
        x = m.apply("FULLY_CONNECTED", [x, weights], [1, size], options, "float32")
    check_refused(m.end(), "would expand to more than")


# TOSA


def function(argument, result, *lines):
    body = "\n".join(lines)
    return f"func.func @main(%x: {argument}) -> {result} {{\n{body}\nreturn %y : {result}\n}}"


def constant(name, values, type_):
    return f'{name} = "tosa.const"() <{{values = dense<{values}> : {type_}}}> : () -> {type_}'


def shape(name, *sizes):
    values = f"dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
    return f"{name} = tosa.const_shape {{values = {values}}} : () -> !tosa.shape<{len(sizes)}>"


@pytest.mark.parametrize("sizes", ["65536x16384", "4294967296x4294967296", "1x" * 64 + "1"])
def test_a_giant_tosa_tensor(sizes):
    type_ = f"tensor<{sizes}xi32>"
    text = function(type_, type_, f"%y = tosa.abs %x : ({type_}) -> {type_}")
    check_refused(text, "at most 64" if sizes.startswith("1x") else "2 GiB or more")
    if sizes == "65536x16384":
        check_refused(serialise_tosa(text), "2 GiB or more")


def test_a_shape_that_is_inferred_or_given():
    tile = "%y = tosa.tile %x, %n : (tensor<?xi8>, !tosa.shape<1>) -> tensor<?xi8>"
    text = function("tensor<?xi8>", "tensor<?xi8>", shape("%n", 1 << 20), tile)
    Path("model").write_text(text)
    for size in (1 << 11, 1 << 30):
        flags = [OPENCL, "-o", "out", f"--input-shape={size}"]
        assert "2 GiB or more" in run_capped("compile", "model", *flags)


def test_a_giant_splat():
    type_ = "tensor<16384x16384xi32>"
    add = f"%y = tosa.add %x, %c : ({type_}, {type_}) -> {type_}"
    check_refused(function(type_, type_, constant("%c", 1, type_), add), "would expand to more")


def test_a_constant_that_is_tiled_again_and_again():
    lines = [constant("%0", [[1, 2]], "tensor<1x2xi8>"), shape("%n", 4, 1)]
    for step in range(13):
        types = f"(tensor<{4**step}x2xi8>, !tosa.shape<2>) -> tensor<{4 ** (step + 1)}x2xi8>"
        lines.append(f"%{'y' if step == 12 else step + 1} = tosa.tile %{step}, %n : {types}")
    check_compiled(function("tensor<1xi8>", f"tensor<{4**13}x2xi8>", *lines), [OPENCL])


def test_too_many_operations():
    line = "%{} = tosa.abs %x : (!t) -> !t"
    lines = (line.format(name) for name in (*range(1_000_000), "y"))
    check_refused("!t = tensor<1xi32>\n" + function("!t", "!t", *lines), "more than 1,000,000")

    builder = flatbuffers.Builder()

    def table(*offsets):
        builder.StartObject(len(offsets))
        for slot, offset in enumerate(offsets):
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    def repeat(offset, count=1):
        builder.StartVector(4, count, 4)
        for _ in range(count):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    regions = repeat(table(0, repeat(table(0, repeat(table(), 1_000_001)))))
    builder.StartObject(2)
    builder.PrependInt32Slot(0, 1, -1)
    builder.PrependInt32Slot(1, 0, -1)
    builder.Finish(table(builder.EndObject(), regions), b"TOSA")
    check_refused(bytes(builder.Output()), "more than 1,000,000")
