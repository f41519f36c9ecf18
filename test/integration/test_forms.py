"""The cheaper forms of layers, against TFLite's reference kernels.

Each case names an operation that only its form has, so a form that is no longer taken shows.
"""

from collections.abc import Callable

import pytest

from carina_testing import evidence
from carina_testing.builder import Tensor
from carina_testing.compiled import report, run_file
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, random_inputs, run_reference
from carina_testing.settings import classify
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES, Target, compile_with_carina

Build = Callable[[OperatorBuilder], Tensor]
U55, U65 = "ethos-u55-128", "ethos-u65-256"


def prelu(m: OperatorBuilder, step: float) -> Tensor:
    return m.prelu(
        m.conv(m.input(1, 20, 20, 32), 32, 1), m.constant(1, 1, 32, quantization=(step, 3))
    )


def layer(m: OperatorBuilder) -> Tensor:
    return m.conv(m.input(1, 20, 20, 24), 24, 1)


def shuffle(m: OperatorBuilder, groups: int) -> Tensor:
    x = m.reshape(m.input(1, 14, 14, 48), 1, 196, groups, 48 // groups)
    return m.reshape(m.transpose(x, 0, 1, 3, 2), 1, 14, 14, 48)


def focus(m: OperatorBuilder) -> Tensor:
    x = m.input(1, 48, 48, 3)
    corners = [(0, 0), (1, 0), (0, 1), (1, 1)]
    parts = [m.slice(x, (0, 1, 1), (y, 48, 2), (c, 48, 2), (0, 3, 1)) for y, c in corners]
    return m.conv(m.concatenate(3, *parts), 16)


def head(m: OperatorBuilder) -> Tensor:
    """As a detector from PyTorch ends."""
    x = m.reshape(m.transpose(m.input(1, 6, 5, 12), 0, 3, 1, 2), 1, 3, 4, 30)
    return m.transpose(m.tanh(x), 0, 3, 1, 2)


def empty_filters(m: OperatorBuilder, shared: bool) -> Tensor:
    """More than half of the depthwise filters are 0."""
    x = m.conv(m.input(1, 8, 8, 8), 48, 1, activation="RELU")
    y = m.conv(m.depthwise(x, empty=[(3, 0.7)]), 48, 1)
    if not shared:
        return y
    gate = m.logistic(m.conv(m.conv(m.mean(x, [1, 2], True), 8, 1), 48, 1))
    return m.conv(m.add(y, m.mul(m.add(m.depthwise(x), m.constant(48)), gate)), 8, 1)


def read_twice(m: OperatorBuilder) -> list[Tensor]:
    """The first result is also the input of the second."""
    x = m.conv(m.input(1, 16, 16, 8), 17)
    return [x, m.max_pool(x, 2, 2)]


def residual_rows(m: OperatorBuilder) -> Tensor:
    x = m.fully_connected(m.input(29, 40), 32)
    x = m.mul(m.add(x, m.fully_connected(x, 32), "RELU"), m.constant(1))
    return m.fully_connected(x, 10)


CASES: dict[str, tuple[Build, str, str]] = {
    "prelu": (lambda m: prelu(m, 0.007), U55, "MAX to 20x20x32"),
    "prelu_steep": (lambda m: prelu(m, 0.02), U55, "DEPTHWISE 1x1 to 20x20x32"),
    "channel_mul": (
        lambda m: m.mul(layer(m), m.constant(24), "RELU"),
        "ethos-u55-64",
        "DEPTHWISE 1x1",
    ),
    "channel_add": (lambda m: m.add(layer(m), m.constant(24)), U55, "DEPTHWISE 1x1"),
    "channel_sub": (lambda m: m.sub(m.constant(24), layer(m)), U55, "DEPTHWISE 1x1"),
    "in_place": (lambda m: m.mul(m.input(1, 20, 20, 24), m.constant(24)), U55, "MUL"),
    "whole_mul": (lambda m: m.mul(m.input(1, 5, 6, 7), m.constant(1, 5, 6, 7)), U55, "MUL"),
    "shuffle": (lambda m: m.depthwise(shuffle(m, 2)), U55, "CONV 1x1 to 14x14x48"),
    "shuffle_folded": (lambda m: m.conv(shuffle(m, 3), 32), U55, "CONV"),
    "residual_rows": (residual_rows, U55, "ADD to 29x1x32"),
    "focus": (focus, U55, "CONV 6x"),
    "channel_pad": (
        lambda m: m.conv(m.pad(m.input(1, 16, 16, 24), (0, 0), (0, 0), (0, 0), (3, 5)), 32, 1),
        U55,
        "CONV",
    ),
    "shallower": (lambda m: m.conv(m.input(1, 24, 23, 16), 32), U55, "CONV 3x6"),
    "one_output": (lambda m: m.conv(m.input(1, 32, 36, 8), 1), U55, "to 32x12x3"),
    "thin_depthwise": (lambda m: m.depthwise(m.input(1, 32, 32, 4), 3), U55, "CONV"),
    "transposed": (lambda m: m.transpose_conv(m.input(1, 24, 24, 16), 2, 4), U55, "CONV 2x"),
    "transposed_odd": (
        lambda m: m.tanh(m.transpose_conv(m.input(1, 24, 24, 8), 3, 3, padding="VALID")),
        U65,
        "x6",
    ),
    "bilinear": (lambda m: m.resize(m.input(1, 40, 40, 4), (80, 80), True), U65, "CONV"),
    "bilinear_centres": (
        lambda m: m.resize(m.input(1, 40, 40, 8), (80, 80), True, "centres"),
        U65,
        "CONV",
    ),
    "long_pool": (
        lambda m: m.max_pool(m.input(1, 13, 13, 32), 9, padding="SAME"),
        U55,
        "MAX_POOL 1x9",
    ),
    "pooled_table": (
        lambda m: m.max_pool(m.leaky_relu(m.conv(m.input(1, 32, 32, 8), 16, 1), 0.1), 2, 2),
        U55,
        "MAX_POOL",
    ),
    "odd_rows": (lambda m: m.conv(m.input(1, 64, 3, 128), 64, 1), U55, "to 32x6x64"),
    "rows_copied": (lambda m: m.conv(m.input(1, 24, 24, 16), 34, 1), U65, "to 24x51x16"),
    "rows_computed": (
        lambda m: m.add(m.input(1, 16, 16, 17), m.input(1, 16, 16, 17)),
        U65,
        "ADD to 16x17x16",
    ),
    "thin_sum": (
        lambda m: m.conv(m.add(m.input(1, 16, 16, 3), m.input(1, 16, 16, 3)), 8, 1),
        U55,
        "ADD to 16x3x16",
    ),
    "empty_filters": (lambda m: empty_filters(m, False), U55, "CONV 1x1 to 8x8x16"),
    "empty_filters_shared": (lambda m: empty_filters(m, True), U55, "DEPTHWISE 3x3 to 8x8x16"),
    "head": (head, U55, "TABLE"),
}
# These forms leave nothing to copy or to widen.
SINGLE = {"in_place", "whole_mul", "shuffle_folded", "focus", "channel_pad", "head"}


def check(name, kind, accelerator, optimise, folder, *options):
    builder = OperatorBuilder(1, kind)
    (model := folder / "model.tflite").write_bytes(builder.finish(CASES[name][0](builder)))
    compiled = compile_with_carina(model, folder, Target(accelerator), optimise, *options)
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, folder), run_reference(model, inputs))
    assert evidence.find_unsupported(classify(compiled)) == []
    return compiled


