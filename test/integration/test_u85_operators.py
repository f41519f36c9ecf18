"""On an Ethos-U85, Carina is right where Vela is wrong, and places all that Vela places."""

import numpy as np
import pytest

from carina_testing import census, typed_operators, u85_cases
from carina_testing.compiled import read_stream, report, run_file
from carina_testing.evidence import find_unsupported
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import assert_close, random_inputs, run_reference, unpack
from carina_testing.settings import classify
from carina_testing.single_operators import Single, result
from carina_testing.tools import U85_ACCELERATORS as SIZES
from carina_testing.tools import Target, compile_with_carina

GROUPS = 24
# No converter writes these, and Vela's results are wrong.
NOT_IMPORTED = ("REDUCE_MAX-bool", "REDUCE_MIN-bool")


def check(model, inputs, expected, accelerator):
    compiled = compile_with_carina(model, model.parent, Target(accelerator), "Performance")
    assert report(compiled)["cpu_operators"] == 0
    assert find_unsupported(classify(compiled)) == []
    assert_close(run_file(compiled, inputs, model.parent), expected)
    return compiled


def check_built(builder, outputs, accelerator, folder):
    (model := folder / "model.tflite").write_bytes(builder.finish(*outputs))
    inputs = random_inputs(model)
    return check(model, inputs, run_reference(model, inputs), accelerator)


def check_single(single, accelerator, folder):
    content, expected = single.build()
    (model := folder / "model.tflite").write_bytes(content)
    check(model, single.values, expected, accelerator)


@pytest.mark.matrix(len(u85_cases.FAULTS), fault=list(u85_cases.FAULTS), accelerator=SIZES)
def test_where_vela_is_wrong(fault, accelerator, tmp_path):
    for case in (case for case, its in u85_cases.WRONG.items() if its == fault):
        check(*u85_cases.write_case(case, tmp_path), accelerator)


@pytest.mark.matrix(1, accelerator=SIZES)
def test_a_product_waits_for_its_second_matrix(accelerator, tmp_path):
    m = OperatorBuilder()
    product = m.matmul(m.input(40, 64), m.relu(m.input(200, 64)), "y")
    commands = read_stream(check_built(m, [product], accelerator, tmp_path))
    first = [command.name for command in commands].index("CONV")
    assert [command.value for command in commands[:first] if command.name == "BLOCKDEP"][-1] == 0


@pytest.mark.matrix(3, kind=("int8", "int16"), accelerator=SIZES[::-1][:3])
def test_reversals_after_a_convolution(kind, accelerator, tmp_path):
    m = OperatorBuilder(kind=kind)
    x, outputs = m.input(1, 9, 7, 8), []
    for axes in [1], [2], [3], [1, 2], [2, 3]:
        y = m.conv(x, 70, 1)
        outputs.append(m.max_pool(m.move("REVERSE_V2", y.sample, y, axes), 2))
    check_built(m, outputs, accelerator, tmp_path)


def test_convolutions_that_share_weights_keep_their_biases(tmp_path):
    """Vela gives both the same scale records, where only the biases differ."""
    m = OperatorBuilder(kind="uint8")
    x, weights = m.input(1, 6, 11, 3), m.weights(7, 3, 3, 3)
    outputs = [m.conv(x, weights, quantization=(0.03, 0)) for _ in range(2)]
    check_built(m, outputs, "ethos-u85-256", tmp_path)


def test_quantizing_32_bits(tmp_path):
    check_single(typed_operators.RECIPES["QUANTIZE-int32-int8"], "ethos-u85-128", tmp_path)


def test_indices_of_64_bits_stay_within_the_values(tmp_path):
    """TFLite refuses the last four, and the NPU takes the nearest row."""
    values, indices = (
        np.arange(9, dtype=np.int32),
        np.int64([3, 8, 2**32 + 1, 2**31, -1, -(2**32) + 1]),
    )
    single = Single("GATHER", [values, indices], None, [result("int32")])
    single.options = typed_operators.RECIPES["GATHER-int32"].options
    single.expect = lambda *_: [values[indices.clip(0, 8)]]
    check_single(single, "ethos-u85-256", tmp_path)


@pytest.mark.matrix(3, group=range(GROUPS), accelerator=SIZES)
def test_what_vela_places(group, accelerator, tmp_path):
    cases = {}
    for name in list(typed_operators.RECIPES)[group::GROUPS]:
        try:
            content, expected = typed_operators.RECIPES[name].build()
        except (RuntimeError, ValueError):
            continue
        (model := tmp_path / f"{name}.tflite").write_bytes(content)
        cases[model] = typed_operators.RECIPES[name].values, expected
    files = census.try_vela(list(cases), tmp_path, [(Target(accelerator), "Performance")])
    placed = [
        model
        for file, model in files.items()
        if all(code.customCode for code in unpack(file).operatorCodes)
        and model.stem not in NOT_IMPORTED
    ]
    assert len(placed) > len(cases) // 3
    for model in placed:
        check(model, *cases[model], accelerator)
