"""Lowers transformers for an Ethos-U85 through ExecuTorch, with Carina in Vela's place.

python -m carina_testing.pytorch.ethos_u FOLDER NETWORK

It leaves the program NETWORK.pte, the TOSA that Carina got as NETWORK.tosa, its answer as
NETWORK.npz, and in NETWORK.txt the operators that the program has beside its delegates.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import carina.vela
from carina_testing.pytorch.networks import Example, minilm, vit_tiny


def minilm_on_128_tokens() -> Example:
    model, inputs = minilm(128)
    # The NPU has no int64.
    return model, tuple(x.int() for x in inputs)


NETWORKS = {"vit_tiny": vit_tiny, "minilm": minilm_on_128_tokens}


def lower(example: Example, stem: Path, scratch: Path) -> None:
    model, inputs = example
    spec = EthosUCompileSpec("ethos-u85-256")
    spec.dump_intermediate_artifacts_to(str(scratch))
    quantizer = EthosUQuantizer(spec)
    quantizer.set_global(get_symmetric_quantization_config())
    # ExecuTorch cannot lower the module that checks the guards.
    exported = torch.export.export(model.eval(), inputs).module(check_guards=False)
    observed = prepare_pt2e(exported, quantizer)
    with torch.no_grad():
        observed(*inputs)
    program = to_edge_transform_and_lower(
        torch.export.export(convert_pt2e(observed), inputs),
        partitioner=[EthosUPartitioner(spec)],
        compile_config=EdgeCompileConfig(_check_ir_validity=False),
    ).to_executorch()

    (plan,) = program.executorch_program.execution_plan
    stem.with_suffix(".txt").write_text("".join(f"{op.name}\n" for op in plan.operators))
    shutil.copy(scratch / "out.tosa", stem.with_suffix(".tosa"))
    shutil.copy(scratch / "output/out_vela.npz", stem.with_suffix(".npz"))
    stem.with_suffix(".pte").write_bytes(program.buffer)


def main(folder: str, name: str) -> None:
    carina.vela.use_in_executorch()
    Path(folder).mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        lower(NETWORKS[name](), Path(folder, name), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
