"""Times networks of large layers beside XNNPACK."""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.opencl import networks
from benchmarks.opencl.common import bench, print_rows
from benchmarks.opencl.models import time_xnnpack
from carina_testing import packages, reference, tools

NETWORKS = (networks.resnet18, networks.minilm, networks.whisper_encoder)


def run(options: argparse.Namespace, folder: Path) -> None:
    rows = [["Network", "Latency", "XNNPACK", "Ratio"]]
    for network in NETWORKS:
        model = networks.write_model(network, tools.build_dir() / "benchmark")
        package = packages.compile_package(model, folder, *packages.FASTEST.compile_options())
        inputs = reference.random_inputs(model)
        # The reference kernels would take minutes.
        expected = reference.invoke(reference.load(model, use_xnnpack=True), inputs)
        reference.assert_close(packages.run_plan(package, inputs, packages.FASTEST), expected)
        rounds = []
        for _ in range(options.repeats):
            ours, theirs = bench(folder, package)["latency_cpu_ms"], time_xnnpack(model, inputs)
            rounds.append((ours, theirs, ours / theirs))
        rows.append(
            [network.__name__, *(f"{median(each):.2f}" for each in zip(*rounds, strict=True))]
        )
    print("\nNetworks of large layers, in float32; milliseconds of CPU time")
    print_rows(rows, options.markdown)
