"""The arithmetic and the layout of the benchmark's tables."""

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
