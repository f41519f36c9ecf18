"""The plans for each family of GPUs, on CPU drivers that pass for one."""

import json
import math
import os
import re
import sys

import numpy as np
import pytest

from benchmarks.mobile import mesa
from benchmarks.opencl import networks
from carina_testing import generated, packages, reference, tools
from carina_testing.float_builder import FloatBuilder
from carina_testing.operators import OperatorBuilder
from carina_testing.packages import OCLGRIND, PLANS, POCL, mock_gpu

GPU = PLANS[3]
FAMILIES = {"mali": "Mali-G610 r0p0", "adreno": "QUALCOMM Adreno(TM)"}
KHRONOS = "cl_khr_integer_dot_product"
VENDORS = {
    "cl_arm_integer_dot_product_accumulate_int8": "mali",
    "cl_arm_integer_dot_product_int8": "mali",
    "cl_qcom_dot_product8": "adreno",
}
DOTS = [*((family, KHRONOS) for family in FAMILIES), *((f, e) for e, f in VENDORS.items())]
TOLERANCES = {"fp32": None, "fp16": 1e-2, "fp16-sums": 1e-2}


def blocks(m):
    """A thin first layer, and pairs whose rows end inside a tile. One has a residual."""
    x = m.conv(m.input(2, 21, 25, 3), 48, 3, 2, activation="RELU6")
    x = m.conv(m.depthwise(x, activation="RELU6"), 24, 1)
    y = m.depthwise(m.conv(x, 96, 1, activation="RELU6"), activation="RELU6")
    y = m.conv(y, 24, 1)
    x = m.add(x, y) if hasattr(m, "add") else m.arithmetic("Add", x, y)
    return m.conv(m.depthwise(x, 5, 2), 10, 1)


def classifier(m):
    """Few results of many terms."""
    return m.conv(m.conv(m.input(1, 1, 3, 512), 256, 3), 19, 1)


def decoder(m):
    return m.transpose_conv(m.transpose_conv(m.input(1, 5, 7, 16), 12, 4, 2), 3, 3, 2)


def attention(m):
    return networks.transformer_layer(m, m.input(1, 37, 48), m.input(1, 1, 1, 37), 2)


def write(recipe, folder, kind="float"):
    m = FloatBuilder() if kind == "float" else OperatorBuilder(kind=kind)
    model = folder / f"{recipe.__name__}.tflite"
    model.write_bytes(m.finish(recipe(m)))
    return model


def check(model, driver, *options, tolerance=None, launcher=()):
    package = packages.compile_package(model, model.parent, *GPU.compile_options(), *options)
    inputs = reference.random_inputs(model)
    outputs = packages.run_plan(package, inputs, GPU, driver, launcher=launcher)
    reference.assert_close(outputs, reference.run_reference(model, inputs), tolerance)
    return package


def get_plans(package):
    return json.loads(tools.run("carina", "report", package, "--json").stdout)["plans"]


def run_bench(package, driver, *options, launcher=()):
    settings = [f"{name}={value}" for name, value in driver.items()]
    command = [tools.program("carina-run"), "bench", package, "--json", "--no-cache", "--runs=2"]
    return json.loads(tools.run_command("env", *settings, *launcher, *command, *options).stdout)


# Results

RECIPES = [blocks, classifier, decoder, attention]


@pytest.mark.matrix(4, recipe=RECIPES, family=FAMILIES, over=["pocl", "oclgrind"])
def test_floats(recipe, family, over, tmp_path):
    check(
        write(recipe, tmp_path),
        mock_gpu(FAMILIES[family], over=POCL if over == "pocl" else OCLGRIND),
    )


@pytest.mark.matrix(5, dot=DOTS, recipe=RECIPES[:3], kind=["int8", "uint8"])
def test_each_dot_product(dot, recipe, kind, tmp_path):
    family, extension = dot
    driver = mock_gpu(FAMILIES[family], extension)
    package = check(write(recipe, tmp_path, kind), driver)
    plan = get_plans(package)[run_bench(package, driver)["plan"]]
    assert (plan["family"], plan["extensions"]) == (family, [extension])


