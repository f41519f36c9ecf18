"""Compiles one seed's graph with random options, and compares with the TOSA reference model."""

import random
from collections import Counter
from pathlib import Path

import numpy as np

from carina_testing import tools
from carina_testing.compiled import run_file
from carina_testing.integer_graphs.generator import IntegerGraph
from carina_testing.random_networks.trial import check_settings, choose_npu_route, compile_route
from carina_testing.tosa_reference import run_tosa_reference


def check(seed: int, folder: Path) -> Counter[str]:
    """Returns what was compared. Raises `AssertionError` or `CommandError`."""
    graph, model = IntegerGraph(seed), folder / "model.mlir"
    results = graph.grow(graph.pick(3, 9))
    model.write_text(graph.finish(*results))
    expected = run_tosa_reference(model, graph.inputs, len(results))
    route = choose_npu_route(random.Random(seed), tools.U85_ACCELERATORS, ignores=False)
    compiled, _ = compile_route(model, route)
    outputs = run_file(compiled, graph.inputs, folder)
    for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
        np.testing.assert_array_equal(ours, theirs, f"output {index} with {route}")
    varying = sum(len(np.unique(output)) > 1 for output in expected)
    return check_settings(compiled) + Counter(
        {"outputs": len(expected), "outputs that vary": varying}
    )
