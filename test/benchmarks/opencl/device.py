"""Checks and times networks on the OpenCL device at hand, and prints a table in Markdown.

For a phone or a board that cannot build Carina, --export writes the packages, their inputs and a
shell script that needs only carina-run. --import then checks what that wrote, and prints the table.
"""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.opencl import networks
from benchmarks.opencl.common import print_rows
from benchmarks.opencl.models import get_error
from carina_testing import packages, reference, tools

NETWORKS = {
    each.__name__: each for each in (networks.mobilenet_v2, networks.resnet50, networks.minilm)
}
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "fp16-sums": 1e-2}


def export(options: argparse.Namespace, folder: Path) -> None:
    lines = ["#!/bin/sh", 'cd "$(dirname "$0")" || exit']
    for name in options.models or NETWORKS:
        model = Path(name)
        if name in NETWORKS:
            model = networks.write_model(NETWORKS[name], tools.build_dir() / "benchmark")
        inputs = reference.random_inputs(model)
        expected = reference.invoke(reference.load(model, use_xnnpack=name in NETWORKS), inputs)
        for precision in TOLERANCES if inputs[0].dtype.kind == "f" else ["fp32"]:
            case = folder / f"{model.stem.removesuffix('_float')}.{precision}"
            case.mkdir(parents=True, exist_ok=True)
            flags = [f"--precision={precision}", "--device-class=gpu", f"--gpu={options.gpu}"]
            package = packages.compile_package(model, case, *flags).relative_to(folder)
            np.savez(case / "expected.npz", *expected)
            words = [
                "bench",
                f"./{package}",
                "--json",
                f"--device={options.device}",
                f"--output-dir={case.name}",
            ]
            for index, value in enumerate(inputs):
                np.save(case / f"input_{index}.npy", value)
                words.append(f"--input={case.name}/input_{index}.npy")
            figures = shlex.quote(f"{case.name}/figures.json")
            lines.append(f'"${{CARINA_RUN:-carina-run}}" {shlex.join(words)} > {figures}')
    (folder / "run.sh").write_text("\n".join([*lines, ""]))


def report(folder: Path) -> bool:
    """Whether every package ran and was right."""
    rows = [["Model", "Precision", "Plan", "Error", "First result ms", "Latency ms", "Fastest ms"]]
    devices, is_right = set(), True
    for case in sorted(path.parent for path in folder.glob("*/expected.npz")):
        precision, text = case.suffix[1:], (case / "figures.json").read_text()
        if not text:
            rows.append([case.stem, precision, "did not run", *"----"])
            is_right = False
            continue
        figures, (package,) = json.loads(text), case.glob("*.clpkg")
        plan = json.loads(tools.run("carina", "report", package, "--json").stdout)["plans"][
            figures["plan"]
        ]
        expected = list(np.load(case / "expected.npz").values())
        error = get_error(
            [np.load(case / f"output_{n}.npy") for n in range(len(expected))], expected
        )
        is_close = error <= (TOLERANCES[precision] if expected[0].dtype.kind == "f" else 0)
        is_right &= is_close
        devices.add(figures["device"])
        kind = " ".join([plan["family"] or "any", plan["tier"], *plan["extensions"]])
        times = (
            f"{figures[key]:.2f}" for key in ("first_result_ms", "latency_ms", "latency_min_ms")
        )
        rows.append(
            [case.stem, precision, kind, f"{error:.0e}" + " WRONG" * (not is_close), *times]
        )
    if len(rows) == 1:
        raise FileNotFoundError(f"{folder} holds nothing that --export has written")
    print(f"Carina on {', '.join(sorted(devices))}")
    print_rows(rows, markdown=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(prog="run-benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        help=f".tflite files, or some of {', '.join(NETWORKS)} (default: those)",
    )
    add("--device", required=True, help="gpu, cpu, a number or a part of a name")
    add(
        "--gpu", choices=["auto", *tools.GPU_FAMILIES], default="auto", help="as for carina compile"
    )
    add("--export", type=Path, metavar="FOLDER")
    add("--import", type=Path, metavar="FOLDER", dest="results")
    options = parser.parse_args()
    if options.export:
        export(options, options.export.resolve())
        return 0
    if options.results:
        return not report(options.results)
    with tempfile.TemporaryDirectory() as scratch:
        export(options, Path(scratch))
        settings = [
            f"CARINA_RUN={tools.program('carina-run')}",
            f"CARINA_CACHE_DIR={scratch}/cache",
        ]
        result = tools.run_command("env", *settings, "sh", f"{scratch}/run.sh", status=None)
        print(result.stderr, end="", file=sys.stderr)
        return not report(Path(scratch))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (tools.CommandError, FileNotFoundError, ValueError) as error:
        sys.exit(f"error: {error}")