@pytest.mark.matrix(2, extension=VENDORS, recipe=RECIPES[:3])
def test_dot_products_under_oclgrind(extension, recipe, tmp_path):
    driver = mock_gpu(FAMILIES[VENDORS[extension]], extension, over=OCLGRIND)
    check(write(recipe, tmp_path, "int8"), driver)


@pytest.mark.matrix(4, name=generated.NAMES, family=FAMILIES)
def test_generated_integer_model(name, family, tmp_path):
    check(generated.write_model(name, tmp_path), mock_gpu(FAMILIES[family], KHRONOS))


@pytest.fixture
def rusticl():
    """What starts a program on Mesa's driver for CPUs."""
    if "CARINA_CACHE_HOME" not in os.environ or not (mesa.folder() / "version").exists():
        pytest.skip("Mesa is not unpacked; run-benchmark --mobile does that")
    return ["env", "-C", mesa.folder(), *mesa.native_command("llvmpipe")]


@pytest.fixture(params=["intel", "rusticl"])
def half_driver(request):
    """The two that have halves and dot products of their own: variables, and a launcher."""
    if request.param == "intel":
        return request.getfixturevalue("intel_driver"), ()
    return {}, request.getfixturevalue("rusticl")


@pytest.mark.matrix(2, recipe=RECIPES, family=FAMILIES, precision=[*TOLERANCES, "int8"])
def test_on_drivers_with_extensions(recipe, family, precision, half_driver, tmp_path):
    variables, launcher = half_driver
    is_float = precision != "int8" or recipe is attention
    model = write(recipe, tmp_path, "float" if is_float else "int8")
    options = [f"--precision={precision}"] * (precision != "int8")
    driver = {**variables, "CARINA_DEVICE_FAMILY": family}
    check(model, driver, *options, tolerance=TOLERANCES.get(precision), launcher=launcher)


def products(m):
    """Layers too shallow to split, whose rows and channels end inside a team."""
    return m.conv(m.conv(m.input(1, 2, 29, 32), 64, 3), 30, 1)


def check_teams(model, driver, gpu, *options, tolerance=None):
    """Runs the first plan alone, and gives its extensions and the package's kernels."""
    package = check(model, driver, f"--gpu={gpu}", *options, tolerance=tolerance)
    assert run_bench(package, driver, "--runs=1")["plan"] == 0
    return get_plans(package)[0]["extensions"], tools.run("carina", "disasm", package).stdout


@pytest.mark.matrix(2, kind=["float", "uint8", "int8"])
def test_arms_matrix_instructions(kind, tmp_path):
    def small(m):
        return m.conv(m.conv(m.input(1, 2, 13, 16), 16, 2), 14, 1)

    driver = mock_gpu(FAMILIES["mali"], f"{KHRONOS} cl_arm_matrix_multiply", over=OCLGRIND)

    extensions, source = check_teams(write(small, tmp_path, kind), driver, "mali")
    assert "cl_arm_matrix_multiply" in extensions
    assert sum("arm_matrix_multiply(" in kernel for kernel in source.split("kernel void")) >= 2


@pytest.mark.matrix(2, over=["oclgrind", "pocl"], precision=["fp32", "fp16"])
def test_products_through_local_memory(over, precision, tmp_path):

    model = write(products, tmp_path)
    driver = mock_gpu("Desktop", over=POCL if over == "pocl" else OCLGRIND)
    package = check(
        model, driver, "--gpu=desktop", f"--precision={precision}", tolerance=TOLERANCES[precision]
    )
    assert "reqd_work_group_size(8, 8, 1)" in tools.run("carina", "disasm", package).stdout


def long_softmax(m):
    return m.softmax(m.input(3, 1001))


