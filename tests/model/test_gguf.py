"""What a GGUF header tells, with no model loaded."""

import ctypes
import struct
import sys
from pathlib import Path

import pytest
from support.cli import finding_ids, write
from support.gguf import ATTENTION, EMBEDDING, HEADERS, dimensions, halves, header, write_hollow

NANO = ("--platform", "jetson_orin_nano_8gb")
LLAMA = dimensions("llama", block_count=2, **ATTENTION)
# 512 of a prompt after 2,048, which llama.cpp does not have to pad.
USUAL_CONTEXT = 2560


def weigh(headroom, metadata, *tensors, flags=()):
    model = write_hollow("model.gguf", metadata, [EMBEDDING, *tensors])
    return headroom.record("explain", model, *flags)["language_model"]


def test_every_type_has_the_size_that_ggml_gives_it(headroom):
    ggml = ctypes.CDLL(f"{sys.prefix}/lib/libggml-base.so")
    sizes = {kind: (ggml.ggml_blck_size(kind), ggml.ggml_type_size(kind)) for kind in range(41)}
    # Each has other rows, so that two mistakes do not cancel.
    tensors = [
        (f"blk.0.t{kind}", (256, 3 + kind**2), kind, 256 // values * size * (3 + kind**2))
        for kind, (values, size) in sizes.items()
        if values
    ]
    assert len(tensors) > 30
    expected = EMBEDDING[3] + sum(tensor[3] for tensor in tensors)
    assert weigh(headroom, LLAMA, *tensors)["weight_bytes"] == expected


def test_a_token_reads_one_row_of_the_embedding_unless_it_is_the_output_too(headroom):
    assert weigh(headroom, LLAMA)["active_bytes"] == 2 * 64 * 100
    untied = weigh(headroom, LLAMA, halves("output.weight", 64, 100))
    assert untied["active_bytes"] == 2 * 64 * 100 + 2 * 64


def test_a_token_reads_its_own_experts_and_the_shared_one(headroom):
    metadata = dimensions(
        "qwen2moe", block_count=1, expert_count=8, expert_used_count=2, **ATTENTION
    )
    experts = halves("blk.0.ffn_up_exps.weight", 64, 32, 8)
    shared = halves("blk.0.ffn_up_shexp.weight", 64, 32)
    model = weigh(headroom, metadata, experts, shared)
    assert model["active_bytes"] == EMBEDDING[3] + experts[3] // 4 + shared[3]


@pytest.mark.parametrize(
    ("architecture", "keys", "tensors", "values"),
    [
        ("llama", {}, [], 2 * 128 * USUAL_CONTEXT),
        ("llama", {"attention__head_count_kv": [1, 0]}, [], 64 * USUAL_CONTEXT),
        ("gemma2", {"attention__sliding_window": 100}, [], 128 * (USUAL_CONTEXT + 768)),
        ("jamba", {}, [halves("blk.0.ssm_a", 8)], 128 * USUAL_CONTEXT),
        ("deepseek2", {"attention__key_length_mla": 8}, [], 2 * 64 * USUAL_CONTEXT),
    ],
)
def test_the_cache_follows_each_layers_attention(headroom, architecture, keys, tensors, values):
    metadata = dimensions(architecture, block_count=2, **ATTENTION, **keys)
    assert weigh(headroom, metadata, *tensors)["kv_cache_bytes"] == 2 * values


@pytest.mark.parametrize(
    ("preset", "gigabytes", "active_billions", "fits_orin"),
    [("GptOss20B", 12.1, 3.61, True), ("GptOss120B", 63.4, 5.13, False)],
)
def test_gpt_oss_has_its_published_size(headroom, preset, gigabytes, active_billions, fits_orin):
    def on(platform):
        return headroom.record("check", "--preset", preset, "--platform", platform)[
            "language_model"
        ]

    model = on("jetson_thor_devkit")
    assert model["weight_bytes"] / 1e9 == pytest.approx(gigabytes, abs=0.05)
    assert model["active_parameter_count"] / 1e9 == pytest.approx(active_billions, abs=0.005)
    assert (model["fits"], model["largest_context_tokens"]) == (True, 131072)
    assert on("jetson_agx_orin_64gb")["fits"] == fits_orin
    assert "does not fit" in headroom("check", "--preset", preset, *NANO).stderr


def test_the_longest_context_is_the_last_that_fits(headroom):
    wide = {"context_length": 1 << 20, "embedding_length": 8192, "attention__head_count": 64}
    model = weigh(headroom, dimensions("llama", block_count=32, **wide), flags=NANO)
    longest = model["largest_context_tokens"]
    assert 2560 < longest < 1 << 20
    for tokens, fits in ((longest, True), (longest + 1, False)):
        setting = f"model_wrapper.context_tokens={tokens}"
        checked = headroom.record("check", "model.gguf", *NANO, "--set", setting)
        assert checked["language_model"]["fits"] == fits


def test_a_card_holds_only_its_own_layers(headroom):
    blocks = [halves(f"blk.{layer}.attn_q.weight", 1 << 17, 1 << 16) for layer in range(2)]
    model = write_hollow("model.gguf", LLAMA, [EMBEDDING, *blocks])
    check = ("check", model, "--platform", "nvidia_rtx_4090", "--device", "cuda")
    assert not headroom.record(*check)["language_model"]["fits"]
    half = headroom.record(*check, "--set", "runtime.gpu_layers=2")["language_model"]
    assert half["fits"]
    assert half["needed_bytes"] == EMBEDDING[3] + blocks[1][3] + 256 * USUAL_CONTEXT


def test_an_estimate_has_the_most_tokens_that_the_bandwidth_allows(headroom):
    model = write_hollow("model.gguf", LLAMA, [halves("token_embd.weight", 1 << 16, 100_000)])
    record = headroom.record("explain", model, *NANO, "--out", "out")
    assert finding_ids(record) == ["does-not-fit"]
    most = record["platform"]["bandwidth_gb_per_s"] / 13.1072
    assert f"{most:.2f} tokens/s" in Path("out/report.md").read_text()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_remote_model_is_refused_by_its_header_alone(headroom, server, ranges):
    metadata = LLAMA | {"tokenizer.ggml.tokens": ["token"] * 50_000}
    start = header(metadata, [halves("token_embd.weight", 1 << 20, 1 << 20)])
    server.files["/huge.gguf"], server.ranges = start + bytes(4 << 20), ranges
    url = f"{server.url}/huge.gguf"
    assert headroom.record("explain", url)["language_model"]["weight_bytes"] == 1 << 41
    assert "the model does not fit" in headroom.refusal("run", url, code=3)
    assert all(headers["Range"] for _, headers in server.requests)
    assert not list(Path("cache").rglob("*.gguf"))


def test_what_cannot_fit_is_not_built_either(headroom):
    flags = [f"--set=model_wrapper.blueprint.{key}=512" for key in ("layers", "experts")]
    run = ("run", "--preset", "GptOss20B", "--random-weights", *flags)
    assert "the model does not fit" in headroom.refusal(*run, code=3)
    unchecked = headroom.refusal(*run, "--set", "model_wrapper.check_memory=false", code=3)
    assert "does not fit on the disk" in unchecked


WHOLE = HEADERS["dense"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "ends inside its header"),
        (WHOLE[:100], "ends inside its header"),
        (WHOLE, "is cut short"),
        (b"version https://git-lfs", "git lfs pull"),
        (b"<html>", "does not start with GGUF"),
        (b"GGUF\0\0\0\3", "big-endian"),
        (b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 0), "over 65536 tensors"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1 << 60), "over 256 MiB"),
        (header(LLAMA, [("a", (64, 1), 99, 0)]), "the type 99"),
        (header(LLAMA, [("a", (1 << 40, 1 << 40), 0, 0)]), "impossible shape"),
        (header(dimensions("clip"), []), "not of one that generates text"),
        (header(LLAMA | {"llama.block_count": "two"}, []), "should be a count"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(headroom, content, message):
    for command in ("check", "run", "explain"):
        assert message in headroom.refusal(command, write("bad.gguf", content))