@pytest.mark.parametrize("name", CASES)
def test_form_is_taken(name, tmp_path):
    _, accelerator, expected = CASES[name]
    compiled = check(name, "int8", accelerator, "Performance", tmp_path, "--no-cascades")
    works = [operator["work"] for operator in report(compiled)["operators"]]
    assert any(expected in work for work in works), works
    assert name not in SINGLE or len(works) == 1, works


@pytest.mark.parametrize(("accelerator", "copies"), [(U55, 0), (U65, 1)])
def test_a_result_is_copied_only_out_of_a_dedicated_sram(accelerator, copies, tmp_path):
    builder = OperatorBuilder(1)
    (model := tmp_path / "model.tflite").write_bytes(builder.finish(*read_twice(builder)))
    compiled = compile_with_carina(model, tmp_path, Target(accelerator), "Performance")
    inputs = random_inputs(model)
    assert_close(run_file(compiled, inputs, tmp_path), run_reference(model, inputs))
    works = [operator["work"] for operator in report(compiled)["operators"]]
    assert sum(work.endswith("to 16x17x16") for work in works) == copies, works
    assert not any(work.startswith("COPY") and "x16x17" in work for work in works), works


@pytest.mark.matrix(
    12,
    name=[name for name in CASES if not name.startswith("prelu")],
    kind=["uint8", "int16"],
    accelerator=ACCELERATORS,
    optimise=OPTIMISE_MODES,
)
def test_other_types(name, kind, accelerator, optimise, tmp_path):
    check(name, kind, accelerator, optimise, tmp_path, "--verify-passes")
