"""Saved IR: what a release wrote still compiles, and an edit never leaves derived data stale."""

import re
from pathlib import Path

import numpy as np
import pytest

from carina_testing.reference import assert_close
from carina_testing.tools import run

RELEASED = Path(__file__).parent / "Inputs/released/649ce95"
# The passes that lead to each level from the one before.
STEPS = {
    "planned": [],
    "encoded": ["--npu-form-cascades", "--npu-encode-weights"],
    "allocated": ["--npu-bufferize", "--npu-double-buffer", "--npu-allocate"],
    "commands": ["--npu-lower-to-commands"],
}
LEVELS = list(STEPS)


def lower(ir, start, end):
    levels = LEVELS[LEVELS.index(start) + 1 : LEVELS.index(end) + 1]
    return run("carina-opt", *(flag for level in levels for flag in STEPS[level]), stdin=ir).stdout


def check_output(compiled, name, folder):
    """The reference kernels' output was recorded with the files."""
    recorded = np.load(RELEASED / f"{name}.npz")
    # The arrays of a raw archive have six dimensions.
    given, expected = (
        np.array(recorded[key], ndmin=6 * (compiled.suffix == ".npz")) for key in ("i0_0", "o0_0")
    )
    np.save(folder / "input.npy", given)
    command = ["carina-run"] if compiled.suffix == ".clpkg" else ["carina", "run"]
    run(*command, compiled, "--input", folder / "input.npy", "--output-dir", folder / "out")
    assert_close([np.load(folder / "out/output_0.npy")], [expected], 1e-4 * (name != "int8"))


def finish(ir, level, folder):
    compiled = folder / "compiled.tflite"
    run("carina-translate", "--emit-ethosu", "-o", compiled, stdin=lower(ir, level, "commands"))
    check_output(compiled, "int8", folder)


def open_released(name):
    """A text file as it is, and bytecode as the text that a user would edit."""
    (path,) = RELEASED.glob(f"{name}.mlir*")
    return path.read_text() if path.suffix == ".mlir" else run("carina-opt", path).stdout


def save_today(level):
    return lower(open_released("int8.planned"), "planned", level)


def edit(ir, old, new):
    edited, count = re.subn(old, new, ir, count=1)
    assert count == 1, old
    return edited


@pytest.mark.parametrize("level", LEVELS)
def test_released_ir_gives_its_output(level, tmp_path):
    finish(open_released(f"int8.{level}"), level, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "int8.tflite",
        "int8.tosa.mlir",
        "int8.planned.mlir",
        "int8.encoded.mlir",
        "int8.allocated.mlirbc",
        "int8.commands.mlir",
    ],
)
def test_released_files_compile_for_an_ethos_u(name, tmp_path):
    compiled = tmp_path / "compiled.tflite"
    run("carina", "compile", RELEASED / name, "--target=ethos-u55-128", "-o", compiled)
    check_output(compiled, "int8", tmp_path)


@pytest.mark.parametrize("name", ["float.tflite", "float.launches.mlirbc"])
def test_released_files_compile_for_opencl(name, tmp_path):
    package, tuning = tmp_path / "float.clpkg", RELEASED / "float.tuning.json"
    run("carina", "compile", RELEASED / name, "--target=opencl", "--tuning", tuning, "-o", package)
    check_output(package, "float", tmp_path)


@pytest.mark.parametrize("name", ["float.clpkg", "int8.clpkg", "int8.u55.tflite", "int8.u55.npz"])
def test_released_results_run(name, tmp_path):
    check_output(RELEASED / name, name.partition(".")[0], tmp_path)
    run("carina", "report", RELEASED / name)


def test_the_generic_form_keeps_its_second_core(tmp_path):
    tosa = RELEASED / "int8.tosa.mlir"
    passes = ["--npu-set-target=accelerator=ethos-u65-512", "--convert-tosa-to-npu"]
    passes += ["--npu-pack-passes", "--npu-plan", *STEPS["encoded"], *STEPS["allocated"]]
    today = run("carina-opt", tosa, *passes, "--mlir-print-op-generic").stdout
    saved, compiled = tmp_path / "saved.mlir", tmp_path / "compiled.tflite"
    saved.write_text(today.replace("stream_starts =", "second_core ="))
    assert "second_core" in saved.read_text()
    assert run("carina-opt", saved, "--mlir-print-op-generic").stdout == today
    run("carina", "compile", saved, "--target=ethos-u65-512", "-o", compiled)
    check_output(compiled, "int8", tmp_path)


def test_layers_that_list_their_properties_as_released_compile(tmp_path):
    saved, package = RELEASED.parents[1] / "listed-properties.mlirbc", tmp_path / "float.clpkg"
    run("carina", "compile", saved, "--target=opencl", "-o", package)
    check_output(package, "float", tmp_path)


@pytest.mark.parametrize("family", ["mali", "adreno"])
def test_todays_launches_survive_bytecode(family, tmp_path):
    tosa = run("carina-translate", "--import-tflite", RELEASED / "float.tflite").stdout
    ir = run("carina-opt", f"--tosa-to-opencl-pipeline=gpu={family}", stdin=tosa).stdout
    run("carina-opt", "--emit-bytecode", "-o", tmp_path / "saved.mlirbc", stdin=ir)
    assert run("carina-opt", tmp_path / "saved.mlirbc").stdout == run("carina-opt", stdin=ir).stdout


