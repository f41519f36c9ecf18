"""Carina in place of `ethosu.vela.vela`."""

import logging
import os
import sys
from collections.abc import Sequence

from carina import _native

# It has no handler, so the logging module prints warnings unless the host has set up its own.
_logger = logging.getLogger("carina")
_LEVELS = {"warning": logging.WARNING}


def main(args: Sequence[str | os.PathLike[str]] | None = None) -> int:
    """Does what `carina-vela` does with these arguments, and returns 0.

    Raises `CarinaError` on failure. Diagnostics and the summary go to the logger "carina".
    If logging is not set up, warnings are printed.
    """
    words = _native.make_strings(
        sys.argv[1:] if args is None else [os.fspath(word) for word in args]
    )
    result = _native.Result(_native.compiler().carinaRunAsVela(words, len(words)))
    for diagnostic in result.diagnostics:
        _logger.log(_LEVELS.get(diagnostic.severity, logging.INFO), diagnostic.text)
    _logger.info(_native.decode(result.get(_native.SUMMARY)))
    return 0


def use_in_executorch() -> None:
    """Makes ExecuTorch's Ethos-U back end compile with Carina, in this process.

    An installed Vela stays as it is, and none is needed.
    """
    from executorch.backends.arm import arm_vela

    arm_vela.vela, arm_vela.has_vela = sys.modules[__name__], True
