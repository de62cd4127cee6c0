"""What SAM 1 and SAM 2 share: their weights, and the graph from prompts to masks."""

import zlib
from typing import Any

import torch
from adapters.protocol import BadInputError
from transformers import initialization

from families import Build
from families.parts import declare

SIDE = 1024
STAND_IN_SIDE = 256
STAND_IN_WIDTH = 128
PATCH = 16
STAND_IN_DECODER = {"hidden_size": STAND_IN_WIDTH, "mlp_dim": 64, "iou_head_hidden_dim": 32}


def input_side(request: Build) -> int:
    if request.input_size is None:
        return STAND_IN_SIDE if request.stand_in else SIDE
    height, width = request.input_size
    if height != width or height % (2 * PATCH):
        raise BadInputError(f"SAM takes squares of a multiple of 32 pixels, not {height}x{width}")
    return height


def fill(name: str, weight: torch.Tensor, layer: torch.nn.Module) -> None:
    generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
    is_bias = name.endswith(".bias")
    if isinstance(layer, torch.nn.LayerNorm):
        weight.fill_(0 if is_bias else 1)
    elif isinstance(layer, torch.nn.Linear | torch.nn.Conv2d) and not is_bias:
        bound = (3 / weight[0].numel()) ** 0.5
        weight.uniform_(-bound, bound, generator=generator)
    else:
        weight.normal_(0, 1 if isinstance(layer, torch.nn.Embedding) else 0.1, generator=generator)


@torch.no_grad()  # type: ignore[untyped-decorator]
def randomized(maker: Any, config: Any, with_encoder: bool) -> Any:
    """Each weight is seeded by its name, so that a graph can leave out the encoder's."""
    with initialization.no_init_weights():
        model = maker(config)
    for path, layer in model.named_modules():
        if with_encoder or not path.startswith("vision_encoder"):
            for name, weight in layer.named_parameters(path, recurse=False):
                fill(name, weight, layer)
    frequencies = model.shared_image_embedding.positional_embedding
    frequencies.normal_(generator=torch.Generator().manual_seed(0))
    model.prompt_encoder.shared_embedding.positional_embedding.copy_(frequencies)
    # Logits as far from 0 as a trained model's, or no mask would count as stable.
    for head in model.mask_decoder.output_hypernetworks_mlps:
        head.proj_out.weight *= 20
    return model.eval()


@torch.no_grad()  # type: ignore[untyped-decorator]
def centre_on(head: Any, value: float) -> None:
    """Keeps what a head with random weights predicts close to a value."""
    head.proj_out.weight *= 0.05
    head.proj_out.bias.fill_(value)


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """Prompts as Meta's export takes them: one image's features, and a batch of labelled points.

    The ports give either the single mask or the three for an ambiguous prompt. This gives all four.
    """

    def __init__(self, model: Any, label_embeddings: torch.Tensor, tokens: torch.Tensor) -> None:
        super().__init__()
        self.prompt_encoder, self.mask_decoder = model.prompt_encoder, model.mask_decoder
        self.side = model.prompt_encoder.input_image_size
        table = torch.cat([model.prompt_encoder.not_a_point_embed.weight, label_embeddings])
        self.register_buffer("labels", table.detach())
        self.register_buffer("tokens", tokens.detach())
        self.register_buffer("positions", model.get_image_wide_positional_embeddings().detach())

    def prompt_inputs(self) -> list[dict[str, Any]]:
        _, width, cells, _ = self.positions.shape
        return [
            declare("point_coords", 2, 2, 2, open_axes=2),
            declare("point_labels", 2, 2, open_axes=2),
            declare("mask_input", 1, 1, 4 * cells, 4 * cells),
            declare("has_mask_input", 1),
            declare("attention_similarity", 1, 1, 1, cells * cells),
            declare("target_embedding", 1, 1, 1, width),
        ]

    def attend(
        self, image: torch.Tensor, *prompts: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The output tokens, and the image's features for each prompt."""
        coords, labels, mask, has_mask, similarity, target = prompts
        encoder, count = self.prompt_encoder, coords.shape[0]
        places = encoder.shared_embedding(((coords + 0.5) / self.side)[:, None])[:, 0]
        points = places * (labels >= 0)[..., None] + self.labels[labels.long() + 1]
        no_mask = encoder.no_mask_embed.weight[..., None, None]
        image = image + has_mask * encoder.mask_embed(mask) + (1 - has_mask) * no_mask
        tokens, cells = self.mask_decoder.transformer(
            point_embeddings=torch.cat([self.tokens.expand(count, -1, -1), points], 1)[:, None],
            image_embeddings=image.expand(count, -1, -1, -1),
            image_positional_embeddings=self.positions,
            attention_similarity=similarity,
            target_embedding=target,
        )
        features = cells[:, 0].transpose(1, 2).unflatten(2, image.shape[2:])
        return tokens[:, 0, : len(self.tokens)], features

    def masks(
        self, tokens: torch.Tensor, features: torch.Tensor, fine: Any = 0, middle: Any = 0
    ) -> torch.Tensor:
        """`fine` and `middle` are SAM 2's features of higher resolution."""
        decoder = self.mask_decoder
        features = decoder.upscale_layer_norm(decoder.upscale_conv1(features) + middle)
        features = decoder.activation(decoder.upscale_conv2(decoder.activation(features)) + fine)
        heads = decoder.output_hypernetworks_mlps
        mixes = torch.stack([head(tokens[:, index]) for index, head in enumerate(heads)], 1)
        return (mixes @ features.flatten(2)).unflatten(2, features.shape[2:])
