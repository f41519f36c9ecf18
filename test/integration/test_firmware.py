"""Generated C, run against the stand-in for the driver and held against TFLite's kernels."""

import re

import numpy as np
import pytest

from carina_testing import generated
from carina_testing.compiled import report, run_file
from carina_testing.firmware import run_program
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import load, random_inputs, run_reference, run_steps, unpack
from carina_testing.tools import run, run_command

NPU = "--target=ethos-u55-128"
SEPARATE = ("--cop-format=COP2", "--separate-io-regions")
PRELUDE = """
#include <stdio.h>
static inline size_t load(void *to, size_t bytes, FILE *file) { return fread(to, 1, bytes, file); }
#define CHECK(condition) if (!(condition)) return __LINE__
"""


def save(folder, model, name="model"):
    (folder / f"{name}.tflite").write_bytes(model)
    return folder / f"{name}.tflite"


def compile_c(model, *flags):
    source = model.with_name("net.c")
    run("carina", "compile", model, *flags, "--output-format=c", "-o", source)
    return source


def run_main(declarations, body, sources, inputs, on_qemu=False):
    """`body` reads the inputs from `in`. Gives what it writes to `out`."""
    folder = sources[0].parent
    (folder / "in.bin").write_bytes(b"".join(x.tobytes() for x in inputs))
    main = f"""{PRELUDE}
#include "{sources[0].stem}.h"
{declarations}
int main(void) {{
  struct ethosu_driver *driver = ethosu_reserve_driver();
  FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
  {body}
  return fclose(out);
}}
"""
    result = run_program(main, *sources, on_qemu=on_qemu)
    assert result.returncode == 0, result.stderr
    return (folder / "out.bin").read_bytes()


def make_recurrent(cells):
    m = OperatorBuilder(cells)
    return m.finish(m.lstm(m.input(1, 3, 8), cells))


@pytest.mark.parametrize(
    ("flags", "on_qemu"),
    [([NPU], True), (["--target=ethos-u85-256"], False), ([NPU, *SEPARATE], False)],
)
def test_state_lasts_until_a_reset(flags, on_qemu, tmp_path):
    model = save(tmp_path, make_recurrent(9))
    source = compile_c(model, *flags)
    first, second = (random_inputs(model, seed)[0] for seed in range(2))
    declarations = """static CARINA_BUFFER(scratch, NET_SCRATCH_BYTES + 32);
static CARINA_BUFFER(state, NET_STATE_BYTES);
#ifdef NET_INPUTS_BYTES
static CARINA_BUFFER(inputs, NET_INPUTS_BYTES);
static CARINA_BUFFER(outputs, NET_OUTPUTS_BYTES);
#define REST state, inputs, outputs
#else
#define REST state
#endif"""
    body = """net_instance net;
  CHECK(net_init(&net, driver, scratch + 16, NULL, REST) == -1 && net_invoke(&net) == -1);
  CHECK(net_init(&net, driver, scratch, NULL, REST) == 0);
  for (int step = 0; step < 3; ++step) {
    if (step == 2)
      net_reset(&net);
    memset(scratch, 0x5A, sizeof scratch);
    load(net_input_0(&net), NET_INPUT_0_BYTES, in);
    CHECK(net_invoke(&net) == 0);
    fwrite(net_output_0(&net), 1, NET_OUTPUT_0_BYTES, out);
  }"""
    (steps,), (fresh,) = (
        run_steps(model, [np.stack([first, second])]),
        run_reference(model, [second]),
    )
    assert (steps[1] != fresh).any()
    found = run_main(declarations, body, [source], [first, second, second], on_qemu)
    assert found == steps.tobytes() + fresh.tobytes()


def test_models_share_a_scratch_and_keep_their_state(tmp_path):
    models = [save(tmp_path, make_recurrent(cells), name) for name, cells in (("a", 9), ("b", 20))]
    run("carina", "compile", *models, NPU, "--output-format=c", "-o", tmp_path / "all.c")
    inputs = [random_inputs(models[0], seed)[0] for seed in range(4)]
    turn = """load({0}_input_0(&all_{0}), {1}_INPUT_0_BYTES, in);
    CHECK({0}_invoke(&all_{0}) == 0);
    fwrite({0}_output_0(&all_{0}), 1, {1}_OUTPUT_0_BYTES, out);"""
    body = f"""CHECK(all_init(driver, scratch, NULL) == 0);
  CHECK(ALL_SCRATCH_BYTES == B_SCRATCH_BYTES && A_SCRATCH_BYTES < B_SCRATCH_BYTES);
  for (int step = 0; step < 2; ++step) {{ {turn.format("a", "A")} {turn.format("b", "B")} }}"""
    sources = [tmp_path / f"{name}.c" for name in ("all", "a", "b")]
    found = run_main("static CARINA_BUFFER(scratch, ALL_SCRATCH_BYTES);", body, sources, inputs)
    a, b = (run_steps(model, [np.stack(inputs[n::2])])[0] for n, model in enumerate(models))
    assert found == b"".join(x.tobytes() for x in (a[0], b[0], a[1], b[1]))


