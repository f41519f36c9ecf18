"""Measures how CPU time and peak memory grow with the size of a model, and Vela's beside them."""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from carina_testing import large, tools
from carina_testing.comparison import format_columns
from carina_testing.tools import Argument, Target
from carina_testing.vela import vela_compilation

MODELS = (
    *(f"{shape}_{n}" for shape in ("chain", "residual", "wide") for n in (200, 2000, 20000)),
    "images_2000",
    "heavy_50",
)
BESIDE_VELA = ("chain_200", "chain_2000", "images_2000", "heavy_50")
TARGET = Target("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram")


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes:,.0f} MiB"


def measure(command: Sequence[Argument], folder: Path) -> Cost:
    """The time is that of all threads, in the program and in the kernel."""
    usage = folder / "usage"
    tools.run_command("time", "--format=%U %S %M", f"--output={usage}", *command)
    user, system, kibibytes = map(float, usage.read_text().split())
    return Cost(user + system, kibibytes / 1024)


def measure_carina(model: Path, folder: Path) -> dict[str, Cost]:
    carina = tools.program("carina")
    costs = {}
    for mode in tools.OPTIMISE_MODES:
        compilation = tools.carina_compilation(model, folder, TARGET, mode)
        costs[mode] = measure(compilation.command, folder)
    commands: dict[str, list[Argument]] = {
        "OpenCL": ["compile", model, "--target=opencl", "-o", folder / "model.clpkg"],
        "verify": ["verify", compilation.output, "--against", model, "--runs=1"],
        "report": ["report", compilation.output, "--html", folder / "report.html"],
    }
    return costs | {name: measure([carina, *words], folder) for name, words in commands.items()}


def parse_model(name: str) -> tuple[str, int]:
    match = re.fullmatch(rf"({'|'.join(large.SHAPES)})_(\d+)", name)
    if not match or int(match[2]) < 4:
        raise argparse.ArgumentTypeError(f"'{name}' is no shape with 4 or more layers")
    return match[1], int(match[2])


def print_table(rows: Sequence[dict[str, str]], markdown: bool) -> None:
    if rows:
        columns = [[title, *(row[title] for row in rows)] for title in rows[0]]
        print(f"\n{format_columns(columns, markdown)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="run-benchmark --scale", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        type=parse_model,
        metavar="SHAPE_LAYERS",
        help=f"default: {' '.join(MODELS)}",
    )
    add("--scale", action="store_true", help=argparse.SUPPRESS)
    add("--markdown", action="store_true", help="print the tables in Markdown")
    options = parser.parse_args()

    print(f"Carina beside Vela {version('ethos-u-vela')}")
    own, compared = [], []
    for shape, layers in options.models or map(parse_model, MODELS):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            model = large.write_model(shape, layers, folder)
            costs = measure_carina(model, folder)
            own.append({"Model": model.stem} | {key: str(cost) for key, cost in costs.items()})
            for mode in tools.OPTIMISE_MODES if model.stem in BESIDE_VELA else ():
                vela = measure(vela_compilation(model, folder, TARGET, mode).command, folder)
                compared.append(
                    {
                        "Model": f"{model.stem}, {mode}",
                        "Carina": str(costs[mode]),
                        "Vela": str(vela),
                        "Time ratio": f"{costs[mode].seconds / vela.seconds:.3f}",
                    }
                )
    print_table(own, options.markdown)
    print_table(compared, options.markdown)


if __name__ == "__main__":
    try:
        main()
    except (tools.CommandError, FileNotFoundError) as error:
        sys.exit(f"error: {error}")
