"""Tries random integer TOSA graphs on an Ethos-U85, and keeps the files of each failure."""

import argparse
import os
import shutil
import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

from carina_testing.integer_graphs.trial import check
from carina_testing.tools import CommandError


def _try_seed(findings: Path, seed: int) -> Counter[str]:
    (folder := findings / f"tosa-{seed}").mkdir(parents=True, exist_ok=True)
    try:
        counts = check(seed, folder)
    except (AssertionError, CommandError) as error:
        print(f"\nseed {seed} fails, and is kept in {folder}:\n{error}", flush=True)
        return Counter({"graphs that failed": 1})
    shutil.rmtree(folder)
    return counts + Counter({"graphs that passed": 1})


def main() -> int:
    parser = argparse.ArgumentParser("run-networks --tosa", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=1000, help="default: 1000")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--findings", type=Path, default=Path("build/findings"), metavar="FOLDER")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with Pool(options.jobs) as pool:
        total = sum(pool.imap(partial(_try_seed, options.findings), seeds), Counter[str]())
    for name, count in sorted(total.items()):
        print(f"{count:8,} {name}")
    return int(total["graphs that failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
