import shutil

import pytest
from support.cli import write
from support.datasets import guess, picture, read

pytestmark = pytest.mark.usefixtures("headroom")


def test_nested_pictures_have_ids_of_their_own():
    for name in ("b/1.png", "a/1.png", "000042.JPG", "1e3.png", ".hidden.png", "__MACOSX/x.png"):
        picture(f"set/{name}")
    write("set/notes.txt", "not a picture")
    samples = read("ImagesDataset", "set")["samples"]
    assert samples == [
        {"name": "000042.JPG", "id": 42},
        {"name": "1e3.png", "id": "1e3"},
        {"name": "a/1.png", "id": "a/1"},
        {"name": "b/1.png", "id": "b/1"},
    ]
    assert (
        read("ImagesDataset", shutil.make_archive("set", "zip", ".", "set"))["samples"] == samples
    )


def test_one_picture_here_or_on_a_server(server):
    server.files["/cat.png"] = picture("cat.png").read_bytes()
    for location in ("cat.png", f"{server.url}/cat.png"):
        assert read("ImagesDataset", location)["samples"] == [{"name": "cat.png", "id": "cat"}]


def test_an_archive_is_read_with_the_labels_that_it_holds():
    picture("set/images/a.png")
    write("set/labels/a.txt", "0 0.5 0.5 0.5 0.5")
    archive = shutil.make_archive("set", "zip", ".", "set")
    assert read("ImagesDataset", archive)["samples"] == read("YOLODataset", "set")["samples"]


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (["annotations/instances.json", "images/a.png"], "COCODataset"),
        (["_annotations.coco.json", "a.png"], "COCODataset"),
        (["valid/_annotations.coco.json"], "COCODataset"),
        (["data.yaml"], "YOLODataset"),
        (["classes.txt", "a.png", "a.txt"], "YOLODataset"),
        (["classes.txt", "a.png"], "ImagesDataset"),
        (["images/a.png", "labels/a.txt"], "YOLODataset"),
        (["valid/images/a.png", "valid/labels/a.txt"], "YOLODataset"),
        (["classnames.csv", "annotations.csv"], "OpenImagesDatasetV6"),
        (
            ["annotations/class-descriptions-boxable.csv", "annotations/tree.json"],
            "OpenImagesDatasetV6",
        ),
        (["rgb/a.png", "depth/a.png"], "DepthDataset"),
        (["images/a.png", "settings.json"], "ImagesDataset"),
    ],
)
def test_guess_by_a_folders_content(files, kind):
    for name in files:
        write(f"set/{name}", "")
    assert guess("set") == [kind, "dataset_root"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("val.JSON", ["COCODataset", "annotations"]),
        ("data.yaml", ["YOLODataset", "dataset_root"]),
        ("clip.MOV", ["VideoDataset", "dataset_root"]),
        ("pairs.txt", ["DepthDataset", "dataset_root"]),
        ("cat.jpg", ["ImagesDataset", "dataset_root"]),
        ("model.onnx", None),
    ],
)
def test_guess_by_a_files_name(name, expected):
    assert guess(write(name, "")) == expected
