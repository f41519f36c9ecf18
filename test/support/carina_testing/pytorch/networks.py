"""Pretrained networks from Hugging Face, each with its inputs."""

from collections.abc import Callable
from typing import Any

import timm
import torch
import transformers
from torch import nn

Example = tuple[nn.Module, tuple[torch.Tensor, ...]]
CACHE_LENGTH = 32


class HiddenStates(nn.Module):  # type: ignore[misc]
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(*inputs).last_hidden_state


class DecodingStep(nn.Module):  # type: ignore[misc]
    """Neither exporter writes variables, so the cache is a list of inputs and of outputs."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, token: torch.Tensor, position: torch.Tensor, *stored: torch.Tensor) -> Any:
        # torch-mlir cannot lower a static cache's update, so the newest entries slide in.
        cache = transformers.DynamicCache(list(zip(stored[::2], stored[1::2], strict=True)))
        is_filled = torch.arange(CACHE_LENGTH + 1) >= CACHE_LENGTH - position
        logits = self.model(
            input_ids=token,
            position_ids=position[None],
            attention_mask=torch.where(is_filled, 0.0, -torch.inf)[None, None, None],
            cache=cache,
            use_cache=True,
        ).logits
        parts = (part for layer in cache.layers for part in (layer.keys, layer.values))
        return logits, *(part[:, :, 1:] for part in parts)


def resnet18() -> Example:
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return model, (torch.randn(1, 3, 224, 224),)


def vit_tiny() -> Example:
    name = "hf_hub:timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"
    return timm.create_model(name, pretrained=True), (torch.randn(1, 3, 224, 224),)


def minilm(tokens: int = 32) -> Example:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    text = tokenize(
        "Nobody edits a model to suit a compiler.",
        padding="max_length",
        max_length=tokens,
        return_tensors="pt",
    )
    model = HiddenStates(transformers.AutoModel.from_pretrained(name))
    return model, (text.input_ids, text.attention_mask)


def dinov2() -> Example:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    return HiddenStates(model), (torch.randn(1, 3, 224, 224),)


def whisper() -> Example:
    model = transformers.AutoModel.from_pretrained("openai/whisper-tiny")
    return HiddenStates(model.encoder), (torch.randn(1, 80, 3000) / 2,)


def distilgpt2() -> Example:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    cache = [torch.zeros(1, 12, CACHE_LENGTH, 64) for _ in range(2 * model.config.n_layer)]
    return DecodingStep(model), (torch.tensor([[7454]]), torch.tensor([0]), *cache)


def generate(step: DecodingStep, first: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """21 tokens, and the logits of the last 20, computed at once and without a cache."""
    tokens = first
    for _ in range(20):
        logits = step.model(input_ids=tokens, use_cache=False).logits
        tokens = torch.cat([tokens, logits[:, -1:].argmax(-1)], 1)
    return tokens[0], logits[0]


NETWORKS: dict[str, Callable[[], Example]] = {
    make.__name__: make for make in (resnet18, minilm, dinov2, whisper, distilgpt2)
}
