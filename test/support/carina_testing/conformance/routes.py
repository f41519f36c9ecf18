"""Runs one conformance test by one route, and says why it fails."""

import json
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from carina_testing import tools
from carina_testing.conformance.suite import Case
from carina_testing.evidence import find_unsupported
from carina_testing.settings import classify
from carina_testing.tools import Argument, Target
from carina_testing.vela import vela_compilation

NPUS = ("ethos-u55-128", "ethos-u85-256")
DEFAULT_ROUTES = ("interpreter", "generic", "specialised", *NPUS)
ROUTES = (*DEFAULT_ROUTES[: -len(NPUS)], *tools.ACCELERATORS)
_REFUSED = "compile: "


class _RouteError(Exception):
    """A step has refused the test, or crashed."""


def _call(program: str, *arguments: Argument, prefix: str = "") -> None:
    result = tools.run(program, *arguments, status=None)
    if result.returncode:
        errors = re.findall(r"error: (?:\S+: )*(.*)", result.stderr)
        is_orderly = result.returncode == 1 and errors
        raise _RouteError(prefix + errors[0] if is_orderly else f"{program} crashes")


def _run(
    program: str, file: Path, inputs: Sequence[Path], folder: Path, *options: Argument
) -> list[Path]:
    flags = [f"--input={path}" for path in inputs]
    _call(program, "run", file, *flags, f"--output-dir={folder}", *options)
    return sorted(folder.glob("output_*.npy"))


def _follow(case: Case, route: str, folder: Path) -> list[Path]:
    if route == "interpreter":
        return _run("carina", case.model, case.inputs, folder)
    if route in tools.ACCELERATORS:
        file = folder / "model.tflite"
        _call("carina", "compile", case.model, f"--target={route}", "-o", file, prefix=_REFUSED)
        if kinds := find_unsupported(classify(file)):
            raise _RouteError(f"there is no evidence for {', '.join(sorted(kinds))}")
        return _run("carina", file, case.inputs, folder)
    file = folder / "model.clpkg"
    _call("carina", "compile", case.model, "--target=opencl", "--device-class=cpu", "-o", file)
    return _run("carina-run", file, case.inputs, folder, f"--tier={route}", "--fill=noise")


def find_fault(case: Case, route: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            return case.find_fault(_follow(case, route, Path(folder)))
        except _RouteError as failure:
            return str(failure)


def is_refusal(fault: str) -> bool:
    return fault.startswith(_REFUSED)


def _is_right(case: Case, archive: Path) -> bool:
    """Vela's archives have shapes of their own."""
    folder = archive.parent
    with np.load(archive) as content:
        shapes = content["input_shape"]
    if len(shapes) != len(case.inputs):
        return False
    inputs = [folder / path.name for path in case.inputs]
    try:
        for source, path, shape in zip(case.inputs, inputs, shapes, strict=True):
            np.save(path, np.load(source).reshape(shape))
        results = _run("carina", archive, inputs, folder)
        for path, reference in zip(results, case.references, strict=True):
            np.save(path, np.load(path).reshape(np.load(reference).shape))
    except (_RouteError, ValueError):
        return False
    return case.find_fault(results) is None


def ask_vela(cases: Sequence[Case], npu: str) -> None:
    """Writes into each test's `NPU.txt` what Vela makes of it, unless that is known."""
    cases = [case for case in cases if not (case.folder / f"{npu}.txt").exists()]
    with tempfile.TemporaryDirectory() as root:
        folders = [Path(root, str(index)) for index in range(len(cases))]
        commands = (
            vela_compilation(case.model, folder, Target(npu), "Size", "--output-format=raw").command
            for case, folder in zip(cases, folders, strict=True)
        )
        lines = "\n".join(json.dumps(list(map(str, command[3:]))) for command in commands)
        tools.run_command(sys.executable, "-m", "carina_testing.vela_batch", stdin=lines)
        for case, folder in zip(cases, folders, strict=True):
            archive = next(folder.glob("*.npz"), None)
            verdict = "right" if archive and _is_right(case, archive) else "wrong"
            (case.folder / f"{npu}.txt").write_text(verdict if archive else "refuses")
