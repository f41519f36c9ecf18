"""Checks the public models against TFLite's reference kernels, and times them beside XNNPACK."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.opencl.common import bench, print_rows
from benchmarks.opencl.memory import get_needed_bytes
from carina_testing import packages, reference, tools
from carina_testing.reference import Array


class Measurement(NamedTuple):
    error: float
    figures: list[float]
    """Our latency and XNNPACK's; then the ratios of those, of one thread to two, and of memory."""


def get_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The largest difference, as a share of its output's largest magnitude."""
    return max(
        float(np.abs(ours.astype(float) - theirs).max() / np.abs(theirs.astype(float)).max())
        for ours, theirs in zip(actual, expected, strict=True)
    )


def time_xnnpack(model: Path, inputs: Sequence[Array]) -> float:
    """Milliseconds of CPU time, with the copies in and out as in our own figure."""
    interpreter = reference.load(model, use_xnnpack=True)
    times, end = [], time.process_time() + 0.5
    while (start := time.process_time()) < end:
        reference.invoke(interpreter, inputs)
        times.append((time.process_time() - start) * 1e3)
    return median(times)


def measure(name: str, kind: str, repeats: int, folder: Path) -> Measurement:
    model = folder / f"{name}_{kind}.tflite"
    model.write_bytes(reference.without_softmax(tools.public_model(name, kind)))
    package = packages.compile_package(model, folder)
    inputs = reference.random_inputs(model)
    expected = reference.run_reference(model, inputs)
    errors = []
    for tier in ("generic", "specialised"):
        outputs = packages.run_plan(package, inputs, packages.Plan("cpu", tier))
        reference.assert_close(outputs, expected)
        errors.append(get_error(outputs, expected))

    rounds = []
    for _ in range(repeats):
        one, theirs = bench(folder, package), time_xnnpack(model, inputs)
        ours, two = one["latency_cpu_ms"], bench(folder, package, threads=2)
        rounds.append((ours, theirs, ours / theirs, one["latency_min_ms"] / two["latency_min_ms"]))
    memory = (one["arena_bytes"] + one["constant_bytes"]) / get_needed_bytes(model, folder)
    return Measurement(max(errors), [*map(median, zip(*rounds, strict=True)), memory])


def run(options: argparse.Namespace, folder: Path) -> None:
    if tools.models_dir() is None:
        print("\nThe public models are left out, because CARINA_MODELS is not set")
        return
    results = {
        f"{name}, {kind}": measure(name, kind, options.repeats, folder)
        for kind, names in [("float", tools.FLOAT_MODELS), ("int8", tools.MODELS)]
        for name in names
    }
    rows = [["Model", "Error", "Latency", "XNNPACK", "Ratio", "Two threads", "Memory"]]
    for name, (error, figures) in results.items():
        rows.append([name, f"{error:.0e}" if error else "0", *(f"{n:.2f}" for n in figures)])
    print("\nPublic models without their final softmax; milliseconds of CPU time")
    print_rows(rows, options.markdown)
