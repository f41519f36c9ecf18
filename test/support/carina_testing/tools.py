"""Finds and runs Carina's programs, and finds the public models."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SOURCE_DIR = Path(__file__).resolve().parents[3]

MODELS = ("kws", "resnet8", "vww", "anomaly", "person_detect", "mobilenet_v2")
FLOAT_MODELS = (
    "resnet8",
    "vww",
    "kws_hybrid",
    "mnist_lstm",
    "deeplabv3",
    "face_detection_f16",
    "palm_detection_f16",
    "prisma_unet_f16",
    "conformer",
)
OTHER_MODELS = (
    "int8/streaming_wakeword",
    "int8/mobilenet_v1_uint8",
    "int8/yolo_fastest",
    "int8/selfie_segmenter",
    "int8/presence_tiled",
    "int8/mnist_lstm",
    "int8/rnnoise",
    "int8/wakeword_stateful",
    "int16/ds_cnn_small",
)
# The values of --gpu, other than the default.
GPU_FAMILIES = tuple(
    re.findall(
        r'CARINA_GPU_FAMILY\(\w+, "(?!auto)([^"]+)"',
        (SOURCE_DIR / "include/carina/Dialect/CLGPU/IR/GPUFamilies.def").read_text(),
    )
)
# The Ethos-U65 has the registers of the U55.
U55_ACCELERATORS = (
    "ethos-u55-32",
    "ethos-u55-64",
    "ethos-u55-128",
    "ethos-u55-256",
    "ethos-u65-256",
    "ethos-u65-512",
)
U85_ACCELERATORS = tuple(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048))
ACCELERATORS = U55_ACCELERATORS + U85_ACCELERATORS
OPTIMISE_MODES = ("Size", "Performance")

Argument = str | int | Path


@dataclass(frozen=True)
class Target:
    """An accelerator and its memories. What is None is left to the compiler's default."""

    accelerator: str = "ethos-u55-128"
    system_config: str | None = None
    memory_mode: str | None = None

    def system_flags(self) -> list[str]:
        """The options that select the memories, which Carina and Vela spell alike."""
        options = {"--system-config": self.system_config, "--memory-mode": self.memory_mode}
        return [f"{option}={value}" for option, value in options.items() if value]


class CommandError(RuntimeError):
    """A program ended with another exit status than expected."""


def build_dir() -> Path:
    return Path(os.environ.get("CARINA_BUILD_DIR") or SOURCE_DIR / "build").resolve()


def cmake_setting(name: str) -> str:
    """A variable of the build's cache, or nothing if it is not set."""
    cache = (build_dir() / "CMakeCache.txt").read_text()
    return "".join(re.findall(rf"^{name}:\w+=(.*)", cache, re.MULTILINE))


def sanitizer_preload() -> str:
    """What another program must preload to use a sanitized build's libraries, or nothing."""
    return cmake_setting("CARINA_SANITIZER_PRELOAD")


def models_dir() -> Path | None:
    """The folder of public models, if CARINA_MODELS names one."""
    folder = os.environ.get("CARINA_MODELS")
    return Path(folder).resolve() if folder else None


def public_model(name: str, kind: str = "int8") -> Path:
    folder = models_dir()
    if folder is None:
        raise FileNotFoundError(f"{name} is a public model, and CARINA_MODELS is not set")
    return folder / kind / f"{name}.tflite"


def program(name: str) -> Path:
    path = build_dir() / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: build it, or set CARINA_BUILD_DIR")
    return path


def run_command(
    *command: Argument, status: int | None = 0, stdin: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command, which must exit with `status` unless that is None."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words, input=stdin, capture_output=True, text=True, errors="replace", check=False
    )
    if status is not None and result.returncode != status:
        raise CommandError(
            f"{shlex.join(words)} exited with {result.returncode}, not {status}\n"
            f"{result.stdout[-2000:]}{result.stderr[-4000:]}"
        )
    return result


def run(
    name: str, *arguments: Argument, status: int | None = 0, stdin: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs one of Carina's programs."""
    return run_command(program(name), *arguments, status=status, stdin=stdin)


def llvm_tool(name: str) -> Path:
    """A program of the LLVM installation that Carina was built with."""
    site = (build_dir() / "test/lit.site.cfg.py").read_text()
    return Path(re.findall(r'llvm_tools_dir = "(.*)"', site)[0], name)


def import_model(model: Path, folder: Path) -> Path:
    """Writes the TOSA of a TFLite model into `folder`."""
    path = folder / "imported.mlir"
    run("carina-translate", "--import-tflite", model, "-o", path)
    return path


def interpret(model: Path, inputs: Sequence[NDArray[Any]], folder: Path) -> list[NDArray[Any]]:
    """The outputs of `carina run`, whose files go into `folder`."""
    flags: list[Argument] = []
    folder.mkdir(exist_ok=True)
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        flags += ["--input", folder / f"input_{index}.npy"]
    results = folder / model.name.replace(".", "_")
    run("carina", "run", model, *flags, "--output-dir", results)
    return [np.load(results / f"output_{n}.npy") for n in range(len(list(results.iterdir())))]


@dataclass(frozen=True)
class Compilation:
    """A compiler's command line, and the file that it writes."""

    command: list[Argument]
    output: Path

    def run(self, *wrapper: Argument) -> Path:
        """`wrapper` goes in front of the command."""
        self.output.parent.mkdir(parents=True, exist_ok=True)
        run_command(*wrapper, *self.command)
        return self.output


def carina_compilation(
    model: Path, output_dir: Path, target: Target, optimise: str, *options: Argument
) -> Compilation:
    output = output_dir / f"{model.stem}_carina.tflite"
    flags = [f"--target={target.accelerator}", *target.system_flags(), f"--optimise={optimise}"]
    return Compilation(
        [program("carina"), "compile", model, *flags, *options, "-o", output], output
    )


def compile_with_carina(
    model: Path, output_dir: Path, target: Target, optimise: str, *options: Argument
) -> Path:
    """Compiles `model` and returns the file written."""
    return carina_compilation(model, output_dir, target, optimise, *options).run()
