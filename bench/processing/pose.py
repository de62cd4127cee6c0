"""Pose's pre- and postprocessing against MMPose's, around networks that cost nothing."""

import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx
import torch

FOLDERS = ("bench", "tests/support", "tests/tasks/pose")
sys.path[:0] = [str(Path(__file__).resolve().parents[2] / name) for name in FOLDERS]
import reference_pose  # type: ignore[import-not-found]  # noqa: E402
from common import measure  # noqa: E402
from people import write_people  # type: ignore[import-not-found]  # noqa: E402

ROUNDS = 5
RESNET = "topdown_heatmap/coco/td-hm_res50{}8xb64-210e_coco-256x192.py"
# Our preset, and MMPose's config for the same model.
CONFIGS = {
    "RTMPoseTiny": "rtmpose/coco/rtmpose-t_8xb256-420e_aic-coco-256x192.py",
    "SimpleBaseline": RESNET.format("_"),
    "SimpleBaselineDARK": RESNET.format("_dark-"),
    "RTMOSmall": "rtmo/body7/rtmo-s_8xb32-600e_body7-640x640.py",
}
RTMO_PEOPLE = 5


def outputs_of(preset: str) -> list[torch.Tensor]:
    if preset == "RTMPoseTiny":
        return [torch.rand(1, 17, 384), torch.rand(1, 17, 512)]
    if preset != "RTMOSmall":
        return [torch.rand(1, 17, 64, 48)]
    boxes = torch.zeros(1, 50, 5)
    for index in range(RTMO_PEOPLE):
        boxes[0, index] = torch.tensor([100 * index, 200, 100 * index + 90, 400, 0.9])
    return [boxes, torch.rand(1, 50, 17, 3)]


def write_constant(file: Path, preset: str, outputs: list[torch.Tensor]) -> None:
    sides = "640,640" if preset == "RTMOSmall" else "256,192"
    declared = ", ".join(f"float{list(y.shape)} y{i}" for i, y in enumerate(outputs))
    nodes = " ".join(f"y{i} = Identity(w{i})" for i in range(len(outputs)))
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> constant (float[1,3,{sides}] x) => ({declared})'
        f"{{ {nodes} }}"
    )
    for index, output in enumerate(outputs):
        model.graph.initializer.append(onnx.numpy_helper.from_array(output.numpy(), f"w{index}"))
    onnx.save(model, file)


def make_constant(model: Any, preset: str, outputs: list[torch.Tensor]) -> None:
    from mmengine.structures import InstanceData

    def head(crops: torch.Tensor) -> Any:
        repeated = tuple(y.expand(len(crops), *y.shape[1:]).contiguous() for y in outputs)
        return repeated if len(outputs) > 1 else repeated[0]

    # RTMO's suppression is in the graph that we run, so it is left out of MMPose's time too.
    def people(*_: Any, **__: Any) -> list[Any]:
        boxes, points = (y[0, :RTMO_PEOPLE].numpy().copy() for y in outputs)
        poses = {"keypoints": points[..., :2], "keypoint_scores": points[..., 2]}
        return [InstanceData(bboxes=boxes[:, :4], bbox_scores=boxes[:, 4], **poses)]

    model.extract_feat = lambda pictures: pictures
    model.head.forward = head
    if preset == "RTMOSmall":
        model.head.predict = people


def reference_ms(model: Any, feed: Any) -> float:
    """For all the pictures. As in MMPose's own API, a picture's people are one batch."""
    pictures = defaultdict(list)
    for sample in feed.loaded:
        pictures[sample["img_id"]].append(sample)
    start = time.perf_counter()
    for samples in pictures.values():
        model.test_step(feed.batch(samples))
    return 1e3 * (time.perf_counter() - start)


def ours_ms(file: Path, preset: str, annotations: Path) -> float:
    flags = ("--preset", preset, "--dataset", annotations, "--iterations", 1, "--warm-up", 0)
    stages = measure(file, *flags, "--set", "runtime.threads=1")["stages"]
    return float(sum(s["mean_ms"] * s["count"] for s in stages if s["name"].endswith("process")))


def compare(preset: str, annotations: Path) -> dict[str, float]:
    file = annotations.with_name("constant.onnx")
    model = reference_pose.make_model(CONFIGS[preset], {"model.test_cfg.flip_test": False})
    feed = reference_pose.Feed(model, annotations, annotations.parent)
    outputs = outputs_of(preset)
    write_constant(file, preset, outputs)
    make_constant(model, preset, outputs)
    reference_ms(model, feed)
    pairs = [(ours_ms(file, preset, annotations), reference_ms(model, feed)) for _ in range(ROUNDS)]
    # For each person, or for each picture that RTMO sees.
    count = len(feed.loaded)
    return {
        "ours_ms": statistics.median(ours for ours, _ in pairs) / count,
        "reference_ms": statistics.median(theirs for _, theirs in pairs) / count,
    }


def main() -> None:
    reference_pose.supply_imports()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        annotations = write_people(Path(folder))
        figures = {preset: compare(preset, annotations) for preset in CONFIGS}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
