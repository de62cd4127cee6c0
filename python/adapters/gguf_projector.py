"""Writes the picture encoder of SmolVLM, or of another Idefics3 model, as llama.cpp's projector."""

from pathlib import Path

import gguf

from adapters.protocol import CannotError, Request, Result
from adapters.transformers_to_gguf import (
    ELSEWHERE,
    OF_PROJECTOR,
    read_json,
    read_tensor,
    stored_tensors,
    write,
)


def convert(request: Request) -> Result:
    folder = Path(request.input)
    config = read_json(folder / "config.json")
    processor = read_json(folder / "preprocessor_config.json")
    # transformers leaves out of a configuration what has its default.
    usual = {"hidden_size": 1152, "intermediate_size": 3072, "num_attention_heads": 16}
    vision = usual | {"num_hidden_layers": 12, "layer_norm_eps": 1e-6} | config["vision_config"]
    writer = gguf.GGUFWriter(request.output, "clip")
    writer.add_type(gguf.GGUFType.MMPROJ)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config.get("scale_factor", 2))
    writer.add_vision_image_size(vision["image_size"])
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(vision["hidden_size"])
    writer.add_vision_feed_forward_length(vision["intermediate_size"])
    writer.add_vision_block_count(vision["num_hidden_layers"])
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_attention_layernorm_eps(vision["layer_norm_eps"])
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean(processor["image_mean"])
    writer.add_vision_image_std(processor["image_std"])
    writer.add_vision_preproc_image_size(processor["size"]["longest_edge"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, vision["num_hidden_layers"])
    for own_name, stored in stored_tensors(folder):
        if not own_name.startswith(OF_PROJECTOR):
            continue
        name = names.get_name(own_name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise CannotError(f"Idefics3 has no {own_name}; {ELSEWHERE}")
        values = read_tensor(stored)
        is_matrix = values.ndim > 1 and ".embeddings." not in own_name
        writer.add_tensor(name, values.astype("float16" if is_matrix else "float32"))
    write(writer)
    return Result()
