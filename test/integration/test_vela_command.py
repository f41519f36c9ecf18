"""carina-vela, called as SDKs call Vela, and beside Vela itself."""

import csv
import itertools
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.compiled import get_plan, report, run_file
from carina_testing.float_builder import FloatBuilder
from carina_testing.operators import OperatorBuilder
from carina_testing.reference import pack, random_inputs, run_reference, unpack
from carina_testing.tools import run_command

VELA = (sys.executable, "-m", "ethosu.vela")
SEPARATE = ("--cop-format=COP2", "--separate-io-regions")


@pytest.fixture
def ours(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: run_command(
        prefix / "bin/carina-vela", *arguments, **options
    )


@pytest.fixture
def model(tmp_path):
    return generated.write_model("classifier", tmp_path)


def check(compiled, model, folder):
    inputs = random_inputs(model)
    is_raw = compiled.suffix == ".npz"
    given = [x.reshape((1,) * (6 - x.ndim) + x.shape) for x in inputs] if is_raw else inputs
    pairs = zip(run_file(compiled, given, folder), run_reference(model, inputs), strict=True)
    for found, expected in pairs:
        np.testing.assert_array_equal(found.ravel(), expected.ravel())


def read_summary(folder):
    (path,) = folder.glob("*.csv")
    with path.open() as stream:
        (row,) = csv.DictReader(stream)
    return path.name, row


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--accelerator-config ethos-u65-512",
        "--accelerator-config ethos-u85-256",
        "--accelerator-config ethos-u85-2048 --config Arm/vela.ini --memory-mode Shared_Sram "
        "--system-config Ethos_U85_SYS_Flash_High",
        "--accel=ethos-u55-64 --config Arm/vela.ini --memory-mode=Sram_Only --optimise Size "
        "--system-config Ethos_U55_Deep_Embedded",
    ],
)
def test_files_and_columns_are_velas(flags, ours, model, tmp_path):
    ours(model, *flags.split())
    run_command(*VELA, model, *flags.split(), "--output-dir=theirs")
    check(tmp_path / "output/classifier_vela.tflite", model, tmp_path)
    (name, row), (their_name, their_row) = (
        read_summary(tmp_path / d) for d in ("output", "theirs")
    )
    assert name == their_name
    assert row.keys() <= their_row.keys()
    for column in ("network", "accelerator_configuration", "system_config", "memory_mode"):
        assert row[column] == their_row[column]
    for column in ("weights_storage_area", "feature_map_storage_area"):
        assert row[column] == their_row[column]
    assert float(row["core_clock"]) == float(their_row["core_clock"])
    for column in (key for key in row if key.endswith("memory_used") or "inference" in key):
        assert float(their_row[column]) / 4 <= float(row[column]) <= float(their_row[column]) * 4


def test_every_flag_of_velas_is_accepted(ours, model):
    usage = run_command(*VELA, "--help").stdout.split("\n\n")[0]
    flags = re.findall(r"\[(--[\w-]+)( [^]]*)?]", usage)
    assert len(flags) == 50
    for flag, value in flags:
        result = ours(model, flag, *(["?"] if value else []), status=None)
        assert not re.search("(unknown|ambiguous) option|two networks|needs a value", result.stderr)
    assert ours("--version").stdout.startswith(run_command(*VELA, "--version").stdout.strip() + "+")
    assert "--timing has no effect" in ours(model, "--timing").stderr


def test_refusals(ours, model, tmp_path):
    for flags, message in [
        (["--accelerator-config=ethos-u85-64"], "unknown target"),
        (["--separate-io-regions"], "needs --cop-format COP2"),
        (["--cpu-tensor-alignment=24"], "power of two"),
        (["--ignore-ops=CONV"], "no TFLite operator"),
        (["--verbose"], "ambiguous"),
        (["--optimise"], "needs a value"),
    ]:
        assert message in ours(model, *flags, status=2).stderr
    for flags in (["--output-format=raw"], SEPARATE):
        assert (
            "CPU" in ours(model, "--ignore-ops=SOFTMAX", *flags, status=1).stderr.split("error")[1]
        )
    assert not (tmp_path / "output").exists()


def test_what_does_not_suit_a_u85_is_named(ours, model, tmp_path):
    (tmp_path / "a.ini").write_text(
        "[System_Config.Board]\ninherit=System_Config.Ethos_U85_SYS_DRAM_Mid\nDram_ports_used=2"
    )
    u85 = (model, "--accelerator-config=ethos-u85-512")
    for flags, message in [
        ("--config=a.ini --system-config=Board", "a.ini:3: 'Dram_ports_used' of Board is 2, but"),
        ("--system-config=Ethos_U65_High_End", "for an Ethos-U65, not for ethos-u85-512"),
        ("--system-config=Ethos_U85_SYS_Flash_Low", "name another with --memory-mode"),
    ]:
        assert message in ours(*u85, *flags.split(), status=1).stderr
    assert not (tmp_path / "output").exists()
    assert ours(*u85, "--system-config=Ethos_U85_SYS_DRAM_High").stderr.count("using those") == 2
    check(tmp_path / "output/classifier_vela.tflite", model, tmp_path)


