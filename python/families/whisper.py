"""Whisper, from transformers' modules: an encoder, and the graph `decoder`, which makes one step.

Optimum's export needs an older transformers. Its decoder also gives the whole cache anew, one
longer each time, so no CUDA graph could hold it. This one gives only the new keys and values.
"""

from typing import Any

import torch
from adapters.protocol import CannotError
from adapters.torch_gpu_forms import attend
from adapters.torch_model import Flat, Model
from transformers import WhisperForConditionalGeneration

from families import Build
from families.parts import choose, declare, pretrained

# A step offers this many tokens for each beam. src/tasks/speech_to_text says how many it needs.
CANDIDATES = 9
POSITIONS = 448
# This stands for the logarithm of 0, and FP16 can hold the sum of several.
NEVER = -1e4


def by_heads(rows: torch.Tensor, attention: Any) -> torch.Tensor:
    return rows.unflatten(-1, (attention.num_heads, -1)).transpose(-3, -2)


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """Gives the keys and the values of each decoder layer's attention to the audio."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.model.encoder
        self.readers = torch.nn.ModuleList(one.encoder_attn for one in model.model.decoder.layers)

    def forward(self, features: torch.Tensor) -> list[torch.Tensor]:
        audio = self.encoder(features).last_hidden_state
        outputs = []
        for reader in self.readers:
            outputs.append(by_heads(reader.k_proj(audio), reader).transpose(2, 3))
            outputs.append(by_heads(reader.v_proj(audio), reader))
        return outputs


class StepLayer(torch.nn.Module):  # type: ignore[misc]
    """A decoder layer that reads its cache where it lies, and does not join the new keys to it."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer, own, other = layer, layer.self_attn, layer.encoder_attn
        self.qkv = torch.nn.Linear(own.embed_dim, 3 * own.embed_dim)
        for query in (own, other):
            query.q_proj.weight.data *= query.scaling
            query.q_proj.bias.data *= query.scaling
        self.qkv.weight.data = torch.cat([own.q_proj.weight, own.k_proj.weight, own.v_proj.weight])
        no_bias = torch.zeros(own.embed_dim)
        self.qkv.bias.data = torch.cat([own.q_proj.bias, no_bias, own.v_proj.bias])

    def forward(
        self, rows: torch.Tensor, mask: torch.Tensor, *kept: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        keys, values, audio_keys, audio_values = kept
        layer, own, other = self.layer, self.layer.self_attn, self.layer.encoder_attn
        new = self.qkv(layer.self_attn_layer_norm(rows)).split(own.embed_dim, 1)
        query, key, value = (by_heads(part, own) for part in new)
        scores = torch.cat([query @ keys.permute(1, 2, 0), query @ key.transpose(1, 2)], 2)
        earlier, latest = (scores + mask).softmax(2).split([keys.shape[0], rows.shape[0]], 2)
        seen = earlier @ values.transpose(0, 1) + latest @ value
        rows = rows + own.out_proj(seen.transpose(0, 1).flatten(1))

        query = by_heads(other.q_proj(layer.encoder_attn_layer_norm(rows))[None], other)
        heard = attend(query, audio_keys.transpose(2, 3), audio_values)
        rows = rows + other.out_proj(heard.transpose(1, 2).reshape(-1, other.embed_dim))
        rows = rows + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(rows))))
        return rows, new[1], new[2]


def token_bans(config: Any) -> torch.Tensor:
    """Returns what each rule adds to the scores of the tokens before the first timestamp. The rows
    are in the order of `TextRule` in src/tasks/speech_to_text/whisper_tokens.h."""
    bans = torch.zeros(6, config.no_timestamps_token_id + 1)
    language, first, _, _, after_timestamp, first_timed = bans
    language += NEVER
    language[list((getattr(config, "lang_to_id", None) or {}).values())] = 0
    bans[1:, [token for token in config.suppress_tokens or [] if token < bans.shape[1]]] = NEVER
    first[config.begin_suppress_tokens or []] = NEVER
    bans[3:, config.no_timestamps_token_id] = NEVER
    after_timestamp[: config.eos_token_id] = NEVER
    first_timed[:] = NEVER
    return bans


