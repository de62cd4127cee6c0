"""Videos through the command line, and Kenning's way to describe their frames."""

from pathlib import Path

import numpy as np
import pytest
from support.cli import outside_data, write
from support.datasets import save
from support.models import write_model
from support.videos import MOVING, ffmpeg, ffmpegs_frames, needs_ffmpeg

pytestmark = needs_ffmpeg
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 6, 8, 3), np.uint8)
BGR = PIXELS[..., ::-1].astype(float)
WEIGHTS = [1, 10, 100]


def weighing_model():
    """Its depth tells which channel it was fed where, and at what scale."""
    return write_model(
        "weigh.onnx",
        """(float[N,3,H,W] x) => (float[N,1,H,W] y) <float[1,3,1,1] w = {1, 10, 100}>
        { y = Conv(x, w) }""",
    )


def scenario(video, wrapper="Dinov2ONNX", own="", **dataset):
    lines = "".join(f"    {name}: {value}\n" for name, value in dataset.items())
    return write(
        "s.yml",
        f"dataset:\n  type: VideoDataset\n  parameters:\n    dataset_root: {video}\n{lines}"
        f"model_wrapper:\n  type: {wrapper}\n  parameters:\n"
        f"    model_path: {weighing_model()}\n    {own}\n",
    )


@pytest.mark.parametrize(
    ("parameters", "fed"),
    [
        ({}, BGR / 255),
        ({"preprocess_type": "none", "input_color_format": "RGB"}, PIXELS / 255),
        ({"preprocess_type": "tf"}, BGR / 127.5 - 1),
        ({"preprocess_type": "caffe"}, BGR - [103.939, 116.779, 123.68]),
        (
            {"preprocess_type": "torch", "input_color_format": "RGB"},
            (PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
        ),
    ],
)
def test_dinov2_is_fed_what_the_dataset_says(headroom, parameters, fed):
    for index, frame in enumerate(PIXELS):
        save(f"{index}.png", frame)
    ffmpeg("-i %d.png -c:v ffv1 -pix_fmt bgr0 in.mkv")
    headroom.quick(
        scenario("in.mkv", input_width=8, input_height=6, **parameters), "--predictions", "maps"
    )
    maps = [np.load(file) for file in sorted(Path("maps").iterdir())]
    np.testing.assert_allclose(
        maps, fed @ WEIGHTS, atol=1e-2 if "caffe" in parameters.values() else 1e-3
    )


def test_frame_parameters_that_clash_or_go_unused_say_so(headroom):
    clash = scenario(
        "in.mp4", own="input_width: 8\n    input_height: 8", input_width=4, input_height=8
    )
    assert "s.yml:5: input_width says [8,4], and input_size is [8,8]" in headroom.refusal(
        "check", clash
    )
    ffmpeg(f"{MOVING} -frames:v 2 in.mp4")
    unused = scenario("in.mp4", "DINOv2Features", preprocess_type="tf")
    assert "s.yml:5: preprocess_type has no effect" in headroom("check", unused).stderr


def test_video_in_and_video_out(headroom):
    ffmpeg(f"{MOVING} -frames:v 7 in.avi")
    file = scenario("in.avi", output_video_file_path="out.avi", input_width=8, input_height=8)
    assert "The dataset has 7 samples" in headroom("check", file).stderr
    record = headroom.quick(file, "--set", "inference_loop.inference_limit=5", "--batch", 2)
    assert (record["outputs"]["count"], record["quality"]) == (5, None)
    drawn = ffmpegs_frames("out.avi")
    assert drawn.shape == (5, 50, 140, 3)
    assert np.abs(drawn[:, :, :70] - ffmpegs_frames("in.avi")[:5]).mean() < 6


def test_a_recording_with_frames_that_cannot_be_decoded(headroom):
    ffmpeg(f"{MOVING} -c:v libopenh264 -g 10 -frames:v 30 whole.ts")
    whole = Path("whole.ts").read_bytes()
    late = write("late.ts", whole[len(whole) // 188 // 2 * 188 :])
    flags = ("--preset", "Dinov2ONNX", "--dataset", late, "--batch", 4)
    assert "The dataset has 10 " not in headroom("check", weighing_model(), *flags[:4]).stderr
    assert headroom.quick(weighing_model(), *flags)["outputs"]["count"] == 10


def test_kennings_depth_scenario_passes_check(headroom, monkeypatch, server):
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", server.url)
    file = outside_data("kenning/scenarios/configs/dinov2-onnx-video.yml")
    wrapper = headroom.record("check", file)["scenario"]["model_wrapper"]["parameters"]
    fed = [wrapper[key] for key in ("input_size", "layout", "normalization", "channel_order")]
    assert fed == [[224, 224], "NCHW", "unit", "BGR"]
    ffmpeg(f"{MOVING} -frames:v 3 -c:v mpeg4 input.mp4")
    assert "The dataset has 3 samples, of which 3" in headroom("check", file).stderr
    assert not Path("out.avi").exists()
