"""A converted model with TFLite's results, and how both are kept on disk."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import reference
from carina_testing.reference import Array

# The reference has their quantised kernels, but lists only the first version.
_UNLISTED = (
    schema.BuiltinOperator.DEPTH_TO_SPACE,
    schema.BuiltinOperator.REVERSE_V2,
    schema.BuiltinOperator.TILE,
)


@dataclass(frozen=True)
class Call:
    """One inference of the signature that has this subgraph."""

    subgraph: int
    inputs: Sequence[Array]
    outputs: Sequence[Array] = ()


def _name_by_position(indices: Sequence[int]) -> list[Any]:
    entries = [schema.TensorMapT() for _ in indices]
    for position, (entry, index) in enumerate(zip(entries, indices, strict=True)):
        entry.name, entry.tensorIndex = str(position), index
    return entries


def run_calls(objects: Any, calls: Sequence[Call]) -> list[Call]:
    """The calls with their outputs, from one interpreter. It changes `objects`."""
    for code in objects.operatorCodes:
        if code.builtinCode in _UNLISTED:
            code.version = 1
    objects.signatureDefs = []
    for index, call in {call.subgraph: call for call in calls}.items():
        graph, signature = objects.subgraphs[index], schema.SignatureDefT()
        for tensor, value in zip(graph.inputs, call.inputs, strict=True):
            graph.tensors[tensor].shape = value.shape
        signature.signatureKey, signature.subgraphIndex = str(index), index
        signature.inputs = _name_by_position(graph.inputs)
        signature.outputs = _name_by_position(graph.outputs)
        objects.signatureDefs.append(signature)
    interpreter, results = reference.load(reference.pack(objects)), []
    for call in calls:
        inputs = {str(position): value for position, value in enumerate(call.inputs)}
        outputs = interpreter.get_signature_runner(str(call.subgraph))(**inputs)
        ordered = [outputs[str(position)] for position in range(len(outputs))]
        results.append(Call(call.subgraph, call.inputs, ordered))
    return results


def stack(runs: Sequence[Sequence[Array]]) -> list[Array]:
    """The arrays of several inferences, as `--steps` takes and gives them."""
    return [np.stack(values) for values in zip(*runs, strict=True)]


@dataclass(frozen=True)
class Network:
    model: bytes
    calls: Sequence[Call]
    # How it was converted, such as "int8" and "open batch".
    traits: Sequence[str]

    def first_calls(self) -> list[Call]:
        """Those before another signature runs, which may change the state."""
        return list(takewhile(lambda call: call.subgraph == 0, self.calls))

    def save(self, path: Path) -> None:
        """Beside the model is an archive, where iR_N and oR_N are input and output N of call R."""
        arrays: dict[str, Any] = {"traits": self.traits}
        arrays["subgraphs"] = [call.subgraph for call in self.calls]
        for run, call in enumerate(self.calls):
            arrays |= {f"i{run}_{n}": value for n, value in enumerate(call.inputs)}
            arrays |= {f"o{run}_{n}": value for n, value in enumerate(call.outputs)}
        np.savez(archive := io.BytesIO(), **arrays)
        path.with_suffix(".npz").write_bytes(archive.getvalue())
        # The model comes last and at once, so that an interrupted run leaves no half.
        path.with_suffix(".part").write_bytes(self.model)
        path.with_suffix(".part").rename(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path.with_suffix(".npz")) as arrays:

            def read(prefix: str) -> list[Array]:
                return [arrays[name] for name in arrays if name.startswith(prefix)]

            graphs = enumerate(arrays["subgraphs"].tolist())
            calls = [Call(graph, read(f"i{run}_"), read(f"o{run}_")) for run, graph in graphs]
            return cls(path.read_bytes(), calls, arrays["traits"].tolist())
