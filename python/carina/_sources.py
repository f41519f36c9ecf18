"""The forms in which a model can be given."""

import os
from pathlib import Path
from typing import Any, Protocol

from carina._errors import CarinaError


class MlirModule(Protocol):
    """A module of any front end's Python bindings of MLIR."""

    @property
    def operation(self) -> Any: ...


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | MlirModule


def _is_text(source: str) -> bool:
    return "func.func" in source and "{" in source


def get_path(source: Source) -> str | os.PathLike[str] | None:
    """The file that `source` names, if it names one."""
    if isinstance(source, str):
        return None if _is_text(source) else source
    return source if isinstance(source, os.PathLike) else None


def read_source(source: Source) -> tuple[bytes, str]:
    """The model's bytes, and the name that messages give it."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source), "model"
    if isinstance(source, str) and _is_text(source):
        return source.encode(), "model.mlir"
    if isinstance(source, str | os.PathLike):
        try:
            return Path(source).read_bytes(), os.fspath(source)
        except OSError as error:
            raise CarinaError(f"cannot read '{source}': {error.strerror}") from error
    if not hasattr(source, "operation"):
        raise TypeError(f"expected a path, bytes, MLIR text or an MLIR module, not {type(source)}")
    # The generic form changes least between versions of MLIR.
    text = source.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)
    return text.encode(), "module"
