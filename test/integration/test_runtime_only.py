"""The runtime without LLVM: built alone, installed, linked by an app, and built for Arm."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, packages, reference
from carina_testing.tools import SOURCE_DIR, run_command

MAX_LIBRARY_BYTES = 500_000
CROSS = {"arm64": ("aarch64-linux-gnu", "aarch64"), "armhf": ("arm-linux-gnueabihf", "arm")}


def install(folder, *options):
    build = folder / "build"
    launcher = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    flags = ["-GNinja", "-DCARINA_RUNTIME_ONLY=ON", "-DCMAKE_INSTALL_LIBDIR=lib", *launcher]
    run_command("cmake", "-S", SOURCE_DIR, "-B", build, *flags, *options)
    # A new folder each time would otherwise miss the cache.
    cache = [f"CCACHE_BASEDIR={folder}", "CCACHE_NOHASHDIR=1"]
    printed = run_command("env", *cache, "cmake", "--build", build).stdout
    assert "warning:" not in printed
    assert "llvm" not in run_command("ninja", "-C", build, "-t", "deps").stdout.lower()
    run_command("cmake", "--install", build, "--strip", "--prefix", folder / "prefix")
    return folder / "prefix"


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return install(tmp_path_factory.mktemp("runtime"), "-DCMAKE_CXX_COMPILER=g++")


def test_the_libraries_are_small(runtime, tmp_path):
    assert (runtime / "lib/libcarina-runtime.so").stat().st_size < MAX_LIBRARY_BYTES
    run_command(
        "strip", "--strip-unneeded", runtime / "lib/libcarina-runtime.a", "-o", tmp_path / "a"
    )
    assert (tmp_path / "a").stat().st_size < MAX_LIBRARY_BYTES


@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_an_app_runs_frames_without_copies(linkage, runtime, tmp_path):
    query = ["env", f"PKG_CONFIG_PATH={runtime}/lib/pkgconfig", "pkg-config", "--cflags", "--libs"]
    flags = run_command(*query, f"--{linkage}", "carina-runtime").stdout
    if linkage == "static":
        flags = flags.replace("-lcarina-runtime", "-l:libcarina-runtime.a")
    source, app = shutil.copy(SOURCE_DIR / "docs/examples/camera.c", tmp_path), tmp_path / "camera"
    run_command("gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", source, *flags.split(), "-o", app)

    model = generated.write_model("conv_stride2", tmp_path)
    package = packages.compile_package(model, tmp_path)
    frames = [reference.random_inputs(model, seed) for seed in range(3)]
    found = {"LD_LIBRARY_PATH": str(runtime / "lib")} if linkage == "shared" else {}
    result = subprocess.run(
        [app, package],
        input=b"".join(frame.tobytes() for (frame,) in frames),
        env={**os.environ, **packages.POCL, **found, "CARINA_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
    )
    assert result.stderr == b"3 frames, 0 copies\n"
    assert result.stdout == b"".join(reference.run_reference(model, f)[0].tobytes() for f in frames)


@pytest.mark.parametrize("architecture", CROSS)
def test_a_build_for_arm(architecture, tmp_path):
    unpacked = Path(os.environ.get("CARINA_CACHE_HOME", "")) / "arm"
    if not (unpacked / "complete").exists():
        pytest.skip("Debian's libraries for Arm are not unpacked; run-tests does that")
    (triple, processor), root = CROSS[architecture], unpacked / architecture
    options = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_CXX_COMPILER={triple}-g++"]
    options += [f"-DCMAKE_C_COMPILER={triple}-gcc", f"-DCMAKE_FIND_ROOT_PATH={root}"]
    options += ["-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER"]
    # As on Android.
    options += ["-DCARINA_COMPRESS_CACHE=OFF"] * (architecture == "armhf")
    program = install(tmp_path, *options) / "bin/carina-run"
    emulator = [unpacked / f"qemu/usr/bin/qemu-{processor}-static", "-L", root]

    model = generated.write_model("conv_stride2", tmp_path)
    package = packages.compile_package(model, tmp_path, *packages.FASTEST.compile_options())
    np.save(tmp_path / "input.npy", *(inputs := reference.random_inputs(model)))
    command = [program, package, "--input", tmp_path / "input.npy", "--output-dir", tmp_path]
    if architecture == "armhf":
        assert "there is no OpenCL library" in run_command(*emulator, *command, status=1).stderr
        return
    # By its real path, since QEMU does not redirect the search for its data.
    settings = [
        f"OCL_ICD_VENDORS={root}/usr/lib/{triple}/libpocl.so.2",
        f"XDG_CACHE_HOME={tmp_path}",
    ]
    # PoCL starts a linker, which QEMU leaves to the host.
    linker = tmp_path / "aarch64-unknown-linux-gnu-ld"
    libgcc = Path(run_command(f"{triple}-gcc", "-print-libgcc-file-name").stdout).parent
    linker.write_text(f'#!/bin/sh\nexec {triple}-ld -L{libgcc} -L/usr/{triple}/lib "$@"\n')
    linker.chmod(0o755)
    settings.append(f"PATH={tmp_path}:{os.environ['PATH']}")
    run_command("env", *settings, *emulator, "-cpu", "cortex-a72", *command, "--no-cache")
    expected = reference.run_reference(model, inputs)
    reference.assert_close([np.load(tmp_path / "output_0.npy")], expected)
