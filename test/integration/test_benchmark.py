"""The arithmetic and the layout of the benchmark's tables."""

from benchmarks.opencl.memory import count_needed_bytes
from carina_testing.comparison import Metric, Row, format_table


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


def test_needed_memory_is_constants_and_the_peak_of_live_activations():
    launches = """
      clgpu.launch @a(%0, %arg0, %cst) starts [0] : memref<100xf32>, tensor<2x5xi8>, tensor<7xi16>
      clgpu.launch @b(%1, %0, %cst) {n = 9 : i64} : memref<3xi1>, memref<100xf32>, tensor<7xi16>
      clgpu.launch @c(%2, %0, %arg1) starts [0] : memref<5xi32>, memref<100xf32>, tensor<f32>
      return %1, %2 : memref<3xi1>, memref<5xi32>
    """
    assert count_needed_bytes(launches) == 14 + (400 + 3 + 20 + 4)
