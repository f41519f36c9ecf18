"""carina-run, the kernel cache and the C library, as separate processes see them."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from carina_testing import packages, reference, tools
from carina_testing.float_builder import FloatBuilder


class Compiled:
    """A small network with its package, an input and TFLite's result."""

    def __init__(self, folder, size, channels, seed=0):
        m = FloatBuilder(seed)
        x = m.conv(m.input(1, size, size, 8), channels, activation="RELU6")
        self.model, self.package = folder / "model.tflite", folder / "model.clpkg"
        self.model.write_bytes(m.finish(m.depthwise(x, activation="RELU6")))
        tools.run("carina", "compile", self.model, "--target=opencl", "-o", self.package)
        (self.value,) = reference.random_inputs(self.model)
        self.expected = reference.run_reference(self.model, [self.value])
        self.input = folder / "input.npy"
        np.save(self.input, self.value)

    def check(self, folder, *options):
        result = tools.run(
            "carina", "run", self.package, "--input", self.input, "--output-dir", folder, *options
        )
        reference.assert_close([np.load(folder / "output_0.npy")], self.expected)
        return result


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Compiled(tmp_path_factory.mktemp("small"), 16, 32)


@pytest.fixture(autouse=True)
def cache(tmp_path, tmp_path_factory, monkeypatch):
    """Ours is empty for each test. PoCL's is shared by all, to save time."""
    monkeypatch.setenv("CARINA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "pocl"))
    monkeypatch.setenv("OCL_ICD_VENDORS", "pocl.icd")
    return tmp_path / "cache"


def bench(package, *options):
    return json.loads(tools.run("carina", "bench", package, "--json", "--runs=2", *options).stdout)


def refusal(*arguments, program="carina-run"):
    return tools.run(program, *arguments, status=1).stderr


# Start-up


def test_a_warm_start_compiles_nothing_even_in_the_driver(small, tmp_path, monkeypatch):
    cold = bench(small.package)
    assert (cold["first_result_tier"], cold["tier"]) == ("generic", "specialised")
    assert cold["kernels_compiled"] > 0
    assert cold["kernels_compiled_later"] > 0
    assert 0 < cold["latency_ms"] < cold["first_result_ms"] <= cold["ready_ms"]

    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setenv("POCL_DEBUG", "llvm,general")
    warm = tools.run("carina-run", "bench", small.package, "--json", "--runs=2")
    figures = json.loads(warm.stdout)
    assert figures["first_result_tier"] == "specialised"
    assert figures["kernels_compiled"] == figures["kernels_compiled_later"] == 0
    assert figures["constant_bytes"] < cold["constant_bytes"]
    assert "Using a cached WG function" in warm.stderr
    assert "Built a " not in warm.stderr


def test_another_model_starts_from_the_same_generic_kernels(small, tmp_path):
    small.check(tmp_path)
    other = Compiled(tmp_path, 24, 64)
    figures = bench(other.package)
    assert (figures["first_result_tier"], figures["kernels_compiled"]) == ("generic", 0)


def test_short_runs_end_up_specialised(small, tmp_path):
    assert "with generic kernels" in small.check(tmp_path).stdout
    small.check(tmp_path)
    last = small.check(tmp_path, "--verbose")
    assert "with specialised kernels" in last.stdout
    assert last.stderr == ""


def test_prepare_fills_the_cache_and_ships_binaries(small, tmp_path):
    shipped = tmp_path / "shipped.clpkg"
    tools.run("carina-run", "--prepare", small.package, "-o", shipped)
    assert bench(small.package)["kernels_compiled"] == 0
    figures = bench(shipped, "--no-cache")
    assert figures["kernels_compiled"] == figures["kernels_compiled_later"] == 0
    assert figures["programs_from_package"] > 0

    # Preparing again replaces this device's binaries.
    again = shipped.with_name("again.clpkg")
    tools.run("carina-run", "--prepare", shipped, "-o", again)
    report = json.loads(tools.run("carina", "report", again, "--json").stdout)
    assert report["binaries"] == [{"device": figures["device"], "driver": figures["driver"]}]
    assert again.stat().st_size < 2 * small.package.stat().st_size + 200_000


def test_two_processes_share_an_empty_cache(small, tmp_path, cache):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: small.check(tmp_path / name, "--prepare"), "ab"))
    assert small.check(tmp_path, "--verbose").stderr == ""
    assert not list(cache.glob("*.cltmp"))


