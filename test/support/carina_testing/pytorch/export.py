"""Exports models with the exporters' defaults, and records what PyTorch computes.

python -m carina_testing.pytorch.export FOLDER torch-mlir|litert-torch layers|NETWORK...

A model that its exporter refuses leaves NAME.mlirbc.refused or NAME.tflite.refused.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

Inputs = tuple[torch.Tensor, ...]


def through_torch_mlir(model: nn.Module, inputs: Inputs, path: Path) -> None:
    from torch_mlir import fx

    # It finds no buffer that a checkpoint would leave out.
    for part in model.modules():
        part._non_persistent_buffers_set.clear()
    module = fx.export_and_import(model, *inputs, output_type="tosa")
    with path.open("wb") as file:
        module.operation.write_bytecode(file)


def through_litert_torch(model: nn.Module, inputs: Inputs, path: Path) -> None:
    import litert_torch

    litert_torch.convert(model, inputs).export(str(path))


EXPORTERS = {
    "torch-mlir": (through_torch_mlir, ".mlirbc"),
    "litert-torch": (through_litert_torch, ".tflite"),
}


def export(exporter: str, stem: Path, model: nn.Module, inputs: Inputs) -> None:
    write, suffix = EXPORTERS[exporter]
    path, refusal = stem.with_suffix(suffix), stem.with_suffix(f"{suffix}.refused")
    if path.exists() or refusal.exists():
        return
    with torch.no_grad():
        arrays = {f"input_{index}": value for index, value in enumerate(inputs)}
        if stem.name == "distilgpt2":
            from carina_testing.pytorch.networks import generate

            arrays["tokens"], arrays["output"] = generate(model, inputs[0])
        else:
            arrays["output"] = model(*inputs)
    np.savez(stem.with_suffix(".npz"), **arrays)
    try:
        write(model, inputs, path)
    except Exception as error:
        refusal.write_text(str(error))


def main(folder: str, exporter: str, *names: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        if name == "layers":
            from carina_testing.pytorch.layers import list_layers

            for layer, (model, x) in list_layers().items():
                export(exporter, Path(folder, layer), model, (x,))
        else:
            from carina_testing.pytorch.networks import NETWORKS

            torch.manual_seed(0)
            model, inputs = NETWORKS[name]()
            export(exporter, Path(folder, name), model.eval(), inputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
