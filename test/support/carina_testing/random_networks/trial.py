"""Compiles one model with one choice of options, and compares every result with TFLite's."""

import json
import math
import random
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import packages, reference, tools
from carina_testing.compiled import run_file
from carina_testing.evidence import find_unsupported
from carina_testing.packages import Plan
from carina_testing.random_networks.generator import generate
from carina_testing.random_networks.oracle import NoReferenceError, run_reference
from carina_testing.reference import Array
from carina_testing.settings import U85_PREFIX, classify

_STEPS = 2
_SYSTEMS = {
    "u55": ("Deep_Embedded", "High_End_Embedded"),
    "u65": ("Embedded", "Mid_End", "High_End", "Client_Server"),
    "u85": ("SYS_Flash_Low", "SYS_Flash_High", "SYS_DRAM_Low", "SYS_DRAM_Mid", "SYS_DRAM_High"),
}
_RARE_NPU_OPTIONS = (
    "--no-cascades",
    "--no-overlap",
    "--no-double-buffering",
    "--no-scale-promotion",
    "--cpu-tensor-alignment=64",
    "--debug-info",
    "--ignore-ops=ADD,MAX_POOL_2D,RESHAPE",
    "--ignore-ops=DEPTHWISE_CONV_2D,CONCATENATION,PAD",
)
_OPENCL_CHOICES = {
    "transposed-method": ("direct", "upsample"),
    "gpu": tools.GPU_FAMILIES,
    "winograd": ("on", "off"),
}
_DOT_PRODUCTS = ("cl_arm_integer_dot_product_accumulate_int8", "cl_qcom_dot_product8")
# PoCL then builds a kernel once, not once for each size of work-group.
DRIVERS: dict[str, Mapping[str, tools.Argument]] = {
    "PoCL": packages.POCL | {"POCL_WORK_GROUP_SPECIALIZATION": "0"},
    "Oclgrind": packages.OCLGRIND | {"OCLGRIND_NUM_THREADS": "1"},
}
# Where TFLite's kernels shift a value out of its 32 bits.
OVERFLOWS = (
    r"'tosa.rescale' op requires (inputs|scaled values) .*|a factor of .* 2\^\d+ or more"
    r"|its sums may exceed 32 bits"
)
_ALL_IGNORED = r"can run none of the model's operators(\n.*--ignore-ops names it)+\s*$"
_OPERATORS = schema.BuiltinOperator
_WITH_WEIGHTS = (
    _OPERATORS.CONV_2D,
    _OPERATORS.DEPTHWISE_CONV_2D,
    _OPERATORS.FULLY_CONNECTED,
    _OPERATORS.TRANSPOSE_CONV,
)


# What the counts say was reached, as patterns of kinds of setting.
_U85_FEATURES = {
    "a chain of 3 or 4": "chain: [34] members",
    "a matrix product": "MATMUL: ",
    "a transposition": "OFM: transposed",
    "a reversal": "OFM: reversed",
    "a resize": "command RESIZE",
    "an argmax": "ARGMAX",
    "a gather": "gather: ",
    "a scatter": "scatter: ",
    "a comparison": "(NE|GE|GT): ",
    "a select": "AND_NOT: ",
    "other bitwise work": "(XOR|LSR): ",
    "a division": "DIV: ",
    "2:4 sparse weights": "CONV: sparse",
    "fast weights": "CONV: .*fast weights",
    "a rolling buffer": r"\w+: two \w+ of tiles",
}


def check_settings(compiled: Path) -> Counter[str]:
    """Each must have evidence. Returns what the file uses."""
    kinds = classify(compiled)
    assert not (lacking := find_unsupported(kinds)), f"no evidence for {lacking}"
    text = "\n".join(kinds)
    return Counter(
        f"Ethos-U85 files with {name}"
        for name, pattern in _U85_FEATURES.items()
        if re.search(U85_PREFIX + pattern, text)
    )


class FindingError(Exception):
    """Carina is at fault. `route` is the index of the route, or None for the interpreter."""

    def __init__(self, route: int | None, message: str) -> None:
        super().__init__(route, message)
        self.route, self.message = route, message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class NpuRoute:
    options: tuple[str, ...]
    # The SRAM limit is this multiple of the smallest that works, plus these bytes.
    limit: tuple[float, int] | None


@dataclass(frozen=True)
class OpenCLRoute:
    options: tuple[str, ...]
    device_class: str
    tier: str
    driver: str
    in_floats: bool = False


Route = NpuRoute | OpenCLRoute