def write_without_npu_part(cause, folder):
    if cause == "floats":
        m = FloatBuilder()
        content = m.finish(m.conv(m.input(1, 5, 5, 3), 4))
    else:
        m = OperatorBuilder()
        content = m.finish(m.cpu_conv(m.input(1, 70, 3, 4), 4))
    (folder / "m.tflite").write_bytes(content)
    return folder / "m.tflite"


def test_a_model_that_leaves_the_npu_nothing_passes_through(ours, tmp_path):
    # The second replaces the first, though neither has a mark of its own.
    for cause, reason in [
        ("floats", "computes with floats"),
        ("limit", "largest dimension is 65537"),
    ]:
        model = write_without_npu_part(cause, tmp_path)
        result = ours(model)
        assert re.match("warning: .*written back unchanged", result.stderr)
        assert reason in result.stderr
        assert "error" not in result.stderr
        assert re.search("On the NPU +nothing", result.stdout)
        assert (tmp_path / "output/m_vela.tflite").read_bytes() == model.read_bytes()
        assert reason in ours(model, "--output-format=raw", status=1).stderr
        flags = ("--target=ethos-u55-128", "-o", tmp_path / "refused")
        assert reason in tools.run("carina", "compile", model, *flags, status=1).stderr

    run_command(*VELA, write_without_npu_part("floats", tmp_path), "--output-dir=theirs")
    (name, row), (their_name, theirs) = (read_summary(tmp_path / d) for d in ("output", "theirs"))
    assert name == their_name
    for column in ("cycles_npu", "cycles_total", "inference_time", "nn_macs", "core_clock"):
        assert float(row[column]) == float(theirs[column])


def test_the_cache_size_is_soft_but_loud(ours, model, tmp_path):
    warning = ours(model, "--arena-cache-size", "1000").stderr
    assert re.search(r"warning: .*needs \d+ bytes of SRAM, more than .* 1000", warning)
    check(tmp_path / "output/classifier_vela.tflite", model, tmp_path)


@pytest.mark.parametrize("name", ["several_outputs", "unused_input", "pass_through"])
@pytest.mark.parametrize("flags", [(), SEPARATE])
def test_raw_output_keeps_the_interface(name, flags, ours, tmp_path):
    model = generated.write_model(name, tmp_path)
    ours(model, "--output-format=raw", *flags)
    raw = tmp_path / f"output/{name}_vela.npz"
    check(raw, model, tmp_path)
    tools.run("carina", "verify", raw, "--against", model)
    arrays = np.load(raw, allow_pickle=False)
    assert isinstance(arrays["scratch_shape"][0], np.int64)
    assert arrays["input_shape"].shape == (len(random_inputs(model)), 6)
    assert (set(arrays["input_region"]), set(arrays["output_region"])) == (
        ({3}, {4}) if flags else ({1}, {1})
    )


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        *itertools.product(["tflite", "raw"], [SEPARATE[:1], SEPARATE]),
        ("raw", (*SEPARATE, "--accelerator-config=ethos-u85-1024")),
    ],
)
def test_cop2_is_as_velas(form, flags, ours, model, tmp_path):
    name = "classifier_vela." + {"raw": "npz"}.get(form, form)
    ours(model, f"--output-format={form}", *flags)
    run_command(*VELA, model, f"--output-format={form}", *flags, "--output-dir=theirs")
    for folder in ("output", "theirs"):
        check(tmp_path / folder / name, model, tmp_path)
    if form == "raw":
        headers = [np.load(f"{d}/{name}")["cmd_data"].tobytes()[:64] for d in ("output", "theirs")]
        # The others are the lengths of the stream and of the fast scratch.
        words = np.delete([np.frombuffer(header, "<u4") for header in headers], [2, 5, 13], 1)
        np.testing.assert_array_equal(*words)


@pytest.mark.parametrize("optimise", tools.OPTIMISE_MODES)
def test_tensors_of_the_cpu_are_aligned(optimise, ours, tmp_path):
    model = generated.write_model("residual_blocks", tmp_path)
    ours(model, "--cpu-tensor-alignment=256", "--ignore-ops", "ADD,", f"--optimise={optimise}")
    compiled = tmp_path / "output/residual_blocks_vela.tflite"
    check(compiled, model, tmp_path)
    assert report(compiled)["cpu_operator_names"] == ["ADD", "ADD"]
    offsets = get_plan(unpack(compiled))
    assert np.count_nonzero(offsets > 0) > 2
    assert not np.any(offsets[offsets > 0] % 256)


