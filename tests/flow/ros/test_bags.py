"""Bags that another library wrote, of messages that rclpy serialized."""

from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from support.cli import finding, write
from support.flows import channel, depth, flow, level_of, lines, node, pattern, picture, read_lines
from support.ros import header_of, image_of, stamp_ns

TYPES = get_typestore(Stores.LATEST)


def write_bag(topics, compress=False, storage=StoragePlugin.MCAP):
    """Each message is logged 50 ms after the one before."""
    bag = Writer(Path("bag"), version=9, storage_plugin=storage)
    if compress:
        bag.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with bag:
        for topic, images in topics.items():
            connection = bag.add_connection(topic, "sensor_msgs/msg/Image", typestore=TYPES)
            for number, image in enumerate(images):
                bag.write(connection, number * 50_000_000, serialize_message(image))
    return Path("bag")


def images(count):
    return [image_of(picture(number), header=header_of(number)) for number in range(count)]


def play(headroom, **parameters):
    source = node("ROS2Bag", "in", path="bag", **parameters)
    return headroom.record("flow", flow(source, depth("in"), lines("depth")))


@pytest.mark.parametrize("compress", [False, True])
def test_every_picture_comes_with_its_header(headroom, compress):
    write_bag({"/front": images(20)}, compress)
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
    ]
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


def test_a_bag_in_sqlite_is_told_how_to_convert(headroom):
    write_bag({"/front": images(1)}, storage=StoragePlugin.SQLITE3)
    assert "ros2 bag convert" in headroom.refusal(
        "flow", flow(pattern(), lines("in")), "--source", "bag"
    )
