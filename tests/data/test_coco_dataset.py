import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import datasets
from support.cli import ROOT, finding_ids, write
from support.datasets import mask_of, picture

pytestmark = pytest.mark.usefixtures("headroom")

SQUARE = [[10, 5, 30, 5, 30, 10, 10, 10]]


def marked(**changes):
    return {"image_id": 7, "category_id": 3, "bbox": [10, 5, 20, 5]} | changes


def image(**changes):
    return {"id": 7, "width": 40, "height": 20, "file_name": "a.png"} | changes


def annotations(*objects, file="set/annotations.json", **changes):
    content = {
        "annotations": objects,
        "images": [image()],
        "categories": [{"id": 3, "name": "cat"}],
    }
    return write(file, json.dumps(content | changes))


def read(*objects, **changes):
    picture("set/a.png")
    annotations(*objects, **changes)
    return datasets.read("COCODataset", "set")


def refusal(*objects, **changes):
    picture("set/a.png")
    annotations(*objects, **changes)
    return datasets.refusal("COCODataset", "set")


@pytest.mark.parametrize(
    ("file", "folder", "name"),
    [
        ("annotations/instances_val2017.json", "val2017", "a.png"),
        ("annotations/instances_default.json", "images/default", "a.png"),
        ("valid/_annotations.coco.json", "valid", "a.png"),
        ("labels.json", "data", "a.png"),
        ("result.json", "images", "images\\a.png"),
        ("result.json", "images", "/home/me/upload/1/a.png"),
        ("result.json", "images", "C:\\Users\\me\\a.png"),
    ],
)
def test_layouts_of_labelling_tools(file, folder, name):
    picture(f"set/{folder}/a.png")
    annotations(marked(), file=f"set/{file}", images=[image(file_name=name)])
    archive = shutil.make_archive("packed", "zip", ".", "set")
    for root, more in (("set", {}), (archive, {}), (None, {"annotations": f"set/{file}"})):
        (sample,) = datasets.read("COCODataset", root, **more)["samples"]
        assert (sample["id"], sample["names"]) == (7, ["cat"])
        assert sample["objects"][0]["box"] == [10, 5, 20, 5]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"segmentation": SQUARE[0]},
        {"segmentation": [[str(value) for value in SQUARE[0]]], "bbox": [10, 5, "20.0", "5"]},
        {"bbox": None, "image_id": "7", "category_id": 3.0, "area": None},
        {"attributes": {"bbox": [1], "iscrowd": 1} | {str(key): key for key in range(2000)}},
        {"segmentation": {"size": [20, 40], "counts": [205, *[5, 15] * 19, 5, 210]}},
    ],
)
def test_one_mask_as_exporters_write_it(changes):
    (sample,) = read(marked(segmentation=SQUARE) | changes)["samples"]
    (found,) = sample["objects"]
    expected = np.zeros((20, 40), bool)
    expected[5:10, 10:30] = True
    assert (mask_of(found) == expected).all()
    assert (found["label"], found["box"], found["area"], found["crowd"]) == (
        3,
        [10, 5, 20, 5],
        100,
        False,
    )


def test_a_box_is_not_taken_for_a_mask(headroom):
    assert read(marked(segmentation=SQUARE), marked(iscrowd=1))["samples"][0]["has_masks"]
    result = read(marked(segmentation=SQUARE), marked(segmentation=[]))
    assert not result["samples"][0]["has_masks"]
    assert result["notes"] == ["No masks are scored, since 1 of the annotations have none."]
    assert (
        result["notes"][0]
        in headroom("check", "--preset", "DINOv2Features", "--dataset", "set").stderr
    )
    results = write("results.json", json.dumps([marked(segmentation=SQUARE, score=1)]))
    files = ("--annotations", "set/annotations.json", "--predictions", results)
    assert "--metric bbox" in headroom.refusal("report", *files)


