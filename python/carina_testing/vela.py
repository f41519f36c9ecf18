"""Runs Vela, the compiler that Carina is checked and measured against."""

import sys
from pathlib import Path

from carina_testing.tools import Argument, Target, run_command


def compile_with_vela(
    model: Path, output_dir: Path, target: Target, optimise: str, *options: Argument
) -> Path:
    """Compiles `model` in a process of its own and returns the file written."""
    run_command(
        sys.executable,
        "-m",
        "ethosu.vela",
        model,
        f"--accelerator-config={target.accelerator}",
        *target.system_flags(),
        f"--optimise={optimise}",
        f"--output-dir={output_dir}",
        *options,
    )
    return output_dir / f"{model.stem}_vela.tflite"
