"""The wheel, as installed. This process also holds TensorFlow and the OpenCL driver."""

import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from carina_testing import executorch, generated, tools
from carina_testing.reference import random_inputs, run_reference
from carina_testing.tools import SOURCE_DIR, Target, run_command
from carina_testing.tosa_reference import run_tosa_flatbuffer

NPU = "ethos-u55-128"
# Those that a manylinux wheel may rely on.
SYSTEM_LIBRARIES = ("linux", "ld-", "libc.", "libm.", "libz.", "libstdc++", "libgcc")
if tools.sanitizer_preload():
    SYSTEM_LIBRARIES += ("libclang_rt.asan",)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return generated.write_model("classifier", tmp_path_factory.mktemp("model"))


def test_a_clean_environment_gets_the_programs(wheel, model, tmp_path, monkeypatch):
    for variable in ("PYTHONPATH", "CARINA_BUILD_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.chdir(tmp_path)
    run_command(sys.executable, "-m", "venv", "env")
    run_command("env/bin/pip", "install", "--no-compile", wheel)
    run_command("env/bin/carina-vela", model)
    run_command("env/bin/carina", "verify", "output/classifier_vela.tflite", "--against", model)
    run_command("env/bin/carina", "compile", model, "--target=opencl", "-o", "a.clpkg")
    assert "Ran" in run_command("env/bin/carina", "run", "a.clpkg", "--seed=1").stdout

    (package,) = Path("env").glob("lib/*/site-packages/carina")
    assert (package / "py.typed").exists()
    for binary in [*package.glob("bin/*"), *package.glob("lib/*.so")]:
        for line in run_command("ldd", binary).stdout.splitlines():
            name = Path(line.split()[0]).name
            assert name.startswith(SYSTEM_LIBRARIES) or "site-packages" in line, (
                f"{binary.name} needs {line}"
            )


def test_the_wheel_carries_its_licences(wheel):
    with zipfile.ZipFile(wheel) as archive:
        texts = {Path(n).stem: archive.read(n) for n in archive.namelist() if "/licenses/" in n}
    for name in ("LICENSE", "NOTICE"):
        assert texts.pop(name) == (SOURCE_DIR / name).read_bytes()
    assert set(texts) == {"LLVM", "FlatBuffers", "xxHash", "OpenCL", "Zstandard", "JSON"}
    for name, text in texts.items():
        assert name in (SOURCE_DIR / "NOTICE").read_text()
        assert b"copyright" in text.lower()


@pytest.mark.parametrize("target", [NPU, "ethos-u85-512", "opencl"])
def test_a_result_runs_saves_and_reports(target, carina, model, tmp_path, capfd):
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    capfd.readouterr()
    compiled = carina.compile(model, target=target)
    np.testing.assert_array_equal(compiled.run(*inputs), expected, strict=True)
    assert capfd.readouterr() == ("", "")

    compiled.save(tmp_path / "saved")
    np.testing.assert_array_equal(carina.load(tmp_path / "saved").run(*inputs), expected)
    assert compiled.report()["arena_bytes"] > 0
    assert (compiled.inputs[0].shape, compiled.inputs[0].dtype) == (inputs[0].shape, np.int8)
    assert len(compiled.outputs[0].scales) == 1
    with pytest.raises(ValueError, match=r"must be int8\[1, .* but is float32"):
        compiled.run(np.float32(inputs[0]))
    with pytest.raises(ValueError, match="1 inputs, but 0"):
        compiled.run()


def test_every_form_of_a_model_gives_the_programs_bytes(carina, model, tmp_path):
    target = Target(NPU, memory_mode="Sram_Only")
    expected = tools.compile_with_carina(model, tmp_path, target, "Size", "--no-overlap")
    text = tools.import_model(model, tmp_path).read_text()

    def compile_form(form):
        options = {"memory_mode": "Sram_Only", "no_overlap": True, "no_cascades": False}
        return carina.compile(form, target=NPU, optimise="Size", **options).data

    forms = [model, str(model), model.read_bytes(), bytearray(model.read_bytes()), text]
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(compile_form, forms)) == {expected.read_bytes()}


@pytest.mark.parametrize("shapes", [[(2, 3)], {"input_0": (2, 3)}])
def test_input_shapes(carina, shapes):
    text = "func.func @main(%x: tensor<?x?xi8>) -> tensor<?x?xi8> { return %x : tensor<?x?xi8> }"
    assert carina.compile(text, target="opencl", input_shapes=shapes).outputs[0].shape == (2, 3)


def test_errors_are_exceptions_with_diagnostics(carina, model, capfd):
    with pytest.raises(carina.CarinaError, match="does not fit in 100 bytes") as caught:
        carina.compile(model, target=NPU, sram_limit=100)
    severities = [item.severity for item in pickle.loads(pickle.dumps(caught.value)).diagnostics]
    assert severities[:2] == ["error", "note"]
    for source, message in [
        (model.read_bytes()[:200], "damaged|truncated"),
        ("missing.tflite", "cannot read 'missing.tflite'"),
        ("func.func @main() {", "model.mlir:1"),
    ]:
        with pytest.raises(carina.CarinaError, match=message):
            carina.compile(source, target=NPU)
    for options, message in [
        ({"target": "ethos-u85-64"}, "unknown target .* ethos-u85-128"),
        ({"target": NPU, "optimal": "Size"}, "unknown option 'optimal'"),
        ({"target": NPU, "precision": "fp16"}, "does not apply"),
        ({"target": NPU, "sram_limit": -1}, "number of bytes"),
    ]:
        with pytest.raises(carina.UsageError, match=message):
            carina.compile(model, **options)
    assert capfd.readouterr() == ("", "")


