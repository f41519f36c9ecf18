"""The files that the fuzzers start from: `python -m carina_testing.fuzz_seeds FOLDER TARGET...`"""

import io
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema

from carina_testing import generated, generated_float, tools, tosa_cases
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import pack, unpack
from carina_testing.tosa_reference import serialise_tosa

Seeds = Iterator[tuple[str, Callable[[Path], bytes]]]
"""Names, each with a function that makes the file, given a scratch folder."""

MAX_BYTES = 32768
"""Larger seeds are dropped: they are mostly weights."""

_STREAMS = re.compile(
    r"conv_(per_tensor|dilated3|one_channel)|depthwise_(multiplier2|dilated)|fc_no_bias|tanh_.*"
    r"|(max|average)_pool_same|add_(constant|broadcast_first)|sub_from_scalar|mul_constant|mean"
    r"|softmax_10|pad_conv|pass_through|several_outputs|transpose_conv_4x4|classifier|abs"
)
_STREAM_OPTIONS = (
    "--target=ethos-u55-128 --debug-info",
    "--target=ethos-u65-512 --memory-mode=Dedicated_Sram",
    "--target=ethos-u55-32 --optimise=Size",
)


# Between them they have every command of an Ethos-U85 that Carina emits.
_U85_STREAMS = re.compile(
    r"conv_(per_tensor|dilated3)|depthwise_3x3|softmax_10|matmul|arg_min_rows|mirror_pad"
    r"|nearest_uneven|bilinear_centres|transpose_channels|reverse|leaky_relu|tanh_after_conv"
)
_U85_CASES = ("gather_i16", "scatter_i8", "select_i8", "intdiv_i32", "bitwise_xor_i16")


def _lstm(m: OperatorBuilder) -> bytes:
    return m.finish(m.lstm(m.input(1, 2, 3), 4))


def _variables(m: OperatorBuilder) -> bytes:
    return m.finish(m.conv(m.remember(m.input(1, 2, 1, 4), 2), 3, (3, 1), padding="VALID"))


def _custom(m: OperatorBuilder) -> bytes:
    """With all that is copied into a compiled file."""
    x = m.conv(m.input(1, 4, 4, 2), 3)
    model = unpack(m.finish(m.relu(m.apply("CUSTOM", x.sample, x, m.constant(3)))))
    graph = model.subgraphs[0]
    model.operatorCodes[1].customCode, graph.operators[1].customOptions = "Mine", list(b"options")
    model.metadata, model.signatureDefs = [schema.MetadataT()], [schema.SignatureDefT()]
    model.metadata[0].name, model.metadata[0].buffer = "labels", 1
    entry = schema.TensorMapT()
    entry.name, entry.tensorIndex = "end", graph.outputs[0]
    model.signatureDefs[0].signatureKey, model.signatureDefs[0].outputs = "main", [entry]
    graph.tensors[0].shapeSignature = [-1, 4, 4, 2]
    return pack(model)


_OWN_MODELS = {"lstm": _lstm, "variables": _variables, "custom": _custom}


def _build(name: str, kind: str) -> bytes:
    if kind == "float":
        return generated_float.build_model(name)
    if name in _OWN_MODELS:
        return _OWN_MODELS[name](OperatorBuilder(kind=kind))
    return generated.build_model(name, kind)


