"""What a model is fed, against Pillow and NumPy."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.cli import BUILD, DEMO, write

RAW = {"normalization": "none", "resize_mode": "stretch"}


def fed(path, shape, parameters, dtype="uint8"):
    shape_text = "x".join(map(str, shape))
    command = [BUILD / "bin/show_input", path, shape_text, dtype, json.dumps(parameters)]
    return np.frombuffer(subprocess.check_output(command), dtype).reshape(shape)[0]


def noise(width, height, mode="RGB", seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)
    image = Image.fromarray(pixels)
    return image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)


@pytest.mark.parametrize("name", ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"])
def test_resizing_gives_pillows_pixels(tmp_path, name):
    random = np.random.default_rng(1)
    for seed in range(15):
        old, new = random.integers(1, 300, 2).tolist(), random.integers(4, 200, 2).tolist()
        new[0] = max(4, old[0]) if seed == 0 else new[0]
        image = noise(*old, seed=seed)
        image.save(tmp_path / "a.png")
        ours = fed(tmp_path / "a.png", (1, new[1], new[0], 3), RAW | {"interpolation": name})
        assert np.array_equal(ours, image.resize(new, Image.Resampling[name.upper()])), (old, new)


@pytest.mark.parametrize(("old", "new"), [((37, 21), (90, 50)), ((120, 200), (33, 41))])
def test_torchvisions_filter_is_pillows_in_floats(tmp_path, old, new):
    image = noise(*old)
    image.save(tmp_path / "a.png")
    exact = np.dstack([band.convert("F").resize(new, Image.BILINEAR) for band in image.split()])
    ours = fed(tmp_path / "a.png", (1, *new[::-1], 3), RAW | {"interpolation": "torch_bilinear"})
    assert np.abs(ours - exact).max() < 0.501


def test_the_float_filter_keeps_fractions_of_a_level(tmp_path):
    # Where it enlarges, antialiasing changes nothing.
    image = noise(37, 21)
    image.save(tmp_path / "a.png")
    exact = np.stack([band.convert("F").resize((90, 50), Image.BILINEAR) for band in image.split()])
    parameters = RAW | {"interpolation": "opencv_float", "channel_order": "BGR", "mean": [1, 2, 3]}
    ours = fed(tmp_path / "a.png", (1, 3, 50, 90), parameters, "float32")
    assert np.abs(ours + np.reshape([1, 2, 3], (3, 1, 1)) - exact[::-1]).max() < 0.01
    image.split()[0].save(tmp_path / "grey.png")
    for channels in (1, 3):
        parameters = RAW | {"interpolation": "opencv_float"}
        grey = fed(tmp_path / "grey.png", (1, channels, 50, 90), parameters, "float32")
        assert np.abs(grey - exact[0]).max() < 0.01


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        ("jpg", "RGB", {}),
        ("jpg", "RGB", {"progressive": True, "subsampling": 0}),
        ("jpg", "L", {}),
        ("jpg", "CMYK", {}),
        ("png", "RGBA", {}),
        ("png", "LA", {}),
        ("png", "1", {}),
        ("png", "P", {"transparency": 3}),
        ("gif", "P", {"interlace": True}),
        ("gif", "P", {"interlace": False, "comment": "x"}),
        ("webp", "RGB", {}),
        ("webp", "RGBA", {"lossless": True}),
    ],
)
def test_formats_decode_as_in_pillow_whatever_their_name(tmp_path, suffix, mode, options):
    path = tmp_path / f"a.{suffix}"
    noise(37, 21, mode).save(path, **options)
    path = path.rename(tmp_path / "photo.jpg")
    assert np.array_equal(fed(path, (1, 21, 37, 3), RAW), Image.open(path).convert("RGB"))


def test_cmyk_with_black_ink(tmp_path):
    Image.frombytes("CMYK", (37, 21), noise(37, 21, "RGBA").tobytes()).save(tmp_path / "a.jpg")
    expected = Image.open(tmp_path / "a.jpg").convert("RGB")
    assert np.array_equal(fed(tmp_path / "a.jpg", (1, 21, 37, 3), RAW), expected)


def test_sixteen_bits_are_scaled_not_clipped(tmp_path):
    levels = np.arange(64, dtype=np.uint16).reshape(8, 8) * 1024
    Image.fromarray(levels).save(tmp_path / "a.png")
    assert np.array_equal(fed(tmp_path / "a.png", (1, 1, 8, 8), RAW)[0], levels >> 8)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_turned_upright(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x010F], exif[0x0112] = "a camera", orientation
    noise(13, 7).save(path := tmp_path / f"a.{suffix}", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    assert np.array_equal(fed(path, (1, *upright.shape), RAW), upright)


@pytest.mark.parametrize("size", [(500, 375), (333, 500), (301, 299), (100, 150)])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float16", 1e-3)])
def test_the_default_is_torchvisions_pipeline(tmp_path, size, dtype, tolerance):
    (image := noise(*size)).save(tmp_path / "a.png")
    width, height = (int(256 * side / min(size)) for side in size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    crop = image.resize((width, height), Image.BILINEAR).crop((left, top, left + 224, top + 224))
    expected = (np.asarray(crop) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    ours = fed(tmp_path / "a.png", (1, 3, 224, 224), {}, dtype)
    assert np.abs(ours - expected.transpose(2, 0, 1)).max() < tolerance


def test_caffe_and_grey(tmp_path):
    (image := noise(9, 8)).save(path := tmp_path / "a.png")
    ours = fed(path, (1, 8, 9, 3), RAW | {"normalization": "caffe"}, "float32")
    assert np.allclose(ours, np.asarray(image)[..., ::-1] - [103.939, 116.779, 123.68], atol=1e-4)
    expected = image.convert("L").resize((5, 4), Image.BILINEAR)
    assert np.array_equal(fed(path, (1, 1, 4, 5), RAW)[0], expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_truncated_image_is_one_line(headroom, tmp_path, suffix, kept):
    noise(64, 64).save(whole := tmp_path / f"a.{suffix}")
    data = whole.read_bytes()
    write(f"images/bag/cut.{suffix}", data[: int(kept * len(data))])
    assert f"cut.{suffix}" in headroom.refusal("run", DEMO / "scenario.yml", "--dataset", "images")


def test_a_huge_image_is_refused_before_it_is_decoded(headroom, tmp_path):
    noise(8, 8).save(tmp_path / "a.jpg")
    data = (tmp_path / "a.jpg").read_bytes()
    size_at = data.index(b"\xff\xc0") + 5
    write("images/bag/huge.jpg", data[:size_at] + b"\xea\x60\xea\x60" + data[size_at + 4 :])
    assert "200 million" in headroom.refusal("run", DEMO / "scenario.yml", "--dataset", "images")
