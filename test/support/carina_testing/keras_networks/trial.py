"""Puts one network through the interpreter and both back ends, and says how each ended."""

import json
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

import carina
from carina_testing import packages, tools
from carina_testing.compiled import run_file
from carina_testing.evidence import find_unsupported
from carina_testing.keras_networks.network import Call, Network, stack
from carina_testing.keras_networks.split import run_in_halves
from carina_testing.random_networks.trial import (
    DRIVERS,
    OVERFLOWS,
    choose_npu_route,
    list_accelerators,
)
from carina_testing.reference import Array, unpack
from carina_testing.settings import classify

# What a user can do nothing about: a verifier's complaint, or a pass that changes results.
_INTERNAL_ERROR = r"'\w+\.\w+' op |changed what @"
# What no network of the generator gives a reason to refuse.
_NEEDLESS_REFUSAL = (
    r"\b(WHILE|FILL|SHAPE|RANGE|VAR_HANDLE|CALL_ONCE)\b|_VARIABLE|has the scale|only at run time"
)
_SPECIALISED_SHARE = 0.05


class Verdict(StrEnum):
    RIGHT = "right"
    RIGHT_IN_HALVES = "right, with CPU operators that only TFLite can run"
    REFUSED = "refused"
    UNDEFINED = "overflows in TFLite's kernels"
    FINDING = "finding"


@dataclass(frozen=True)
class Outcome:
    route: str
    verdict: Verdict
    # Its first line is the same for networks with the same cause.
    message: str = ""


class _RefusalError(Exception):
    pass


def _find_cause(messages: str) -> str:
    """The first error, without the names and numbers of this network."""
    cause = re.findall(r"error: (?:\S+: )?(.*)", messages)[0]
    cause = re.sub(r"operator \d+ \((\w+)( '[^']*')?\)", r"\1", cause)
    return re.sub(r"\[[^]]*\]|(?<![\w.])-?\d[\d.,ex+-]*", "_", re.sub(r" '[^']*'", "", cause))


def _run_or_refuse(*arguments: tools.Argument) -> subprocess.CompletedProcess[str]:
    result = tools.run("carina", *arguments, status=None)
    if result.returncode == 0:
        return result
    assert result.returncode == 1, f"a crash\n{result}"
    assert "error: " in result.stderr, f"a refusal without a message\n{result}"
    is_internal = re.search(_INTERNAL_ERROR, result.stderr)
    assert not is_internal or re.search(OVERFLOWS, result.stderr), f"an internal error\n{result}"
    raise _RefusalError(f"{_find_cause(result.stderr)}\n{result.stderr}")


def _fix_shapes(call: Call, entry: str = "") -> list[str]:
    return [f"--input-shape={entry}{'x'.join(map(str, value.shape))}" for value in call.inputs]


