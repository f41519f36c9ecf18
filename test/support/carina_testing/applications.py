"""Compiles networks of keras.applications, and compares Carina's results with TFLite's."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from carina_testing import converter, reference, routes, tools
from carina_testing.keras_networks.network import Call, Network, run_calls, stack

# With the side of the input: small, but so that the last layers still have several pixels.
NETWORKS = {
    "ConvNeXtTiny": 64,
    "DenseNet121": 64,
    "EfficientNetB0": 64,
    "InceptionV3": 107,
    "MobileNet": 64,
    "MobileNetV2": 64,
    "MobileNetV3Small": 64,
    "NASNetMobile": 64,
    "ResNet50": 64,
    "Xception": 71,
}
ROUTES = {"float": ["opencl"], "int8": ["opencl", "npu"]}
_SAMPLES = 8


def _make_images(side: int) -> reference.Array:
    """Noise, in a range of its own for each image and colour."""
    rng = np.random.default_rng(0)
    low, high = np.sort(rng.uniform(0, 255, (2, _SAMPLES, 1, 1, 3)), 0)
    return rng.uniform(low, high, (_SAMPLES, side, side, 3)).astype(np.float32)


def _make_model(name: str, images: reference.Array) -> keras.Model:
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=images.shape[1:], classes=32, classifier_activation=None
    )
    # As they start, these would let the signal die out, or skip whole blocks.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            # Around 0, it amplifies rounding until TFLite's own kernels differ by over 1e-4.
            if name == "InceptionV3":
                layer.beta.assign(np.ones(layer.beta.shape))
        elif type(layer).__name__ == "LayerScale":
            layer.gamma.assign(np.full(layer.gamma.shape, 0.5))
    model(images, training=True)
    return model


def _make(name: str, folder: Path) -> None:
    for stream in (1, 2):
        os.dup2(os.open(folder / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    images = _make_images(NETWORKS[name])
    model = _make_model(name, images)
    for numbers in ROUTES:
        settings, inputs = tf.lite.TFLiteConverter.from_keras_model(model), images[:2, None]
        if numbers == "int8":
            converter.quantise(settings, [[image[None]] for image in images])
            inputs = (inputs - 128).astype(np.int8)
        content = settings.convert()
        calls = run_calls(reference.unpack(content), [Call(0, [value]) for value in inputs])
        Network(content, calls, [numbers]).save(folder / f"{name}-{numbers}.tflite")


def _check(path: Path, route: str) -> str:
    if not path.exists():
        return "FAILS: TensorFlow cannot convert or run it"
    network = Network.load(path)
    inputs = stack([call.inputs for call in network.calls])
    expected = stack([call.outputs for call in network.calls])
    try:
        assert not np.array_equal(*expected[0]), "the results do not depend on the input"
        with tempfile.TemporaryDirectory(prefix="carina-applications-") as folder:
            reference.assert_close(routes.run_route(route, path, inputs, Path(folder)), expected)
    except (AssertionError, tools.CommandError) as error:
        return f"FAILS: {error}"
    return "right"


def main() -> int:
    parser = argparse.ArgumentParser("run-networks --applications", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NETWORKS)}")
    parser.add_argument(
        "--cache",
        type=Path,
        default=Path("build/keras-applications"),
        metavar="FOLDER",
        help="keeps the networks and TFLite's results (default: %(default)s)",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(NETWORKS):
        parser.error(f"there is no network {', '.join(sorted(unknown))}")
    options.cache.mkdir(parents=True, exist_ok=True)
    failures = 0
    for name in options.names or NETWORKS:
        if not (options.cache / f"{name}-int8.tflite").exists():
            # The converter prints much, and never gives its memory back.
            context = multiprocessing.get_context("spawn")
            (maker := context.Process(target=_make, args=(name, options.cache))).start()
            maker.join()
        for numbers, names in ROUTES.items():
            for route in names:
                verdict = _check(options.cache / f"{name}-{numbers}.tflite", route)
                print(f"{name:18}{numbers:7}{route:8}{verdict}", flush=True)
                failures += verdict != "right"
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
