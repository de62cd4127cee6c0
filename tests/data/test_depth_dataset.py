from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from support import datasets
from support.cli import write
from support.datasets import picture, save

pytestmark = pytest.mark.usefixtures("headroom")
refusal = partial(datasets.refusal, "DepthDataset")

METRES = np.array([[0, 0.5, 1.25], [2, 30.125, 65.5]], np.float32)
MILLIMETRES = (METRES * 1000).astype(np.uint16)


@pytest.fixture(autouse=True)
def folders(headroom):
    picture("set/images/a.jpg", 3, 2)
    Path("set/depth").mkdir()


def depth(root="set", **parameters):
    (sample,) = datasets.read("DepthDataset", root, **parameters)["samples"]
    return sample["depth"]


def pfm(values, order="<", line_end=b"\n"):
    header = [b"Pf", b"3 2", b"-1.0" if order == "<" else b"1.0", b""]
    return line_end.join(header) + values[::-1].astype(f"{order}f4").tobytes()


def test_png_keeps_all_16_bits_whatever_its_gamma():
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", (45455).to_bytes(4))
    Image.fromarray(MILLIMETRES).save("set/depth/a.png", pnginfo=gamma)
    assert depth(depth_scale=1000) == METRES.ravel().tolist()
    assert "set the dataset's depth_scale" in refusal("set")


@pytest.mark.parametrize(
    "array",
    [METRES, METRES.astype(">f8"), np.asfortranarray(METRES), METRES[None], METRES[..., None]],
)
def test_npy(array):
    np.save("set/depth/a.npy", array)
    assert depth() == METRES.ravel().tolist()


def test_pfm_as_pillow_writes_it():
    Image.fromarray(METRES).save("set/depth/a.pfm")
    assert depth() == METRES.ravel().tolist()


@pytest.mark.parametrize(("order", "line_end"), [(">", b"\n"), ("<", b"\r\n")])
def test_pfm_from_other_systems(order, line_end):
    write("set/depth/a.pfm", pfm(METRES, order, line_end))
    assert depth() == METRES.ravel().tolist()


def test_unknown_pixels_become_0():
    np.save("set/depth/a.npy", np.array([[np.nan, np.inf, -np.inf], [-1, 0, 250]]))
    assert depth(depth_scale=100) == [0, 0, 0, 0, 0, 2.5]


def test_millimetres_that_pass_for_metres_are_pointed_out():
    np.save("set/depth/a.npy", METRES * 1000)
    assert "reaches 65500 m" in datasets.read("DepthDataset", "set")["notes"][0]
    assert not datasets.read("DepthDataset", "set", depth_scale=1000)["notes"]


def test_a_smaller_map_is_enlarged_without_blending():
    picture("set/images/a.jpg", 6, 4)
    np.save("set/depth/a.npy", METRES)
    assert depth() == METRES.repeat(2, 0).repeat(2, 1).ravel().tolist()
    picture("set/images/a.jpg", 4, 6)
    assert "is 3x2, and its picture has other proportions: 4x6" in refusal("set")


def test_kittis_names():
    picture("kitti/image/drive_sync_image_0005_image_02.png", 3, 2)
    name = "kitti/groundtruth_depth/drive_sync_groundtruth_depth_0005_image_02.png"
    save(name, (METRES * 256).astype(np.uint16))
    assert depth("kitti", depth_scale=256) == METRES.ravel().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "images/a.jpg depth/far.npy",
        "/images/a.jpg /depth/far.npy 518.8579\n",
        "# time rgb time depth\n1.5 images/a.jpg 1.6 depth/far.npy\n",
        "\ufeffMy pairs\r\nimage;depth\r\nimages\\a.jpg ; depth\\far.npy\r\n;\r\n",
        'image,depth\n"images/a.jpg","depth/far.npy"\n',
    ],
)
def test_lists(text):
    np.save("set/depth/far.npy", METRES)
    assert depth(write("set/pairs.txt", text)) == METRES.ravel().tolist()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("images/a.jpg None 721.5", "pairs.txt:2: expected a picture and its depth map"),
        ("depth/a.npy images/a.jpg", "pairs.txt:2: the picture comes first"),
        ("images/a.jpg depth/gone.npy", "pairs.txt:2: there is no file"),
    ],
)
def test_mistakes_in_a_list(row, message):
    np.save("set/depth/a.npy", METRES)
    assert message in refusal(write("set/pairs.txt", f"images/a.jpg depth/a.npy\n{row}\n"))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: None, "a.jpg has no depth map"),
        (lambda: save("set/depth/a.png", METRES.astype(np.uint8)), "not a grey PNG of 16 bits"),
        (lambda: picture("set/depth/a.png", 3, 2), "not a grey PNG of 16 bits"),
        (lambda: np.save("set/depth/a.npy", np.ones((2, 3, 3))), "its shape is 2x3x3"),
        (lambda: write("set/depth/a.pfm", pfm(METRES)[:-1]), "its length is not that of 3x2"),
        (lambda: write("set/depth/a.pfm", b"PF\n3 2\n-1\n" + bytes(72)), "with one channel"),
        (lambda: write("set/depth/a.pfm", b"Pf\n99999 99999\n-1\n"), "200 million pixels"),
        (lambda: write("set/depth/a.png", b""), "it is not a PNG"),
    ],
)
def test_maps_that_are_refused(make, message):
    make()
    assert message in refusal("set", depth_scale=1000)
