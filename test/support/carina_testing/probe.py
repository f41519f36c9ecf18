"""Reaches the hardware library through carina-ethosu-probe."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from carina_testing.tools import run


def ask(topic: str, accelerator: str, questions: Iterable[Mapping[str, object]]) -> list[Any]:
    """The answer to each question. test/probe/Probe.cpp has the topics and their keys."""
    batch = [{"topic": topic, "accelerator": accelerator, **question} for question in questions]
    return list(json.loads(run("carina-ethosu-probe", stdin=json.dumps(batch)).stdout))
