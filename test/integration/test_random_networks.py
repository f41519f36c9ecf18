"""A quick run of random networks, and the failures of earlier ones. See `run-networks`."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from carina_testing.integer_graphs import trial as integer_trial
from carina_testing.random_networks import trial
from carina_testing.random_networks.oracle import NoReferenceError
from carina_testing.random_networks.reducer import reduce
from carina_testing.random_networks.trial import FindingError, Trial
from carina_testing.reference import schema, unpack

FINDINGS = sorted((Path(__file__).parent / "Inputs/findings").glob("*.tflite"))
BATCH = 10


@pytest.mark.matrix(6, first=range(0, 600, BATCH))
def test_random_networks(first):
    counts = Counter()
    for seed in range(first, first + BATCH):
        with suppress(NoReferenceError):
            counts += trial.check(trial.choose_trial(seed, specialised=0.1))
    assert counts["Ethos-U files"] >= BATCH // 2
    assert counts["outputs that vary"] > counts["outputs"] // 2


@pytest.mark.matrix(2, first=range(0, 300, BATCH))
def test_integer_graphs(first, tmp_path):
    seeds = range(first, first + BATCH)
    counts = sum((integer_trial.check(seed, tmp_path) for seed in seeds), Counter())
    assert counts["outputs that vary"] > counts["outputs"] // 2


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.stem)
def test_an_earlier_finding(path):
    assert trial.check(Trial.load(path))["outputs"] > 0


def list_operators(model):
    objects = unpack(model)
    codes = [objects.operatorCodes[op.opcodeIndex] for op in objects.subgraphs[0].operators]
    return [code.builtinCode for code in codes]


def test_a_wrong_result_is_found_reduced_and_saved(monkeypatch, tmp_path):
    culprit, run_file = schema.BuiltinOperator.DEPTHWISE_CONV_2D, trial.run_file

    def run_wrongly(file, inputs, folder, *flags):
        outputs = run_file(file, inputs, folder, *flags)
        if file.name != "model.tflite" and culprit in list_operators(folder / "model.tflite"):
            outputs[0].flat[-1] ^= 1
        return outputs

    monkeypatch.setattr(trial, "run_file", run_wrongly)
    trials = (trial.choose_trial(seed, specialised=0) for seed in range(100))
    large = next(t for t in trials if culprit in list_operators(t.model)[3:-3])
    with pytest.raises(FindingError, match="Mismatched elements: 1 ") as failure:
        trial.check(large)

    small, _ = reduce(large, failure.value)
    small.save(tmp_path / "finding.tflite")
    saved = Trial.load(tmp_path / "finding.tflite")
    assert list_operators(saved.model) == [culprit]
    assert len(saved.routes) == 1
    with pytest.raises(FindingError, match="Mismatched elements: 1 "):
        trial.check(saved)
