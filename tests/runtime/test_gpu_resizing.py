"""The kernels give the CPU's very pixels, since one level can move a detector's boxes."""

import numpy as np
import pytest
from PIL import Image
from support.detections import settings
from support.models import write_model
from support.stand_ins import stand_in_tensorrt


@pytest.mark.parametrize("gpu", ["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("interpolation", ["opencv_linear", "opencv_cubic", "bicubic"])
def test_a_resized_picture_is_the_cpus(headroom, tmp_path, monkeypatch, gpu, interpolation):
    if gpu == "stand-in":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    graph = "(float[1,3,48,64] x) => (float[1,144,64] y) { y = Reshape(x, rows) }"
    model = write_model("m.onnx", graph, rows=np.int64([1, 144, 64]))
    (tmp_path / "noise").mkdir()
    random = np.random.default_rng(0)
    for name, size in {"large.png": (301, 211), "small.png": (17, 23)}.items():
        Image.fromarray(random.integers(0, 256, (*size, 3), np.uint8)).save(f"noise/{name}")
    flags = ("--preset", "DINOv2Features", "--dataset", "noise")
    flags += (*settings(interpolation=interpolation, resize_mode="stretch", input_size=[48, 64]),)
    for device in ("cpu", "cuda"):
        record = headroom.quick(model, *flags, "--device", device, "--predictions", device)
    assert record["pipeline"]["preprocessing"] == "gpu"
    for name in ("large.png.npy", "small.png.npy"):
        # A level is 0.017 here.
        assert np.abs(np.load(f"cuda/{name}") - np.load(f"cpu/{name}")).max() < 1e-5
