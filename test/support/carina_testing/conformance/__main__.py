"""Runs the valid conformance tests of TOSA 1.0's two profiles, which tosa-tools generates."""

import argparse
import os
import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from carina_testing.conformance import routes, suite
from carina_testing.conformance.suite import Case
from carina_testing.tools import ACCELERATORS, U55_ACCELERATORS


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("run-conformance", description=__doc__)
    parser.add_argument("operators", nargs="*", metavar="OPERATOR", help="default: all")
    parser.add_argument(
        "--route",
        action="append",
        choices=routes.ROUTES,
        help="generic and specialised are OpenCL's kernels (default: all but some NPUs)",
    )
    parser.add_argument(
        "--sample",
        type=int,
        default=1,
        metavar="N",
        help="tests of each type and kind of data in each batch; 0 is all (default: 1)",
    )
    parser.add_argument("--match", default="", metavar="REGEX", help="only tests of such a name")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only each Nth of those")
    parser.add_argument(
        "--seconds", type=float, default=60, help="that the reference model may take for a test"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("build/conformance"),
        metavar="FOLDER",
        help="keeps the tests and their expected results (default: %(default)s)",
    )
    return parser.parse_args()


def _report(route: str, cases: list[Case], jobs: int) -> bool:
    """Whether the route does what it must: pass all, or on a U55 or U65 all that Vela passes."""
    with ThreadPoolExecutor(jobs) as threads:
        found = zip(cases, threads.map(partial(routes.find_fault, route=route), cases), strict=True)
        faults = {case: fault.splitlines()[0] for case, fault in found if fault}
    if route in U55_ACCELERATORS:
        routes.ask_vela(list(faults), route)
    causes, totals = defaultdict(list), Counter({"pass": len(cases) - len(faults)})
    for case, fault in faults.items():
        outcome = "fail"
        if route in U55_ACCELERATORS and routes.is_refusal(fault):
            vela = (case.folder / f"{route}.txt").read_text()
            outcome = {"refuses": "refused by both", "wrong": "refused, and wrong in Vela"}.get(
                vela, outcome
            )
        totals[outcome] += 1
        causes[outcome, re.sub(r"tensor<.*?>|(?<!\w)-?\d+", "_", fault)].append(case.folder.name)
    for (outcome, cause), names in sorted(causes.items()):
        print(f"{len(names):6,} {outcome}: {cause}\n       {' '.join(names)}")
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in totals.items())
    print(f"{route}: of {len(cases):,} tests, {counts}\n", flush=True)
    return not totals["fail"]


def main() -> int:
    options = _parse_options()
    chosen = options.route or routes.DEFAULT_ROUTES
    has_floats = not set(chosen) <= set(ACCELERATORS)
    profiles = suite.PROFILES[: 1 + has_floats]
    root = options.cache.resolve() / f"{'sample' if has_floats else 'integers'}-{options.sample}"
    made = [
        case
        for operator in options.operators or suite.list_operators()
        for case in suite.make_cases(operator, root, options.sample, options.seconds, profiles)
        if re.search(options.match, case.folder.name)
    ][:: options.every]
    cases = [case for case in made if case.references[0].exists()]
    print(f"{len(made) - len(cases):,} tests have no result from the reference model")
    integers = [case for case in cases if case.has_only_integers]
    verdicts = [
        _report(route, integers if route in ACCELERATORS else cases, options.jobs)
        for route in chosen
    ]
    return int(not cases or not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
