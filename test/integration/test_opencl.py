"""OpenCL packages against TFLite's reference kernels and TOSA's reference model.

Each run starts on an arena of NaN or noise. The generic kernels are built once for all tests, so
they get every case. Each specialised plan has kernels of its own to build, so those are sampled.
"""

import json
import platform
from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, generated_float, packages, reference, tools, tosa_cases
from carina_testing.float_builder import FloatBuilder
from carina_testing.packages import FASTEST, FIRST, OCLGRIND, PLANS, POCL
from carina_testing.tosa_builder import TosaBuilder
from carina_testing.tosa_graphs import write_graphs
from carina_testing.tosa_reference import run_tosa_reference

CATALOGUES = {"float": generated_float, "int8": generated}
GENERATED = [
    *(f"float/{name}" for name in generated_float.NAMES),
    *(f"int8/{name}" for name in generated.NAMES),
]
PUBLIC = [*(f"float/{name}" for name in tools.FLOAT_MODELS), *(f"int8/{n}" for n in tools.MODELS)]
TOSA_GROUPS = 24
# Storing a value as a half errs by up to 5e-4 of it, and does so in every layer.
FP16_TOLERANCE = 1e-2


def write_generated(name, folder):
    kind, recipe = name.split("/")
    return CATALOGUES[kind].write_model(recipe, folder)


def write_logits(name, public_model, folder):
    model = folder / "logits.tflite"
    model.write_bytes(reference.without_softmax(public_model(*reversed(name.split("/")))))
    return model


def run(model, inputs, plan, *options, driver=POCL):
    package = packages.compile_package(model, model.parent, *plan.compile_options(), *options)
    return packages.run_plan(package, inputs, plan, driver)


def check_tflite(model, plan, *options, driver=POCL, tolerance=None):
    inputs = reference.random_inputs(model)
    outputs = run(model, inputs, plan, *options, driver=driver)
    reference.assert_close(outputs, reference.run_reference(model, inputs), tolerance)


def check_tosa(function, inputs, names, plan, *options, driver=POCL, tolerance=None):
    outputs = run(function, inputs, plan, *options, driver=driver)
    expected = run_tosa_reference(function, inputs, len(names))
    for name, ours, theirs in zip(names, outputs, expected, strict=True):
        try:
            reference.assert_close([ours], [theirs], tolerance)
        except AssertionError as error:
            error.add_note(f"in the result of {name}")
            raise


def check_tosa_group(group, plan, folder, driver=POCL):
    names, function = tosa_cases.NAMES[group::TOSA_GROUPS], folder / "cases.mlir"
    check_tosa(function, tosa_cases.write_cases(names, function), names, plan, driver=driver)


# Operators and models


@pytest.mark.parametrize("group", range(TOSA_GROUPS))
def test_every_tosa_operator(group, tmp_path):
    check_tosa_group(group, FIRST, tmp_path)


@pytest.mark.matrix(3, group=range(TOSA_GROUPS), plan=PLANS[1:])
def test_tosa_operators_in_other_plans(group, plan, tmp_path):
    check_tosa_group(group, plan, tmp_path)


@pytest.mark.matrix(4, seed=range(25), plan=PLANS)
def test_random_graphs(seed, plan, tmp_path):
    function = tmp_path / "graphs.mlir"
    inputs, count = write_graphs(seed, 6, function)
    outputs = run(function, inputs, plan)
    for ours, theirs in zip(outputs, run_tosa_reference(function, inputs, count), strict=True):
        if np.ptp(theirs) == 0:
            np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)
        else:
            reference.assert_close([ours], [theirs])


@pytest.mark.matrix(32, name=GENERATED, plan=PLANS)
def test_generated_model(name, plan, tmp_path):
    check_tflite(write_generated(name, tmp_path), plan)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_model(name, public_model, tmp_path):
    check_tflite(write_logits(name, public_model, tmp_path), FIRST)


@pytest.mark.matrix(3, name=PUBLIC, plan=PLANS[1:])
def test_public_model_in_other_plans(name, plan, public_model, tmp_path):
    check_tflite(write_logits(name, public_model, tmp_path), plan)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names one of PoCL's x86 targets")
def test_a_cpu_with_narrow_vectors(tmp_path):
    narrow = {**POCL, "POCL_KERNELLIB_NAME": "sse2"}
    check_tflite(write_generated("float/conv_valid", tmp_path), FASTEST, driver=narrow)


@pytest.mark.parametrize("name", ["float/attention", "int8/branches"])
def test_a_package_is_the_same_each_time_and_from_its_printed_ir(name, tmp_path):
    model = write_generated(name, tmp_path)
    first = packages.compile_package(model, tmp_path).read_bytes()
    assert packages.compile_package(model, tmp_path).read_bytes() == first

    tosa, launches, package = (tmp_path / n for n in ("tosa.mlir", "launches.mlir", "ir.clpkg"))
    keep_names = "--mlir-print-debuginfo"
    tools.run("carina-translate", "--import-tflite", model, keep_names, "-o", tosa)
    tools.run("carina-opt", "--tosa-to-opencl-pipeline", tosa, keep_names, "-o", launches)
    tools.run("carina-translate", "--emit-clpkg", launches, "-o", package)
    assert package.read_bytes() == first


