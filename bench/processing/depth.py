"""Depth's pre- and postprocessing against transformers', around a model that costs nothing."""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import torch
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/tasks/depth"))
from reference_depth import processor_for  # type: ignore[import-not-found]  # noqa: E402

PHOTOS = ROOT / "examples/photos"
ROUNDS = 5
# Each of our rounds is a new process, whose first pictures pay for fresh memory. The reference's
# rounds share one.
COPIES = 10
MODEL = """<ir_version: 8, opset_import: ["": 17]>
grey (float[N,3,H,W] x) => (float[N,H,W] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }"""


def ours_ms(model: Path, preset: str) -> float:
    command = [
        ROOT / "build/bin/headroom",
        "run",
        model,
        "--preset",
        preset,
        "--dataset",
        model.parent,
    ]
    command += ["--iterations", "1", "--set", "runtime.threads=1", "--json"]
    stages = json.loads(subprocess.check_output(map(str, command)))["stages"]  # type: ignore[call-overload]
    return float(sum(stage["mean_ms"] for stage in stages if stage["name"].endswith("process")))


def reference_ms(processor: Any) -> float:
    times = []
    for file in PHOTOS.rglob("*.jpg"):
        image = Image.open(file).convert("RGB")
        start = time.perf_counter()
        pixels = processor(image, return_tensors="pt")["pixel_values"]
        outputs = SimpleNamespace(predicted_depth=pixels[:, 0])
        processor.post_process_depth_estimation(outputs, [image.size[::-1]])
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.mean(times)


def main() -> None:
    torch.set_num_threads(1)
    cases = {}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "grey.onnx")
        onnx.save(onnx.parser.parse_model(MODEL), model)
        for file, copy in itertools.product(PHOTOS.glob("*.jpg"), range(COPIES)):
            shutil.copy(file, Path(folder, f"{copy}-{file.name}"))
        for preset, variant in (
            ("DepthAnythingV2Small", "anything"),
            ("DINOv2DepthSmall", "dinov2"),
        ):
            processor = processor_for(variant)
            pairs = [(ours_ms(model, preset), reference_ms(processor)) for _ in range(ROUNDS)]
            cases[preset] = {
                "ours_ms": statistics.median(ours for ours, _ in pairs),
                "reference_ms": statistics.median(theirs for _, theirs in pairs),
            }
    print(json.dumps(cases))


if __name__ == "__main__":
    main()