def _tflite(name: str, kind: str, _: Path) -> bytes:
    """With default values written out, since the mutator can only change what is there."""
    builder = flatbuffers.Builder()
    builder.ForceDefaults(True)
    builder.Finish(unpack(_build(name, kind)).Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _tflite_seeds() -> Seeds:
    for index, name in enumerate([*generated.NAMES, *_OWN_MODELS]):
        for kind in ("int8", "int16", "uint8")[: 3 if index % 3 == 0 else 2]:
            if not name.startswith("chain_"):
                yield f"{name}-{kind}", partial(_tflite, name, kind)
    for name in generated_float.NAMES:
        yield f"{name}-float", partial(_tflite, name, "float")


def _case_text(name: str, folder: Path) -> bytes:
    return tosa_cases.write_case(name, folder)[0].read_bytes()


def _tosa(name: str, folder: Path) -> bytes:
    return serialise_tosa(_case_text(name, folder).decode())


def _tosa_seeds() -> Seeds:
    for name in tosa_cases.NAMES + tosa_cases.INT16_NAMES:
        yield name, partial(_tosa, name)


def _write_model(name: str, kind: str, folder: Path) -> Path:
    model = folder / "model.tflite"
    model.write_bytes(_build(name, kind))
    return model


def _imported_text(name: str, folder: Path) -> bytes:
    flags = ("--import-tflite", "--keep-unsupported")
    return tools.run("carina-translate", *flags, _write_model(name, "int8", folder)).stdout.encode()


def _mlir_seeds() -> Seeds:
    suite = (tools.SOURCE_DIR / "test/Import/tosa.test").read_bytes()
    for index, text in enumerate(re.split(rb"\n(?:#--- .*|// -----)\n", suite)[1:]):
        yield f"front-end-{index}", _given(text)
    for name in (*_OWN_MODELS, "classifier", "pass_through", "several_outputs"):
        yield f"imported-{name}", partial(_imported_text, name)
    for name in tosa_cases.NAMES + tosa_cases.INT16_NAMES:
        yield name, partial(_case_text, name)


def _compile(name: str, kind: str, options: str, folder: Path) -> bytes:
    is_case = kind == "tosa"
    model = tosa_cases.write_case(name, folder)[0] if is_case else _write_model(name, kind, folder)
    tools.run("carina", "compile", model, *options.split(), "-o", folder / "out")
    return (folder / "out").read_bytes()


def _stream_seeds() -> Seeds:
    for index, name in enumerate(filter(_STREAMS.fullmatch, generated.NAMES)):
        options = _STREAM_OPTIONS[index % len(_STREAM_OPTIONS)]
        yield name, partial(_compile, name, "int16" if index % 4 == 3 else "int8", options)
    for name, model, option in [
        ("cpu", "tanh_after_conv", "--ignore-ops=TANH --debug-info"),
        ("regions", "add", "--separate-io-regions --cop-format=COP2"),
        ("state", "variables", ""),
        ("custom", "custom", ""),
    ]:
        yield name, partial(_compile, model, "int8", f"--target=ethos-u55-64 {option}")
    sizes = cycle(f"--target={name}" for name in tools.U85_ACCELERATORS)
    for index, name in enumerate(filter(_U85_STREAMS.fullmatch, generated.NAMES)):
        kind = "int16" if index % 4 == 3 else "int8"
        yield f"u85-{name}", partial(_compile, name, kind, next(sizes))
    for name in _U85_CASES:
        yield f"u85-{name}", partial(_compile, name, "tosa", next(sizes))


def _clpkg_seeds() -> Seeds:
    for name in ("add", "relu", "pass_through"):
        yield name, partial(_compile, name, "int8", "--target=opencl --device-class=cpu")


def _array(dtype: str, shape: tuple[int, ...], order: str, _: Path) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ones(shape, dtype).T if order == "F" else np.ones(shape, dtype))
    return file.getvalue()


def _npy_seeds() -> Seeds:
    for name in ("abs", "pass_through"):
        yield name, partial(_compile, name, "int8", "--target=ethos-u55-32 --output-format=raw")
    for dtype in ("bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "S3"):
        for shape, order in [((), "C"), ((2, 0), "C"), ((2, 3, 2), "F")]:
            yield f"{dtype}-{len(shape)}", partial(_array, dtype, shape, order)


def _given(content: bytes) -> Callable[[Path], bytes]:
    return lambda _: content


def _ini_seeds() -> Seeds:
    manual = (tools.SOURCE_DIR / "docs/systems.md").read_bytes()
    for index, text in enumerate(re.findall(rb"```ini\n(.*?)```", manual, re.DOTALL)):
        yield f"manual-{index}", _given(text)

    def print_config(accelerator: str, folder: Path) -> bytes:
        flags = [f"--accelerator-config={accelerator}", f"--output-dir={folder}"]
        model = generated.write_model("abs", folder)
        text = tools.run("carina-vela", model, *flags, "--verbose-config").stdout
        return "".join(re.findall(r"^(?:\[.*\]|\w+=.*)\n", text, re.MULTILINE)).encode()

    for accelerator in ("ethos-u55-128", "ethos-u65-256", "ethos-u85-512"):
        yield accelerator, partial(print_config, accelerator)


def _cache_seeds() -> Seeds:
    """The first byte tells the target which layers to add."""
    # XXH3's hash of the source that the target looks for.
    reference = b"device\0driver\0options\0e836c87d821f68cda6423e2e23454dca\0" + b"0" * 32
    for name, content in {"reference": reference, "binary": b"binary"}.items():
        block = (len(content) << 3 | 1).to_bytes(3, "little") + content
        frame = b"\x28\xb5\x2f\xfd\xa0" + len(content).to_bytes(4, "little") + block
        yield f"{name}-file", _given(b"\0CLKC\1\0\0\0" + bytes(8) + frame)
        yield f"{name}-frame", _given(b"\1" + frame)
        yield f"{name}-content", _given(b"\2" + content)


TARGETS: dict[str, Callable[[], Seeds]] = {
    "cache": _cache_seeds,
    "clpkg": _clpkg_seeds,
    "ini": _ini_seeds,
    "mlir": _mlir_seeds,
    "npy": _npy_seeds,
    "stream": _stream_seeds,
    "tflite": _tflite_seeds,
    "tosa": _tosa_seeds,
}


def write_seeds(seeds: Seeds, folder: Path) -> list[Path]:
    """Keeps the files that `folder` already has."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, make in seeds:
            if not (folder / name).exists() and len(content := make(Path(scratch))) <= MAX_BYTES:
                (folder / name).write_bytes(content)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    for target in sys.argv[2:]:
        write_seeds(TARGETS[target](), Path(sys.argv[1], target))
