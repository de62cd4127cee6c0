"""A flow's figures cover every model and all of its time, and its files outlast it."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support.cli import finding, finding_ids, wait_until, write
from support.detections import write_fixed_model
from support.flows import (
    Running,
    depth,
    descendants,
    finder,
    flow,
    is_alive,
    lines,
    node,
    nodes_of,
    pattern,
    pictures,
    read_lines,
    runner,
)
from support.models import write_model
from support.videos import ffmpegs_frames, needs_ffmpeg


def test_a_slow_model_shows_in_the_latency_of_the_frames_that_it_drops(headroom):
    models = depth("in"), finder("in")
    file = flow(pattern(rate=100), *models, lines("depth", "finder"), isolation="processes")
    running = Running(headroom, file, "--require", "timing.p90_ms<500")
    running.gives(3, "finder")
    worker = running.helper("--flow-worker", "finder")
    os.kill(worker, signal.SIGSTOP)
    running.gives(200, "depth")
    os.kill(worker, signal.SIGCONT)
    running.gives(3, "finder")
    record = running.stop(code=1)
    assert record["timing"]["count"] == nodes_of(record)["in"]["frames"]
    assert record["timing"]["p90_ms"] > 1000
    assert nodes_of(record)["finder"]["dropped"] >= 190


def nan_finder():
    """Its decoder passes over every box, since no score is above the threshold."""
    model = write_fixed_model("nan.onnx", [1, 3, 64, 64], [np.full((1, 6, 84), np.nan)])
    return runner(
        "bad", ["in"], "YOLO11", {"model_path": str(model), "class_names": ["a", "b"]}, {}
    )


def nan_depth():
    graph = """(float[N,3,H,W] x) => (float[?,?,?] y) {
        m = ReduceMax<axes=[1], keepdims=0>(x) n = Neg(m) y = Sqrt(n) }"""
    wrapper = {"model_path": str(write_model("nan.onnx", graph)), "normalization": "none"}
    return runner("bad", ["in"], "DepthEstimator", wrapper | {"resize_mode": "native"}, {})


@pytest.mark.parametrize("isolation", ["threads", "processes"])
@pytest.mark.parametrize("model", [nan_finder, nan_depth])
def test_a_model_that_gives_nan_fails_the_flow(headroom, model, isolation):
    file = flow(pictures(3), model(), depth("in"), lines("bad", "depth"), isolation=isolation)
    record = headroom.record("flow", file, code=1)
    assert finding(record, "nan-output")["evidence"] == "bad: on 3 of 3 frames."
    assert [entry["node"] for entry in read_lines()] == ["depth"] * 3


def test_a_sink_replaces_no_input_and_no_earlier_file(headroom):
    source, model = pictures(2), depth("in")
    for path in ("depth.onnx", "pictures/0.png", "flow.json"):
        assert "is an input" in headroom.refusal(
            "flow", flow(source, model, lines("depth", path=path))
        )
    write("out.jsonl", "earlier\n")
    assert "kept as out.1.jsonl" in headroom("flow", flow(source, model, lines("depth"))).stderr
    assert (Path("out.1.jsonl").read_text(), len(read_lines())) == ("earlier\n", 2)


@needs_ffmpeg
@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm", "out.avi"])
def test_a_video_and_a_partial_record_outlast_a_power_cut(headroom, name):
    write(name, "an earlier video")
    write("result/result.json", "an earlier result")
    file = flow(pattern(rate=20), lines("in"), node("VideoWriter", "video", "in", path=name))
    running = Running(headroom, file, "--out", "result", start_new_session=True)
    running.gives(60)
    everyone = [running.process.pid, *descendants(running.process.pid)]
    os.killpg(running.process.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, everyone)))

    # At most a second and a half is missing.
    assert len(ffmpegs_frames(name)) >= len(read_lines()) - 30
    for path in ("out.partial.json", "result/result.json"):
        record = json.loads(Path(path).read_text())
        assert record["partial"]
        assert nodes_of(record)["video"]["frames"] >= 20
    assert "cut short" in headroom("report", "result", "--require", "partial==false", code=1).stderr
    assert Path(name.replace("out", "out.1")).read_text() == "an earlier video"
    assert Path("result/result.1.json").read_text() == "an earlier result"
    played = headroom.record(
        "flow", flow(node("Video", "in", path=name), lines("in", path="/dev/null"))
    )
    assert nodes_of(played)["in"]["frames"] >= 30


@needs_ffmpeg
def test_a_flow_that_ends_leaves_one_record(headroom):
    file = flow(pattern(), node("VideoWriter", "video", "in", path="out/v.mp4"), duration=1.2)
    headroom("flow", file, "--out", "out")
    assert sorted(os.listdir("out")) == ["report.html", "report.md", "result.json", "v.mp4"]
    record = json.loads(Path("out/result.json").read_text())
    assert not record["partial"]
    assert not {"source-silent", "source-died"} & set(finding_ids(record))
