"""A model of timm or transformers is fed as its own files say."""

import json

import numpy as np
import pytest
from PIL import Image
from support.cli import DEMO, ROOT, write
from support.hub_models import pixels_fed, serve_repository, write_fashion_folder, write_passthrough

PHOTO = ROOT / "examples/photos/cat.jpg"
HALF = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
TIMM = {"input_size": [3, 32, 32], "mean": [0.1, 0.2, 0.3], "std": [0.4, 0.5, 0.6]}


def expected(resized, side, resample, mean=0.5, std=0.5, scale=255):
    """`resized` is both sides, or the shorter one. Every margin here is even."""
    image = Image.open(PHOTO).convert("RGB")
    if isinstance(resized, int):
        resized = tuple(resized * length // min(image.size) for length in image.size)
    left, top = ((length - side) // 2 for length in resized)
    image = image.resize(resized, resample).crop((left, top, left + side, top + side))
    return ((np.asarray(image) / scale - mean) / std).transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("model_type", "processor", "wanted"),
    [
        ("vit", {"size": 32, **HALF}, ((32, 32), 32, Image.BILINEAR)),
        ("resnet", {"size": 35, "resample": 3}, (40, 35, Image.BICUBIC)),
        ("deit", {"size": 40, "crop_size": 32}, ((40, 40), 32, Image.BICUBIC)),
        (
            "other",
            {"size": {"shortest_edge": 58}, "crop_size": 56, "do_center_crop": True, "resample": 1},
            (58, 56, Image.LANCZOS),
        ),
        (
            "vit",
            {"size": 32, "do_rescale": False, "image_mean": 100, "image_std": 50},
            ((32, 32), 32, Image.BILINEAR, 100, 50, 1),
        ),
        ("vit", {"size": 32, "do_normalize": False}, ((32, 32), 32, Image.BILINEAR, 0, 1)),
    ],
)
def test_a_processor_of_transformers_is_followed(headroom, model_type, processor, wanted):
    model = write_passthrough({"model_type": model_type}, processor)
    assert pixels_fed(headroom, model, PHOTO) == pytest.approx(expected(*wanted), abs=1e-5)


def test_timms_configuration_is_followed(headroom):
    config = TIMM | {"crop_pct": 0.8, "crop_mode": "squash", "interpolation": "bilinear"}
    model = write_passthrough({"architecture": "net", "pretrained_cfg": config})
    wanted = expected((40, 40), 32, Image.BILINEAR, TIMM["mean"], TIMM["std"])
    assert pixels_fed(headroom, model, PHOTO) == pytest.approx(wanted, abs=1e-5)


def test_the_users_values_stand_even_if_they_are_the_presets_own(headroom):
    model = write_passthrough({"model_type": "vit"}, {"size": 32, **HALF})
    flags = ("--set", "model_wrapper.normalization=torch")
    flags += ("--set", "model_wrapper.interpolation=bicubic")
    wanted = expected((32, 32), 32, Image.BICUBIC, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    assert pixels_fed(headroom, model, PHOTO, *flags) == pytest.approx(wanted, abs=1e-5)


def test_a_file_of_the_hub_takes_its_repositorys_configuration(headroom, server, monkeypatch):
    model = write_passthrough({"model_type": "vit"}, {"size": 32, **HALF})
    write("net/onnx/small.onnx", model.read_bytes())
    serve_repository("net", server, monkeypatch)
    fed = pixels_fed(headroom, "hf://me/net/onnx/small.onnx", PHOTO)
    assert fed == pytest.approx(expected((32, 32), 32, Image.BILINEAR), abs=1e-5)


def test_the_configuration_names_the_classes_and_survives_a_resolved_scenario(headroom):
    write_fashion_folder()
    flags = ("--preset", "ImageClassifier", "--dataset", DEMO / "images")
    record = headroom.quick("net/onnx/model.onnx", *flags)
    assert record["quality"]["top1"] == headroom.quick(DEMO / "scenario.yml")["quality"]["top1"]
    for resolved in (record, headroom.record("check", "net/onnx/model.onnx", *flags)):
        again = headroom.quick(write("again.json", json.dumps(resolved["scenario"])))
        assert again["quality"]["top1"] == record["quality"]["top1"]


@pytest.mark.parametrize("processor", [{"size": "large"}, {"size": -3}, {"resample": 9}, [1]])
def test_a_damaged_configuration_is_refused(headroom, processor):
    model = write_passthrough({"model_type": "vit"}, processor)
    assert "net" in headroom.refusal("run", model, "--preset", "DINOv2Features")
