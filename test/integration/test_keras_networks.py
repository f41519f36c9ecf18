"""A few networks from TensorFlow's converter. See `run-networks --keras`."""

import numpy as np
import pytest

from carina_testing import reference
from carina_testing.keras_networks import cache, trial
from carina_testing.keras_networks.network import Network, stack
from carina_testing.keras_networks.split import run_in_halves
from carina_testing.keras_networks.trial import Verdict
from carina_testing.tools import Target, compile_with_carina

OPERATORS = reference.schema.BuiltinOperator
WITH_CPU_OPERATORS = 41
# TFLite normalises a few ulps off, so the int16 that follows has no one right value. Only in
# halves, where TFLite runs that operator for both sides, can this network be compared exactly.
WITH_NORMALISATION = 1
# A trait and an operator for which each seed was chosen, so that a changed generator shows.
SEEDS = {
    0: ("int16", OPERATORS.MEAN),
    4: ("open batch", OPERATORS.SPACE_TO_BATCH_ND),
    16: ("open batch", OPERATORS.EXPAND_DIMS),
    20: ("int16", OPERATORS.READ_VARIABLE),
    27: ("variables", OPERATORS.FLOOR_MOD),
    31: ("batch of 1", OPERATORS.SELECT),
    WITH_CPU_OPERATORS: ("int16", OPERATORS.TOPK_V2),
    49: ("variables", OPERATORS.UNIDIRECTIONAL_SEQUENCE_LSTM),
    58: ("int8 with uint8 ends", OPERATORS.READ_VARIABLE),
    119: ("two signatures", OPERATORS.FULLY_CONNECTED),
    176: ("float", OPERATORS.CONV_2D),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    cache.fill(folder, [*SEEDS, WITH_NORMALISATION], jobs=1)
    return lambda seed: Network.load(cache.model_path(folder, seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_converted_network(load, seed):
    network, (trait, operator) = load(seed), SEEDS[seed]
    assert trait in network.traits
    assert operator in [code.builtinCode for code in reference.unpack(network.model).operatorCodes]
    interpreter, back_end = trial.check(network, seed, opencl_share=0)
    assert interpreter.verdict in (Verdict.RIGHT, Verdict.REFUSED), interpreter.message
    assert back_end.verdict in (Verdict.RIGHT, Verdict.RIGHT_IN_HALVES), back_end.message


@pytest.mark.parametrize("seed", [16, WITH_CPU_OPERATORS])
def test_a_wrong_result_is_a_finding(load, seed):
    network = load(seed)
    network.calls[-1].outputs[0].flat[-1] ^= 1
    outcome = trial.check(network, seed, opencl_share=0)[-1]
    assert outcome.verdict == Verdict.FINDING
    assert "Mismatched elements: 1 " in outcome.message


def test_the_halves_must_agree(load, tmp_path):
    """A CPU operator that differs from the source's shows behind the NPU operator that follows."""
    network, model = load(WITH_NORMALISATION), tmp_path / "model.tflite"
    model.write_bytes(network.model)
    compiled = compile_with_carina(model, tmp_path, Target(), "Size")
    outputs = run_in_halves(network, compiled)
    for ours, theirs in zip(outputs, stack([call.outputs for call in network.calls]), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)

    objects = reference.unpack(compiled)
    for operator in objects.subgraphs[0].operators:
        if hasattr(operator.builtinOptions, "radius"):
            operator.builtinOptions.radius = 0
    compiled.write_bytes(reference.pack(objects))
    with pytest.raises(AssertionError, match="Mismatched elements"):
        run_in_halves(network, compiled)
