"""Runs models through Carina's delegate, in either of its hosts."""

import importlib
import warnings
from pathlib import Path
from typing import Any

HOSTS = {"tensorflow": "tensorflow.lite.python.interpreter", "litert": "ai_edge_litert.interpreter"}


def load(
    model: Path, delegate: str | Path, host: str = "tensorflow", exact: bool = True, **options: str
) -> Any:
    """With `exact`, the CPU's operators get the reference kernels."""
    module = importlib.import_module(HOSTS[host])
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        interpreter = module.Interpreter(
            model_path=str(model),
            experimental_delegates=[module.load_delegate(str(delegate), options)],
            experimental_op_resolver_type=module.OpResolverType["BUILTIN_REF" if exact else "AUTO"],
        )
    interpreter.allocate_tensors()
    return interpreter
