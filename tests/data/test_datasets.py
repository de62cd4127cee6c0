import io
import json
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import DEMO, write
from support.models import write_model

SCENARIO = DEMO / "scenario.yml"


@pytest.fixture
def pictures(headroom):
    for name, file in (("bag", "a, b.png"), ("trouser", "é.png")):
        write(f"pics/{file}", min((DEMO / "images" / name).iterdir()).read_bytes())


@pytest.mark.parametrize(
    "text",
    [
        'file,label\n"pics/a, b.png",8\npics/é.png,1\n',
        "\ufeffFile Name;Class\r\npics\\a, b.png;bag\r\n;\r\npics\\é.png ; Trouser",
        'sep=,\rMy labels\r\rid,label,path,x\r1,8.0,"pics/a, b.png","a ""b""\rc"\r2,1,pics/é.png',
        "# no header\npics/a, b.png\t8\npics/é.png\t1\n\n",
    ],
)
def test_csv_as_people_save_it(headroom, pictures, text):
    quality = headroom.quick(SCENARIO, "--dataset", write("labels.csv", text))["quality"]
    assert quality["predictions"]["sample"] == ["pics/a, b.png", "pics/é.png"]
    assert quality["predictions"]["truth"] == [8, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,label\npics/é.png,1\npics/gone.png,2\n", "labels.csv:3: there is no file"),
        ("file,label\n\npics/é.png,\n", "labels.csv:3: the row has no label"),
        ('file,label\n"pics/é.png,1\n', "labels.csv:2: a quote is never closed"),
        ("file,label\npics/é.png,1,5\n", "labels.csv:2: the row has more cells"),
        ("file,label,\npics/é.png,1,5,\n", "labels.csv:2: the row has more cells"),
        ("photo,kind,x\npics/é.png,1,2\n", "file_column"),
        ("file,label\npics/é.png,1\npics/é.png,n/a\n", "'n/a' is not a number"),
        ("file,label\n", "no images"),
        ("file,label\npics/é.png,1\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_in_a_csv_names_its_line(headroom, pictures, content, message):
    assert message in headroom.refusal("run", SCENARIO, "--dataset", write("labels.csv", content))


def test_an_archived_folder_with_litter(headroom):
    shutil.copytree(DEMO / "images/bag", "export/set/bag/deeper")
    shutil.copytree(DEMO / "images/coat", "export/set/coat")
    for litter in ("set/bag/._x.png", "set/bag/Thumbs.db", "set/README.txt", "__MACOSX/a/b.png"):
        write(f"export/{litter}", "x")
    archive = shutil.make_archive("set", "zip", "export")
    assert headroom.quick(SCENARIO, "--dataset", archive)["quality"]["count"] == 60


def test_a_split_takes_the_same_share_of_each_class_by_seed(headroom):
    def pick(*sets):
        flags = [part for each in sets for part in ("--set", each)]
        return headroom.quick(SCENARIO, *flags)["quality"]["predictions"]

    fifth = pick("dataset.split_fraction_test=0.2")
    assert set(Counter(fifth["truth"]).values()) == {6}
    assert fifth == pick("dataset.split_fraction_test=0.4", "dataset.reduce_dataset=0.5")
    assert fifth != pick("dataset.split_fraction_test=0.2", "dataset.split_seed=1")
    assert sorted(pick("inference_loop.inference_limit=10")["truth"]) == list(range(10))


def colour_scenario(dataset, wrapper, **parameters):
    """A channels-last model whose classes are its input's three channels."""
    graph = "(float[N,224,224,3] x) => (float[N,3] y) { y = ReduceMean<axes=[1,2], keepdims=0>(x) }"
    model = {"model_path": str(write_model("colour.onnx", graph))}
    scenario = {
        "dataset": {"type": dataset, "parameters": {"dataset_root": "./data"} | parameters},
        "model_wrapper": {"type": wrapper, "parameters": model},
        "optimizers": [],
    }
    return write("scenario.json", json.dumps(scenario, indent="\t"))


def jpeg(colour):
    Image.new("RGB", (30, 20), colour).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


def test_pets_are_downloaded_from_the_mirror_and_a_fifth_is_scored(headroom, server, monkeypatch):
    lines = ["#Image CLASS-ID SPECIES BREED ID"]
    for breed, colour in enumerate(("red", "lime", "blue"), 1):
        for number in range(10):
            write(f"source/images/{colour}_cat_{number}.jpg", jpeg(colour))
            lines.append(f"{colour}_cat_{number} {breed} {min(breed, 2)} 1")
    write("source/annotations/list.txt", "\r\n".join(lines))
    for part in ("images", "annotations"):
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
            archive.add(f"source/{part}", part)
        server.files[f"/datasets/pet_dataset/{part}.tar.gz"] = buffer.getvalue()
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", server.url)
    write("data/notes.txt", "mine")

    wrapper = "TensorFlowPetDatasetMobileNetV2"
    scenario = colour_scenario("kenning.datasets.pet_dataset.PetDataset", wrapper)
    quality = headroom.quick(scenario)["quality"]
    assert (quality["count"], quality["dataset_count"], quality["top1"]) == (6, 30, 1)
    assert [entry["name"] for entry in quality["classes"]] == ["red_cat", "lime_cat", "blue_cat"]
    assert Path("data/notes.txt").read_text() == "mine"
    species = headroom.quick(scenario, "--set", "dataset.classify_by=species")["quality"]
    assert Counter(species["predictions"]["truth"]) == {0: 2, 1: 4}


@pytest.mark.parametrize(("kind", "top1"), [({"preprocess_type": "tf"}, 1), ({}, 0)])
def test_imagenet_follows_kennings_preprocess_type(headroom, kind, top1):
    write("data/images/r.jpg", jpeg("red"))
    write("data/images/b.jpg", jpeg("blue"))
    write("data/labels.json", json.dumps({"r.jpg": 0, "b.jpg": "2"}))
    scenario = colour_scenario(
        "ImageNetDataset", "TensorFlowImageNet", split_fraction_test=1, **kind
    )
    assert headroom.quick(scenario)["quality"]["top1"] == top1  # The default, caffe, is BGR.
    write("data/labels.json", json.dumps({"r.jpg": [0]}))
    assert "'r.jpg'" in headroom.refusal("run", scenario)


def test_random_data_is_timed_and_not_scored(headroom):
    model = write_model("m.onnx", "(float[N,C] x) => (float[N,C] y) { y = Relu(x) }")
    parameters = (
        "{type: RandomizedClassificationDataset, parameters: {input_dims: 5, num_samples: 12}}"
    )
    scenario = write(
        "s.yml", f"model_wrapper: {{parameters: {{model_path: {model}}}}}\ndataset: {parameters}"
    )
    record = headroom.quick(scenario, "--batch", 4)
    assert record["model"]["inputs"][0]["shape"] == [4, 5]
    assert record["quality"] is None
    assert record["stages"][0]["count"] == 3


@pytest.mark.parametrize("store", [np.float32, np.float16, ">f8", "<i2", "fortran"])
def test_npy_values_reach_the_model_in_order(headroom, store):
    # The root is NaN unless every element is where it should be.
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    graph = """(float[2,3] x) => (float[2,3] y) {
        d = Sub(x, w)  a = Abs(d)  n = Neg(a)  y = Sqrt(n) }"""
    model = write_model("m.onnx", graph, w=values)
    np.save("x.npy", np.asfortranarray(values) if store == "fortran" else values.astype(store))
    np.save("wrong.npy", values[::-1])
    assert headroom.quick(model, "--input", "x=x.npy")["output_check"]["non_finite"] == []
    assert headroom.quick(model, "--input", "wrong.npy", code=1)["output_check"]["non_finite"] == [
        "y"
    ]


def test_bad_npy_files(headroom, model):
    np.save("wide.npy", np.zeros((1, 5)))
    np.save("text.npy", np.array(["a"]))
    np.savez("many.npz", np.zeros((1, 4)))
    write("cut.npy", Path("wide.npy").read_bytes()[:-3])
    for name, message in {
        "wide.npy": "is 1x5, but the input 'x' takes ?x4",
        "text.npy": "not one of numbers",
        "many.npz": ".npz archive",
        "cut.npy": "cut short",
        "gone.npy": "No such file",
    }.items():
        assert message in headroom.refusal("run", model, "--input", name)
