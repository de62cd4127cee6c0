"""Reads the published figures that the predictions are fitted to and judged by."""

import csv
import functools
import re
from dataclasses import dataclass
from typing import Any

from common import HEADROOM, ROOT, json_output

TABLE = ROOT / "src/analysis/estimate/published.tsv"
ARCHITECTURES = {"7.2": "xavier", "8.7": "orin", "11.0": "thor"}
# A source that does not name its module most likely had the developer kit.
LIKELY_PLATFORMS = {
    "AGX Orin (variant not stated)": "jetson_agx_orin_64gb",
    "AGX Orin 32GB (module or old kit)": "jetson_agx_orin_64gb",
    "IGX Orin iGPU (said to equal AGX Orin)": "jetson_agx_orin_64gb",
    "Orin 8GB kit (so Orin Nano 8GB)": "jetson_orin_nano_8gb",
    "Orin NX (variant not stated)": "jetson_orin_nx_16gb",
}


@functools.cache
def describe_platform(name: str) -> Any:
    return json_output(HEADROOM, "platforms", name, "--json")["platform"]


def read_rows() -> list[dict[str, str]]:
    """Returns the rows of one sequence or picture on a known board, each with its architecture."""
    with TABLE.open() as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    usable = []
    for row in rows:
        row["board"] = LIKELY_PLATFORMS.get(row["board"], row["board"])
        is_known = row["board"].startswith("jetson_") and "do not fit" not in row["software"]
        if is_known and row["batch"] in ("", "1"):
            capability = describe_platform(row["board"])["compute_capability"]
            usable.append(row | {"architecture": ARCHITECTURES[capability]})
    return usable


def times_tensorrt(row: dict[str, str]) -> bool:
    """DOPE's node counts, since its graph takes far longer than the rest of it."""
    names = ("", "tensorrt", "tensorrt via torch2trt", "tensorrt in a ROS 2 node")
    is_tensorrt = row["runtime"] in names or "MLPerf" in row["runtime"]
    return is_tensorrt and (row["includes"] != "end to end" or row["model"] == "dope")


def family_of(model: str) -> str:
    if re.match(r"vit_|clip_vit|dinov2|gr00t", model):
        return "vit"
    if model == "qwen3_30b_a3b":
        return "qwen3 with experts"
    return re.split(r"(?<=\d)[nsmlx]$|_|(?<=[tg])\d+$|(?<=llama3)\.", model)[0]


@dataclass(frozen=True)
class Decoder:
    layers: int
    width: int
    heads: int
    kv_heads: int
    head_width: int
    inner_width: int
    vocabulary: int
    active_experts: int = 0
    # Every other layer attends to only this many tokens.
    window: int = 0

    @property
    def attention_weights(self) -> int:
        return 2 * self.layers * self.width * self.head_width * (self.heads + self.kv_heads)

    @property
    def inner_weights(self) -> int:
        return 3 * self.layers * self.width * self.inner_width * max(self.active_experts, 1)

    @property
    def output_weights(self) -> int:
        return self.width * self.vocabulary

    def cache_bytes(self, tokens: int) -> float:
        seen = (tokens + min(tokens, self.window)) / 2 if self.window else tokens
        return 4 * self.layers * self.kv_heads * self.head_width * seen


DECODERS = {
    "gpt_oss_20b": Decoder(24, 2880, 64, 8, 64, 2880, 201088, 4, 128),
    "gpt_oss_120b": Decoder(36, 2880, 64, 8, 64, 2880, 201088, 4, 128),
    "llama2_7b": Decoder(32, 4096, 32, 32, 128, 11008, 32000),
    "llama2_13b": Decoder(40, 5120, 40, 40, 128, 13824, 32000),
    "llama2_70b": Decoder(80, 8192, 64, 8, 128, 28672, 32000),
    "llama3.1_8b": Decoder(32, 4096, 32, 8, 128, 14336, 128256),
    "llama3.2_3b": Decoder(28, 3072, 24, 8, 128, 8192, 128256),
    "qwen2.5_7b": Decoder(28, 3584, 28, 4, 128, 18944, 152064),
    "qwen3_0.6b": Decoder(28, 1024, 16, 8, 128, 3072, 151936),
    "qwen3_4b": Decoder(36, 2560, 32, 8, 128, 9728, 151936),
    "qwen3_8b": Decoder(36, 4096, 32, 8, 128, 12288, 151936),
    "qwen3_30b_a3b": Decoder(48, 2048, 32, 4, 128, 768, 151936, 8),
}


def token_bytes(row: dict[str, str]) -> float:
    """Returns what one token reads. No source gives its output layer's precision, so that is
    taken to be the runtime's usual one."""
    model, precision = DECODERS[row["model"]], row["precision"]
    inner = {"q8_0": 8.5, "mxfp4": 4.25}.get(precision, 4.5)
    attention = 8.5 if precision == "mxfp4" else inner
    output = {"vllm": 16, "mlc": 4.5}.get(row["runtime"], 8.5)
    bits = (
        attention * model.attention_weights
        + inner * model.inner_weights
        + output * model.output_weights
    )
    depth = re.search(r"depth=(\d+)", row["input"]) or re.search(r"prompt=(\d+)", row["input"])
    return bits / 8 + model.cache_bytes(int(depth[1]) if depth else 128)
