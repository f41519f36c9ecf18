"""Prints the elements of each output_N.npy in a folder on one line, without needing NumPy."""

import ast
import sys
from array import array
from pathlib import Path

TYPE_CODES = {"b1": "B", "i1": "b", "u1": "B", "i2": "h", "i4": "i"}
HEADER_START = 10

folder = Path(sys.argv[1])
for index in range(len(list(folder.iterdir()))):
    header, data = (folder / f"output_{index}.npy").read_bytes()[HEADER_START:].split(b"\n", 1)
    print(*array(TYPE_CODES[ast.literal_eval(header.decode())["descr"][1:]], data))
