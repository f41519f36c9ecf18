"""The C API of carina-c/Compiler.h and carina-c/Runtime.h, through ctypes."""

import ctypes as c
import os
import weakref
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, get_args

from carina._errors import CarinaError, Diagnostic, Severity, UsageError

# Where the wheel has put bin/ and lib/. In a checkout, that is the build folder.
PREFIX = Path(__file__).parent
if not (PREFIX / "lib").exists():
    PREFIX = Path(os.environ.get("CARINA_BUILD_DIR") or PREFIX.parents[1] / "build")

FILE, HEADER, SUMMARY, REPORT, PAGE = range(5)


class Bytes(c.Structure):
    """Also `CarinaInput` and `CarinaOutput`."""

    _fields_ = (("data", c.c_void_p), ("size", c.c_size_t))

    @staticmethod
    def of(data: bytes) -> "Bytes":
        """`data` must outlive the result."""
        return Bytes(c.cast(c.c_char_p(data), c.c_void_p), len(data))


class RawDiagnostic(c.Structure):
    _fields_ = (("severity", c.c_int), ("text", c.c_char_p))


class RawTensorInfo(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("type", c.c_int),
        ("shape", c.POINTER(c.c_int64)),
        ("rank", c.c_size_t),
        ("bytes", c.c_size_t),
        ("scales", c.POINTER(c.c_float)),
        ("num_scales", c.c_size_t),
        ("zero_points", c.POINTER(c.c_int64)),
        ("num_zero_points", c.c_size_t),
        ("quantized_dimension", c.c_int64),
    )


class RawEntryInfo(c.Structure):
    _fields_ = (("name", c.c_char_p), ("num_inputs", c.c_size_t), ("num_outputs", c.c_size_t))


class SessionOptions(c.Structure):
    _fields_ = (
        ("device", c.c_char_p),
        ("device_class", c.c_int),
        ("tier", c.c_int),
        ("fill", c.c_int),
        ("cache_directory", c.c_char_p),
        ("cache_bytes", c.c_uint64),
        ("disable_cache", c.c_bool),
        ("log", c.c_void_p),
        ("log_user_data", c.c_void_p),
    )


_P, _N = c.c_void_p, c.c_size_t


def _load(name: str, signatures: dict[str, tuple[Any, ...]]) -> c.CDLL:
    """Each signature is the result's type, and then the parameters'."""
    library = c.CDLL(str(PREFIX / "lib" / f"lib{name}.so"))
    for suffix, (result, *parameters) in signatures.items():
        function = getattr(library, f"carina{suffix}")
        function.restype, function.argtypes = result, parameters
    return library


@cache
def compiler() -> c.CDLL:
    signatures: dict[str, tuple[Any, ...]] = {
        "GetVersion": (c.c_char_p,),
        "Compile": (_P, Bytes, c.c_char_p, _P, _N),
        "RunAsVela": (_P, _P, _N),
        "ResultGetStatus": (c.c_int, _P),
        "ResultGetNumDiagnostics": (_N, _P),
        "ResultGetDiagnostic": (RawDiagnostic, _P, _N),
        "ResultGetPart": (Bytes, _P, c.c_int),
        "ResultDestroy": (None, _P),
        "ModelOpen": (_P, Bytes, c.c_char_p, _P),
        "ModelOpenResult": (_P, _P, _P),
        "ModelRun": (_P, _P, _P, _N, _P, _N),
        "ModelDestroy": (None, _P),
        "ModelGetNumEntries": (_N, _P),
        "ModelGetEntryName": (c.c_char_p, _P, _N),
        "ModelSelectEntry": (_P, _P, c.c_char_p),
        "ModelGetNumInputs": (_N, _P),
        "ModelGetNumOutputs": (_N, _P),
        "ModelGetInput": (RawTensorInfo, _P, _N),
        "ModelGetOutput": (RawTensorInfo, _P, _N),
    }
    return _load("carina-compiler", signatures)


@cache
def runtime() -> c.CDLL:
    signatures: dict[str, tuple[Any, ...]] = {
        "ErrorGetMessage": (c.c_char_p, _P),
        "ErrorDestroy": (None, _P),
        "IsolateDrivers": (None,),
        "PackageOpenMemory": (_P, _P, _N, _P),
        "PackageDestroy": (None, _P),
        "PackageGetNumEntries": (_N, _P),
        "PackageGetEntry": (RawEntryInfo, _P, _N),
        "PackageGetEntryInput": (RawTensorInfo, _P, _N, _N),
        "PackageGetEntryOutput": (RawTensorInfo, _P, _N, _N),
        "SessionCreateForEntry": (_P, _P, _N, _P, _P),
        "SessionSelectEntry": (_P, _P, _N),
        "SessionRun": (_P, _P, _P, _N, _P, _N),
        "SessionDestroy": (None, _P),
    }
    return _load("carina-runtime", signatures)


def get_version() -> str:
    return decode(compiler().carinaGetVersion())


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def make_strings(words: Iterable[str]) -> "c.Array[c.c_char_p]":
    encoded = [os.fsencode(word) for word in words]
    if any(b"\0" in word for word in encoded):
        raise UsageError("an option holds a null character")
    return (c.c_char_p * len(encoded))(*encoded)


def check_runtime(error: int | None) -> None:
    if error:
        message = decode(runtime().carinaErrorGetMessage(error))
        runtime().carinaErrorDestroy(error)
        raise CarinaError(message)


class Result:
    """Owns a `CarinaResult`. Raises if that is a failure."""

    def __init__(self, handle: int) -> None:
        library = compiler()
        self.handle = handle
        weakref.finalize(self, library.carinaResultDestroy, handle)
        count = library.carinaResultGetNumDiagnostics(handle)
        found = (library.carinaResultGetDiagnostic(handle, index) for index in range(count))
        self.diagnostics = tuple(
            Diagnostic(get_args(Severity)[item.severity], decode(item.text)) for item in found
        )
        if status := library.carinaResultGetStatus(handle):
            raise (CarinaError if status == 1 else UsageError)(self.diagnostics)

    def get(self, part: int) -> bytes:
        view = compiler().carinaResultGetPart(self.handle, part)
        return c.string_at(view.data, view.size) if view.size else b""
