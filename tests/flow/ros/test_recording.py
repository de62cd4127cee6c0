"""What a flow records and reports, as others read it."""

import io
import time
from pathlib import Path

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from PIL import Image
from sensor_msgs import msg
from std_msgs.msg import Header
from support.bags import read_bag
from support.cli import wait_until
from support.flows import (
    CAT,
    PERSON,
    Running,
    classifier,
    depth,
    finder,
    flow,
    level_of,
    lines,
    node,
    pattern,
    picture,
    pictures,
    python,
    read_lines,
)
from support.ros import image_of, objects_in, pixels_of
from vision_msgs.msg import Detection2DArray


def tracked():
    return finder("in"), node("Tracker", "tracks", "finder"), classifier("tracks")


def test_a_bag_has_the_frames_and_their_tracks_and_plays_again(headroom):
    recorder = node("ROS2Recorder", "bag", "kind", path="run.mcap")
    headroom("flow", flow(pictures(6), *tracked(), recorder))
    topics = read_bag("run.mcap")
    assert {len(messages) for messages in topics.values()} == {6}
    for number, frame in enumerate(topics["/in/image_raw/compressed"]):
        assert abs(np.median(Image.open(io.BytesIO(frame.data))) - level_of(number)) <= 1
        found, kinds = topics["/kind/detections"][number], topics["/kind/attributes"][number]
        assert found.header == kinds.header == frame.header
        assert objects_in(found) == [("person", 0.9, PERSON), ("cat", 0.6, CAT)]
        assert [one.id for one in found.detections] == ["1", "2"]
        assert [name for name, _, _ in objects_in(kinds)] == ["kind=dotted", "kind=plain"]
    headroom(
        "flow",
        flow(node("ROS2Bag", "in", path="run.mcap", topic="/in/image_raw/compressed"), lines("in")),
    )
    assert len(read_lines()) == 6


def test_each_file_of_a_rotating_bag_opens_by_itself(headroom):
    recorder = node("ROS2Recorder", "bag", "in", path="run.mcap", pictures="raw", disk_budget=1)
    headroom("flow", flow(pictures(90), recorder))
    files = sorted(Path().glob("run-*.mcap"))
    assert sum(file.stat().st_size for file in files) <= 1e6
    frames = [pixels_of(one) for file in files for one in read_bag(file)["/in/image_raw"]]
    assert len(frames) > 10
    assert np.array_equal(frames, [picture(number) for number in range(90 - len(frames), 90)])


def test_tracks_and_diagnostics_are_published(headroom, peer):
    found = peer.listen(Detection2DArray, "/own/detections")
    reports = peer.listen(DiagnosticArray, "/diagnostics")
    own = python("assert not os.path.exists('fail'), 'it broke'", "kind")
    running = Running(
        headroom, flow(pattern(), *tracked(), own, node("ROS2Publisher", "out", "own"))
    )

    def is_reported(level, text):
        latest = [
            one for report in reports[-1:] for one in report.status if one.name.endswith("own")
        ]
        return latest and latest[0].level == level and text in latest[0].message

    running.until(lambda: found and is_reported(b"\0", "OK"))
    assert [one.id for one in found[-1].detections] == ["1", "2"]
    Path("fail").touch()
    running.until(lambda: is_reported(b"\2", "it broke"))


def test_latency_counts_from_a_stamp_that_is_of_this_clock(headroom, peer):
    source = node("ROS2Topic", "in", topic="image", qos="default")
    running = Running(headroom, flow(source, depth("in"), lines("depth")))
    publisher = peer.publisher(msg.Image, "/image")

    def latency_ms(age_s):
        count = len(read_lines())
        seconds, nanoseconds = divmod(time.time_ns() - age_s * 10**9, 10**9)
        header = Header(stamp=Time(sec=seconds, nanosec=nanoseconds))
        publisher.publish(image_of(picture(0), header=header))
        return wait_until(lambda: read_lines()[count:])[0]["latency_ms"]

    assert 2000 <= latency_ms(2) < 60_000
    assert latency_ms(3600) < 60_000
    running.says("so latency counts from arrival")