class Step(torch.nn.Module):  # type: ignore[misc]
    """Takes some rows, each of which is a token of the prompt or the latest token of a beam.

    A row sees the slots of the cache that are `visible` to it, and the rows at earlier positions.
    So beams share one cache, and nothing is moved when they change places.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        decoder = model.model.decoder
        self.embed_tokens, self.proj_out = decoder.embed_tokens, model.proj_out
        self.places, self.layer_norm = decoder.embed_positions.weight, decoder.layer_norm
        self.layers = torch.nn.ModuleList(StepLayer(layer) for layer in decoder.layers)
        self.register_buffer("bans", token_bans(model.generation_config))

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens, positions, rules, visible, *kept = inputs
        look_up = torch.nn.functional.embedding
        rows = self.embed_tokens(tokens) + look_up(positions, self.places)
        order = torch.arange(tokens.shape[0])
        among_rows = (positions[None] < positions[:, None]) | (order[None] == order[:, None])
        mask = torch.where(torch.cat([visible, among_rows], 1), 0.0, NEVER)
        entries = []
        for index, layer in enumerate(self.layers):
            past, audio = 2 * index, 2 * (len(self.layers) + index)
            rows, *entry = layer(rows, mask, *kept[past : past + 2], *kept[audio : audio + 2])
            entries += entry
        scores = self.proj_out(self.layer_norm(rows)).log_softmax(1)
        return *self.best(scores, rules), torch.stack(entries)

    def best(self, scores: torch.Tensor, rules: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Does the work of transformers' logits processors, and gives the likeliest tokens."""
        rule, first_time, last_time = rules.split(1, 1)
        text_count = self.bans.shape[1]
        texts, times = scores.split([text_count, scores.shape[1] - text_count], 1)
        texts, text_ids = (texts + torch.nn.functional.embedding(rule[:, 0], self.bans)).topk(
            CANDIDATES
        )
        ticks = torch.arange(times.shape[1], dtype=rules.dtype)
        times = torch.where((ticks >= first_time) & (ticks <= last_time), times, NEVER)
        times_in_all = times.logsumexp(1, keepdim=True)
        texts = torch.where((rule >= 3) & (times_in_all > texts[:, :1]), NEVER, texts)
        times, time_ids = times.topk(CANDIDATES)
        best, places = torch.cat([texts, times], 1).topk(CANDIDATES)
        return best, torch.cat([text_ids, time_ids + text_count], 1).gather(1, places).int()


def encoder_graph(model: Any) -> Model:
    frames = 2 * model.config.max_source_positions
    features = declare("input_features", 1, model.config.num_mel_bins, frames)
    return Model(Flat(Encoder(model)), [features])


def decoder_graph(model: Any) -> Model:
    config = model.config
    if config.max_target_positions < POSITIONS:
        raise CannotError(f"the decoder has fewer positions than Whisper's {POSITIONS}")
    heads, frames = config.decoder_attention_heads, config.max_source_positions
    width, rows, slots = config.d_model // heads, 2, 3
    inputs = [
        declare("tokens", rows, open_axes=1, dtype="int32"),
        declare("positions", rows, open_axes=1, dtype="int32"),
        declare("rules", rows, 3, open_axes=1, dtype="int32"),
        declare("visible", rows, slots, open_axes=2, dtype="bool"),
    ]
    for layer in range(config.decoder_layers):
        inputs.append(declare(f"past_keys.{layer}", slots, heads, width, open_axes=1))
        inputs.append(declare(f"past_values.{layer}", slots, heads, width, open_axes=1))
    for layer in range(config.decoder_layers):
        inputs.append(declare(f"audio_keys.{layer}", 1, heads, width, frames))
        inputs.append(declare(f"audio_values.{layer}", 1, heads, frames, width))
    return Model(Flat(Step(model)), inputs)


def build(request: Build) -> Model:
    graph = choose(
        "graph of Whisper", request.graph, {"main": encoder_graph, "decoder": decoder_graph}
    )
    return graph(pretrained(WhisperForConditionalGeneration, request.weights, ("whisper",)))
