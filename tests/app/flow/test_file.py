"""What `check` makes of a flow's file, before anything starts."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.cli import DEMO, ROOT, outside_data, write
from support.detections import write_fixed_model
from support.flows import (
    depth,
    features,
    finder,
    flow,
    lines,
    node,
    pattern,
    pose,
    read_lines,
    write_pictures,
)


def resolved(headroom, file, *flags):
    nodes = headroom.record("check", file, *flags)["scenario"]["nodes"]
    return {entry["name"]: entry for entry in nodes}


def unnamed(kind, inputs=(), outputs=(), **parameters):
    ports = {"inputs": dict(enumerate(inputs)), "outputs": dict(enumerate(outputs))}
    return {"type": kind, "parameters": parameters, **ports}


def whole_picture_pose(*inputs):
    model = pose(*inputs)
    model["parameters"]["model_wrapper"]["parameters"]["people"] = "picture"
    return model


MISTAKES = {
    "in a cycle: finder -> pose -> finder": lambda: [pattern(), finder("pose"), pose("finder")],
    "in a cycle: depth -> depth": lambda: [depth("depth")],
    "no node gives 'inn'; the nearest is 'in'": lambda: [pattern(), lines("inn")],
    "the nearest is 'Camera'": lambda: [node("Camra", "in")],
    "YOLO26 is a preset": lambda: [node("YOLO26", "in")],
    "another node is named 'in' too": lambda: [pattern(), pattern()],
    "it takes pictures or their boxes, and depth gives": lambda: [
        pattern(),
        depth("in"),
        finder("depth"),
    ],
    "it takes boxes, and in gives a picture": lambda: [pattern(), node("Tracker", "t", "in")],
    "it takes depth, and in gives a picture": lambda: [
        pattern(),
        finder("in"),
        node("Distance", "far", "finder"),
    ],
    "it joins two or more sources": lambda: [pattern(), node("Join", "both", "in")],
    "batch is for crops": lambda: [pattern(), finder("in", batch=4)],
    "missing.py": lambda: [pattern(), node("Python", "own", "in", path="missing.py")],
    "as in run.mcap": lambda: [pattern(), node("ROS2Recorder", "bag", "in", path="run.db3")],
    "it takes boxes, and depth gives depth": lambda: [pattern(), depth("in"), pose("depth")],
    "so it cannot have a people": lambda: [pattern(), finder("in"), whole_picture_pose("finder")],
    "and features gives values": lambda: [pattern(), features(), node("Viewer", "v", "features")],
    "a service has no answer for 'features'": lambda: [pattern(), features(service="infer")],
    "lines is a sink, and gives nothing": lambda: [pattern(), lines("in"), depth("lines")],
    "it needs a source among its inputs": lambda: [pattern(), depth()],
    "lines: it needs inputs": lambda: [pattern(), lines()],
    "a source has no inputs": lambda: [pattern(), node("TestPattern", "second", "in")],
    "and depth gives depth": lambda: [pattern(), depth("in"), node("Printer", "say", "depth")],
    "come from different sources": lambda: [
        pattern(),
        node("TestPattern", "b"),
        depth("in", "b"),
        node("VideoWriter", "video", "depth", path="out.mp4"),
    ],
    "which a DatasetSource feeds": lambda: [pattern(), depth("in"), node("Score", "s", "depth")],
    "Is a directory": lambda: [pattern(), lines("in", path=write_pictures(1))],
    "write over": lambda: [pattern(), lines("in", path="flow.json")],
    "width and height go together": lambda: [node("Camera", "in", width=640)],
    "'/1st' is not a ROS name": lambda: [node("ROS2Topic", "in", topic="1st")],
    "one of topic, service and action": lambda: [pattern(), node("ROS2Model", "theirs", "in")],
    "must start with rtsp://": lambda: [node("RTSP", "in", url="file:///video.mp4")],
    "missing.mp4": lambda: [node("Video", "in", path="missing.mp4")],
    "'rate'": lambda: [pattern(rates=5)],
    "needs a model_wrapper": lambda: [pattern(), node("ModelRuntimeRunner", "model", "in")],
    "needs a list of nodes": lambda: [],
    "at most 64 nodes": lambda: [node("TestPattern", f"n{i}") for i in range(65)],
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named_with_its_place(headroom, cause):
    file = flow(*MISTAKES[cause]())
    for command in ("check", "flow"):
        refusal = headroom.refusal(command, file)
        assert cause in refusal
        assert "flow.json:" in refusal
    assert not Path("out.jsonl").exists()


def test_nodes_come_in_any_order_and_with_kennings_ports(headroom):
    model = depth()["parameters"]
    nodes = [
        unnamed("JSONLines", ["map"], path="out.jsonl"),
        unnamed(
            "kenning.runners.modelruntime_runner.ModelRuntimeRunner", ["cam"], ["map"], **model
        ),
        unnamed("TestPattern", outputs=["cam"], count=2, realtime=False),
    ]
    file = write("flow.yml", yaml.safe_dump(nodes))
    assert list(resolved(headroom, file)) == ["TestPattern", "DepthEstimator", "JSONLines"]
    headroom("flow", file)
    assert len(read_lines("DepthEstimator")) == 2


def test_flags_change_the_file(headroom):
    file = flow(pattern(), finder("in"), depth("in"), lines("depth"), frames=1)
    flags = ("--set=in.rate=5", "--set=runtime.threads=3", "--set=depth.runtime.threads=2")
    nodes = resolved(headroom, file, *flags)
    assert nodes["in"]["parameters"]["rate"] == 5
    threads = [
        nodes[n]["parameters"]["runtime"]["parameters"]["threads"] for n in ("finder", "depth")
    ]
    assert threads == [3, 2]
    assert "has no node 'dept'" in headroom.refusal("check", file, "--set=dept.priority=1")
    headroom("flow", file, "--source", write_pictures(3), "--frames", 2)
    assert [entry["file"] for entry in read_lines()] == ["0.png", "1.png"]


def test_a_records_flow_runs_again(headroom):
    file = flow(pattern(realtime=False), finder("in"), pose("finder"), lines("pose"), frames=2)
    first = headroom.record("flow", file)["scenario"]
    assert headroom.record("flow", write("again.json", json.dumps(first)))["scenario"] == first


def test_a_flow_and_a_scenario_are_told_apart(headroom):
    assert "this is a flow, not a scenario" in headroom.refusal("run", flow(pattern()))
    assert "this is a scenario, not a flow" in headroom.refusal("flow", DEMO / "scenario.yml")


def test_secrets_stay_out_of_the_record(headroom):
    camera = node("RTSP", "in", url="rtsp://admin:hunter2@127.0.0.1/live")
    file = flow(camera, node("Viewer", "viewer", "in", token="open-sesame"))
    result = headroom("check", file, "--json")
    assert "127.0.0.1/live" in result.stdout
    assert not any(secret in result.stdout for secret in ("hunter2", "open-sesame"))


@pytest.mark.parametrize("name", ["three-models", "ros-camera", "ros-models", "ros-evaluate"])
def test_the_examples_are_valid(headroom, name):
    verdict = headroom("check", ROOT / f"examples/flows/{name}.yml").stdout
    assert "Checked: how the nodes are wired" in verdict
    assert "Not checked: opening the sources and the sinks" in verdict


KENNINGS = {
    "jsonflowconfigs/real-time-detection.json": ("Camera", "Viewer"),
    "jsonflowconfigs/real-time-depth-estimation.json": ("Camera", "VideoWriter"),
    "jsonflowconfigs/ros2/yolact-ros2-realtime-segmentation.json": ("ROS2Topic", "ROS2Publisher"),
    "yamlflowconfigs/real-time-detection-seg.yaml": ("Camera", "Viewer"),
    "yamlflowconfigs/real-time-mmpose.yaml": ("Camera", "Viewer"),
    "yamlflowconfigs/real-time-rtmo-mmpose.yaml": ("Camera", "Viewer"),
}


@pytest.mark.parametrize("name", KENNINGS)
def test_kennings_own_flows_are_valid(headroom, server, monkeypatch, model, name):
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", server.url)
    file = outside_data(f"kenning/scenarios/{name}")
    if "rtmo" in name:
        # Its users export that model themselves.
        assert "cannot read ./rtmpose_onnx/mmpose_rtmo.onnx" in headroom.refusal("check", file)
        path = write("rtmpose_onnx/mmpose_rtmo.onnx", model.read_bytes())
        assert "not a batch of images" in headroom.refusal("check", file)
        write_fixed_model(path, [1, 3, 640, 640], [np.zeros((1, 1, 5)), np.zeros((1, 1, 17, 3))])
    source, model, sink = resolved(headroom, file).values()
    assert (source["type"], sink["type"]) == KENNINGS[name]
    assert model["inputs"] == [source["name"]]
    assert model["name"] in sink["inputs"]
