"""Forms of common layers that give the same values, and that TensorRT has faster kernels for."""

from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from torch.nn import functional

# Tensor cores read rows of a multiple of this many FP16 values fastest.
ALIGNMENT = 8


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """The queries are scaled already."""
    return (query @ key.transpose(-2, -1)).softmax(-1) @ value


def plain_attention() -> AbstractContextManager[Any]:
    """The exporter's own form reshapes, transposes and scales the keys, which costs copies."""
    usual = functional.scaled_dot_product_attention

    def plain(
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        *,
        scale: float | None = None,
        **rest: Any,
    ) -> torch.Tensor:
        # PyTorch gives 0 for a query whose keys are all masked, where a softmax gives NaN.
        if attn_mask is not None or dropout_p or is_causal or any(rest.values()):
            return usual(query, key, value, attn_mask, dropout_p, is_causal, scale=scale, **rest)
        return attend(query * (query.shape[-1] ** -0.5 if scale is None else scale), key, value)

    return mock.patch.object(functional, "scaled_dot_product_attention", plain)


class PatchProduct(torch.nn.Module):  # type: ignore[misc]
    """Replaces a convolution whose stride is its kernel's side. Over three channels, that takes
    ten times as long as this product."""

    def __init__(self, convolution: torch.nn.Conv2d) -> None:
        super().__init__()
        self.side, self.bias = convolution.stride[0], convolution.bias
        rows = convolution.weight.detach().flatten(1)
        self.padding = (0, -rows.shape[1] % ALIGNMENT)
        self.weight = torch.nn.Parameter(functional.pad(rows, self.padding))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        batch, channels, height, width = pixels.shape
        side, rows, columns = self.side, height // self.side, width // self.side
        whole = pixels.narrow(2, 0, rows * side).narrow(3, 0, columns * side)
        patches = whole.reshape(batch, channels, rows, side, columns, side)
        patches = functional.pad(patches.permute(0, 2, 4, 1, 3, 5).flatten(3), self.padding)
        return functional.linear(patches, self.weight, self.bias).permute(0, 3, 1, 2)


class FoldedStem(torch.nn.Module):  # type: ignore[misc]
    """Replaces ResNet's first convolution, of 7x7 at a stride of 2, on a picture with even sides.
    Over three channels that takes twice as long as this one over 2x2 pixels folded into twelve."""

    def __init__(self, convolution: torch.nn.Conv2d) -> None:
        super().__init__()
        even = functional.pad(convolution.weight.detach(), (1, 0, 1, 0))
        self.weight, self.bias = torch.nn.Parameter(self.folded(even)), convolution.bias

    @staticmethod
    def folded(planes: torch.Tensor) -> torch.Tensor:
        cells = planes.unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
        return cells.permute(0, 1, 3, 5, 2, 4).flatten(1, 3)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        padded = functional.pad(self.folded(pixels), (2, 1, 2, 1))
        return functional.conv2d(padded, self.weight, self.bias)
