"""Tries many random networks, and writes each failure as a small model."""

import argparse
import os
import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from carina_testing.random_networks.oracle import NoReferenceError
from carina_testing.random_networks.reducer import reduce
from carina_testing.random_networks.trial import FindingError, Trial, check, choose_trial


def _try_seed(options: argparse.Namespace, seed: int) -> Counter[str]:
    trial = choose_trial(seed, options.specialised, options.npu)
    try:
        return check(trial) + Counter({"networks that passed": 1})
    except NoReferenceError as error:
        if options.verbose:
            print(f"seed {seed} has no reference: {error}", flush=True)
        return Counter({"networks for which TFLite defines no result": 1})
    except FindingError as error:
        trial, finding = reduce(trial, error)
        options.findings.mkdir(parents=True, exist_ok=True)
        trial.save(path := options.findings / f"{seed}.tflite")
        print(f"\nseed {seed} fails, and is reduced to {path}:\n{finding}", flush=True)
        return Counter({"networks that failed": 1})


def _replay(path: Path) -> bool:
    trial = Trial.load(path)
    try:
        check(trial)
    except (FindingError, NoReferenceError) as error:
        print(f"{path}: {trial.routes}\n{error}\n")
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser("run-networks", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1000, help="default: 1000")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--specialised",
        type=float,
        default=0.05,
        metavar="SHARE",
        help="of PoCL's packages that run specialised kernels (default: 0.05)",
    )
    parser.add_argument("--npu", help="only accelerators with this in their name, and no OpenCL")
    parser.add_argument("--findings", type=Path, default=Path("build/findings"), metavar="FOLDER")
    parser.add_argument("--replay", type=Path, nargs="+", metavar="FILE", help="saved failures")
    parser.add_argument("--verbose", action="store_true", help="say why a seed is left out")
    options = parser.parse_args()
    if options.replay:
        return int(list(map(_replay, options.replay)).count(False) > 0)

    total: Counter[str] = Counter()
    seeds = range(options.first, options.first + options.count)
    with Pool(options.jobs) as pool:
        for done, counts in enumerate(pool.imap(partial(_try_seed, options), seeds), 1):
            total += counts
            if done % 500 == 0:
                print(f"{done} tried, {total['networks that failed']} failed", flush=True)
    for name, count in sorted(total.items()):
        print(f"{count:8,} {name}")
    return int(total["networks that failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
