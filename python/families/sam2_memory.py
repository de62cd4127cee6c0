"""The graphs with which SAM 2 remembers an object. The task keeps what they give."""

from typing import Any

import torch
from adapters.protocol import BadInputError
from adapters.torch_model import Flat, Model
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe

from families.parts import declare
from families.sam_parts import PATCH

# How many of each the task keeps, with those of the prompted frame.
MEMORIES = 7
POINTERS = 16


def no_memory(model: Any) -> torch.Tensor:
    """The encoder's graph adds this for single images, so tracking takes it off again."""
    return model.no_memory_embedding.detach().view(1, -1, 1, 1)


def image_input(model: Any) -> dict[str, Any]:
    cells = model.image_size // PATCH
    return declare("image_embed", 1, model.hidden_dim, cells, cells)


def as_sequence(features: torch.Tensor) -> torch.Tensor:
    """Cells, batch, channels."""
    return features.flatten(2).permute(2, 0, 1)


class MemoryEncoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.config, self.encoder = model.config, model.memory_encoder
        self.hidden = model.occlusion_spatial_embedding_parameter
        self.register_buffer("no_memory", no_memory(model))

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        image, logits, is_prompted, is_present = inputs
        config = self.config
        logits = torch.nn.functional.interpolate(logits, scale_factor=4, mode="bilinear")
        mask = torch.where(is_prompted > 0, (logits > 0).to(logits.dtype), logits.sigmoid())
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        memory = self.encoder(image - self.no_memory, mask)[0].flatten(2).transpose(1, 2)
        return memory + (1 - is_present) * self.hidden


class MemoryAttention(torch.nn.Module):  # type: ignore[misc]
    """Ages are in frames. The memory of the prompted frame has the age 0."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.attention = model.memory_attention
        self.pointer_time = model.temporal_positional_encoding_projection_layer
        grid = (torch.Size(image_input(model)["shape"]), "cpu", torch.float32)
        image_places = model.vision_encoder.neck.position_encoding(*grid)
        memory_places = model.memory_encoder.position_encoding(*grid)
        self.register_buffer("no_memory", no_memory(model))
        self.register_buffer("image_places", as_sequence(image_places))
        self.register_buffer("memory_places", as_sequence(memory_places)[:, 0])
        # The port's table starts at the age 1, and ends with the prompted frame.
        times = model.memory_temporal_positional_encoding.detach()[:, 0].roll(1, 0)
        self.register_buffer("memory_times", times)

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        image, memories, memory_ages, pointers, pointer_ages = inputs
        narrow, width = memories.shape[2], pointers.shape[1]
        # A pointer is wider than a memory's cell, and so makes several tokens.
        pieces = pointers.reshape(-1, narrow)
        times = self.pointer_time(get_1d_sine_pe(pointer_ages / (POINTERS - 1), width))
        places = self.memory_places + self.memory_times[memory_ages.long()]
        places = torch.cat(
            [places.flatten(0, 1), times.repeat(1, width // narrow).view(-1, narrow)]
        )
        result = self.attention(
            as_sequence(image - self.no_memory),
            torch.cat([memories.flatten(0, 1), pieces])[:, None],
            self.image_places,
            places[:, None],
            pieces.shape[0],
        )
        return result[0].transpose(1, 2).reshape(image.shape)


def check_is_2_1(config: Any) -> None:
    if (
        (config.num_maskmem, config.max_object_pointers_in_encoder) != (MEMORIES, POINTERS)
        or not config.enable_occlusion_spatial_embedding
        or not config.enable_temporal_pos_encoding_for_object_pointers
    ):
        raise BadInputError("tracking needs SAM 2.1's kind of memory, and this model has another")


def encoder_graph(model: Any) -> Model:
    check_is_2_1(model.config)
    side = model.image_size // 4
    mask = declare("mask_logits", 1, 1, side, side)
    inputs = [image_input(model), mask, declare("is_prompted", 1), declare("is_present", 1)]
    return Model(Flat(MemoryEncoder(model)), inputs)


def attention_graph(model: Any) -> Model:
    check_is_2_1(model.config)
    inputs = [
        image_input(model),
        declare("memories", 2, (model.image_size // PATCH) ** 2, model.mem_dim, open_axes=1),
        declare("memory_ages", 2, open_axes=1),
        declare("pointers", 3, model.hidden_dim, open_axes=1),
        declare("pointer_ages", 3, open_axes=1),
    ]
    return Model(Flat(MemoryAttention(model)), inputs)
