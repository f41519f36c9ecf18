"""The summary, `carina report` and its page, and what `verify` says of a wrong result."""

import csv
import json
import re

import numpy as np
import pytest

from carina_testing import generated, reference
from carina_testing.browser import evaluate
from carina_testing.builder import ModelBuilder
from carina_testing.compiled import report
from carina_testing.packages import compile_package
from carina_testing.tools import Target, compile_with_carina, run, run_command
from carina_testing.vela import compile_with_vela

TARGET = "--target=ethos-u55-128"
U85 = Target("ethos-u85-256")
# Short enough to be shown whole.
MARKUP = '</script><img src=x><!--*/",\\\n=1\x1b[2JDATA'


def save(folder, content, name="model"):
    path = folder / f"{name}.tflite"
    path.write_bytes(content)
    return path


def advice(figures, topic):
    return "\n".join(item["text"] for item in figures["advice"] if item["topic"] == topic)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return generated.write_model("chain_of_convs", tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def compiled(source):
    page = source.with_suffix(".html")
    return compile_with_carina(
        source, source.parent, Target(), "Size", "--debug-info", "--html", page
    )


@pytest.fixture(scope="module")
def velas(source):
    return compile_with_vela(source, source.parent, Target(), "Size")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Its second operator has a kernel too tall for the NPU."""
    m = ModelBuilder()
    x = m.cpu_conv(m.conv(m.input(1, 70, 4, 4), 4), 4)
    return save(tmp_path_factory.mktemp("mixed"), m.finish(m.tanh(m.conv(x, 8))))


def test_the_summary_counts_operators_as_written(mixed, tmp_path):
    flags = [TARGET, "--sram-limit=20480", "-o", tmp_path / "out.tflite"]
    summary = run("carina", "compile", mixed, *flags).stdout
    assert len(summary.splitlines()) <= 24
    for part in ("of the limit of 20.0 KiB", "3 of 4 operators", "1 CONV_2D, not costed"):
        assert part in summary
    figures = json.loads(run("carina", "compile", mixed, *flags, "--json").stdout)
    assert f"an arena of {figures['arena_bytes']:,} bytes" in summary
    assert figures["cycles"] == report(tmp_path / "out.tflite")["cycles"]

    quiet = run("carina", "compile", mixed, *flags, "--quiet")
    assert not quiet.stdout
    assert "left to the CPU" in quiet.stderr


def test_the_reason_for_a_cpu_operator_is_kept(mixed, tmp_path):
    compiled = compile_with_carina(mixed, tmp_path, Target(), "Size", "--debug-info")
    assert "its largest dimension is 65537" in advice(report(compiled), "cpu")


def test_debug_information_changes_no_command(source, compiled, tmp_path):
    plain = compile_with_carina(source, tmp_path, Target(), "Size")
    assert run("carina", "disasm", plain).stdout == run("carina", "disasm", compiled).stdout
    assert plain.stat().st_size < compiled.stat().st_size


def test_rows_are_the_source_operators(compiled):
    rows = report(compiled)["operators"]
    kinds = [re.match(r"operator (\d) \((\w+) ", row["name"]).groups() for row in rows]
    assert kinds == [(str(n), "MAX_POOL_2D" if n == 3 else "CONV_2D") for n in range(5)]
    # Pixels x taps x input channels x output channels.
    assert rows[1]["macs"] == 96 * 64 * 25 * 32 * 24
    assert rows[1]["weights"] == 25 * 32 * 24
    assert rows[1]["mac_use"] == pytest.approx(rows[1]["macs"] / rows[1]["cycles"] / 128, rel=1e-3)


@pytest.mark.parametrize("file", ["compiled", "velas"])
def test_the_parts_add_up(file, request):
    figures = report(request.getfixturevalue(file))
    assert len(figures["operators"]) == 5
    total = sum(row["cycles"] for row in figures["operators"])
    assert total == pytest.approx(figures["cycles"], rel=1e-3)
    (arena,) = figures["regions"]
    assert {"input", "rolling", "output"} <= {buffer["kind"] for buffer in arena["buffers"]}
    end = max(buffer["offset"] + buffer["bytes"] for buffer in arena["buffers"])
    assert 96 * 64 * 3 < arena["peak_bytes"] <= end <= figures["arena_bytes"]


def test_advised_limits_give_what_was_promised(source, tmp_path):
    flags = [TARGET, "--optimise=Size", "--explore", "--json"]
    figures = json.loads(run("carina", "compile", source, *flags).stdout)
    text = advice(figures, "trade-off").splitlines()[0]
    saving, limit = re.search(r"100.0 KiB more .* ([\d.]+)% fewer .*limit (\d+)", text).groups()
    faster = report(
        compile_with_carina(source, tmp_path, Target(), "Performance", f"--sram-limit={limit}")
    )
    assert faster["arena_bytes"] <= figures["arena_bytes"] + 100 * 1024
    assert 100 * (1 - faster["cycles"] / figures["cycles"]) == pytest.approx(float(saving), abs=0.1)


@pytest.mark.parametrize(("channels", "wastes"), [(16, False), (17, True)])
def test_one_more_channel_is_explained(channels, wastes, tmp_path):
    m = ModelBuilder()
    model = save(tmp_path, m.finish(m.conv(m.conv(m.input(1, 24, 24, 16), channels), 16)))
    figures = report(compile_with_carina(model, tmp_path, Target(), "Performance"))
    assert ("to 17 channels" in advice(figures, "channels")) == wastes
    assert ("from 17 to 16 channels" in advice(figures, "channels")) == wastes
    assert bool(advice(figures, "channels")) == wastes


def test_two_files_side_by_side(compiled, velas, tmp_path):
    page, both = tmp_path / "both.html", [report(compiled), report(velas)]
    text = run("carina", "report", compiled, "--compare", velas, "--html", page).stdout
    ours, theirs = (figures["arena_bytes"] for figures in both)
    assert re.search(f"Arena bytes +{ours:,} +{theirs:,} +{ours / theirs:.3f}", text)
    assert report(compiled, f"--compare={velas}") == both
    assert evaluate(page, 'texts("h1")') == [compiled.name, velas.name]


def test_the_page_draws_everything(source, compiled):
    figures = report(compiled)
    found = evaluate(
        source.with_suffix(".html"),
        """({
          boxes: all("svg").map((svg) => svg.querySelectorAll("rect.part").length),
          marks: all(".peak, .chosen").length,
          labels: texts("svg text"),
          tips: texts("svg title"),
          sorted: (all("th")[2].click(), texts("td:nth-child(3)")),
        })""",
    )
    assert found["boxes"][1] >= figures["kernel_operations"] + figures["dma_transfers"]
    assert found["marks"] == 2
    assert "cascade" in found["labels"]
    assert not any(label.startswith("peak") or label.endswith("…") for label in found["labels"])
    tips = {tip.partition("\n")[0] for tip in found["tips"]}
    assert {buffer["name"] for buffer in figures["regions"][0]["buffers"]} <= tips
    cycles = sorted((row["cycles"] for row in figures["operators"]), reverse=True)
    assert found["sorted"] == [f"{count:,}" for count in cycles]


def test_a_packages_page_shows_fusions_and_the_profile(tmp_path):
    m = ModelBuilder()
    x = m.input(1, 8, 8, 16)
    model = save(tmp_path, m.finish(m.add(m.conv(x, 16), x)))
    package = compile_package(model, tmp_path, "--tiers=specialised")
    profile, page = tmp_path / "profile.json", tmp_path / "page.html"
    profile.write_text(run("carina", "bench", package, "--profile", "--json", "--runs=1").stdout)
    run("carina", "report", package, "--profile", profile, "--html", page)
    titles, rows = evaluate(page, '[texts("h2"), texts("td:first-child")]')
    assert titles[0].startswith("Profile")
    assert len(rows) == len(titles)
    assert all(re.fullmatch(r"0 CONV_2D .* \+ 1 ADD .*", row) for row in rows)

    other = compile_package(model, tmp_path, "--tiers=generic")
    refusal = run("carina", "report", other, "--profile", profile, "--html", page, status=1)
    assert "the profile of another package" in refusal.stderr


@pytest.mark.parametrize("name", [MARKUP.encode(), b"\xff\xfe*/\\"], ids=["markup", "not_utf8"])
def test_names_stay_text(name, tmp_path):
    objects = reference.unpack(generated.build_model("classifier"))
    for tensor in objects.subgraphs[0].tensors:
        tensor.name = name
    model = save(tmp_path, reference.pack(objects), '=a,"b"')
    page = tmp_path / "page.html"
    compiled = compile_with_carina(model, tmp_path, Target(), "Size", "--debug-info")
    assert "\x1b" not in run("carina", "report", compiled, "--html", page).stdout
    assert report(compiled)["operators"]
    images, text = evaluate(page, '[all("img").length, texts("td").join()]')
    assert images == 0
    assert ("<!--*/" if name.isascii() else "\ufffd") in text

    run("carina-vela", model, "--accelerator-config=ethos-u55-128", "--output-dir", tmp_path)
    with next(tmp_path.glob("*_summary_*.csv")).open(newline="") as summary:
        (row,) = csv.DictReader(summary)
    assert row["network"].endswith(model.stem)
    assert row["accelerator_configuration"] == "Ethos_U55_128"

    run("carina", "compile", model, TARGET, "--output-format=c", "-o", tmp_path / "net.c")
    run_command("cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", tmp_path / "net.c")

    package = compile_package(model, tmp_path, "--tiers=generic")
    for command in ("report", "disasm"):
        assert "\x1b" not in run("carina", command, package).stdout
    run("carina", "verify", package, "--against", model, "--runs=1")


def with_other_weights(source, operator, folder):
    objects = reference.unpack(source)
    graph = objects.subgraphs[0]
    buffer = objects.buffers[graph.tensors[graph.operators[operator].inputs[1]].buffer]
    buffer.data = np.roll(buffer.data, 1)
    return save(folder, reference.pack(objects), "other")


@pytest.mark.matrix(3, operator=(0, 1, 2, 4), tier=("generic", "specialised"))
def test_verify_names_a_packages_first_wrong_operator(operator, tier, source, tmp_path):
    package = compile_package(source, tmp_path, f"--tiers={tier}")
    other = with_other_weights(source, operator, tmp_path)
    message = run("carina", "verify", package, "--against", other, status=1).stderr
    assert f"the first result that differs is that of operator {operator} (CONV_2D" in message


@pytest.mark.parametrize("operator", [0, 1, 2, 4])
def test_verify_names_the_first_wrong_operator(operator, source, compiled, tmp_path):
    other = with_other_weights(source, operator, tmp_path)
    message = run("carina", "verify", compiled, "--against", other, status=1).stderr
    assert f"the first result that differs is that of operator {operator} (CONV_2D" in message


@pytest.mark.parametrize("operator", [0, 2, 4])
def test_verify_names_it_on_a_u85_too(operator, source, tmp_path):
    other = with_other_weights(source, operator, tmp_path)
    wrong = compile_with_vela(other, tmp_path, U85, "Performance")
    message = run("carina", "verify", wrong, "--against", source, status=1).stderr
    assert f"the first result that differs is that of operator {operator} (CONV_2D" in message


def test_a_chain_has_the_names_of_its_operators_and_verify_tells_them_apart(tmp_path):
    m = ModelBuilder()
    x = m.conv(m.input(1, 16, 16, 16), 16)
    source = save(tmp_path, m.finish(m.conv(m.add(m.conv(x, 16), m.constant(1, 16, 16, 16)), 16)))
    page = tmp_path / "page.html"
    compiled = compile_with_carina(source, tmp_path, U85, "Performance", "--debug-info")
    figures = report(compiled, f"--html={page}")
    _, chain, last = figures["operators"]
    assert re.fullmatch(r"operator 1 \(CONV_2D .*\) \+ operator 2 \(ADD .*\)", chain["name"])
    assert re.fullmatch(r"CONV \dx\d \+ ADD to 16x16x16", chain["work"])
    assert last["name"].startswith("operator 3 ")
    assert all(0 < row["mac_use"] <= 1 for row in figures["operators"])
    assert 0 < figures["constant_read_cycles"] < figures["cycles"]
    assert re.match(r"1 CONV_2D \S+ \+ 2 ADD", evaluate(page, 'texts("td:first-child")')[1])
    for operator in (1, 2, 3):
        other = with_other_weights(source, operator, tmp_path)
        message = run("carina", "verify", compiled, "--against", other, status=1).stderr
        assert f"the first result that differs is that of operator {operator} (" in message


def write_look_up(folder, name, table_step=7, rest_step=5):
    """Gathers 12 of 40 rows, scatters them among 20, and multiplies those by an input."""
    table = (np.arange(40 * 32) * table_step % 201 - 100).reshape(1, 40, 32).tolist()
    rest = (np.arange(20 * 32) * rest_step % 61 - 30).reshape(1, 20, 32).tolist()
    (folder / name).write_text(f"""!at = tensor<1x12xi32>
    !rows = tensor<1x12x32xi16>
    !all = tensor<1x20x32xi8>
    func.func @main(%x: tensor<1x12xi8>, %y: tensor<1x32x8xi8>) -> tensor<1x20x8xi32> {{
      %table = arith.constant dense<{table}> : tensor<1x40x32xi16>
      %rest = arith.constant dense<{rest}> : !all
      %places = arith.constant dense<[{list(range(15, 3, -1))}]> : !at
      %mask = arith.constant dense<31> : tensor<1x1xi32>
      %z = arith.constant dense<0> : tensor<1xi8>
      %0 = tosa.cast %x : (tensor<1x12xi8>) -> !at loc("widen")
      %1 = tosa.bitwise_and %0, %mask : (!at, tensor<1x1xi32>) -> !at loc("indices")
      %2 = tosa.gather %table, %1 : (tensor<1x40x32xi16>, !at) -> !rows loc("embedding")
      %3 = tosa.cast %2 : (!rows) -> tensor<1x12x32xi8> loc("narrow")
      %4 = tosa.scatter %rest, %places, %3 : (!all, !at, tensor<1x12x32xi8>) -> !all loc("cache")
      %5 = tosa.matmul %4, %y, %z, %z : (!all, tensor<1x32x8xi8>, tensor<1xi8>, tensor<1xi8>)
          -> tensor<1x20x8xi32> loc("scores")
      return %5 : tensor<1x20x8xi32>
    }}""")
    return folder / name


def test_gathers_scatters_and_matrix_products_have_rows(tmp_path):
    source = write_look_up(tmp_path, "model.mlir")
    compiled = compile_with_carina(source, tmp_path, U85, "Performance", "--debug-info")
    figures = report(compiled)
    rows = {row["name"]: row for row in figures["operators"]}
    assert rows["embedding"]["work"] == "GATHER of 12 rows of 64 bytes"
    assert rows["embedding"]["bytes_moved"] == 12 * (2 * 64 + 4)
    assert rows["embedding"]["cycles"] > rows["embedding"]["waiting_cycles"]
    assert rows["cache"]["cycles"] > 0
    assert rows["scores"]["macs"] == figures["macs"] == 20 * 32 * 8
    assert sum(row["cycles"] for row in rows.values()) == pytest.approx(figures["cycles"], rel=0.02)
    buffers = [buffer["name"] for region in figures["regions"] for buffer in region["buffers"]]
    assert "the result of embedding" in buffers
    plain = report(compile_with_carina(source, tmp_path / "plain", U85, "Performance"))
    assert "SCATTER of 12 rows of 32 bytes" in [row["work"] for row in plain["operators"]]

    for change, name in [({"table_step": 11}, "embedding"), ({"rest_step": 2}, "cache")]:
        other = write_look_up(tmp_path, "other.mlir", **change)
        message = run("carina", "verify", compiled, "--against", other, status=1).stderr
        assert f"the first result that differs is that of {name}" in message


@pytest.mark.parametrize(("name", "operator"), [("person_detect", 10), ("vww", 14), ("vww", 18)])
def test_verify_is_not_misled_by_two_classes_or_dropped_channels(
    name, operator, public_model, tmp_path
):
    source = public_model(name)
    other = with_other_weights(source, operator, tmp_path)
    wrong = compile_with_carina(other, tmp_path, Target(), "Performance")
    message = run("carina", "verify", wrong, "--against", source, status=1).stderr
    assert f"the first result that differs is that of operator {operator} (" in message


def test_a_cpu_operator_can_set_the_peak(tmp_path):
    m = ModelBuilder()
    model = save(tmp_path, m.finish(m.conv(m.cpu_conv(m.input(1, 70, 16, 32), 4), 4)))
    figures = report(compile_with_carina(model, tmp_path, Target(), "Size"))
    assert figures["regions"][0]["peak_bytes"] == 70 * 16 * (32 + 4)
    assert "during CONV_2D on the CPU" in advice(figures, "memory")


def test_separate_inputs_are_not_in_the_arena(source, tmp_path):
    flags = ["--separate-io-regions", "--cop-format=COP2"]
    figures = report(compile_with_carina(source, tmp_path, Target(), "Size", *flags))
    (arena,) = figures["regions"]
    assert 0 < arena["peak_bytes"] <= figures["arena_bytes"]
    assert not {"input", "output"} & {buffer["kind"] for buffer in arena["buffers"]}


def test_each_step_of_an_lstm_has_its_own_buffers(public_model, tmp_path):
    flags = ["--no-cascades", "--no-overlap"]
    compiled = compile_with_carina(public_model("mnist_lstm"), tmp_path, Target(), "Size", *flags)
    (arena,) = report(compiled)["regions"]
    alive = [b for b in arena["buffers"] if b["from"] <= arena["peak_cycle"] <= b["to"]]
    assert sum(buffer["bytes"] for buffer in alive) <= arena["bytes"]


def test_no_result_replaces_another(source, compiled, tmp_path):
    both = [tmp_path / "out", "--html", f"{tmp_path}/./out"]
    assert "two results" in run("carina", "compile", source, TARGET, "-o", *both, status=2).stderr
    assert "overwrite" in run("carina", "report", compiled, "--trace", *both, status=2).stderr
    assert not both[0].exists()
