"""What the compiler has to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["note", "warning", "error", "remark"]


@dataclass(frozen=True)
class Diagnostic:
    severity: Severity
    text: str

    def __str__(self) -> str:
        return f"{self.severity}: {self.text}"


class CarinaError(RuntimeError):
    """A model was refused, or could not be run."""

    def __init__(self, diagnostics: Sequence[Diagnostic] | str) -> None:
        if isinstance(diagnostics, str):
            diagnostics = [Diagnostic("error", diagnostics)]
        self.diagnostics = tuple(diagnostics)
        reasons = [item for item in diagnostics if item.severity in ("error", "note")]
        super().__init__("\n".join(map(str, reasons)).removeprefix("error: "))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.diagnostics,)


class UsageError(CarinaError, ValueError):
    """An option or an argument is wrong."""
