"""The caller's queues and buffers, imports, failures and closing, against the mock."""

import pytest

from carina_testing import generated, packages, reference, tools
from carina_testing.float_builder import FloatBuilder
from carina_testing.packages import OCLGRIND, POCL, mock_gpu

LOOP = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.while_loop (%a = %x) : (tensor<4xf32>) -> tensor<4xf32> {
    %limit = "tosa.const"() <{values = dense<9.0> : tensor<1xf32>}> : () -> tensor<1xf32>
    %most = tosa.reduce_max %a {axis = 0 : i32} : (tensor<4xf32>) -> tensor<1xf32>
    %more = tosa.greater %limit, %most : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
    tosa.yield %more : tensor<1xi1>
  } do {
  ^bb0(%a: tensor<4xf32>):
    %next = tosa.exp %a : (tensor<4xf32>) -> tensor<4xf32>
    tosa.yield %next : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}
"""
SUM = """
tosa.variable @sum = dense<0.0> : tensor<4xf32>
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = tosa.variable_read @sum : tensor<4xf32>
  %new = tosa.add %old, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  tosa.variable_write @sum, %new : tensor<4xf32>
  return %new : tensor<4xf32>
}
"""


@pytest.mark.parametrize(
    ("name", "over"), [("Mali-G610", POCL), ("Any", OCLGRIND)], ids=["pocl", "oclgrind"]
)
def test_the_interop_api(name, over, tmp_path):
    m = FloatBuilder()
    (tmp_path / "plain.tflite").write_bytes(m.finish(m.conv(m.conv(m.input(1, 3, 5, 3), 8), 5, 1)))
    (tmp_path / "loop.mlir").write_text(LOOP)
    (tmp_path / "stateful.mlir").write_text(SUM)
    for model in ("plain.tflite", "loop.mlir", "stateful.mlir"):
        packages.compile_package(tmp_path / model, tmp_path, "--device-class=gpu")
    driver = {**mock_gpu(name, over=over), "CARINA_CACHE_DIR": tmp_path / "cache"}
    settings = [f"{key}={value}" for key, value in driver.items()]
    # Oclgrind checks that no kernel leaves the caller's buffers. It has only one thread.
    only = ["--gtest_filter=*InPlace*"] * (over is OCLGRIND)
    program = tools.build_dir() / "test/mock/interop-tests"
    result = tools.run_command("env", "-C", tmp_path, *settings, program, *only)
    assert "PASSED" in result.stdout
    assert result.stderr == ""


def test_a_pixels_library(tmp_path):
    model = generated.write_model("conv_stride2", tmp_path)
    package = packages.compile_package(model, tmp_path, *packages.FIRST.compile_options())
    driver = {**POCL, "CARINA_OPENCL_LIBRARY": tools.build_dir() / "test/mock/libmock-pixel.so"}
    inputs = reference.random_inputs(model)
    outputs = packages.run_plan(package, inputs, packages.FIRST, driver)
    reference.assert_close(outputs, reference.run_reference(model, inputs))
