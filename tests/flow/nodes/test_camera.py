"""The V4L2 source, against a stand-in for the driver's system calls."""

import base64
import os
import signal
import time

import numpy as np
import pytest
from support.cameras import COLOURS, Camera, scene
from support.cli import finding, write
from support.flows import Running, channel, flow, lines, log_of, node, nodes_of, read_lines


@pytest.fixture
def camera(headroom, monkeypatch):
    return Camera(monkeypatch)


def watched(camera, **parameters):
    return flow(node("Camera", "in", device=camera.device, **parameters), lines("in"))


@pytest.mark.parametrize("name", ["yuyv", "nv12", "mjpeg"])
def test_each_format_gives_the_scenes_colours(headroom, camera, name):
    source = node("Camera", "in", device=camera.device, format=name)
    file = flow(source, *map(channel, range(3)), lines(*"rgb", depth_values=True), frames=8)
    assert f"Stand-in Webcam gives {name} 128x64 at 30" in log_of(headroom.record("flow", file))
    planes = [base64.b64decode(read_lines(n)[-1]["depth"]["float32_base64"]) for n in "rgb"]
    pixels = np.frombuffer(b"".join(planes), np.float32).reshape(3, 64, 128)
    assert np.abs(pixels[:, 16::32, 32::64].reshape(3, 4).T - COLOURS).max() <= 2


def test_latency_counts_from_the_drivers_stamp(headroom, camera):
    headroom("flow", watched(camera), "--frames", 6)
    later = read_lines()[1:]
    assert all(entry["latency_ms"] >= 20 for entry in later)
    periods = np.diff([entry["captured_at_ns"] for entry in later]) * 30 / 1e9
    assert np.median(np.abs(periods - np.round(periods))) < 0.01


def test_it_takes_a_format_that_is_fast_enough(headroom, camera):
    camera.compress(scene(256, 128))

    def mode(**parameters):
        return log_of(headroom.record("flow", watched(camera, **parameters), "--frames", 1))

    assert mode().endswith("yuyv 128x64 at 30")
    assert mode(rate=15).endswith("yuyv 128x64 at 15")
    assert mode(width=256, height=128).endswith("mjpeg 256x128 at 30")


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        (
            {"width": 200, "height": 100},
            "no mode YUV or MJPEG 200x100; it has yuyv 128x64 at 30, 15",
        ),
        ({"format": "grey"}, "no mode grey 128x64"),
        ({"rate": 60}, "128x64 at 60"),
        ({"controls": {"gain": 1}}, "no control 'gain'; it has brightness"),
        ({"controls": {"brightness": 99}}, "from -64 to 64 in steps of 2"),
        ({"controls": {"brightness": 3}}, "from -64 to 64 in steps of 2"),
        ({"controls": {"auto_exposure": 2}}, "one of 1 (Manual Mode), 3 (Aperture Priority Mode)"),
        ({"controls": {"exposure_time_absolute": 9}}, "an automatic mode holds it"),
    ],
)
def test_what_a_driver_would_change_in_silence_is_refused(headroom, camera, parameters, cause):
    assert cause in headroom("flow", watched(camera, **parameters), code=2).stderr
    assert camera.changes() == []


def test_cameras_lists_and_sets(headroom, camera):
    shown = headroom("cameras", camera.device, "--set", "Brightness=-8").stdout
    rows = [" ".join(line.split()) for line in shown.splitlines()]
    assert rows[0] == f"{camera.device}: Stand-in Webcam"
    assert {"yuyv 128x64 at 30, 15", "nv12 128x64 at 30", "mjpeg 256x128 at 30"} < set(rows)
    assert "brightness -8 -64 to 64 in steps of 2" in rows
    assert "exposure_time_absolute 250 3 to 2047; cannot be set now" in rows
    assert camera.changes() == ["Brightness=-8"]


def test_a_camera_that_cannot_be_had_is_named(headroom, camera):
    write(camera.folder / "busy", "")
    assert "another program is using it" in headroom("flow", watched(camera), code=3).stderr
    camera.unplug()
    assert "cannot open the camera" in headroom.refusal("flow", watched(camera), code=3)
    assert "is not a V4L2 camera" in headroom.refusal("cameras", "/dev/null")


def test_an_unplugged_camera_comes_back_with_its_controls(headroom, camera):
    controls = {"auto_exposure": "manual mode", "exposure_time_absolute": 100}
    camera.unplug()
    running = Running(headroom, watched(camera, controls=controls, wait=True))
    running.says("cannot open the camera.*trying again")
    camera.plug()
    running.gives()
    camera.unplug()
    running.says("it is unplugged; trying again")
    camera.plug()
    running.says("in: is back")
    running.gives()
    assert finding(running.stop(), "node-restarted")["evidence"] == "in: 1 time(s)."
    assert camera.changes() == ["Auto Exposure=1", "Exposure Time, Absolute=100"] * 2


def test_a_camera_that_never_comes_back_fails_the_flow(headroom, camera):
    running = Running(headroom, watched(camera))
    running.gives()
    camera.unplug()
    running.says("it is unplugged; trying again")
    assert finding(running.stop(code=1), "source-died")["severity"] == "error"


@pytest.mark.parametrize(
    ("name", "file"), [("yuyv", "damaged"), ("yuyv", "YUYV"), ("mjpeg", "MJPG")]
)
def test_a_damaged_frame_is_counted_and_skipped(headroom, camera, name, file):
    running = Running(headroom, watched(camera, format=name))
    running.gives()
    path = camera.folder / file
    whole = path.read_bytes() if path.exists() else b""
    write(path, whole[: len(whole) // 2])
    running.says("skipped a malformed frame")
    write(path, whole) if whole else path.unlink()
    running.gives()
    assert nodes_of(running.stop())["in"]["malformed"] > 0


def test_frames_that_the_driver_had_no_buffer_for_count_as_dropped(headroom, camera):
    running = Running(headroom, watched(camera))
    running.gives()
    engine = running.helper("--flow-engine")
    os.kill(engine, signal.SIGSTOP)
    time.sleep(0.5)
    os.kill(engine, signal.SIGCONT)
    running.gives()
    source = nodes_of(running.stop())["in"]
    stamps = [entry["captured_at_ns"] for entry in read_lines()]
    assert source["dropped"] >= 12
    exposed = round((stamps[-1] - stamps[1]) * 30 / 1e9) + 2
    assert source["frames"] + source["dropped"] == exposed
