"""Damaged MLIR bytecode gets a message. MLIR's own reader crashes or hangs on some of it."""

import random
import signal

import pytest

from carina_testing import tools

NPU = "ethos-u55-128"
SOURCE = tools.SOURCE_DIR / "docs/examples/two_layers.mlir"
SAMPLES = sorted((tools.SOURCE_DIR / "test/integration/Inputs/bytecode").iterdir())


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_the_program_refuses(sample, tmp_path):
    command = ["compile", sample, f"--target={NPU}", "-o", tmp_path / "a.tflite"]
    (message,) = tools.run("carina", *command, status=1).stderr.splitlines()
    assert message.startswith(f"error: {sample}: cannot read the bytecode: ")


@pytest.fixture
def bytecode(tmp_path):
    path = tmp_path / "model.mlirbc"
    tools.run("carina-opt", "--emit-bytecode", "-o", path, stdin=SOURCE.read_text())
    return path.read_bytes()


@pytest.mark.parametrize("on_child", [signal.SIG_DFL, signal.SIG_IGN], ids=["wait", "ignore"])
def test_the_library_refuses(on_child, bytecode, carina, capfd):
    earlier = signal.signal(signal.SIGCHLD, on_child)
    try:
        assert carina.compile(bytecode, target=NPU).data == carina.compile(SOURCE, target=NPU).data
        with pytest.raises(carina.CarinaError, match="cannot read the bytecode: it is damaged"):
            carina.load(SAMPLES[0])
    finally:
        signal.signal(signal.SIGCHLD, earlier)
    assert capfd.readouterr() == ("", "")


def test_changed_bytes(bytecode, carina):
    rng, messages = random.Random(0), []
    for _ in range(100):
        damaged = bytearray(bytecode)
        damaged[rng.randrange(len(damaged))] ^= rng.randrange(1, 256)
        try:
            carina.compile(damaged, target=NPU)
        except carina.CarinaError as error:
            messages.append(str(error))
    assert len(messages) > 30
    assert all(messages)