def test_arrays_stay_aligned_in_a_section_and_no_scratch_is_none(tmp_path):
    m = OperatorBuilder()
    source = compile_c(save(tmp_path, m.finish(m.conv(m.input(1, 4, 4, 3), 3))), NPU, *SEPARATE)
    section = '__attribute__((section(".rodata.model")))'
    head = f"#define CARINA_MODEL_ATTRIBUTES {section}\n{section} const char odd[7] = {{1}};\n"
    source.write_text(head + source.read_text())
    body = """static CARINA_BUFFER(io, NET_INPUTS_BYTES + NET_OUTPUTS_BYTES);
  net_instance net;
  CHECK(in && (uintptr_t)net_payload % 32 == 0 && (uintptr_t)net_constants % 32 == 0);
  CHECK(net_init(&net, driver, NET_SCRATCH_BYTES ? io : NULL, NULL, NULL, io, io) == 0);
  CHECK(net_init(&net, driver, io, NULL, NULL, NULL, io) == -1);"""
    assert run_main("", body, [source], [], on_qemu=True) == b""


def test_a_group_replaces_nothing_of_the_users(tmp_path):
    models = [save(tmp_path, make_recurrent(9), name) for name in ("a", "b", "B")]
    command = [NPU, "--output-format=c", "-o", tmp_path / "all.c"]
    assert "the name 'B'" in run("carina", "compile", *models, *command, status=1).stderr
    (tmp_path / "b.c").write_text("mine")
    assert "b.c" in run("carina", "compile", *models[:2], *command, status=1).stderr
    assert [path.read_text() for path in tmp_path.glob("*.[ch]")] == ["mine"]


@pytest.mark.parametrize(
    ("ends", "band", "target"),
    [
        (["input"], 1, "u55-128"),
        (["input"], 37, "u85-256"),
        (["output"], 0, "u65-256"),
        (["input", "output"], 5, "u55-32"),
    ],
)
def test_bands_give_the_whole_result(ends, band, target, tmp_path):
    m = OperatorBuilder()
    # The stride leaves the last row unread.
    x = m.conv(m.input(1, 38, 20, 16), 16, 3, 2, padding="VALID", activation="RELU")
    model = save(tmp_path, m.finish(m.conv(m.depthwise(m.conv(x, 48, 1)), 5, 1)))
    flags = [f"--target=ethos-{target}", "--memory-mode=Shared_Sram", "--optimise=Size"]
    source = compile_c(model, *flags, *(f"--stream-{end}" for end in ends), "--verify-passes")
    rings = re.findall(r"_RING_BYTES (\d+)", source.with_suffix(".h").read_text())
    assert [int(ring) < 38 * 20 * 16 / 2 for ring in rings] == [True] * len(ends)

    declarations = "static CARINA_BUFFER(scratch, NET_SCRATCH_BYTES);"
    sink, finish = "", "fwrite(net_output_0(&net), 1, NET_OUTPUT_0_BYTES, out);"
    if "output" in ends:
        declarations += """static void sink(void *file, const int8_t *rows, uint32_t count) {
  fwrite(rows, NET_OUTPUT_0_ROW_BYTES, count, file); }"""
        sink, finish = ", sink, out", ""
    infer = f"load(net_input_0(&net), NET_INPUT_0_BYTES, in); CHECK(!net_invoke(&net{sink}));"
    if "input" in ends:
        infer = f"""static int8_t rows[NET_INPUT_0_BYTES];
    for (uint32_t left = NET_INPUT_0_ROWS, count; left; left -= count) {{
      count = left < {band} ? left : {band};
      load(rows, count * NET_INPUT_0_ROW_BYTES, in);
      CHECK(net_feed(&net, rows, left + 1{sink}) == -1);
      CHECK(net_feed(&net, rows, count{sink}) == (count == left));
    }}"""
    body = f"""net_instance net;
  CHECK(net_init(&net, driver, scratch, NULL, NULL) == 0);
  for (int image = 0; image < 2; ++image) {{ {infer} {finish} }}"""
    images = [random_inputs(model, seed)[0] for seed in range(2)]
    found = run_main(declarations, body, [source], images, on_qemu=len(ends) == 2)
    assert found == b"".join(run_reference(model, [image])[0].tobytes() for image in images)


STREAMABLE = ("residual_blocks", "branches", "classifier", "several_outputs", "chain_of_convs")


@pytest.mark.matrix(
    8,
    name=(*STREAMABLE, "chain_of_inverted_residuals", "chain_of_everything"),
    target=("u55-32", "u55-256", "u65-512", "u85-128", "u85-1024"),
    optimise=("Size", "Performance"),
)
def test_streamed_models_are_exact(name, target, optimise, tmp_path):
    model = generated.write_model(name, tmp_path)
    flags = [f"--target=ethos-{target}", "--memory-mode=Shared_Sram", f"--optimise={optimise}"]
    source, inputs = compile_c(model, *flags, "--stream-input"), random_inputs(model)
    pairs = zip(run_file(source, inputs, tmp_path), run_reference(model, inputs), strict=True)
    for found, expected in pairs:
        np.testing.assert_array_equal(found, expected, strict=True)


