import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import datasets
from support.cli import write
from support.datasets import mask_of, picture
from support.references import run_reference

pytestmark = pytest.mark.usefixtures("headroom")
read = partial(datasets.read, "YOLODataset")
refusal = partial(datasets.refusal, "YOLODataset")

BOX = "1 0.5 0.5 0.25 0.5\n"
POLYGON = "0 0.25 0.25 0.75 0.25 0.75 0.5 0.25 0.5\n"
NAMES = "names: [cat, dog]\n"


def dataset(labels, more=""):
    picture("set/images/val/a.png")
    write("set/labels/val/a.txt", labels)
    return write("set/data.yaml", f"train: images/train\nval: images/val\n{NAMES}{more}")


@pytest.mark.parametrize(
    "text",
    [BOX, "\ufeff1.0\t.5  5e-1 0.25 0.5 \r\n\r\n", f"# class x y w h\r{BOX}", BOX + BOX],
)
def test_a_box_as_people_save_it(text):
    (sample,) = read(dataset(text))["samples"]
    (marked,) = sample["objects"]
    assert (marked["label"], marked["box"], marked["area"]) == (1, [15, 5, 10, 10], 100)
    assert sample["names"] == ["cat", "dog"]
    assert not sample["has_masks"]


def test_polygons_and_a_background():
    picture("set/images/val/0.png")
    result = read(dataset(POLYGON))
    background, sample = result["samples"]
    assert background["objects"] == []
    assert background["has_masks"]
    assert "1 of 2 pictures have no label file" in result["notes"][0]
    expected = np.zeros((20, 40), bool)
    expected[5:10, 10:30] = True
    assert (mask_of(sample["objects"][0]) == expected).all()
    assert sample["objects"][0]["box"] == [10, 5, 20, 5]


def test_a_mixed_dataset_has_boxes_only():
    result = read(dataset(POLYGON + BOX))
    assert not result["samples"][0]["has_masks"]
    assert [one["box"] for one in result["samples"][0]["objects"]] == [
        [10, 5, 20, 5],
        [15, 5, 10, 10],
    ]
    assert "Only boxes" in result["notes"][0]
    assert "a.txt has an object with none" in refusal("set", task="segment")


@pytest.mark.parametrize(
    ("shape", "points", "seen"),
    [("[2, 3]", "0.5 0.25 2 0 0 0", 2), ("[2, 2]", "0.5 0.25 -1 -1", 1)],
)
def test_keypoints(shape, points, seen):
    (sample,) = read(dataset(f"{BOX.strip()} {points}", f"kpt_shape: {shape}"))["samples"]
    assert sample["keypoint_count"] == 2
    assert sample["objects"][0]["keypoints"] == [[20, 5, seen], [0, 0, 0]]
    assert sample["objects"][0]["area"] == pytest.approx(53)


@pytest.mark.parametrize(
    ("pictures", "labels", "description"),
    [
        ("valid/images", "valid/labels", "val: ../valid/images"),
        ("images/val", "labels/val", "path: /content/gone\nval: images/val"),
        ("inner/images/v", "inner/labels/v", "path: inner\nvalidation: [images\\v]"),
        ("images/v", "labels/v", "val: list.txt"),
        ("images/val", "labels/val", None),
        ("images", "labels", None),
        (".", ".", None),
    ],
)
def test_layouts(pictures, labels, description):
    picture(f"set/{pictures}/007.png")
    write(f"set/{labels}/007.txt", BOX)
    write("set/list.txt", "\ufeff./images/v/007.png\r\n")
    write("set/classes.txt", "cat\r\ndog\r\n\r\n")
    if description:
        write("set/pets.yaml", f"{description}\nnames:\n  1: dog\n  0: cat\n")
    for root in ("set", shutil.make_archive("packed", "zip", ".", "set")):
        (sample,) = read(root)["samples"]
        assert (sample["id"], sample["names"]) == (7, ["cat", "dog"])
        assert sample["objects"][0]["box"] == [15, 5, 10, 10]


