"""A Score gives the quality that `run` gives for the same model and dataset."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import DEMO, QUICK, write
from support.datasets import save
from support.detections import write_annotations
from support.flows import (
    HEIGHT,
    PERSON,
    WIDTH,
    dot_of,
    finder,
    flow,
    lines,
    node,
    nodes_of,
    picture,
    pose,
    read_lines,
    runner,
    write_pictures,
)
from support.models import write_model

either_isolation = pytest.mark.parametrize("isolation", ["threads", "processes"])


def scored_flow(model, dataset, *others, isolation="threads", **parameters):
    source = node("DatasetSource", "in", dataset=dataset)
    score = node("Score", "score", model["name"], **parameters)
    return flow(source, model, score, *others, isolation=isolation)


def quality_of_both(headroom, model, dataset, isolation, code=0):
    scenario = {"model_wrapper": model["parameters"]["model_wrapper"], "dataset": dataset}
    expected = headroom.record("run", write("run.json", json.dumps(scenario)), *QUICK, code=code)
    record = headroom.record("flow", scored_flow(model, dataset, isolation=isolation), code=code)
    # A flow's frames are in colour, so it encodes a grey picture's thumbnail otherwise.
    for example in (*record["quality"]["worst"], *expected["quality"]["worst"]):
        thumbnail = Image.open(io.BytesIO(base64.b64decode(example.pop("png_base64"))))
        example["pixels"] = thumbnail.convert("RGB").tobytes()
    assert record["quality"] == expected["quality"]
    return record["quality"]


def marked_people(count, **mark):
    files = sorted(Path(write_pictures(count)).resolve().iterdir())
    marks = [
        {"image_id": number + 1, "category_id": 1, "bbox": PERSON}
        | {"keypoints": [*dot_of(number), 2] * 17, "num_keypoints": 17}
        | mark
        for number in range(count)
    ]
    write_annotations(".", files, ["person", "cat"], marks)
    where = {"annotations": "truth.json", "dataset_root": "pictures"}
    return {"type": "COCODataset", "parameters": where}


def halved_depth(**wrapper):
    """Its map is the red channel at half the size, and the truth is that channel whole."""
    Path("set/depth").mkdir(parents=True)
    for number in range(3):
        save(f"set/images/{number}.png", picture(number))
        np.save(f"set/depth/{number}.npy", picture(number)[..., 0].astype(np.float32))
    graph = f"""(float[N,3,{HEIGHT // 2},{WIDTH // 2}] x) => (float[?,?,?] y) {{
        y = ReduceMax<axes=[1], keepdims=0>(x) }}"""
    wrapper |= {"model_path": str(write_model("depth.onnx", graph)), "depth_kind": "metric"}
    wrapper |= {"normalization": "none", "resize_mode": "stretch"}
    dataset = {"type": "DepthDataset", "parameters": {"dataset_root": "set"}}
    return runner("depth", ["in"], "DepthEstimator", wrapper, {}), dataset


@either_isolation
def test_classes(headroom, isolation):
    scenario = headroom.record("check", DEMO / "scenario.yml")["scenario"]
    model = node("ModelRuntimeRunner", "model", "in", model_wrapper=scenario["model_wrapper"])
    assert quality_of_both(headroom, model, scenario["dataset"], isolation)["top1"] > 0.5


@either_isolation
def test_a_sample_that_gives_nan_counts_as_wrong(headroom, isolation):
    for name, level in {"bright/a": 200, "bright/b": 150, "dark/c": 120, "dark/d": 50}.items():
        save(f"set/{name}.png", np.full((8, 8, 3), level, np.uint8))
    graph = """(float[N,3,8,8] x) => (float[N,2] y) {
        level = ReduceMax<axes=[1,2,3], keepdims=1>(x) row = Flatten(level)
        above = Sub(row, least) root = Sqrt(above) y = Gemm(root, weights, bias) }"""
    numbers = {"least": [100], "weights": [[1, 0]], "bias": [0, 6]}
    file = write_model("nan.onnx", graph, **{k: np.float32(v) for k, v in numbers.items()})
    wrapper = {"model_path": str(file), "normalization": "none", "class_names": ["bright", "dark"]}
    model = runner("model", ["in"], "ImageClassifier", wrapper, {})
    dataset = {"type": "ImageFolderDataset", "parameters": {"dataset_root": "set"}}
    quality = quality_of_both(headroom, model, dataset, isolation, code=1)
    assert (quality["top1"], quality["count"], quality["non_finite_count"]) == (0.75, 4, 1)


@either_isolation
def test_masks(headroom, isolation):
    dataset = marked_people(2, segmentation=[[20, 12, 60, 12, 60, 52, 20, 52]])
    quality = quality_of_both(headroom, finder("in"), dataset, isolation)
    assert (quality["metric"], quality["count"], quality["ap"]) == ("segm", 2, pytest.approx(1))


@either_isolation
def test_poses_in_the_datasets_own_boxes(headroom, isolation):
    quality = quality_of_both(headroom, pose("in"), marked_people(3), isolation)
    assert quality["ap"] == pytest.approx(1)
    assert "the dataset's own boxes" in quality["method"]


@either_isolation
def test_depth_is_resized_and_limited_as_its_wrapper_says(headroom, isolation):
    model, dataset = halved_depth(max_depth=100)
    quality = quality_of_both(headroom, model, dataset, isolation)
    assert 0 < quality["abs_rel"] < 0.1
    assert "at most 100 m" in quality["method"]


def test_its_own_parameters_come_before_the_wrappers(headroom):
    record = headroom.record("flow", scored_flow(*halved_depth(max_depth=100), max_depth=50))
    assert "at most 50 m" in record["quality"]["method"]


def test_poses_in_the_boxes_of_another_model(headroom):
    others = finder("in"), lines("pose")
    file = scored_flow(pose("finder"), marked_people(2), *others, predictions="found.json")
    record = headroom.record("flow", file)
    assert record["quality"]["ap"] == pytest.approx(1)
    assert "people from another model" in record["quality"]["method"]
    assert len(json.loads(Path("found.json").read_text())) == 2
    assert nodes_of(record)["score"]["files"][0].endswith("found.json")
    # What is only for the score stays out of the lines.
    assert not {"method", "preprocessing", "evaluated"} & read_lines()[0].keys()


@either_isolation
def test_a_file_of_boxes_that_fits_no_picture_is_refused(headroom, isolation):
    boxes = [{"image_id": 99, "category_id": 1, "bbox": PERSON, "score": 1}]
    model = pose("in")
    wrapper = model["parameters"]["model_wrapper"]["parameters"]
    wrapper["people_file"] = str(write("boxes.json", json.dumps(boxes)))
    file = scored_flow(model, marked_people(2), isolation=isolation)
    assert "lists no person in any of these pictures" in headroom("flow", file, code=2).stderr
