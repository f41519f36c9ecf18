"""The arithmetic and the layout of the benchmark's tables, and that its commands still run."""

import os
import re
import sys

import pytest

from benchmarks import goals
from benchmarks.opencl.memory import count_needed_bytes
from benchmarks.sweep.families import make_network
from benchmarks.sweep.store import FAMILIES
from benchmarks.sweep.verdicts import Verdict
from carina_testing import generated, reference
from carina_testing.comparison import Metric, Row, format_table
from carina_testing.tools import run_command


def test_a_table_has_ratios_and_their_geometric_mean():
    metrics = [Metric("arena", "Arena KiB", 1024, 1), Metric("unused", "Unused")]
    rows = [
        Row("a", {"arena": 512, "unused": 0}, {"arena": 2048, "unused": 0}),
        Row("b", {"arena": 1024, "unused": 0}, {"arena": 1024, "unused": 0}),
        Row("c", {"arena": 0, "unused": 0}, {"arena": 1024, "unused": 0}),
    ]
    assert format_table(metrics, rows, markdown=True).splitlines() == [
        "| Model          | Arena KiB | Vela | Ratio |",
        "| -------------- | --------: | ---: | ----: |",
        "| a              |       0.5 |  2.0 | 0.250 |",
        "| b              |       1.0 |  1.0 | 1.000 |",
        "| c              |       0.0 |  1.0 |     - |",
        "| Geometric mean |           |      | 0.500 |",
    ]


def test_the_worse_estimate_counts_and_a_bracketed_row_does_not():
    metric = Metric("best", "Ratio", second_key="worst", shows_only_ratio=True)
    vela = {"best": 10, "worst": 20}
    rows = [
        Row("a", {"best": 2, "worst": 16}, vela, marks="¹"),
        Row("b", {"best": 2, "worst": 2}, vela),
        Row("c", {"best": 90, "worst": 90}, vela, is_counted=False),
    ]
    assert format_table([metric], rows, markdown=False).splitlines()[2:] == [
        "a¹              0.800",
        "b               0.200",
        "(c)             9.000",
        "Geometric mean  0.400",
    ]


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [((0.5, 1.02), "yes"), ((0.5, 1.03), "no: 1 of 2"), ((0.7, 0.9), "no: the mean")],
)
def test_a_goal_holds_for_the_mean_and_for_each_model(ratios, verdict):
    goal = goals.Goal("Cycles", goals.DEFAULTS, goals.CYCLES, 0.75, 1.02)
    assert goals.judge(goal, dict(zip("ab", ratios, strict=True)))[-2:] == ["b", verdict]


def make_report(cycles=100, cpu=(), is_legal=True):
    counts = {"kernel_operations": 1, "dma_transfers": 0, "arena_bytes": 16, "file_bytes": 16}
    times = {"cycles": 100, "pessimistic_cycles": cycles}
    return {**counts, **times, "cpu_operator_names": list(cpu), "is_legal": is_legal}


@pytest.mark.parametrize(
    ("ours", "velas", "is_loss", "is_counted"),
    [
        (make_report(102, ["DIV"]), make_report(cpu=["DIV"]), False, True),
        (make_report(103), make_report(), True, True),
        (make_report(cpu=["DIV"]), make_report(), True, False),
        (make_report(200), make_report(cpu=["DIV"]), False, False),
        (make_report(), make_report(200, is_legal=False), False, False),
        (make_report(103), make_report(is_legal=False), True, False),
        (make_report(), {}, False, False),
    ],
)
def test_only_a_fair_comparison_makes_a_win(ours, velas, is_loss, is_counted):
    verdict = Verdict("plain_0", goals.DEFAULTS, ours, velas)
    assert (verdict.is_loss, not verdict.excuse) == (is_loss, is_counted)
    assert ("cycles 1.030" in verdict.explain()) == (ours["pessimistic_cycles"] == 103)


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))
def test_each_family_is_a_model_that_tflite_takes(seed, family):
    model = make_network(family, seed)
    assert model == make_network(family, seed)
    graph, interpreter = reference.unpack(model).subgraphs[0], reference.load(model)
    for output in interpreter.get_output_details():
        assert list(output["shape"]) == list(graph.tensors[output["index"]].shape)


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    return lambda name, *words: (
        run_command(sys.executable, "-m", f"benchmarks.{name}", *words).stdout
    )


def test_the_goals_of_one_model(benchmark, tmp_path):
    model = generated.write_model("classifier", tmp_path)
    table = benchmark("ethos_u", model, "--repeats=1").partition("\nGoals\n")[2]
    assert "Ethos-U85-1024, Size: arena" in table
    assert table.count("classifier") == sum(not goal.comparison.models for goal in goals.GOALS)


def test_a_random_network_is_cached_and_written(benchmark, tmp_path):
    cache = tmp_path / "cache"
    options = ("--seeds=16", "--setting=size", f"--cache={cache}", f"--write={tmp_path}")
    first = benchmark("sweep", *options)
    assert re.search(r"^Size: arena +1 .* mlp_16 ", first, re.MULTILINE)
    assert (tmp_path / "mlp_16.tflite").read_bytes() == make_network("mlp", 16)
    times = {path: path.stat().st_mtime_ns for path in cache.rglob("*")}
    assert benchmark("sweep", *options) == first
    assert {path: path.stat().st_mtime_ns for path in cache.rglob("*")} == times


def test_needed_memory_is_constants_and_the_peak_of_live_activations():
    launches = """
      clgpu.launch @a(%0, %arg0, %cst) starts [0] : memref<100xf32>, tensor<2x5xi8>, tensor<7xi16>
      clgpu.launch @b(%1, %0, %cst) {n = 9 : i64} : memref<3xi1>, memref<100xf32>, tensor<7xi16>
      clgpu.launch @c(%2, %0, %arg1) starts [0] : memref<5xi32>, memref<100xf32>, tensor<f32>
      return %1, %2 : memref<3xi1>, memref<5xi32>
    """
    assert count_needed_bytes(launches) == 14 + (400 + 3 + 20 + 4)
