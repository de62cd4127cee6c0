"""Videos, RTSP streams and GStreamer pipelines, as sources and as sinks."""

import base64
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.cli import BUILD, finding, wait_until, write
from support.flows import (
    HEIGHT,
    WIDTH,
    Running,
    channel,
    depth,
    finder,
    flow,
    level_of,
    lines,
    log_of,
    node,
    nodes_of,
    pattern,
    picture,
    pictures,
    read_lines,
    write_pictures,
)
from support.videos import ffmpeg, ffmpegs_frames, ffprobe, needs_ffmpeg

needs_gstreamer = pytest.mark.skipif(
    not (BUILD / "lib/headroom/gstreamer.so").exists(), reason="the GStreamer plug-in is not built"
)
RAW = f"rawvideoparse width={WIDTH} height={HEIGHT} format=rgb framerate=10/1"


def depths():
    planes = [base64.b64decode(entry["depth"]["float32_base64"]) for entry in read_lines()]
    return np.frombuffer(b"".join(planes), np.float32).reshape(-1, HEIGHT, WIDTH)


@needs_ffmpeg
def test_a_video_gives_each_frame_once_and_in_order(headroom):
    ffmpeg(f"-i {write_pictures(20)}/%d.png -c:v libopenh264 -b:v 1M -pix_fmt yuv420p in.mp4")
    source = node("Video", "in", path="in.mp4")
    headroom("flow", flow(source, depth("in"), lines("depth", depth_values=True)))
    assert np.abs(depths() - ffmpegs_frames("in.mp4").max(3)).mean((1, 2)).max() < 1.5


@needs_ffmpeg
@pytest.mark.parametrize("name", ["in.mp4", "in.h264"])
def test_each_lap_of_a_video_is_whole(headroom, name):
    ffmpeg(f"-i {write_pictures(7)}/%d.png -c:v libopenh264 -b:v 1M -pix_fmt yuv420p {name}")
    source = node("Video", "in", path=name, loop=True)
    headroom("flow", flow(source, depth("in"), lines("depth", depth_values=True), frames=21))
    first, *others = depths().reshape(3, 7, -1)
    assert len(np.unique(first, axis=0)) == 7
    np.testing.assert_array_equal(others, [first, first])


@needs_ffmpeg
def test_a_lap_starts_with_the_first_clips_parameters(headroom):
    """The first clip's are only in the container's header, and the second brings its own."""
    clip = f"-i {write_pictures(4)}/%d.png -c:v libopenh264 -pix_fmt yuv420p"
    ffmpeg(f"{clip} -coder cavlc first.h264")
    ffmpeg(f"{clip} -coder cabac -profile:v high second.h264")
    first = Path("first.h264").read_bytes()
    write("both.h264", first + Path("second.h264").read_bytes())
    ffmpeg("-i both.h264 -c copy -use_editlist 0 whole.mp4")
    # Its own parameter sets become filler.
    whole = bytearray(Path("whole.mp4").read_bytes())
    for unit in first.split(b"\0\0\0\1")[1:3]:
        whole[whole.index(unit, whole.index(b"mdat"))] = 12
    source = node("Video", "in", path=str(write("in.mp4", bytes(whole))), loop=True)
    headroom("flow", flow(source, depth("in"), lines("depth", depth_values=True), frames=16))
    np.testing.assert_array_equal(*depths().reshape(2, 8, -1))


@needs_ffmpeg
def test_a_written_video_has_each_frame_with_its_own_results(headroom):
    video = node("VideoWriter", "video", "finder", path="out.mkv", rate=10)
    record = headroom.record("flow", flow(pictures(12), finder("in"), video))
    assert nodes_of(record)["video"]["files"] == ["out.mkv"]
    frames = ffmpegs_frames("out.mkv")
    assert np.abs(frames[:, 60, 5, 1] - [level_of(number) for number in range(12)]).max() <= 4
    # The person's mask is the left half of the box.
    assert np.ptp(frames[:, 48, 26], axis=1).min() > 30 > np.ptp(frames[:, 48, 92], axis=1).max()
    assert b"10/1" in ffprobe("-show_entries stream=r_frame_rate out.mkv")


