"""Checks the public models against TFLite's reference kernels, and times them beside XNNPACK."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np

from carina_testing import packages, reference, tools
from carina_testing.opencl_benchmark.common import bench, print_rows
from carina_testing.reference import Array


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


def measure(name: str, kind: str, repeats: int, folder: Path) -> list[str]:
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

    rounds = [(bench(folder, package), time_xnnpack(model, inputs)) for _ in range(repeats)]
    ours = [figures["latency_cpu_ms"] for figures, _ in rounds]
    theirs = [latency for _, latency in rounds]
    cells = [f"{median(times):.2f}" for times in (ours, theirs, np.divide(ours, theirs))]
    return [f"{name}, {kind}", f"{max(errors):.0e}" if any(errors) else "0", *cells]


def run(options: argparse.Namespace, folder: Path) -> None:
    if tools.models_dir() is None:
        print("\nThe public models are left out, because CARINA_MODELS is not set")
        return
    rows = [["Model", "Error", "Latency", "XNNPACK", "Ratio"]]
    for kind, names in [("float", tools.FLOAT_MODELS), ("int8", tools.MODELS)]:
        rows += [measure(name, kind, options.repeats, folder) for name in names]
    print("\nPublic models without their final softmax; milliseconds of CPU time")
    print_rows(rows, options.markdown)
