"""Each TOSA operator that a conversion takes has a lit test of its own name."""

import re

import pytest

from carina_testing.tools import SOURCE_DIR, run

# A function that has the name of an operator in it, after its own checks.
LIT_TEST = re.compile(
    r"^// CHECK-LABEL: @(\w+)\(\n(?:// CHECK.*\n)+func\.func @\1\(.*\n(?:  .*\n)*?.*tosa\.\1\b",
    re.MULTILINE,
)


def read_all(folder, pattern):
    return "\n".join(file.read_text() for file in (SOURCE_DIR / folder).rglob(pattern))


def list_npu_operators():
    section = run("carina", "operators").stdout.split("## TOSA on an Ethos-U")[1].split("##")[0]
    return re.findall(r"`(\w+)`", section)


def list_clgpu_operators():
    """No command lists these, so they are the classes that the conversion names."""
    source = read_all("lib/Conversion/TosaToCLGPU", "*.cpp")
    # Constants are matched by their trait, and a custom operator is named only to be refused.
    return {"Const", *re.findall(r"\btosa::(\w+)Op\b", source)} - {"Custom"}


def normalise(name):
    """What an operator's class and its mnemonic have in common."""
    return name.replace("_", "").lower()


@pytest.mark.parametrize(
    ("conversion", "list_operators"),
    [("TosaToNPU", list_npu_operators), ("TosaToCLGPU", list_clgpu_operators)],
)
def test_each_converted_operator_has_a_lit_test(conversion, list_operators):
    operators = set(list_operators())
    assert "conv2d" in map(normalise, operators), "the list of operators was not found"
    tests = LIT_TEST.findall(read_all(f"test/Conversion/{conversion}", "*.mlir"))
    tested = set(map(normalise, tests))
    missing = sorted(name for name in operators if normalise(name) not in tested)
    assert not missing, f"test/Conversion/{conversion} needs a function named after each of these"
