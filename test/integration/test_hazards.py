"""Waits and BLOCKDEP on random sequences, judged by a model of the hardware's queues."""

from collections import Counter
from dataclasses import replace

import pytest

from carina_testing import probe
from carina_testing.compiled import read_stream
from carina_testing.hazards import Computation, RandomSequence, Wait, find_hazard
from carina_testing.tools import U55_ACCELERATORS, run

WAITS = ("DMA_WAIT", "KERNEL_WAIT")
COMPUTATIONS = ("CONV", "DEPTHWISE", "POOL", "ELEMENTWISE")


def lower(sequence, accelerator, folder):
    passes = [f"--npu-set-target=accelerator={accelerator}", "--npu-lower-to-commands"]
    lowered = run("carina-opt", *passes, stdin=sequence.ir).stdout
    file = folder / "sequence.tflite"
    run("carina-translate", "--emit-ethosu", "-o", file, stdin=lowered)
    return file


def read_steps(sequence, commands):
    """The sequence's steps, with the waits and the BLOCKDEP that the commands give them."""
    steps, planned, blockdep = [], iter(sequence.steps), None
    for command in commands:
        if command.name == "BLOCKDEP":
            blockdep = command.value
        elif command.name in WAITS:
            steps.append(Wait(command.name == WAITS[0], command.value))
        elif command.name in (*COMPUTATIONS, "DMA_START"):
            step = next(planned)
            assert isinstance(step, Computation) == (command.name != "DMA_START")
            steps.append(
                replace(step, blockdep=blockdep) if isinstance(step, Computation) else step
            )
    assert next(planned, None) is None
    return steps


def weaken(commands):
    """Each stream that lacks one wait, or lets one wait or one operation overlap one more."""
    blockdep = None
    for index, command in enumerate(commands):
        before, after = commands[:index], commands[index + 1 :]
        if command.name == "BLOCKDEP":
            blockdep = command
        elif command.name in WAITS:
            yield command.name, before + after
            if command.value == 0:
                yield f"{command.name} 1", [*before, replace(command, value=1), *after]
        elif command.name in COMPUTATIONS and blockdep.value < 3:
            raised = replace(blockdep, value=blockdep.value + 1)
            yield "BLOCKDEP", [*before, raised, command, blockdep, *after]


@pytest.mark.parametrize("accelerator", U55_ACCELERATORS)
def test_streams_are_safe_and_every_weaker_one_is_judged_alike(accelerator, tmp_path, request):
    verdicts = Counter()
    for seed in range(30 if request.config.getoption("full") else 3):
        sequence = RandomSequence(accelerator, seed, length=60)
        file = lower(sequence, accelerator, tmp_path)
        commands = read_stream(file)
        assert find_hazard(read_steps(sequence, commands), accelerator) is None, seed

        streams = [("unchanged", commands), *weaken(commands)]
        questions = [
            {"file": str(file), "words": [word for command in stream for word in command.words()]}
            for _, stream in streams
        ]
        errors = probe.ask("stream", accelerator, questions)
        for (change, stream), error in zip(streams, errors, strict=True):
            hazard = find_hazard(read_steps(sequence, stream), accelerator)
            assert hazard in error if hazard else error == "", (seed, change, hazard, error)
            verdicts[change, bool(hazard)] += 1

    # Some changes are harmless, since the compiler compares whole rows.
    assert all(verdicts[change, True] > 10 for change in (*WAITS, "BLOCKDEP"))
    assert verdicts["BLOCKDEP", False] > 10
