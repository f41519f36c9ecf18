"""Keeps the fuzz targets and their seeds working. `run-fuzzers` does the real search."""

from pathlib import Path

import pytest

from carina_testing import fuzz_seeds, tools
from carina_testing.settings import classify
from carina_testing.settings.u85 import U85Kernel

FINDINGS = sorted((Path(__file__).parent / "Inputs/fuzzed").glob("*/*"))


@pytest.mark.parametrize("target", fuzz_seeds.TARGETS)
def test_a_target_takes_its_seeds_and_some_mutants(target, request, tmp_path):
    seeds = list(fuzz_seeds.TARGETS[target]())
    stride = 1 if request.config.getoption("full") else 1 + len(seeds) // 30
    files = fuzz_seeds.write_seeds(iter(seeds[::stride]), tmp_path / "seeds")
    assert len(files) >= 2
    program = tools.build_dir() / f"test/fuzz/fuzz-{target}"
    if tools.sanitizer_preload():
        flags = ["-runs=500", "-seed=1", f"-artifact_prefix={tmp_path}/"]
        tools.run_command(program, *flags, tmp_path / "seeds")
    else:
        tools.run_command(program, "--mutants=30", f"--last={tmp_path}/last", *files)


def test_the_streams_have_every_command_of_the_u85(tmp_path):
    """But for those that Carina never emits."""
    seeds = (seed for seed in fuzz_seeds.TARGETS["stream"]() if seed[0].startswith("u85"))
    kinds = set().union(*map(classify, fuzz_seeds.write_seeds(seeds, tmp_path)))
    missing = {name for name in U85Kernel.commands.values() if f"U85 command {name}" not in kinds}
    assert missing == {"BRANCH", "IRQ", "PMU_MASK"}


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_an_earlier_finding(path):
    tools.run_command(tools.build_dir() / f"test/fuzz/fuzz-{path.parent.name}", path)
