"""The same input gives the same bytes, whatever the threads and the addresses in memory."""

import os

import pytest

from carina_testing import generated, generated_float, tools
from carina_testing.tools import import_model

# The weight encoder and carina-opt start a thread for each CPU that they may use. The settings of
# glibc's heap change the order of addresses, and what uninitialised memory holds.
SETTINGS = (
    ["env"],
    ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), "env", "MALLOC_PERTURB_=85"],
    ["env", "MALLOC_PERTURB_=170", "MALLOC_MMAP_THRESHOLD_=64", "MALLOC_MMAP_MAX_=20000"],
    ["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"],
)
MODELS = ("classifier", "chain_of_everything", "shared_weights", "fire")
U55 = "--target=ethos-u55-128"


def assert_repeatable(folder, program, *arguments):
    """Runs the program in a new folder under each setting, and compares all that it writes."""
    results = []
    for index, setting in enumerate(SETTINGS):
        place = folder / f"run_{index}"
        place.mkdir()
        command = ["env", f"--chdir={place}", *setting, tools.program(program), *arguments]
        result = tools.run_command(*command)
        files = {path.name: path.read_bytes() for path in place.iterdir()}
        assert files
        results.append({"stdout": result.stdout, "stderr": result.stderr, **files})
    for setting, result in zip(SETTINGS, results, strict=True):
        assert result.keys() == results[0].keys()
        assert [name for name in result if result[name] != results[0][name]] == [], setting


@pytest.mark.parametrize(
    "options",
    [
        f"{U55} --debug-info --json --html=page.html -o model.tflite",
        f"{U55} --ignore-ops=ADD,MAX_POOL_2D,CONCATENATION -o model.tflite",
        "--target=ethos-u65-512 --optimise=Size --output-format=raw -o model.npz",
        "--target=ethos-u55-32 --output-format=c -o model.c",
        "--target=opencl --json --html=page.html -o model.clpkg",
    ],
)
@pytest.mark.matrix(2, name=MODELS)
def test_compiling_is_repeatable(name, options, tmp_path):
    model = generated.write_model(name, tmp_path)
    assert_repeatable(tmp_path, "carina", "compile", model, *options.split())


@pytest.mark.parametrize("target", [U55, "--target=opencl"])
@pytest.mark.matrix(1, name=MODELS)
def test_reporting_is_repeatable(name, target, tmp_path):
    compiled = tmp_path / "compiled"
    tools.run("carina", "compile", generated.write_model(name, tmp_path), target, "-o", compiled)
    trace = ["--trace=trace.json"] if target == U55 else []
    assert_repeatable(tmp_path, "carina", "report", compiled, "--json", "--html=page.html", *trace)


@pytest.mark.parametrize(
    "pipeline", ["--tosa-to-ethosu-pipeline=accelerator=ethos-u65-512", "--tosa-to-opencl-pipeline"]
)
@pytest.mark.matrix(2, name=MODELS)
def test_printed_ir_is_repeatable(name, pipeline, tmp_path):
    tosa = import_model(generated.write_model(name, tmp_path), tmp_path)
    flags = [tosa, pipeline, "--mlir-print-debuginfo"]
    assert_repeatable(tmp_path, "carina-opt", *flags, "-o", "lowered.mlir")
    alone = tools.run("carina-opt", *flags, "--mlir-disable-threading").stdout
    assert alone == (tmp_path / "run_0/lowered.mlir").read_text()


@pytest.mark.parametrize("options", ["--precision=fp16", "--device-class=gpu"])
def test_float_packages_are_repeatable(options, tmp_path):
    model = generated_float.write_model("unet", tmp_path)
    flags = ["--target=opencl", options, "-o", "model.clpkg"]
    assert_repeatable(tmp_path, "carina", "compile", model, *flags)
