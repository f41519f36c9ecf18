"""Runs a TFLite model on the interpreter or on a back end, for several inferences in a row."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carina_testing import packages
from carina_testing.compiled import report
from carina_testing.reference import Array, Model, random_inputs
from carina_testing.tools import run

FLOAT_ROUTES = ("interpreter", "opencl")
ROUTES = (*FLOAT_ROUTES, "npu")


def make_steps(model: Model, count: int = 3) -> list[Array]:
    runs = [random_inputs(model, seed) for seed in range(count)]
    return [np.stack(values) for values in zip(*runs, strict=True)]


def run_route(
    route: str,
    model: Model,
    inputs: Sequence[Array],
    folder: Path,
    *flags: str,
    on_cpu: Sequence[str] = (),
) -> list[Array]:
    """A file for the NPU must pass `verify`, and leave the CPU just the kinds `on_cpu`."""
    source, steps = folder / "source.tflite", len(inputs[0])
    source.write_bytes(model.read_bytes() if isinstance(model, Path) else model)
    if route == "opencl":
        package = packages.compile_package(source, folder, "--tiers=generic", *flags)
        return packages.run_plan(package, inputs, packages.FIRST, steps=steps)
    options: list[str | Path] = [source, *flags]
    if route == "npu":
        options = [compiled := folder / "compiled.tflite"]
        run("carina", "compile", source, "--target=ethos-u55-128", *flags, "-o", compiled)
        left = report(compiled)["cpu_operator_names"]
        assert set(left) == set(on_cpu), f"left to the CPU: {left}"
        shared = [flag for flag in flags if not flag.startswith("--ignore-ops")]
        run("carina", "verify", compiled, "--against", source, "--runs=1", *shared)
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        options.append(f"--input={folder}/input_{index}.npy")
    results = folder / route
    run("carina", "run", *options, f"--steps={steps}", "--output-dir", results)
    return [np.load(results / f"output_{n}.npy") for n in range(len(list(results.iterdir())))]