@needs_ffmpeg
def test_a_live_video_lasts_as_long_as_the_run_however_many_frames_it_got(headroom):
    video = node("VideoWriter", "video", "in", path="out.mp4", rate=50)
    headroom("flow", flow(pattern(rate=10), video, lines("in")), "--frames", 6)
    first, *_, last = (entry["captured_at_ns"] for entry in read_lines())
    assert len(ffmpegs_frames("out.mp4")) == pytest.approx((last - first) * 50 / 1e9 + 1, abs=1)


def program(name):
    return shutil.which(name, path=f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}")


class NetworkCamera:
    """A real RTSP server on loopback, which asks for a password."""

    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"rtsp://admin:hunter2@127.0.0.1:{self.port}/live"
        self.processes = []
        rights = [{"action": action} for action in ("publish", "read")]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": "admin", "pass": "hunter2", "permissions": rights}],
            "paths": {"live": {}},
        }
        write("server.yml", yaml.safe_dump(settings))

    def start(self, awaited, *command):
        with Path("server.log").open("a") as log:
            self.processes.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log))
        wait_until(lambda: awaited in Path("server.log").read_text())

    def switch_on(self):
        write("server.log", "")
        self.start("listener opened", program("mediamtx"), "server.yml")
        scene = f"-v error -re -f lavfi -i color=0x505050:size={WIDTH}x{HEIGHT}:rate=25"
        stream = f"{scene} -c:v libopenh264 -g 5 -rtsp_transport tcp -f rtsp {self.url}"
        self.start("is publishing", program("ffmpeg"), *stream.split())

    def switch_off(self):
        for process in reversed(self.processes):
            process.kill()
            process.wait()


@pytest.fixture
def stream(headroom):
    camera = NetworkCamera()
    yield camera
    camera.switch_off()


@needs_ffmpeg
def test_a_dropped_stream_is_retried_and_its_password_is_kept_secret(headroom, stream):
    stream.switch_on()
    running = Running(
        headroom, flow(node("RTSP", "in", url=stream.url), depth("in"), lines("depth"))
    )
    running.gives()
    stream.switch_off()
    running.says("trying again")
    stream.switch_on()
    running.says("in: is back")
    running.gives()
    record = running.stop()
    assert finding(record, "node-restarted")["evidence"] == "in: 1 time(s)."
    assert all(abs(entry["depth"]["max"] - 0x50) <= 3 for entry in read_lines())
    assert "hunter2" not in running.errors.read_text() + running.output.read_text()


@needs_ffmpeg
def test_a_stream_that_is_not_there_or_not_ours_is_refused(headroom, stream):
    def refusal(url):
        return headroom("flow", flow(node("RTSP", "in", url=url), lines("in")), code=3).stderr

    assert "Connection refused" in refusal(stream.url)
    stream.switch_on()
    assert "401 Unauthorized" in refusal(stream.url.replace("hunter2", "wrong"))


@needs_ffmpeg
def test_a_server_that_says_nothing_does_not_hold_the_flow(headroom):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"rtsp://127.0.0.1:{mute.getsockname()[1]}/live"
        file = flow(node("RTSP", "in", url=url, timeout=0.3), lines("in"))
        assert "gave no frame for 0.3 s" in headroom("flow", file, code=3).stderr


@needs_gstreamer
def test_a_pipeline_of_a_file_loses_no_frame(headroom):
    frames = np.array([picture(number) for number in range(40)])
    write("in.rgb", frames.tobytes())
    source = node("GStreamerSource", "in", pipeline=f"filesrc location=in.rgb ! {RAW} ! appsink")
    record = headroom.record("flow", flow(source, depth("in"), lines("depth", depth_values=True)))
    assert np.array_equal(depths(), frames.max(3))
    assert not record["flow"]["live"]


