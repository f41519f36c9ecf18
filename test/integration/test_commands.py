"""`carina run`, `verify`, `report` and `disasm` as a user meets them."""

import csv
import json

import numpy as np
import pytest

from carina_testing import generated, reference
from carina_testing.builder import ModelBuilder
from carina_testing.compiled import run_file
from carina_testing.tools import Target, run
from carina_testing.vela import compile_with_vela


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return generated.write_model("several_outputs", tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def compiled(source):
    return compile_with_vela(source, source.parent, Target(), "Performance")


def error_of(*arguments, status=1):
    return run("carina", *arguments, status=status).stderr


def report(*arguments):
    return json.loads(run("carina", "report", *arguments, "--json").stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["run"],
        ["report", "a", "b"],
        ["disasm", "a", "--json"],
        ["run", "a", "--seed=1", "--input=b"],
        ["verify", "a", "--runs=0"],
    ],
)
def test_usage_error(arguments):
    assert error_of(*arguments, status=2)


@pytest.mark.parametrize("command", ["run", "verify", "report", "disasm"])
def test_missing_file(command, tmp_path):
    assert "error: cannot read" in error_of(command, tmp_path / "missing.tflite")


@pytest.mark.parametrize("command", ["verify", "report", "disasm"])
def test_source_model_is_not_compiled(command, source):
    assert "the model is not compiled" in error_of(command, source)


def test_run_takes_source_and_compiled_models(source, compiled, tmp_path):
    inputs = [np.asfortranarray(value) for value in reference.random_inputs(source)]
    expected = reference.run_reference(source, inputs)
    for model in (source, compiled):
        for ours, theirs in zip(run_file(model, inputs, tmp_path), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


def test_seed_decides_the_inputs(source, compiled):
    def outputs(model, seed):
        return run("carina", "run", model, "--seed", seed).stdout.splitlines()[1:]

    assert outputs(source, 5) == outputs(compiled, 5) != outputs(compiled, 9)


def test_run_refuses_wrong_inputs(compiled, tmp_path):
    wrong = tmp_path / "wrong.npy"
    np.save(wrong, np.zeros((1, 8, 8, 5), np.float32))
    assert "needs 2 '--input', but 1 are given" in error_of("run", compiled, "--input", wrong)
    assert "must be int8[1, 8, 8, 5], but is float32[1, 8, 8, 5]" in error_of(
        "run", compiled, "--input", wrong, "--input", wrong
    )
    assert "not a .npy file" in error_of("run", compiled, "--input", compiled, "--input", wrong)


def test_verify_accepts_the_source(source, compiled):
    assert "on 4 seeded inputs" in run("carina", "verify", compiled, "--against", source).stdout


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda graph: setattr(graph.tensors[0], "name", "other"), "it is named 'other'"),
        (lambda graph: setattr(graph, "inputs", graph.inputs[::-1]), "it is int8[1, 8, 8, 16]"),
        (lambda graph: setattr(graph, "outputs", graph.outputs[:1]), "it has 3 outputs"),
        (lambda graph: setattr(graph.tensors[1].quantization, "zeroPoint", [99]), "zero point 99"),
    ],
)
def test_verify_compares_interfaces(edit, message, source, compiled, tmp_path):
    objects, other = reference.unpack(source), tmp_path / "other.tflite"
    edit(objects.subgraphs[0])
    other.write_bytes(reference.pack(objects))
    assert message in error_of("verify", compiled, "--against", other)


def test_report_agrees_with_vela(compiled):
    (summary,) = compiled.parent.glob("*_summary_*.csv")
    (row,) = csv.DictReader(summary.read_text().splitlines())
    figures = report(compiled)
    assert figures["arena_bytes"] == float(row["sram_memory_used"]) * 1024
    assert figures["constant_bytes"] == float(row["off_chip_flash_memory_used"]) * 1024
    assert figures["file_bytes"] == compiled.stat().st_size
    assert (figures["fast_scratch_bytes"], figures["cpu_operators"]) == (0, 0)


def test_report_follows_the_system_options(compiled):
    slow = report(compiled, "--system-config=Ethos_U55_Deep_Embedded", "--config=Arm/vela.ini")
    fast = report(compiled, "--memory-mode=Sram_Only")
    assert fast["cycles"] < report(compiled)["cycles"] < slow["cycles"]
    assert "Nonsense" in error_of("report", compiled, "--memory-mode=Nonsense")


def test_report_shows_the_fast_scratch(source, tmp_path):
    compiled = compile_with_vela(source, tmp_path, Target("ethos-u65-256"), "Performance")
    assert report(compiled)["fast_scratch_bytes"] > 0
    assert "uses a dedicated SRAM" in error_of(
        "report", compiled, "--memory-mode=Shared_Sram", status=0
    )


def test_velas_cpu_operators_are_reported_and_run(tmp_path):
    builder, model = ModelBuilder(), tmp_path / "mixed.tflite"
    # A padded average pool this large is beyond Vela.
    x = builder.conv(builder.input(1, 20, 20, 4), 8)
    x = builder.average_pool(x, 11, padding="SAME")
    model.write_bytes(builder.finish(builder.conv(x, 8)))
    compiled = compile_with_vela(model, tmp_path, Target(), "Size")
    figures = report(compiled)
    assert figures["cpu_operator_names"] == ["AVERAGE_POOL_2D"]
    assert (figures["cpu_operators"], figures["kernel_operations"]) == (1, 2)
    inputs = reference.random_inputs(model)
    reference.assert_close(
        run_file(compiled, inputs, tmp_path), reference.run_reference(model, inputs)
    )
