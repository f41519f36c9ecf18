"""Compiled models, run on the simulator, against TFLite's reference kernels."""

import json
import random
import re

import numpy as np
import pytest

from carina_testing import generated
from carina_testing.compiled import report, run_file
from carina_testing.reference import random_inputs, run_reference, unpack, without_softmax
from carina_testing.tools import (
    ACCELERATORS,
    MODELS,
    OPTIMISE_MODES,
    Target,
    compile_with_carina,
    run,
)
from carina_testing.vela import compile_with_vela

EMBEDDED = Target("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram")
SYSTEMS = (
    Target("ethos-u55-64", "Ethos_U55_Deep_Embedded", "Shared_Sram"),
    Target("ethos-u55-256", "Ethos_U55_High_End_Embedded", "Sram_Only"),
    Target("ethos-u65-256", "Ethos_U65_Embedded", "Shared_Sram"),
    Target("ethos-u65-512", "Ethos_U65_Mid_End", "Sram_Only"),
    Target("ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_256KB"),
    Target("ethos-u65-512", "Ethos_U65_Client_Server", "Dedicated_Sram"),
    Target("ethos-u85-128", "Ethos_U85_SYS_Flash_Low", "Shared_Sram"),
    Target("ethos-u85-256", "Ethos_U85_SYS_Flash_High", "Sram_Only"),
    Target("ethos-u85-512", "Ethos_U85_SYS_DRAM_Low", "Dedicated_Sram_256KB"),
    Target("ethos-u85-1024", "Ethos_U85_SYS_DRAM_Mid", "Shared_Sram"),
    Target("ethos-u85-2048", "Ethos_U85_SYS_DRAM_High", "Dedicated_Sram"),
)
PASSES = (
    "partition-for-npu",
    "sink-tosa-transposes",
    "fold-tosa-constants",
    "tabulate-tosa-functions",
    "prune-tosa-channels",
    "convert-tosa-to-npu",
    "npu-reformulate",
    "npu-order-operators",
    "npu-pack-passes",
    "npu-plan={optimise}",
    "npu-form-cascades",
    "npu-encode-weights",
    "npu-bufferize",
    "npu-double-buffer",
    "npu-promote-scales",
    "npu-prefetch-weights",
    "npu-allocate",
    "npu-share-constants",
    "npu-lower-to-commands",
)


def check(model, folder, target, optimise, *options):
    """Compiles and runs `model`, which the simulator also checks. Returns the report."""
    compiled = compile_with_carina(model, folder, target, optimise, *options)
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    for ours, theirs in zip(run_file(compiled, inputs, folder), expected, strict=True):
        assert len(np.unique(theirs)) > 1, "equal values would prove little"
        np.testing.assert_array_equal(ours, theirs, strict=True)
    figures = report(compiled)
    assert figures["cpu_operators"] == 0
    return figures


def check_with_logits(model, folder, target, optimise):
    check(model, folder, target, optimise)
    logits = folder / "logits.tflite"
    logits.write_bytes(without_softmax(model))
    check(logits, folder, target, optimise)


@pytest.mark.matrix(12, model=MODELS, accelerator=ACCELERATORS, optimise=OPTIMISE_MODES)
def test_public_model(model, accelerator, optimise, public_model, tmp_path):
    check_with_logits(public_model(model), tmp_path, Target(accelerator), optimise)


@pytest.mark.matrix(6, model=MODELS, target=SYSTEMS, optimise=OPTIMISE_MODES)
def test_public_model_on_other_systems(model, target, optimise, public_model, tmp_path):
    check_with_logits(public_model(model), tmp_path, target, optimise)


@pytest.mark.matrix(
    len(generated.NAMES),
    name=generated.NAMES,
    accelerator=ACCELERATORS,
    optimise=OPTIMISE_MODES,
)
def test_generated_model(name, accelerator, optimise, tmp_path):
    check(generated.write_model(name, tmp_path), tmp_path, Target(accelerator), optimise)


def find_smallest_limit(model, target, folder):
    output = folder / "refused.tflite"
    flags = [f"--target={target.accelerator}", *target.system_flags(), "--sram-limit=0"]
    message = run("carina", "compile", model, *flags, "-o", output, status=1).stderr
    assert not output.exists()
    assert "bytes are alive at the peak" in message
    return int(re.search(r"the smallest limit that it fits is (\d+) bytes", message)[1])


