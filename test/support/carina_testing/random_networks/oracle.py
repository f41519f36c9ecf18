"""Runs TFLite in a process of its own, since it aborts on some scales."""

import faulthandler
import os
from collections.abc import Sequence
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import reference
from carina_testing.reference import Array


class NoReferenceError(Exception):
    """TFLite defines no result: its kernels refuse the model, abort or overflow."""


def _serve(connection: Connection) -> None:
    while True:
        try:
            connection.send(reference.run_steps(*connection.recv()))
        except (RuntimeError, ValueError) as error:
            connection.send(str(error))


@cache
def _start() -> tuple[int, Connection]:
    """The server ends when its connection does. A pool's workers cannot use `Process`."""
    ours, theirs = Pipe()
    if not (child := os.fork()):
        try:
            ours.close()
            faulthandler.disable()
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            _serve(theirs)
        finally:
            os._exit(0)
    theirs.close()
    return child, ours


def _scales_a_difference_up(objects: Any) -> bool:
    """The kernel of SUB then shifts by a negative amount, where that of ADD aborts."""
    tensors = objects.subgraphs[0].tensors
    for operator in objects.subgraphs[0].operators:
        if objects.operatorCodes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.SUB:
            *operands, result = (tensors[n] for n in (*operator.inputs, *operator.outputs))
            if result.quantization:
                bits = 15 if result.type == schema.TensorType.INT16 else 20
                largest = max(operand.quantization.scale[0] for operand in operands)
                if 2 * largest >= 2**bits * result.quantization.scale[0]:
                    return True
    return False


def _scales_a_comparison_up(objects: Any) -> bool:
    """Its kernel then shifts by a negative amount too."""
    tensors = objects.subgraphs[0].tensors
    operands = (
        tensors[index]
        for operator in objects.subgraphs[0].operators
        if any(tensors[index].type == schema.TensorType.BOOL for index in operator.outputs)
        for index in operator.inputs
    )
    return any(x.quantization and x.quantization.scale[0] >= 1 for x in operands)


def _has_an_unreachable_bound(objects: Any) -> bool:
    """The kernel of RELU6 counts the steps up to 6 in 32 bits."""
    graph, codes = objects.subgraphs[0], objects.operatorCodes
    results = (
        graph.tensors[operator.outputs[0]]
        for operator in graph.operators
        if codes[operator.opcodeIndex].builtinCode == schema.BuiltinOperator.RELU6
    )
    return any(x.quantization and x.quantization.scale[0] <= 6 / 2**31 for x in results)


def run_reference(model: bytes, inputs: Sequence[Array]) -> list[Array]:
    objects = reference.unpack(model)
    if _scales_a_difference_up(objects):
        raise NoReferenceError("TFLite: it cannot scale a difference up")
    if _scales_a_comparison_up(objects):
        raise NoReferenceError("TFLite: it cannot compare with a scale of 1 or more")
    if _has_an_unreachable_bound(objects):
        raise NoReferenceError("TFLite: the bound of a RELU6 overflows")
    child, connection = _start()
    connection.send((model, inputs))
    try:
        result = connection.recv()
    except EOFError:
        os.waitpid(child, 0)
        _start.cache_clear()
        result = "it aborts"
    if isinstance(result, str):
        raise NoReferenceError(f"TFLite: {result}")
    return list(result)
