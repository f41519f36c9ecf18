"""Runs Vela, the compiler that Carina is checked and measured against."""

import sys
from pathlib import Path

from carina_testing.tools import Argument, Compilation, Target


def _without_memory_plan(model: Path, output_dir: Path) -> Path:
    """Vela keeps a source model's memory plan, which does not fit the file that it writes."""
    data = model.read_bytes()
    if b"OfflineMemoryAllocation" not in data:
        return model
    copy = output_dir / "unplanned" / model.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_bytes(data.replace(b"OfflineMemoryAllocation", b"RetiredMemoryAllocation"))
    return copy


def vela_compilation(
    model: Path, output_dir: Path, target: Target, optimise: str, *options: Argument
) -> Compilation:
    model = _without_memory_plan(model, output_dir)
    flags = [
        f"--accelerator-config={target.accelerator}",
        *target.system_flags(),
        f"--optimise={optimise}",
        f"--output-dir={output_dir}",
    ]
    command: list[Argument] = [sys.executable, "-m", "ethosu.vela", model, *flags, *options]
    return Compilation(command, output_dir / f"{model.stem}_vela.tflite")


def compile_with_vela(
    model: Path, output_dir: Path, target: Target, optimise: str, *options: Argument
) -> Path:
    """Compiles `model` in a process of its own and returns the file written."""
    return vela_compilation(model, output_dir, target, optimise, *options).run()
