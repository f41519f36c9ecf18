"""Picks a part of a test matrix, and another part for every commit."""

import os
import random
import subprocess
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import product

from carina_testing.tools import SOURCE_DIR


def sample_seed() -> str:
    """CARINA_SAMPLE_SEED, or else the commit that is checked out."""
    if seed := os.environ.get("CARINA_SAMPLE_SEED"):
        return seed
    command = ["git", "-C", str(SOURCE_DIR), "rev-parse", "--short=12", "HEAD"]
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "0"


def sample_matrix(
    axes: Sequence[Sequence[Hashable]], size: int | None, seed: str
) -> list[tuple[Hashable, ...]]:
    """`size` cells of the product of `axes`, or all for None.

    The values of each axis are used about equally often.
    """
    cells = list(product(*axes))
    if size is None or size >= len(cells):
        return cells
    left = random.Random(seed).sample(cells, len(cells))
    uses: Counter[tuple[int, Hashable]] = Counter()
    for _ in range(size):
        cell = min(left, key=lambda cell: sum(uses[value] for value in enumerate(cell)))
        left.remove(cell)
        uses.update(enumerate(cell))
    unused = set(left)
    return [cell for cell in cells if cell not in unused]
