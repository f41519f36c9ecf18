"""Other projects, against an installed copy."""

import json
import subprocess

import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.compiled import run_file
from carina_testing.reference import pack, random_inputs, run_reference, unpack
from carina_testing.tools import SOURCE_DIR, llvm_tool, run_command


def build_project(name, prefix, folder, *options):
    names = ("CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER")
    compilers = [f"-D{name}={tools.cmake_setting(name)}" for name in names]
    link_flags = tools.cmake_setting("CARINA_SANITIZER_LINK_FLAGS").replace(";", " ")
    compilers.append(f"-DCMAKE_EXE_LINKER_FLAGS={link_flags}")
    source = SOURCE_DIR / "test/install" / name
    flags = ["-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *compilers, *options]
    run_command("cmake", "-S", source, "-B", folder, *flags)
    run_command("cmake", "--build", folder)


def test_a_front_end_links_both_pipelines(prefix, tmp_path, monkeypatch):
    build_project("outside", prefix, tmp_path)
    monkeypatch.chdir(tmp_path)
    run_command(tmp_path / "front-end")
    image = np.random.default_rng(0).integers(-128, 128, (1, 8, 8, 4), np.int8)
    np.save("image.npy", image)
    for name in ("pool.tflite", "pool.clpkg"):
        run_command(prefix / "bin/carina", "run", name, "--input=image.npy", "--output-dir=.")
        expected = image.reshape(1, 4, 2, 4, 2, 4).max((2, 4))
        np.testing.assert_array_equal(np.load("output_0.npy"), expected)

    printed = run_command(tmp_path / "register").stdout
    assert printed.startswith("npuclgpu")
    assert "ethos-u55-32" in printed


@pytest.mark.matrix(1, npu=["ethos-u55-64", "ethos-u85-256"])
def test_a_firmware_build_compiles_its_model(npu, prefix, tmp_path):
    objects = unpack(generated.write_model("conv_stride2", tmp_path))
    graph = objects.subgraphs[0]
    tensor = graph.tensors[graph.inputs[0]]
    tensor.name = 'a "name" \\ */ ??/ é'
    model = tmp_path / "a model.tflite"
    model.write_bytes(pack(objects))
    examples = f"-DEXAMPLES={SOURCE_DIR / 'docs/examples'}"
    build_project("firmware", prefix, tmp_path, f"-DMODEL={model}", f"-DNPU={npu}", examples)
    assert "MLIR_DIR" not in (tmp_path / "CMakeCache.txt").read_text()

    facts = dict(
        line.split(" ", 1) for line in run_command(tmp_path / "firmware").stdout.splitlines()
    )
    assert facts["name"] == tensor.name
    scale, zero_point, element_bytes = facts["quantisation"].split()
    assert np.float32(scale) == tensor.quantization.scale[0]
    assert (int(zero_point), element_bytes) == (tensor.quantization.zeroPoint[0], "1")

    # The arrays and the macros are all that the simulator gets.
    arrays = {"scratch_shape": [int(facts["scratch"])]}
    for key, name in (("cmd_data", "payload"), ("weight_data", "constants")):
        arrays[key] = np.frombuffer(bytes.fromhex(facts[name]), np.uint8)
    for side in ("input", "output"):
        offset, size = map(int, facts[side].split()[:2])
        arrays |= {f"{side}_offset": [offset], f"{side}_elem_size": [1]}
        arrays[f"{side}_shape"] = [[1] * 5 + [size]]
    np.savez(tmp_path / "arrays.npz", **arrays)
    (image,) = random_inputs(model)
    (found,) = run_file(tmp_path / "arrays.npz", [image.reshape([1] * 5 + [-1])], tmp_path)
    np.testing.assert_array_equal(found.ravel(), run_reference(model, [image])[0].ravel())

    for target in ("ethos-u65-256", "ethos-u85-512"):
        printed = run_command(tmp_path / "compile-model", model, f"target={target}").stdout
        assert printed.split()[-1] == run_reference(model, [0 * image])[0].tobytes().hex()
    assert "no target" in run_command(tmp_path / "compile-model", model, status=2).stderr
    package = tmp_path / "model.clpkg"
    run_command(prefix / "bin/carina", "compile", model, "--target=opencl", "-o", package)
    result = subprocess.check_output([tmp_path / "run-package", package], input=image.tobytes())
    assert result == run_reference(model, [image])[0].tobytes()


@pytest.mark.parametrize(
    ("pipeline", "emit"),
    [
        ("tosa-to-ethosu-pipeline{accelerator=ethos-u55-128}", "--emit-ethosu"),
        ("tosa-to-ethosu-pipeline{accelerator=ethos-u85-128}", "--emit-ethosu"),
        ("tosa-to-opencl-pipeline", "--emit-clpkg"),
    ],
)
def test_stock_mlir_opt_loads_the_plugin(pipeline, emit, prefix, tmp_path):
    model = generated.write_model("classifier", tmp_path)
    (plugin,) = prefix.glob("lib*/CarinaPlugin.so")
    flags = [f"--load-{kind}-plugin={plugin}" for kind in ("dialect", "pass")]
    flags += [f"--pass-pipeline=builtin.module({pipeline})", "-o", tmp_path / "lowered.mlir"]
    preload = ("env", f"LD_PRELOAD={tools.sanitizer_preload()}")
    run_command(*preload, llvm_tool("mlir-opt"), tools.import_model(model, tmp_path), *flags)
    compiled = tmp_path / "compiled"
    run_command(prefix / "bin/carina-translate", emit, tmp_path / "lowered.mlir", "-o", compiled)
    inputs = random_inputs(model)
    found = tools.interpret(compiled, inputs, tmp_path / "run")
    np.testing.assert_array_equal(found, run_reference(model, inputs))


def test_the_language_server_reports_a_verifiers_error(prefix):
    text = """func.func @f(%x: tensor<1x1x2xi8>) {
  %0 = npu.clamp %x from 0 to 999 : tensor<1x1x2xi8>
  return
}"""
    document = {"uri": "file:///a.mlir", "languageId": "mlir", "version": 1, "text": text}
    messages = [
        {"id": 0, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": document}},
        {"id": 1, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = [json.dumps({"jsonrpc": "2.0", **message}) for message in messages]
    request = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    answer = subprocess.check_output([prefix / "bin/carina-lsp-server"], input=request.encode())
    assert b"publishDiagnostics" in answer
    assert b"'npu.clamp' op" in answer


def test_definitions_and_references_are_installed(prefix):
    includes = [f"-I{prefix / 'include'}", f"-I{llvm_tool('mlir-tblgen').parents[1] / 'include'}"]
    definitions = prefix / "include/carina/Dialect/NPU/IR/NPUOps.td"
    assert (
        "ConvOp"
        in run_command(llvm_tool("mlir-tblgen"), "-gen-op-decls", *includes, definitions).stdout
    )
    reference = prefix / "share/doc/Carina/reference"
    for page, entry in {
        "npu-dialect": "npu.cascade",
        "clgpu-dialect": "clgpu.launch",
        "npu-passes": "-npu-plan",
        "clgpu-passes": "-clgpu-fuse",
    }.items():
        assert f"### `{entry}`" in (reference / f"{page}.md").read_text()