@pytest.mark.parametrize(
    ("name", "launches"),
    [
        # Bias, activation, rescale and the residual add all join a convolution.
        ("int8/residual_blocks", 6),
        ("int8/reshape_between_convs", 2),
        ("int8/pad_conv", 1),
        ("int8/pad_max_pool", 1),
        ("int8/transpose_conv_3x3", 1),
        ("float/transpose_conv_uneven", 1),
    ],
)
def test_launches_after_fusion(name, launches, tmp_path):
    package = packages.compile_package(
        write_generated(name, tmp_path), tmp_path, *FASTEST.compile_options()
    )
    plan, *_ = json.loads(tools.run("carina", "report", package, "--json").stdout)["plans"]
    assert plan["launches"] == launches


# Transposed convolution

# The window, the stride, and the padding of the result's top, bottom, left and right.
BLOCKS = [((2, 2), (2, 2), (0, 0, 0, 0)), ((3, 2), (3, 2), (1, -2, -1, 2))]
OVERLAPS = [
    ((4, 4), (2, 2), (-1, -1, -1, -1)),
    ((3, 5), (1, 3), (-2, 0, 2, -4)),
    ((2, 1), (4, 3), (3, 0, 0, 1)),
]


def write_transposed(element, geometries, folder):
    b = TosaBuilder()
    results = [
        tosa_cases.convolution(
            b, element, "transpose_conv2d", (2, 4, 5, 8), (19, *window, 8), stride=s, out_pad=pad
        )
        for window, s, pad in geometries
    ]
    function = folder / "transposed.mlir"
    function.write_text(b.finish(*results))
    return function, b.inputs


@pytest.mark.matrix(4, element=["f32", "f16", "i8"], plan=PLANS)
def test_the_transposed_methods_agree(element, plan, tmp_path):
    for method in ("direct", "upsample", "gemm"):
        geometries = BLOCKS if method == "gemm" else BLOCKS + OVERLAPS
        function, inputs = write_transposed(element, geometries, tmp_path)
        check_tosa(function, inputs, geometries, plan, f"--transposed-method={method}")


def test_gemm_is_refused_where_windows_overlap(tmp_path):
    model = write_generated("float/transpose_conv_3x3", tmp_path)
    with pytest.raises(tools.CommandError, match="needs a window equal to the stride"):
        packages.compile_package(model, tmp_path, "--transposed-method=gemm")


# What the GPU schedule can add


@pytest.mark.matrix(2, family=tools.GPU_FAMILIES, precision=["fp32", "fp16"])
def test_tiles_for_a_make_of_gpu(family, precision, tmp_path):
    """The layer is large enough for the tiles not to shrink, and ends inside one."""
    m, model = FloatBuilder(), tmp_path / "large.tflite"
    x = m.conv(m.input(1, 127, 127, 4), 4, 1)
    model.write_bytes(m.finish(m.conv(x, 70, (1, 2))))
    options = [f"--gpu={family}", f"--precision={precision}"]
    tolerance = FP16_TOLERANCE if precision == "fp16" else None
    check_tflite(model, PLANS[3], *options, driver=packages.mock_gpu("Any"), tolerance=tolerance)


@pytest.mark.matrix(
    4, padding=["SAME", "VALID"], plan=PLANS, precision=["fp32", "fp16"], side=[9, 19]
)
def test_winograd(padding, plan, precision, side, tmp_path):
    """The larger side has patches enough for F(4x4, 3x3)."""
    m, model = FloatBuilder(), tmp_path / "large.tflite"
    x = m.conv(m.input(2, side, side + 2, 65), 67, padding=padding, activation="RELU")
    model.write_bytes(m.finish(m.arithmetic("Add", x, m.input(*x.shape))))
    tolerance = FP16_TOLERANCE if precision == "fp16" else None
    check_tflite(model, plan, "--winograd=on", f"--precision={precision}", tolerance=tolerance)
    report = tools.run("carina", "report", model.with_suffix(".clpkg"), "--json").stdout
    # A generic product of matrices cannot store halves itself.
    narrows = (plan.tier, precision) == ("generic", "fp16")
    assert json.loads(report)["plans"][0]["launches"] == 3 + narrows


DOT_MODELS = ["classifier", "residual_blocks", "transpose_conv_3x3", "attention"]


@pytest.mark.parametrize("name", DOT_MODELS)
def test_integer_dot_products_run_where_they_are_offered(name, intel_driver, tmp_path, monkeypatch):
    model = generated.write_model(name, tmp_path)
    check_tflite(model, PLANS[3], driver=intel_driver)
    for variable, value in intel_driver.items():
        monkeypatch.setenv(variable, str(value))
    package = model.with_suffix(".clpkg")
    ran = json.loads(tools.run("carina", "bench", package, "--json", "--no-cache").stdout)["plan"]
    plans = json.loads(tools.run("carina", "report", package, "--json").stdout)["plans"]
    assert plans[ran]["extensions"] == ["cl_khr_integer_dot_product"]


