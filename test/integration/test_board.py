"""The self-test on the simulator, and what `carina report` makes of its log."""

import configparser
import json
import re
from functools import reduce

import pytest

from carina_testing import generated, tools
from carina_testing.calibration import find_measurements
from carina_testing.compiled import report
from carina_testing.firmware import run_self_test, write_self_test
from carina_testing.operators import OperatorBuilder
from carina_testing.tools import run

NPU = "--target=ethos-u55-128"
TRUTH = {
    "Sram_clock_scale": 0.25,
    "Sram_read_latency": 60,
    "OffChipFlash_clock_scale": 0.05,
    "OffChipFlash_read_latency": 64,
}


def compile_model(model, *flags, name="npu.tflite"):
    run("carina", "compile", model, *flags, "-o", model.with_name(name))
    return model.with_name(name)


def read_log(compiled, text, *flags, status=0):
    log = compiled.with_name("console.log")
    log.write_bytes(text if isinstance(text, bytes) else text.encode())
    result = run("carina", "report", compiled, "--counters", log, "--json", *flags, status=status)
    return json.loads(result.stdout) if result.stdout else result.stderr


@pytest.fixture(scope="module")
def passed(tmp_path_factory):
    model = generated.write_model("classifier", tmp_path_factory.mktemp("board"))
    compiled = compile_model(model, NPU, "--debug-info")
    return compiled, run_self_test(write_self_test(compiled))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("branches", ["--target=ethos-u55-32", "--optimise=Size"]),
        ("squeeze_and_excite", ["--target=ethos-u85-256"]),
        ("classifier", ["--target=ethos-u65-512", "--ignore-ops=DEPTHWISE_CONV_2D"]),
        ("residual_blocks", [NPU, "--output-format=c", "--stream-input", "--stream-output"]),
        ("several_outputs", [NPU, "--cop-format=COP2", "--separate-io-regions"]),
    ],
)
def test_the_simulator_passes_and_counts_as_estimated(name, flags, tmp_path):
    model = generated.write_model(name, tmp_path)
    compiled = compile_model(model, *flags, name="net.c" if "--stream-input" in flags else "npu")
    result = read_log(compiled, run_self_test(write_self_test(compiled)))
    assert result["verdict"] == "The results are right."
    assert len(result["rows"]) > 3
    assert result["rows"][0]["estimated"]["cycles"] == report(compiled)["cycles"]
    for row in result["rows"]:
        assert row["measured"] == pytest.approx(row["estimated"], rel=0.01, abs=2)


@pytest.mark.parametrize("accelerator", ["ethos-u55-64", "ethos-u85-256"])
def test_velas_file_passes(accelerator, tmp_path):
    model = generated.write_model("classifier", tmp_path)
    flags = [f"--accelerator-config={accelerator}", f"--output-dir={tmp_path}"]
    tools.run_command("vela", model, *flags)
    (compiled,) = tmp_path.glob("*_vela.tflite")
    assert "end PASS" in run_self_test(write_self_test(compiled))


def test_the_first_wrong_layer_is_named(tmp_path):
    """The board's copy of one operator's biases is damaged, as by a bad flash cell."""
    m = OperatorBuilder()
    x = m.conv(m.conv(m.conv(m.input(1, 16, 16, 3), 16), 16), 4)
    (tmp_path / "model.tflite").write_bytes(m.finish(x))
    flags = ["--debug-info", "--no-double-buffering", "--no-scale-promotion"]
    compiled = compile_model(tmp_path / "model.tflite", NPU, *flags)
    places = re.findall(r" SCALE_BASE +(\d+)", run("carina", "disasm", compiled).stdout)
    source = write_self_test(compiled)
    head, constants, tail = re.split(r"(?<=constants\[\] = \{)([^}]*)", source.read_text())
    numbers = constants.split(",")
    numbers[int(places[1]) + 2] = str(int(numbers[int(places[1]) + 2]) ^ 0x10)
    source.write_text(head + ",".join(numbers) + tail)

    log = run_self_test(source)
    assert "end FAIL" in log
    result = read_log(compiled, log, f"--fit={tmp_path}/board.ini", status=1)
    assert "wrong, first in operator 1 (CONV_2D" in result["verdict"]
    assert not (tmp_path / "board.ini").exists()


