"""Models that run on NumPy arrays."""

import ctypes as c
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carina._errors import UsageError
from carina._native import (
    Bytes,
    RawTensorInfo,
    Result,
    SessionOptions,
    check_runtime,
    compiler,
    decode,
    runtime,
)
from carina._sources import Source, read_source

# In the order of `CarinaElementType`.
_TYPES = ("bool", "int8", "uint8", "int16", "int32", "int64", "float32", "float16")
# At this alignment a CPU device uses the weights in place.
_PACKAGE_ALIGNMENT = 128


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    # Empty if it is not quantised.
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]


@dataclass(frozen=True)
class Interface:
    """What one entry of a model takes and gives."""

    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


def _describe(get: Callable[[int], RawTensorInfo], count: int) -> tuple[TensorInfo, ...]:
    return tuple(
        TensorInfo(
            decode(raw.name),
            np.dtype(_TYPES[raw.type]),
            tuple(raw.shape[: raw.rank]),
            tuple(raw.scales[: raw.num_scales]),
            tuple(raw.zero_points[: raw.num_zero_points]),
        )
        for raw in map(get, range(count))
    )


def _check(value: ArrayLike, info: TensorInfo) -> NDArray[Any]:
    array = np.asarray(value, order="C")
    if array.dtype == np.float64 and info.dtype == np.float32:
        with np.errstate(over="ignore"):
            array, wide = array.astype(np.float32), array
        if (np.isinf(array) != np.isinf(wide)).any():
            raise UsageError(f"input '{info.name}' has a value that is too large for float32")
    if (array.dtype, array.shape) != (info.dtype, info.shape):
        raise UsageError(
            f"input '{info.name}' must be {info.dtype}{list(info.shape)}, "
            f"but is {array.dtype}{list(array.shape)}"
        )
    return array


def _point_to(arrays: Sequence[NDArray[Any]]) -> tuple[Any, int]:
    views = [Bytes(array.ctypes.data, array.nbytes) for array in arrays]
    return (Bytes * len(views))(*views), len(views)


class Model:
    """Something that runs. Its state, such as an LSTM's, carries over from run to run, and from
    one entry to another."""

    def __init__(self, handle: c.c_void_p, entries: Iterable[bytes], entry: str | None) -> None:
        self._handle = handle
        self._lock = threading.Lock()
        self._keys = tuple(entries)
        #: The names of the signatures or public functions, and of the one that runs by default.
        self.entries = tuple(map(decode, self._keys))
        self.entry = self.entries[0] if entry is None else entry
        self._interfaces: dict[int, Interface] = {}
        default = self.interface()
        self.inputs, self.outputs = default.inputs, default.outputs

    def _find(self, entry: str | None) -> int:
        name = self.entry if entry is None else entry
        if name not in self.entries:
            known = ", ".join(f"'{known}'" for known in self.entries)
            raise UsageError(f"the model has no entry '{name}'; it has {known}")
        return self.entries.index(name)

    def interface(self, entry: str | None = None) -> Interface:
        number = self._find(entry)
        with self._lock:
            if number not in self._interfaces:
                self._interfaces[number] = self._describe(number)
            return self._interfaces[number]

    def run(self, *inputs: ArrayLike, entry: str | None = None) -> list[NDArray[Any]]:
        """One inference. Inputs have the entry's types and shapes; float64 does for float32."""
        interface = self.interface(entry)
        if len(inputs) != len(interface.inputs):
            raise UsageError(
                f"the model has {len(interface.inputs)} inputs, but {len(inputs)} are given"
            )
        arrays = list(map(_check, inputs, interface.inputs))
        outputs = [np.empty(info.shape, info.dtype) for info in interface.outputs]
        with self._lock:
            self._run(self._find(entry), *_point_to(arrays), *_point_to(outputs))
        return outputs

    def _describe(self, entry: int) -> Interface:
        raise NotImplementedError

    def _run(self, entry: int, *buffers: Any) -> None:
        raise NotImplementedError


class SimulatedModel(Model):
    def __init__(self, open_model: Callable[[Any], int], entry: str | None) -> None:
        handle = c.c_void_p()
        Result(open_model(c.byref(handle)))
        weakref.finalize(self, compiler().carinaModelDestroy, handle)
        numbers = range(compiler().carinaModelGetNumEntries(handle))
        names = (compiler().carinaModelGetEntryName(handle, number) for number in numbers)
        super().__init__(handle, names, entry)

    def _select(self, entry: int) -> None:
        Result(compiler().carinaModelSelectEntry(self._handle, self._keys[entry]))

    def _describe(self, entry: int) -> Interface:
        self._select(entry)
        library, model = compiler(), self._handle
        inputs = partial(library.carinaModelGetInput, model)
        outputs = partial(library.carinaModelGetOutput, model)
        return Interface(
            _describe(inputs, library.carinaModelGetNumInputs(model)),
            _describe(outputs, library.carinaModelGetNumOutputs(model)),
        )

    def _run(self, entry: int, *buffers: Any) -> None:
        self._select(entry)
        Result(compiler().carinaModelRun(self._handle, *buffers))


def _close_package(session: c.c_void_p, package: c.c_void_p, memory: object) -> None:
    """Being an argument keeps `memory` alive until now."""
    if session:
        runtime().carinaSessionDestroy(session)
    runtime().carinaPackageDestroy(package)


class PackageModel(Model):
    """Needs a device only when it first runs."""

    def __init__(self, data: bytes, device: str | None, entry: str | None) -> None:
        memory = np.empty(len(data) + _PACKAGE_ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % _PACKAGE_ALIGNMENT :][: len(data)]
        memory[:] = np.frombuffer(data, np.uint8)
        package, self._session = c.c_void_p(), c.c_void_p()
        check_runtime(
            runtime().carinaPackageOpenMemory(memory.ctypes.data, len(data), c.byref(package))
        )
        # This also runs at exit, which a driver that is still building needs.
        weakref.finalize(self, _close_package, self._session, package, memory)
        numbers = range(runtime().carinaPackageGetNumEntries(package))
        names = (runtime().carinaPackageGetEntry(package, number).name for number in numbers)
        super().__init__(package, names, entry)
        self._options = SessionOptions(device=device.encode() if device else None)

    def _describe(self, entry: int) -> Interface:
        library, package = runtime(), self._handle
        info = library.carinaPackageGetEntry(package, entry)
        inputs = partial(library.carinaPackageGetEntryInput, package, entry)
        outputs = partial(library.carinaPackageGetEntryOutput, package, entry)
        return Interface(_describe(inputs, info.num_inputs), _describe(outputs, info.num_outputs))

    def _run(self, entry: int, *buffers: Any) -> None:
        library = runtime()
        if not self._session:
            library.carinaIsolateDrivers()
            options, new = c.byref(self._options), c.byref(self._session)
            check_runtime(library.carinaSessionCreateForEntry(self._handle, entry, options, new))
        check_runtime(library.carinaSessionSelectEntry(self._session, entry))
        check_runtime(library.carinaSessionRun(self._session, *buffers))


def load(source: Source, *, device: str | None = None, entry: str | None = None) -> Model:
    """A file for an Ethos-U on the simulator, a package on OpenCL, or a source model on the
    interpreter. `device` is an OpenCL device's number, "cpu", "gpu" or a part of its name.
    `entry` is the one to run unless `run` names another; by default it is the first."""
    data, name = read_source(source)
    if data.startswith(b"CLPK"):
        return PackageModel(data, device, entry)
    return SimulatedModel(
        lambda model: compiler().carinaModelOpen(Bytes.of(data), os.fsencode(name), model), entry
    )
