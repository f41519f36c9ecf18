"""Counts what Mesa's compilers for Mali and Adreno make of the kernels. Nothing is run.

networks    instructions, resources and bytes of whole networks, and an estimate of their time
kernels     the same for each launch
spills      the kernels of all public models that spill or have private memory, on every GPU
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.mobile import listings, mesa
from benchmarks.mobile.listings import Resources
from benchmarks.mobile.mesa import GPUS, Gpu
from benchmarks.mobile.plans import Launch, read_plans
from benchmarks.opencl import networks
from benchmarks.opencl.common import print_rows
from carina_testing import packages, tools

GENERATED = {
    network.__name__: network
    for network in (networks.mobilenet_v2, networks.resnet50, networks.decoder, networks.minilm)
}
CASES = (
    *(f"mobilenet_v2:{precision}" for precision in ("fp32", "fp16", "fp16-sums", "int8")),
    *(f"{name}:{precision}" for name in list(GENERATED)[1:] for precision in ("fp32", "fp16-sums")),
)
COLUMNS = [
    "Per MAC",
    "Registers",
    "Spilling",
    "Occupancy",
    "Activations MB",
    "Constants MB",
    "Estimated ms",
]


@dataclass(frozen=True)
class Count:
    launch: Launch
    resources: Resources
    instructions: int
    seconds: float


def find_model(name: str, precision: str) -> Path:
    if name in GENERATED and precision != "int8":
        return networks.write_model(GENERATED[name], tools.build_dir() / "benchmark")
    return Path(name) if Path(name).suffix else tools.public_model(name, "int8")


def compile_plans(model: Path, precision: str) -> dict[tuple[str, str], list[Launch]]:
    options = ["--device-class=gpu", f"--precision={precision.replace('int8', 'fp32')}"]
    with tempfile.TemporaryDirectory() as scratch:
        return read_plans(packages.compile_package(model, Path(scratch), *options))


def count(gpu: Gpu, launches: Sequence[Launch]) -> Iterator[Count]:
    """A launch takes the longer of its instructions and its bytes at the peaks."""
    printed = mesa.compile_kernels(gpu, (launch.source for launch in launches))
    for launch in launches:
        if not printed[launch.source]:
            raise ValueError(f"Mesa does not build {launch.kernel} for the {gpu.name}")
    executed = {source: listings.count_executed(listing) for source, listing in printed.items()}
    assert gpu.peaks
    for launch in launches:
        lanes = launch.items // launch.group * -(-launch.group // gpu.wave) * gpu.wave
        moved = launch.activation_bytes + launch.constant_bytes
        seconds = max(executed[launch.source] * lanes / gpu.peaks[0], moved / gpu.peaks[1])
        resources = listings.read_resources(printed[launch.source])
        yield Count(launch, resources, executed[launch.source] * launch.items, seconds)


def spills(resources: Resources) -> bool:
    return bool(resources.spills or resources.private_bytes)


def summarise(counts: Sequence[Count]) -> list[str]:
    instructions = sum(each.instructions for each in counts)
    products = sum(each.launch.products for each in counts)
    occupied = sum(each.resources.occupancy * each.instructions for each in counts)
    return [
        f"{instructions / products:.2f}" if products else "-",
        str(max(each.resources.registers for each in counts)),
        str(len({each.launch.kernel for each in counts if spills(each.resources)})),
        f"{occupied / instructions:.0%}",
        f"{sum(each.launch.activation_bytes for each in counts) / 1e6:.1f}",
        f"{sum(each.launch.constant_bytes for each in counts) / 1e6:.1f}",
        f"{sum(each.seconds for each in counts) * 1e3:.2f}",
    ]


def print_networks(options: argparse.Namespace) -> None:
    rows = [["Network", "Precision", "GPU", "Launches", *COLUMNS]]
    for case in options.cases or CASES:
        name, _, precision = case.partition(":")
        if precision == "int8" and tools.models_dir() is None and not options.cases:
            continue
        plans = compile_plans(find_model(name, precision), precision or "fp32")
        for gpu in (GPUS[key] for key in options.gpu or GPUS if GPUS[key].peaks):
            counts = list(count(gpu, plans["specialised", gpu.family]))
            rows.append(
                [
                    Path(name).stem,
                    precision or "fp32",
                    gpu.name,
                    str(len(counts)),
                    *summarise(counts),
                ]
            )
            if options.only == "kernels":
                table = [["Kernel", "Work-items", "Group", "Million instructions", *COLUMNS]]
                for each in counts:
                    sizes = [
                        str(each.launch.items),
                        str(each.launch.group),
                        f"{each.instructions / 1e6:.2f}",
                    ]
                    table.append([each.launch.kernel, *sizes, *summarise([each])])
                print(f"\n{case} on the {gpu.name}")
                print_rows(table, options.markdown)
    print_rows(rows, options.markdown)


def print_spills(options: argparse.Namespace) -> None:
    folder = tools.models_dir()
    if folder is None and not options.cases:
        raise FileNotFoundError("the public models are needed, but CARINA_MODELS is not set")
    cases = options.cases or [
        *(
            f"{tools.public_model(name, 'float')}:{precision}"
            for name in tools.FLOAT_MODELS
            for precision in ("fp32", "fp16", "fp16-sums")
        ),
        *(f"{name}:int8" for name in tools.MODELS),
        *(f"{folder}/{name}.tflite:int8" for name in tools.OTHER_MODELS),
    ]
    found: dict[str, dict[str, str]] = {"mali": {}, "adreno": {}}
    for case in cases:
        name, _, precision = case.partition(":")
        plans = compile_plans(find_model(name, precision), precision or "fp32")
        for family, kernels in found.items():
            for launch in plans["generic", "gpu"] + plans["specialised", family]:
                kernels.setdefault(
                    launch.source, f"{launch.kernel} of {Path(name).stem}, {precision}"
                )
    rows = [["GPU", "Kernels", "Not built", "Spilling", "Most registers"]]
    for gpu in (GPUS[key] for key in options.gpu or GPUS):
        printed = mesa.compile_kernels(gpu, found[gpu.family])
        resources = {
            source: listings.read_resources(text) for source, text in printed.items() if text
        }
        failed = [source for source in printed if source not in resources]
        spilling = [source for source, own in resources.items() if spills(own)]
        for source in failed + spilling:
            print(
                f"{gpu.name}: {found[gpu.family][source]}: {resources.get(source, 'not built')}",
                flush=True,
            )
        most = max(own.registers for own in resources.values())
        rows.append([gpu.name, *map(str, (len(printed), len(failed), len(spilling), most))])
    print_rows(rows, options.markdown)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="run-benchmark --mobile",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--mobile", action="store_true", help=argparse.SUPPRESS)
    add(
        "cases",
        nargs="*",
        help=f"MODEL:PRECISION, where MODEL is a file or one of {', '.join(GENERATED)}",
    )
    add(
        "--only",
        choices=["networks", "kernels", "spills"],
        default="networks",
        help="default: networks",
    )
    add("--gpu", choices=GPUS, action="append", help="default: all; only g610 and 740 are counted")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    options = parser.parse_args()
    (print_spills if options.only == "spills" else print_networks)(options)


if __name__ == "__main__":
    try:
        main()
    except (tools.CommandError, FileNotFoundError, ValueError) as error:
        sys.exit(f"error: {error}")