class _Checker:
    def __init__(self, network: Network, seed: int, folder: Path) -> None:
        self.network, self.folder, self.model = network, folder, folder / "model.tflite"
        self.model.write_bytes(network.model)
        self.rng, self.calls = random.Random(f"keras options {seed}"), network.first_calls()
        self.inputs = stack([call.inputs for call in self.calls])
        self.steps = f"--steps={len(self.calls)}"
        self.is_float = network.traits[0].startswith("float")
        self.has_other_signature = len(self.calls) < len(network.calls)
        self.shapes, self.other_shapes = [], []
        if network.traits[1] in ("open batch set to 2", "open sizes"):
            self.shapes = _fix_shapes(self.calls[0])
            if "two signatures" in network.traits:
                self.other_shapes = _fix_shapes(network.calls[len(self.calls)], "other/=")

    def compare(self, outputs: Sequence[Array], calls: Sequence[Call] = ()) -> None:
        expected = stack([call.outputs for call in calls or self.calls])
        # Behind DEQUANTIZE, less than one step of an int16.
        share = 1e-4 if self.is_float else 1e-5
        for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
            tolerance = share * float(np.abs(theirs).max()) if theirs.dtype.kind == "f" else 0
            np.testing.assert_allclose(
                ours, theirs, 0, tolerance, err_msg=f"output {index}", strict=True
            )

    def check_interpreter(self) -> Verdict:
        try:
            self.compare(run_file(self.model, self.inputs, self.folder, self.steps, *self.shapes))
        except tools.CommandError:
            # Again, to tell a refusal from a crash.
            inputs = [f"--input={self.folder}/input_{n}.npy" for n in range(len(self.inputs))]
            _run_or_refuse("run", self.model, self.steps, *self.shapes, *inputs)
            raise
        return Verdict.RIGHT

    def run_signatures(self, compiled: Path) -> None:
        """All calls in their order, with the state that they share."""
        signatures = unpack(self.network.model).signatureDefs
        names = {entry.subgraphIndex: entry.signatureKey.decode() for entry in signatures}
        try:
            model = carina.load(compiled)
            for call in self.network.calls:
                outputs = model.run(*call.inputs, entry=names[call.subgraph])
                self.compare(stack([outputs]), [call])
        except carina.CarinaError as error:
            if "cannot run operator" not in str(error):
                raise AssertionError(f"a signature does not run\n{error}") from None
            raise _RefusalError(f"{_find_cause(f'error: {error}')}\n{error}") from None

    def run_compiled(self, compiled: Path, has_cpu_operators: bool) -> Verdict:
        if self.has_other_signature:
            self.run_signatures(compiled)
        elif has_cpu_operators:
            self.compare(run_in_halves(self.network, compiled), self.network.calls)
        try:
            self.compare(run_file(compiled, self.inputs, self.folder, self.steps))
        except tools.CommandError as error:
            if has_cpu_operators and re.search(r"(?s)with 1, .*operator \d+ \([A-Z]", str(error)):
                return Verdict.RIGHT_IN_HALVES
            raise
        except AssertionError as error:
            where = "only in `carina run`, not in halves" if has_cpu_operators else "on the NPU"
            raise AssertionError(f"it differs {where}\n{error}") from None
        return Verdict.RIGHT

    def verify(self, compiled: Path) -> subprocess.CompletedProcess[str]:
        options = [f"--against={self.model}", *self.shapes]
        result = tools.run("carina", "verify", compiled, *options, status=None)
        assert result.returncode in (0, 1), f"a crash\n{result}"
        return result

    def check_npu(self, npu: str) -> Verdict:
        compiled = self.folder / "compiled.tflite"
        options = [
            *choose_npu_route(self.rng, list_accelerators(npu)).options,
            *self.shapes,
            *self.other_shapes,
        ]
        summary = _run_or_refuse("compile", self.model, *options, "--json", "-o", compiled)
        cpu_operators = json.loads(summary.stdout)["cpu_operators"]
        assert not (kinds := find_unsupported(classify(compiled))), f"no evidence for {kinds}"
        verification = self.verify(compiled)
        try:
            verdict = self.run_compiled(compiled, cpu_operators > 0)
        except (AssertionError, tools.CommandError) as error:
            passes = "passes" if verification.returncode == 0 else "fails"
            raise AssertionError(
                f"a wrong file, which verify {passes}\n{shlex.join(options)}\n{error}"
            ) from None
        assert verification.returncode == 0, (
            f"verify fails a right file\n{shlex.join(options)}\n{verification.stderr}"
        )
        entries = sum(row["is_entry"] for row in json.loads(summary.stdout)["subgraphs"])
        assert entries == 2 * self.has_other_signature, "the summary omits a signature"
        if verdict == Verdict.RIGHT_IN_HALVES:
            self.check_that_verify_reaches_the_end(compiled)
        return verdict

    def check_that_verify_reaches_the_end(self, compiled: Path) -> None:
        """It must not stop at the CPU operator, and miss that the NPU's weights are gone."""
        objects = schema.ModelT.InitFromPackedBuf(content := bytearray(compiled.read_bytes()), 0)
        graph, codes = objects.subgraphs[0], objects.operatorCodes
        npu = next(op for op in graph.operators if codes[op.opcodeIndex].customCode)
        constants = objects.buffers[graph.tensors[npu.inputs[1]].buffer]
        if constants.data is None:
            return
        # This is a view of the file's bytes.
        constants.data[:] = 0
        (damaged := self.folder / "damaged.tflite").write_bytes(content)
        if self.verify(damaged).returncode == 0:
            try:
                run_in_halves(self.network, damaged)
            except (AssertionError, tools.CommandError):
                raise AssertionError("verify passes a file with zeroed constants") from None

    def check_opencl(self) -> Verdict:
        tier = "specialised" if self.rng.random() < _SPECIALISED_SHARE else "generic"
        plan, package = (
            packages.Plan(self.rng.choice(("cpu", "gpu")), tier),
            self.folder / "m.clpkg",
        )
        options = ["--target=opencl", *plan.compile_options(), *self.shapes]
        result = _run_or_refuse("compile", self.model, *options, "-o", package)
        steps, driver = len(self.calls), DRIVERS["PoCL"]
        self.compare(
            packages.run_plan(
                package, self.inputs, plan, driver, steps, use_cache=tier == "generic"
            )
        )
        entries = len(re.findall("^Entry ", result.stdout, re.MULTILINE))
        assert entries == 2 or not self.has_other_signature, "a signature is dropped"
        return Verdict.RIGHT


def _judge(route: str, step: Callable[[], Verdict]) -> Outcome:
    try:
        return Outcome(route, step())
    except _RefusalError as error:
        is_overflow = re.search(OVERFLOWS, str(error))
        if not is_overflow and re.search(_NEEDLESS_REFUSAL, str(error).splitlines()[0]):
            return Outcome(route, Verdict.FINDING, f"a needless refusal: {error}")
        return Outcome(route, Verdict.UNDEFINED if is_overflow else Verdict.REFUSED, str(error))
    except (AssertionError, tools.CommandError) as error:
        return Outcome(route, Verdict.FINDING, str(error).strip())


def check(network: Network, seed: int, opencl_share: float, npu: str = "") -> list[Outcome]:
    """Float networks all run on OpenCL, and of the quantised ones this share.

    `npu` leaves out OpenCL, and the accelerators whose names lack it.
    """
    with tempfile.TemporaryDirectory(prefix="carina-keras-") as folder:
        checker = _Checker(network, seed, Path(folder))
        outcomes = [_judge("interpreter", checker.check_interpreter)]
        if outcomes[0].verdict == Verdict.UNDEFINED:
            return outcomes
        if not checker.is_float:
            outcomes.append(_judge("Ethos-U", partial(checker.check_npu, npu)))
        if not npu and (checker.rng.random() < opencl_share or checker.is_float):
            outcomes.append(_judge("OpenCL", checker.check_opencl))
        return outcomes
