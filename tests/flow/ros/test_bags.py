"""Bags that another library wrote, of messages that rclpy serialized."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag2 import StoragePlugin
from sensor_msgs.msg import CompressedImage
from support.bags import write_bag
from support.cli import finding, write
from support.flows import (
    channel,
    depth,
    flow,
    level_of,
    lines,
    node,
    pattern,
    picture,
    python,
    read_lines,
)
from support.ros import header_of, image_of, stamp_ns


def images(count):
    return [image_of(picture(number), header=header_of(number)) for number in range(count)]


def play(headroom, **parameters):
    source = node("ROS2Bag", "in", path="bag", **parameters)
    return headroom.record("flow", flow(source, depth("in"), lines("depth")))


@pytest.mark.parametrize("kind", [{}, {"compress": True}, {"storage": StoragePlugin.SQLITE3}])
def test_every_picture_comes_with_its_header(headroom, kind):
    write_bag({"/front": images(20)}, **kind)
    play(headroom)
    given = [(entry["captured_at_ns"], entry["depth"]["min"]) for entry in read_lines()]
    assert given == [(stamp_ns(header_of(number)), level_of(number)) for number in range(20)]


def test_in_real_time_it_keeps_its_own_gaps(headroom):
    write_bag({"/front": images(9)})
    assert play(headroom, realtime=True)["flow"]["duration_s"] >= 0.4


def test_each_encoding_gives_the_same_picture(headroom):
    pixels = np.full((4, 6, 3), (200, 50, 10), np.uint8)
    opaque = np.full((4, 6, 1), 255, np.uint8)
    padded = np.pad(pixels.reshape(4, -1), ((0, 0), (0, 5)), constant_values=255)
    # Of that colour, by ITU-R BT.601.
    y, u, v = 94, 86, 197
    encoded = [
        image_of(pixels[..., ::-1], "bgr8"),
        image_of(np.dstack([pixels, opaque]), "rgba8"),
        image_of(np.dstack([pixels[..., ::-1], opaque]), "bgra8"),
        image_of(padded, width=6),
        image_of(pixels[..., 0], "mono8"),
        image_of(np.tile(np.uint8([[u, y], [v, y]]), (4, 3, 1)), "yuv422"),
        image_of(np.tile(np.uint8([[y, u], [y, v]]), (4, 3, 1)), "yuv422_yuy2"),
        image_of(np.full((4, 6), 200 * 257, "<u2"), "mono16"),
        image_of(np.full((4, 6), 200 * 256 + 3, ">u2"), "mono16", is_bigendian=1),
        image_of(np.tile(np.uint16([[200, 50], [50, 10]]) * 257, (2, 3)), "bayer_rggb16"),
    ]
    for order in ("rggb", "bggr", "gbrg", "grbg"):
        cell = pixels[0, 0, ["rgb".index(colour) for colour in order]].reshape(2, 2)
        encoded.append(image_of(np.tile(cell, (2, 3)), f"bayer_{order}8"))
    write_bag({"/front": encoded})
    headroom("flow", flow(node("ROS2Bag", "in", path="bag"), channel(0), lines("r")))
    assert len(read_lines()) == len(encoded)
    assert all(197 <= x["depth"]["min"] == x["depth"]["max"] <= 203 for x in read_lines())


def test_one_of_several_topics_must_be_named(headroom):
    write_bag({"/front": images(2), "/back": images(3)})
    assert "has pictures on /back, /front" in headroom.refusal(
        "flow", flow(pattern(), lines("in")), "--source", "bag"
    )
    play(headroom, topic="back")
    assert len(read_lines()) == 3


def test_a_bag_that_was_never_closed_gives_what_it_has(headroom):
    [file] = write_bag({"/front": images(1) * 150}).glob("*.mcap")
    write(file, file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert finding(play(headroom), "malformed-frames")
    assert 50 < len(read_lines()) < 150


def compressed_depth(values, encoding, *scales):
    Image.fromarray(values).save(png := io.BytesIO(), "png")
    data = struct.pack("<iff", 0, *scales) + png.getvalue()
    return CompressedImage(format=f"{encoding}; compressedDepth png", data=data)


def test_each_encoding_of_depth_gives_metres(headroom):
    millimetres = np.full((4, 6), 2500, np.uint16)
    plain = [image_of(millimetres, "16UC1"), image_of(np.full((4, 6), 2.5, "f"), "32FC1")]
    # A float's depth is A / (value - B).
    packed = [
        compressed_depth(millimetres, "16UC1", 0, 0),
        compressed_depth(millimetres, "32FC1", 6000, 100),
    ]
    write_bag({"/plain": plain, "/packed": packed})
    own = python("return str(frame.values['depth'].mean())", "in", gives=["text"])
    for topic in ("plain", "packed"):
        headroom("flow", flow(node("ROS2Bag", "in", path="bag", topic=topic), own, lines("own")))
        assert [float(entry["text"]) for entry in read_lines()] == pytest.approx([2.5, 2.5])


def test_a_damaged_sqlite_bag_is_refused(headroom):
    [file] = write_bag({"/front": images(3)}, storage=StoragePlugin.SQLITE3).glob("*.db3")
    write(file, file.read_bytes()[:100] + bytes(5000))
    assert file.name in headroom.refusal("flow", flow(pattern(), lines("in")), "--source", "bag")
