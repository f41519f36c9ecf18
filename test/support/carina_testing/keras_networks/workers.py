"""Runs TensorFlow in other processes, since it crashes on some models and leaks on all."""

import gc
import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

Result = TypeVar("Result")

_SEEDS_PER_PROCESS = 50
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["carina_testing.keras_networks.command"])


def _prepare() -> None:
    """The converter prints much, and often collects garbage among all of TensorFlow's objects."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    gc.freeze()


def _run_in_turn(function: Callable[[int], Result], seeds: Sequence[int]) -> list[Result | None]:
    results: list[Result | None] = []
    while len(results) < len(seeds):
        with ProcessPoolExecutor(1, _CONTEXT, _prepare) as worker:
            try:
                for seed in seeds[len(results) :]:
                    results.append(worker.submit(function, seed).result())
            except BrokenProcessPool:
                results.append(None)
    return results


def map_seeds(
    function: Callable[[int], Result], seeds: Sequence[int], jobs: int
) -> Iterator[tuple[int, Result | None]]:
    """Each seed with its result, which is None if the process died."""
    size = max(1, min(_SEEDS_PER_PROCESS, len(seeds) // jobs))
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    with ThreadPoolExecutor(jobs) as threads:
        results = threads.map(lambda batch: _run_in_turn(function, batch), batches)
        for batch, values in zip(batches, results, strict=True):
            yield from zip(batch, values, strict=True)
