"""SAM 2.1, from transformers' port: an image encoder, a decoder, and two graphs for tracking."""

from typing import Any

import torch
from adapters.protocol import BadInputError
from adapters.torch_model import Flat, Model
from transformers import (
    Sam2HieraDetConfig,
    Sam2VideoConfig,
    Sam2VideoMaskDecoderConfig,
    Sam2VideoModel,
    Sam2VisionConfig,
)

from families import Build, sam2_memory, sam_parts
from families.parts import choose, declare, pretrained_in_part
from families.sam_parts import PATCH, STAND_IN_WIDTH


def hiera(width: int, heads: int, blocks: list[int], wide: list[int]) -> dict[str, Any]:
    """Width and heads double with each stage. The `wide` blocks attend to the whole image."""
    return {
        "hidden_size": width,
        "embed_dim_per_stage": [width << stage for stage in range(4)],
        "num_attention_heads_per_stage": [heads << stage for stage in range(4)],
        "blocks_per_stage": blocks,
        "global_attention_blocks": wide,
    }


VARIANTS = {
    "tiny": hiera(96, 1, [1, 2, 7, 2], [5, 7, 9]),
    "small": hiera(96, 1, [1, 2, 11, 2], [7, 10, 13]),
    "base_plus": hiera(112, 2, [2, 3, 16, 3], [12, 16, 20])
    | {"window_positional_embedding_background_size": [14, 14]},
    "large": hiera(144, 2, [2, 6, 36, 4], [23, 33, 43]) | {"window_size_per_stage": [8, 4, 16, 8]},
}
STAND_IN_MEMORY = {
    "memory_attention_hidden_size": STAND_IN_WIDTH,
    "memory_attention_num_layers": 1,
    "memory_attention_feed_forward_hidden_size": 64,
    "memory_encoder_hidden_size": STAND_IN_WIDTH,
    "mask_downsampler_embed_dim": STAND_IN_WIDTH,
    "memory_fuser_num_layers": 1,
    "memory_fuser_embed_dim": STAND_IN_WIDTH,
    "memory_fuser_intermediate_dim": 64,
}
# A folder that was saved for single images has only these.
IMAGE_PARTS = ("vision_encoder.", "prompt_encoder.", "mask_decoder.", "shared_", "no_memory_emb")


def configure(request: Build) -> Any:
    backbone = choose("variant of SAM 2.1", request.variant, VARIANTS)
    side, width, rest = sam_parts.input_side(request), 256, {}
    if request.stand_in:
        backbone, width = hiera(8, 1, [1, 1, 2, 1], [3]), STAND_IN_WIDTH
        decoder = Sam2VideoMaskDecoderConfig(**sam_parts.STAND_IN_DECODER)
        rest = STAND_IN_MEMORY | {"mask_decoder_config": decoder}
    vision = Sam2VisionConfig(
        backbone_config=Sam2HieraDetConfig(image_size=[side, side], **backbone),
        backbone_channel_list=backbone["embed_dim_per_stage"][::-1],
        backbone_feature_sizes=[[side // stride] * 2 for stride in (4, 8, PATCH)],
        fpn_hidden_size=width,
    )
    return Sam2VideoConfig(
        vision_config=vision,
        prompt_encoder_config={"image_size": side, "hidden_size": width},
        image_size=side,
        memory_attention_rope_feat_sizes=[side // PATCH] * 2,
        **rest,
    )


def load(request: Build) -> Any:
    if request.weights is None:
        model = sam_parts.randomized(Sam2VideoModel, configure(request), request.graph == "main")
        sam_parts.centre_on(model.mask_decoder.iou_prediction_head, 1.4)
        sam_parts.centre_on(model.mask_decoder.pred_obj_score_head, 5)
        return model
    model, missing = pretrained_in_part(Sam2VideoModel, request.weights, ("sam2_video", "sam2"))
    if request.graph in ("main", "decoder"):
        missing = [name for name in missing if name.startswith(IMAGE_PARTS)]
    if missing:
        raise BadInputError(
            f"{request.weights} lacks weights for the graph '{request.graph}', such as {missing[0]}"
        )
    return model


class Encoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.vision_encoder = model.vision_encoder
        self.fine, self.middle = model.mask_decoder.conv_s0, model.mask_decoder.conv_s1
        self.register_buffer("no_memory", sam2_memory.no_memory(model))

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, middle, coarse = self.vision_encoder(pixels).fpn_hidden_states
        return self.fine(fine), self.middle(middle), coarse + self.no_memory


class Decoder(sam_parts.Decoder):
    """Also says whether the object is in view, and gives each mask's pointer to it."""

    def __init__(self, model: Any) -> None:
        decoder = model.mask_decoder
        tokens = (decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens)
        labels = model.prompt_encoder.point_embed.weight
        super().__init__(model, labels, torch.cat([token.weight for token in tokens]))
        self.pointer, self.no_pointer = model.object_pointer_proj, model.no_object_pointer

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        fine, middle, coarse, coords, labels, *rest = inputs
        # Every prompt ends with a point that is none.
        coords = torch.cat([coords, torch.zeros_like(coords[:, :1])], 1)
        labels = torch.cat([labels, -torch.ones_like(labels[:, :1])], 1)
        tokens, features = self.attend(coarse, coords, labels, *rest)
        presence = self.mask_decoder.pred_obj_score_head(tokens[:, 0])
        return (
            self.masks(tokens[:, 2:], features, fine, middle),
            self.mask_decoder.iou_prediction_head(tokens[:, 1]),
            presence,
            torch.where(presence[..., None] > 0, self.pointer(tokens[:, 2:]), self.no_pointer),
        )


def encoder_graph(model: Any) -> Model:
    side = model.image_size
    return Model(Flat(Encoder(model)), [declare("pixel_values", 1, 3, side, side, open_axes=1)])


def decoder_graph(model: Any) -> Model:
    decoder = Decoder(model)
    _, width, cells, _ = decoder.positions.shape
    features = [
        declare("high_res_feats_0", 1, width // 8, 4 * cells, 4 * cells),
        declare("high_res_feats_1", 1, width // 4, 2 * cells, 2 * cells),
        declare("image_embed", 1, width, cells, cells),
    ]
    return Model(Flat(decoder), features + decoder.prompt_inputs())


def build(request: Build) -> Model:
    graphs = {
        "main": encoder_graph,
        "decoder": decoder_graph,
        "memory_encoder": sam2_memory.encoder_graph,
        "memory_attention": sam2_memory.attention_graph,
    }
    return choose("graph of SAM 2.1", request.graph, graphs)(load(request))
