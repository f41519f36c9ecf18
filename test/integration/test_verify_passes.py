"""`--verify-passes` runs every level of real models, finds no fault, and changes no byte."""

import re

import pytest

from carina_testing import generated, generated_float, tools
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES

GROUPS = 8
# Nothing of these is left for the NPU, so they are refused.
NEEDS_CPU = re.compile(
    r"bilinear_uneven-(uint8|int16)|(\w+_in_floats|matmul\w*|g?elu|hard_swish)-int16"
)
STOP = re.compile(
    r"remark: .*the interpreter stops at '(npu-program-registers|clgpu-outline-kernels)'"
)


def check(model, folder, *flags):
    plain, verified = folder / "plain", folder / "verified"
    tools.run("carina", "compile", model, *flags, "-o", plain)
    said = tools.run("carina", "compile", model, *flags, "--verify-passes", "-o", verified).stderr
    assert "not checked" not in said, model.name
    assert STOP.search(said), model.name
    assert verified.read_bytes() == plain.read_bytes(), model.name


@pytest.mark.matrix(
    GROUPS,
    group=range(GROUPS),
    kind=["int8", "uint8", "int16"],
    accelerator=ACCELERATORS[::5],
    optimise=OPTIMISE_MODES,
)
def test_quantised_models_for_the_npu(group, kind, accelerator, optimise, tmp_path):
    for name in generated.NAMES[group::GROUPS]:
        if not NEEDS_CPU.fullmatch(f"{name}-{kind}"):
            model = generated.write_model(name, tmp_path, kind)
            check(model, tmp_path, f"--target={accelerator}", f"--optimise={optimise}")


@pytest.mark.matrix(2, accelerator=ACCELERATORS, ignored=["ADD", "DEPTHWISE_CONV_2D"])
def test_cpu_operators(accelerator, ignored, tmp_path):
    model = generated.write_model("residual_blocks", tmp_path)
    check(model, tmp_path, f"--target={accelerator}", f"--ignore-ops={ignored}")


@pytest.mark.matrix(2, group=range(GROUPS), kind=["int8", "uint8", "int16"])
def test_quantised_models_for_opencl(group, kind, tmp_path):
    for name in generated.NAMES[group::GROUPS]:
        model = generated.write_model(name, tmp_path, kind)
        if name == "bilinear_uneven" and kind != "int8":
            with pytest.raises(tools.CommandError, match="cannot be resized exactly"):
                check(model, tmp_path, "--target=opencl")
        else:
            check(model, tmp_path, "--target=opencl")


@pytest.mark.matrix(
    3,
    group=range(GROUPS),
    flag=["--winograd=on", "--precision=fp16", "--transposed-method=upsample"],
)
def test_float_models(group, flag, tmp_path):
    for name in generated_float.NAMES[group::GROUPS]:
        check(generated_float.write_model(name, tmp_path), tmp_path, "--target=opencl", flag)


def test_from_python(carina):
    model = generated.build_model("classifier")
    compiled = carina.compile(model, target="ethos-u55-128", verify_passes=True)
    (said,) = compiled.diagnostics
    assert said.severity == "remark"
    assert "the interpreter stops at" in said.text
