"""`verify` runs both sides of a branch, or says that it has not."""

import pytest

from carina_testing.tools import run

BRANCH = """
func.func @main(%x: tensor<64xf32>) -> tensor<64xf32> {{
  %least = tosa.reduce_min %x {{axis = 0 : i32}} : (tensor<64xf32>) -> tensor<1xf32>
  %bound = "tosa.const"() <{{values = dense<{bound}> : tensor<1xf32>}}> : () -> tensor<1xf32>
  %is = tosa.greater_equal %least, %bound : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  %0 = tosa.cond_if %is (%y = %x) : tensor<1xi1> (tensor<64xf32>) -> tensor<64xf32> {{
  ^bb0(%y: tensor<64xf32>):
    %1 = tosa.{rare} %y : (tensor<64xf32>) -> tensor<64xf32>
    tosa.yield %1 : tensor<64xf32>
  }} else {{
  ^bb0(%y: tensor<64xf32>):
    %1 = tosa.abs %y : (tensor<64xf32>) -> tensor<64xf32>
    tosa.yield %1 : tensor<64xf32>
  }}
  return %0 : tensor<64xf32>
}}
"""
SUM = """
func.func @main(%x: tensor<4xf32>, %sum: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {{
  %0 = tosa.{op} %x, %sum : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %sum, %0 : tensor<4xf32>, tensor<4xf32>
}}
"""


@pytest.fixture
def verify(tmp_path):
    def compile_and_verify(text, other, *flags, status=0):
        (model := tmp_path / "model.mlir").write_text(text)
        (against := tmp_path / "other.mlir").write_text(other)
        package = tmp_path / "model.clpkg"
        run("carina", "compile", model, "--target=opencl", "--tiers=generic", *flags, "-o", package)
        return run("carina", "verify", package, "--against", against, *flags, status=status).stdout

    return compile_and_verify


def test_a_branch_that_noise_never_takes_is_compared(verify):
    text, other = (BRANCH.format(bound=0.0, rare=op) for op in ("exp", "tanh"))
    assert "Not run" not in verify(text, text)
    verify(text, other, status=1)


def test_a_branch_that_no_seed_takes_is_named(verify):
    verdict = verify(*(BRANCH.format(bound=1000.0, rare=op) for op in ("exp", "tanh")))
    assert "what could be run equals" in verdict
    assert verdict.count("Not run: the loop body or branch") == 1


def test_tied_state_is_compared(verify):
    text, other = (SUM.format(op=op) for op in ("add", "sub"))
    verify(text, text, "--state=1=1")
    verify(text, other, "--state=1=1", status=1)
