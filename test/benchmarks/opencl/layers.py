"""Compares single layers with the device's measured peak."""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.opencl.common import bench, compile_checked, print_rows
from carina_testing.float_builder import FloatBuilder, Value

Layer = Callable[[FloatBuilder], Value]

LAYERS: dict[str, Layer] = {
    "1x1, 28x28, 192 to 192": lambda m: m.conv(m.input(1, 28, 28, 192), 192, 1),
    "3x3, 56x56, 64 to 64": lambda m: m.conv(m.input(1, 56, 56, 64), 64, 3),
    "transposed 4x4, 32x32, 128 to 64": lambda m: m.transpose_conv(
        m.input(1, 32, 32, 128), 64, 4, 2
    ),
    "depthwise 3x3, 56x56, 144": lambda m: m.depthwise(m.input(1, 56, 56, 144)),
}


def measure(layer: Layer, repeats: int, folder: Path) -> list[str]:
    """The peak is the best of several runs, so a launch's fastest run is what it compares with."""
    m, model = FloatBuilder(), folder.with_suffix(".tflite")
    model.write_bytes(m.finish(layer(m)))
    package = compile_checked(model, folder)
    rounds = []
    for _ in range(repeats):
        figures = bench(folder.parent, package, "--profile")
        (launch,) = figures["launches"]
        speed, peak = launch["products"] * 2e-6 / launch["time_min_ms"], figures["peak_gflops"]
        rounds.append((launch["time_min_ms"], speed, peak, speed / peak))
    time, speed, peak, share = map(median, zip(*rounds, strict=True))
    return [f"{time:.2f}", f"{speed:.0f}", f"{peak:.0f}", f"{share:.0%}"]


def run(options: argparse.Namespace, folder: Path) -> None:
    rows = [["Layer", "Milliseconds", "GFLOP/s", "Peak", "Share"]]
    for index, (name, layer) in enumerate(LAYERS.items()):
        rows.append([name, *measure(layer, options.repeats, folder / str(index))])
    print("\nSingle layers in float32")
    print_rows(rows, options.markdown)
