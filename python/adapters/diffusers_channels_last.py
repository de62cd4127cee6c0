"""Keeps the activations of a UNet or a VAE channels-last, from its first convolution to its last.

Each block then costs its convolutions and a few passes over memory, into which the biases, the
time embedding and the activations are folded.
"""

from functools import partial
from typing import Any

import torch
from diffusers import Transformer2DModel
from diffusers.models.resnet import ResnetBlock2D

from adapters.triton_group_norm import add_residual, group_norm


def without_bias(convolution: Any, x: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.conv2d(x, convolution.weight, padding=convolution.padding)


def is_usual_resnet(block: Any) -> bool:
    return (
        isinstance(block, ResnetBlock2D)
        and isinstance(block.nonlinearity, torch.nn.SiLU)
        and (block.time_emb_proj is None or block.time_embedding_norm == "default")
        and block.output_scale_factor == 1
        and not (block.up or block.down or block.skip_time_act)
    )


def resnet(block: Any, x: torch.Tensor, temb: torch.Tensor | None) -> torch.Tensor:
    added, bias = block.conv1.bias, block.conv2.bias
    if block.time_emb_proj is not None:
        added = added + block.time_emb_proj(block.nonlinearity(temb))
    hidden = without_bias(block.conv1, group_norm(block.norm1, x, silu=True))
    hidden = group_norm(block.norm2, hidden, added, silu=True)
    hidden = without_bias(block.conv2, hidden)
    if block.conv_shortcut is not None:
        x, bias = without_bias(block.conv_shortcut, x), bias + block.conv_shortcut.bias
    return add_residual(hidden, bias, x)


def transformer(
    model: Any, x: torch.Tensor, encoder_hidden_states: torch.Tensor, **_: Any
) -> tuple[torch.Tensor]:
    """A channels-last picture already is a sequence of tokens."""
    pixels = x.permute(0, 2, 3, 1)
    tokens = model.proj_in(model.norm(x).permute(0, 2, 3, 1).flatten(1, 2))
    for block in model.transformer_blocks:
        tokens = block(tokens, encoder_hidden_states=encoder_hidden_states)
    return ((model.proj_out(tokens).view(pixels.shape) + pixels).permute(0, 3, 1, 2),)


def rewrite(part: torch.nn.Module) -> None:
    for module in part.modules():
        if isinstance(module, torch.nn.Conv2d):
            weight = module.weight.to(memory_format=torch.channels_last)
            module.weight = torch.nn.Parameter(weight, requires_grad=False)
        elif isinstance(module, torch.nn.GroupNorm):
            vars(module)["forward"] = partial(group_norm, module)
        elif is_usual_resnet(module):
            vars(module)["forward"] = partial(resnet, module)
        elif isinstance(module, Transformer2DModel) and module.use_linear_projection:
            vars(module)["forward"] = partial(transformer, module)
