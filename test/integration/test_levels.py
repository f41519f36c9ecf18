"""Every pass and every emitter, on IR of every level."""

import re

import pytest

from carina_testing import generated
from carina_testing.tools import SOURCE_DIR, import_model, run

# Each step of the two pipelines, and the level that it leaves.
NPU_STEPS = {
    "npu-set-target=accelerator=ethos-u55-128": "tosa",
    "convert-tosa-to-npu": "graph",
    "npu-pack-passes": "packed",
    "npu-plan=optimise=Size": "scheduled",
    "npu-form-cascades": "cascades",
    "npu-encode-weights": "encoded",
    "npu-bufferize": "buffers",
    "npu-allocate": "allocated",
    "npu-lower-to-commands": "commands",
}
CLGPU_STEPS = {
    "convert-tosa-to-clgpu": "layers",
    "clgpu-fuse clgpu-select-methods clgpu-pack-weights": "weights packed",
    "clgpu-create-plans=device-class=cpu": "plans",
    "clgpu-tile": "tiled",
    "clgpu-outline-kernels": "launches",
    "clgpu-expand-kernels": "expanded",
    "clgpu-allocate": "placed",
}

LAYERS = {"layers", "weights packed"}
LAUNCHES = {"launches", "expanded", "placed"}
BUFFERS = {"buffers", "allocated"}
SCHEDULES = {"scheduled", "cascades", "encoded"}

# A new pass must be entered here. It has to refuse all levels but its own.
ACCEPTS = {
    "inline-tosa-calls": {"tosa"},
    "adopt-tosa-attributes": {"tosa"},
    "fix-tosa-inputs": {"tosa"},
    "unroll-tosa-control": {"tosa"},
    "convert-tosa-variables": {"tosa"},
    "strip-tosa-types": {"tosa"},
    "fold-tosa-shapes": {"tosa"},
    "narrow-tosa-floats": {"tosa"},
    "narrow-tosa-integers": {"tosa"},
    "label-tosa-operations": {"tosa"},
    "normalize-tosa": {"tosa"},
    "tie-tosa-state": {"tosa"},
    "sink-tosa-transposes": {"tosa"},
    "fold-tosa-constants": {"tosa"},
    "tabulate-tosa-functions": {"tosa"},
    "prune-tosa-channels": {"tosa"},
    "partition-for-npu": {"tosa"},
    "partition-for-clgpu": {"tosa"},
    "outline-host-functions": {"tosa"},
    "outline-tosa-control": {"tosa"},
    "simplify-tosa": {"tosa"},
    "convert-tosa-to-npu": {"tosa"},
    "convert-tosa-to-clgpu": {"tosa"},
    "tosa-to-ethosu-pipeline": {"tosa"},
    "tosa-to-opencl-pipeline": {"tosa"},
    "npu-set-target": set(NPU_STEPS.values()),
    "npu-order-operators": {"graph", "packed"},
    "npu-reformulate": {"graph", "packed"},
    "npu-pack-passes": {"graph", "packed"},
    "npu-stream": {"packed"},
    "npu-plan": {"packed", "scheduled"},
    "npu-form-cascades": SCHEDULES,
    "npu-encode-weights": SCHEDULES,
    "npu-bufferize": {"encoded"},
    "npu-double-buffer": BUFFERS,
    "npu-promote-scales": BUFFERS,
    "npu-prefetch-weights": BUFFERS,
    "npu-allocate": BUFFERS,
    "npu-share-constants": {"allocated"},
    "npu-insert-waits": {"allocated"},
    "npu-set-block-dependencies": {"allocated"},
    "npu-program-registers": {"allocated"},
    "npu-lower-to-commands": {"allocated"},
    "npu-drop-repeated-writes": {"commands"},
    "clgpu-fuse": LAYERS,
    "clgpu-winograd": LAYERS,
    "clgpu-select-methods": LAYERS,
    "clgpu-compress-weights": LAYERS,
    "clgpu-narrow-storage": LAYERS,
    "clgpu-pack-weights": LAYERS,
    "clgpu-create-plans": LAYERS,
    "clgpu-tile": {"plans", "tiled"},
    "clgpu-apply-tuning": {"plans", "tiled"},
    "clgpu-stage-layers": {"plans", "tiled"},
    "clgpu-outline-kernels": {"tiled"},
    "clgpu-share-kernels": LAUNCHES,
    "clgpu-align-accesses": LAUNCHES,
    "clgpu-read-images": LAUNCHES,
    "clgpu-dedup-kernels": LAUNCHES,
    "clgpu-expand-kernels": LAUNCHES,
    "clgpu-allocate": LAUNCHES,
    "emit-ethosu": {"commands"},
    "emit-opencl": {"expanded", "placed"},
    "emit-clpkg": {"placed"},
}
TUNING = SOURCE_DIR / "test/integration/Inputs/released/649ce95/float.tuning.json"
UPSTREAM = {"canonicalize", "cse", "inline", "strip-debuginfo", "symbol-dce"}
NEED_NO_TARGET = {"npu-order-operators", "npu-pack-passes", "npu-drop-repeated-writes"}


