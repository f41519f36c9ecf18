"""Measures start-up and latency on PoCL, beside tinygrad's and OpenCV's OpenCL.

Every start is a new process, with one PoCL thread and PoCL's own cache empty. At a cold start the
program's cache is empty too. At a warm start it holds what the cold one left. Outputs are compared
with TFLite's.
"""

import argparse
import json
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.opencl import networks, to_onnx
from benchmarks.opencl.common import Figures, bench, launch, print_rows
from carina_testing import packages, reference, tools
from carina_testing.tools import Argument

HERE = Path(__file__).parent
PEERS = ("tinygrad", "opencv")
PEER_RUNS = 7
GPU = "--device-class=gpu"

Start = Callable[[Path], Figures]
"""Runs a process whose caches are in the given folder."""


class Workload:
    """A model, an input and TFLite's result, in the forms that each program reads."""

    def __init__(self, model: Path, folder: Path) -> None:
        self.model, self.folder = model, folder
        folder.mkdir()
        (self.input,) = reference.random_inputs(model)
        (self.expected,) = reference.run_reference(model, [self.input])
        self.package = packages.compile_package(model, folder)
        np.save(folder / "input.npy", self.input)

    def carina(self, cache: Path, *options: Argument) -> Figures:
        return bench(cache, self.package, "--input", self.folder / "input.npy", *options)

    def check_carina(self, cache: Path, *options: str) -> None:
        for tier in ("generic", "specialised"):
            files = [f"--input={self.folder}/input.npy", f"--output-dir={self.folder}"]
            launch(
                cache, tools.program("carina-run"), self.package, f"--tier={tier}", *files, *options
            )
            reference.assert_close([np.load(self.folder / "output_0.npy")], [self.expected])

    def peer(self, *command: Argument) -> Start:
        model, source, target = (self.folder / name for name in ("model.onnx", "in", "out"))
        to_onnx.convert(self.model, model)
        image, expected = to_onnx.to_nchw(self.input), to_onnx.to_nchw(self.expected).ravel()
        image.tofile(source)

        def start(cache: Path) -> Figures:
            printed = launch(cache, *command, model, source, target, PEER_RUNS, *image.shape)
            reference.assert_close([np.fromfile(target, np.float32)], [expected])
            return dict(json.loads(printed.splitlines()[-1]))

        return start


def build_opencv_peer(folder: Path) -> Path:
    program = folder / "opencv-peer"
    flags = ["-std=c++20", "-O1", "-isystem/usr/include/opencv4", "-lopencv_dnn", "-lopencv_core"]
    compiler = os.environ.get("CXX", "clang++-22")
    tools.run_command(compiler, HERE / "OpenCVPeer.cpp", *flags, "-o", program)
    return program


@dataclass
class Starts:
    """The figures of one kind of start, from each repeat."""

    repeats: list[Figures]

    def __getitem__(self, key: str) -> float:
        return float(median(figures[key] for figures in self.repeats))

    def show(self, name: str, decimals: int = 0) -> str:
        return f"{self[f'{name}_ms']:,.{decimals}f} ({self[f'{name}_cpu_ms']:,.{decimals}f})"

    def show_ratio(self, other: "Starts", decimals: int, name: str = "first_result") -> str:
        wall, cpu = (self[key] / other[key] for key in (f"{name}_ms", f"{name}_cpu_ms"))
        return f"{wall:.{decimals}f} ({cpu:.{decimals}f})"


Results = dict[tuple[str, str], Starts]


def measure(
    main: Workload, unseen: Workload, peers: Mapping[str, Start], repeats: int, folder: Path
) -> Results:
    results: Results = {}

    def record(program: str, kind: str, figures: Figures) -> None:
        print(f"{program}, {kind}: {figures['first_result_ms']:,.0f} ms", file=sys.stderr)
        results.setdefault((program, kind), Starts([])).repeats.append(figures)

    gpu_cache = folder / "cache-gpu"
    main.check_carina(gpu_cache, GPU)
    for repeat in range(repeats):
        for program, start in {"Carina": main.carina, **peers}.items():
            cache = folder / f"cache-{program}-{repeat}"
            cache.mkdir()
            for kind in ("cold", "warm"):
                record(program, kind, start(cache))
            if program == "Carina":
                record(program, "generic", main.carina(cache, "--tier=generic"))
                record(program, "unseen", unseen.carina(cache))
                for workload in (main, unseen):
                    workload.check_carina(cache)
                record(program, "gpu", main.carina(gpu_cache, GPU))
    return results


def print_results(results: Results, unseen: str, markdown: bool) -> None:
    devices = {figures["device"] for starts in results.values() for figures in starts.repeats}
    if len(devices) != 1:
        raise ValueError(f"the programs ran on different devices: {sorted(devices)}")
    print(f"On {devices.pop()}; milliseconds of wall time (and of CPU time)")

    ours = results["Carina", "cold"]
    rows = [["Program", "Cold start", "Warm start", "Latency", "Cold / Carina's", "Warm / cold"]]
    for program in dict.fromkeys(program for program, _ in results):
        cold, warm = results[program, "cold"], results[program, "warm"]
        ratios = [cold.show_ratio(ours, 1), warm.show_ratio(cold, 3)]
        name = f"{program} {cold.repeats[0]['version']}" if program == "OpenCV" else program
        starts = [cold.show("first_result"), warm.show("first_result")]
        rows.append([name, *starts, warm.show("latency", 1), *ratios])
    print_rows(rows, markdown)

    schedules = {
        "CPU schedule": results["Carina", "warm"],
        "GPU schedule": results["Carina", "gpu"],
    }
    peers = [program for program, kind in results if kind == "warm" and program != "Carina"]
    rows = [["Carina", "Latency", *(f"{peer} / Carina" for peer in peers)]]
    for title, own in schedules.items():
        ratios = [results[peer, "warm"].show_ratio(own, 1, "latency") for peer in peers]
        rows.append([title, own.show("latency", 1), *ratios])
    print_rows(rows, markdown)

    titles = {
        "cold": "Cold",
        "warm": "Warm",
        "generic": "Warm, generic kernels only",
        "unseen": f"{unseen}, never seen",
    }
    rows = [["Carina's start", "First result", "Compiled", "Ready", "Compiled later", "Latency"]]
    for kind, title in titles.items():
        starts_of_kind = results["Carina", kind]
        counts = (starts_of_kind[key] for key in ("kernels_compiled", "kernels_compiled_later"))
        before, later = (f"{count:.0f}" for count in counts)
        first, latency = starts_of_kind.show("first_result"), starts_of_kind.show("latency", 1)
        rows.append([title, first, before, f"{starts_of_kind['ready_ms']:,.0f}", later, latency])
    print_rows(rows, markdown)


def run(options: argparse.Namespace, folder: Path) -> None:
    generated = tools.build_dir() / "benchmark"
    model = options.model or networks.write_model(networks.mobilenet_v2, generated)
    other = options.unseen or networks.write_model(networks.mobilenet_v1, generated)
    main, unseen = Workload(model, folder / "main"), Workload(other, folder / "unseen")
    peers = {}
    if "tinygrad" in options.peers:
        script = HERE / "tinygrad_peer.py"
        peers[f"tinygrad {version('tinygrad')}"] = main.peer(sys.executable, script)
    if "opencv" in options.peers:
        peers["OpenCV"] = main.peer(build_opencv_peer(folder))
    results = measure(main, unseen, peers, options.repeats, folder)
    print(f"\nStart-up of {model.stem}")
    print_results(results, other.stem, options.markdown)
