"""Nothing recurses to the depth of the graph: a deep model needs no more stack than a flat one."""

import numpy as np
import pytest

from carina_testing import large, packages, reference, tools
from carina_testing.operators import OperatorBuilder

STACK_KIB = 128
LAYERS = 3000


def write_movements(folder):
    """Long runs of the operators that passes look through, each up to a convolution."""
    b = OperatorBuilder()
    steps = [
        lambda x: b.reshape(b.reshape(x, 1, 6, 4, 8), 1, 4, 6, 8),
        lambda x: b.transpose(b.relu(b.transpose(x, 0, 3, 1, 2)), 0, 2, 3, 1),
        lambda x: b.slice(b.pad(x, (0, 0), (1, 0), (0, 0), (0, 0)), *whole),
        lambda x: b.leaky_relu(x, 1),
    ]
    x = b.input(1, 4, 6, 8)
    whole = [(0, 1, 1), (1, 5, 1), (0, 6, 1), (0, 8, 1)]
    for step in steps:
        for _ in range(LAYERS // 2):
            x = step(x)
        x = b.conv(x, 8)
    path = folder / "movements.tflite"
    path.write_bytes(b.finish(x))
    return path


@pytest.fixture(scope="module", params=["chain", "movements"])
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    if request.param == "chain":
        return large.write_model("chain", LAYERS, folder)
    return write_movements(folder)


def carina(*arguments):
    limited = ["sh", "-c", f'ulimit -s {STACK_KIB} && exec "$@"', "sh"]
    return tools.run_command(*limited, tools.program("carina"), *arguments)


def check_results(file, model, folder, *flags):
    inputs = reference.random_inputs(model)
    np.save(folder / "input.npy", inputs[0])
    carina("run", file, "--input", folder / "input.npy", "--output-dir", folder, *flags)
    [expected] = reference.run_reference(model, inputs)
    assert len(np.unique(expected)) > 20
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), expected)


def test_a_deep_model_is_interpreted(model, tmp_path):
    check_results(model, model, tmp_path)


def test_a_deep_model_compiles_and_runs_for_ethos_u(model, tmp_path):
    compiled = tmp_path / "compiled.tflite"
    carina("compile", model, "--target=ethos-u55-128", "-o", compiled)
    carina("report", compiled, "--html", tmp_path / "report.html")
    check_results(compiled, model, tmp_path)


def test_a_deep_model_compiles_and_runs_for_opencl(model, tmp_path, monkeypatch):
    package = tmp_path / "compiled.clpkg"
    carina("compile", model, "--target=opencl", *packages.FIRST.compile_options(), "-o", package)
    carina("report", package, "--html", tmp_path / "report.html")
    # The driver's own compiler needs more stack, so a first run leaves the kernels in the caches.
    monkeypatch.setenv("CARINA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("OCL_ICD_VENDORS", packages.POCL["OCL_ICD_VENDORS"])
    tools.run("carina-run", package, "--seed=0")
    check_results(package, model, tmp_path)


def test_fusing_transposes_and_reshapes_ends(tmp_path):
    """No two of them cancel, so the index of a fused read would double with each."""
    b = OperatorBuilder()
    x = b.input(1, 4, 6, 8)
    for _ in range(40):
        x = b.reshape(b.transpose(x, 0, 3, 1, 2), 1, 4, 6, 8)
    model = tmp_path / "shuffles.tflite"
    model.write_bytes(b.finish(x))
    inputs = reference.random_inputs(model)
    package = packages.compile_package(model, tmp_path, *packages.FIRST.compile_options())
    actual = packages.run_plan(package, inputs, packages.FIRST)
    np.testing.assert_array_equal(actual, reference.run_reference(model, inputs))