@pytest.mark.matrix(3, model=MODELS, optimise=OPTIMISE_MODES)
def test_the_smallest_limit_is_exact(model, optimise, public_model, tmp_path):
    path = public_model(model)
    smallest = find_smallest_limit(path, EMBEDDED, tmp_path)
    figures = check(path, tmp_path, EMBEDDED, optimise, f"--sram-limit={smallest}")
    assert figures["arena_bytes"] <= smallest

    kept = tmp_path / "kept.tflite"
    kept.write_text("an earlier result")
    flags = ["--target=ethos-u55-128", f"--optimise={optimise}", f"--sram-limit={smallest - 1}"]
    run("carina", "compile", path, *flags, "-o", kept, status=1)
    assert kept.read_text() == "an earlier result"


@pytest.mark.parametrize("model", MODELS)
def test_size_is_close_to_velas(model, public_model, tmp_path):
    ours = report(compile_with_carina(public_model(model), tmp_path, EMBEDDED, "Size"))
    theirs = report(compile_with_vela(public_model(model), tmp_path, EMBEDDED, "Size"))
    assert ours["arena_bytes"] <= 1.1 * theirs["arena_bytes"]
    assert ours["constant_bytes"] <= 1.03 * theirs["constant_bytes"]


@pytest.mark.parametrize(
    ("option", "name", "optimise", "figure"),
    [
        ("--no-cascades", "chain_of_inverted_residuals", "Size", "arena_bytes"),
        ("--no-overlap", "chain_of_inverted_residuals", "Size", "arena_bytes"),
        # These two need a model that waits for the flash.
        ("--no-double-buffering", "classifier", "Performance", "cycles"),
        ("--no-scale-promotion", "classifier", "Performance", "cycles"),
    ],
)
def test_each_technique_pays(option, name, optimise, figure, tmp_path):
    model = generated.write_model(name, tmp_path)
    # With SRAM to spare, a plan can avoid what these techniques cure.
    limit = f"--sram-limit={2 * find_smallest_limit(model, EMBEDDED, tmp_path)}"
    options = [limit] if figure == "cycles" else []
    with_it = check(model, tmp_path, EMBEDDED, optimise, *options)
    without = check(model, tmp_path, EMBEDDED, optimise, option, *options)
    assert with_it[figure] < without[figure]


@pytest.mark.matrix(
    4,
    name=("classifier", "chain_of_everything", "shared_weights", "pass_through", "fire"),
    accelerator=("ethos-u55-32", "ethos-u65-512"),
    optimise=OPTIMISE_MODES,
)
def test_every_route_gives_the_same_bytes(name, accelerator, optimise, tmp_path):
    model = generated.write_model(name, tmp_path)
    target = Target(accelerator)
    expected = compile_with_carina(model, tmp_path, target, optimise).read_bytes()
    assert compile_with_carina(model, tmp_path, target, optimise).read_bytes() == expected

    tosa = tmp_path / "tosa.mlir"
    run("carina-translate", "--import-tflite", model, "-o", tosa)
    assert compile_with_carina(tosa, tmp_path, target, optimise).read_bytes() == expected

    def emit(ir):
        run("carina-translate", "--emit-ethosu", ir, "-o", tmp_path / "emitted.tflite")
        return (tmp_path / "emitted.tflite").read_bytes()

    pipeline = f"--tosa-to-ethosu-pipeline=accelerator={accelerator} optimise={optimise}"
    run("carina-opt", tosa, pipeline, "-o", tmp_path / "whole.mlir")
    assert emit(tmp_path / "whole.mlir") == expected

    for form in ([], ["--emit-bytecode"]):
        ir = tosa
        for index, step in enumerate((f"npu-set-target=accelerator={accelerator}", *PASSES)):
            flag = "--" + step.format(optimise=f"optimise={optimise}")
            run("carina-opt", ir, flag, *form, "-o", ir := tmp_path / f"step_{index}")
        assert emit(ir) == expected


