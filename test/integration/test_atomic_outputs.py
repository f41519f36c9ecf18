"""After an error, a full disk or a kill, the files of an earlier run are whole."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from carina_testing import generated, packages, tools
from carina_testing.float_builder import FloatBuilder

NPU = "carina compile model.tflite --target=ethos-u55-128"
# A command, and the files that it writes into out/.
WRITERS = {
    "tflite": (f"{NPU} -o out/a.tflite --html out/a.html", "a.tflite a.html"),
    "npz": (f"{NPU} --output-format=raw -o out/a.npz", "a.npz"),
    "c": (f"{NPU} --output-format=c -o out/a.c", "a.h a.c"),
    "clpkg": ("carina compile model.tflite --target=opencl -o out/a.clpkg", "a.clpkg"),
    "report": ("carina report npu.tflite --html out/a.html --trace out/a.json", "a.json a.html"),
    "npy": ("carina run model.tflite --seed=0 --output-dir=out", "output_0.npy output_1.npy"),
    "runtime": ("carina-run model.clpkg --seed=0 --output-dir=out", "output_0.npy"),
    "opt": ("carina-opt model.mlir -o out/a.mlir", "a.mlir"),
    "translate": ("carina-translate --import-tflite model.tflite -o out/a.mlir", "a.mlir"),
    "vela": (
        "carina-vela model.tflite --output-dir=out",
        "model_vela.tflite model_summary_Ethos_U55_High_End_Embedded.csv",
    ),
}
FILES = [(writer, file) for writer, (_, files) in WRITERS.items() for file in files.split()]
FAULTS = ("full", "kill")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, m = tmp_path_factory.mktemp("inputs"), FloatBuilder()
    model = folder / "model.tflite"
    model.write_bytes(m.finish(m.conv(m.input(1, 4, 4, 8), 8)))
    packages.compile_package(model, folder)
    model.rename(folder / "float.tflite")
    model.write_bytes(generated.build_model("classifier"))
    tools.run("carina", "compile", model, "--target=ethos-u55-128", "-o", folder / "npu.tflite")
    tools.run("carina-translate", "--import-tflite", model, "-o", folder / "model.mlir")
    source = Path(__file__).parent / "Inputs/failing_disk.c"
    compiler = tools.cmake_setting("CMAKE_C_COMPILER")
    tools.run_command(compiler, "-shared", "-fPIC", source, "-o", folder / "failing_disk.so")
    return folder


@pytest.fixture(autouse=True)
def folder(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCL_ICD_VENDORS", packages.POCL["OCL_ICD_VENDORS"])


def read_outputs():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def write_earlier_files(writer):
    for name in WRITERS[writer][1].split():
        Path("out", name).write_text(f"the earlier {name}")
    return read_outputs()


def run(command, *wrapper, status):
    name, *arguments = command.split()
    program = name if "/" in name else tools.program(name)
    return tools.run_command(*wrapper, program, *arguments, status=status).stderr


def run_on_failing_disk(command, file, fault, status=1):
    settings = [f"LD_PRELOAD={tools.sanitizer_preload()}:{Path.cwd()}/failing_disk.so"]
    settings += [f"FAILING_PATH={Path.cwd()}/out/{file}"] + ["FAILING_KILLS=1"] * (fault == "kill")
    return run(command, "env", *settings, status=-signal.SIGKILL if fault == "kill" else status)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("writer", "file"), FILES)
def test_a_write_fails_half_way(writer, file, fault):
    command, earlier = WRITERS[writer][0], write_earlier_files(writer)
    messages = run_on_failing_disk(command, file, fault)
    if fault == "full":
        assert messages == f"error: cannot write 'out/{file}': No space left on device\n"
        assert read_outputs() == earlier
    assert read_outputs().items() >= earlier.items()
    run(command, status=0)
    assert not read_outputs().items() & earlier.items()


@pytest.mark.parametrize("writer", WRITERS)
def test_the_input_is_refused(writer):
    earlier = write_earlier_files(writer)
    for name in ("model.tflite", "npu.tflite", "model.clpkg", "model.mlir"):
        Path(name).write_bytes(Path(name).read_bytes()[:500])
    assert ("model.mlir:" if writer == "opt" else "truncated") in run(WRITERS[writer][0], status=1)
    assert read_outputs() == earlier


@pytest.mark.parametrize("writer", ["tflite", "vela", "opt", "translate"])
def test_a_limit_on_the_size_of_files_is_an_error(writer):
    earlier = write_earlier_files(writer)
    messages = run(WRITERS[writer][0], "prlimit", "--fsize=1000", status=1)
    assert messages.endswith("': File too large\n")
    assert read_outputs() == earlier


def test_ir_may_replace_its_source():
    expected = Path("model.mlir").read_text()
    run("carina-translate --import-tflite model.tflite -o model.tflite", status=0)
    assert Path("model.tflite").read_text() == expected
    run("carina-opt model.mlir -o model.mlir", status=0)
    assert Path("model.mlir").read_text().strip() == expected.strip()


@pytest.mark.parametrize(
    "command",
    [
        f"{NPU} --config=in.h -o in.h",
        "carina compile in.h --target=ethos-u55-128 --output-format=c -o in.c",
        "carina compile model.tflite --target=opencl --tuning=in.h -o in.h",
        "carina tune model.tflite --tuning=in.h -o in.h",
        "carina tune in.h --tuning=in.h -o a.clpkg",
        "carina report npu.tflite --config=in.h --html=in.h",
    ],
)
def test_no_result_replaces_an_input(command):
    Path("in.h").write_text("the input")
    assert "in.h" in run(command, status=2)
    assert Path("in.h").read_text() == "the input"


def test_a_replaced_file_keeps_its_links_and_permissions():
    target, link = Path("out", "a" * 250), Path("out/link")
    link.symlink_to(target.name)
    run(f"{NPU} -o {link}", status=0)
    target.chmod(0o600)
    run(f"{NPU} -o {link}", status=0)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert target.read_bytes() == Path("npu.tflite").read_bytes()


@pytest.mark.parametrize("fault", FAULTS)
def test_the_tuning_file(fault):
    shutil.copy(tools.program("carina"), ".")
    device = Path(__file__).parent / "Inputs/scripted_device.py"
    script = f'#!/bin/sh\nexec "{sys.executable}" -S "{device}" . "$@"\n'
    Path("carina-run").write_text(script)
    Path("carina-run").chmod(0o755)
    run("carina run float.tflite --seed=0 --output-dir=right", status=0)
    command = "./carina tune float.tflite --device-class=cpu --tuning=out/tiles.json -o a.clpkg"
    Path("script.json").write_text('{"times": [10, 12, 5, 9], "seen": {}}')
    run(command, status=0)
    earlier = read_outputs()
    messages = run_on_failing_disk(command, "tiles.json", fault)
    assert fault == "kill" or "cannot write 'out/tiles.json'" in messages
    assert read_outputs().items() >= earlier.items()


@pytest.mark.parametrize("fault", FAULTS)
def test_the_kernel_cache(fault, monkeypatch):
    """A full cache costs only time, and a torn file is never under an entry's name."""
    monkeypatch.setenv("CARINA_CACHE_DIR", "out")
    command = "carina-run model.clpkg --prepare"
    run_on_failing_disk(command, "", fault, status=None)
    assert [Path(name).suffix for name in read_outputs()] == [".cltmp"] * (fault == "kill")
    run(command, status=0)
    assert ".clbin" in {Path(name).suffix for name in read_outputs()}
