"""What a flow makes of its frames, and what it says of itself."""

import base64
import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import finding, finding_ids, write
from support.detections import mask_of
from support.flows import (
    CAT,
    PERSON,
    Running,
    depth,
    dot_of,
    features,
    finder,
    flow,
    level_of,
    lines,
    node,
    nodes_of,
    pattern,
    picture,
    pictures,
    pose,
    read_lines,
    three_models,
)

ISOLATIONS = ["threads", "processes"]


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_a_recording_loses_no_frame_and_each_result_is_of_its_own(headroom, isolation):
    file = flow(pictures(25), *three_models(), lines("finder", "pose", "depth", depth_values=True))
    began_ns = time.time_ns()
    record = headroom.record("flow", file, "--isolation", isolation)

    found, posed, deep = (read_lines(name) for name in ("finder", "pose", "depth"))
    for number, (a, b, c) in enumerate(zip(found, posed, deep, strict=True)):
        assert {(x["frame"], x["file"]) for x in (a, b, c)} == {(number, f"{number}.png")}
        assert began_ns < a["captured_at_ns"] == b["captured_at_ns"] == c["captured_at_ns"]
        assert 0 < a["latency_ms"] < b["latency_ms"]
        assert [(x["class"], x["box"]) for x in a["objects"]] == [("person", PERSON), ("cat", CAT)]
        [person] = b["objects"]
        assert person["box"] == PERSON
        assert np.abs(np.array(person["keypoints"])[:, :2] - dot_of(number)).max() < 1.5
        values = np.frombuffer(base64.b64decode(c["depth"]["float32_base64"]), np.float32)
        assert np.array_equal(values.reshape(64, 128), picture(number).max(2))
        assert c["depth"]["min"] == level_of(number)
    assert mask_of({"segmentation": found[0]["objects"][0]["mask"]}).sum() == 40 * 40

    nodes = nodes_of(record)
    assert {(entry["frames"], entry["dropped"]) for entry in nodes.values()} == {(25, 0)}
    assert (nodes["finder"]["objects_per_frame"], nodes["pose"]["objects_per_frame"]) == (2, 1)
    assert record["flow"]["isolation"] == isolation
    assert record["flow"]["stop_reason"] == "end of input"
    assert "frames-dropped" not in finding_ids(record)


def test_the_records_figures_are_those_of_the_lines(headroom):
    file = flow(pictures(10, loop=True), *three_models(), lines("finder", "pose", "depth"))
    record = headroom.record("flow", file, "--frames", 1200)
    of_frame = np.array([[x["latency_ms"] for x in read_lines(n)] for n in ("pose", "depth")])
    latency = nodes_of(record)["pose"]["latency"]
    assert latency["count"] == record["timing"]["count"] == 1200
    for percent in (50, 90):
        key = f"p{percent}_ms"
        assert latency[key] == pytest.approx(np.percentile(of_frame[0], percent), rel=0.05)
        last = np.percentile(of_frame.max(0), percent)
        assert record["timing"][key] == pytest.approx(last, rel=0.01)
    ends = [x["captured_at_ns"] / 1e9 + x["latency_ms"] / 1e3 for x in read_lines("pose")]
    rate = 1199 / (ends[-1] - ends[0])
    assert nodes_of(record)["pose"]["frames_per_s"] == pytest.approx(rate, rel=0.05)
    assert record["flow"]["stop_reason"] == "frames"


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_a_busy_model_gets_the_newest_live_frame_and_is_named(headroom, isolation):
    source = pattern(width=1920, height=1080, rate=250, preload=2, loop=True)
    file = flow(source, depth("in"), lines("depth"), frames=100, isolation=isolation)
    record = headroom.record("flow", file)
    model = nodes_of(record)["depth"]
    seen = [entry["frame"] for entry in read_lines()]
    assert seen == sorted(set(seen))
    assert seen[-1] == 99
    assert model["frames"] == len(seen) == 100 - model["dropped"] < 100
    assert finding(record, "flow-bottleneck")["message"] == "depth is the bottleneck."
    assert f"depth: {model['dropped']} of 100" in finding(record, "frames-dropped")["evidence"]