def test_each_explored_point_can_be_had(tmp_path):
    model = generated.write_model("chain_of_inverted_residuals", tmp_path)
    listing = run("carina", "compile", model, "--target=ethos-u55-128", "--explore").stdout
    rows = [line.replace(",", "").split() for line in listing.splitlines()[1:]]
    limits, cycles = [int(row[0]) for row in rows], [int(row[2]) for row in rows]
    assert len(rows) >= 3
    assert cycles == sorted(cycles, reverse=True)
    assert limits[-1] < 2 * 1024 * float(rows[-1][1])
    assert limits[0] == find_smallest_limit(model, EMBEDDED, tmp_path)
    for limit, expected in zip(limits, cycles, strict=True):
        figures = check(model, tmp_path, EMBEDDED, "Performance", f"--sram-limit={limit}")
        assert figures["cycles"] == expected
        assert figures["arena_bytes"] <= limit


def test_the_trace_has_every_operation(tmp_path):
    model = generated.write_model("classifier", tmp_path)
    compiled = compile_with_carina(model, tmp_path, EMBEDDED, "Performance")
    run("carina", "report", compiled, "--trace", tmp_path / "trace.json")
    spans = [e for e in json.loads((tmp_path / "trace.json").read_text()) if e["ph"] == "X"]
    figures = report(compiled)
    assert len(spans) == figures["kernel_operations"] + figures["dma_transfers"]
    end = max(span["ts"] + span["dur"] for span in spans)
    assert end == pytest.approx(1e6 * figures["cycles"] / figures["clock_hz"], rel=1e-3)


def describe_interface(model):
    objects = unpack(model)
    graph = objects.subgraphs[0]

    def describe(index):
        tensor = graph.tensors[index]
        quantisation = (tensor.quantization.scale.tolist(), tensor.quantization.zeroPoint.tolist())
        return tensor.name, tensor.type, tensor.shape.tolist(), quantisation

    return [[describe(index) for index in side] for side in (graph.inputs, graph.outputs)]


@pytest.mark.parametrize("name", ["several_outputs", "unused_input", "pass_through"])
def test_the_interface_is_kept(name, tmp_path):
    model = generated.write_model(name, tmp_path)
    compiled = compile_with_carina(model, tmp_path, EMBEDDED, "Size")
    assert describe_interface(compiled) == describe_interface(model)


def test_a_damaged_model_gets_a_message(tmp_path):
    whole = generated.build_model("classifier")
    damaged, output = tmp_path / "damaged.tflite", tmp_path / "out.tflite"
    rng = random.Random(0)
    refused = 0
    for attempt in range(200):
        content = bytearray(whole[: rng.randrange(len(whole))] if attempt < 20 else whole)
        for _ in range(3):
            content[rng.randrange(len(content))] = rng.choice((0, 1, 2, 127, 255))
        damaged.write_bytes(content)
        result = run(
            "carina", "compile", damaged, "--target=ethos-u55-128", "-o", output, status=None
        )
        assert result.returncode in (0, 1), result.stderr
        if result.returncode == 1:
            refused += 1
            assert "error: " in result.stderr
    assert refused >= 20


def test_mistakes_on_the_command_line(tmp_path):
    model = generated.write_model("classifier", tmp_path)
    output = tmp_path / "out.tflite"

    def refusal(*arguments, status):
        return run("carina", "compile", *arguments, status=status).stderr

    flags = ("--target=ethos-u55-128", "-o", output)
    assert "ethos-u65-512" in refusal(model, "--target=ethos-u99", "-o", output, status=2)
    assert "would overwrite" in refusal(model, "--target=ethos-u55-128", "-o", model, status=2)
    assert "sram-limit" in refusal(model, *flags, "--sram-limit=-1", status=2)
    assert "Shared_Sram" in refusal(model, *flags, "--memory-mode=Shared", status=1)
    assert "missing.tflite" in refusal(tmp_path / "missing.tflite", *flags, status=1)
    assert "-o FILE" in refusal(model, "--target=ethos-u55-128", status=2)
    assert not output.exists()
    compiled = compile_with_carina(model, tmp_path, EMBEDDED, "Size")
    assert "compiled" in refusal(compiled, *flags, status=1)
