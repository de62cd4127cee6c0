"""Detectors against their makers' pipelines, on the same weights and photos."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from support.cli import ROOT, outside_data, write
from support.detections import coco_flags, mask_of, write_annotations
from support.references import reference_python, run_reference

pytestmark = pytest.mark.converters

REFERENCES = Path(__file__).with_name("reference_detection.py")
PHOTOS = ROOT / "examples/photos"
ONCE = ("--iterations", 1, "--warm-up", 0)
EAGER = "PyTorchEagerRuntime"
# Its outputs are small, so the CPU reads them.
DETR_OPTIONS = {"postprocessing": "cpu"}
# Each version and each head comes both as a checkpoint and as Ultralytics' own export. Those with
# no preset are told by their files.
YOLOS = {
    "yolov8n.pt": None,
    "yolov8n-seg.onnx": None,
    "yolov8n-pose.onnx": "YOLOv8Pose",
    "yolo11n-nms.onnx": "YOLO11",
    "yolo11n-seg.onnx": "YOLO11Seg",
    "yolo11n-pose.pt": None,
    "yolo26n.onnx": "YOLO26",
    "yolo26n-seg.pt": None,
    "yolo26n-pose.onnx": "YOLO26Pose",
}


@pytest.fixture
def ultralytics(tools, monkeypatch):
    monkeypatch.setenv("HEADROOM_PYTHON_ULTRALYTICS", str(reference_python()))


def needs_source(variable):
    return pytest.mark.skipif(variable not in os.environ, reason=f"{variable} names no checkout")


def make_references(folder, *cases):
    """Returns the flags of their dataset."""
    marked = [{"category_id": 1, "bbox": [0, 0, 9, 9]}]
    files = sorted(PHOTOS.rglob("*.jpg"))[:3]
    dataset = write_annotations(folder, files, ["person", "bicycle", "car"], marked)
    run_reference(REFERENCES, folder / "truth.json", files[0].parent, folder, *cases)
    return dataset


def predict(compared, model, preset, *flags, **options):
    flags = (
        *(("--preset", preset) if preset else ()),
        *flags,
        *ONCE,
        "--skip-original",
        "--predictions",
        "ours.json",
    )
    return compared(model, *flags, **options), json.loads(Path("ours.json").read_text())


def corners(result):
    x, y, width, height = result["bbox"]
    return np.array([x, y, x + width, y + height])


def assert_match(ours, file):
    theirs = json.loads(file.read_text())
    assert len(ours) == len(theirs) >= 5
    box_errors, point_errors, ious = [], [0], [1]
    for expected in theirs:
        alike = [r for r in ours if all(r[k] == expected[k] for k in ("image_id", "category_id"))]
        found = min(alike, key=lambda r: np.abs(corners(r) - corners(expected)).max())
        ours.remove(found)
        assert found.keys() == expected.keys()
        assert found["score"] == pytest.approx(expected["score"], abs=0.01)
        box_errors.append(np.abs(corners(found) - corners(expected)).max())
        if "keypoints" in expected:
            errors = np.subtract(found["keypoints"], expected["keypoints"]).reshape(-1, 3)
            point_errors.append(np.abs(errors[:, :2]).max())
        if "segmentation" in expected:
            a, b = mask_of(found), mask_of(expected)
            ious += [(a & b).sum() / (a | b).sum()] if (a | b).any() else []
    print(
        f"{file.stem}: {len(theirs)} objects; boxes within {max(box_errors):.3f}, keypoints within "
        f"{max(point_errors):.3f}; least IoU of {len(ious) - 1} masks {min(ious):.4f}"
    )
    assert max(box_errors + point_errors) <= 1
    assert min(ious) >= 0.98
    assert len(ious) > 5 or "segmentation" not in theirs[0]


@pytest.fixture(scope="module")
def yolos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yolos")
    return folder, make_references(folder, *YOLOS)


@pytest.mark.parametrize(("case", "preset"), YOLOS.items())
def test_yolo_matches_ultralytics(compared, ultralytics, yolos, case, preset):
    folder, _ = yolos
    # Without labels, the results are those of the deployed pipeline, as the predictor's are.
    for number, file in enumerate(sorted(PHOTOS.rglob("*.jpg"))[:3], 1):
        write(f"photos/{number}.jpg", file.read_bytes())
    _, ours = predict(compared, folder / case, preset, "--dataset", "photos")
    assert_match(ours, folder / f"{case}.json")


def test_a_checkpoint_that_is_none_is_refused(headroom, ultralytics):
    Path("other.pt").write_bytes(b"\x80\x02cfractions\nFraction\n)R.")
    assert "trust_pickle" in headroom("run", "other.pt", "--preset", "YOLO11", code=2).stderr


@needs_source("HEADROOM_YOLACT_SOURCE")
@pytest.mark.parametrize(
    ("case", "preset", "runtime"),
    [
        ("yolact-resnet50.pth", "YOLACTResNet50", None),
        ("yolact-resnet101.pth", "YOLACTWithPostprocessing", EAGER),
    ],
)
def test_yolact_matches_its_maker(compared, tools, tmp_path, case, preset, runtime):
    dataset = make_references(tmp_path, case)
    _, ours = predict(compared, case, preset, *dataset, runtime=runtime)
    assert_match(ours, tmp_path / f"{case}.json")


@needs_source("HEADROOM_YOLOV4_SOURCE")
def test_yolov4_matches_the_pytorch_port(compared, tools, tmp_path):
    dataset = make_references(tmp_path, "yolov4")
    _, ours = predict(compared, "--random-weights", "ONNXYOLOV4", *dataset, runtime=EAGER)
    assert_match(ours, tmp_path / "yolov4.json")


def test_detr_scores_as_the_transformers_pipeline(compared, tools, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    data = outside_data("coco-ccby")
    truth, photos = data / "annotations/instances_val2017.json", data / "val2017"
    printed = run_reference(REFERENCES, truth, photos, tmp_path, "DETR")
    expected = float(printed.splitlines()[-1])
    flags = coco_flags(truth, photos)
    record, _ = predict(compared, "DETR", "DETR", *flags, runtime=EAGER, **DETR_OPTIONS)
    print(f"AP {record['quality']['ap']:.4f}, and transformers' {expected:.4f}")
    assert expected > 0.3
    assert record["quality"]["ap"] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("preset", "runtime"),
    [
        ("YOLO26Seg", None),
        ("YOLACTWithPostprocessing", None),
        ("ONNXYOLOV4", EAGER),
        ("DETR", None),
    ],
)
def test_a_stand_in_finds_objects_and_is_not_scored(compared, ultralytics, preset, runtime):
    options = {"runtime": runtime, **(DETR_OPTIONS if preset == "DETR" else {})}
    record, found = predict(compared, "--stand-in", preset, "--set=runtime.threads=1", **options)
    assert record["quality"] is None
    assert 1 <= record["outputs"]["objects_per_image"] <= 100
    assert len({one["score"] for one in found}) > 1
