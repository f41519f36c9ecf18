"""Holds the timing model against published measurements, on streams that Vela makes."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from carina_testing import tools
from carina_testing.comparison import format_columns
from carina_testing.tools import Target
from carina_testing.vela import compile_with_vela

# Renesas gives both ports of its RA8P1 this share of the NPU's clock.
_RA8P1_CONFIG = """\
[System_Config.RA8P1]
core_clock=500e6
axi0_port=Sram
axi1_port=OffChipFlash
Sram_clock_scale=0.465
Sram_burst_length=32
Sram_read_latency=32
Sram_write_latency=32
OffChipFlash_clock_scale=0.465
OffChipFlash_burst_length=128
OffChipFlash_read_latency=64
OffChipFlash_write_latency=64

[Memory_Mode.Sram_Only]
const_mem_area=Axi0
arena_mem_area=Axi0
cache_mem_area=Axi0
"""
_KIT = Target("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram")
_RA8P1 = Target("ethos-u55-256", "RA8P1", "Sram_Only")


@dataclass(frozen=True)
class Measurement:
    model: str
    source: str
    target: Target
    cycles: int


# The NPU's counters in the logs of Arm's ML Embedded Evaluation Kit, and Renesas's results in
# MLPerf Tiny v1.4, which include the driver.
MEASUREMENTS = (
    Measurement("mobilenet_v2", "Arm's kit", _KIT, 7_345_741),
    Measurement("rnnoise", "Arm's kit", _KIT, 103_870),
    Measurement("kws", "EK-RA8P1", _RA8P1, 54_500),
    Measurement("vww", "EK-RA8P1", _RA8P1, 181_000),
    Measurement("resnet8", "EK-RA8P1", _RA8P1, 170_000),
    Measurement("anomaly", "EK-RA8P1", _RA8P1, 66_000),
)


def estimate(measurement: Measurement) -> int:
    target = measurement.target
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = []
        if target == _RA8P1:
            (folder / "ra8p1.ini").write_text(_RA8P1_CONFIG)
            options = [f"--config={folder / 'ra8p1.ini'}"]
        model = tools.public_model(measurement.model)
        compiled = compile_with_vela(model, folder, target, "Performance", *options)
        report = tools.run("carina", "report", compiled, "--json", *options, *target.system_flags())
    return int(json.loads(report.stdout)["cycles"])


def format_errors(markdown: bool) -> str:
    rows = [("Model", "Measured on", "Measured cycles", "Estimate", "Error")]
    for known in MEASUREMENTS:
        cycles = estimate(known)
        error = f"{cycles / known.cycles - 1:+.0%}"
        rows.append((known.model, known.source, f"{known.cycles:,}", f"{cycles:,}", error))
    return format_columns([list(column) for column in zip(*rows, strict=True)], markdown)
