"""Shrinks a failing trial while it fails in the same way."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.random_networks.oracle import NoReferenceError
from carina_testing.random_networks.trial import FindingError, NpuRoute, Trial, check
from carina_testing.reference import pack, unpack


def _symptom(finding: FindingError) -> str:
    """The kind of failure, without the names and numbers that shrinking changes."""
    lines = finding.message.splitlines()
    line = next((line for line in lines if re.search("error: |Assertion", line)), lines[0])
    return re.sub(r"'[^']*'|\S*[/\d]\S*", "", line)


def _prune(model: Any) -> bytes:
    """The model without the operators, tensors and buffers that its outputs do not need."""
    graph = model.subgraphs[0]
    inputs, needed, kept = set(graph.inputs), set(graph.outputs), []
    is_stateful = len(model.subgraphs) > 1
    for operator in reversed(graph.operators):
        if len(operator.outputs) == 0 or needed & set(operator.outputs) - inputs:
            if inputs & set(operator.outputs):
                return b""
            kept.append(operator)
            needed |= {*operator.inputs, *operator.outputs}
    graph.operators = kept[::-1]
    graph.inputs = [index for index in graph.inputs if index in needed]

    numbers = {old: new for new, old in enumerate(sorted(needed - {-1}))} | {-1: -1}
    graph.tensors = [graph.tensors[old] for old in numbers if old >= 0]
    for owner in graph, *graph.operators:
        owner.inputs = [numbers[index] for index in owner.inputs]
        owner.outputs = [numbers[index] for index in owner.outputs]
    used = {tensor.buffer for tensor in graph.tensors}
    if not is_stateful:
        model.buffers = [b if n in used else schema.BufferT() for n, b in enumerate(model.buffers)]
    return pack(model) if graph.inputs and graph.operators else b""


def _smaller_models(content: bytes) -> Iterator[bytes]:
    """With fewer outputs, with an earlier tensor as an output, or with a later one as an input."""
    graph = unpack(content).subgraphs[0]
    inputs, outputs = list(graph.inputs), list(graph.outputs)
    results = [i for op in graph.operators for i in op.outputs if graph.tensors[i].quantization]
    interfaces = [(inputs, [index]) for index in results]
    interfaces += [([*inputs, index], outputs) for index in results[::-1] if index not in outputs]
    for position, output in enumerate(outputs):
        others = outputs[:position] + outputs[position + 1 :]
        makers = [op for op in graph.operators if output in op.outputs]
        interfaces.append((inputs, others))
        interfaces += [(inputs, [*others, i]) for op in makers for i in op.inputs if i in results]
    for interface in interfaces:
        model = unpack(content)
        model.subgraphs[0].inputs, model.subgraphs[0].outputs = interface
        if 0 < len(smaller := _prune(model)) < len(content):
            yield smaller


def _smaller_trials(trial: Trial) -> Iterator[Trial]:
    for model in _smaller_models(trial.model):
        yield replace(trial, model=model)
    for route in trial.routes:
        if isinstance(route, NpuRoute) and route.limit:
            yield replace(trial, routes=(replace(route, limit=None),))
        for option in route.options:
            if not re.match("--(target|system-config)=", option):
                options = tuple(other for other in route.options if other != option)
                yield replace(trial, routes=(replace(route, options=options),))


def reduce(trial: Trial, finding: FindingError) -> tuple[Trial, FindingError]:
    """Keeps the failing route alone, and then takes each cut that keeps the symptom."""
    symptom = _symptom(finding)
    trial = replace(trial, routes=() if finding.route is None else (trial.routes[finding.route],))
    has_shrunk = True
    while has_shrunk:
        has_shrunk = False
        for smaller in _smaller_trials(trial):
            try:
                check(smaller)
            except NoReferenceError:
                continue
            except FindingError as other:
                if has_shrunk := _symptom(other) == symptom:
                    trial, finding = smaller, other
                    break
    return trial, finding
