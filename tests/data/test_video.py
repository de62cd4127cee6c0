"""Against FFmpeg's own programs, and against the colours that went in."""

import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import datasets
from support.cli import write
from support.datasets import picture, save, show
from support.videos import MOVING, ffmpeg, ffmpegs_frames, ffprobe, needs_ffmpeg

pytestmark = [pytest.mark.usefixtures("headroom"), needs_ffmpeg]
read = partial(datasets.read, "VideoDataset")
refusal = partial(datasets.refusal, "VideoDataset")

COLOURS = np.array([[[200, 30, 30], [30, 200, 30]], [[20, 20, 20], [235, 235, 235]]], np.uint8)
QUARTERS = COLOURS.repeat(24, 0).repeat(32, 1)


def frames(video):
    count = len(read(video, pictures="frames")["samples"])
    return np.array([Image.open(f"frames/{index}.png") for index in range(count)], int)


def colours_of(frame):
    height, width, _ = frame.shape
    return frame[height // 4 :: height // 2, width // 4 :: width // 2]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v mpeg4 -bf 2"),
        ("a.mov", "-c:v libopenh264"),
        ("a.ts", "-c:v mpeg2video -bf 2"),
        ("a.avi", "-c:v mjpeg"),
        ("a.webm", "-c:v libvpx-vp9"),
        ("a.mkv", "-f lavfi -i sine -c:a flac -c:v ffv1 -pix_fmt gray"),
    ],
)
def test_frames_are_ffmpegs(name, options):
    ffmpeg(f"{MOVING} {options} -frames:v 12 -t 1 {name}")
    ours, theirs = frames(name), ffmpegs_frames(name)
    assert ours.shape == theirs.shape == (12, 50, 70, 3)
    assert np.abs(ours - theirs).max() <= 3
    result = read(name)
    assert result["count"] == 12
    assert result["samples"][11] == {
        "name": "frame-000011",
        "id": 11,
        "frame_rate": pytest.approx(29.97, abs=0.01),
    }


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p10le"])
@pytest.mark.parametrize("limits", ["tv", "pc"])
@pytest.mark.parametrize("matrix", ["bt709", "smpte170m"])
def test_colour_matrix_and_range(matrix, limits, pixels):
    save("in.png", QUARTERS)
    ffmpeg(
        f"-i in.png -vf scale=out_color_matrix={matrix}:out_range={limits} -pix_fmt {pixels} "
        f"-colorspace {matrix} -color_range {limits} -c:v ffv1 a.mkv"
    )
    assert np.abs(colours_of(frames("a.mkv")[0]) - COLOURS).max() <= 4


@pytest.mark.parametrize("mirror", ["", "-display_hflip"])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation(degrees, mirror):
    save("in.png", QUARTERS)
    ffmpeg("-i in.png -c:v mpeg4 -q:v 2 plain.mp4")
    ffmpeg(f"-display_rotation {degrees} {mirror} -i plain.mp4 -c copy a.mp4")
    ours, theirs = frames("a.mp4"), ffmpegs_frames("a.mp4")
    assert ours.shape == theirs.shape
    assert np.abs(colours_of(ours[0]) - colours_of(theirs[0])).max() <= 3


def test_a_trimmed_video_starts_at_its_cut():
    ffmpeg(f"{MOVING} -c:v mpeg4 -g 30 -frames:v 30 whole.mp4")
    ffmpeg("-ss 0.5 -i whole.mp4 -c copy cut.mp4")
    ours = frames("cut.mp4")
    assert read("cut.mp4")["count"] == len(ours) == len(ffmpegs_frames("cut.mp4")) < 20
    assert (ours == frames("whole.mp4")[-len(ours) :]).all()


def test_a_recording_that_begins_between_key_frames():
    ffmpeg(f"{MOVING} -c:v libopenh264 -g 10 -frames:v 30 whole.ts")
    whole = Path("whole.ts").read_bytes()
    ours = frames(write("late.ts", whole[len(whole) // 188 // 2 * 188 :]))
    assert len(ours) == 10
    assert (ours == frames("whole.ts")[20:]).all()


def test_a_name_with_a_colon_is_a_file_and_a_rate_can_be_set():
    ffmpeg(f"{MOVING} -frames:v 2 file:12:30.avi")
    assert [one["frame_rate"] for one in read("12:30.avi", output_framerate=5)["samples"]] == [5, 5]
    assert "output_framerate is 0" in refusal("12:30.avi", output_framerate=0)


def test_a_folder_of_frames_is_in_the_order_of_their_numbers():
    for number in (10, 9, 100):
        picture(f"clip/f{number}.jpg")
    samples = read("clip")["samples"]
    assert [(one["id"], one["frame_rate"]) for one in samples] == [
        ("f9", 30),
        ("f10", 30),
        ("f100", 30),
    ]


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_playlists_are_not_followed(server, name):
    ffmpeg(f"{MOVING} -frames:v 2 part.ts")
    server.files["/part.ts"] = Path("part.ts").read_bytes()
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    for text in (
        hls.format(f"{server.url}/part.ts"),
        hls.format("part.ts"),
        "ffconcat version 1.0\nfile part.ts\n",
    ):
        assert "playlists are not followed" in refusal(write(name, text))
    assert not server.requests


def test_files_that_are_refused():
    ffmpeg(f"{MOVING} -frames:v 30 -c:v mpeg4 -movflags faststart a.mp4")
    whole = Path("a.mp4").read_bytes()
    assert "cut short after" in refusal(write("cut.mp4", whole[: len(whole) * 3 // 4]))
    assert "empty.mp4: it is damaged, or not a video" in refusal(write("empty.mp4", ""))
    ffmpeg("-f lavfi -i sine -t 0.1 -c:a flac sound.mkv")
    assert "no video stream" in refusal("sound.mkv")
    assert "camera such as /dev/video99" in refusal("/dev/video99", code=3)


@pytest.mark.parametrize("name", ["out.mp4", "out.avi", "out.mkv", "out.MOV", "out.webm"])
def test_written_videos_play_in_ffmpeg(name):
    turns = [save(f"{index}.png", np.roll(QUARTERS, index, 2)) for index in range(3)]
    show("write", f"new/{name}", 30000 / 1001, *turns * 3)
    assert os.listdir("new") == [name]
    played = ffmpegs_frames(f"new/{name}")
    assert played.shape == (9, 48, 64, 3)
    for index, frame in enumerate(played):
        assert np.abs(colours_of(frame) - np.roll(COLOURS, index, 2)).max() <= 8
    (stream,) = json.loads(ffprobe(f"-show_streams -of json new/{name}"))["streams"]
    assert stream["avg_frame_rate"] == "30000/1001"


def test_pictures_of_other_sizes_are_fitted():
    odd, tall = np.full((47, 63), 200, np.uint8), np.full((96, 32, 3), 200, np.uint8)
    show("write", "out.mp4", 1, save("odd.png", odd), save("tall.png", tall))
    first, second = ffmpegs_frames("out.mp4")
    assert first.shape == (48, 64, 3)
    assert np.abs(first[:40, :56] - 200).max() <= 4
    assert np.abs(second[:, 26:38] - 200).max() <= 8
    assert second[:, :16].max() <= 4


def test_a_failed_video_leaves_the_old_one():
    old = write("new/out.mp4", "old")
    assert "gone.png" in show.refusal("write", old, 25, picture("a.png"), "gone.png")
    assert os.listdir("new") == ["out.mp4"]
    assert old.read_text() == "old"
