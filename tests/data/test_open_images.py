"""On small tables in the makers' format. The real ones have not been read."""

import io
import json
import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import datasets
from support.cli import write
from support.datasets import mask_of, picture, save

read = partial(datasets.read, "OpenImagesDatasetV6")
refusal = partial(datasets.refusal, "OpenImagesDatasetV6")

PERSON, MAN, CAT, HEAD = "/m/01g317", "/m/04yx4", "/m/01yrx", "/m/04hgtk"
CLASSES = (
    f"/m/04rmv,Mouse\n{CAT},Cat\n{MAN},Man\n{PERSON},Person\n{HEAD},Human head\n"
    "/m/020lf,Computer mouse\n/m/0cyhj_,Orange (fruit)\n"
)
HIERARCHY = {
    "LabelName": "/m/0bl9f",
    "Subcategory": [
        {"LabelName": PERSON, "Subcategory": [{"LabelName": MAN}], "Part": [{"LabelName": HEAD}]},
        {"LabelName": "/m/0jbk", "Subcategory": [{"LabelName": CAT}]},
    ],
}
BOXES = f"""ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf
a1,xclick,{MAN},1,0.25,0.5,0.5,1,0,0,0
a1,xclick,{HEAD},1,0.25,0.5,0.5,0.6,0,0,0
b2,xclick,{CAT},1,0,0.5,0,0.5,0,0,-1
b2,xclick,{PERSON},1,0.5,1,0,1,0,0,1
d4,xclick,{CAT},1,0,1,0,1,0,0,0
"""
LABELS = f"""ImageID,Source,LabelName,Confidence
a1,verification,{MAN},1
a1,verification,/m/0jbk,0
b2,verification,{PERSON},1
c3,verification,{CAT},0
"""
MASKS = f"""MaskPath,ImageID,LabelName,BoxID,BoxXMin,BoxXMax,BoxYMin,BoxYMax,PredictedIoU,Clicks
b2_cat.png,b2,{CAT},7,0,0.5,0,0.5,0.0,0.1 0.2 1;0.3 0.4 0
"""
TABLES = {
    "v5/class-descriptions-boxable.csv": CLASSES,
    "2018_04/bbox_labels_600_hierarchy.json": json.dumps(HIERARCHY),
    "v5/validation-annotations-bbox.csv": BOXES,
    "v5/validation-annotations-human-imagelabels-boxable.csv": LABELS,
    "v5/validation-annotations-object-segmentation.csv": MASKS,
}
SEGMENT = {"task": "instance_segmentation"}


@pytest.fixture(autouse=True)
def official(headroom, server, monkeypatch):
    """The makers' layout in set/, without the picture d4, and all of it on a mirror."""
    monkeypatch.setenv("HEADROOM_OPEN_IMAGES_MIRROR", server.url)
    for path, text in TABLES.items():
        server.files[f"/{path}"] = write(f"set/{Path(path).name}", text).read_bytes()
    for name in ("a1", "b2", "c3", "d4"):
        server.files[f"/validation/{name}.jpg"] = picture(f"set/validation/{name}.jpg").read_bytes()
    Path("set/validation/d4.jpg").unlink()
    mask = np.zeros((40, 80), bool)
    mask[:10, :40] = True
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as masks:
        masks.write(save("set/validation-masks-b/b2_cat.png", mask), "b2_cat.png")
    server.files["/v5/validation-masks/validation-masks-b.zip"] = archive.getvalue()


def summary(result):
    return {
        sample["id"]: (
            [
                (sample["names"][one["label"]], one["box"], one["crowd"])
                for one in sample["objects"]
            ],
            sample["verified"] and [sample["names"][label] for label in sample["verified"]],
        )
        for sample in result["samples"]
    }


EXPECTED = {
    "a1": ([("person", [10, 10, 10, 10], False)], ["person", "cat"]),
    "b2": ([("cat", [0, 0, 20, 10], False), ("person", [20, 0, 20, 20], True)], ["person", "cat"]),
    "c3": ([], ["cat"]),
}


