"""The installed wheel's delegate, in stock TensorFlow and LiteRT, beside TensorFlow's LLVM."""

import json

import numpy as np
import pytest
import tensorflow as tf

from carina_testing import converter, generated, litert, reference, vela
from carina_testing.decoders import write_decoders
from carina_testing.float_builder import FloatBuilder
from carina_testing.litert import HOSTS
from carina_testing.reference import assert_close, invoke, random_inputs, unpack
from carina_testing.tools import Target, run

GPU = ["--target=opencl", "--output-format=tflite", "--tiers=generic"]
ALL = "--min-part-work=0"
TARGETS = {
    "opencl": [*GPU, ALL],
    "u55": ["--target=ethos-u55-128"],
    "u85": ["--target=ethos-u85-256"],
}


def compile_model(model, folder, *flags):
    output = folder / "compiled.tflite"
    summary = run("carina", "compile", model, *flags, "-o", output).stdout
    assert "its part" not in summary
    assert "\n  GPU " in summary or "--target=opencl" not in flags
    return output


def get_parts(model):
    return json.loads(run("carina", "report", model, "--json").stdout)["parts"]


def check(carina, compiled, source, host="tensorflow", steps=1):
    ours, theirs = litert.load(compiled, carina.DELEGATE, host), reference.load(source)
    first = None
    for step in range(steps):
        inputs = random_inputs(source, step)
        expected = invoke(theirs, inputs)
        assert_close(invoke(ours, inputs), expected)
        first = first or expected
    return ours, first


def write(m, folder, *outputs):
    (folder / "model.tflite").write_bytes(m.finish(*outputs))
    return folder / "model.tflite"


@pytest.mark.matrix(6, name=generated.BASIC_NAMES, target=TARGETS, host=HOSTS)
def test_a_generated_model(carina, name, target, host, tmp_path):
    model = generated.write_model(name, tmp_path)
    check(carina, compile_model(model, tmp_path, *TARGETS[target]), model, host)


@pytest.mark.matrix(2, accelerator=["ethos-u55-128", "ethos-u65-256", "ethos-u85-256"])
def test_velas_file(carina, accelerator, tmp_path):
    model = generated.write_model("residual_blocks", tmp_path)
    check(carina, vela.compile_with_vela(model, tmp_path, Target(accelerator), "Size"), model)


