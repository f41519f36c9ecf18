"""Compiles models with Carina and with Vela, and measures both files with `carina report`.

Each figure of Carina's is followed by Vela's and by their ratio. Without a target or a mode, it
runs the standard comparisons. For the OpenCL back end, see `run-benchmark --opencl --help`,
and for very large models `run-benchmark --scale --help`.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.floors import find_floors
from carina_testing import calibration, tools, weights
from carina_testing.comparison import Figures, Metric, Row, format_columns, format_table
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

PUBLIC_MODELS = (
    "kws",
    "resnet8",
    "vww",
    "person_detect",
    "mobilenet_v2",
    "mobilenet_v1_uint8",
    "yolo_fastest",
    "presence_tiled",
    "ds_cnn_small",
)

KIB = 1024
ARENA = Metric("arena_bytes", "Arena KiB", KIB, 1)
SRAM = Metric("sram_bytes", "SRAM KiB", KIB, 1)
CYCLES = Metric("cycles", "Cycles")
FILE = Metric("file_bytes", "File KiB", KIB, 1)
CONSTANTS = Metric("constant_bytes", "Constants KiB", KIB, 1)
SECONDS = Metric("compile_seconds", "Compile ms", 1e-3)
PEAK = Metric("compile_peak_bytes", "Compile MiB", KIB * KIB)
INTERFACE = Metric("interface_bytes", "I/O KiB", KIB, 1, is_compared=False)
MAC_FLOOR = Metric("mac_cycles", "MAC floor", is_compared=False)
READ_FLOOR = Metric("constant_read_cycles", "Flash floor", is_compared=False)
ENTROPY = Metric("entropy_bytes", "Entropy KiB", KIB, 1, is_compared=False)
ENCODER = (Metric("bytes", "Bytes"), Metric("rate", "M weights/s", 1e6, 1))


@dataclass(frozen=True)
class Comparison:
    title: str
    target: Target
    optimise: str
    tables: Sequence[Sequence[Metric]]
    # What the summary shows of it.
    headlines: Sequence[Metric] = ()
    # Whether Carina gets the SRAM that Vela used as its limit.
    matches_sram: bool = False


U55 = Target("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram")
U65 = Target("ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB")
SPEED = [(CYCLES, MAC_FLOOR, READ_FLOOR, SRAM)]
STANDARD = (
    Comparison("Size", U55, "Size", [(ARENA, INTERFACE, CYCLES)], (ARENA, CYCLES)),
    Comparison("Performance in Vela's SRAM", U55, "Performance", SPEED, [CYCLES], True),
    Comparison("The same on Ethos-U65", U65, "Performance", SPEED, [CYCLES], True),
    Comparison(
        "Performance without a limit",
        U55,
        "Performance",
        [(FILE, ENTROPY, CONSTANTS), (CYCLES, ARENA), (SECONDS, PEAK)],
        (FILE, CYCLES, SECONDS, PEAK),
    ),
)


def measure(compilation: Compilation, target: Target, repeats: int, is_peer: bool) -> Figures:
    """The report on the compiled file, the least wall time and the most memory."""
    seconds, peaks = [], []
    # A child of this process would inherit its peak, so GNU time starts the compiler.
    usage = compilation.output.with_suffix(".peak")
    for _ in range(repeats):
        start = time.perf_counter()
        compilation.run("time", "--format=%M", f"--output={usage}")
        seconds.append(time.perf_counter() - start)
        peaks.append(int(usage.read_text()) * KIB)
    flags = ["--json", *target.system_flags(), *(["--unchecked"] if is_peer else [])]
    report = json.loads(tools.run("carina", "report", compilation.output, *flags).stdout)
    costs = {"compile_seconds": min(seconds), "compile_peak_bytes": max(peaks)}
    return {**report, **costs}


def compare_compilers(model: Path, comparison: Comparison, repeats: int) -> Row:
    target = comparison.target
    with tempfile.TemporaryDirectory() as folder:
        job = (model, Path(folder), target, comparison.optimise)
        vela = measure(vela_compilation(*job), target, repeats, is_peer=True)
        limit = [f"--sram-limit={vela['sram_bytes']}"] if comparison.matches_sram else []
        carina = measure(tools.carina_compilation(*job, *limit), target, repeats, is_peer=False)
    floors = find_floors(model)
    floors["mac_cycles"] = floors["source_macs"] / int(target.accelerator.rpartition("-")[2])
    return Row(model.stem, {**carina, **floors}, vela)


def compare_encoders(model: Path, accelerator: str, repeats: int) -> Row:
    layers = list(weights.read_weights(model))
    count = sum(layer.values.size for layer in layers)
    figures = []
    for encode in (weights.encode_with_carina, weights.encode_with_vela):
        runs = [encode(accelerator, layers) for _ in range(repeats)]
        seconds = min(sum(layer.cpu_seconds for layer in run) for run in runs)
        figures.append({"bytes": sum(layer.size for layer in runs[0]), "rate": count / seconds})
    return Row(model.stem, *figures)


def find_public_model(name: str) -> Path:
    wide = tools.public_model(name, "int16")
    return wide if wide.exists() else tools.public_model(name)


def find_models(names: Sequence[str]) -> list[Path]:
    if not names and tools.models_dir() is None:
        # Only here, because it loads TensorFlow.
        from carina_testing import generated

        folder = tools.build_dir() / "benchmark"
        return [generated.write_model(name, folder) for name in GENERATED_MODELS]
    models = [
        Path(name) if name.endswith(".tflite") else find_public_model(name)
        for name in names or PUBLIC_MODELS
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
    add("--target", choices=tools.ACCELERATORS, help=f"default: {Target.accelerator}")
    add("--system-config", help="default: the accelerator's")
    add("--memory-mode", help="default: the accelerator's")
    add("--optimise", choices=tools.OPTIMISE_MODES, help="default: both")
    add("--match-sram", action="store_true", help="limit Carina to the SRAM that Vela used")
    add("--timing", action="store_true", help="hold the timing model against published figures")
    add("--repeats", type=int, default=3, help="runs of which the fastest counts (default: 3)")
    add("--weights", action="store_true", help="compare only the weight encoders")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    return options


def choose_comparisons(options: argparse.Namespace, target: Target) -> Sequence[Comparison]:
    if not (options.target or target.system_flags() or options.optimise or options.match_sram):
        return STANDARD
    tables = [(ARENA, INTERFACE, SRAM), (FILE, ENTROPY, CONSTANTS), (CYCLES, SECONDS, PEAK)]
    return [
        Comparison(mode, target, mode, tables, matches_sram=options.match_sram)
        for mode in ([options.optimise] if options.optimise else tools.OPTIMISE_MODES)
    ]


def summarise(title: str, metric: Metric, rows: Sequence[Row]) -> list[str]:
    ratios = {row.name: ratio for row in rows if (ratio := row.ratio(metric))}
    name = f"{title}: {metric.title.removesuffix(' KiB')}"
    if len(ratios) < 2:
        return [name, *(f"{ratio:.3f}" for ratio in ratios.values() or [0]), "-"]
    ordered = sorted(ratios.values())
    worst = f"{max(ratios, key=ratios.__getitem__)} {ordered[-1]:.3f}"
    return [name, f"{median(ordered):.3f}", worst]


def run_benchmark(options: argparse.Namespace) -> None:
    print(f"Carina beside Vela {version('ethos-u-vela')}")
    if options.timing:
        print(f"\n{calibration.format_errors(options.markdown)}")
        return
    models = find_models(options.models)
    accelerator = options.target or Target.accelerator
    target = Target(accelerator, options.system_config, options.memory_mode)
    if options.weights:
        rows = [compare_encoders(model, accelerator, options.repeats) for model in models]
        print(f"\n{format_table(ENCODER, rows, options.markdown)}")
        return

    summary = [["Carina ÷ Vela", "Median", "Worst"]]
    for comparison in choose_comparisons(options, target):
        setting = " ".join([comparison.target.accelerator, *comparison.target.system_flags()])
        print(f"\n{'### ' * options.markdown}{comparison.title}\n\n{setting}", flush=True)
        is_timed = any(SECONDS in table for table in comparison.tables)
        repeats = options.repeats if is_timed else 1
        rows = [compare_compilers(model, comparison, repeats) for model in models]
        for metrics in comparison.tables:
            print(f"\n{format_table(metrics, rows, options.markdown)}")
        summary += [summarise(comparison.title, metric, rows) for metric in comparison.headlines]
    if len(summary) > 1:
        columns = [list(column) for column in zip(*summary, strict=True)]
        print(f"\n{format_columns(columns, options.markdown)}")


if __name__ == "__main__":
    try:
        run_benchmark(parse_options())
    except (tools.CommandError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
