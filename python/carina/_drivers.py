"""Keeps OpenCL drivers apart from the other LLVMs in a process.

TensorFlow makes its own LLVM visible to every library. A driver that holds another, as PoCL does,
would call into the wrong one and crash.
"""

import ctypes
import os
from contextlib import suppress
from functools import cache
from pathlib import Path


def _find_drivers() -> list[str]:
    """The libraries that the ICD loader is going to open."""
    names = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    if vendors.is_dir() or vendors.suffix == ".icd":
        for path in sorted(vendors.glob("*.icd")) or ["/etc/OpenCL/vendors" / vendors]:
            with suppress(OSError, UnicodeError):
                names.append(path.read_text().strip())
    else:
        names.append(str(vendors))
    return [name for name in names if name]


@cache
def isolate_drivers() -> None:
    """Opens them first, so that each prefers its own symbols."""
    # AddressSanitizer ends a process that asks for this.
    if hasattr(ctypes.CDLL(None), "__asan_init"):
        return
    for name in _find_drivers():
        # The loader reports a driver that cannot be opened.
        with suppress(OSError):
            ctypes.CDLL(name, os.RTLD_NOW | getattr(os, "RTLD_DEEPBIND", 0))