@pytest.mark.matrix(1, gpu=["mali", "adreno", "desktop"])
def test_sub_groups(gpu, tmp_path):
    driver = {**mock_gpu("Any", "cl_khr_subgroups", over=OCLGRIND), "CARINA_DEVICE_FAMILY": gpu}
    extensions, source = check_teams(write(long_softmax, tmp_path), driver, gpu)
    assert (extensions, "sub_group_reduce_add" in source) == (["cl_khr_subgroups"], True)


def test_a_drivers_own_sub_groups(half_driver, tmp_path):
    variables, launcher = half_driver
    driver, model = {**variables, "CARINA_DEVICE_FAMILY": "mali"}, write(long_softmax, tmp_path)
    package = check(model, driver, "--gpu=mali", launcher=launcher)
    assert run_bench(package, driver, launcher=launcher)["plan"] == 0


RESCALE = """
func.func @main(%x: tensor<{rows}x{n}xi32>) -> tensor<{rows}x{n}xi32> {{
  %m = arith.constant dense<{multipliers}> : tensor<{n}xi32>
  %s = arith.constant dense<{shifts}> : tensor<{n}xi8>
  %z = arith.constant dense<0> : tensor<1xi32>
  %low = arith.constant dense<[{low}]> : tensor<1x{n}xi32>
  %high = arith.constant dense<[{high}]> : tensor<1x{n}xi32>
  %0 = tosa.maximum %x, %low : (tensor<{rows}x{n}xi32>, tensor<1x{n}xi32>) -> tensor<{rows}x{n}xi32>
  %1 = tosa.minimum %0, %high
    : (tensor<{rows}x{n}xi32>, tensor<1x{n}xi32>) -> tensor<{rows}x{n}xi32>
  %y = tosa.rescale %1, %m, %s, %z, %z {{input_unsigned = false, output_unsigned = false,
      per_channel = true, rounding_mode = {mode}, scale32 = true}}
    : (tensor<{rows}x{n}xi32>, tensor<{n}xi32>, tensor<{n}xi8>, tensor<1xi32>, tensor<1xi32>)
    -> tensor<{rows}x{n}xi32>
  return %y : tensor<{rows}x{n}xi32>
}}
"""


@pytest.mark.parametrize("mode", ["SINGLE_ROUND", "DOUBLE_ROUND"])
@pytest.mark.parametrize("largest", [2**30 - 2**18, 2**30 + 2**29])
def test_rescaling_in_halves_is_exact(mode, largest, tmp_path):
    """Against TOSA's formula, on values near the limits and near ties."""
    rng, rows = np.random.default_rng(0), 2048
    shifts = np.repeat(np.arange(2, 61), 4)
    multipliers = rng.integers(2**30, 2**31, shifts.size)
    multipliers[::4], multipliers[1::4] = 2**31 - 1, 2**30
    high = largest >> np.maximum(31 - shifts, 0)
    values = rng.integers(-high, high + 1, (rows, shifts.size))
    values[:2] = high, -high
    ties = (values[2:999] * multipliers >> shifts) * 2 + 1
    values[2:999] = np.rint(ties * 2.0 ** (shifts - 1) / multipliers) + rng.integers(
        -1, 2, ties.shape
    )
    values = values.clip(-high, high)
    nudge = np.where(values < 0, -(2**30), 2**30) * (shifts > 31) * (mode == "DOUBLE_ROUND")
    expected = (values * multipliers + nudge + (1 << shifts - 1)) >> shifts

    function = tmp_path / "rescale.mlir"
    tables = {"multipliers": multipliers, "shifts": shifts, "low": -high, "high": high}
    lists = {name: table.tolist() for name, table in tables.items()}
    function.write_text(RESCALE.format(rows=rows, n=shifts.size, mode=mode, **lists))
    package = packages.compile_package(function, tmp_path, *GPU.compile_options(), "--gpu=adreno")
    assert "long" not in tools.run("carina", "disasm", package).stdout
    (output,) = packages.run_plan(package, [values.astype(np.int32)], GPU, mock_gpu("Any"))
    np.testing.assert_array_equal(output, expected)


