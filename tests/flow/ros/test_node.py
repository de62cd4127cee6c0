"""Headroom as a ROS 2 node, as rclpy sees it."""

import io
import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import PIL.Image
import pytest
from geometry_msgs.msg import PoseArray
from headroom_msgs.srv import Infer
from kenning_computer_vision_msgs import msg as kenning
from kenning_computer_vision_msgs.srv import SegmentCVNodeSrv
from rcl_interfaces import srv as parameter_services
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String
from support.cameras import Camera, scene
from support.cli import finding, wait_until, write
from support.flows import (
    CAT,
    PERSON,
    Running,
    depth,
    dot_of,
    finder,
    flow,
    lines,
    node,
    nodes_of,
    pattern,
    picture,
    read_lines,
    runner,
    three_models,
)
from support.ros import header_of, image_of, objects_in, pixels_of, stamp_ns
from support.toy_speech import write_ctc, write_tones
from vision_msgs.msg import Detection2DArray

FOUND = [("person", 0.9, PERSON), ("cat", 0.6, CAT)]
CALIBRATION = """image_width: 128
image_height: 64
camera_name: webcam
camera_matrix: {rows: 3, cols: 3, data: [100, 0, 64, 0, 101, 32, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.1, -0.2, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [99, 0, 64, 0, 0, 98, 32, 0, 0, 0, 1, 0]}
"""


def topic(**parameters):
    return node("ROS2Topic", "in", **{"topic": "image"} | parameters)


def publisher(*inputs, **parameters):
    return node("ROS2Publisher", "out", *inputs, **parameters)


def send_until(running, sender, message, *inboxes):
    """The first message that each inbox gets. Pictures go on coming, as discovery takes a while."""

    def all_heard():
        sender.publish(message)
        return all(inboxes)

    running.until(all_heard)
    return [inbox[0] for inbox in inboxes]


def test_it_is_listed_with_its_topics_until_it_ends(headroom, peer):
    remaps = ("--ros-args", "-r", "__ns:=/robot", "-r", "__node:=eyes", "-r", "image:=/front")
    running = Running(headroom, flow(topic(), finder("in"), publisher("finder")), *remaps)
    running.until(lambda: ("eyes", "/robot") in peer.node.get_node_names_and_namespaces())
    published = {
        "/diagnostics": ["diagnostic_msgs/msg/DiagnosticArray"],
        "/robot/finder/detections": ["vision_msgs/msg/Detection2DArray"],
        "/robot/finder/masks": ["sensor_msgs/msg/Image"],
    }
    graph = peer.node
    running.until(
        lambda: dict(graph.get_publisher_names_and_types_by_node("eyes", "/robot")) == published
    )
    running.until(
        lambda: "/front" in dict(graph.get_subscriber_names_and_types_by_node("eyes", "/robot"))
    )
    running.stop()
    # Sooner than its lease of 20 s runs out.
    wait_until(lambda: graph.get_node_names() == ["peer"], 15)


def test_another_domain_hears_nothing_of_it(headroom, peer, domain, monkeypatch):
    file = flow(pattern(), publisher("in"))
    monkeypatch.setenv("ROS_DOMAIN_ID", "231")
    Running(headroom, file, "--set=flow.ros_node=far", name="far").says("in domain 231")
    monkeypatch.setenv("ROS_DOMAIN_ID", str(domain))
    Running(headroom, file).until(lambda: "headroom" in peer.node.get_node_names())
    assert "far" not in peer.node.get_node_names()
    monkeypatch.setenv("ROS_DOMAIN_ID", "233")
    assert "from 0 to 232" in headroom.refusal("flow", file)


def test_a_camera_node_publishes_pictures_stamped_at_capture(headroom, peer, monkeypatch):
    source = node("Camera", "camera", device=Camera(monkeypatch).device)
    out = publisher("camera", calibration=str(write("webcam.yaml", CALIBRATION)))
    running = Running(headroom, flow(source, out, lines("camera")))
    raw = peer.listen(Image, "/camera/image_raw", qos_profile_sensor_data)
    packed = peer.listen(CompressedImage, "/camera/image_raw/compressed")
    infos = peer.listen(CameraInfo, "/camera/camera_info")
    running.until(lambda: raw and packed and infos)
    running.stop()
    for pixels in (pixels_of(raw[0]), np.array(PIL.Image.open(io.BytesIO(packed[0].data)))):
        assert np.abs(pixels.astype(int) - scene())[16::32, 32::64].max() <= 4
    info = infos[0]
    assert (info.width, info.height, info.distortion_model) == (128, 64, "plumb_bob")
    assert (info.k[4], info.d[1], info.p[5]) == (101, -0.2, 98)
    captures = {entry["captured_at_ns"] for entry in read_lines()}
    assert {stamp_ns(message.header) for message in raw + packed + infos} <= captures


