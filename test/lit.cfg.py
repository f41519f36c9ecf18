# ruff: noqa: F821 (lit defines `config`)
import os
from pathlib import Path

import lit.formats

config.name = "Carina"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "benchmarks", "fuzz", "integration", "support", "unit"]

source_dir = Path(config.carina_source_dir)
binary_dir = Path(config.carina_binary_dir)
config.test_source_root = str(source_dir / "test")
config.test_exec_root = str(binary_dir / "test")
config.environment["PATH"] = os.pathsep.join(
    [str(binary_dir / "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)

# `%tflite -o DIR %schema NAME.json` writes DIR/NAME.tflite.
schema = source_dir / "include/carina/Formats/TFLite.fbs"
config.substitutions.append(("%tflite", f"{config.flatc} --binary"))
config.substitutions.append(("%schema", str(schema)))
