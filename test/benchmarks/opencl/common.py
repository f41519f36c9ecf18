"""Starts the processes that are measured, and prints tables."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from carina_testing import packages, reference, tools
from carina_testing.comparison import format_columns
from carina_testing.tools import Argument

Figures = Mapping[str, Any]

ENVIRONMENT = {
    **packages.POCL,
    # tinygrad
    "DEV": "CL",
    "PARALLEL": "0",
    # OpenCV
    "OPENCV_OPENCL_DEVICE": ":CPU:",
    "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": "1",
}


def launch(cache: Path, *command: Argument, threads: int = 1) -> str:
    with tempfile.TemporaryDirectory() as empty:
        caches = {"POCL_CACHE_DIR": empty, "XDG_CACHE_HOME": cache, "CARINA_CACHE_DIR": cache}
        settings = [f"{name}={value}" for name, value in {**ENVIRONMENT, **caches}.items()]
        settings.append(f"POCL_MAX_PTHREAD_COUNT={threads}")
        return tools.run_command("env", *settings, *command).stdout


def bench(cache: Path, package: Path, *options: Argument, threads: int = 1) -> Figures:
    command = [tools.program("carina-run"), "bench", package, "--json", *options]
    return dict(json.loads(launch(cache, *command, threads=threads)))


def compile_checked(model: Path, folder: Path, *options: Argument) -> Path:
    """The CPU's specialised plan, whose results are TFLite's."""
    folder.mkdir()
    package = packages.compile_package(model, folder, *packages.FASTEST.compile_options(), *options)
    inputs = reference.random_inputs(model)
    outputs = packages.run_plan(package, inputs, packages.FASTEST)
    reference.assert_close(outputs, reference.run_reference(model, inputs))
    return package


def print_rows(rows: Sequence[Sequence[str]], markdown: bool) -> None:
    print(f"\n{format_columns([list(column) for column in zip(*rows, strict=True)], markdown)}")
