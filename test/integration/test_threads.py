"""Both C APIs on many threads, which make their first calls at the same moment."""

from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, packages, tools
from carina_testing.reference import random_inputs, run_reference


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCL_ICD_VENDORS", packages.POCL["OCL_ICD_VENDORS"])
    monkeypatch.setenv("CARINA_CACHE_DIR", "cache")
    monkeypatch.setenv("TSAN_OPTIONS", "halt_on_error=1")
    path = generated.write_model("conv_3x3_relu", tmp_path)
    inputs = random_inputs(path)
    (output,) = run_reference(path, inputs)
    assert len(np.unique(output)) > 2
    inputs[0].tofile("input")
    output.tofile("expected")
    return path


@pytest.mark.parametrize("name", ["threads-sessions", "threads-sessions-tsan"])
def test_sessions(name, model):
    program = tools.build_dir() / "test/threads" / name
    if name.endswith("tsan") and not program.exists():
        pytest.skip("this build cannot have ThreadSanitizer")
    package = packages.compile_package(model, Path())
    for _ in ("cold cache", "warm cache"):
        assert tools.run_command(program, package, "input", "expected").stderr == ""
        assert list(Path("cache").glob("*.clbin"))


def test_compilations(model):
    text = tools.import_model(model, Path())
    tools.run_command(tools.llvm_tool("mlir-opt"), text, "--emit-bytecode", "-o", "a.mlirbc")
    program = tools.build_dir() / "test/threads/threads-compilations"
    assert tools.run_command(program, "input", "expected", model, "a.mlirbc").stderr == ""