@dataclass(frozen=True)
class Trial:
    model: bytes
    routes: tuple[Route, ...]
    input_seed: int

    def save(self, path: Path) -> None:
        """Writes the model, with the rest as its description."""
        objects = reference.unpack(self.model)
        routes = [vars(route) for route in self.routes]
        objects.description = json.dumps({"routes": routes, "input_seed": self.input_seed})
        path.write_bytes(reference.pack(objects))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(reference.unpack(path).description)
        routes = [(NpuRoute if "limit" in r else OpenCLRoute)(**r) for r in saved["routes"]]
        return cls(path.read_bytes(), tuple(routes), saved["input_seed"])


def list_accelerators(pattern: str) -> list[str]:
    return [name for name in tools.ACCELERATORS if pattern in name]


def choose_npu_route(
    rng: random.Random, accelerators: Sequence[str], ignores: bool = True
) -> NpuRoute:
    """`ignores` allows options that leave operators to the CPU."""
    accelerator = rng.choice(accelerators)
    family = accelerator.split("-")[1]
    system = rng.choice(_SYSTEMS[family])
    modes = ["Shared_Sram", "Shared_Sram", "Sram_Only"]
    if not re.search("Embedded|Flash", system):
        modes += ["Dedicated_Sram", "Dedicated_Sram", "Dedicated_Sram_256KB"]
    mode = rng.choice(modes)
    options = [
        f"--target={accelerator}",
        f"--system-config=Ethos_{family.upper()}_{system}",
        f"--memory-mode={mode}",
        f"--optimise={rng.choice(tools.OPTIMISE_MODES)}",
        "--verify-passes",
        *(option for option in _RARE_NPU_OPTIONS if rng.random() < 0.05),
    ]
    options = [option for option in options if ignores or "--ignore-ops" not in option]
    limit = rng.choice((1, 1, 1.1, 1.5, 4)), rng.choice((0, 0, int(10 ** rng.uniform(1, 5))))
    return NpuRoute(tuple(options), limit if rng.random() < 0.85 else None)


def compile_route(model: Path, route: NpuRoute) -> tuple[Path, Any]:
    """The file, which is beside the model and keeps the limit, and the compiler's summary."""
    compiled = model.with_name("compiled.tflite")
    command = ["compile", str(model), *route.options, "--json", "-o", str(compiled)]
    limit = None
    if route.limit:
        probe = [word for word in command if word != "--verify-passes"]
        refusal = tools.run("carina", *probe, "--sram-limit=0", status=None).stderr
        smallest = re.search(r"the smallest limit that it fits is (\d+) bytes", refusal)
        limit = int(int(smallest[1] if smallest else 0) * route.limit[0]) + route.limit[1]
        command.append(f"--sram-limit={limit}")
    figures = json.loads(tools.run("carina", *command).stdout)
    is_dedicated = any("Dedicated" in option for option in route.options)
    used = figures["fast_scratch_bytes" if is_dedicated else "arena_bytes"]
    assert limit is None or used <= limit, f"it takes {used} bytes under a limit of {limit}"
    return compiled, figures


def _suits_oclgrind(model: bytes) -> float:
    """How likely a package is to run there. It builds at once, but takes long to compute."""
    objects = reference.unpack(model)
    graph, work = objects.subgraphs[0], 0
    for operator in graph.operators:
        for shape in (graph.tensors[index].shape for index in operator.outputs):
            work += 20 * math.prod(shape)
            if objects.operatorCodes[operator.opcodeIndex].builtinCode in _WITH_WEIGHTS:
                work += math.prod(shape[:-1]) * math.prod(graph.tensors[operator.inputs[1]].shape)
    # For int16, PoCL has to build kernels of the model's own in either tier.
    if graph.tensors[graph.inputs[0]].type == schema.TensorType.INT16:
        return 0.9 * (work < 700_000)
    return 0.4 * (work < 80_000)


def _choose_opencl_route(
    rng: random.Random, device_class: str, on_oclgrind: float, specialised: float
) -> OpenCLRoute:
    options = [
        f"--{name}={rng.choice(values)}"
        for name, values in _OPENCL_CHOICES.items()
        if rng.random() < 0.5
    ]
    driver = "Oclgrind" if rng.random() < on_oclgrind else "PoCL"
    tier = "specialised" if rng.random() < specialised or driver == "Oclgrind" else "generic"
    return OpenCLRoute(("--verify-passes", *options), device_class, tier, driver)


