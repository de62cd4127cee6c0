"""DINOv2 under a DPT head: Meta's metric models, and Depth Anything V2."""

import math
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from adapters.protocol import BadInputError
from adapters.torch_gpu_forms import PatchProduct
from adapters.torch_model import Flat, Model, pretrained
from transformers.models.depth_anything import modeling_depth_anything

from families import Build

PATCH = 14


@dataclass(frozen=True)
class Backbone:
    width: int
    heads: int
    # The layers that feed the head. The last is the backbone's last.
    taps: tuple[int, ...]
    necks: tuple[int, ...]
    # Of Depth Anything's head.
    fusion_width: int


BACKBONES = {
    "small": Backbone(384, 6, (3, 6, 9, 12), (48, 96, 192, 384), 64),
    "base": Backbone(768, 12, (3, 6, 9, 12), (96, 192, 384, 768), 128),
    "large": Backbone(1024, 16, (5, 12, 18, 24), (128, 256, 512, 1024), 256),
    "giant": Backbone(1536, 24, (10, 20, 30, 40), (192, 384, 768, 1536), 384),
}
STAND_IN = Backbone(32, 2, (1, 2, 3, 4), (8, 8, 16, 16), 8)


def configure(variant: str, stand_in: bool) -> Any:
    head, _, name = variant.partition("-")
    if head not in ("dinov2", "anything") or name not in BACKBONES:
        raise BadInputError(f"depth has dinov2- and anything-{', '.join(BACKBONES)}, not {variant}")
    size = STAND_IN if stand_in else BACKBONES[name]
    backbone = transformers.Dinov2Config(
        image_size=518,
        patch_size=PATCH,
        hidden_size=size.width,
        num_attention_heads=size.heads,
        num_hidden_layers=size.taps[-1],
        out_indices=list(size.taps),
        use_swiglu_ffn=name == "giant",
        apply_layernorm=head == "anything",
        reshape_hidden_states=False,
    )
    if head == "dinov2":
        return transformers.DPTConfig(
            backbone_config=backbone,
            neck_hidden_sizes=list(size.necks),
            fusion_hidden_size=size.fusion_width if stand_in else 256,
            use_bias_in_fusion_residual=False,
            # transformers makes it 256 wide, whatever the rest is.
            add_projection=not stand_in,
        )
    wider = size is BACKBONES["large"]
    return transformers.DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=size.width,
        neck_hidden_sizes=[256, 512, 1024, 1024] if wider else list(size.necks),
        fusion_hidden_size=size.fusion_width,
    )


def with_random_weights(variant: str, stand_in: bool) -> Any:
    module = transformers.AutoModelForDepthEstimation.from_config(configure(variant, stand_in))
    # The usual small weights fade to nothing in the head, whose last ReLU would then give only 0.
    layers = [
        layer
        for layer in (*module.neck.modules(), *module.head.modules())
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d)
    ]
    for layer in layers:
        torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    layers[-1].weight.data.abs_()
    return module


def always_resize_positions(embeddings: Any) -> None:
    """transformers skips this at the trained size, and an export would then take no other."""

    def resized(tokens: torch.Tensor, height: int, width: int) -> torch.Tensor:
        first, cells = embeddings.position_embeddings[:, :1], embeddings.position_embeddings[:, 1:]
        grid = cells.transpose(1, 2).unflatten(2, (math.isqrt(cells.shape[1]), -1)).float()
        size = (height // PATCH, width // PATCH)
        grid = torch.nn.functional.interpolate(grid, size, mode="bicubic")
        return torch.cat([first, grid.flatten(2).transpose(1, 2).to(first.dtype)], 1)

    embeddings.interpolate_pos_encoding = resized


def build(request: Build) -> Model:
    if request.weights is None:
        module = with_random_weights(request.variant, request.stand_in)
    else:
        maker = transformers.AutoModelForDepthEstimation
        module = pretrained(maker, request.weights, trust_remote_code=False)
    if request.input_size and any(side % PATCH for side in request.input_size):
        raise BadInputError(f"DINOv2's input_size is a multiple of {PATCH}")
    # Its head calls int() on the map's sides, which would fix them at the example's in an export.
    modeling_depth_anything.int = torch.sym_int
    for part in () if request.input_size else module.modules():
        if type(part).__name__ == "Dinov2Embeddings":
            always_resize_positions(part)
    pixels = {
        "name": "pixel_values",
        "type": "float32",
        "shape": [-1, 3, *(request.input_size or (-1, -1))],
        "example_shape": [1, 3, *(request.input_size or (518, 518))],
    }

    def suit_gpu() -> None:
        for part in list(module.modules()):
            if type(part).__name__ == "Dinov2PatchEmbeddings":
                part.projection = PatchProduct(part.projection)

    return Model(Flat(module, ["pixel_values"]), [pixels], suit_gpu)
