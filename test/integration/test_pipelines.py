"""The registered pipelines are the compiler, and `carina compile` goes on from any of their IR."""

import pytest

from carina_testing import generated, tools
from carina_testing.operators import OperatorBuilder
from carina_testing.tools import run

ETHOS_U, OPENCL = "ethos-u55-128", "opencl"
PUBLIC = sorted(
    str(path.relative_to(folder))
    for folder in filter(None, [tools.models_dir()])
    for kind in ("int8", "int16", "zoo", "float")
    for path in (folder / kind).glob("*.tflite")
)


def compile_model(model, folder, target, *flags):
    run("carina", "compile", model, f"--target={target}", *flags, "-o", folder / "compiled")
    return (folder / "compiled").read_bytes()


def run_pipeline(model, folder, target, options="", *flags):
    imported, lowered = folder / "imported.mlir", folder / "lowered.mlir"
    # A package names its launches by their locations. A file for an Ethos-U needs none.
    names = ["--mlir-print-debuginfo"] * (target == OPENCL)
    run("carina-translate", "--import-tflite", "--keep-unsupported", *names, model, "-o", imported)
    pipeline, emit = f"--tosa-to-ethosu-pipeline=accelerator={target} {options}", "--emit-ethosu"
    if target == OPENCL:
        pipeline, emit = f"--tosa-to-opencl-pipeline={options}", "--emit-clpkg"
    run("carina-opt", imported, pipeline, *names, *flags, "-o", lowered)
    run("carina-translate", emit, lowered, "-o", folder / "emitted")
    return (folder / "emitted").read_bytes()


def write_model_with_fallback(folder):
    m = OperatorBuilder(kind="uint8")
    x = m.conv(m.input(1, 70, 3, 4), 4)
    path = folder / "fallback.tflite"
    path.write_bytes(m.finish(m.add(m.conv(m.cpu_conv(x, 4), 4), m.conv(x, 4))))
    return path


def write_model(name, folder):
    if name == "fallback":
        return write_model_with_fallback(folder)
    return generated.write_model(name, folder)


@pytest.mark.matrix(4, name=PUBLIC or ["none"])
def test_public_models_give_the_same_bytes(name, models_dir, tmp_path):
    model, target = models_dir / name, OPENCL if name.startswith("float") else ETHOS_U
    assert run_pipeline(model, tmp_path, target) == compile_model(model, tmp_path, target)


@pytest.mark.parametrize("name", ["int8/selfie_segmenter", "zoo/movenet_with_head"])
def test_public_models_with_cpu_operators(name, models_dir, tmp_path):
    model = models_dir / f"{name}.tflite"
    compiled = compile_model(model, tmp_path, ETHOS_U)
    assert run_pipeline(model, tmp_path, ETHOS_U) == compiled
    assert compile_model(tmp_path / "imported.mlir", tmp_path, ETHOS_U) == compiled


@pytest.mark.parametrize(
    ("target", "options", "flags"),
    [
        (ETHOS_U, "optimise=Size", "--optimise=Size"),
        (ETHOS_U, "optimise=Size cascade=false", "--optimise=Size --no-cascades"),
        (ETHOS_U, "optimise=Size overlap=false", "--optimise=Size --no-overlap"),
        (ETHOS_U, "double-buffer=false", "--no-double-buffering"),
        (ETHOS_U, "promote-scales=false", "--no-scale-promotion"),
        (ETHOS_U, "cpu-tensor-alignment=4096", "--cpu-tensor-alignment=4096"),
        (ETHOS_U, "memory-mode=Sram_Only", "--memory-mode=Sram_Only"),
        ("ethos-u65-256", "arena-cache-size=4096", "--arena-cache-size=4096"),
        ("ethos-u65-256", "sram-limit=4000000", "--sram-limit=4000000"),
        ("ethos-u85-256", "memory-mode=Shared_Sram", "--memory-mode=Shared_Sram"),
        (OPENCL, "gpu=mali tiers=specialised", "--gpu=mali --tiers=specialised"),
    ],
)
def test_an_option_means_the_same_in_both(target, options, flags, tmp_path):
    model = write_model("chain_of_convs", tmp_path)
    compiled = compile_model(model, tmp_path, target, *flags.split())
    assert run_pipeline(model, tmp_path, target, options) == compiled
    assert compile_model(model, tmp_path, target, *flags.split()[:-1]) != compiled


