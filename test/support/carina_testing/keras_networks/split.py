"""Checks a compiled file whose CPU operators only TFLite can run.

The file is cut in two. Its CPU operators run in TFLite, on what the NPU should give them, which
the source's tensors of the same names hold. Its NPU operators run on the simulator, on what the
CPU gave. If each half gives what the other assumed, the whole is right.
"""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing.compiled import pack_aligned, run_file
from carina_testing.keras_networks.network import Call, Network, run_calls, stack
from carina_testing.reference import Array, unpack

_PLAN_HEADER_WORDS = 3
# For each inference of the first subgraph, some tensors' values by their indices.
_Values = list[dict[int, Array]]


def _indices(values: Sequence[int] | None) -> list[int]:
    return [] if values is None else [int(index) for index in values if index >= 0]


def _is_on_npu(objects: Any, operator: Any) -> bool:
    return bool(objects.operatorCodes[operator.opcodeIndex].customCode == b"ethos-u")


def _find_plan(objects: Any) -> Any:
    entry = next(entry for entry in objects.metadata if entry.name == b"OfflineMemoryAllocation")
    return objects.buffers[entry.buffer]


class _Splitter:
    def __init__(self, network: Network, compiled: Path) -> None:
        self.network, self.compiled, self.objects = network, compiled, unpack(compiled)
        self.graph = self.objects.subgraphs[0]
        on_npu = [op for op in self.graph.operators if _is_on_npu(self.objects, op)]
        self.npu_inputs = {index for op in on_npu for index in _indices(op.inputs)}
        self.npu_outputs = [index for op in on_npu for index in _indices(op.outputs)]

    def name(self, index: int) -> str:
        return str(self.graph.tensors[index].name.decode())

    def run_source(self) -> _Values:
        source = unpack(self.network.model)
        graph = source.subgraphs[0]
        by_name = {tensor.name.decode(): index for index, tensor in enumerate(graph.tensors)}
        unknown = [self.name(n) for n in self.npu_outputs if self.name(n) not in by_name]
        assert not unknown, f"the NPU writes tensors that the source lacks: {unknown}"
        graph.outputs = [by_name[self.name(index)] for index in self.npu_outputs]
        calls = [call for call in run_calls(source, self.network.calls) if call.subgraph == 0]
        return [dict(zip(self.npu_outputs, call.outputs, strict=True)) for call in calls]

    def run_cpu_half(self, values: _Values) -> None:
        """Adds the results of the CPU's operators."""
        objects = copy.deepcopy(self.objects)
        graph, remaining = objects.subgraphs[0], iter(values)
        graph.operators = [op for op in graph.operators if not _is_on_npu(objects, op)]
        results = [index for op in graph.operators for index in _indices(op.outputs)]
        graph.inputs = [*graph.inputs, *self.npu_outputs]
        graph.outputs = [n for n in results if graph.tensors[n].type != schema.TensorType.RESOURCE]
        calls = [
            call if call.subgraph else Call(0, [*call.inputs, *next(remaining).values()])
            for call in self.network.calls
        ]
        try:
            answers = run_calls(objects, calls)
        except (RuntimeError, ValueError) as error:
            raise AssertionError(f"TFLite cannot run the CPU's operators: {error}") from error
        remaining = iter(values)
        for ours, theirs in zip(answers, self.network.calls, strict=True):
            if ours.subgraph == 0:
                indices, arrays = [*graph.inputs, *graph.outputs], [*ours.inputs, *ours.outputs]
                next(remaining).update(zip(indices, arrays, strict=True))
                continue
            for actual, expected in zip(ours.outputs, theirs.outputs, strict=True):
                np.testing.assert_array_equal(actual, expected, "another signature", strict=True)

    def check_planned_shapes(self, values: dict[int, Array]) -> None:
        """TFLite works shapes out afresh, but TFLite Micro believes the file."""
        offsets = _find_plan(self.objects).data.view("<i4")[_PLAN_HEADER_WORDS:]
        for index, value in values.items():
            shape = tuple(_indices(self.graph.tensors[index].shape))
            assert offsets[index] < 0 or shape == value.shape, (
                f"a planned tensor has another shape in TFLite\n"
                f"'{self.name(index)}' is {shape}, not {value.shape}"
            )

    def write_npu_half(self, path: Path) -> tuple[list[int], list[int]]:
        """Copies to new outputs and from new inputs stand in for each CPU operator.

        Returns the tensors that the file's inputs and outputs stand for.
        """
        objects = copy.deepcopy(self.objects)
        graph, count, operators = objects.subgraphs[0], len(self.graph.tensors), []
        fed = _indices(graph.inputs)
        taken = [index for index in _indices(graph.outputs) if index in self.npu_outputs]
        graph.inputs, graph.outputs, objects.signatureDefs = list(fed), list(taken), None
        objects.operatorCodes.append(code := schema.OperatorCodeT())
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.RESHAPE

        def add_copy(index: int, is_input: bool) -> None:
            twin, operator = len(graph.tensors), schema.OperatorT()
            graph.tensors.append(copy.copy(graph.tensors[index]))
            graph.tensors[twin].name = f"copy {twin}"
            operator.opcodeIndex = len(objects.operatorCodes) - 1
            operator.inputs, operator.outputs = ([twin], [index]) if is_input else ([index], [twin])
            operator.builtinOptionsType = schema.BuiltinOptions.ReshapeOptions
            operator.builtinOptions = schema.ReshapeOptionsT()
            operator.builtinOptions.newShape = graph.tensors[index].shape
            operators.append(operator)
            (graph.inputs if is_input else graph.outputs).append(twin)
            (fed if is_input else taken).append(index)

        for operator in graph.operators:
            if _is_on_npu(objects, operator):
                operators.append(operator)
                continue
            for index in sorted(set(_indices(operator.inputs)).intersection(self.npu_outputs)):
                add_copy(index, is_input=False)
            for index in sorted(self.npu_inputs.intersection(_indices(operator.outputs))):
                add_copy(index, is_input=True)
        graph.operators = operators
        plan, unplanned = _find_plan(objects), [-1] * (len(graph.tensors) - count)
        words = np.insert(plan.data.view("<i4"), _PLAN_HEADER_WORDS + count, unplanned)
        words[_PLAN_HEADER_WORDS - 1] += len(unplanned)
        plan.data = words.view(np.uint8)
        path.write_bytes(pack_aligned(objects))
        return fed, taken

    def run_npu_half(self, values: _Values) -> None:
        path = self.compiled.with_name("npu_half.tflite")
        fed, taken = self.write_npu_half(path)
        inputs = stack([[step[index] for index in fed] for step in values])
        outputs = run_file(path, inputs, path.parent, f"--steps={len(values)}")
        for index, actual in zip(taken, outputs, strict=True):
            expected = np.stack([step[index] for step in values])
            np.testing.assert_array_equal(actual, expected, self.name(index), strict=True)


def run_in_halves(network: Network, compiled: Path) -> list[Array]:
    """The outputs of all calls of the first signature. Asserts that the halves agree."""
    splitter = _Splitter(network, compiled)
    values = splitter.run_source()
    splitter.run_cpu_half(values)
    splitter.check_planned_shapes(values[0])
    splitter.run_npu_half(values)
    return stack([[step[index] for index in _indices(splitter.graph.outputs)] for step in values])
