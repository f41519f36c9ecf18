"""What torch-mlir and litert-torch export, unedited, on OpenCL against PyTorch.

`run-tests --torch` installs the exporters. Their files are kept in build/exported.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from carina_testing import tools
from carina_testing.packages import FASTEST, compile_package, run_plan

SUFFIXES = {"torch-mlir": ".mlirbc", "litert-torch": ".tflite"}
MODULES = tools.SOURCE_DIR / "test/support"
LAYERS = re.findall(
    r'^ {8}"([a-z\d-]+)": ', (MODULES / "carina_testing/pytorch/layers.py").read_text(), re.M
)
NETWORKS = ["resnet18", "minilm", "dinov2", "whisper"]
STATE = [f"--state={index + 2}={index + 1}" for index in range(12)]


def export(exporter, name, group=None):
    """The exported file, the inputs, and all that was recorded."""
    python = tools.build_dir() / "exporters/bin/python"
    if not python.exists():
        pytest.skip("the exporters are not installed; run-tests --torch does that")
    folder = tools.build_dir() / "exported" / (group or "networks")
    model = folder / (name + SUFFIXES[exporter])
    refusal = Path(f"{model}.refused")
    if not model.exists() and not refusal.exists():
        command = [python, "-m", "carina_testing.pytorch.export", folder, exporter, group or name]
        tools.run_command("env", f"PYTHONPATH={MODULES}", *command)
    assert not refusal.exists(), refusal.read_text()
    recorded = dict(np.load(model.with_suffix(".npz")))
    # It writes PyTorch's int64 inputs and outputs as int32.
    if exporter == "litert-torch":
        recorded |= {key: np.int32(x) for key, x in recorded.items() if x.dtype == np.int64}
    count = sum(key.startswith("input_") for key in recorded)
    return model, [recorded[f"input_{index}"] for index in range(count)], recorded


def assert_matches(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("exporter", SUFFIXES)
def test_a_layer(exporter, name, tmp_path):
    if (exporter, name) == ("torch-mlir", "nearest"):
        pytest.skip("torch-mlir has no TOSA for it")
    model, inputs, recorded = export(exporter, name, "layers")
    assert_matches(*tools.interpret(model, inputs, tmp_path), recorded["output"])
    package = compile_package(model, tmp_path, *FASTEST.compile_options())
    assert_matches(*run_plan(package, inputs, FASTEST), recorded["output"])


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("exporter", SUFFIXES)
def test_a_network(exporter, name, tmp_path):
    model, inputs, recorded = export(exporter, name)
    package = compile_package(model, tmp_path)
    assert_matches(*run_plan(package, inputs, FASTEST), recorded["output"])


@pytest.mark.parametrize("exporter", SUFFIXES)
def test_distilgpt2_generates_with_its_cache_as_state(exporter, tmp_path):
    model, _, recorded = export(exporter, "distilgpt2")
    package = compile_package(model, tmp_path, *STATE)
    # Each step gets the token that the step before is shown to choose.
    tokens = recorded["tokens"]
    inputs = [tokens[:20].reshape(20, 1, 1), np.arange(20, dtype=tokens.dtype).reshape(20, 1)]
    (logits,) = run_plan(package, inputs, FASTEST, steps=20)
    assert_matches(logits[:, 0, 0], recorded["output"])
    np.testing.assert_array_equal(logits.argmax(-1).ravel(), tokens[1:])


@pytest.mark.parametrize("name", [*NETWORKS, "distilgpt2"])
@pytest.mark.parametrize("exporter", SUFFIXES)
def test_a_network_compiles_within_limits(exporter, name, tmp_path):
    if tools.sanitizer_preload():
        pytest.skip("a sanitizer takes time and memory of its own")
    model, usage = export(exporter, name)[0], tmp_path / "usage"
    command = [tools.program("carina"), "compile", model, "--target=opencl", "-o", tmp_path / "out"]
    tools.run_command("time", "--format=%U %S %M", f"--output={usage}", *command)
    user, system, kibibytes = map(float, usage.read_text().split())
    assert user + system < 10
    assert 1024 * kibibytes < 3 * model.stat().st_size


def test_resnet18_takes_no_more_launches_from_torch_mlir(tmp_path):
    def count_launches(exporter):
        package = compile_package(export(exporter, "resnet18")[0], tmp_path)
        report = tools.run("carina", "report", package).stdout
        return int(re.search(r"cpu +specialised +(\d+)", report)[1])

    assert count_launches("torch-mlir") <= count_launches("litert-torch")