# Oclgrind reports races, accesses out of bounds and misuse of the API

# One of each kernel, with tiles that end in the middle of a vector.
KERNELS = [
    "float/conv_valid",
    "float/depthwise_multiplier",
    "float/depthwise_5x5_stride2",
    "float/transpose_conv_uneven",
    "float/matmul_adjoint",
    "float/max_pool",
    "float/bilinear_aligned",
    "float/softmax",
    "float/concatenation",
    "int8/conv_uneven_stride",
    "int8/depthwise_stride3_valid",
    "int8/transpose_conv_4x4",
    "int8/mean_width",
    "int8/softmax_10",
]


@pytest.mark.matrix(len(KERNELS), name=KERNELS, plan=PLANS)
def test_kernel_under_oclgrind(name, plan, tmp_path):
    check_tflite(write_generated(name, tmp_path), plan, driver=OCLGRIND)


@pytest.mark.matrix(2, group=range(TOSA_GROUPS), plan=[FASTEST, PLANS[3]])
def test_tosa_operators_under_oclgrind(group, plan, tmp_path):
    check_tosa_group(group, plan, tmp_path, OCLGRIND)


def test_oclgrind_notices_a_race(tmp_path):
    """Otherwise its silence would prove nothing."""
    source = Path(__file__).parents[1] / "Target/Inputs/race.mlir"
    tools.run("carina-translate", "--emit-clpkg", source, "-o", tmp_path / "race.clpkg")
    with pytest.raises(tools.CommandError, match="data race"):
        packages.run_plan(tmp_path / "race.clpkg", [np.ones(4, np.float32)], FASTEST, OCLGRIND)


# fp16

FP16_MODELS = ["float/classifier", "float/unet", "float/attention", "float/transpose_conv_3x3"]


@pytest.fixture(params=["storage", "arithmetic"])
def fp16_driver(request):
    """PoCL only stores halves. Intel's runtime for CPUs also computes with them."""
    return POCL if request.param == "storage" else request.getfixturevalue("intel_driver")


@pytest.mark.matrix(4, name=FP16_MODELS, plan=PLANS)
def test_fp16(name, plan, fp16_driver, tmp_path):
    model = write_generated(name, tmp_path)
    check_tflite(model, plan, "--precision=fp16", driver=fp16_driver, tolerance=FP16_TOLERANCE)


# On noise, the U-Net's activations pass 65504 even in TFLite.
@pytest.mark.matrix(2, name=[name for name in tools.FLOAT_MODELS if name != "prisma_unet_f16"])
def test_public_model_in_fp16(name, public_model, fp16_driver, tmp_path):
    model = write_logits(f"float/{name}", public_model, tmp_path)
    check_tflite(model, FIRST, "--precision=fp16", driver=fp16_driver, tolerance=FP16_TOLERANCE)


def test_halves_at_odd_addresses(tmp_path):
    """PoCL's own functions for wide vectors of halves crash on these."""
    names, function = ["argmax_f16", "maximum_f16", "pad_f16"], tmp_path / "cases.mlir"
    check_tosa(function, tosa_cases.write_cases(names, function), names, FASTEST)


@pytest.mark.matrix(2, plan=PLANS)
def test_fp16_sums_are_wide(plan, fp16_driver, tmp_path):
    """Sums of 4096 terms of one sign, which pass 65504 before they are scaled back."""
    m = FloatBuilder()
    x = m.conv(m.input(1, 3, 3, 4), 4096, 1, activation="RELU6")
    weights = m.rng.uniform(20, 60, (8, 4096)).astype(np.float32)
    sums = m.op("FULLY_CONNECTED", x, m.given(weights), None, kind="FullyConnected")
    model = tmp_path / "sums.tflite"
    model.write_bytes(m.finish(m.arithmetic("Mul", sums, 1e-3)))
    (expected,) = reference.run_reference(model, reference.random_inputs(model))
    assert expected.max() > 65.6
    check_tflite(model, plan, "--precision=fp16", driver=fp16_driver, tolerance=1e-3)


def test_half_arithmetic_runs_only_where_it_is_offered(fp16_driver, tmp_path, monkeypatch):
    for name, value in fp16_driver.items():
        monkeypatch.setenv(name, str(value))
    model = write_generated("float/classifier", tmp_path)
    options = [*FASTEST.compile_options(), "--precision=fp16"]
    package = packages.compile_package(model, tmp_path, *options)
    source = tools.run("carina", "disasm", package).stdout
    printed = tools.run("carina-run", "bench", package, "--json", "--profile", "--no-cache").stdout
    kernels = [launch["kernel"] for launch in json.loads(printed)["launches"]]
    uses_half = any(f"cl_khr_fp16 : enable\nkernel void {name}(" in source for name in kernels)
    assert uses_half == (fp16_driver is not POCL)
