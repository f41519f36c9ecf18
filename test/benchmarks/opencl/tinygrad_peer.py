"""Runs an ONNX model on tinygrad: MODEL INPUT OUTPUT RUNS N C H W. The files are raw float32.

It prints figures under the names that `carina bench --json` uses. The clock starts after the
imports.
"""

import json
import os
import sys
import time
from statistics import median

import numpy as np
from numpy.typing import NDArray
from tinygrad import Device, Tensor, TinyJit
from tinygrad.nn.onnx import OnnxRunner


def read_clocks() -> NDArray[np.float64]:
    """Wall and CPU time in milliseconds, the latter with child processes."""
    times = os.times()
    cpu = time.process_time() + times.children_user + times.children_system
    return np.array([time.perf_counter() * 1e3, cpu * 1e3])


def main(model: str, input_path: str, output_path: str, runs: str, *shape: str) -> None:
    image = np.fromfile(input_path, np.float32).reshape([int(size) for size in shape])
    start = read_clocks()
    runner = OnnxRunner(model)
    network = TinyJit(lambda x: next(iter(runner({"input": x}).values())).realize(), prune=True)

    def infer() -> NDArray[np.float64]:
        before = read_clocks()
        network(Tensor(image).realize()).numpy().tofile(output_path)
        return read_clocks() - before

    infer()
    first = read_clocks() - start
    # The second run is the one that TinyJit records, and the third is its first replay.
    infer()
    infer()
    latencies = [infer() for _ in range(int(runs))]
    figures = {
        "device": Device[Device.DEFAULT].device_name,
        "first_result_ms": first[0],
        "first_result_cpu_ms": first[1],
        "latency_ms": median(wall for wall, _ in latencies),
        "latency_cpu_ms": median(cpu for _, cpu in latencies),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
