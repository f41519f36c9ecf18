"""Every kind of register setting that Carina emits is Vela's too, or has its evidence cited."""

import pytest

from carina_testing import census, evidence, generated, tools, tosa_cases
from carina_testing.settings import classify
from carina_testing.tools import ACCELERATORS, OPTIMISE_MODES, Target

GROUPS = 24


def check(models, accelerator, optimise, folder):
    """Other tests say which models must compile."""
    files = census.compile_with_carina(models, folder, [(Target(accelerator), optimise)])
    assert len(files) > len(models) / 2
    lacking = {file.name: evidence.find_unsupported(classify(file)) for file in files}
    assert {name: kinds for name, kinds in lacking.items() if kinds} == {}


@pytest.mark.matrix(GROUPS, group=range(GROUPS), accelerator=ACCELERATORS, optimise=OPTIMISE_MODES)
def test_generated_models(group, accelerator, optimise, tmp_path):
    models = [tosa_cases.write_case(name, tmp_path)[0] for name in census.TOSA_NAMES[group::GROUPS]]
    for kind in census.TYPES:
        for name in generated.NAMES[group::GROUPS]:
            model = generated.write_model(name, tmp_path, kind)
            models.append(model.rename(model.with_stem(f"{name}-{kind}")))
    check(models, accelerator, optimise, tmp_path)


@pytest.mark.matrix(6, group=range(6), accelerator=ACCELERATORS, optimise=OPTIMISE_MODES)
def test_public_models(group, accelerator, optimise, models_dir, tmp_path):
    check(list(census.public_models())[group::6], accelerator, optimise, tmp_path)


def test_what_is_avoided_is_noticed(tmp_path):
    """An earlier release's stream has operand factors above 32,767."""
    saved = tools.SOURCE_DIR / "test/integration/Inputs/released/649ce95/int8.commands.mlir"
    tools.run("carina-translate", "--emit-ethosu", saved, "-o", file := tmp_path / "old.tflite")
    assert evidence.find_unsupported(classify(file)) == [
        "ADD, SUB: operand factor of 32,768 or more"
    ]
