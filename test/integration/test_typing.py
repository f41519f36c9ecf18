"""What people really type and save gives the same result as the plain spelling."""

import re

import numpy as np
import pytest

from carina_testing import generated
from carina_testing.float_builder import FloatBuilder
from carina_testing.tools import SOURCE_DIR, run

MODEL = SOURCE_DIR / "docs/examples/cascade.mlir"
TUNING = SOURCE_DIR / "test/integration/Inputs/released/649ce95/float.tuning.json"
U55 = "--target=ethos-u55-128"


@pytest.fixture
def build(tmp_path):
    def compile_to_bytes(*flags, model=MODEL):
        messages = run("carina", "compile", model, *flags, "--output", tmp_path / "out").stderr
        assert not messages
        return (tmp_path / "out").read_bytes()

    return compile_to_bytes


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("12K", 12288),
        ("12 kb", 12288),
        ("12_288", 12288),
        ("0x3000", 12288),
        ("11.5KiB", 11776),
        ("1MiB", 1048576),
    ],
)
def test_sizes(typed, meant, build):
    # The file records this size.
    flags = ("--target=ethos-u65-256", "--arena-cache-size")
    assert build(*flags, typed) == build(*flags, meant) != build(*flags, meant + 1)


@pytest.mark.parametrize("typed", ["64Q", "-1K", "K", "64.000", "64,000", "1iB", "nan", ""])
def test_other_sizes_are_refused(typed, tmp_path):
    flags = (U55, f"--sram-limit={typed}", "-o", tmp_path / "out")
    assert "such as 65536 or 64K" in run("carina", "compile", MODEL, *flags, status=2).stderr


def test_letter_case_and_spelling(build, tmp_path):
    plain = build(U55, "--optimise=Size", "--memory-mode=Sram_Only")
    assert build("--target=Ethos-U55-128", "--optimize=size", "--memory-mode=SRAM_ONLY") == plain
    assert build("--target=OpenCL", "--gpu=Mali") == build("--target=opencl", "--gpu=mali")

    pipeline = "accelerator=ETHOS-U55-128 optimize=SIZE memory-mode=sram_only"
    ir = run("carina-opt", MODEL, f"--tosa-to-ethosu-pipeline={pipeline}").stdout
    run("carina-translate", "--emit-ethosu", "--output", tmp_path / "emitted", stdin=ir)
    assert (tmp_path / "emitted").read_bytes() == plain

    flags = ["--accelerator-config=ETHOS-U55-128", "--optimize=size", "--memory-mode=sram_only"]
    run("carina-vela", MODEL, *flags, "--output-dir", tmp_path)
    assert (tmp_path / "cascade_vela.tflite").read_bytes() == plain


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks(encoding, build, tmp_path):
    def save(path):
        (copy := tmp_path / path.name).write_text(path.read_text(), encoding, newline="\r\n")
        return copy

    assert build(U55, model=save(MODEL)) == build(U55)
    assert run("carina-opt", save(MODEL)).stdout == run("carina-opt", MODEL).stdout
    flags, model = ("--target=opencl", "--tuning"), TUNING.with_name("float.tflite")
    assert build(*flags, save(TUNING), model=model) == build(*flags, TUNING, model=model)


def test_what_configparser_takes(build, tmp_path):
    plain, typed = tmp_path / "plain.ini", tmp_path / "typed.ini"
    plain.write_text(
        "[System_Config.Board]\ninherit=System_Config.Ethos_U55_High_End_Embedded\n"
        "core_clock=400e6\nSram_read_latency=7\nSram_write_latency=7\n"
        "[Memory_Mode.Mine]\ninherit=Memory_Mode.Shared_Sram\narena_cache_size=65536\n"
    )
    typed.write_text(
        "[DEFAULT]\ncore_clock = 400_000_000\nlatency: 7\narena_cache_size = 1\n"
        "[System_Config.Board]\ninherit =\n    System_Config.Ethos_U55_High_End_Embedded\n"
        "Sram_read_latency = %(latency)s\nSram_write_latency = %(Sram_read_latency)s\n"
        "[Memory_Mode.Mine]\n  inherit=Memory_Mode.Shared_Sram\n  arena_cache_size=64K\n",
        "utf-16",
    )
    flags = (U55, "--system-config=Board", "--memory-mode=Mine", "--config")
    assert build(*flags, typed) == build(*flags, plain)


@pytest.fixture
def subtract(tmp_path):
    """Runs `first - second` on the given files."""
    m = FloatBuilder()
    model = tmp_path / "model.tflite"
    model.write_bytes(m.finish(m.op("SUB", m.input(2, 3), m.input(2, 3), kind="Sub")))

    def execute(*names, status=0):
        flags = [f"--input={tmp_path / name}" for name in names]
        result = run("carina", "run", model, *flags, "--output-dir", tmp_path, status=status)
        return result.stderr if status else np.load(tmp_path / "output_0.npy")

    return execute


def test_archives_and_doubles_as_inputs(subtract, tmp_path):
    first, second = np.random.default_rng(0).normal(size=(2, 2, 3))
    expected = first.astype(np.float32) - second.astype(np.float32)
    np.save(tmp_path / "first.npy", np.asfortranarray(first))
    np.savez(tmp_path / "second.npz", any_name=second.astype(np.float32))
    np.savez(tmp_path / "ordered.npz", first, second)
    np.savez_compressed(tmp_path / "named.npz", input_1=second, input_0=first, labels=[1])
    for names in (["first.npy", "second.npz"], ["ordered.npz"], ["named.npz"]):
        np.testing.assert_array_equal(subtract(*names), expected)

    np.savez(tmp_path / "unclear.npz", b=first, a=second)
    assert "or 'arr_0'; it has 'a', 'b'" in subtract("unclear.npz", status=1)
    np.savez(tmp_path / "huge.npz", first, second * 1e300)
    assert "arr_1: element 0 is too large for float32" in subtract("huge.npz", status=1)


def test_file_names_in_other_scripts_give_other_identifiers(tmp_path):
    model, names = generated.write_model("chain_of_convs", tmp_path), set()
    for stem in ("猫", "犬", "modèle", "modéle"):
        run("carina", "compile", model, U55, "--output-format=c", "-o", tmp_path / f"{stem}.c")
        names |= set(re.findall(r"#ifndef (\w+_H)\n", (tmp_path / f"{stem}.h").read_text(), re.A))
    assert len(names) == 4
