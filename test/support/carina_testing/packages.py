"""Compiles models for OpenCL and runs one plan of the package at a time."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carina_testing import tools
from carina_testing.reference import Array, random_array
from carina_testing.tools import Argument

POCL = {"OCL_ICD_VENDORS": "pocl.icd"}
OCLGRIND = {
    "OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
    # Every access then stays in the code. Oclgrind also misreads some optimised vector code.
    "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable -w",
    "OCLGRIND_DATA_RACES": "1",
    "OCLGRIND_UNIFORM_WRITES": "1",
    "OCLGRIND_CHECK_API": "1",
}


def find_intel() -> dict[str, Argument] | None:
    """Intel's runtime for CPUs, if `run-tests --intel` has installed it."""
    library = tools.build_dir() / "intel/lib/libintelocl.so"
    if not library.exists():
        return None
    # Its folder has an ICD loader of its own, and names no other driver.
    folder = library.parent
    return {"OCL_ICD_FILENAMES": library, "OCL_ICD_VENDORS": folder, "LD_LIBRARY_PATH": folder}


def mock_gpu(
    name: str, *extensions: str, over: Mapping[str, Argument] = POCL
) -> dict[str, Argument]:
    """Another driver under a GPU's name, with plain stand-ins for its dot products."""
    library = tools.build_dir() / "test/mock/libmock-opencl.so"
    settings = {"MOCK_NAME": name, "MOCK_EXTENSIONS": " ".join(extensions)}
    return {**over, **settings, "CARINA_OPENCL_LIBRARY": library}


@dataclass(frozen=True)
class Plan:
    device_class: str
    tier: str

    def compile_options(self) -> list[str]:
        return [f"--device-class={self.device_class}", f"--tiers={self.tier}"]

    def __str__(self) -> str:
        return f"{self.device_class}-{self.tier}"


FIRST, FASTEST = Plan("cpu", "generic"), Plan("cpu", "specialised")
PLANS = (FIRST, FASTEST, Plan("gpu", "generic"), Plan("gpu", "specialised"))


def compile_package(model: Path, folder: Path, *options: Argument) -> Path:
    package = folder / f"{model.stem}.clpkg"
    tools.run("carina", "compile", model, "--target=opencl", *options, "-o", package)
    return package


def random_inputs(package: Path) -> list[Array]:
    """Noise of the types that the package's report lists."""
    rng, report = np.random.default_rng(0), tools.run("carina", "report", package).stdout
    return [
        random_array(rng, dtype, [int(size) for size in re.findall(r"\d+", shape)])
        for dtype, shape in re.findall(r"^Input .*: (\w+)\[(.*)\]$", report, re.MULTILINE)
    ]


def run_plan(
    package: Path,
    inputs: Sequence[Array],
    plan: Plan,
    driver: Mapping[str, Argument] = POCL,
    steps: int | None = None,
    *,
    use_cache: bool = False,
    launcher: Sequence[Argument] = (),
) -> list[Array]:
    """The outputs. The arena first holds NaN, or noise for an integer model.

    Whatever the driver prints is an error: Oclgrind reports a fault only in that way. So is a plan
    that gives way to the next.
    """
    folder = Path(tempfile.mkdtemp(prefix=f"{plan}-", dir=package.parent))
    fill = "nan" if any(value.dtype.kind == "f" for value in inputs) else "noise"
    flags: list[Argument] = [
        f"--device-class={plan.device_class}",
        f"--tier={plan.tier}",
        f"--fill={fill}",
    ]
    if steps:
        flags.append(f"--steps={steps}")
    for index, value in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", value)
        flags += ["--input", folder / f"input_{index}.npy"]
    settings = [f"{name}={value}" for name, value in driver.items()]
    # Writing our cache can take as long as building, which only pays over many models.
    if not use_cache:
        flags.append("--no-cache")
    command = [tools.program("carina-run"), package, *flags, "--verbose", "--output-dir", folder]
    printed = tools.run_command("env", *settings, *launcher, *command).stderr
    if messages := re.sub(
        r"(?m)^(note: (?!a plan cannot)|=== Rusticl warning: Patched).*\n", "", printed
    ):
        raise tools.CommandError(f"the {plan} plan of {package} printed:\n{messages[:4000]}")
    return [np.load(folder / f"output_{n}.npy") for n in range(len(list(folder.glob("output_*"))))]
