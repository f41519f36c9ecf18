"""Keeps each seed's network in a folder, since making it takes far longer than checking it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from carina_testing.keras_networks.conversion import make_network
from carina_testing.keras_networks.workers import map_seeds
from carina_testing.random_networks.oracle import NoReferenceError


def model_path(folder: Path, seed: int) -> Path:
    return folder / f"{seed}.tflite"


def excuse_path(folder: Path, seed: int) -> Path:
    """Says why a seed has no network."""
    return folder / f"{seed}.txt"


def _make(folder: Path, seed: int) -> bool:
    try:
        make_network(seed).save(model_path(folder, seed))
    except NoReferenceError as error:
        excuse_path(folder, seed).write_text(f"{error}\n")
    return True


def is_known(folder: Path, seed: int) -> bool:
    return model_path(folder, seed).exists() or excuse_path(folder, seed).exists()


def fill(folder: Path, seeds: Sequence[int], jobs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    missing = [seed for seed in seeds if not is_known(folder, seed)]
    for seed, has_ended in map_seeds(partial(_make, folder), missing, jobs):
        if not has_ended:
            excuse_path(folder, seed).write_text("TensorFlow crashes\n")