def test_a_stuck_sink_holds_a_recording_back_and_loses_nothing(headroom):
    os.mkfifo("pipe")
    source = pattern(realtime=False, count=3000)
    running = Running(headroom, flow(source, lines("in", path="pipe")))
    with Path("pipe").open() as pipe:
        time.sleep(1)
        opened_ns = time.time_ns()
        entries = [json.loads(line) for line in pipe]
    assert [entry["frame"] for entry in entries] == list(range(3000))
    # No more were made than the pipe and a short queue hold.
    assert sum(entry["captured_at_ns"] < opened_ns for entry in entries) < 700
    assert finding(running.record(), "flow-bottleneck")["message"] == "lines is the bottleneck."


def test_a_duration_ends_a_live_flow(headroom):
    record = headroom.record("flow", flow(pattern(rate=50), lines("in")), "--duration", 0.5)
    assert record["flow"]["stop_reason"] == "duration"
    assert record["flow"]["duration_s"] >= 0.5
    assert 0 < nodes_of(record)["in"]["frames"] <= 26


def test_pose_takes_only_the_people_that_are_asked_for(headroom):
    file = flow(pictures(1), finder("in"), pose("finder"), lines("pose"))

    def boxes(*settings):
        headroom.record("flow", file, *(f"--set=pose.{setting}" for setting in settings))
        return [person["box"] for person in read_lines()[0]["objects"]]

    assert boxes("people_threshold=0.95") == []
    assert boxes("model_wrapper.class_name=cat") == [CAT]
    refusal = headroom.refusal("flow", file, "--set", "pose.model_wrapper.class_name=dog")
    assert "finder has no class named 'dog'" in refusal


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_an_output_that_is_no_object_is_written_under_its_name(headroom, isolation):
    record = headroom.record(
        "flow", flow(pictures(3), features(), lines("features"), isolation=isolation)
    )
    for number, entry in enumerate(read_lines()):
        assert "objects" not in entry
        assert entry["features"]["shape"] == [3]
        values = np.frombuffer(base64.b64decode(entry["features"]["float32_base64"]), np.float32)
        assert values.tolist() == [level_of(number)] * 3
    assert nodes_of(record)["lines"]["frames"] == 3


def test_frames_of_several_sizes_and_a_damaged_one(headroom):
    source = pictures(3)
    Image.new("L", (40, 30), 77).save("pictures/1.png")
    write("pictures/2.png", b"\x89PNG\r\n\x1a\nno more")
    record = headroom.record("flow", flow(source, depth("in"), lines("depth")))
    assert [(x["width"], x["depth"]["min"]) for x in read_lines()] == [(128, 10), (40, 77)]
    assert finding(record, "malformed-frames")["evidence"] == "in: 1."


def test_lines_on_standard_output_stand_alone_and_end_with_their_reader(headroom):
    file = flow(pattern(realtime=False), lines("in", path="-"))
    output = headroom("flow", file, "--frames", 3).stdout
    assert [json.loads(line)["frame"] for line in output.splitlines()] == [0, 1, 2]
    process = headroom.start("flow", file)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(60) == 0


def test_a_printer_names_what_was_found(headroom):
    result = headroom("flow", flow(pictures(1), finder("in"), node("Printer", "say", "finder")))
    assert "finder, frame 0: person 0.90, cat 0.60" in result.stderr


def test_its_record_is_reported_explained_and_judged(headroom):
    file = flow(pictures(12), *three_models(), lines("pose"))
    shown = headroom("flow", file, "--out", "result").stdout
    assert all(name in shown for name in ("finder", "pose", "depth"))
    assert "is the bottleneck" in headroom("explain", "result/result.json").stdout
    assert "finder" in Path("result/report.html").read_text()
    headroom("flow", file, "--require", "timing.max_ms<60000")
    headroom("flow", file, "--require", "timing.max_ms<0.00001", code=1)
