"""`carina tune`, on PoCL and on a scripted device whose times and faults are known."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from carina_testing import packages, reference, tools
from carina_testing.float_builder import FloatBuilder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    m, path = FloatBuilder(), tmp_path_factory.mktemp("tune") / "model.tflite"
    path.write_bytes(m.finish(m.conv(m.input(1, 9, 21, 8), 40, activation="RELU")))
    return path


@pytest.fixture(autouse=True)
def pocl(monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", packages.POCL["OCL_ICD_VENDORS"])


@pytest.fixture
def tune_scripted(model, tmp_path):
    """Tunes on a device that takes the given times in turn. Gives the messages and the tiles."""
    shutil.copy(tools.program("carina"), tmp_path)
    script = Path(__file__).parent / "Inputs/scripted_device.py"
    runner = tmp_path / "carina-run"
    runner.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{script}" "{tmp_path}" "$@"\n')
    runner.chmod(0o755)
    tools.run("carina", "run", model, "--seed=0", "--output-dir", tmp_path / "right")

    def tune(*times, status=0):
        # After a sound trial comes the first package again, without the plans that did not run.
        at = 3 if {"wrong", "crash"} & set(times) else 2
        times = [*times[:at], times[0], *times[at:]]
        (tmp_path / "script.json").write_text(json.dumps({"times": times, "seen": {}}))
        tuning = tmp_path / "tiles.json"
        command = ["tune", model, "--device-class=cpu", "--tuning", tuning, "-o", tmp_path / "out"]
        messages = tools.run_command(tmp_path / "carina", *command, status=status).stderr
        return messages, json.loads(tuning.read_text())["tiles"]

    return tune


def test_a_winner_is_stored_and_used_by_later_compilations(tune_scripted, model, tmp_path):
    messages, tiles = tune_scripted(10, 12, 5, 9)
    assert "1 of 1 kinds of layer on Scripted: 5.000 ms in kernels instead of 10.000" in messages
    assert "[......" in messages
    assert len(tiles) == 1

    tuned, options = (tmp_path / "out").read_bytes(), ["--device-class=cpu"]
    assert packages.compile_package(model, tmp_path, *options).read_bytes() != tuned
    options.append(f"--tuning={tmp_path}/tiles.json")
    assert packages.compile_package(model, tmp_path, *options).read_bytes() == tuned
    # A second search starts from the winner, and keeps it.
    assert tune_scripted(5)[1] == tiles


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        ("wrong", "dropped: output 0 differs from the untuned package's"),
        ("crash", "dropped: carina-run failed"),
        ("lucky", "0 of 1 kinds"),
        (9.9, "0 of 1 kinds"),
    ],
)
def test_what_must_not_win(candidate, message, tune_scripted):
    messages, tiles = tune_scripted(10, candidate, 11)
    assert message in messages
    assert tiles == {}


@pytest.mark.matrix(1, device_class=["cpu", "gpu"])
def test_a_tuned_package_is_right(device_class, model, tmp_path):
    package, tuning = tmp_path / "tuned.clpkg", tmp_path / "tiles.json"
    options = [f"--device-class={device_class}", "--budget=6", "--tuning", tuning]
    assert "warning" not in tools.run("carina", "tune", model, *options, "-o", package).stderr
    assert json.loads(tuning.read_text())["device"].startswith("pthread")
    inputs = reference.random_inputs(model)
    outputs = packages.run_plan(package, inputs, packages.Plan(device_class, "specialised"))
    reference.assert_close(outputs, reference.run_reference(model, inputs))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("tiles", "not a tuning file"),
        ('{"version": 2}', "has version 2, but only version 1 can be read"),
        ('{"version": 1, "device": "a"}', "missing value at the tuning file.tiles"),
        ('{"version": 1, "device": "", "tiles": {"a": "#clgpu.tile<lanes = 3>"}}', "not a valid"),
    ],
)
def test_a_bad_tuning_file_is_refused(content, message, model, tmp_path):
    (tmp_path / "tiles.json").write_text(content)
    with pytest.raises(tools.CommandError, match=message):
        packages.compile_package(model, tmp_path, f"--tuning={tmp_path}/tiles.json")


def test_the_tiles_of_another_device_are_left_alone(tune_scripted, tmp_path):
    (tmp_path / "tiles.json").write_text('{"version": 1, "device": "Mali", "tiles": {}}')
    assert "is for 'Mali', not 'Scripted'" in tune_scripted(10, status=1)[0]


def test_a_package_cannot_be_tuned(model, tmp_path):
    package = packages.compile_package(model, tmp_path, "--tiers=generic")
    message = tools.run("carina", "tune", package, "-o", tmp_path / "out", status=2).stderr
    assert "takes the source model" in message
