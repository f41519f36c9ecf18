"""Measures a compilation and the file that it writes, alike for Carina and for Vela."""

import json
import resource
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.floors import FLOORS, find_floors
from benchmarks.goals import GRANTED, KIB, SECONDS, Comparison
from carina_testing import tools
from carina_testing.comparison import Row
from carina_testing.tools import Compilation, Target
from carina_testing.vela import vela_compilation

Report = dict[str, Any]

VELA_DOES_LESS, CARINA_DOES_LESS, ILLEGAL = "¹", "²", "³"
LEGEND = f"""\
{VELA_DOES_LESS} Vela leaves more operators to the CPU, and their time is not counted.
{CARINA_DOES_LESS} Carina does.
{ILLEGAL} Vela's stream breaks the simulator's rules."""


def read_report(file: Path, target: Target, is_peer: bool) -> Report:
    """`carina report`, and `is_legal`. Only a peer's file is timed if it breaks the rules."""
    command = ["report", str(file), "--json", *target.system_flags()]
    result = tools.run("carina", *command, status=None if is_peer else 0)
    is_legal = result.returncode == 0
    if not is_legal:
        result = tools.run("carina", *command, "--unchecked")
    return {**json.loads(result.stdout), "is_legal": is_legal}


def find_extra_cpu_operators(report: Report, other: Report) -> list[str]:
    """The kinds of operator that `report` leaves to the CPU more often than `other` does."""
    return sorted(Counter(report["cpu_operator_names"]) - Counter(other["cpu_operator_names"]))


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _measure(compilation: Compilation, target: Target, repeats: int, is_peer: bool) -> Report:
    """The report on the compiled file, the least CPU time and the most memory."""
    seconds, peaks = [], []
    # A child of this process would inherit its peak, so GNU time starts the compiler.
    usage = compilation.output.with_suffix(".peak")
    for _ in range(repeats):
        start = _children_seconds()
        compilation.run("time", "--format=%M", f"--output={usage}")
        seconds.append(_children_seconds() - start)
        peaks.append(int(usage.read_text()) * KIB)
    costs = {"compile_seconds": min(seconds), "compile_peak_bytes": max(peaks)}
    return read_report(compilation.output, target, is_peer) | costs


def compare_compilers(model: Path, comparison: Comparison, repeats: int) -> Row:
    target = comparison.target
    repeats = repeats if comparison.shows(SECONDS) else 1
    with tempfile.TemporaryDirectory() as folder:
        job = (model, Path(folder), target, comparison.optimise)

        def measure_carina(limit: int | None, repeats: int) -> Report:
            flags = [] if limit is None else [f"--sram-limit={limit}"]
            return _measure(tools.carina_compilation(*job, *flags), target, repeats, is_peer=False)

        vela = _measure(vela_compilation(*job), target, repeats, is_peer=True)
        limit = vela["sram_bytes"] if comparison.matches_sram else comparison.sram_limit
        carina = measure_carina(limit, repeats)
        if comparison.shows(GRANTED):
            try:
                granted = measure_carina(vela["sram_bytes"], 1)
            except tools.CommandError:
                # There is no ratio where Vela's SRAM is too little.
                if carina["sram_bytes"] <= vela["sram_bytes"]:
                    raise
                granted = {}
            for key in ("cycles", "pessimistic_cycles"):
                carina[f"granted_{key}"], vela[f"granted_{key}"] = granted.get(key, 0), vela[key]
    floors = find_floors(model) if model.suffix == ".tflite" else dict.fromkeys(FLOORS, 0.0)
    floors["mac_cycles"] = floors["source_macs"] / int(target.accelerator.rpartition("-")[2])
    marks = (
        VELA_DOES_LESS * bool(find_extra_cpu_operators(vela, carina))
        + CARINA_DOES_LESS * bool(find_extra_cpu_operators(carina, vela))
        + ILLEGAL * (not vela["is_legal"])
    )
    return Row(model.stem, carina | floors, vela, marks=marks)
