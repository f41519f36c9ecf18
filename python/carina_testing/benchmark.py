"""Compiles models with Carina and with Vela, and measures both files with `carina report`.

Each figure of Carina's is followed by Vela's and by their ratio. For the OpenCL back end, see
`run-benchmark --opencl --help`.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from carina_testing import tools, weights
from carina_testing.comparison import Figures, Metric, Row, format_table
from carina_testing.tools import Compilation, Target
from carina_testing.vela import vela_compilation

GENERATED_MODELS = (
    "classifier",
    "residual_blocks",
    "squeeze_and_excite",
    "fc_large",
    "chain_of_convs",
    "chain_of_inverted_residuals",
)

KIB = 1024
SIZES = (
    Metric("arena_bytes", "Arena KiB", KIB, 1),
    Metric("fast_scratch_bytes", "Fast scratch KiB", KIB, 1),
    Metric("constant_bytes", "Constants KiB", KIB, 1),
    Metric("file_bytes", "File KiB", KIB, 1),
)
TIMES = (
    Metric("cycles", "Cycles"),
    Metric("compile_seconds", "Compile ms", 1e-3),
    Metric("compile_peak_bytes", "Compile MiB", KIB * KIB),
)
ENCODER = (Metric("bytes", "Bytes"), Metric("rate", "M weights/s", 1e6, 1))


def measure(compilation: Compilation, target: Target, repeats: int) -> Figures:
    """The report on the compiled file, the least wall time and the most memory."""
    seconds, peaks = [], []
    # A child of this process would inherit its peak, so GNU time starts the compiler.
    usage = compilation.output.with_suffix(".peak")
    for _ in range(repeats):
        start = time.perf_counter()
        compilation.run("time", "--format=%M", f"--output={usage}")
        seconds.append(time.perf_counter() - start)
        peaks.append(int(usage.read_text()) * KIB)
    report = tools.run("carina", "report", compilation.output, "--json", *target.system_flags())
    costs = {"compile_seconds": min(seconds), "compile_peak_bytes": max(peaks)}
    return {**json.loads(report.stdout), **costs}


def compare_compilers(model: Path, target: Target, optimise: str, repeats: int) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        carina, vela = (
            measure(compilation(model, Path(folder), target, optimise), target, repeats)
            for compilation in (tools.carina_compilation, vela_compilation)
        )
    return Row(model.stem, carina, vela)


def compare_encoders(model: Path, accelerator: str, repeats: int) -> Row:
    layers = list(weights.read_weights(model))
    count = sum(layer.values.size for layer in layers)
    figures = []
    for encode in (weights.encode_with_carina, weights.encode_with_vela):
        runs = [encode(accelerator, layers) for _ in range(repeats)]
        seconds = min(sum(layer.cpu_seconds for layer in run) for run in runs)
        figures.append({"bytes": sum(layer.size for layer in runs[0]), "rate": count / seconds})
    return Row(model.stem, *figures)


def find_models(names: Sequence[str]) -> list[Path]:
    if not names and tools.models_dir() is None:
        # Only here, because it loads TensorFlow.
        from carina_testing import generated

        folder = tools.build_dir() / "benchmark"
        return [generated.write_model(name, folder) for name in GENERATED_MODELS]
    models = [
        Path(name) if name.endswith(".tflite") else tools.public_model(name)
        for name in names or tools.MODELS
    ]
    for model in models:
        if not model.is_file():
            raise FileNotFoundError(f"there is no model {model}")
    return models


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run-benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        help=".tflite files or names of public models (default: the public models in "
        "CARINA_MODELS, or else generated ones)",
    )
    add("--target", choices=tools.ACCELERATORS, default=Target.accelerator, help="the accelerator")
    add("--system-config", help="default: the accelerator's")
    add("--memory-mode", help="default: the accelerator's")
    add("--optimise", choices=tools.OPTIMISE_MODES, help="default: both")
    add("--repeats", type=int, default=3, help="runs of which the fastest counts (default: 3)")
    add("--weights", action="store_true", help="compare only the weight encoders")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def run_benchmark(options: argparse.Namespace) -> None:
    models = find_models(options.models)
    target = Target(options.target, options.system_config, options.memory_mode)
    setting = " ".join([target.accelerator, *target.system_flags()])
    print(f"Carina beside Vela {version('ethos-u-vela')} on {setting}")

    if options.weights:
        rows = [compare_encoders(model, target.accelerator, options.repeats) for model in models]
        print(f"\n{format_table(ENCODER, rows, options.markdown)}")
        return
    for optimise in [options.optimise] if options.optimise else tools.OPTIMISE_MODES:
        print(f"\n{'### ' * options.markdown}--optimise {optimise}", flush=True)
        rows = [compare_compilers(model, target, optimise, options.repeats) for model in models]
        for metrics in (SIZES, TIMES):
            print(f"\n{format_table(metrics, rows, options.markdown)}")


if __name__ == "__main__":
    try:
        run_benchmark(parse_options())
    except (tools.CommandError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
