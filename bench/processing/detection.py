"""Detectors' pre- and postprocessing against their makers' pipelines, on the same weights.

YOLACT and YOLOv4 are left out unless their checkouts are named, as reference_detection.py says.
"""

import contextlib
import itertools
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "tests/tasks/detection")]
from common import HEADROOM, json_output  # noqa: E402
from reference_detection import make_pipeline  # type: ignore[import-not-found]  # noqa: E402

PHOTOS = ROOT / "examples/photos"
# For the models that take less than a second.
ROUNDS = 5
# Each of our rounds is a new process, whose first pictures pay for fresh memory. The reference's
# rounds share one.
COPIES = 4
PRESETS = {
    "yolo11n.onnx": "YOLO11",
    "yolo11n-seg.onnx": "YOLO11Seg",
    "yolo11n-pose.onnx": "YOLO11Pose",
    "yolo26n.onnx": "YOLO26",
    "yolact-resnet50.pth": "YOLACTResNet50",
    "yolov4": "ONNXYOLOV4",
    "DETR": "DETR",
}
SOURCES = {"yolact-resnet50.pth": "HEADROOM_YOLACT_SOURCE", "yolov4": "HEADROOM_YOLOV4_SOURCE"}


def compare(case: Path, photos: Path) -> dict[str, float]:
    files = sorted(photos.iterdir())
    pipeline = make_pipeline(case)
    pipeline(files[0])

    flags = ["--preset", PRESETS[case.name], "--set", "runtime.threads=1"]
    flags += {"yolov4": ["--random-weights"], "DETR": []}.get(case.name, [str(case)])
    if case.suffix != ".onnx":
        flags += ["--set", "runtime.type=PyTorchEagerRuntime"]
    flags += ["--set", "dataset.type=ImagesDataset", "--set", f"dataset.dataset_root={photos}"]
    ours, theirs = [], []
    for _ in range(ROUNDS if case.suffix == ".onnx" else 1):
        theirs.append(statistics.mean(pipeline(file).milliseconds for file in files))
        record = json_output(HEADROOM, "run", *flags, "--iterations", 1, "--warm-up", 0, "--json")
        ours.append(sum(s["mean_ms"] for s in record["stages"] if s["name"].endswith("process")))
    return {"ours_ms": statistics.median(ours), "reference_ms": statistics.median(theirs)}


def main() -> None:
    cases = sys.argv[1:] or [c for c in PRESETS if c not in SOURCES or SOURCES[c] in os.environ]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        photos = Path(folder, "photos")
        photos.mkdir()
        for file, copy in itertools.product(PHOTOS.glob("*.jpg"), range(COPIES)):
            shutil.copy(file, photos / f"{copy}-{file.name}")
        figures = {PRESETS[case]: compare(Path(folder, case), photos) for case in cases}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
