"""A PyTorch model through ExecuTorch's Ethos-U flow, with Carina as its compiler.

usage: executorch_to_npu.py [TARGET]
"""

import sys
from pathlib import Path

import torch
from executorch.backends.arm.ethosu import EthosUCompileSpec, EthosUPartitioner
from executorch.backends.arm.quantizer import EthosUQuantizer, get_symmetric_quantization_config
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from torch import nn
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

import carina.vela

carina.vela.use_in_executorch()


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU())
        self.block = nn.Sequential(
            nn.Conv2d(16, 48, 1),
            nn.ReLU6(),
            nn.Conv2d(48, 48, 3, padding=1, groups=48),
            nn.Hardswish(),
            nn.Conv2d(48, 16, 1),
        )
        self.head = nn.Sequential(
            nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10)
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = self.stem(image)
        return self.head(x + self.block(x))


torch.manual_seed(0)
inputs = (torch.randn(1, 3, 32, 32),)
spec = EthosUCompileSpec(sys.argv[1] if sys.argv[1:] else "ethos-u55-128")
spec.dump_intermediate_artifacts_to("intermediates")

quantizer = EthosUQuantizer(spec)
quantizer.set_global(get_symmetric_quantization_config())
# ExecuTorch cannot lower the module that checks the guards.
exported = torch.export.export(Network().eval(), inputs).module(check_guards=False)
observed = prepare_pt2e(exported, quantizer)
observed(*inputs)

program = to_edge_transform_and_lower(
    torch.export.export(convert_pt2e(observed), inputs),
    partitioner=[EthosUPartitioner(spec)],
    compile_config=EdgeCompileConfig(_check_ir_validity=False),
).to_executorch()
Path("model.pte").write_bytes(program.buffer)
print("Wrote model.pte")
