"""All signatures and public functions are compiled, and share their weights and their state."""

import json

import numpy as np
import pytest
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import cases
from carina_testing.decoders import WEIGHTS, write_decoders
from carina_testing.reference import assert_close, load, pack, random_array, unpack
from carina_testing.tools import run

NPU = "ethos-u55-128"

TURNS = ["decode", "prefill", "decode", "peek", "decode", "prefill", "peek"]


@pytest.fixture(scope="module")
def decoders(tmp_path_factory):
    return write_decoders(tmp_path_factory.mktemp("entries"))


def test_the_entries_set_up_their_shared_state_once(decoders, tmp_path):
    """A second copy of an initializer would reset the state at its entry's first run."""
    run("carina", "compile", decoders["int8"], f"--target={NPU}", "-o", tmp_path / "out.tflite")
    names = [graph.name for graph in unpack(tmp_path / "out.tflite").subgraphs]
    assert names.count(b"initial_state") == 1
    assert len(names) == len(set(names))


def check_turns(model, source, turns):
    reference, rng = load(source), np.random.default_rng(2)
    for name in turns:
        (info,) = model.interface(name).inputs
        x, runner = random_array(rng, info.dtype, info.shape), reference.get_signature_runner(name)
        (key,) = runner.get_input_details()
        results, details = runner(**{key: x}), runner.get_output_details()
        by_name = {detail["name"]: results[key] for key, detail in details.items()}
        expected = [by_name[info.name] for info in model.interface(name).outputs]
        assert_close(model.run(x, entry=name), expected)


@pytest.mark.parametrize(
    ("target", "kind"),
    [(None, "float"), ("opencl", "float"), (None, "int8"), (NPU, "int8")],
)
def test_signatures_share_their_variables(carina, decoders, target, kind):
    source = decoders[kind]
    data = carina.compile(source, target=target).data if target else source
    assert sorted(carina.load(data).entries) == ["decode", "peek", "prefill"]
    check_turns(carina.load(data), source, TURNS)
    if target != "opencl":
        check_turns(carina.load(data), source, TURNS[1:])


def test_quantised_state_starts_once_for_all_entries(carina):
    model = unpack(cases.model("state-uint8"))
    model.subgraphs.append(model.subgraphs[0])
    model.signatureDefs = [schema.SignatureDefT(), schema.SignatureDefT()]
    for entry, key, index in zip(
        model.signatureDefs, "ab", (0, len(model.subgraphs) - 1), strict=True
    ):
        entry.signatureKey, entry.subgraphIndex = key, index
        entry.inputs, entry.outputs = [schema.TensorMapT()], [schema.TensorMapT()]
        entry.inputs[0].name, entry.inputs[0].tensorIndex = "x", model.subgraphs[0].inputs[0]
        entry.outputs[0].name, entry.outputs[0].tensorIndex = "y", model.subgraphs[0].outputs[0]
    compiled = carina.compile(pack(model), target=NPU)
    assert compiled.report()["npu_operators"] == 2
    check_turns(compiled.open(), pack(model), "baab")


def test_variables_that_stay_on_the_cpu_are_set_up_once(carina, decoders):
    compiled = carina.compile(decoders["int8"], target=NPU, ignore_ops="READ_VARIABLE")
    assert len(unpack(compiled.data).subgraphs) == 4
    check_turns(carina.load(compiled.data), decoders["int8"], TURNS)


def test_a_package_stores_shared_weights_once(carina, decoders):
    report = carina.compile(decoders["float"], target="opencl", tiers="specialised").report()
    assert sorted(report["entries"]) == ["decode", "peek", "prefill"]
    assert WEIGHTS.nbytes < report["constant_bytes"] < 1.5 * WEIGHTS.nbytes


def get_npu_operators(model, graph):
    codes = [code.customCode for code in model.operatorCodes]
    return [op for op in graph.operators if codes[op.opcodeIndex] == b"ethos-u"]


def test_a_signature_that_stays_on_the_cpu_is_reported_too(tmp_path):
    source, compiled = cases.model("signatures"), tmp_path / "compiled.tflite"
    options = ["--target", NPU, "--ignore-ops=FULLY_CONNECTED", "--json", "-o", compiled]
    for result in (
        run("carina", "compile", source, *options),
        run("carina", "report", compiled, "--json"),
    ):
        rows = json.loads(result.stdout)["subgraphs"]
        assert {row["name"]: row["npu_operators"] for row in rows} == {"decode": 1, "encode": 0}


def test_each_signature_gets_a_subgraph_for_the_npu(carina, tmp_path):
    source, compiled = cases.model("signatures"), tmp_path / "compiled.tflite"
    result = run("carina", "compile", source, "--target", NPU, "--json", "-o", compiled)
    assert "TFLite Micro plans and runs only a first one" in result.stderr
    before, after = unpack(source), unpack(compiled)
    names = [entry.signatureKey.decode() for entry in after.signatureDefs]
    assert sorted(names) == sorted(entry.signatureKey.decode() for entry in before.signatureDefs)
    for entry in after.signatureDefs:
        graph = after.subgraphs[entry.subgraphIndex]
        assert get_npu_operators(after, graph) == graph.operators
        assert [tensor.tensorIndex for tensor in entry.inputs] == list(graph.inputs)
    (plan,) = (item for item in after.metadata if item.name == b"OfflineMemoryAllocation")
    words = after.buffers[plan.buffer].data.view(np.int32)
    assert (
        list(words[1:3]) == [2, len(words) - 3] == [2, sum(len(g.tensors) for g in after.subgraphs)]
    )

    for report in map(
        json.loads, (result.stdout, run("carina", "report", compiled, "--json").stdout)
    ):
        assert (report["npu_operators"], report["cpu_operators"]) == (2, 0)
        assert [row["name"] for row in report["subgraphs"]] == names
        assert abs(report["cycles"] - sum(row["cycles"] for row in report["subgraphs"])) <= 1
    check_turns(carina.load(compiled), source, names)

    verdict = run("carina", "verify", compiled, "--against", source).stdout
    assert f"Entry '{names[0]}' of" in verdict
    assert f"Not checked: '{names[1]}'" in verdict
    verdict = run("carina", "verify", compiled, "--against", source, "--entry", names[1]).stdout
    assert f"Not checked: '{names[0]}'" in verdict


