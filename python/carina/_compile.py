"""Compiling, and what comes of it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike, NDArray

from carina import _native
from carina._errors import UsageError
from carina._files import check_header, check_inputs, replace_files
from carina._models import Model, SimulatedModel, TensorInfo, load
from carina._native import Bytes, Result, compiler
from carina._sources import Source, get_path, read_source

Option = str | int | bool | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


class CompiledModel:
    """What `compile` returns."""

    def __init__(self, result: Result, is_for_opencl: bool, stem: str, sources: list[Path]) -> None:
        self._result, self._is_for_opencl, self._stem = result, is_for_opencl, stem
        self._sources = sources
        #: The compiled file.
        self.data = result.get(_native.FILE)
        #: Warnings and remarks, such as those about operators left to the CPU.
        self.diagnostics = result.diagnostics
        self.summary = _native.decode(result.get(_native.SUMMARY))
        #: The report as a page, if `html=True` was given.
        self.html = _native.decode(result.get(_native.PAGE))

    def report(self) -> dict[str, Any]:
        """What `carina compile --json` prints."""
        return dict(json.loads(self._result.get(_native.REPORT)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """C sources get their header beside them, and must be named as the option `stem` says.

        Refuses to replace a file that this was compiled from, or a header that is not Carina's.
        """
        path = Path(path)
        files = {path: self.data}
        if header := self._result.get(_native.HEADER):
            if path.stem != self._stem or path.suffix == ".h":
                raise UsageError(
                    f"these sources are named {self._stem}.c; "
                    f"for another name compile with stem={path.stem!r}"
                )
            check_header(path.with_suffix(".h"))
            files[path.with_suffix(".h")] = header
        check_inputs(list(files), self._sources)
        replace_files(files)

    def open(self, *, device: str | None = None, entry: str | None = None) -> Model:
        """A new instance with a state of its own, on the simulator or on an OpenCL `device`."""
        if self._is_for_opencl:
            return load(self.data, device=device, entry=entry)
        return SimulatedModel(
            lambda model: compiler().carinaModelOpenResult(self._result.handle, model), entry
        )

    @cached_property
    def _model(self) -> Model:
        return self.open()

    @property
    def entries(self) -> tuple[str, ...]:
        return self._model.entries

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._model.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._model.outputs

    def run(self, *inputs: ArrayLike, entry: str | None = None) -> list[NDArray[Any]]:
        """One inference, as `Model.run`."""
        return self._model.run(*inputs, entry=entry)


def _spell(options: Mapping[str, Option]) -> Iterator[str]:
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if value is True:
            yield name
        elif isinstance(value, str | os.PathLike):
            yield f"{name}={os.fspath(value)}"
        elif isinstance(value, Sequence):
            yield from (f"{name}={os.fspath(item)}" for item in value)
        elif value is not None and value is not False:
            yield f"{name}={value}"


def compile(
    model: Source,
    *,
    target: str,
    optimise: Literal["Size", "Performance"] | None = None,
    sram_limit: int | None = None,
    input_shapes: Mapping[str, Sequence[int]] | Sequence[Sequence[int]] = (),
    **options: Option,
) -> CompiledModel:
    """Compiles TFLite or TOSA, given as a path, bytes, MLIR text or a front end's module.

    `target` is "opencl" or an accelerator such as "ethos-u55-128". The other options are those of
    `carina compile` with underscores, such as `memory_mode="Sram_Only"` or `no_cascades=True`.
    Raises `CarinaError` if the model is refused.
    """
    data, name = read_source(model)
    named = input_shapes if isinstance(input_shapes, Mapping) else None
    prefixes = [f"{key}=" for key in named] if named else [""] * len(input_shapes)
    sizes: Sequence[Any] = list(named.values() if named else input_shapes)
    if "input_shape" in options:
        raise UsageError("give the shapes as input_shapes")
    options |= {
        "target": target,
        "optimise": optimise,
        "sram_limit": sram_limit,
        "input_shape": [
            prefix + "x".join(map(str, shape))
            for prefix, shape in zip(prefixes, sizes, strict=True)
        ],
    }
    words = _native.make_strings(_spell(options))
    result = Result(compiler().carinaCompile(Bytes.of(data), os.fsencode(name), words, len(words)))
    settings = _spell({key: options.get(key) for key in ("config", "tuning")})
    paths = [get_path(model), *(word.partition("=")[2] for word in settings)]
    sources = [Path(path).resolve() for path in paths if path]
    return CompiledModel(
        result, target.lower() == "opencl", str(options.get("stem") or "model"), sources
    )