def test_a_cameras_controls_are_parameters(headroom, peer, monkeypatch):
    camera = Camera(monkeypatch)
    source = node("Camera", "in", device=camera.device)
    Running(headroom, flow(source, publisher("in"), lines("in"))).gives()

    def call(name, **fields):
        kind = getattr(parameter_services, name.title().replace("_", ""))
        return peer.call(kind, f"/headroom/{name}", **fields)

    def changes(**values):
        return [
            Parameter(f"in.{name}", value=value).to_parameter_msg()
            for name, value in values.items()
        ]

    assert "in.brightness" in call("list_parameters").result.names
    [limits] = call("describe_parameters", names=["in.brightness"]).descriptors[0].integer_range
    assert (limits.from_value, limits.to_value, limits.step) == (-64, 64, 2)
    taken, refused = call("set_parameters", parameters=changes(brightness=8, gain=1)).results
    assert (taken.successful, refused.successful) == (True, False)
    assert "no control 'gain'" in refused.reason
    both = changes(brightness=10, auto_exposure=2)
    assert not call("set_parameters_atomically", parameters=both).result.successful
    known, unknown = call("get_parameters", names=["in.brightness", "other"]).values
    assert (known.integer_value, unknown.type) == (8, 0)
    assert camera.changes() == ["Brightness=8", "Brightness=10", "Brightness=8"]


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_results_keep_the_header_of_the_picture_that_it_was_sent(headroom, peer, isolation):
    file = flow(topic(), *three_models(), publisher("finder", "pose", "depth"), isolation=isolation)
    running = Running(headroom, file)
    inboxes = [
        peer.listen(Detection2DArray, "/finder/detections"),
        peer.listen(Image, "/finder/masks"),
        peer.listen(PoseArray, "/pose/keypoints"),
        peer.listen(Image, "/depth/depth"),
    ]
    sent = image_of(picture(7), header=header_of(7))
    results = send_until(running, peer.publisher(Image, "/image"), sent, *inboxes)
    assert all(message.header == sent.header for message in results)
    found, masks, keypoints, deep = results
    assert objects_in(found) == FOUND
    assert np.bincount(pixels_of(masks).ravel())[1:].tolist() == [40 * 40, 16 * 16]
    points = np.array([(pose.position.x, pose.position.y) for pose in keypoints.poses])
    assert points.shape == (17, 2)
    assert np.abs(points - dot_of(7)).max() < 1.5
    assert np.array_equal(pixels_of(deep), picture(7).max(2))


def test_kennings_messages_hold_the_frame_and_its_result(headroom, peer):
    out = publisher("finder", "pose", "depth", messages="kenning")
    running = Running(headroom, flow(topic(), *three_models(), out))
    inboxes = [
        peer.listen(kenning.FrameSegmentationMsg, "/finder"),
        peer.listen(kenning.FramePoseEstimationMsg, "/pose"),
        peer.listen(kenning.FrameDepthEstimationMsg, "/depth"),
    ]
    sent = image_of(picture(3), header=header_of(3))
    found, posed, deep = send_until(running, peer.publisher(Image, "/image"), sent, *inboxes)
    assert found.frame.frame == posed.frame.frame == deep.frame.frame == sent
    assert list(found.segmentation.classes) == ["person", "cat"]
    box, mask = found.segmentation.boxes[0], found.segmentation.masks[0]
    assert (box.xmin * 128, box.ymin * 64, box.xmax * 128, box.ymax * 64) == (20, 12, 100, 52)
    assert np.count_nonzero(np.reshape(mask.data, mask.dimension)[12:52, 20:60]) == 40 * 40
    point = posed.estimation.poses[0].keypoints[0]
    assert (20 + 80 * point.x, 12 + 40 * point.y) == pytest.approx(dot_of(3), abs=1.5)
    assert np.array_equal(np.reshape(deep.depth.data, (deep.depth.rows, -1)), picture(3).max(2))


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_a_model_is_a_service(headroom, peer, isolation):
    running = Running(
        headroom, flow(finder(service="find"), depth(service="~/deep"), isolation=isolation)
    )
    sent = image_of(picture(5), header=header_of(5))
    found = peer.call(Infer, "/find", image=sent)
    assert found.success
    assert (found.detections.header, objects_in(found.detections)) == (sent.header, FOUND)
    assert [np.count_nonzero(pixels_of(mask)) for mask in found.masks] == [40 * 40, 16 * 16]
    deep = peer.call(Infer, "/headroom/deep", image=sent).depth
    assert np.array_equal(pixels_of(deep), picture(5).max(2))
    refused = peer.call(Infer, "/find", image=image_of(picture(5), "rainbow"))
    assert not refused.success
    assert "rainbow" in refused.message
    served = nodes_of(running.stop())["finder"]
    assert (served["frames"], served["malformed"]) == (1, 1)


def test_a_model_is_kennings_service(headroom, peer):
    Running(headroom, flow(finder(service="find", messages="kenning")))
    answer = peer.call(
        SegmentCVNodeSrv, "/find", input=kenning.VideoFrameMsg(frame=image_of(picture(0)))
    )
    assert (answer.success, list(answer.segmentation.classes)) == (True, ["person", "cat"])


