"""Segment Anything, from transformers' port: an image encoder and the graph `decoder`."""

from typing import Any

import torch
from adapters.torch_gpu_forms import PatchProduct, attend
from adapters.torch_model import Flat, Model
from torch.nn.functional import pad
from transformers import SamConfig, SamModel

from families import Build, sam_parts
from families.parts import choose, declare, pretrained
from families.sam_parts import STAND_IN_WIDTH

# Width, layers and heads. The last layer of each quarter attends to the whole image.
VARIANTS = {"base": (768, 12, 12), "large": (1024, 24, 16), "huge": (1280, 32, 16)}


def configure(request: Build) -> Any:
    width, layers, heads = choose("variant of SAM", request.variant, VARIANTS)
    wide = [quarter * layers // 4 - 1 for quarter in (1, 2, 3, 4)]
    prompts = {"image_size": sam_parts.input_side(request)}
    vision, decoder = dict(prompts), {}
    if request.stand_in:
        width, layers, heads, wide = 32, 2, 2, [1]
        vision |= {"output_channels": STAND_IN_WIDTH, "num_pos_feats": STAND_IN_WIDTH // 2}
        prompts["hidden_size"] = STAND_IN_WIDTH
        decoder = sam_parts.STAND_IN_DECODER
    depth = {"num_hidden_layers": layers, "global_attn_indexes": wide}
    return SamConfig(
        vision_config=vision | depth | {"hidden_size": width, "num_attention_heads": heads},
        prompt_encoder_config=prompts,
        mask_decoder_config=dict(decoder),
    )


def load(request: Build) -> Any:
    if request.weights is None:
        model = sam_parts.randomized(SamModel, configure(request), request.graph == "main")
        sam_parts.centre_on(model.mask_decoder.iou_prediction_head, 0.88)
        return model
    return pretrained(SamModel, request.weights, ("sam",))


class Decoder(sam_parts.Decoder):
    def __init__(self, model: Any) -> None:
        labels = torch.cat([entry.weight for entry in model.prompt_encoder.point_embed])
        decoder = model.mask_decoder
        tokens = torch.cat([decoder.iou_token.weight, decoder.mask_tokens.weight])
        super().__init__(model, labels, tokens)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, features = self.attend(*inputs)
        scores = self.mask_decoder.iou_prediction_head(tokens[:, 0])
        return self.masks(tokens[:, 1:], features), scores


class UnbiasedAttention(torch.nn.Module):  # type: ignore[misc]
    """The encoder's attention, with its relative positions inside the product of queries and keys.

    The port adds them to the scores, as a bias of 200 million values in a layer that attends to the
    whole image. Here a query also holds its bias for each row and each column, and a key marks its
    own row and column.
    """

    def __init__(self, port: Any) -> None:
        super().__init__()
        self.qkv, self.proj = port.qkv, port.proj
        self.heads, self.scale = port.num_attention_heads, port.scale
        side, width = (len(port.rel_pos_h) + 1) // 2, port.rel_pos_h.shape[1]
        self.register_buffer("rows", port.get_rel_pos(side, side, port.rel_pos_h).detach())
        self.register_buffer("columns", port.get_rel_pos(side, side, port.rel_pos_w).detach())
        # TensorRT fuses attention only if queries and values have the same, round width.
        self.padding = (0, -(width + 2 * side) % 32)
        lines = torch.eye(side)
        marks = torch.cat([lines.repeat_interleave(side, 0), lines.repeat(side, 1)], 1)
        self.register_buffer("marks", pad(marks, self.padding))

    def forward(self, hidden_states: torch.Tensor, **_: Any) -> tuple[torch.Tensor, None]:
        grid = hidden_states.shape[1:3]
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in self.qkv(hidden_states.flatten(1, 2)).chunk(3, 2)
        )
        width, cells = query.shape[3], query.flatten(0, 1).unflatten(1, grid)
        biases = [
            torch.einsum(formula, cells, table).reshape(*query.shape[:3], -1)
            for formula, table in (("bhwc,hkc->bhwk", self.rows), ("bhwc,wkc->bhwk", self.columns))
        ]
        query = pad(torch.cat([query * self.scale, *biases], 3), self.padding)
        key = torch.cat([key, self.marks.expand(*key.shape[:2], -1, -1)], 3)
        result = attend(query, key, pad(value, (0, self.marks.shape[1])))[..., :width]
        return self.proj(result.transpose(1, 2).flatten(2).unflatten(1, grid)), None


def encoder_graph(model: Any) -> Model:
    side = model.config.vision_config.image_size
    pixels = declare("pixel_values", 1, 3, side, side, open_axes=1)
    encoder = model.vision_encoder

    def suit_gpu() -> None:
        encoder.patch_embed.projection = PatchProduct(encoder.patch_embed.projection)
        for layer in encoder.layers if encoder.config.use_rel_pos else ():
            layer.attn = UnbiasedAttention(layer.attn)

    return Model(Flat(encoder), [pixels], suit_gpu)


def decoder_graph(model: Any) -> Model:
    decoder = Decoder(model)
    image = declare("image_embeddings", *decoder.positions.shape)
    return Model(Flat(decoder), [image, *decoder.prompt_inputs()])


def build(request: Build) -> Model:
    graphs = {"main": encoder_graph, "decoder": decoder_graph}
    return choose("graph of SAM", request.graph, graphs)(load(request))
