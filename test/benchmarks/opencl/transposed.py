"""Times the methods for transposed convolution, which share one kernel generator and tiler."""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.opencl.common import bench, compile_checked, print_rows
from carina_testing.float_builder import FloatBuilder

STRIDE = 2
# The window, the input's height and width, and the channels in and out.
LAYERS = ((4, 32, 128, 64), (3, 32, 128, 64), (2, 32, 128, 64), (4, 64, 64, 32), (3, 16, 256, 128))
METHODS = ("direct", "upsample", "gemm")


def measure(layer: tuple[int, int, int, int], repeats: int, folder: Path) -> list[str]:
    window, size, depth, channels = layer
    m = FloatBuilder()
    y = m.transpose_conv(m.input(1, size, size, depth), channels, window, STRIDE)
    folder.mkdir()
    model = folder / "layer.tflite"
    model.write_bytes(m.finish(y))
    methods = [method for method in METHODS if method != "gemm" or window == STRIDE]
    compiled = {
        method: compile_checked(model, folder / method, f"--transposed-method={method}")
        for method in methods
    }
    rounds = [
        {name: bench(folder, package)["latency_cpu_ms"] for name, package in compiled.items()}
        for _ in range(repeats)
    ]
    cells = [
        f"{median(times[method] for times in rounds):.2f}" if method in methods else "-"
        for method in METHODS
    ]
    ratio = median(times["upsample"] / times["direct"] for times in rounds)
    return [f"{window}x{window}, {size}x{size}, {depth} to {channels}", *cells, f"{ratio:.2f}"]


def run(options: argparse.Namespace, folder: Path) -> None:
    rows = [["Window, input, channels", *METHODS, "upsample / direct"]]
    rows += [measure(layer, options.repeats, folder / str(n)) for n, layer in enumerate(LAYERS)]
    print(f"\nTransposed convolution at stride {STRIDE}; milliseconds of CPU time")
    print_rows(rows, options.markdown)
