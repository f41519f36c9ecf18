"""The sources for TFLite Micro, held against its Python package."""

import re
from multiprocessing import get_context

import pytest

from carina_testing import generated
from carina_testing.compiled import get_plan
from carina_testing.firmware import WARNINGS
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import pack, schema, unpack
from carina_testing.tools import CommandError, run, run_command

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
Operator = schema.BuiltinOperator
RESOLVER = """
enum TfLiteStatus { kTfLiteOk, kTfLiteError };
namespace tflite {
template <unsigned N> struct MicroMutableOpResolver {
  static_assert(N == 3, "");
  TfLiteStatus AddEthosU(), AddDepthwiseConv2D(), AddAveragePool2D();
};
}
"""


def compile_micro(model, folder, *flags):
    """The array, and the header's numbers."""
    command = [model, "--target=ethos-u55-128", *flags, "--output-format=tflm"]
    run("carina", "compile", *command, "-o", folder / "net.c")
    numbers = re.findall(r"\d+", (folder / "net.c").read_text().partition("= {")[2])
    macros = re.findall(r"#define NET_(\w+) (\d+)\n", (folder / "net.h").read_text())
    return bytes(map(int, numbers)), {name: int(value) for name, value in macros}


def without_npu(model):
    """The package lacks the kernel ethos-u, so one that keeps the same tensors alive stands in.

    Also gives what the real one takes besides: two lists of its operands, and their handles.
    """
    objects, lists, handles = unpack(model), 0, 0
    graph, plan = objects.subgraphs[0], get_plan(objects)
    operators = []
    for op in graph.operators:
        if objects.operatorCodes[op.opcodeIndex].customCode != b"ethos-u":
            operators.append(op)
            continue
        lists = max(lists, 2 * 8 * (len(op.inputs) + len(op.outputs) + 1))
        handles += 16
        variables = [index for index in op.inputs if graph.tensors[index].isVariable]
        for index in (*op.outputs, *variables):
            assert graph.tensors[index].isVariable or plan[index] >= 0
        for position, index in enumerate(op.outputs):
            operators.append(stand_in := schema.OperatorT())
            stand_in.opcodeIndex = op.opcodeIndex
            stand_in.inputs, stand_in.outputs = [op.inputs[2]], [index]
            handles -= 64 * bool(position)
    graph.operators = operators
    for code in objects.operatorCodes:
        if code.customCode == b"ethos-u":
            code.customCode = None
            code.builtinCode = code.deprecatedBuiltinCode = Operator.SHAPE
    return pack(objects), lists + handles


def find_least_arena(model, most):
    def fits(size):
        # The runtime may crash in an arena that is too small.
        attempt = get_context("fork").Process(
            target=runtime.Interpreter.from_bytes, args=(model, None, size)
        )
        attempt.start()
        attempt.join()
        return attempt.exitcode == 0

    assert fits(most)
    least = max(most - 8192, 0)
    while most - least > 16:
        middle = (least + most) // 32 * 16
        least, most = (least, middle) if fits(middle) else (middle, most)
    return most


def check_arena(model, folder, *flags):
    array, macros = compile_micro(model, folder, *flags)
    assert len(array) == macros["TFLITE_BYTES"]
    loadable, besides = without_npu(array)
    least = find_least_arena(loadable, macros["ARENA_BYTES"] - besides) + besides
    assert macros["ARENA_BYTES"] - least < 6144


@pytest.mark.parametrize(
    ("name", "on_cpu"),
    [
        ("classifier", ""),
        ("classifier", "CONV_2D,FULLY_CONNECTED,SOFTMAX"),
        ("several_outputs", "MAX_POOL_2D,DEPTHWISE_CONV_2D"),
        ("squeeze_and_excite", "MEAN,LOGISTIC"),
        ("chain_of_inverted_residuals", "ADD,DEPTHWISE_CONV_2D"),
    ],
)
def test_the_arena_is_enough_and_no_waste(name, on_cpu, tmp_path):
    flags = [f"--ignore-ops={on_cpu}"] if on_cpu else []
    check_arena(generated.write_model(name, tmp_path), tmp_path, *flags)


@pytest.mark.parametrize("flags", [[], ["--resource-variables"]])
def test_the_arena_holds_the_state(flags, tmp_path):
    m = OperatorBuilder()
    (tmp_path / "model.tflite").write_bytes(m.finish(m.lstm(m.input(1, 2, 8), 400)))
    check_arena(tmp_path / "model.tflite", tmp_path, *flags)


@pytest.mark.parametrize("name", ["kws", "vww", "resnet8", "anomaly"])
def test_public_models(name, public_model, tmp_path):
    check_arena(public_model(name), tmp_path, "--optimise=Size", "--ignore-ops=SOFTMAX")


def test_the_sram_limit_bounds_the_whole_arena(tmp_path):
    model = generated.write_model("chain_of_inverted_residuals", tmp_path)
    least = compile_micro(model, tmp_path, "--optimise=Size")[1]["ARENA_BYTES"]
    for limit in range(least, least + 12000, 3000):
        assert compile_micro(model, tmp_path, f"--sram-limit={limit}")[1]["ARENA_BYTES"] <= limit
    with pytest.raises(CommandError, match="TFLite Micro's own"):
        compile_micro(generated.write_model("unused_input", tmp_path), tmp_path, "--sram-limit=1K")


def test_the_resolver_has_just_the_needed_kernels(tmp_path):
    model, flag = generated.write_model("classifier", tmp_path), "--ignore-ops="
    flag += "DEPTHWISE_CONV_2D,AVERAGE_POOL_2D"
    array, _ = compile_micro(model, tmp_path, flag)
    run("carina", "compile", model, "--target=ethos-u55-128", flag, "-o", tmp_path / "npu.tflite")
    assert array == (tmp_path / "npu.tflite").read_bytes()
    assert len(re.findall(r"resolver\.Add", (tmp_path / "net.h").read_text())) == 3

    header = tmp_path / "tensorflow/lite/micro/micro_mutable_op_resolver.h"
    header.parent.mkdir(parents=True)
    header.write_text(RESOLVER)
    for compiler in ("arm-none-eabi-gcc", "arm-none-eabi-g++"):
        flags = [*WARNINGS, "-mcpu=cortex-m55", f"-I{tmp_path}", "-fsyntax-only"]
        run_command(compiler, *flags, tmp_path / "net.c")
