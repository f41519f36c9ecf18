"""Measures OpenCL packages on PoCL, with one thread.

start-up    cold and warm starts, beside tinygrad's and OpenCV's OpenCL
layers      single layers, beside the device's peak
transposed  the methods for transposed convolution, beside each other
large       ResNet-18 and two transformers, beside XNNPACK
models      the error of each public model against TFLite, its latency beside XNNPACK's,
            its gain from a second thread, and its memory
delegate    what LiteRT's delegate adds to a run, and how long closing a session takes
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.opencl import delegate, large, layers, models, start_up, transposed
from carina_testing import tools

PARTS = {
    "start-up": start_up.run,
    "layers": layers.run,
    "transposed": transposed.run,
    "large": large.run,
    "models": models.run,
    "delegate": delegate.run,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run-benchmark --opencl",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--opencl", action="store_true", help=argparse.SUPPRESS)
    add("--only", choices=PARTS, action="append", help="default: all parts")
    add("--model", type=Path, help="the float32 classifier that starts (default: a MobileNetV2)")
    add("--unseen", type=Path, help="the model that starts after it (default: a MobileNetV1)")
    add("--peers", nargs="*", choices=start_up.PEERS, default=start_up.PEERS, help="default: both")
    add("--repeats", type=int, default=3, help="rounds of which the median counts (default: 3)")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    for part in options.only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](options, Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except (tools.CommandError, FileNotFoundError, ValueError) as error:
        sys.exit(f"error: {error}")