def test_a_ring_takes_room_only_while_bands_pass(tmp_path):
    """The streamed input is first read late, and the streamed output is complete early."""
    m = OperatorBuilder()
    small, large = m.input(1, 8, 8, 4), m.input(1, 32, 32, 4)
    gate = m.mean(m.conv(m.conv(small, 64), 4), [1, 2], True)
    image = m.mul(large, gate)
    model = save(tmp_path, m.finish(m.conv(image, 6, 1), m.conv(m.max_pool(image, 4, 4), 8)))
    for optimise in ("Size", "Performance"):
        flags = [NPU, f"--optimise={optimise}", "--stream-input", "--stream-output"]
        run("carina", "verify", compile_c(model, *flags, "--verify-passes"), "--against", model)


def test_mobilenet_v2_streams_through_110_kib(public_model, tmp_path):
    model = save(tmp_path, public_model("mobilenet_v2").read_bytes())
    whole = report(compile_c(model, NPU, "--optimise=Size"))
    source = compile_c(model, NPU, "--stream-input", "--sram-limit=110KiB")
    figures, inputs = report(source), random_inputs(model)
    assert figures["arena_bytes"] <= 110 * 1024
    assert figures["cycles"] <= 1.1 * whole["cycles"]
    np.testing.assert_array_equal(run_file(source, inputs, tmp_path), run_reference(model, inputs))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--target=ethos-u65-256"], "inputs and outputs take no SRAM"),
        ([NPU, "--no-cascades"], "that takes cascades"),
        ([NPU, "--ignore-ops=SOFTMAX"], "this runs on the CPU"),
        ([NPU, "--stream-output"], "must be an image"),
        ([NPU, *SEPARATE], "regions of their own"),
        ([NPU, "--output-format=raw"], "needs --output-format c"),
    ],
)
def test_what_cannot_be_streamed(flags, cause, tmp_path):
    model = generated.write_model("classifier", tmp_path)
    command = [model, "--output-format=c", *flags, "--stream-input", "-o", tmp_path / "net.c"]
    assert cause in run("carina", "compile", *command, status=None).stderr
    assert not (tmp_path / "net.c").exists()


def test_a_source_is_read_as_users_save_it(tmp_path):
    model = generated.write_model("classifier", tmp_path)
    source = compile_c(model, NPU, "--stream-input")
    text, figures = source.read_text(), report(source)
    formatted = run_command("clang-format-22", "--style={ColumnLimit: 60}", source).stdout
    for saved, encoding in [("// Mine\n" + text, "utf-8-sig"), (formatted, "utf-16")]:
        source.write_text(saved, encoding, newline="\r\n")
        assert report(source)["cycles"] == figures["cycles"]
        run("carina", "verify", source, "--against", model)
    for damaged, cause in [(text[:-200], "cut off"), (text[:5000], "with its comments")]:
        source.write_text(damaged)
        assert cause in run("carina", "report", source, status=1).stderr


def test_quantised_ends_keep_their_names_and_results(tmp_path):
    import tensorflow as tf

    shapes = {"image": (1, 8, 8, 4), "other": (1, 8, 8, 4)}

    @tf.function(input_signature=[tf.TensorSpec(shape) for shape in shapes.values()])
    def network(image, other):
        return {"sum": image + other, "pooled": tf.nn.max_pool2d(image, 2, 2, "SAME")}

    holder, rng = tf.Module(), np.random.default_rng(0)
    holder.network = network
    tf.saved_model.save(holder, tmp_path / "saved", signatures=network)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(tmp_path / "saved"))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    sample = {name: rng.random(shape, np.float32) for name, shape in shapes.items()}
    converter.representative_dataset = lambda: [sample]
    model = save(tmp_path, converter.convert())
    converter.inference_input_type = converter.inference_output_type = tf.int8
    expected = converter.convert()

    compiled, flag = tmp_path / "npu.tflite", "--io-type=quantised"
    summary = run("carina", "compile", model, NPU, flag, "-o", compiled).stdout
    assert report(compiled)["cpu_operators"] == 0
    run("carina", "verify", compiled, "--against", model, flag)
    ends = [*load(expected).get_input_details(), *load(expected).get_output_details()]
    shown = re.findall(r"scale (\S+), zero point (\S+)", summary)
    assert [(np.float32(s), int(z)) for s, z in shown] == [end["quantization"] for end in ends]
    (signature,) = unpack(compiled).signatureDefs
    names = {entry.name for entry in (*signature.inputs, *signature.outputs)}
    assert names == {b"image", b"other", b"sum", b"pooled"}
    inputs = random_inputs(expected)
    pairs = zip(run_file(compiled, inputs, tmp_path), run_reference(expected, inputs), strict=True)
    for found, right in pairs:
        np.testing.assert_array_equal(found, right, strict=True)
