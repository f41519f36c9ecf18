"""Checks that a command, run in the current folder, refuses its input with one message."""

from collections.abc import Iterable
from pathlib import Path

from carina_testing import tools

NPU, OPENCL = "--target=ethos-u55-128", "--target=opencl"
COMMANDS = {
    "npu": ("carina", "compile", NPU, "-o", "out"),
    "opencl": ("carina", "compile", OPENCL, "-o", "out"),
    "run": ("carina", "run", "--seed=0", "--output-dir=out"),
    "vela": ("carina-vela", "--output-dir=out"),
}


def refusal(program: str, *arguments: tools.Argument, file: str) -> str:
    """The message, which must name `file`."""
    (message,) = tools.run(program, *arguments, status=1).stderr.splitlines()
    assert message.startswith("error: "), message
    assert file in message, message
    assert not Path("out").exists()
    return message


def check_refused(content: bytes, *parts: str, commands: Iterable[str] = COMMANDS) -> None:
    Path("bad.model").write_bytes(content)
    for command in commands:
        message = refusal(*COMMANDS[command], "bad.model", file="bad.model")
        assert all(part in message for part in parts), message
