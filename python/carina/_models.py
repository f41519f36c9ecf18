"""Models that run on NumPy arrays."""

import ctypes as c
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from carina._drivers import isolate_drivers
from carina._errors import UsageError
from carina._native import Bytes, Result, SessionOptions, check_runtime, compiler, decode, runtime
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


def _describe(library: c.CDLL, owner: str, side: str, handle: c.c_void_p) -> tuple[TensorInfo, ...]:
    count = getattr(library, f"carina{owner}GetNum{side}s")(handle)
    found = (getattr(library, f"carina{owner}Get{side}")(handle, n) for n in range(count))
    return tuple(
        TensorInfo(
            decode(raw.name),
            np.dtype(_TYPES[raw.type]),
            tuple(raw.shape[: raw.rank]),
            tuple(raw.scales[: raw.num_scales]),
            tuple(raw.zero_points[: raw.num_zero_points]),
        )
        for raw in found
    )


def _check(value: ArrayLike, info: TensorInfo) -> NDArray[Any]:
    array = np.asarray(value, order="C")
    if (array.dtype, info.dtype) == (np.float64, np.float32):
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
    """Something that runs. Its state, such as an LSTM's, carries over from run to run."""

    def __init__(self, library: c.CDLL, owner: str, handle: c.c_void_p) -> None:
        self.inputs = _describe(library, owner, "Input", handle)
        self.outputs = _describe(library, owner, "Output", handle)
        self._handle = handle
        self._lock = threading.Lock()

    def run(self, *inputs: ArrayLike) -> list[NDArray[Any]]:
        """One inference. Inputs have the model's types and shapes; float64 does for float32."""
        if len(inputs) != len(self.inputs):
            raise UsageError(
                f"the model has {len(self.inputs)} inputs, but {len(inputs)} are given"
            )
        arrays = list(map(_check, inputs, self.inputs))
        outputs = [np.empty(info.shape, info.dtype) for info in self.outputs]
        with self._lock:
            self._run(*_point_to(arrays), *_point_to(outputs))
        return outputs

    def _run(self, *buffers: Any) -> None:
        raise NotImplementedError


class SimulatedModel(Model):
    def __init__(self, open_model: Callable[[Any], int]) -> None:
        handle = c.c_void_p()
        Result(open_model(c.byref(handle)))
        weakref.finalize(self, compiler().carinaModelDestroy, handle)
        super().__init__(compiler(), "Model", handle)

    def _run(self, *buffers: Any) -> None:
        Result(compiler().carinaModelRun(self._handle, *buffers))


def _close_package(session: c.c_void_p, package: c.c_void_p, memory: object) -> None:
    """Being an argument keeps `memory` alive until now."""
    if session:
        runtime().carinaSessionDestroy(session)
    runtime().carinaPackageDestroy(package)


class PackageModel(Model):
    """Needs a device only when it first runs."""

    def __init__(self, data: bytes, device: str | None) -> None:
        memory = np.empty(len(data) + _PACKAGE_ALIGNMENT, np.uint8)
        memory = memory[-memory.ctypes.data % _PACKAGE_ALIGNMENT :][: len(data)]
        memory[:] = np.frombuffer(data, np.uint8)
        package, self._session = c.c_void_p(), c.c_void_p()
        check_runtime(
            runtime().carinaPackageOpenMemory(memory.ctypes.data, len(data), c.byref(package))
        )
        # This also runs at exit, which a driver that is still building needs.
        weakref.finalize(self, _close_package, self._session, package, memory)
        super().__init__(runtime(), "Package", package)
        self._options = SessionOptions(device=device.encode() if device else None)

    def _run(self, *buffers: Any) -> None:
        if not self._session:
            isolate_drivers()
            options, session = c.byref(self._options), c.byref(self._session)
            check_runtime(runtime().carinaSessionCreate(self._handle, options, session))
        check_runtime(runtime().carinaSessionRun(self._session, *buffers))


def load(source: Source, *, device: str | None = None) -> Model:
    """A file for an Ethos-U on the simulator, a package on OpenCL, or a source model on the
    interpreter. `device` is an OpenCL device's number, "cpu", "gpu" or a part of its name."""
    data, name = read_source(source)
    if data.startswith(b"CLPK"):
        return PackageModel(data, device)
    return SimulatedModel(
        lambda model: compiler().carinaModelOpen(Bytes.of(data), os.fsencode(name), model)
    )