@pytest.fixture(scope="module")
def levels(tmp_path_factory):
    """One model's IR at each level."""
    folder = tmp_path_factory.mktemp("levels")
    tosa = import_model(generated.write_model("chain_of_convs", folder), folder).read_text()
    texts = {}
    for steps in (NPU_STEPS, CLGPU_STEPS):
        text = tosa
        for names, level in steps.items():
            flags = [f"--{name}" for name in names.split()]
            texts[level] = text = run("carina-opt", *flags, stdin=text).stdout
    return texts


def apply(name, text):
    program = "carina-translate" if name.startswith("emit-") else "carina-opt"
    options = f"=tuning={TUNING}" * (name == "clgpu-apply-tuning")
    return run(program, f"--{name}{options}", stdin=text, status=None)


def get_error(result):
    assert result.returncode == 1, result.stderr
    return re.search("error: (.*)", result.stderr)[1]


def test_every_pass_and_emitter_is_listed():
    listing = run("carina-opt", "--help").stdout.partition("Passes:")[2]
    passes = set(re.findall(r"^ {6}--([\w-]+)", listing.partition("\n  --")[0], re.MULTILINE))
    emitters = set(re.findall(r"--(emit-[\w-]+)", run("carina-translate", "--help").stdout))
    passes -= {name for name in passes if re.match("tosa-(?!to-)", name)}
    assert (passes - UPSTREAM) | emitters == set(ACCEPTS)


@pytest.mark.parametrize("name", ACCEPTS)
def test_other_levels_are_refused(name, levels):
    for level, text in levels.items():
        result = apply(name, text)
        if level in ACCEPTS[name]:
            assert result.returncode == 0, (level, result.stderr)
        else:
            assert result.returncode == 1, (level, result.stderr)
            # An emitter does not know the other back end's dialect.
            cause = r"expected|\(see |npu-set-target" + "|dialect" * name.startswith("emit-")
            assert re.search(cause, get_error(result), re.IGNORECASE), level


@pytest.mark.parametrize("name", [name for name in ACCEPTS if re.match("npu-|.*ethosu", name)])
def test_a_missing_target_is_refused(name, levels):
    for level in ACCEPTS[name]:
        text, count = re.subn(
            r"^module attributes .*", "module {", levels[level], flags=re.MULTILINE
        )
        assert count == 1
        result = apply(name, text)
        if name in NEED_NO_TARGET:
            assert result.returncode == 0, (level, result.stderr)
        else:
            assert re.search("npu-set-target|'accelerator' option", get_error(result)), level


def test_the_target_cannot_change_under_a_schedule(levels):
    for level in NPU_STEPS.values():
        result = apply("npu-set-target=accelerator=ethos-u55-256", levels[level])
        if level in ("tosa", "graph", "packed"):
            assert result.returncode == 0, result.stderr
        else:
            assert get_error(result) == "the module is scheduled for another target"