@pytest.mark.matrix(2, plan=PLANS)
def test_erf_is_within_three_units_in_the_last_place(plan, tmp_path):
    edges = [0, 1e-30, 1 - 2**-24, 1, 4, 1e30, np.inf, np.nan]
    values = np.float32([*edges, *np.negative(edges), *np.linspace(-4.5, 4.5, 20000)])
    kind, function = f"tensor<{values.size}xf32>", tmp_path / "erf.mlir"
    function.write_text(
        f"func.func @main(%x: {kind}) -> {kind} {{\n"
        f"  %y = tosa.erf %x : ({kind}) -> {kind}\n  return %y : {kind}\n}}"
    )
    package = packages.compile_package(function, tmp_path, *plan.compile_options())
    (output,) = packages.run_plan(package, [values], plan)
    np.testing.assert_array_max_ulp(output, np.float32([math.erf(x) for x in values]), 3)


# Launches and memory


@pytest.mark.parametrize(("recipe", "apart", "together"), [(blocks, 8, 5), (attention, 24, 12)])
def test_layers_share_kernels(recipe, apart, together, tmp_path):
    package = packages.compile_package(write(recipe, tmp_path), tmp_path, *GPU.compile_options())
    launches = {plan["family"]: plan["launches"] for plan in get_plans(package)}
    assert launches == {"mali": together, "adreno": together, "": apart}


def test_attention_stores_no_scores(tmp_path):
    def long_attention(m):
        query, key, value = (m.input(4, 256, 16) for _ in range(3))
        return m.matmul(m.softmax(m.matmul(query, key, adjoint_b=True)), value)

    package = check(write(long_attention, tmp_path), mock_gpu(FAMILIES["mali"]))
    one_head = 256 * 256 * 4
    assert all(
        plan["arena_bytes"] < 1.5 * one_head for plan in get_plans(package) if plan["family"]
    )


@pytest.mark.matrix(2, limit=[7, 127], plan=PLANS)
def test_narrow_weights_under_floats_stay_packed(limit, plan, tmp_path):
    m, model = FloatBuilder(), tmp_path / "decoder.tflite"

    def weights(*shape):
        steps = m.rng.uniform(0.5, 1.5, (shape[0], 1)).astype(np.float32) / limit
        return m.given(m.rng.integers(-limit, limit + 1, shape).astype(np.float32) * steps)

    tokens = m.op("ARG_MAX", m.input(3, 500), [1], kind="ArgMax", dtype=np.int32, outputType=2)
    x = m.op("GATHER", weights(500, 260), tokens, kind="Gather")
    x = m.op("FULLY_CONNECTED", x, weights(1024, 260), None, kind="FullyConnected")
    model.write_bytes(m.finish(x))
    package = packages.compile_package(model, tmp_path, *plan.compile_options())
    inputs = reference.random_inputs(model)
    outputs = packages.run_plan(package, inputs, plan)
    reference.assert_close(outputs, reference.run_reference(model, inputs))
    needed = 500 * 260 + 1024 * 260 // (2 if limit == 7 else 1)
    assert needed < get_plans(package)[0]["constant_bytes"] < 1.1 * needed


# The runtime


@pytest.mark.parametrize(
    ("family", "lacks"), [("adreno", "images"), ("mali", "local memory"), ("mali", "large groups")]
)
def test_a_device_that_lacks_something_gets_the_next_plan(family, lacks, tmp_path):
    model = write(classifier, tmp_path)
    package = packages.compile_package(model, tmp_path, *GPU.compile_options())
    driver = {**mock_gpu(FAMILIES[family]), "MOCK_LACKS": lacks}
    np.save(tmp_path / "input.npy", *(inputs := reference.random_inputs(model)))
    files = ["--input", tmp_path / "input.npy", "--output-dir", tmp_path]
    assert get_plans(package)[run_bench(package, driver, *files)["plan"]]["family"] == ""
    expected = reference.run_reference(model, inputs)
    reference.assert_close([np.load(tmp_path / "output_0.npy")], expected)