def choose_trial(seed: int, specialised: float, only_npu: str | None = None) -> Trial:
    """`specialised` is the share of PoCL's packages with those kernels, which are slow to build.

    `only_npu` leaves out OpenCL, and the accelerators whose names lack it.
    """
    rng = random.Random(f"options {seed}")
    npu = choose_npu_route(rng, list_accelerators(only_npu or ""))
    model = generate(seed, for_u85="u85" in npu.options[0] and rng.random() < 0.7)
    if only_npu:
        return Trial(model, (npu,), seed)
    on_oclgrind = _suits_oclgrind(model)
    opencl = [_choose_opencl_route(rng, name, on_oclgrind, specialised) for name in ("cpu", "gpu")]
    # Only quantised variables are imported.
    if rng.random() < 0.1 and len(reference.unpack(model).subgraphs) == 1:
        opencl.append(replace(rng.choice(opencl), in_floats=True))
    return Trial(model, (npu, *opencl), seed)


class _Checker:
    def __init__(self, trial: Trial, folder: Path) -> None:
        self.trial, self.folder, self.model = trial, folder, folder / "model.tflite"
        self.model.write_bytes(trial.model)
        runs = [reference.random_inputs(trial.model, trial.input_seed + n) for n in range(_STEPS)]
        self.inputs = [np.stack(values) for values in zip(*runs, strict=True)]
        self.expected = run_reference(trial.model, self.inputs)
        self.counts = Counter(
            {
                "outputs": len(self.expected),
                "outputs that vary": sum(len(np.unique(part)) > 1 for part in self.expected),
            }
        )

    def compare(self, outputs: Sequence[Array]) -> None:
        for index, (ours, theirs) in enumerate(zip(outputs, self.expected, strict=True)):
            np.testing.assert_array_equal(ours, theirs, f"output {index}", strict=True)

    def check_interpreter(self) -> None:
        try:
            self.compare(run_file(self.model, self.inputs, self.folder, f"--steps={_STEPS}"))
        except tools.CommandError as error:
            if overflow := re.search(OVERFLOWS, str(error)):
                raise NoReferenceError(overflow[0]) from error
            raise

    def check_npu(self, route: NpuRoute) -> None:
        try:
            compiled, figures = compile_route(self.model, route)
        except tools.CommandError as error:
            if re.search(_ALL_IGNORED, str(error)):
                self.counts["networks that --ignore-ops leaves to the CPU"] += 1
                return
            raise
        self.compare(run_file(compiled, self.inputs, self.folder, f"--steps={_STEPS}"))
        self.counts += check_settings(compiled)
        self.counts["Ethos-U files"] += 1
        self.counts["Ethos-U files with CPU operators"] += figures["cpu_operators"] > 0

    def run_package(
        self, model: Path, inputs: Sequence[Array], route: OpenCLRoute
    ) -> Sequence[Array]:
        plan = Plan(route.device_class, route.tier)
        options = [*plan.compile_options(), *route.options]
        package = packages.compile_package(model, self.folder, *options)
        driver, use_cache = DRIVERS[route.driver], route.tier == "generic"
        if any(option.startswith("--gpu=") for option in options):
            # A family's own plan may need images and dot products.
            driver = packages.mock_gpu(route.driver, *_DOT_PRODUCTS, over=driver)
        return packages.run_plan(package, inputs, plan, driver, _STEPS, use_cache=use_cache)

    def check_opencl(self, route: OpenCLRoute) -> None:
        self.compare(self.run_package(self.model, self.inputs, route))
        self.counts[f"packages, {route.device_class} {route.tier} on {route.driver}"] += 1

    def check_floats(self, route: OpenCLRoute) -> None:
        content, inputs = reference.in_floats(self.trial.model, self.inputs)
        (model := self.folder / "floats.tflite").write_bytes(content)
        expected = run_reference(content, inputs)
        outputs = self.run_package(model, inputs, route)
        for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
            # The index of an extreme turns on the last bit of floats that nearly tie.
            if theirs.dtype.kind != "f":
                continue
            tolerance = 1e-4 * float(np.abs(theirs).max())
            np.testing.assert_allclose(
                ours, theirs, 0, tolerance, err_msg=f"output {index}", strict=True
            )
        self.counts[f"float packages, {route.tier} on {route.driver}"] += 1


@contextmanager
def _blaming(route: int | None) -> Iterator[None]:
    try:
        yield
    except (AssertionError, tools.CommandError) as error:
        raise FindingError(route, str(error).strip()) from error


def check(trial: Trial) -> Counter[str]:
    """Returns what was compared. Raises `FindingError` or `NoReferenceError`."""
    folder = Path(tempfile.mkdtemp(prefix="carina-network-"))
    try:
        checker = _Checker(trial, folder)
        with _blaming(None):
            checker.check_interpreter()
        for index, route in enumerate(trial.routes):
            with _blaming(index):
                if isinstance(route, NpuRoute):
                    checker.check_npu(route)
                elif route.in_floats:
                    checker.check_floats(route)
                else:
                    checker.check_opencl(route)
        return checker.counts
    finally:
        shutil.rmtree(folder)