def test_the_makers_layout(server):
    result = read("set")
    assert summary(result) == EXPECTED
    assert result["samples"][0]["names"] == ["person", "cat", "orange", "mouse"]
    assert not result["notes"]
    assert not server.requests


def test_other_classes():
    objects, verified = summary(read("set", classes="all"))["a1"]
    assert [name for name, _, _ in objects] == ["Man", "Person", "Human head"]
    assert verified == ["Cat", "Man", "Person", "Human head"]
    mine = write("mine.csv", f'\ufeffLabelName;DisplayName\r\n{HEAD};"head; any"\r\n')
    assert summary(read("set", classes=str(mine))) == {
        "a1": ([("head; any", [10, 10, 10, pytest.approx(2)], False)], ["head; any"])
    }


def check_masks(result):
    (sample,) = result["samples"]
    expected = np.zeros((20, 40), bool)
    expected[:5, :20] = True
    assert (mask_of(sample["objects"][0]) == expected).all()
    assert sample["objects"][0]["area"] == 100
    # People were seen in it, and have no masks.
    assert summary(result)["b2"][1] == ["cat"]


def test_masks():
    check_masks(read("set", **SEGMENT))
    shutil.rmtree("set/validation-masks-b")
    assert "b2_cat.png is missing" in refusal("set", **SEGMENT)


def test_kennings_layout():
    write("kept/annotations.csv", BOXES)
    write("kept/classnames.csv", f"{CAT},cat\n")
    picture("kept/img/b2.jpg")
    assert "d4.jpg" in refusal("kept")
    picture("kept/img/d4.jpg")
    result = read("kept")
    assert summary(result) == {
        "b2": ([("cat", [0, 0, 20, 10], False)], None),
        "d4": ([("cat", [0, 0, 40, 20], False)], None),
    }
    assert "read as it is" in result["notes"][0]
    assert "no verified labels" in result["notes"][1]
    assert "no column MaskPath" in refusal("kept", **SEGMENT)


def test_download_resumes_and_is_kept(server):
    missing = server.files.pop("/validation/d4.jpg")
    assert "d4.jpg" in refusal("new")
    server.files["/validation/d4.jpg"] = missing
    server.requests.clear()
    found = summary(read("new"))
    assert [path for path, _ in server.requests] == ["/validation/d4.jpg"]
    assert list(found) == ["a1", "b2", "d4"]
    assert (found["a1"], found["b2"]) == (EXPECTED["a1"], EXPECTED["b2"])
    assert summary(read("new")) == found
    assert len(server.requests) == 1
    assert "another download_seed" in refusal("new", download_seed=1)


def test_download_of_masks():
    check_masks(read("new", **SEGMENT))


def test_the_seed_picks_the_pictures():
    picks = {
        tuple(summary(read(f"new{seed}", download_num_bboxes_per_class=1, download_seed=seed)))
        for seed in range(8)
    }
    assert picks == {("a1", "b2"), ("a1", "d4")}


def test_nothing_is_downloaded_unasked_or_into_the_users_own_folder(server):
    assert "cannot read" in refusal("new", download_dataset=False)
    assert "nor test-annotations-bbox.csv" in refusal("set", download_annotations_type="test")
    assert not server.requests


def test_a_table_cannot_name_a_file_outside_the_folder(server):
    table = MASKS.replace("b2_cat", "../b2_cat")
    server.files["/v5/validation-annotations-object-segmentation.csv"] = table.encode()
    assert "is not a plain name" in refusal("new", **SEGMENT)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25,0.5,0.5,1", "10,20,10,20", "bbox.csv:2: "),
        ("0.25,0.5,0.5,1", "0.5,0.25,0.5,1", "ends before it begins"),
        ("0.25,0.5,0.5,1", "0,25,0,5,0,5,1", "more cells than the header"),
        ("XMin", "Left", "no column XMin"),
        ("ImageID", "Picture", "no column ImageID"),
    ],
)
def test_mistakes(old, new, message):
    write("set/validation-annotations-bbox.csv", BOXES.replace(old, new))
    assert message in refusal("set")
