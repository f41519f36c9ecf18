"""Runs the reference model of the TOSA specification."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carina_testing import tools
from carina_testing.reference import Array


def run_tosa_reference(function: Path, inputs: Sequence[Array], num_outputs: int) -> list[Array]:
    """The outputs of a TOSA function in text form. Files go into a folder beside it."""
    programs, folder = Path(sys.executable).parent, function.with_suffix(".reference")
    folder.mkdir(exist_ok=True)
    tools.run_command(programs / "tosa-translate", "--serialize", function, "-o", folder / "f.tosa")
    sources = [f"TosaInput_{index}" for index in range(len(inputs))]
    targets = [f"TosaOutput_{index}" for index in range(num_outputs)]
    for name, value in zip(sources, inputs, strict=True):
        np.save(folder / f"{name}.npy", value)
    flags = [f"--tosa_file={folder}/f.tosa", f"--flatbuffer_dir={folder}", f"--output_dir={folder}"]
    for role, names in [("ifm", sources), ("ofm", targets)]:
        files = [f"{name}.npy" for name in names]
        flags += [f"--{role}_name={','.join(names)}", f"--{role}_file={','.join(files)}"]
    tools.run_command(programs / "tosa_reference_model", *flags)
    return [np.load(folder / f"{name}.npy") for name in targets]
