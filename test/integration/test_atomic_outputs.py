"""No command loses a file: an input, the user's own, or after a failure an earlier run's."""

import shutil
import signal
import sys
from pathlib import Path

import numpy as np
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
# Those that the command does not name.
UNNAMED = [(writer, file) for writer, file in FILES if file not in WRITERS[writer][0]]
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
    run(WRITERS[writer][0], status=0)
    for name, content in read_outputs().items():
        Path("out", name).write_bytes(content + b"earlier")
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


@pytest.mark.parametrize("alias", ["same", "spelling", "symbolic", "hard"])
@pytest.mark.parametrize(
    "command",
    [
        "carina compile in --target=ethos-u55-128 -o {}",
        "carina compile in --target=ethos-u55-128 -o a.tflite --html={}",
        f"{NPU} --config=in -o {{}}",
        "carina compile model.tflite --target=opencl --tuning=in -o {}",
        "carina tune model.tflite --tuning=in -o {}",
        "carina tune in --tuning={} -o a.clpkg",
        "carina report npu.tflite --config=in --html={}",
        "carina report npu.tflite --compare=in --trace={}",
        "carina report model.clpkg --profile=in --html={}",
        "carina-run --prepare in -o {}",
        "carina-run --prepare model.clpkg --input=in -o {}",
        "carina-translate --import-tflite in -o {}",
        "carina-opt in -o {}",
        "carina-opt model.mlir --tosa-to-ethosu-pipeline=config=a.ini,in -o {}",
        "carina-opt model.mlir --pass-pipeline=builtin.module(npu-set-target{{config=in}}) -o {}",
    ],
)
def test_no_named_result_replaces_an_input(command, alias):
    Path("in").write_text("the input")
    Path("symbolic").symlink_to("in")
    Path("hard").hardlink_to("in")
    name = {"same": "in", "spelling": "out/.././in"}.get(alias, alias)
    messages = run(command.format(name), status=2)
    assert "would overwrite the input in" in messages or "two results" in messages
    assert Path("in").read_text() == "the input"


def test_the_standard_input_is_an_input_too():
    expected = Path("model.mlir").read_text()
    script = 'exec "$0" "$@" < model.mlir'
    assert "input model.mlir" in run("carina-opt -o model.mlir", "sh", "-c", script, status=2)
    assert Path("model.mlir").read_text() == expected


@pytest.mark.parametrize(("writer", "file"), UNNAMED)
def test_no_other_result_replaces_an_input(writer, file):
    command = WRITERS[writer][0]
    model = next(word for word in command.split() if word.startswith("model."))
    content = Path(model).read_bytes()
    Path("out", file).symlink_to(f"../{model}")
    assert f"would overwrite the input {model}" in run(command, status=None)
    assert read_outputs() == {file: content}


@pytest.mark.parametrize("command", ["carina run identity.mlir", "carina-run identity.clpkg"])
def test_an_output_that_is_fed_back_stays(command):
    Path("identity.mlir").write_text(
        "func.func @main(%x: tensor<4xi8>) -> tensor<4xi8> { return %x : tensor<4xi8> }"
    )
    packages.compile_package(Path("identity.mlir"), Path())
    run(f"{command} --seed=0 --output-dir=out", status=0)
    messages = run(f"{command} --input=out/output_0.npy --output-dir=out", status=1)
    assert "would overwrite the input out/output_0.npy" in messages


def test_two_results_do_not_share_a_file():
    Path("link").symlink_to("out/new")
    assert "two results" in run(f"{NPU} -o out/new --html=link", status=2)
    run(f"{NPU} -o /dev/null --html=/dev/null", status=0)


@pytest.mark.parametrize(("writer", "file"), UNNAMED)
def test_a_users_file_stays_and_nothing_is_written(writer, file):
    path = Path("out", file)
    if path.suffix == ".npy":
        np.save(path, np.arange(3, dtype=np.int8))
    else:
        shutil.copy("model.tflite" if path.suffix == ".tflite" else "model.mlir", path)
    earlier = read_outputs()
    assert f"out/{file}, which Carina did not write" in run(WRITERS[writer][0], status=1)
    assert read_outputs() == earlier


def test_a_refused_array_keeps_the_package_from_being_written():
    Path("out/output_0.npy").write_text("mine")
    run("carina-run --prepare model.clpkg -o out/a.clpkg --seed=0 --output-dir=out", status=1)
    assert read_outputs() == {"output_0.npy": b"mine"}


def test_a_users_list_of_operators_stays():
    for _ in range(2):
        run("carina-vela --supported-ops-report", status=0)
    Path("SUPPORTED_OPS.md").write_text("mine")
    run("carina-vela --supported-ops-report", status=1)
    assert Path("SUPPORTED_OPS.md").read_text() == "mine"


def test_what_earlier_versions_and_vela_wrote_is_replaced():
    Path("out/a.h").write_text("/* Generated by Carina for ethos-u55-32.\n *\n * Give the driver")
    run(WRITERS["c"][0], status=0)
    assert "ethos-u55-128" in Path("out/a.h").read_text()

    run(WRITERS["npy"][0], status=0)
    np.save("out/output_0.npy", np.load("out/output_0.npy"))
    run(WRITERS["npy"][0], status=0)
    run(WRITERS["npy"][0].replace("seed=0", "seed=1"), status=0)

    vela = Path(sys.executable).with_name("vela")
    for kind in ("tflite", "raw"):
        tools.run_command(vela, "model.tflite", f"--output-format={kind}", "--output-dir=out")
        run(f"{WRITERS['vela'][0]} --output-format={kind}", status=0)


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