@needs_gstreamer
@pytest.mark.parametrize(
    "caps",
    [
        "NV12,width=70,height=50,colorimetry=bt709",
        "NV12,width=70,height=50,colorimetry=bt2020",
        "NV12,width=71,height=51",
        "YUY2,width=70,height=50,colorimetry=bt601",
        "UYVY,width=70,height=50,colorimetry=1:4:0:0",
        "I420,width=70,height=50",
        "BGRx,width=70,height=50",
    ],
)
def test_a_pipelines_own_format_keeps_its_colours(headroom, caps):
    scene = "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0xffc83c78"
    pipeline = f"{scene} ! video/x-raw,format=RGB ! videoconvert ! video/x-raw,format={caps}"
    source = node("GStreamerSource", "in", pipeline=pipeline)
    headroom("flow", flow(source, *map(channel, range(3)), lines(*"rgb")))
    for name, level in zip("rgb", (0xC8, 0x3C, 0x78), strict=True):
        [entry] = read_lines(name)
        # GStreamer's own way there and back is 4 levels off.
        assert [entry["depth"]["min"], entry["depth"]["max"]] == pytest.approx([level] * 2, abs=4)


@needs_gstreamer
def test_a_live_pipeline_is_converted_from_its_own_format(headroom):
    scene = "videotestsrc is-live=true pattern=solid-color foreground-color=0xff6e2828"
    # Its rows are padded.
    pipeline = f"{scene} ! video/x-raw,format=NV12,width=70,height=50,framerate=50/1"
    file = flow(pattern(), depth("in"), lines("depth"), frames=5)
    assert headroom.record("flow", file, "--source", pipeline)["flow"]["live"]
    for entry in read_lines():
        assert (entry["width"], entry["height"]) == (70, 50)
        assert 0x6E - 3 <= entry["depth"]["min"] == entry["depth"]["max"] <= 0x6E + 3


@needs_gstreamer
def test_a_pipeline_takes_every_frame(headroom):
    pipeline = "video/x-raw,format=RGB ! filesink location=out.rgb"
    headroom("flow", flow(pictures(30), node("GStreamerSink", "out", "in", pipeline=pipeline)))
    assert Path("out.rgb").read_bytes() == np.array([picture(n) for n in range(30)]).tobytes()


@needs_gstreamer
def test_a_pipeline_writes_over_no_input_and_no_earlier_file(headroom):
    def writing(location):
        pipeline = f'video/x-raw,format=RGB ! filesink location="{location}"'
        return flow(source, node("GStreamerSink", "out", "in", pipeline=pipeline))

    source = pictures(1)
    assert "is an input" in headroom.refusal("flow", writing("pictures/0.png"))
    headroom("flow", writing(write("my frames.rgb", "earlier")))
    assert Path("my frames.1.rgb").read_text() == "earlier"
    assert Path("my frames.rgb").read_bytes() == picture(0).tobytes()


@needs_gstreamer
@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        ("nvarguscamerasrc ! videoconvert", "nvarguscamerasrc"),
        (f"filesrc location=missing.rgb ! {RAW}", "missing.rgb"),
        ("audiotestsrc ! audio/x-raw", "link"),
    ],
)
def test_a_pipeline_that_cannot_run_is_named(headroom, pipeline, cause):
    process = headroom.start(
        "flow", flow(node("GStreamerSource", "in", pipeline=pipeline), lines("in"))
    )
    assert cause in process.communicate(timeout=60)[1]
    assert process.returncode in (2, 3)


@needs_gstreamer
def test_a_live_pipeline_that_fails_is_started_again(headroom):
    pipeline = "videotestsrc is-live=true ! identity error-after=5"
    running = Running(headroom, flow(node("GStreamerSource", "in", pipeline=pipeline), lines("in")))
    running.says("in: is back")
    assert "trying again" in log_of(running.stop())
