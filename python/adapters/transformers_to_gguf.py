"""Writes a transformers model of Llama's architecture as GGUF, without PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from adapters.protocol import Array, BadInputError, CannotError, Request, Result

ELSEWHERE = "convert it with llama.cpp's convert_hf_to_gguf.py, and name the .gguf file"
OF_PROJECTOR = ("model.vision_model.", "model.connector.")
# llama.cpp knows each way of splitting text by a name.
SPLITTERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise BadInputError(f"cannot read {file}: {error}") from error


def rope_base(config: dict[str, Any]) -> float:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise CannotError(f"its positions are scaled; {ELSEWHERE}")
    return float(rope.get("rope_theta", config.get("rope_theta", 10000)))


def add_dimensions(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_width = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_width)
    writer.add_value_length(head_width)
    writer.add_rope_dimension_count(head_width)
    writer.add_rope_freq_base(rope_base(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def splitter_name(tokenizer: dict[str, Any]) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    name = SPLITTERS.get(tuple(step.get("type") for step in steps))
    is_usual = all(
        step.get("individual_digits", True)
        and step.get("use_regex", True)
        and not step.get("add_prefix_space")
        for step in steps
    )
    if not name or not is_usual or tokenizer["normalizer"] or tokenizer["model"]["type"] != "BPE":
        raise CannotError(f"its tokenizer is neither SmolLM's nor GPT-2's; {ELSEWHERE}")
    return name


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter_name(tokenizer))
    kind = gguf.TokenType
    tokens = [(f"[PAD{number}]", kind.UNUSED) for number in range(config["vocab_size"])]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text, kind.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            kind.CONTROL if added["special"] else kind.USER_DEFINED,
        )
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([token_kind for _, token_kind in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def read_tensor(stored: Any) -> Array:
    if stored.dtype not in ("F32", "F16", "BF16"):
        raise CannotError(f"it holds weights in {stored.dtype}; {ELSEWHERE}")
    rows = stored.mmap_bytes().reshape(*stored.shape[:-1], -1)
    return np.asarray(gguf.dequantize(rows, gguf.GGMLQuantizationType[stored.dtype]))


def interleave(weights: Array, heads: int) -> Array:
    """transformers rotates a head's two halves into each other, and llama.cpp its neighbours."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def stored_tensors(folder: Path) -> Iterator[tuple[str, Any]]:
    files = sorted(folder.glob("*.safetensors"))
    if not files:
        raise CannotError(f"its weights are not in .safetensors files; {ELSEWHERE}")
    for file in files:
        with gguf.utility.SafetensorsLocal(file) as tensors:
            yield from tensors.items()


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], wanted: str) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = config["num_attention_heads"]
    rotated = {"attn_q": heads, "attn_k": config.get("num_key_value_heads") or heads}
    for own_name, stored in stored_tensors(folder):
        if own_name.endswith(".inv_freq") or own_name.startswith(OF_PROJECTOR):
            continue
        name = names.get_name(
            own_name.replace("text_model.", ""), try_suffixes=(".weight", ".bias")
        )
        if name is None:
            raise CannotError(f"Llama has no {own_name}; {ELSEWHERE}")
        values = read_tensor(stored)
        if count := rotated.get(name.split(".")[-2]):
            values = interleave(values, count)
        kind = gguf.GGMLQuantizationType[wanted.upper() if values.ndim > 1 else "F32"]
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)


def write(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def convert(request: Request) -> Result:
    folder = Path(request.input)
    config = read_json(folder / "config.json")
    if config.get("model_type") in ("idefics3", "smolvlm"):
        # transformers leaves out of a configuration what has its default.
        usual = {"num_hidden_layers": 32, "num_attention_heads": 32, "rms_norm_eps": 1e-6}
        config = usual | config["text_config"]
    if config.get("model_type") != "llama" or config.get("hidden_act", "silu") != "silu":
        raise CannotError(
            f"it is a {config.get('model_type')} model, not a plain Llama; {ELSEWHERE}"
        )
    wanted = request.parameters["weight_type"]
    writer = gguf.GGUFWriter(request.output, "llama")
    writer.add_file_type(
        gguf.LlamaFileType["ALL_F32" if wanted == "f32" else f"MOSTLY_{wanted.upper()}"]
    )
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_dimensions(writer, config)
    add_tokenizer(writer, folder, config)
    add_weights(writer, folder, config, wanted)
    write(writer)
    return Result()
