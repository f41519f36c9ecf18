"""Times a run through LiteRT's delegate beside one through the C API, and closing a session."""

import argparse
import ctypes as c
import os
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.opencl import networks
from benchmarks.opencl.common import print_rows
from carina import _native
from carina_testing import generated, litert, packages, reference, tools


def time_call(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1e6


def open_session(package: Path, options: _native.SessionOptions) -> tuple[c.c_void_p, int]:
    """With the bytes of its output."""
    library, handle, session = _native.runtime(), c.c_void_p(), c.c_void_p()
    library.carinaPackageOpen.restype = c.c_void_p
    _native.check_runtime(library.carinaPackageOpen(os.fsencode(package), c.byref(handle)))
    error = library.carinaSessionCreateForEntry(handle, 0, c.byref(options), c.byref(session))
    _native.check_runtime(error)
    size = library.carinaPackageGetEntryOutput(handle, 0, 0).bytes
    library.carinaPackageDestroy(handle)
    return session, size


def measure(model: Path, folder: Path) -> list[str]:
    plan = ["--device-class=cpu"]
    flags = [*plan, "--output-format=tflite", "--min-part-work=0"]
    compiled = folder / "delegated.tflite"
    tools.run("carina", "compile", model, "--target=opencl", *flags, "-o", compiled)
    delegate = tools.build_dir() / "lib/libcarina-delegate.so"
    interpreter = litert.load(compiled, delegate, cache_directory=str(folder), tier="specialised")
    (image,) = reference.random_inputs(model)
    reference.invoke(interpreter, [image])

    library, package = _native.runtime(), packages.compile_package(model, folder, *plan)

    def start(options: _native.SessionOptions) -> tuple[c.c_void_p, Callable[[], object]]:
        session, size = open_session(package, options)
        source, result = (
            _native.Bytes(image.ctypes.data, image.nbytes),
            c.create_string_buffer(size),
        )
        target = _native.Bytes(c.addressof(result), size)
        return session, lambda: (
            library.carinaSessionRun(session, c.byref(source), 1, c.byref(target), 1),
            result,
        )

    session, run_alone = start(_native.SessionOptions(tier=2, cache_directory=os.fsencode(folder)))
    run_alone()
    pairs, end = [], time.monotonic() + 5
    while time.monotonic() < end:
        pairs.append((time_call(run_alone), time_call(interpreter.invoke)))
    library.carinaSessionDestroy(session)
    alone, added = median(pair[0] for pair in pairs), median(pair[1] - pair[0] for pair in pairs)

    session, run_alone = start(_native.SessionOptions(disable_cache=True))
    run_alone()
    time.sleep(0.1)
    closing = time_call(lambda: library.carinaSessionDestroy(session))
    return [model.stem, f"{alone:.0f}", f"{added:.0f}", f"{added / alone:.1%}", f"{closing:.0f}"]


def run(options: argparse.Namespace, folder: Path) -> None:
    os.environ.update(packages.POCL, POCL_MAX_PTHREAD_COUNT="1", POCL_KERNEL_CACHE="0")
    models = [
        generated.write_model("residual_blocks", folder),
        networks.write_model(networks.decoder, tools.build_dir() / "benchmark"),
    ]
    rows = [["Model", "C API", "The delegate adds", "Share", "Closing during a build"]]
    rows += [measure(model, folder) for model in models]
    print("\nMicroseconds of wall time")
    print_rows(rows, options.markdown)
