"""`--optimize auto` on a GPU: its speed beside a bare TensorRT loop, and its time to convert.

It needs PyTorch with timm, and for the bare loop TensorRT-RTX's Python bindings, of the version in
python/libraries.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import timm
import torch
from common import HEADROOM, Scoreboard, json_output

CLASSIFIERS = {"ResNet-50": "resnet50", "ViT-B/16": "vit_base_patch16_224"}
FAMILIES = ("DINOv2DepthBase", "YOLACTResNet50", "RTMPoseMedium", "YOLO11", "SAMBase")
AUTO = ("--optimize", "auto", "--skip-original", "--json")
ROUNDS = 3


def export(name: str, file: Path, half: bool) -> Path:
    torch.manual_seed(0)
    # timm zeroes the last scale of each block, and a GPU multiplies zeros faster.
    network = timm.create_model(name, **({"zero_init_last": False} if "resnet" in name else {}))
    example = torch.rand(1, 3, 224, 224)
    if half:
        network, example = network.half(), example.half()
    torch.onnx.export(network.eval(), (example,), file, opset_version=18, dynamo=False)
    return file


def check_tensorrt_fp16(record: Any) -> None:
    runtime = record["runtime"]
    if (runtime["name"], runtime["precision"]) != ("TensorRTRuntime", "float16"):
        sys.exit(f"{record['name']} did not run in TensorRT FP16: {runtime['reason']}")


def bare_ms(model: Path | str) -> float:
    return float(json_output(sys.executable, Path(__file__).with_name("bare_tensorrt.py"), model))


def bench_classifiers(board: Scoreboard, scratch: Path) -> None:
    for title, name in CLASSIFIERS.items():
        model = export(name, scratch / f"{name}.onnx", half=False)
        halved = export(name, scratch / f"{name}-half.onnx", half=True)
        ours, bare = [], []
        for _ in range(ROUNDS):
            record = json_output(HEADROOM, "run", model, "--duration", 1, *AUTO)
            check_tensorrt_fp16(record)
            ours.append(record["timing"]["p50_ms"])
            bare.append(bare_ms(halved))
        print(record["context"]["gpu"]["name"], "with TensorRT", record["runtime"]["version"])
        board.show(f"{title}: a bare loop on PyTorch's FP16 export, ms", median(bare))
        board.show(f"{title}: --optimize auto, ms", median(ours))
        board.at_most(f"{title}: Headroom over the bare loop", median(ours) / median(bare), 1.05)


def export_seconds() -> float:
    """Ultralytics' export is no step of a Record, so this reads the cache that each family has."""
    cache = Path(os.environ["HEADROOM_CACHE_DIR"], "optimized")
    first = min(cache.glob("*/step.json"), key=os.path.getmtime)
    return float(json.loads(first.read_text())["duration_s"])


def bench_family(board: Scoreboard, preset: str) -> None:
    flags = ("--preset", preset, "--random-weights", "--duration", 1)
    record = json_output(HEADROOM, "run", *flags, *AUTO)
    check_tensorrt_fp16(record)
    *earlier, conversion, engine = (x for x in record["optimization"] if x["graph"] == "main")
    exported = earlier[0]["duration_s"] if earlier else export_seconds()
    shape = "x".join(map(str, record["model"]["inputs"][0]["shape"]))
    board.show(f"{preset}: p50 at {shape}, ms", record["timing"]["p50_ms"])
    board.show(f"{preset}: peak GPU memory, MB", record["memory"]["peak_gpu_mb"] or float("nan"))
    board.show(f"{preset}: export, s", exported)
    board.show(f"{preset}: conversion to FP16, s", conversion["duration_s"])
    board.show(f"{preset}: engine, s", engine["duration_s"])
    both = conversion["duration_s"] + engine["duration_s"]
    board.at_most(f"{preset}: conversion and engine over export", both / exported, 2)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="classifiers, or presets")
    board = Scoreboard()
    for part in parser.parse_args().parts or ("classifiers", *FAMILIES):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HEADROOM_CACHE_DIR"] = f"{scratch}/cache"
            if part == "classifiers":
                bench_classifiers(board, Path(scratch))
            else:
                bench_family(board, part)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
