"""Runs the serialiser and the reference model of the TOSA specification."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from carina_testing import tools
from carina_testing.reference import Array

_PROGRAMS = Path(sys.executable).parent


def serialise_tosa(text: str) -> bytes:
    """The flatbuffer of a TOSA function. It is piped in, so that its locations hold no path."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "f.tosa")
        tools.run_command(_PROGRAMS / "tosa-translate", "--serialize", "-o", output, stdin=text)
        return output.read_bytes()


def run_tosa_flatbuffer(
    model: Path, inputs: Mapping[str, Array], outputs: Sequence[str], folder: Path
) -> list[Array]:
    """The outputs of these names. Arrays go into `folder`."""
    for name, value in inputs.items():
        np.save(folder / f"{name}.npy", value)
    flags = [f"--tosa_file={model}", f"--flatbuffer_dir={folder}", f"--output_dir={folder}"]
    for role, names in [("ifm", list(inputs)), ("ofm", outputs)]:
        files = [f"{name}.npy" for name in names]
        flags += [f"--{role}_name={','.join(names)}", f"--{role}_file={','.join(files)}"]
    tools.run_command(_PROGRAMS / "tosa_reference_model", *flags)
    return [np.load(folder / f"{name}.npy") for name in outputs]


def run_tosa_reference(function: Path, inputs: Sequence[Array], num_outputs: int) -> list[Array]:
    """The outputs of a TOSA function in text form. Files go into a folder beside it."""
    folder = function.with_suffix(".reference")
    folder.mkdir(exist_ok=True)
    (folder / "f.tosa").write_bytes(serialise_tosa(function.read_text()))
    sources = {f"TosaInput_{index}": value for index, value in enumerate(inputs)}
    targets = [f"TosaOutput_{index}" for index in range(num_outputs)]
    return run_tosa_flatbuffer(folder / "f.tosa", sources, targets, folder)
