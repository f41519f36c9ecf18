"""Compiles models with Carina and with Vela, and measures both files with `carina report`.

Each figure of Carina's is followed by Vela's and by their ratio. Without a target or a mode, it
runs the standard comparisons and holds them against the goals. --random, --scale, --census and
--opencl are other benchmarks, each with a --help of its own.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from benchmarks import goals
from benchmarks.goals import Comparison
from benchmarks.measuring import LEGEND, compare_compilers
from carina_testing import calibration, executorch, tools, weights
from carina_testing.comparison import Metric, Row, format_table
from carina_testing.tools import Target

GENERATED_MODELS = (
    "classifier",
    "residual_blocks",
    "squeeze_and_excite",
    "fc_large",
    "chain_of_convs",
    "chain_of_inverted_residuals",
)
ENCODER = (Metric("bytes", "Bytes"), Metric("rate", "M weights/s", 1e6, 1))


def compare_encoders(model: Path, accelerator: str, repeats: int) -> Row:
    layers = list(weights.read_weights(model))
    count = sum(layer.values.size for layer in layers)
    figures = []
    for encode in (weights.encode_with_carina, weights.encode_with_vela):
        runs = [encode(accelerator, layers) for _ in range(repeats)]
        seconds = min(sum(layer.cpu_seconds for layer in run) for run in runs)
        figures.append({"bytes": sum(layer.size for layer in runs[0]), "rate": count / seconds})
    return Row(model.stem, figures[0], figures[1])


def find_model(name: str) -> Path:
    if name in executorch.TRANSFORMERS:
        return executorch.export(name)
    if name.endswith((".tflite", ".tosa")):
        paths = [Path(name)]
    else:
        paths = [tools.public_model(name, kind) for kind in ("zoo", "int16", "int8")]
    for path in paths:
        if path.is_file():
            return path
    raise FileNotFoundError(f"there is no model {paths[-1]}")


def find_models(names: Sequence[str]) -> list[Path]:
    if not names and tools.models_dir() is None:
        # Only here, because it loads TensorFlow.
        from carina_testing import generated

        folder = tools.build_dir() / "benchmark"
        return [generated.write_model(name, folder) for name in GENERATED_MODELS]
    return [find_model(name) for name in names or goals.MODELS]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run-benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        help=".tflite or .tosa files, or names of public models (default: the public models in "
        "CARINA_MODELS, or else generated ones)",
    )
    add(
        "--only",
        action="append",
        choices=goals.STANDARD,
        help="run this group of the standard comparisons (default: all, and the last only where "
        "run-tests --torch has installed ExecuTorch)",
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
    if options.target or target.system_flags() or options.optimise or options.match_sram:
        return [
            Comparison(mode, target, mode, goals.ALL_TABLES, matches_sram=options.match_sram)
            for mode in ([options.optimise] if options.optimise else tools.OPTIMISE_MODES)
        ]
    has_own_models = options.models or tools.models_dir() is None
    if options.only:
        chosen = [each for group in options.only for each in goals.STANDARD[group]]
        return [each for each in chosen if not (each.models and options.models)]
    return [
        each
        for group in goals.STANDARD.values()
        for each in group
        if not (each.models and has_own_models)
        and (each not in goals.EXECUTORCH or executorch.find_python())
    ]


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

    heading = "### " * options.markdown
    results: dict[Comparison, list[Row]] = {}
    for comparison in choose_comparisons(options, target):
        if all(earlier.title != comparison.title for earlier in results):
            print(f"\n{heading}{comparison.title}")
        print(f"\n{' '.join(comparison.flags())}", flush=True)
        chosen = find_models(comparison.models) if comparison.models else models
        rows = [compare_compilers(model, comparison, options.repeats) for model in chosen]
        if not options.models:
            rows = [replace(row, is_counted=row.name not in comparison.uncounted) for row in rows]
        for metrics in comparison.tables:
            print(f"\n{format_table(metrics, rows, options.markdown)}")
        results[comparison] = rows
    print(f"\n{LEGEND}")
    if any(goal.comparison in results for goal in goals.GOALS):
        print(f"\n{heading}Goals\n\n{goals.format_goals(results, options.markdown)}")


if __name__ == "__main__":
    try:
        run_benchmark(parse_options())
    except (tools.CommandError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
