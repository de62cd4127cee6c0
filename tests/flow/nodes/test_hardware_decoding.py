"""Frames that a GPU's decoder gives are those that the CPU gives, and stay on the GPU."""

import base64
from pathlib import Path

import numpy as np
import pytest
from support.cli import BUILD
from support.flows import HEIGHT, WIDTH, channel, flow, lines, node, nodes_of, read_lines
from support.stand_ins import stand_in_tensorrt
from support.videos import ffmpeg, needs_ffmpeg

NV12_601_FULL, NV12_709, RGBA = 7, 33, 19
BARS = "videotestsrc num-buffers=3 horizontal-speed=6 ! video/x-raw,format=NV12,width=128,height=64"
IN_NVMM = " ! nvvidconv ! video/x-raw(memory:NVMM)"


def sized_channel(index):
    """An engine needs a largest size, which a pipeline does not tell beforehand."""
    model = channel(index)
    model["parameters"]["model_wrapper"]["parameters"]["input_size"] = [HEIGHT, WIDTH]
    return model


def run(headroom, source, device="cuda", *flags):
    """Returns the source's entry in the Record, and the levels that the models were given."""
    models = map(channel if source["type"] == "Video" else sized_channel, range(3))
    file = flow(source, *models, lines(*"rgb", depth_values=True))
    record = headroom.record("flow", file, "--device", device, *flags)
    planes = [
        [np.frombuffer(base64.b64decode(line["depth"]["float32_base64"]), "f") for line in own]
        for own in map(read_lines, "rgb")
    ]
    return record, np.array(planes)


def pipeline(text):
    return node("GStreamerSource", "in", pipeline=text)


@pytest.fixture
def jetson(headroom, tmp_path, monkeypatch):
    if not (BUILD / "lib/gstreamer").exists():
        pytest.skip("the GStreamer plug-in is not built")
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    Path("driver/libnvbufsurface.so").symlink_to(BUILD / "lib/libstand_in_driver.so")
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "lib/gstreamer"))
    monkeypatch.setenv("GST_REGISTRY", str(tmp_path / "registry"))
    monkeypatch.setenv("STAND_IN_INTEGRATED", "1")


@pytest.mark.parametrize(
    ("colorimetry", "surface", "layout"),
    [("bt709", NV12_709, "BLOCKS"), ("1:4:0:0", NV12_601_FULL, "ROWS")],
)
def test_nvmm_gives_the_colours_of_system_memory(
    headroom, jetson, monkeypatch, colorimetry, surface, layout
):
    bars = f"{BARS},colorimetry={colorimetry}"
    _, expected = run(headroom, pipeline(bars), "cpu")
    monkeypatch.setenv("STAND_IN_NVMM_FORMAT", str(surface))
    monkeypatch.setenv(f"STAND_IN_NVMM_{layout}", "1")
    for device in ("cuda", "cpu"):
        np.testing.assert_array_equal(run(headroom, pipeline(bars + IN_NVMM), device)[1], expected)
    assert expected.shape == (3, 3, 128 * 64)
    assert (expected[:, 0] != expected[:, 1]).any()


@needs_ffmpeg
def test_a_frame_leaves_the_gpu_only_for_a_node_that_reads_it(headroom, jetson, monkeypatch):
    def count_downloads(*sinks):
        Path("copies").unlink(missing_ok=True)
        file = flow(pipeline(BARS + IN_NVMM), sized_channel(0), *sinks, report_frames=0)
        source = nodes_of(headroom.record("flow", file, "--device", "cuda"))["in"]
        assert [stage["name"] for stage in source["stages"]] == ["decode"]
        return Path("copies").read_text().count(f"DtoH {128 * 64 * 3}\n")

    monkeypatch.setenv("STAND_IN_COPY_LOG", "copies")
    plain = count_downloads(lines("r"))
    assert plain <= 1, "only the warm-up may read a frame"
    assert count_downloads(node("VideoWriter", "out", "in", path="out.mkv")) == 3


def test_a_surface_of_another_format_is_refused(headroom, jetson, monkeypatch):
    monkeypatch.setenv("STAND_IN_NVMM_FORMAT", str(RGBA))
    file = flow(pipeline(BARS + IN_NVMM), sized_channel(0))
    assert "which is not NV12" in headroom("flow", file, "--device", "cuda", code=3).stderr


def video(flags, size="256x144"):
    ffmpeg(f"-y -f lavfi -i testsrc2=size={size}:rate=30 -frames:v 9 {flags} in.mkv")
    return node("Video", "in", path="in.mkv")


@needs_ffmpeg
def test_the_cpu_takes_over_if_a_jetsons_decoder_fails(headroom, jetson, monkeypatch):
    monkeypatch.delenv("GST_PLUGIN_PATH")
    record, found = run(headroom, source := video("-c:v libopenh264"))
    assert nodes_of(record)["in"]["decoder"] == "cpu"
    assert "the Jetson's decoder failed" in record["flow"]["events"][0]["message"]
    np.testing.assert_array_equal(found, run(headroom, source, "cpu")[1])


@pytest.mark.gpu
@needs_ffmpeg
@pytest.mark.parametrize(
    ("flags", "size", "decoder"),
    [
        ("-c:v libopenh264", "250x138", "nvdec"),
        ("-c:v libopenh264 -color_range pc", "256x144", "nvdec"),
        ("-c:v libvpx-vp9 -pix_fmt yuv420p -colorspace bt709", "256x144", "nvdec"),
        ("-c:v libvpx-vp9 -pix_fmt yuv444p", "256x144", "cpu"),
        ("-c:v libopenh264", "32x16", "cpu"),
    ],
)
def test_nvdec_gives_the_cpus_frames_or_leaves_them_to_it(headroom, flags, size, decoder):
    record, found = run(headroom, source := video(flags, size))
    assert nodes_of(record)["in"]["decoder"] == decoder
    record, expected = run(headroom, source, "cuda", "--set=in.hardware_decoding=false")
    assert nodes_of(record)["in"]["decoder"] == "cpu"
    assert found.shape[:2] == (3, 9)
    # swscale rounds more coarsely than Headroom's kernel.
    np.testing.assert_allclose(found, expected, atol=3)