def write_two_entries(path, step=3):
    """Both add a long constant. They share a variable that does not start at 0."""
    values = list(np.random.default_rng(3).integers(-999, 999, 512).tolist())
    body = f"""(%x: !t) -> !t {{
  %c = "tosa.const"() <{{values = dense<{values}> : !t}}> : () -> !t
  %k = "tosa.const"() <{{values = dense<STEP> : tensor<1xi32>}}> : () -> tensor<1xi32>
  %old = tosa.variable_read @total : tensor<1xi32>
  %new = tosa.add %old, %k : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
  tosa.variable_write @total, %new : tensor<1xi32>
  %0 = tosa.maximum %x, %c : (!t, !t) -> !t
  %1 = tosa.minimum %0, %old : (!t, tensor<1xi32>) -> !t
  return %1 : !t
}}
"""
    path.write_text(
        "!t = tensor<512xi32>\ntosa.variable @total = dense<70> : tensor<1xi32>\n"
        f"func.func @prefill{body.replace('STEP', '100')}"
        f"func.func @decode{body.replace('STEP', str(step))}"
    )
    return path, np.array(values, np.int32)


@pytest.mark.parametrize("target", [None, "opencl", NPU])
def test_public_functions_share_their_variables(carina, target, tmp_path):
    source, values = write_two_entries(tmp_path / "two.mlir")
    model = carina.compile(source, target=target).open() if target else carina.load(source)
    assert model.entries == ("prefill", "decode")
    x, total = np.arange(-256, 256, dtype=np.int32), 70
    for name, step in (("decode", 3), (None, 100), ("decode", 3), ("decode", 3)):
        assert_close(model.run(x, entry=name), [np.minimum(np.maximum(x, values), total)])
        total += step
    with pytest.raises(carina.UsageError, match="no entry 'x'; it has 'prefill', 'decode'"):
        model.run(x, entry="x")


def test_the_npu_stores_equal_constants_once(carina, tmp_path):
    source, values = write_two_entries(tmp_path / "two.mlir")
    compiled = carina.compile(source, target=NPU)
    assert compiled.data.count(values.tobytes()) == 1
    assert compiled.report()["constant_bytes"] < 1.5 * values.nbytes


@pytest.mark.parametrize(("target", "suffix"), [("opencl", "clpkg"), (NPU, "tflite")])
def test_the_programs_take_an_entry(target, suffix, tmp_path):
    source, _ = write_two_entries(tmp_path / "two.mlir")
    wrong, _ = write_two_entries(tmp_path / "wrong.mlir", step=4)
    both, one = tmp_path / f"both.{suffix}", tmp_path / f"one.{suffix}"
    run("carina", "compile", source, "--target", target, "-o", both)
    run("carina", "compile", source, "--target", target, "--entry=decode", "-o", one)
    verify = ("carina", "verify", "--runs=2", "--against")
    assert "Not checked: 'decode'" in run(*verify, wrong, both).stdout
    run(*verify, wrong, both, "--entry=decode", status=1)
    run(*verify, source, both, "--entry=decode")
    assert "Not checked" not in run(*verify, source, one).stdout
    for command in (
        ("compile", source, "--target", target, "-o", tmp_path / "none"),
        ("run", source, "--seed=0"),
        ("run", both, "--seed=0"),
        ("verify", both),
    ):
        message = run("carina", *command, "--entry=x", status=1).stderr
        assert "no entry 'x'; it has 'prefill', 'decode'" in message


@pytest.mark.parametrize("output_format", ["raw", "c"])
def test_a_format_of_one_entry_asks_for_it(output_format, tmp_path):
    source, _ = write_two_entries(tmp_path / "two.mlir")
    command = ("carina", "compile", source, "--target", NPU, f"--output-format={output_format}")
    message = run(*command, "-o", tmp_path / "out.c", status=1).stderr
    assert (
        "holds one entry, but the model has 'prefill', 'decode'; pick one with --entry" in message
    )
    run(*command, "--entry=decode", "-o", tmp_path / "out.c")
    if output_format == "raw":
        run("carina", "verify", tmp_path / "out.c", "--against", source, "--entry=decode")


def test_a_prepared_package_has_binaries_for_every_entry(tmp_path):
    source, _ = write_two_entries(tmp_path / "two.mlir")
    package, shipped = tmp_path / "two.clpkg", tmp_path / "shipped.clpkg"
    run("carina", "compile", source, "--target=opencl", "--tiers=specialised", "-o", package)
    run("carina-run", "--prepare", package, "-o", shipped)
    bench = run(
        "carina-run", "bench", shipped, "--entry=decode", "--no-cache", "--runs=1", "--json"
    )
    assert json.loads(bench.stdout)["kernels_compiled"] == 0