def test_split_and_classes_without_names():
    picture("set/images/train/a.png")
    write("set/labels/train/a.txt", BOX)
    assert "neither images/val nor val/images" in refusal("set")
    assert read("set", split="train")["samples"][0]["names"] == ["class 0", "class 1"]
    assert len(read("set", split="train", nc=80)["samples"][0]["names"]) == 80


@pytest.mark.parametrize(
    ("labels", "more", "message"),
    [
        (BOX + "1 20 10 10 10", "", "a.txt:2: 20 is not a fraction"),
        ("2 0.5 0.5 0.1 0.1", "", "there is no class 2"),
        ("0.5 0.5 0.5 0.1 0.1", "", "0.5 is not a class's number"),
        ("1 0,5 0,5 0,1 0,1", "", "'0,5' is not a number"),
        ("1 0.5 0.5 0.1 0.1 0.9", "", "6 numbers are neither"),
        ("1 0.5 0.5 -0.005 0.1", "", "negative side"),
        (BOX, "kpt_shape: [17, 3]", "17 keypoints takes 56"),
        (BOX, "kpt_shape: 17", "data.yaml:4: kpt_shape"),
        (BOX, "nc: 3", "nc is 3, and there are 2 names"),
        (BOX.encode("utf-16"), "", "UTF-8"),
    ],
)
def test_mistakes(labels, more, message):
    assert message in refusal(dataset(labels, more))


def test_labels_in_the_wrong_place_are_not_all_backgrounds():
    dataset(BOX)
    Path("set/labels").rename("set/annotations")
    assert "has a label file" in refusal("set")


def test_the_download_script_is_not_run():
    write("data.yaml", f"val: images/val\n{NAMES}download: bash -c 'touch ran'\n")
    assert "does not run its download" in refusal("data.yaml")
    assert not Path("ran").exists()


@pytest.mark.converters
def test_against_ultralytics(tmp_path, monkeypatch):
    random = np.random.default_rng(0)

    def row(task):
        numbers = random.uniform(0.1, 0.9, 2 * random.integers(3, 9) if task == "segment" else 4)
        points = np.c_[random.uniform(size=(17, 2)), random.integers(1, 3, 17)].ravel()
        return " ".join(map(str, [random.integers(2), *numbers, *points[: 51 * (task == "pose")]]))

    tasks = ("detect", "segment", "pose")
    for task in tasks:
        write(
            f"{task}/data.yaml",
            f"val: images/val\n{NAMES}" + "kpt_shape: [17, 3]" * (task == "pose"),
        )
        for name in "abcd":
            picture(f"{task}/images/val/{name}.png", *random.integers(20, 90, 2))
        for name in "abc":
            write(
                f"{task}/labels/val/{name}.txt", "\n".join([row(task), row(task)] + [row(task)] * 2)
            )
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    output = run_reference(Path(__file__).with_name("reference_yolo_labels.py"), *tasks)

    samples = [sample for task in tasks for sample in read(task)["samples"]]
    assert [len(sample["objects"]) for sample in samples] == [3, 3, 3, 0] * 3
    for sample, theirs in zip(samples, json.loads(output.splitlines()[-1]), strict=True):
        height, width = theirs["shape"]
        ours = sorted(
            sample["objects"], key=lambda one: (one["label"], one["box"][0] + one["box"][2] / 2)
        )
        for marked, ((label, x, y, w, h), points) in zip(ours, theirs["objects"], strict=True):
            box = np.array([x - w / 2, y - h / 2, w, h]) * [width, height, width, height]
            assert marked["label"] == label
            assert marked["box"] == pytest.approx(box, abs=1e-4)
            scaled = np.reshape(points, (-1, 3)) * [width, height, 1]
            assert np.reshape(marked["keypoints"], (-1, 3)) == pytest.approx(scaled, abs=1e-4)
