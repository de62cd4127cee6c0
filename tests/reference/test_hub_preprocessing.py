"""Preprocessing against that of timm and transformers themselves."""

import json

import numpy as np
import pytest
from PIL import Image
from support.cli import ROOT
from support.hub_models import pixels_fed, write_passthrough

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore")]

PHOTO = ROOT / "examples/photos/cat.jpg"
PROCESSORS = "ViT Siglip DeiT Beit EfficientNet Pvt DPT ConvNext PoolFormer Levit MobileNetV2"


@pytest.mark.parametrize("name", [*PROCESSORS.split(), "MobileViT", "CLIP", "Bit", "Segformer"])
@pytest.mark.parametrize("is_complete", [True, False])
def test_each_processor_of_transformers(headroom, name, is_complete):
    transformers = pytest.importorskip("transformers")
    # Its default crop is larger than its default size, which no checkpoint keeps.
    given = {"size": {"shortest_edge": 288}} if name == "MobileViT" else {}
    processor = getattr(transformers, f"{name}ImageProcessorPil")(**given)
    saved = json.loads(processor.to_json_string()) if is_complete else given
    model = write_passthrough({}, saved | {"image_processor_type": f"{name}ImageProcessor"})
    wanted = np.asarray(processor(Image.open(PHOTO).convert("RGB"))["pixel_values"][0])
    assert np.abs(pixels_fed(headroom, model, PHOTO) - wanted).max() < 1e-4


@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_each_crop_of_timm(headroom, mode):
    timm = pytest.importorskip("timm")
    config = {"input_size": (3, 96, 96), "crop_pct": 0.9, "crop_mode": mode}
    config |= {"interpolation": "bicubic", "mean": (0.4, 0.6, 0.2), "std": (0.2, 0.3, 0.4)}
    model = write_passthrough({"architecture": "net", "pretrained_cfg": config})
    wanted = timm.data.create_transform(**config)(Image.open(PHOTO).convert("RGB")).numpy()
    assert np.abs(pixels_fed(headroom, model, PHOTO) - wanted).max() < 1e-4