def test_separate_regions_for_inputs_and_outputs(carina, tmp_path):
    model = generated.write_model("several_outputs", tmp_path)
    flags = [*TARGETS["u55"], "--separate-io-regions", "--cop-format=COP2"]
    check(carina, compile_model(model, tmp_path, *flags), model)


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("target", ["opencl", "u55"])
@pytest.mark.parametrize("name", ["int8/ssd_mobilenet_v1_uint8", "zoo/movenet_with_head"])
def test_a_public_model_with_cpu_operators(carina, models_dir, name, target, host, tmp_path):
    model = models_dir / f"{name}.tflite"
    compiled = compile_model(model, tmp_path, *(GPU if target == "opencl" else TARGETS[target]))
    ours, inputs = litert.load(compiled, carina.DELEGATE, host), random_inputs(model)
    for found, expected in zip(
        invoke(ours, inputs), reference.run_reference(model, inputs), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
        assert expected.any() or expected.size > 1


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("target", ["opencl", "u55"])
@pytest.mark.parametrize("name", ["mnist_lstm", "wakeword_stateful"])
def test_state_over_many_steps(carina, public_model, name, target, host, tmp_path):
    model = tmp_path / "logits.tflite"
    model.write_bytes(reference.without_softmax(public_model(name)))
    compiled = compile_model(model, tmp_path, *TARGETS[target])
    ours, first = check(carina, compiled, model, host, steps=20)
    if name == "mnist_lstm":
        ours.reset_all_variables()
        assert_close(invoke(ours, random_inputs(model)), first)


@pytest.fixture(scope="module")
def decoders(tmp_path_factory):
    return write_decoders(tmp_path_factory.mktemp("entries"))


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(("target", "kind"), [("opencl", "float"), ("u55", "int8")])
def test_signatures_that_share_state(carina, decoders, target, kind, host, tmp_path):
    compiled = compile_model(decoders[kind], tmp_path, *TARGETS[target])
    ours, theirs = litert.load(compiled, carina.DELEGATE, host), reference.load(decoders[kind])
    rng = np.random.default_rng(0)
    for name in ["decode", "peek", "decode", "prefill", "decode"]:
        runner = theirs.get_signature_runner(name)
        detail = runner.get_input_details()["x"]
        x = reference.random_array(rng, detail["dtype"], detail["shape"])
        found, expected = ours.get_signature_runner(name)(x=x), runner(x=x)
        assert_close([found[key] for key in expected], list(expected.values()))


@pytest.mark.parametrize("target", ["opencl", "u55"])
def test_a_loop_that_depends_on_data(carina, target, tmp_path):
    def iterate(x, turns):
        return tf.while_loop(lambda i, _: i < turns, lambda i, h: (i + 1, h + x), (0, x + x))[1] - x

    model, specs = tmp_path / "loop.tflite", [tf.TensorSpec(s, tf.int32) for s in ((2, 16), ())]
    model.write_bytes(converter.from_function(iterate, *specs).convert())
    ours = litert.load(compile_model(model, tmp_path, *TARGETS[target]), carina.DELEGATE)
    x = np.arange(32, dtype=np.int32).reshape(2, 16)
    inputs = [x if len(d["shape"]) else np.int32(3) for d in ours.get_input_details()]
    assert_close(invoke(ours, inputs), [4 * x])


def test_what_opencl_lacks_stays_on_the_cpu(carina, tmp_path):
    """The shape of WHERE's result depends on the data."""

    def network(x):
        h = tf.nn.relu(x @ np.random.default_rng(0).normal(size=(16, 16)).astype(np.float32))
        count = tf.cast(tf.reduce_sum(tf.where(h > 0)), tf.float32)
        return tf.reshape(tf.tanh(h) * count, tf.shape(x))

    model = tmp_path / "where.tflite"
    model.write_bytes(converter.from_function(network, tf.TensorSpec((None, 16))).convert())
    run("carina", "compile", model, "--target=opencl", "-o", tmp_path / "package", status=1)
    compiled = compile_model(model, tmp_path, *GPU, ALL)
    parts = get_parts(compiled)
    assert [parts[0]["device"], parts[-1]["device"]] == ["gpu", "gpu"]
    assert any("WHERE" in part["operators"][0] and part["reason"] for part in parts)
    check(carina, compiled, model)


def test_a_string_output_is_not_refused(carina, tmp_path):
    def network(x):
        return tf.gather(tf.constant(["cat", "dog", "owl"]), tf.argmax(tf.tanh(x), 1))

    model, compiled = tmp_path / "labels.tflite", tmp_path / "compiled.tflite"
    model.write_bytes(converter.from_function(network, tf.TensorSpec((1, 3))).convert())
    assert "of the type string" in run("carina", "compile", model, *GPU, "-o", compiled).stderr
    assert {part["device"] for part in get_parts(compiled)} == {"cpu"}
    (label,) = invoke(litert.load(compiled, carina.DELEGATE), [np.float32([[0, 1, 0.5]])])
    assert label.tolist() == [b"dog"]


def test_another_shape(carina, tmp_path):
    def network(x):
        return tf.reshape(tf.tanh(tf.nn.softmax(x + x)), tf.shape(x))

    model, flags = tmp_path / "model.tflite", [*GPU, ALL, "--ignore-ops=SOFTMAX"]
    model.write_bytes(converter.from_function(network, tf.TensorSpec((None, 16))).convert())
    ours, _ = check(carina, compile_model(model, tmp_path, *flags), model)
    ours.resize_tensor_input(ours.get_input_details()[0]["index"], (3, 16))
    with pytest.raises(RuntimeError, match="compile the model with --input-shape"):
        ours.allocate_tensors()
    ours = litert.load(
        compile_model(model, tmp_path, *flags, "--input-shape=3x16"), carina.DELEGATE
    )
    x, theirs = np.linspace(-1, 1, 48, dtype=np.float32).reshape(3, 16), reference.load(model)
    theirs.resize_tensor_input(theirs.get_input_details()[0]["index"], (3, 16))
    theirs.allocate_tensors()
    assert_close(invoke(ours, [x]), invoke(theirs, [x]))


def test_a_small_part_stays_on_the_cpu(carina, tmp_path):
    m = FloatBuilder()
    x = m.softmax(m.conv(m.input(1, 32, 32, 16), 16))
    model = write(m, tmp_path, m.conv(x, 2, 1))
    compiled = compile_model(model, tmp_path, *GPU, "--ignore-ops=SOFTMAX")
    assert [(part["device"], part["reason"][:4]) for part in get_parts(compiled)] == [
        ("gpu", ""),
        ("cpu", "--ig"),
        ("cpu", "its "),
    ]
    assert "would not pay" in run("carina", "report", compiled).stdout
    check(carina, compiled, model)
    assert "runs only in LiteRT" in run("carina", "run", compiled, "--seed=0", status=1).stderr


def other_version(objects):
    objects.subgraphs[0].operators[0].customOptions = np.uint8([2, 4, 1])


def damage(objects):
    graph = objects.subgraphs[0]
    buffer = objects.buffers[graph.tensors[graph.operators[0].inputs[0]].buffer]
    buffer.data = buffer.data.copy()
    buffer.data[32:40] ^= 0xFF


def no_plan(objects):
    objects.metadata = []


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    ("target", "edit", "message"),
    [
        ("opencl", other_version, "another version of the delegate"),
        ("opencl", damage, "damaged"),
        ("u55", damage, "command 0"),
        ("u55", no_plan, "no memory plan"),
    ],
)
def test_a_bad_file_fails_at_load(carina, host, target, edit, message, tmp_path):
    model = generated.write_model("conv_stride2", tmp_path)
    objects = unpack(compiled := compile_model(model, tmp_path, *TARGETS[target]))
    edit(objects)
    compiled.write_bytes(reference.pack(objects))
    with pytest.raises((RuntimeError, ValueError), match=f"Carina: .*{message}"):
        litert.load(compiled, carina.DELEGATE, host)


@pytest.mark.parametrize(
    ("options", "message"), [({"devise": "gpu"}, "no option devise"), ({"device": "?"}, "matches")]
)
def test_wrong_options(carina, options, message, tmp_path):
    compiled = compile_model(generated.write_model("conv_stride2", tmp_path), tmp_path, *GPU, ALL)
    with pytest.raises((RuntimeError, ValueError), match=message):
        litert.load(compiled, carina.DELEGATE, **options)