def check_every_level(model, folder, target, options, *flags):
    levels = folder / "levels"
    printing = ["--mlir-print-ir-after-all", "--mlir-print-ir-module-scope"]
    printing += ["--mlir-disable-threading", f"--mlir-print-ir-tree-dir={levels}"]
    whole = run_pipeline(model, folder, target, options, *printing)
    # A pass prints the module after each function. The last time, it has been through all.
    last = {}
    for path in sorted(levels.rglob("*.mlir"), key=lambda path: path.stat().st_mtime_ns):
        last[path.stem.rpartition("_")[2]] = path
    files = last.values()
    assert len(files) > 10
    for path in (*files, folder / "imported.mlir", folder / "lowered.mlir"):
        assert compile_model(path, folder, target, *flags) == whole, path.name
        run("carina-opt", path, "--emit-bytecode", "-o", folder / "saved.mlirbc")
        assert compile_model(folder / "saved.mlirbc", folder, target, *flags) == whole, path.name


@pytest.mark.parametrize(
    ("name", "target", "optimise"),
    [
        ("chain_of_convs", ETHOS_U, "Size"),
        ("fallback", "ethos-u65-512", "Performance"),
        ("squeeze_and_excite", "ethos-u85-1024", "Size"),
    ],
)
def test_an_ethos_u_goes_on_after_every_pass(name, target, optimise, tmp_path):
    model = write_model(name, tmp_path)
    check_every_level(model, tmp_path, target, f"optimise={optimise}", f"--optimise={optimise}")


def test_opencl_goes_on_after_every_pass(tmp_path):
    check_every_level(write_model("chain_of_convs", tmp_path), tmp_path, OPENCL, "")


@pytest.mark.matrix(1, name=["kws", "resnet8", "rnnoise", "wakeword_stateful", "vww"])
def test_a_public_model_goes_on_after_every_pass(name, public_model, tmp_path):
    check_every_level(public_model(name), tmp_path, ETHOS_U, "")


@pytest.fixture
def planned(tmp_path):
    """IR with a plan for a system that is not the default."""
    tosa = tools.import_model(write_model("chain_of_convs", tmp_path), tmp_path)
    passes = [f"--npu-set-target=accelerator={ETHOS_U} memory-mode=Sram_Only"]
    passes += ["--convert-tosa-to-npu", "--npu-pack-passes", "--npu-plan"]
    run("carina-opt", tosa, *passes, "-o", tmp_path / "planned.mlir")
    return tmp_path / "planned.mlir"


def test_a_plan_keeps_its_system(planned, tmp_path):
    compiled = compile_model(planned, tmp_path, ETHOS_U)
    assert "Sram_Only" in run("carina", "report", tmp_path / "compiled").stdout
    lowered = run("carina-opt", planned, "--tosa-to-ethosu-pipeline=from=scheduled").stdout
    run("carina-translate", "--emit-ethosu", "-o", tmp_path / "emitted", stdin=lowered)
    assert (tmp_path / "emitted").read_bytes() == compiled


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target=ethos-u55-256", "scheduled for another target"),
        (f"--target={ETHOS_U} --memory-mode=Shared_Sram", "scheduled for another target"),
        (f"--target={ETHOS_U} --sram-limit=64", "more than the --sram-limit of 64"),
        (f"--target={ETHOS_U} --cpu-tensor-alignment=64", "'npu.tensor_alignment' cannot change"),
        (f"--target={ETHOS_U} --input-shape=1x2x2x3", "--input-shape cannot change IR"),
        (f"--target={ETHOS_U} --explore", "needs IR that has no plan yet"),
        ("--target=opencl", "expected TOSA, but found 'npu."),
    ],
)
def test_what_a_plan_cannot_do_is_refused(flags, cause, planned, tmp_path):
    output = tmp_path / "compiled"
    assert cause in run("carina", "compile", planned, *flags.split(), "-o", output, status=1).stderr
    assert not output.exists()


def test_an_option_that_comes_too_late_is_named(planned, tmp_path):
    flags = ["--optimise=Size", "--arena-cache-size=64", "--sram-limit=1M", "--no-scale-promotion"]
    output = ["--quiet", "-o", tmp_path / "compiled"]
    messages = run("carina", "compile", planned, f"--target={ETHOS_U}", *flags, *output).stderr
    assert [flag.partition("=")[0] in messages for flag in flags] == [True, True, False, False]


def test_only_compile_takes_lowered_ir(planned):
    message = run("carina", "run", planned, "--seed=0", status=1).stderr
    assert "found IR of the npu dialect; 'carina compile' finishes that" in message
