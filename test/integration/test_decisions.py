"""Limits, boards and comparisons, as a CI job uses them."""

import json
import re

import pytest

from carina_testing import generated
from carina_testing.compiled import report
from carina_testing.operators import OperatorBuilder
from carina_testing.tools import SOURCE_DIR, run

NPU = "--target=ethos-u55-128"
BOARDS = re.findall(
    r"^\| `([a-z0-9-]+)` \| `(ethos-\S+)` \| (\d+) MHz",
    (SOURCE_DIR / "docs/systems.md").read_text(),
    re.MULTILINE,
)


@pytest.fixture
def model(tmp_path):
    return generated.write_model("chain_of_inverted_residuals", tmp_path)


def compile_model(model, *flags, name="npu.tflite", status=0):
    output = model.with_name(name)
    return output, run("carina", "compile", model, *flags, "-o", output, status=status)


def test_the_flash_limit_is_hard(model):
    flags = [NPU, "--optimise=Size"]
    size = compile_model(model, *flags)[0].stat().st_size
    same, result = compile_model(model, *flags, f"--flash-limit={size}")
    assert (same.stat().st_size, result.stderr) == (size, "")
    smaller, result = compile_model(model, *flags, f"--flash-limit={size - 1}")
    assert smaller.stat().st_size < size
    assert "compiled as with --no-cascades" in result.stderr

    absent, result = compile_model(model, *flags, "--flash-limit=1KiB", name="none", status=1)
    least = int(re.search(r"the smallest result takes (\d+) bytes of flash", result.stderr)[1])
    assert not absent.exists()
    assert compile_model(model, *flags, f"--flash-limit={least}")[0].stat().st_size == least
    compile_model(model, *flags, f"--flash-limit={least - 1}", status=1)


def test_both_limits_hold_together(model):
    figures = report(compile_model(model, NPU, "--optimise=Size")[0])
    limits = [f"--sram-limit={figures['arena_bytes']}", "--flash-limit=12KiB"]
    assert "bytes of flash" in compile_model(model, NPU, *limits, status=1)[1].stderr


def test_the_boards_are_as_the_manual_says(model):
    refusal = compile_model(model, "--board=other", status=2)[1].stderr
    assert ", ".join(name for name, _, _ in BOARDS) in refusal
    assert len(BOARDS) > 5
    for name, accelerator, clock in BOARDS:
        compiled, result = compile_model(model, f"--board={name}")
        figures = report(compiled)
        assert (figures["accelerator"], figures["clock_hz"]) == (accelerator, int(clock) * 10**6)
        assert result.stderr == ""


def test_options_go_before_the_board(model):
    flags = ["--board=Corstone-300", "--target=ethos-u55-32", "--memory-mode=Sram_Only"]
    for order in (flags, flags[::-1]):
        summary = compile_model(model, *order)[1].stdout
        assert summary.startswith("ethos-u55-32, Corstone_300, Sram_Only")


def test_growth_fails_a_job(model):
    small = compile_model(model, NPU, "--optimise=Size", name="small.tflite")[0]
    fast = compile_model(model, NPU)[0]

    def compare(new, old, limits, status):
        flags = ["--compare", old, f"--max-growth={limits}"]
        return run("carina", "report", new, *flags, status=status).stderr

    growth = report(fast)["arena_bytes"] - report(small)["arena_bytes"]
    compare(fast, fast, "0", 0)
    compare(fast, small, f"arena={growth}, file=0, Cycles=0 %", 0)
    assert re.findall(r"the (\w+) grew", compare(fast, small, f"arena={growth - 1}", 1)) == [
        "arena"
    ]
    assert re.findall(r"the (\w+) grew", compare(small, fast, "1%", 1)) == ["file", "cycles"]
    for unclear in ("5", "speed=1%", "arena=-1", "2,5%", ""):
        assert "takes a percentage" in compare(fast, small, unclear, 2)


def test_time_is_totalled_by_the_sources_types(tmp_path):
    m = OperatorBuilder()
    x = m.transpose(m.conv(m.conv(m.input(1, 12, 20, 8), 8), 8), 0, 2, 1, 3)
    (model := tmp_path / "model.tflite").write_bytes(m.finish(x))
    compiled, result = compile_model(model, NPU)
    assert re.search(r"Spent on +CONV_2D \(\d+%\), TRANSPOSE \(", result.stdout)
    assert "POOL" not in run("carina", "report", compiled).stdout
    flags = [NPU, "--json", f"--html={tmp_path}/page.html"]
    figures = json.loads(compile_model(model, *flags)[1].stdout)
    convolutions = [row["cycles"] for row in figures["operators"] if row["type"] == "CONV_2D"]
    assert len(convolutions) == 2
    assert figures["operator_types"][0]["cycles"] == pytest.approx(sum(convolutions), abs=1)


@pytest.mark.parametrize(("name", "dominates"), [("CONV_2D", True), ("SOFTMAX", False)])
def test_a_cpu_operator_that_dominates_is_named(name, dominates, tmp_path):
    model = generated.write_model("classifier", tmp_path)
    compiled, result = compile_model(model, NPU, f"--ignore-ops={name}")
    for text in (result.stdout, run("carina", "report", compiled).stdout):
        assert bool(re.search(f"{name}: about .* likely to dominate", text)) == dominates
