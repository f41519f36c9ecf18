"""A host program's locale changes nothing that the libraries write or read."""

import json
import locale
from pathlib import Path

import numpy as np
import pytest

from carina_testing import generated, tools
from carina_testing.float_builder import FloatBuilder
from carina_testing.reference import assert_close, random_inputs, run_reference

NPU = "ethos-u55-128"
BOARD = """
[System_Config.Board]
inherit=System_Config.Ethos_U55_High_End_Embedded
core_clock=123456789.5
OffChipFlash_clock_scale=0.375
"""


@pytest.fixture(scope="module")
def locales(tmp_path_factory):
    """Turkish has a decimal comma, and an I that is not the capital of i."""
    folder = tmp_path_factory.mktemp("locales")
    tools.run_command("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR")
    return folder


@pytest.fixture
def use_comma(locales, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier = locale.setlocale(locale.LC_ALL)

    def switch():
        with monkeypatch.context() as patch:
            patch.setenv("LOCPATH", str(locales))
            locale.setlocale(locale.LC_ALL, "tr_TR")
        assert locale.str(1.5) == "1,5"

    yield switch
    is_left_alone = locale.str(1.5) == "1,5"
    locale.setlocale(locale.LC_ALL, earlier)
    assert is_left_alone


def test_kernels(carina, use_comma):
    m = FloatBuilder()
    model = m.finish(m.op("LEAKY_RELU", m.input(2, 8), kind="LeakyRelu", alpha=1.5))
    inputs = random_inputs(model)
    expected = run_reference(model, inputs)
    use_comma()
    compiled = carina.compile(model, target="opencl", tiers="specialised")
    assert b"1.5f" in compiled.data
    assert_close(compiled.run(*inputs), expected)


def test_files_reports_and_messages(carina, use_comma):
    model = generated.write_model("classifier", Path())
    Path("board.ini").write_text(BOARD)
    system = {"config": "board.ini", "system_config": "Board", "memory_mode": "Shared_Sram"}
    text = tools.import_model(model, Path()).read_text()
    inputs = random_inputs(model)

    def write_everything():
        found = []
        for source, options in [
            (model, {"target": NPU, "output_format": "c", **system}),
            (model, {"target": NPU, "explore": True, "debug_info": True, **system}),
            (text, {"target": NPU, "arena_cache_size": 1500}),
            (text, {"target": "opencl"}),
        ]:
            compiled = carina.compile(source, html=True, **options)
            compiled.save("model.c")
            found += [compiled.data, compiled.summary, compiled.html, compiled.diagnostics]
            found.append(json.dumps(compiled.report()))
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in system.items()]
        carina.vela.main([model, *flags])
        found.append(np.array(carina.load("output/classifier_vela.tflite").run(*inputs)).tolist())
        return found + [path.read_bytes() for path in [Path("model.h"), *Path("output").iterdir()]]

    expected = write_everything()
    use_comma()
    assert write_everything() == expected
    assert ",123456789.5," in Path("output/classifier_summary_Board.csv").read_text()