def test_released_launches_give_their_output(tmp_path):
    assert "clgpu.ir_version" not in open_released("float.launches")
    package = tmp_path / "float.clpkg"
    run("carina-translate", "--emit-clpkg", RELEASED / "float.launches.mlirbc", "-o", package)
    check_output(package, "float", tmp_path)


@pytest.mark.parametrize("level", LEVELS[1:])
def test_records_survive_bytecode(level, tmp_path):
    ir, saved = save_today(level), tmp_path / "saved.mlirbc"
    run("carina-opt", "--emit-bytecode", "-o", saved, stdin=ir)
    assert "#npu.encoding<" in ir
    assert run("carina-opt", saved).stdout == ir


DEEPER_BLOCK = (r"\[1, 12, 16\]", "[1, 4, 24]")
DEPTH_FIRST = (r"(\[1, 12, 16\]), part_kernel", r"\1")
OTHER_TARGET = (r'(#npu.target<accelerator = "ethos-u55-)128', r"\g<1>32")
PASS_EDITS = {
    "block depth 16, which is now 24": DEEPER_BLOCK,
    "traversal part_kernel, which is now depth_first": DEPTH_FIRST,
    "slice depth 24, which is now 16": (r"\[1, 12, 16\], part_kernel>", r"\g<0>, slice = 16"),
    "accelerator ethos-u55-128, which is now ethos-u55-32": OTHER_TARGET,
    "other weights": (r"dense_resource<buffer_5>", "dense<3>"),
    "other weights, biases": (r"bias\(dense<0>", "bias(dense<900>"),
    "other weights, biases or scales": (r"by \[1267969429", "by [1967969429"),
    "from other weights": (r"weights\(dense_resource<buffer_5>", r"weight_zp 9 \g<0>"),
}


@pytest.mark.parametrize("cause", PASS_EDITS)
def test_an_edited_pass_is_refused(cause):
    ir = edit(save_today("encoded"), *PASS_EDITS[cause])
    assert cause in run("carina-opt", stdin=ir, status=1).stderr
    # The released file records nothing, so its streams are decoded.
    ir = edit(open_released("int8.encoded"), *PASS_EDITS[cause])
    assert "not encoded for this convolution" in run("carina-opt", stdin=ir, status=1).stderr


def test_the_remedy_works(tmp_path):
    ir = edit(save_today("encoded"), *DEEPER_BLOCK)
    ir = re.sub(r"weights #npu.encoded_weights<.* \{$", "{", ir, flags=re.MULTILINE)
    finish(run("carina-opt", "--npu-encode-weights", stdin=ir).stdout, "encoded", tmp_path)


@pytest.mark.parametrize("level", ["encoded", "allocated"])
def test_an_edit_that_leaves_the_order_alone_is_taken(level, tmp_path):
    for ir in (save_today(level), open_released(f"int8.{level}")):
        finish(edit(ir, r"\[1, 12, 16\]", "[1, 4, 16]"), level, tmp_path)


@pytest.mark.parametrize("change", [DEEPER_BLOCK, DEPTH_FIRST, OTHER_TARGET])
def test_an_edited_computation_is_refused(change):
    for ir in (save_today("allocated"), open_released("int8.allocated")):
        assert "were encoded for" in run("carina-opt", stdin=edit(ir, *change), status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("OFM_BLK_DEPTH_M1 = 15", "OFM_BLK_DEPTH_M1 = 31", "block depth 16, which is now 32"),
        ("KERNEL_STRIDE = 4", "KERNEL_STRIDE = 0", "traversal part_kernel"),
        (*OTHER_TARGET, "accelerator ethos-u55-128"),
        (r"OFM_BLK_HEIGHT_M1 = 0", "OFM_BLK_HEIGHT_M1 = 15", "banks"),
        (r"BLOCKDEP = 0", "BLOCKDEP = 3", "BLOCKDEP"),
        (r"DMA_WAIT = 0", "KERNEL_WAIT = 3", "missing DMA_WAIT"),
    ],
)
def test_edited_commands_are_refused(old, new, cause, tmp_path):
    ir, compiled = edit(save_today("commands"), old, new), tmp_path / "compiled.tflite"
    assert (
        cause in run("carina-translate", "--emit-ethosu", "-o", compiled, stdin=ir, status=1).stderr
    )
    assert not compiled.exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (r"(?s)(clgpu.alloc at (\d+).*?clgpu.alloc at )\d+", r"\1\2", "overlaps another"),
        (r"clgpu.arena_bytes = \d+", "clgpu.arena_bytes = 1024", "the arena's ends"),
    ],
)
def test_edited_launches_are_refused(old, new, cause, tmp_path):
    ir = edit(open_released("float.launches"), old, new)
    flags = ("--emit-clpkg", "-o", tmp_path / "float.clpkg")
    assert cause in run("carina-translate", *flags, stdin=ir, status=1).stderr