def test_malformed_messages_are_counted_and_skipped(headroom, peer):
    running = Running(headroom, flow(topic(qos="default"), depth("in"), lines("depth")))
    sender, good = peer.publisher(Image, "/image"), image_of(picture(1))
    running.until(lambda: sender.publish(good) or read_lines())
    sender.publish(image_of(picture(1), height=2**31))
    sender.publish(image_of(picture(1), step=5))
    sender.publish(image_of(picture(1), "rainbow"))
    sender.publish(Image())
    sender.publish(image_of(picture(2), header=header_of(2)))
    running.until(lambda: read_lines()[-1]["captured_at_ns"] == stamp_ns(header_of(2)))
    assert finding(running.stop(), "malformed-frames")["evidence"] == "in: 4."


def test_a_compressed_topic_is_decoded(headroom, peer):
    running = Running(headroom, flow(topic(topic="image/compressed"), depth("in"), lines("depth")))
    file = io.BytesIO()
    PIL.Image.fromarray(picture(4)).save(file, "PNG")
    sender = peer.publisher(CompressedImage, "/image/compressed")
    message = CompressedImage(format="png", data=file.getvalue())
    [entry, *_] = running.until(lambda: sender.publish(message) or read_lines())
    assert (entry["depth"]["min"], entry["depth"]["max"]) == (picture(4).min(), picture(4).max())


def test_a_subscriber_that_cannot_hear_is_reported(headroom, peer):
    running = Running(headroom, flow(pattern(), publisher("in", qos="sensor_data")))
    heard = peer.listen(Image, "/in/image_raw")
    running.says("a subscriber of /in/image_raw asks for another QoS")
    assert not heard


def test_720p_arrives_whole_and_in_order(headroom, peer):
    heard = peer.listen(Image, "/in/image_raw")
    running = Running(headroom, flow(pattern(width=1280, height=720, rate=5), publisher("in")))
    running.until(lambda: len(heard) >= 5)
    squares = [np.nonzero(pixels_of(image)[360].min(1) == 255)[0][0] for image in heard[:5]]
    assert (np.diff(squares) > 0).all()


def test_a_viewer_that_others_can_reach_needs_a_token(headroom):
    """Here, because nothing outside this namespace can reach it."""
    running = Running(
        headroom, flow(pattern(), node("Viewer", "viewer", "in", host="0.0.0.0", port=0))
    )
    token = running.says("it will ask for this: (.+)")[1]
    url = f"http://127.0.0.1:{running.says(r'open http://.*:([0-9]+)/')[1]}/layout"
    with pytest.raises(HTTPError, match="401"):
        urlopen(url)
    assert json.load(urlopen(Request(url, headers={"Authorization": f"Bearer {token}"})))["panels"]
    assert token not in json.dumps(running.stop())


def test_relative_depth_and_a_missing_calibration_are_not_passed_off(headroom, peer):
    relative = depth("in", service="deep")
    relative["parameters"]["model_wrapper"]["parameters"]["depth_kind"] = "relative_inverse"
    running = Running(headroom, flow(pattern(), relative, publisher("in", "depth")))
    running.until(lambda: "headroom" in peer.node.get_node_names())
    running.says("publishing /depth/")
    published = {
        "/diagnostics",
        "/in/image_raw",
        "/in/image_raw/compressed",
        "/depth/relative_inverse_depth",
    }
    graph = peer.node
    running.until(
        lambda: set(dict(graph.get_publisher_names_and_types_by_node("headroom", "/"))) == published
    )
    answer = peer.call(Infer, "/deep", image=image_of(picture(3)))
    assert not answer.depth.data
    assert np.array_equal(pixels_of(answer.relative_depth), picture(3).max(2))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("100, 0, 64, 0, 101", "0, 0, 0, 0, 0", "no focal length"),
        ("width: 128", "width: 640", "640x64"),
    ],
)
def test_a_calibration_that_is_not_the_cameras_is_refused(headroom, old, new, cause):
    out = publisher("in", calibration=str(write("webcam.yaml", CALIBRATION.replace(old, new))))
    assert cause in headroom("flow", flow(pattern(), out), code=2).stderr


@pytest.mark.parametrize("publisher_ends", [False, True])
def test_a_topic_that_falls_silent_lowers_the_rate(headroom, peer, publisher_ends):
    running = Running(headroom, flow(topic(qos="default"), depth("in"), lines("depth"), duration=4))
    sender = peer.publisher(Image, "/image")
    for _ in range(5):
        sender.publish(image_of(picture(0)))
    running.until(read_lines)
    if publisher_ends:
        peer.node.destroy_publisher(sender)
    record = running.record(code=int(publisher_ends))
    assert record["timing"]["samples_per_s"] <= 5 / 4
    assert nodes_of(record)["in"]["longest_silence_s"] > 2
    assert finding(record, "source-died" if publisher_ends else "source-silent")


def test_what_was_heard_is_published_as_a_string(headroom, peer):
    talk = write_tones("talk.wav", "AB|C ")
    source = node("AudioFile", "in", path=str(talk), realtime=True, loop=True)
    ears = runner("ears", ["in"], "CTC", {"model_path": str(write_ctc())}, {})
    heard = peer.listen(String, "/ears/text")
    running = Running(headroom, flow(source, ears, publisher("ears")))
    running.until(lambda: heard)
    assert heard[0].data == "AB C"
    running.stop()
