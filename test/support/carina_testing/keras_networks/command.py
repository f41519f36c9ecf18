"""Converts random Keras models with TensorFlow, and compares Carina's results with TFLite's."""

import argparse
import os
from collections import Counter
from functools import partial
from pathlib import Path

from carina_testing.keras_networks import cache
from carina_testing.keras_networks.network import Network
from carina_testing.keras_networks.trial import Outcome, Verdict, check
from carina_testing.keras_networks.workers import map_seeds


def _check_seed(folder: Path, opencl_share: float, npu: str, seed: int) -> list[Outcome]:
    return check(Network.load(cache.model_path(folder, seed)), seed, opencl_share, npu)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("run-networks --keras", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1000, help="default: 1000")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("build/keras-networks"),
        metavar="FOLDER",
        help="keeps the networks and TFLite's results (default: %(default)s)",
    )
    parser.add_argument("--only", choices=("make", "check"), help="check passes over unmade seeds")
    parser.add_argument(
        "--opencl",
        type=float,
        default=0.1,
        metavar="SHARE",
        help="of the quantised networks that also run on OpenCL (default: %(default)s)",
    )
    parser.add_argument(
        "--npu", default="", help="only accelerators with this in their name, and no OpenCL"
    )
    return parser.parse_args()


def main() -> int:
    options = _parse_options()
    folder, seeds = options.cache, range(options.first, options.first + options.count)
    if options.only != "check":
        cache.fill(folder, seeds, options.jobs)
    if options.only == "make":
        return 0

    made = [seed for seed in seeds if cache.model_path(folder, seed).exists()]
    totals = Counter({"networks": len(made)})
    for excuse in filter(Path.exists, (cache.excuse_path(folder, seed) for seed in seeds)):
        totals[f"seeds left out: {excuse.read_text().splitlines()[0]}"] += 1
    causes: dict[str, list[int]] = {}
    function = partial(_check_seed, folder, options.opencl, options.npu)
    for seed, outcomes in map_seeds(function, made, options.jobs):
        for outcome in outcomes or [Outcome("Ethos-U", Verdict.FINDING, "it crashes TFLite")]:
            totals[f"{outcome.route}: {outcome.verdict}"] += 1
            if outcome.verdict in (Verdict.REFUSED, Verdict.FINDING):
                cause = outcome.message.splitlines()[0]
                causes.setdefault(f"{outcome.route}: {outcome.verdict}: {cause}", []).append(seed)
            if outcome.verdict == Verdict.FINDING:
                path = cache.model_path(folder, seed)
                print(f"{path} fails on the {outcome.route} route: {outcome.message}\n", flush=True)
    for cause, group in sorted(causes.items()):
        print(f"{len(group):8,} {cause} (seeds {', '.join(map(str, group[:3]))})")
    print()
    for name, count in sorted(totals.items()):
        print(f"{count:8,} {name}")
    return int(not made or any(name.endswith(Verdict.FINDING) for name in totals))
