"""Streams that are joined by their stamps: colour with depth, and a camera with joints."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import Header
from support.bags import write_bag
from support.flows import (
    HEIGHT,
    WIDTH,
    finder,
    flow,
    level_of,
    lines,
    node,
    nodes_of,
    picture,
    read_lines,
    tensor_of,
)
from support.models import write_model
from support.ros import image_of


def at(milliseconds, frame_id="optical"):
    seconds, rest = divmod(milliseconds, 1000)
    return Header(stamp=Time(sec=1000 + seconds, nanosec=rest * 10**6), frame_id=frame_id)


def colours(count):
    return [image_of(picture(number), header=at(100 * number)) for number in range(count)]


def topic(name, **parameters):
    return node("ROS2Bag", name, path="bag", topic=f"/{name}/image_raw", **parameters)


def write_scene(depth_frame="optical", missing=()):
    """The person's mask is at 2 m and 0.1 m more in each frame, before a wall at 9 m."""
    depths = []
    for number in sorted(set(range(5)).difference(missing)):
        millimetres = np.full((HEIGHT, WIDTH), 9000, np.uint16)
        millimetres[12:52, 20:58] = 2000 + 100 * number
        millimetres[8:24, 104:120] = 0
        depths.append(image_of(millimetres, "16UC1", header=at(100 * number + 7, depth_frame)))
    info = CameraInfo(width=WIDTH, height=HEIGHT, k=[100, 0, 49.5, 0, 50, 41.5, 0, 0, 1])
    write_bag({"/rgb/image_raw": colours(5), "/far/image_raw": depths, "/rgb/camera_info": [info]})
    joined = topic("rgb"), topic("far"), node("Join", "both", "rgb", "far")
    return flow(*joined, finder("both"), node("Distance", "where", "finder"), lines("where"))


def test_a_box_gets_its_position_from_the_depth_of_its_own_moment(headroom):
    record = headroom.record("flow", write_scene(missing=[2]))
    assert (nodes_of(record)["both"]["frames"], nodes_of(record)["both"]["dropped"]) == (4, 1)
    for z, entry in zip([2, 2.1, 2.3, 2.4], read_lines(), strict=True):
        person, cat = entry["objects"]
        assert person["position_m"] == pytest.approx([0.1 * z, -0.2 * z, z], abs=1e-4)
        assert person["distance_m"] == pytest.approx(z * 1.05**0.5, abs=1e-4)
        assert "distance_m" not in cat


def test_depth_from_another_viewpoint_is_refused(headroom):
    assert "aligned to the colour" in headroom("flow", write_scene("depth_optical"), code=2).stderr
    headroom("flow", "flow.json", "--set", "where.aligned=true")


def write_policy(width=2, **wrapper):
    """Its action is the joints plus the picture's least value."""
    graph = f"""(float[1,3,8,8] pixels, float[1,{width}] state) => (float[1,{width}] action) {{
        least = ReduceMin<keepdims=0>(pixels) action = Add(state, least) }}"""
    joints = [
        JointState(header=at(10 * step + 1), name=["a", "b"], position=[step, -step])
        if step % 20 == 0
        else JointState(header=at(10 * step + 1), name=["b", "a"], position=[-step, step])
        for step in range(40)
    ]
    write_bag({"/rgb/image_raw": colours(3), "/joint_states": joints})
    wrapper = {"parameters": {"model_path": str(write_model("policy.onnx", graph)), **wrapper}}
    return flow(
        topic("rgb"),
        node("ROS2Bag", "arm", path="bag", topic="/joint_states"),
        node("Join", "both", "rgb", "arm"),
        node("ModelRuntimeRunner", "policy", "both", model_wrapper=wrapper),
        lines("policy"),
    )


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_a_plain_graph_takes_a_picture_and_the_joints_of_its_moment(headroom, isolation):
    headroom("flow", write_policy(), "--set", f"flow.isolation={isolation}")
    actions = [tensor_of(entry["action"])[0] for entry in read_lines()]
    expected = [np.array([10 * n, -10 * n]) + level_of(n) / 255 for n in range(3)]
    assert np.allclose(actions, expected, atol=1e-3)


def test_joints_that_do_not_fit_the_graph_are_refused(headroom):
    assert "input 'state' is 1x3" in headroom("flow", write_policy(width=3), code=2).stderr