def test_a_process_killed_while_it_builds_harms_nothing(small, tmp_path):
    command = [tools.program("carina-run"), "bench", small.package, "--verbose", "--runs=1000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        builds = (line for line in process.stderr if "from source" in line)
        assert next(builds)
        assert next(builds)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "damaged" not in small.check(tmp_path, "--verbose").stderr


def test_a_damaged_or_unwritable_cache_costs_only_time(small, tmp_path, cache, monkeypatch):
    small.check(tmp_path, "--prepare")
    for path in cache.glob("*.clbin"):
        path.write_bytes(path.read_bytes()[:-9])
    assert "it is damaged" in small.check(tmp_path, "--verbose").stderr

    monkeypatch.setenv("CARINA_CACHE_DIR", str(small.package / "below-a-file"))
    assert "will not be cached" in small.check(tmp_path, "--verbose").stderr
    assert small.check(tmp_path).stderr == ""


def test_the_environment_places_and_bounds_the_cache(small, tmp_path, monkeypatch):
    monkeypatch.delenv("CARINA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    small.check(tmp_path, "--tier=generic")
    assert list(tmp_path.glob("carina/kernels/*.clbin"))
    monkeypatch.setenv("CARINA_CACHE_BYTES", "0")
    small.check(tmp_path, "--tier=specialised")
    assert not list(tmp_path.glob("carina/kernels/*"))


def test_another_driver_has_its_own_entries(small, tmp_path, monkeypatch):
    small.check(tmp_path, "--tier=generic")
    monkeypatch.setenv("OCL_ICD_VENDORS", packages.OCLGRIND["OCL_ICD_VENDORS"])
    notes = small.check(tmp_path, "--tier=generic", "--device-class=cpu", "--verbose").stderr
    assert "it was built with the device" in notes
    assert "not 'Oclgrind Simulator'" in notes


# Refusals


@pytest.mark.parametrize("command", ["run", "bench", "verify", "report", "disasm"])
def test_a_truncated_package_is_refused(small, tmp_path, command):
    whole, path = small.package.read_bytes(), tmp_path / "short"
    path.write_bytes(whole[:-1])
    message = f"{path}: the package is truncated: it has {len(whole) - 1} bytes instead of"
    assert message in refusal(command, path, program="carina")


def test_a_wrong_input_is_refused(small, tmp_path):
    np.save(tmp_path / "wrong.npy", small.value.reshape(1, 8, 32, 8))
    message = refusal(small.package, "--input", tmp_path / "wrong.npy")
    assert "must be float32[1, 16, 16, 8], but is float32[1, 8, 32, 8]" in message
    assert "needs 1 '--input', but 0 are given" in refusal(small.package)
    assert "not an OpenCL package" in refusal("bench", small.model, program="carina")


def test_a_machine_without_opencl_is_told_so(small, tmp_path, monkeypatch):
    assert "no OpenCL device matches 'mali'" in refusal(small.package, "--seed=0", "--device=mali")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    assert "there is no OpenCL device" in refusal(small.package, "--seed=0")
    assert "there is no OpenCL device" in refusal("verify", small.package, program="carina")
    assert "kernel" in tools.run("carina", "disasm", small.package).stdout
    monkeypatch.setenv("CARINA_OPENCL_LIBRARY", str(tmp_path / "libOpenCL.so"))
    assert "there is no OpenCL library" in refusal("devices")


@pytest.mark.parametrize(
    "arguments",
    ["", "a b", "a -o b", "a --json", "bench a --runs=0", "a --seed=1 --input=b", "a --steps=0"],
)
def test_misuse_has_its_own_status(arguments):
    assert "error: " in tools.run("carina-run", *arguments.split(), status=2).stderr


# The other commands, and the library


def test_verify_checks_both_tiers_within_the_tolerance(small, tmp_path):
    verify = ["verify", small.package, "--runs=2", "--against"]
    printed = tools.run("carina", *verify, small.model).stdout
    assert "with generic kernels and equals" in printed
    assert "with specialised kernels and equals" in printed

    objects = reference.unpack(small.model)
    graph = objects.subgraphs[0]
    bias = objects.buffers[graph.tensors[graph.operators[-1].inputs[2]].buffer]
    bias.data = (bias.data.view(np.float32) + np.float32(0.002)).view(np.uint8)
    (tmp_path / "shifted.tflite").write_bytes(reference.pack(objects))
    verify.append(tmp_path / "shifted.tflite")
    assert "elements of output 0 differ" in refusal(*verify, program="carina")
    tools.run("carina", *verify, "--tolerance=0.01")


def test_a_profile_has_every_launch_of_the_report(small):
    report = json.loads(tools.run("carina", "report", small.package, "--json").stdout)
    figures = bench(small.package, "--profile", "--device-class=cpu")
    plan = next(
        plan
        for plan in report["plans"]
        if plan["tier"] == "specialised" and plan["device_class"] != "gpu"
    )
    assert figures["arena_bytes"] == plan["arena_bytes"] <= report["arena_bytes"]
    assert plan["constant_bytes"] < figures["constant_bytes"] == report["constant_bytes"]
    assert len(figures["launches"]) == plan["launches"]
    source = tools.run("carina", "disasm", small.package).stdout
    for launch in figures["launches"]:
        assert launch["time_ms"] > 0
        assert f"void {launch['kernel']}(" in source
        gflops = launch["products"] * 2e-6 / launch["time_ms"]
        assert launch["share_of_peak"] == pytest.approx(gflops / figures["peak_gflops"], 0.1, 1e-3)
    results = 16 * 16 * 32
    assert [launch["products"] for launch in figures["launches"]] == [results * 72, results * 9]


def test_a_c_program_runs_on_the_library_without_llvm(small):
    program = tools.build_dir() / "docs/examples/run-package"
    printed = subprocess.check_output([program, small.package], input=small.value.tobytes() * 3)
    results = np.frombuffer(printed, np.float32).reshape(3, *small.expected[0].shape)
    reference.assert_close(results, small.expected * 3)

    library = tools.build_dir() / "lib/libcarina-runtime.so"
    assert "LLVM" not in tools.run_command("ldd", library).stdout
    assert "llvm" not in tools.run_command("nm", library).stdout