def test_a_fit_finds_known_settings(tmp_path):
    truth, fitted = tmp_path / "truth.ini", tmp_path / "fitted.ini"
    lines = ["[System_Config.Truth]", "inherit=System_Config.Ethos_U55_High_End_Embedded"]
    truth.write_text("\n".join([*lines, *(f"{key}={value}" for key, value in TRUTH.items())]))
    real = [f"--config={truth}", "--system-config=Truth"]
    compiled = compile_model(generated.write_model("branches", tmp_path), NPU)
    log = run_self_test(write_self_test(compiled), " ".join(real))
    whole, *layers = read_log(compiled, log, f"--fit={fitted}")["rows"]
    assert whole["estimated"]["cycles"] < 0.8 * whole["measured"]["cycles"]
    for row in (whole, *layers):
        assert row["fitted"]["cycles"] == pytest.approx(row["measured"]["cycles"], rel=0.03)
    (parser := configparser.ConfigParser()).read(fitted)
    for key, value in TRUTH.items():
        if key.endswith("scale"):
            assert parser.getfloat("System_Config.Fitted", key) == pytest.approx(value, rel=0.1)

    # A model that the fit has not seen, compiled with its result.
    model = generated.write_model("chain_of_inverted_residuals", tmp_path)
    other = compile_model(model, NPU, f"--config={fitted}", "--system-config=Fitted")
    assert report(other)["cycles"] == pytest.approx(report(other, *real)["cycles"], rel=0.05)


def test_a_console_may_add_to_the_log(passed):
    compiled, log = passed
    expected, lines = read_log(compiled, log), log.splitlines()
    noisy = "".join(f"[00:00:01] \x1b[0m{line}\x1b[1m\r\nwifi: carina: up #1\n" for line in lines)
    restarted = "\n".join([*lines[:3], *lines, *lines[:2]])
    for text in (noisy, restarted, b"\0\xff" + log.encode(), log.encode("utf-16"), "".join(lines)):
        assert read_log(compiled, text) == expected


def test_a_later_failure_is_not_hidden(passed):
    compiled, log = passed

    def say(text):
        checksum = reduce(
            lambda sum, byte: (sum ^ byte) * 16777619 % 2**32, text.encode(), 2166136261
        )
        return f"carina: {text} #{checksum:08x}\n"

    begin = log.splitlines(keepends=True)[0]
    failed = begin + say("model wrong=1 cycles=5")
    assert read_log(compiled, log + failed, status=1)["is_wrong"]
    assert "driver failed" in read_log(
        compiled, log + begin + say("stop: the driver failed"), status=1
    )
    for text in (failed + log, log + say("begin version=1 test=1 layers=0") + say("end FAIL")):
        assert not read_log(compiled, text)["is_wrong"]


def test_a_damaged_log_is_read_as_far_as_it_is_whole(passed):
    compiled, log = passed
    layers = log.count("carina: layer")
    for text in (log[: log.rindex("cycles=") + 8], re.sub(r"(layer 1 .*cycles=)", r"\g<1>9", log)):
        result = read_log(compiled, text)
        assert f"it has {layers - 1} of {layers} layers" in result["verdict"]
        assert not result["is_whole"]


def test_a_useless_log_is_refused_by_cause(passed, tmp_path):
    compiled, log = passed
    for text, cause in [
        ("", "neither lines from"),
        (log.split("\n", 1)[1], "lacks the line 'carina: begin'"),
        (log[: log.index("axi0_read")], "'carina: model' is cut off"),
        ("INFO - NPU ACTIVE: 123", "a whole 'NPU ACTIVE:' line"),
    ]:
        assert cause in read_log(compiled, text, status=1)
    other = compile_model(generated.write_model("branches", tmp_path), NPU)
    assert "of another file" in read_log(other, log, status=1)


PUBLISHED = [
    known
    for known in find_measurements()
    if known.group in ("U55", "board") and known.entry["constants"] == "whole"
]


@pytest.mark.matrix(3, index=range(max(len(PUBLISHED), 1)))
def test_published_counters_are_fitted(index, tmp_path):
    """The system to start from is the default one, whatever the measurement was made on."""
    if not PUBLISHED:
        pytest.skip("no measurements beside CARINA_MODELS")
    known, compiled = PUBLISHED[index], tmp_path / "published.tflite"
    compiled.write_bytes(known.stream.read_bytes())
    log = f"INFO - NPU ACTIVE: {known.cycles} cycles\n"
    if beats := known.beats.get("axi1_read_beats"):
        log += f"INFO - NPU AXI1_RD_DATA_BEAT_RECEIVED: {beats} beats\n"
    (row,) = read_log(compiled, log, f"--fit={tmp_path}/board.ini")["rows"]
    assert row["measured"].get("axi1_read") == (beats or None)
    figures = report(compiled, f"--config={tmp_path}/board.ini", "--system-config=Fitted")

    assert figures["cycles"] == pytest.approx(known.cycles, rel=0.05)
