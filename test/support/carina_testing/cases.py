"""Small models as converters really wrote them, with the right results beside them."""

from pathlib import Path

import numpy as np

from carina_testing.reference import Array
from carina_testing.tools import SOURCE_DIR

FOLDER = SOURCE_DIR / "test/integration/Inputs/cases"


def model(name: str) -> Path:
    (path,) = (path for path in FOLDER.glob(f"{name}.*") if path.suffix != ".npz")
    return path


def steps(name: str) -> tuple[list[Array], list[Array]]:
    """The inputs and the outputs of inferences in a row, which the first axis counts."""
    arrays = np.load(FOLDER / f"{name}.npz")
    runs = len({key.partition("_")[0] for key in arrays if key.startswith("o")})

    def stack(role: str) -> list[Array]:
        count = sum(key.startswith(f"{role}0_") for key in arrays)
        return [np.stack([arrays[f"{role}{r}_{n}"] for r in range(runs)]) for n in range(count)]

    return stack("i"), stack("o")