@pytest.mark.parametrize(
    ("file", "accelerator", "system", "mode"),
    [
        ("arm-mlek", "ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram"),
        ("arm-mlek", "ethos-u85-1024", "Ethos_U85_SYS_DRAM_Mid_1024", "Dedicated_Sram"),
        ("himax-we2", "ethos-u55-64", "My_Sys_Cfg", "My_Mem_Mode_Parent"),
        ("openmv-alif", "ethos-u55-256", "RTSS_HP_SRAM_OSPI", "Shared_Sram"),
        ("openmv-alif", "ethos-u55-256", "RTSS_HP_DTCM_SRAM", "Dtcm_Cache"),
    ],
)
def test_vendors_files(file, accelerator, system, mode, models_dir, ours, model, tmp_path):
    config = models_dir.parent / f"vela-configs/{file}.ini"
    if not config.exists():
        pytest.skip("there is no vela-configs beside CARINA_MODELS")
    flags = [f"--accelerator-config={accelerator}", f"--config={config}"]
    flags += [f"--system-config={system}", f"--memory-mode={mode}"]
    ours(model, *flags)
    check(tmp_path / "output/classifier_vela.tflite", model, tmp_path)
    run_command(*VELA, model, *flags, "--output-dir=theirs")
    (_, row), (_, their_row) = (read_summary(tmp_path / d) for d in ("output", "theirs"))
    assert float(row["core_clock"]) == float(their_row["core_clock"])
    assert row["weights_storage_area"] == their_row["weights_storage_area"]


def test_mlia_reads_the_reports_as_it_reads_velas(ours, model, tmp_path):
    from mlia.backend.vela import compiler, performance

    flags = [model, "--verbose-performance", "--enable-debug-db", "--ignore-ops=AVERAGE_POOL_2D"]
    consoles = [
        ours(*flags, "--output-dir=a").stdout,
        run_command(*VELA, *flags, "--output-dir=b").stdout,
    ]
    summaries, layers, headers = [], [], []
    for folder in (tmp_path / "a", tmp_path / "b"):
        names = ("*_summary_*.csv", "*_per-layer.csv", "*_debug.xml")
        summary, rows, database = (next(folder.glob(name)) for name in names)
        headers.append([path.read_text().splitlines()[0] for path in (summary, rows)])
        summaries.append(compiler.parse_summary_csv_file(summary))
        parsed = performance.parse_layerwise_perf_csv(rows, performance.layer_metrics, database)
        layers.append(parsed.layerwise_info)
    assert headers[0] == headers[1]
    for key in ("core_clock", "sram_bandwidth", "off_chip_flash_bandwidth", "arena_cache_size"):
        assert getattr(summaries[0], key) == pytest.approx(getattr(summaries[1], key))
    assert None not in vars(summaries[0]).values()
    assert 0 < summaries[0].cycles_sram_access < summaries[0].cycles_total
    assert sum(row.op_cycles for row in layers[0]) == pytest.approx(
        summaries[0].cycles_total, rel=0.02
    )
    own, theirs = (
        {(row.tflite_operator, *row.source_locations, row.placement) for row in rows}
        for rows in layers
    )
    assert {row for row in own if row[2] == "NPU"} <= theirs
    assert ("AvgPool", "operator/3", "CPU") in own

    for console, summary in zip(consoles, summaries, strict=True):
        used = re.search(r"^Total SRAM used +([\d.]+) KiB$", console, re.MULTILINE)[1]
        assert float(used) == pytest.approx(summary.sram_memory_used, abs=0.006)
        assert re.search(
            r"^CPU operators = 1 \([\d.]+%\)\nNPU operators = \d+ ", console, re.MULTILINE
        )
    ours(*flags, "--output-dir=b")


def test_names_stay_text_in_the_reports(ours, model, tmp_path):
    objects = unpack(model)
    for tensor in objects.subgraphs[0].tensors:
        tensor.name = b']]>,"<\x01\xff'
    (tmp_path / '=<"&.tflite').write_bytes(pack(objects))
    ours('=<"&.tflite', "--enable-debug-db", "--output-dir=.")
    root = ElementTree.parse(next(tmp_path.glob("*_debug.xml"))).getroot()
    rows = list(csv.DictReader(root.find("table[@name='perf']").text.strip().splitlines()))
    assert all(']]>,"<' in row["name"] for row in rows)
    assert "\ndefault,\"'=<" in next(tmp_path.glob("*_summary_*.csv")).read_text()


@pytest.mark.parametrize(("umask", "mode"), [("022", 0o755), ("002", 0o775), ("077", 0o700)])
def test_folders_follow_the_umask(umask, mode, model, tmp_path):
    commands = f'umask {umask}; "$0" "$2" --output-dir a/b; "$1" run "$2" --seed 0 --output-dir c/d'
    programs = map(tools.program, ("carina-vela", "carina"))
    run_command("env", "-C", tmp_path, "sh", "-ec", commands, *programs, model)
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("a", "a/b", "c", "c/d")} == {mode}


def test_it_stands_in_within_a_virtual_environment(ours, model, tmp_path):
    assert "no virtual environment" in ours("--install-in", tmp_path, status=1).stderr
    run_command(sys.executable, "-m", "venv", "--without-pip", "sdk")
    (vela := tmp_path / "sdk/bin/vela").write_text("Arm's")
    for _ in range(2):
        ours("--install-in", "sdk")
    run_command("sh", "-ec", '. sdk/bin/activate; vela "$0"', model)
    check(tmp_path / f"output/{model.stem}_vela.tflite", model, tmp_path)
    ours("--uninstall-from=sdk")
    assert vela.read_text() == "Arm's"
    assert "is not Carina's" in ours("--uninstall-from", "sdk", status=1).stderr
