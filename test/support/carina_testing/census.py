"""Counts the kinds of register setting that Carina emits and Vela does not.

Both compile the generated models, the TOSA cases, random networks, and those under CARINA_MODELS.
For the Ethos-U85, they also compile single operators.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from carina_testing import generated, tools, tosa_cases
from carina_testing.evidence import VELA_KINDS, find_unsupported
from carina_testing.random_networks.generator import generate
from carina_testing.settings import classify
from carina_testing.single_recipes import RECIPES
from carina_testing.tools import Target, carina_compilation
from carina_testing.tosa_reference import serialise_tosa
from carina_testing.vela import vela_compilation

TYPES = ("int8", "uint8", "int16")
RANDOM_NETWORKS = 300
TOSA_NAMES = tuple(
    name for name in tosa_cases.NAMES + tosa_cases.INT16_NAMES if not re.search(r"f(16|32)", name)
)
Setups = Sequence[tuple[Target, str]]
# Each pair has one weight decoder and several, both objectives and both places for SRAM. The first
# also has both products, and both ways of keeping tables.
SETUPS: dict[str, Setups] = {
    "u55": ((Target("ethos-u55-64"), "Size"), (Target("ethos-u65-512"), "Performance")),
    "u85": (
        (Target("ethos-u85-128", "Ethos_U85_SYS_DRAM_Mid", "Shared_Sram"), "Size"),
        (Target("ethos-u85-1024"), "Performance"),
    ),
}


def public_models() -> Iterator[Path]:
    """Those that are not in floats throughout, and not compiled already."""
    if folder := tools.models_dir():
        for kind in ("int8", "int16", "layers", "zoo"):
            yield from sorted(folder.glob(f"{kind}/*.tflite"))


def write_models(folder: Path, for_u85: bool) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    sources = {
        f"{name}-{kind}.tflite": generated.build_model(name, kind)
        for kind in TYPES
        for name in generated.NAMES
    }
    sources |= {f"random-{seed}.tflite": generate(seed, for_u85) for seed in range(RANDOM_NETWORKS)}
    for name, single in RECIPES.items() if for_u85 else ():
        if single.has_only_integers:
            sources[f"single-{name}.tflite"] = single.build()[0]
    for name in TOSA_NAMES:
        sources[f"{name}.tosa"] = serialise_tosa(tosa_cases.write_case(name, folder)[0].read_text())
    public = tools.models_dir()
    for text in sorted(public.glob("tosa/*.mlir")) if public else []:
        plain = tools.run("carina-translate", "--import-tosa", text).stdout
        generic = tools.run("carina-opt", "--mlir-print-op-generic", stdin=plain).stdout
        sources[f"tosa-{text.stem}.tosa"] = serialise_tosa(generic)
    for model in public_models():
        sources[f"{model.parent.name}-{model.name}"] = model.read_bytes()
    for name, content in sources.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in sources]


def try_vela(models: Sequence[Path], folder: Path, setups: Setups) -> dict[Path, Path]:
    """The files that it writes, each with its model."""
    lines, outputs = [], {}
    for target, optimise in setups:
        for model in models:
            options = ["--output-format=raw"] * (model.suffix == ".tosa")
            compilation = vela_compilation(
                model, folder / target.accelerator, target, optimise, *options
            )
            lines.append(json.dumps([str(word) for word in compilation.command[3:]]))
            outputs[compilation.output.with_suffix(".npz" if options else ".tflite")] = model
    tools.run_command(sys.executable, "-m", "carina_testing.vela_batch", stdin="\n".join(lines))
    return {file: model for file, model in outputs.items() if file.exists()}


def compile_with_vela(models: Sequence[Path], folder: Path, setups: Setups) -> list[Path]:
    """Vela has faults too, so only the files that give their model's results are kept."""
    files = try_vela(models, folder, setups)
    return [file for file, model in files.items() if _is_right(file, model)]


def _is_right(file: Path, model: Path) -> bool:
    arguments = ("verify", file, "--against", model, "--runs=1")
    return tools.run("carina", *arguments, status=None).returncode == 0


def compile_with_carina(models: Sequence[Path], folder: Path, setups: Setups) -> list[Path]:
    """What Carina refuses is left out, as it is for Vela."""
    files = []
    for target, optimise in setups:
        (folder / target.accelerator).mkdir(parents=True, exist_ok=True)
        for model in models:
            compilation = carina_compilation(model, folder / target.accelerator, target, optimise)
            if tools.run_command(*compilation.command, status=None).returncode == 0:
                files.append(compilation.output)
    return files


def count_kinds(files: Sequence[Path]) -> Counter[str]:
    """How many of the files have each kind."""
    return Counter(kind for file in files for kind in classify(file))


def main() -> int:
    parser = argparse.ArgumentParser(prog="run-benchmark --census", description=__doc__)
    parser.add_argument("--census", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--record", action="store_true", help="rewrite the list of Vela's kinds")
    parser.add_argument("--family", choices=SETUPS, default="u55", help="default: %(default)s")
    options = parser.parse_args()
    setups = SETUPS[options.family]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        models = write_models(folder / "models", options.family == "u85")
        their_files = compile_with_vela(models, folder / "vela", setups)
        our_files = compile_with_carina(models, folder / "carina", setups)
        theirs, ours = count_kinds(their_files), count_kinds(our_files)
    vela = f"Vela {version('ethos-u-vela')}"
    if options.record:
        header = f"# The kinds of setting in {vela}'s streams: run-benchmark --census --record"
        VELA_KINDS[options.family].write_text("\n".join([header, *sorted(theirs), ""]))
    print(f"{len(models)} models")
    print(f"{vela}: {len(theirs)} kinds in {len(their_files)} files")
    print(f"Carina: {len(ours)} kinds in {len(our_files)} files, and these beyond Vela's:")
    unsupported = find_unsupported(ours)
    for kind in sorted(set(ours) - set(theirs) | set(unsupported)):
        print(f"{ours[kind]:6}  {kind}{' (no evidence)' * (kind in unsupported)}")
    return int(bool(unsupported))


if __name__ == "__main__":
    sys.exit(main())