def test_c_sources_keep_their_own_headers(carina, model, tmp_path):
    compiled = carina.compile(model, target=NPU, output_format="c", stem="kws")
    with pytest.raises(carina.UsageError, match="stem='other'"):
        compiled.save(tmp_path / "other.c")
    for _ in range(2):
        compiled.save(tmp_path / "kws.c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kws.c", "kws.h"]


def test_saving_loses_no_file(carina, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.tflite": model.read_bytes(), "a.ini": b"; mine", "model.h": b"// mine"}
    for name, content in files.items():
        Path(name).write_bytes(content)
    Path("link").symlink_to("a.tflite")
    compiled = carina.compile("a.tflite", target=NPU, config=["a.ini"])
    for name in ("a.tflite", "link", tmp_path / "a.ini"):
        with pytest.raises(carina.UsageError, match="would overwrite the input"):
            compiled.save(name)
    with pytest.raises(carina.CarinaError, match=r"model\.h, which Carina did not write"):
        carina.compile(model, target=NPU, output_format="c").save("model.c")
    assert {path.name: path.read_bytes() for path in Path().glob("*.*")} == files


def test_velas_entry_point_shows_warnings_without_logging(site, model, tmp_path):
    script = "import carina.vela; carina.vela.main()"
    command = ["env", f"PYTHONPATH={site}", f"LD_PRELOAD={tools.sanitizer_preload()}"]
    command += [sys.executable, "-c", script, model, "--output-dir", tmp_path]
    assert run_command(*command).stderr == ""
    assert "1000" in run_command(*command, "--arena-cache-size=1000").stderr.replace(",", "")


def test_huge_sizes_mean_no_bound(carina, model):
    sizes = {"arena_cache_size": sys.maxsize, "sram_limit": 2**63}
    assert carina.compile(model, target="ethos-u65-256", **sizes).report()["sram_bytes"] > 0


def test_warnings_are_kept(carina, model):
    compiled = carina.compile(model, target=NPU, ignore_ops="SOFTMAX")
    (warning,) = compiled.diagnostics
    assert warning.severity == "warning"
    assert "SOFTMAX" in warning.text
    inputs = random_inputs(model)
    np.testing.assert_array_equal(compiled.run(*inputs), run_reference(model, inputs))


def test_velas_entry_point_raises_and_can_be_called_again(carina, model, tmp_path):
    for _ in range(2):
        with pytest.raises(carina.UsageError, match="--no-such-flag"):
            carina.vela.main(["--no-such-flag", model])
        with pytest.raises(carina.CarinaError, match="cannot read"):
            carina.vela.main(["missing.tosa"])
        assert carina.vela.main([model, "--output-format=raw", "--output-dir", tmp_path]) == 0
    assert (tmp_path / "classifier_vela.npz").exists()


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_process_can_compile(carina, model):
    carina.compile(model, target=NPU)
    child = multiprocessing.get_context("fork").Process(
        target=carina.compile, args=[model], kwargs={"target": NPU}, daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0


def run_example(name, python, site, folder, *arguments):
    path = os.pathsep.join([str(python.parent), os.environ["PATH"]])
    environment = os.environ | {"PYTHONPATH": str(site), "PATH": path}
    # Under another name and in another folder, as a user's copy would be.
    copy = Path(tempfile.mkdtemp(dir=folder)) / "mine.py"
    shutil.copy(SOURCE_DIR / f"docs/examples/{name}.py", copy)
    command = [python, copy, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)


def test_the_examples_from_keras_and_from_arms_converter(site, tmp_path):
    python = Path(sys.executable)
    assert "equal TFLite's" in run_example("keras_to_npu", python, site, tmp_path)
    printed = run_example("tosa_converter_to_npu", python, site, tmp_path, "model.tflite")
    assert "equal the interpreter's" in printed


@pytest.fixture
def torch_python():
    python = executorch.find_python()
    if not python:
        pytest.skip("PyTorch is not installed; run-tests --torch does that")
    return python


def test_torch_mlir_to_opencl(torch_python, site, tmp_path):
    assert "match PyTorch's" in run_example("torch_mlir_to_opencl", torch_python, site, tmp_path)


@pytest.mark.parametrize("target", [NPU, "ethos-u85-256"])
def test_executorch_gives_a_stream_that_equals_the_tosa_reference(
    target, torch_python, carina, site, tmp_path
):
    run_example("executorch_to_npu", torch_python, site, tmp_path, target)
    tosa, raw = tmp_path / "intermediates/out.tosa", tmp_path / "intermediates/output/out_vela.npz"
    program = (tmp_path / "model.pte").read_bytes()
    assert program.count(b"vela_bin_stream") == 1
    for key in ("cmd_data", "weight_data"):
        assert np.load(raw)[key].tobytes() in program

    source, stream = carina.load(tosa), carina.load(raw)
    (given,), (made,) = source.inputs, source.outputs
    for spread in (128, 40, 10):
        image = np.random.default_rng(spread).integers(-spread, spread, given.shape, np.int8)
        (expected,) = run_tosa_flatbuffer(tosa, {given.name: image}, [made.name], tmp_path)
        assert len(np.unique(expected)) > 3
        (found,) = stream.run(image.reshape(stream.inputs[0].shape))
        np.testing.assert_array_equal(found.ravel(), expected.ravel())
