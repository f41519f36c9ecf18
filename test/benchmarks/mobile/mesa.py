"""Puts kernels through Mesa's compilers, over a mock of the kernel driver that runs nothing."""

import gzip
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from carina_testing import tools

# A run that is stopped loses no more kernels than these.
BATCH = 20


@dataclass(frozen=True)
class Gpu:
    name: str
    family: str
    identifier: str
    # Published peaks, where time is estimated: fp32 multiply-adds and bytes in a second.
    peaks: tuple[float, float] | None = None

    @property
    def wave(self) -> int:
        return 16 if self.family == "mali" else 64


GPUS = {
    "g52": Gpu("Mali-G52", "mali", "7212"),
    "g610": Gpu("Mali-G610", "mali", "a867", peaks=(235e9, 27e9)),
    "g720": Gpu("Mali-G720", "mali", "c800:4"),
    "660": Gpu("Adreno 660", "adreno", "660"),
    # The peaks are those of the Adreno 730.
    "740": Gpu("Adreno 740", "adreno", "740", peaks=(835e9, 38e9)),
    "830": Gpu("Adreno 830", "adreno", "830"),
}


def folder() -> Path:
    return Path(os.environ["CARINA_CACHE_HOME"]) / "mesa"


def native_command(driver: str) -> list[str]:
    """What starts a program on one of the native build's drivers, from within `folder()`."""
    libraries = folder() / "amd64/usr/lib/x86_64-linux-gnu"
    settings = [f"RUSTICL_ENABLE={driver}", "OCL_ICD_VENDORS=libRusticlOpenCL.so.1"]
    loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
    return ["env", *settings, *loader]


def _probe_command(gpu: Gpu) -> list[str]:
    if gpu.family == "adreno":
        settings = [f"FD_GPU_ID={gpu.identifier}", "IR3_SHADER_DEBUG=cs"]
        shim = ["--preload", "libfreedreno_noop_drm_shim.so"]
        return ["env", *settings, *native_command("freedreno"), *shim, "amd64/probe"]
    return [
        *("env", f"PAN_GPU_ID={gpu.identifier}", "BIFROST_MESA_DEBUG=shaders,shaderdb,internal"),
        *("RUSTICL_ENABLE=panfrost", "OCL_ICD_VENDORS=libRusticlOpenCL.so.1"),
        *("qemu/usr/bin/qemu-aarch64-static", "-cpu", "cortex-a72", "-L", f"{folder()}/arm64"),
        *("-E", "LD_PRELOAD=libpanfrost_noop_drm_shim.so", "arm64/probe"),
    ]


def _listing_path(gpu: Gpu, source: str) -> Path:
    digest = hashlib.sha256(f"{gpu.identifier} {source}".encode()).hexdigest()
    return folder() / "listings" / f"{digest}.gz"


def _prepare(gpu: Gpu, source: str) -> str:
    """The mock of a Mali cannot export the tables of the precise functions."""
    if gpu.family != "mali":
        return source
    return re.sub(r"\b(sin|cos|log)\(", r"native_\1(", source).replace("pow(", "native_powr(")


def _compile(gpu: Gpu, sources: Sequence[str]) -> list[str]:
    """The listings up to the first source that does not build, whose own is empty."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch) / f"{index}.cl" for index in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(_prepare(gpu, source))
        command = ["env", "MESA_SHADER_CACHE_DISABLE=true", *_probe_command(gpu), *map(str, files)]
        result = subprocess.run(command, cwd=folder(), capture_output=True, check=False)
    start, *listings = re.split(r"(?m)^FILE .*\n", result.stderr.decode(errors="replace"))
    if not listings:
        raise tools.CommandError(f"Mesa does not start for the {gpu.name}:\n{start[-1000:]}")
    return [listing if "\nPRIVATE " in listing else "" for listing in listings]


def compile_kernels(gpu: Gpu, sources: Iterable[str]) -> dict[str, str]:
    """What the driver prints for each source. That takes up to a second or two, so it is kept."""
    paths = {source: _listing_path(gpu, source) for source in sources}
    (folder() / "listings").mkdir(exist_ok=True)

    def compile_share(share: Sequence[str]) -> None:
        while missing := [source for source in share if not paths[source].exists()][:BATCH]:
            for source, listing in zip(missing, _compile(gpu, missing), strict=False):
                paths[source].write_bytes(gzip.compress(listing.encode(), 1))

    jobs = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(compile_share, (list(paths)[job::jobs] for job in range(jobs))))
    return {source: gzip.decompress(path.read_bytes()).decode() for source, path in paths.items()}