@pytest.mark.parametrize(("changes", "area"), [({"area": 80}, 80), ({"area": 0}, 53), ({}, 53)])
def test_the_area_that_keypoints_are_scored_against(changes, area):
    (sample,) = read(marked(keypoints=[12, 6, 2, 0, 0, 0], **changes))["samples"]
    assert sample["objects"][0]["keypoints"] == [[12, 6, 2], [0, 0, 0]]
    assert sample["objects"][0]["area"] == pytest.approx(area)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (marked(bbox=[30, 5, -20, 5]), "entry 2 of annotations: its bbox has a negative side"),
        (marked(bbox="10 5 20 5"), "its bbox holds '10 5 20 5'"),
        (marked(bbox=[10, None, 5, 20, 5]), "its bbox holds 'null'"),
        (marked(keypoints=["nose", "eye", "ear"]), "its keypoints holds 'nose'"),
        (marked(segmentation=[[[10, 5], [30, 5], [30, 10]]]), "a list of points"),
        (marked(segmentation=[{"size": [20, 40], "counts": [800]}] * 2), "twice"),
        (marked(image_id=[8, 7]), "its image_id is not a number or a text"),
        (marked(image_id=8), "the image 8, which it does not list"),
        (marked(category_id=0), "the category 0, which it does not list"),
        ([7, 3, 10, 5, 20, 5], "entry 2 of annotations: it has no"),
    ],
)
def test_mistakes_in_an_annotation(entry, message):
    assert message in refusal(marked(), entry)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"images": [image(width=20, height=40)]}, "is 40x20, and its annotations are for 20x40"),
        ({"images": [image(), image()]}, "an earlier image has the same id"),
        ({"images": [image(file_name="b.png")]}, "name its folder in dataset.dataset_root"),
        ({"images": [image(file_name=None)]}, "the image 7 has no file_name"),
        ({"images": [image(), image(id=8, file_name="/x/a.png")]}, "would be one picture"),
        ({"categories": [{"id": 3, "name": "cat"}, {"id": 3, "name": "dog"}]}, "the same id"),
    ],
)
def test_mistakes_in_the_lists(changes, message):
    assert message in refusal(marked(), **changes)


def test_coco_2017_is_fetched_into_the_cache(server, monkeypatch):
    monkeypatch.setenv("HEADROOM_COCO_MIRROR", server.url)
    picture("set/val2017/a.png")
    annotations(marked(), file="set/annotations/instances_val2017.json")
    annotations(marked(keypoints=[1, 2, 2]), file="set/annotations/person_keypoints_val2017.json")
    for folder, path in {
        "val2017": "zips/val2017",
        "annotations": "annotations/annotations_trainval2017",
    }.items():
        server.files[f"/{path}.zip"] = Path(
            shutil.make_archive(folder, "zip", "set", folder)
        ).read_bytes()
    local = datasets.read("COCODataset2017", "set")
    assert "download_dataset is off" in datasets.refusal(
        "COCODataset2017", "new", download_dataset=False
    )
    assert not server.requests
    assert datasets.read("COCODataset2017", "new") == local
    assert (
        datasets.read("COCODataset2017", "new", task="pose_estimation")["samples"][0][
            "keypoint_count"
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("box", "evidence"),
    [
        ([10, 5, 20, 5], None),
        ([25, 5, 38, 10], "two corners"),
        ([0.25, 0.25, 0.5, 0.25], "fractions"),
    ],
)
def test_predictions_in_another_form_are_pointed_out(headroom, box, evidence):
    results = write("results.json", json.dumps([marked(bbox=box, score=1)] * 10))
    record = headroom.record(
        "report", "--annotations", annotations(marked()), "--predictions", results
    )
    assert finding_ids(record) == (["boxes-in-another-form"] if evidence else [])
    assert all(evidence in finding["evidence"] for finding in record["findings"])


@pytest.mark.parametrize("name", ["instances", "keypoints"])
def test_the_example_photos(name):
    photos = ROOT / "examples/photos"
    result = datasets.read("COCODataset", None, annotations=str(photos / f"{name}.json"))
    assert not result["notes"]
    assert datasets.guess(photos)[0] == "ImagesDataset"
    for sample in result["samples"]:
        assert sample["name"] in (photos / "README.md").read_text()
        assert sample["has_masks"]
        assert sample["keypoint_count"] == (17 if name == "keypoints" else 0)
        assert sample["objects"]
