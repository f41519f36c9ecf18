"""Proves the simulated Ethos-U85 on the streams of Vela 5.2.0."""

import json
import re

import numpy as np
import pytest

from carina_testing import generated, reference
from carina_testing.compiled import change, drop, edit_stream, report, run_file
from carina_testing.tools import MODELS, OPTIMISE_MODES, CommandError, Target, run
from carina_testing.tools import U85_ACCELERATORS as SIZES
from carina_testing.u85_cases import FAULTS, RIGHT, WRONG, write_case
from carina_testing.vela import compile_with_vela


def vela(model, accelerator, optimise="Performance", *options):
    is_raw = model.suffix == ".tosa"
    options += ("--output-format=raw",) * is_raw
    compiled = compile_with_vela(model, model.parent, Target(accelerator), optimise, *options)
    return compiled.with_suffix(".npz") if is_raw else compiled


def check(compiled, inputs, expected):
    is_raw = compiled.suffix == ".npz"
    # An archive has shapes of its own, and only the sizes of its types.
    if is_raw:
        shapes = np.load(compiled)["input_shape"]
        pairs = zip(inputs, shapes, strict=True)
        inputs = [value.view(f"i{value.itemsize}").reshape(shape) for value, shape in pairs]
    for ours, theirs in zip(run_file(compiled, inputs, compiled.parent), expected, strict=True):
        ours = ours.view(theirs.dtype).reshape(theirs.shape) if is_raw else ours
        np.testing.assert_array_equal(ours, theirs, strict=True)


def check_case(case, accelerator, folder):
    model, inputs, expected = write_case(case, folder)
    try:
        compiled = vela(model, accelerator)
    except CommandError:
        pytest.skip("Vela fails on it")
    if model.suffix == ".tflite" and b"ethos-u" not in compiled.read_bytes():
        pytest.skip("Vela leaves it on the CPU")
    check(compiled, inputs, expected)
    assert report(compiled)["cycles"] > 0


# Results


@pytest.mark.matrix(16, case=RIGHT, accelerator=SIZES)
def test_operator(case, accelerator, tmp_path):
    check_case(case, accelerator, tmp_path)


@pytest.mark.matrix(3, case=list(WRONG), accelerator=SIZES)
def test_operator_that_vela_gets_wrong(case, accelerator, tmp_path):
    with pytest.raises((AssertionError, CommandError), match=FAULTS[WRONG[case]][1]):
        check_case(case, accelerator, tmp_path)


def test_each_fault_has_a_case():
    assert set(WRONG.values()) == set(FAULTS)


@pytest.mark.matrix(
    2,
    model=(*MODELS, "mobilenet_v1_uint8", "yolo_fastest", "rnnoise"),
    accelerator=SIZES,
    optimise=OPTIMISE_MODES,
)
def test_public_model(model, accelerator, optimise, public_model, tmp_path):
    logits = tmp_path / "logits.tflite"
    logits.write_bytes(reference.without_softmax(public_model(model)))
    inputs = reference.random_inputs(logits)
    expected = reference.run_reference(logits, inputs)
    assert all(output.size == 1 or len(np.unique(output)) > 1 for output in expected)
    check(vela(logits, accelerator, optimise), inputs, expected)


# The commands, and corrupted streams


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return generated.write_model("chain_of_everything", tmp_path_factory.mktemp("legal"))


@pytest.fixture(scope="module")
def legal(source):
    """A stream with weight transfers, chains and dependent operations."""
    return vela(source, "ethos-u85-512")


def test_verify_compares_with_the_source(legal, source, tmp_path):
    assert (
        "simulated ethos-u85-512 and equals"
        in run("carina", "verify", legal, "--against", source).stdout
    )
    wrong = edit_stream(legal, tmp_path / "wrong.tflite", change("ACTIVATION_MAX", lambda _: 100))
    assert "differ" in run("carina", "verify", wrong, "--against", source, status=1).stderr


def test_report_has_every_form(legal, tmp_path):
    trace, page = tmp_path / "trace.json", tmp_path / "page.html"
    text = run("carina", "report", legal, f"--trace={trace}", f"--html={page}").stdout
    assert "ethos-u85-512, Ethos_U85_SYS_DRAM_Mid, Dedicated_Sram_384KB" in text
    figures = report(legal)
    assert 0 < figures["cycles"] == report(legal, "--unchecked")["cycles"]
    assert figures["cycles"] < figures["pessimistic_cycles"]
    events = [event for event in json.loads(trace.read_text()) if event["ph"] == "X"]
    assert len(events) == figures["kernel_operations"] + figures["dma_transfers"]
    assert any("in chain 0" in event["args"]["operation"] for event in events)
    assert "ethos-u85-512" in page.read_text()
    assert run("carina", "report", legal, f"--compare={legal}").stdout.count("ethos-u85-512") == 2


def test_report_follows_the_system(legal):
    cycles = [
        report(legal, "--system-config=Ethos_U85_SYS_DRAM_Mid", f"--memory-mode={mode}")["cycles"]
        for mode in ("Sram_Only", "Shared_Sram", "Dedicated_Sram")
    ]
    assert cycles[0] < cycles[1] < cycles[2]


def test_separate_regions(source, tmp_path):
    model = tmp_path / source.name
    model.write_bytes(source.read_bytes())
    options = "--separate-io-regions", "--cop-format=COP2"
    run("carina", "verify", vela(model, "ethos-u85-256", "Size", *options), "--against", source)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (drop("DMA_WAIT"), "missing DMA_WAIT"),
        (change("BLOCKDEP", lambda _: 7), "BLOCKDEP 7 is unsafe"),
        (change("OFM_BLK_HEIGHT_M1", lambda _: 127), "does not fit the"),
        (change("ACC_FORMAT", lambda _: 0), "no micro-block of 1x1"),
        (drop("ELEMENTWISE"), "chain"),
        (drop("DMA_START"), "never written"),
        (change("WEIGHT_LENGTH", lambda length: length - 16), "decoder 0 is invalid"),
    ],
)
def test_corrupted_stream(edit, cause, legal, tmp_path):
    result = run("carina", "verify", edit_stream(legal, tmp_path / "bad.tflite", edit), status=1)
    assert re.search(rf"command \d+ \(\w+\): .*{cause}", result.stderr)
