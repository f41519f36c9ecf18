"""The wheel's commands, each of which becomes the program of its name."""

import os
import sys
from functools import partial
from typing import NoReturn

from carina._native import PREFIX


def _become(name: str) -> NoReturn:
    path = PREFIX / "bin" / name
    os.execv(path, [str(path), *sys.argv[1:]])


carina = partial(_become, "carina")
lsp_server = partial(_become, "carina-lsp-server")
opt = partial(_become, "carina-opt")
run = partial(_become, "carina-run")
translate = partial(_become, "carina-translate")
vela = partial(_become, "carina-vela")