@pytest.mark.parametrize(
    ("name", "extension", "lacks", "events"),
    [
        ("Mali-G52", "", "", ("l" * 24 + "f" + "l" * 6) * 3),
        ("Adreno 740", "cl_qcom_recordable_queues", "", "l" * 30 + "rr"),
        ("Adreno 740", "cl_qcom_recordable_queues", "clEndRecordingQCOM", "l" * 90),
        ("Another", "", "", "l" * 90),
    ],
    ids=["flushes", "replays", "cannot record", "plain"],
)
def test_how_launches_reach_the_driver(name, extension, lacks, events, tmp_path):
    def chain(m):
        x = m.input(1, 1, 4, 4)
        for _ in range(30):
            x = m.conv(x, 4, 1)
        return x

    model, log = write(chain, tmp_path), tmp_path / "log"
    package = packages.compile_package(model, tmp_path, *GPU.compile_options())
    steps = [np.stack([reference.random_inputs(model, seed)[0] for seed in range(3)])]
    driver = {**mock_gpu(name, extension), "MOCK_LOG": log, "MOCK_LACKS": lacks}
    outputs = packages.run_plan(package, steps, GPU, driver, 3)
    reference.assert_close(outputs, reference.run_steps(model, steps))
    assert "".join(line[0] for line in log.read_text().split()).startswith(events)


@pytest.mark.parametrize("family", ["narrow", ""])
def test_a_cpu_gets_tiles_for_its_registers(family, tmp_path):
    model = write(classifier, tmp_path)
    package = packages.compile_package(model, tmp_path, *packages.FASTEST.compile_options())
    driver, inputs = {**POCL, "CARINA_DEVICE_FAMILY": family}, reference.random_inputs(model)
    assert get_plans(package)[run_bench(package, driver)["plan"]]["family"] == family
    outputs = packages.run_plan(package, inputs, packages.FASTEST, driver)
    reference.assert_close(outputs, reference.run_reference(model, inputs))


def test_the_table_for_a_device_that_cannot_build_carina(tmp_path):
    model, folder = write(classifier, tmp_path), tmp_path / "for the phone"
    script = [sys.executable, "-m", "benchmarks.opencl.device", "--device=gpu"]
    tools.run_command(*script, model, "--export", folder)
    driver = {**mock_gpu("Mali-G610"), "CARINA_CACHE_DIR": tmp_path / "cache"}
    settings = [f"{name}={value}" for name, value in driver.items()]
    for case in ("fp16", "fp16-sums"):
        (folder / f"classifier.{case}/classifier.clpkg").write_bytes(b"damaged")
    run = f"CARINA_RUN={tools.program('carina-run')}"
    tools.run_command("env", *settings, run, "sh", folder / "run.sh", status=1)
    table = tools.run_command(*script, "--import", folder, status=1).stdout
    assert "Carina on Mali-G610" in table
    assert re.search(r"fp32 \| +mali specialised \| +\de-0\d \|", table)
    assert table.count("did not run") == 2


def test_verify_names_an_overflow_and_its_cure(tmp_path, monkeypatch):
    def swelling(m):
        x = m.arithmetic("Mul", m.conv(m.conv(m.input(1, 4, 4, 4), 8), 8), 1e6)
        return m.conv(m.arithmetic("Mul", m.conv(x, 8), 1e-6), 8)

    monkeypatch.setenv("OCL_ICD_VENDORS", POCL["OCL_ICD_VENDORS"])
    monkeypatch.setenv("CARINA_CACHE_DIR", "/dev/null/cache")
    model, options = write(swelling, tmp_path), [*PLANS[0].compile_options(), "--precision=fp16"]
    package = packages.compile_package(model, tmp_path, *options)
    verify = ("carina", "verify", package, "--against", model, "--tolerance=0.01", "--runs=1")
    message = tools.run(*verify, status=1).stderr
    assert "overflows is that of operator 1 (CONV_2D" in message
    packages.compile_package(model, tmp_path, *options, *re.findall(r"--keep-float32=\S+", message))
    assert "equals" in tools.run(*verify).stdout
