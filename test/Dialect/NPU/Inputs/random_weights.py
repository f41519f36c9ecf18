"""Prints FILE with a resource `weights`: COUNT random bytes below LEVELS."""

import random
import sys
from pathlib import Path

file, count, levels = sys.argv[1:]
generator = random.Random(0)
data = bytes(generator.randrange(int(levels)) for _ in range(int(count)))
print(Path(file).read_text())
print('{-# dialect_resources: {builtin: {weights: "0x01000000' + data.hex() + '"}} #-}')
