"""DiffusersRuntime on tiny pipelines of the real architectures."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import ROOT, Headroom, finding

pytestmark = [pytest.mark.converters, pytest.mark.usefixtures("tools")]

BRIEF = ("--iterations", 1, "--warm-up", 0, "--set", "runtime.threads=1")
ENCODERS = ("text_encoder", "text_encoder_2")


def settings(**values):
    return [
        part for key, value in values.items() for part in ("--set", f"model_wrapper.{key}={value}")
    ]


SMALL = (*BRIEF, "--seed", 7, *settings(prompts="a red fox", image_size=[64, 96], steps=3))


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example's Record. The run also installs the environment."""
    own = {
        "HEADROOM_ENVIRONMENT_DIR": str(ROOT / ".env/tools"),
        "HEADROOM_CACHE_DIR": str(tmp_path_factory.mktemp("cache")),
        "PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}",
    }
    arguments = (ROOT / "examples/text-to-image.yml", "--stand-in", *settings(image_size="null"))
    run = Headroom()("run", *arguments, *BRIEF, "--json", env=os.environ | own)
    return json.loads(run.stdout)


@pytest.fixture(scope="module")
def python(example):
    return os.environ.get("HEADROOM_PYTHON_DIFFUSERS") or max(
        ROOT.glob(".env/tools/diffusers-*/bin/python"), key=lambda path: path.lstat().st_mtime
    )


@pytest.fixture(scope="module")
def saved(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipelines")
    subprocess.run([python, ROOT / "tests/support/diffusers_reference.py"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def optimized(python):
    script = ROOT / "tests/support/diffusers_optimized.py"
    return json.loads(subprocess.check_output([python, script]))


def parts_that(form, ran):
    return {name for name, part in ran["parts"].items() if part[form]}


def test_a_stand_in_times_each_part_and_has_no_quality_figure(example):
    steps = [f"step_{number}" for number in range(1, 13)]
    names = ["preprocess", "text_encoder", "text_encoder_2", *steps, "vae", "postprocess"]
    assert [stage["name"] for stage in example["stages"]] == names
    assert all(stage["count"] == 2 and stage["mean_ms"] > 0 for stage in example["stages"])
    assert (example["model"]["stand_in"], example["quality"]) == (True, None)
    assert example["output_check"]["non_finite"] == []
    assert len({picture["jpeg_base64"] for picture in example["outputs"]["pictures"]}) == 2


def test_the_picture_is_the_plain_pipelines(headroom, saved):
    flags = ("--preset", "SDXL", *settings(negative_prompt="blurred"), "--render", "o")
    headroom.record("run", saved / "sdxl", *flags, *SMALL)
    wanted = np.array(Image.open(saved / "sdxl.png"))
    assert wanted.std() > 10
    assert np.array_equal(np.array(Image.open(next(Path("o").iterdir()))), wanted)


@pytest.mark.parametrize(
    ("device", "error"), [("cpu", 1e-9), pytest.param("cuda", 0.05, marks=pytest.mark.gpu)]
)
def test_the_distance_is_from_the_plain_pipelines_picture(headroom, saved, device, error):
    """That picture was made on the CPU, where a few pixels round the other way than on a GPU."""
    flags = ("--preset", "FLUX1Schnell", "--precision", "bf16", "--render", "o", "--device", device)
    record = headroom.record("run", saved / "flux", *flags, *SMALL)
    ours = np.array(Image.open(next(Path("o").iterdir())), float)
    rmse = np.sqrt(np.mean((ours - np.array(Image.open(saved / "flux.png"))) ** 2))
    assert record["runtime"]["precision"] == "bfloat16"
    assert record["quality"]["pixel_rmse"] == pytest.approx(rmse, rel=error)
    # Another noise would give about 15 dB.
    assert 30 < record["quality"]["psnr_db"] < 60


def test_a_vae_that_overflows_in_fp16_runs_in_fp32(headroom, saved):
    run = ("run", saved / "overflowing", "--preset", "SDXL", "--precision", "fp16", *SMALL)
    record = headroom.record(*run)
    assert record["runtime"]["settings"]["vae_precision"] == "float32"
    # Its scheduler draws noise in every step, which must be the reference's too.
    assert record["quality"]["psnr_db"] > 35

    record = headroom.record(
        *run, *settings(vae_path=saved / "half-vae", reference_precision="none"), code=1
    )
    assert record["runtime"]["settings"]["vae_precision"] == "float16"
    assert record["output_check"]["non_finite"] == ["prompt-0001"]


def test_a_cpu_runs_every_part_eagerly(example):
    ran = example["runtime"]["settings"]
    assert set(ran["parts"]) == {*ENCODERS, "unet", "vae"}
    assert parts_that("compiled", ran) | parts_that("cuda_graph", ran) == set()


@pytest.mark.parametrize(("name", "denoiser"), [("sdxl", "unet"), ("flux", "transformer")])
def test_compiled_parts_draw_the_same_picture_and_compile_no_more(optimized, name, denoiser):
    assert parts_that("compiled", optimized[name]) == {*ENCODERS, denoiser}
    assert optimized[name]["error"] < 1e-5
    assert optimized[name]["traced_later"] == 0


def test_a_part_that_compiles_wrongly_runs_eagerly(optimized):
    found = optimized["miscompiled"]
    assert parts_that("compiled", found) == set()
    assert "off the eager ones" in found["parts"]["unet"]["compile_failure"]
    assert found["error"] == 0


def test_the_group_norm_kernels_give_pytorchs_results(optimized):
    assert all(error < 1e-4 for error in optimized["group_norm"])


@pytest.mark.parametrize("part", ["unet", "vae"])
def test_every_resnet_is_fused_and_gives_the_same(optimized, part):
    assert set(optimized["channels_last"][part]["fused"]) == {True}
    assert optimized["channels_last"][part]["error"] < 1e-5


def test_without_a_compiler_the_parts_run_eagerly_and_say_why(headroom, saved, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(Path("inductor").resolve()))
    flags = ("--preset", "SDXL", "--precision", "fp16", "--set", "runtime.compile=true")
    record = headroom.record("run", saved / "overflowing", *flags, *SMALL)
    assert parts_that("compiled", record["runtime"]["settings"]) == set()
    assert "no-such-compiler" in finding(record, "compile-failed")["evidence"]
    assert record["runtime"]["settings"]["vae_precision"] == "float32"
    assert record["quality"]["psnr_db"] > 35


@pytest.mark.gpu
def test_a_gpu_compiles_and_replays_every_part(headroom, saved):
    prompts = settings(prompts='["a red fox", "a grey wolf"]', negative_prompt="blurred")
    flags = ("--preset", "SDXL", "--device", "cuda", *prompts)
    record = headroom.record("run", saved / "overflowing", *SMALL, *flags)
    ran = record["runtime"]["settings"]
    assert parts_that("compiled", ran) == parts_that("cuda_graph", ran) == set(ran["parts"])
    assert (record["runtime"]["cuda_graph"], ran["vae_precision"]) == (True, "bfloat16")
    assert record["quality"]["psnr_db"] > 35


def test_a_tiny_vae_and_a_prompt_that_is_cut(headroom, saved):
    own = settings(vae_path=saved / "tiny-vae", reference_precision="none", prompts="a b " * 40)
    record = headroom.record("run", saved / "sdxl", "--preset", "SDXL", *SMALL, *own)
    assert record["outputs"]["pictures"][0]["caption"].endswith("cut to 77 tokens")
    assert "vae" in [stage["name"] for stage in record["stages"]]


def test_a_size_that_flux_would_round_is_refused(headroom):
    flags = ("--preset", "FLUX1Schnell", "--stand-in", *settings(image_size=72))
    assert "multiples of 16" in headroom("run", *flags, code=2).stderr


@pytest.mark.parametrize(
    ("name", "preset", "published"),
    [
        ("sdxl", "SDXL", {"unet": 2_567_463_684, "text_encoder_2": 694_659_840, "vae": 83_653_863}),
        ("vega", "SegmindVega", {"unet": pytest.approx(745e6, abs=1e6)}),
        ("flux", "FLUX1Schnell", {"transformer": 11_891_178_560, "text_encoder_2": 4_762_310_656}),
    ],
)
def test_random_weights_have_the_real_size(headroom, saved, name, preset, published):
    counts = json.loads((saved / "counts.json").read_text())[name]
    assert {part: counts[part] for part in published} == published
    scenario = headroom.record("check", "--preset", preset, "--random-weights")["scenario"]
    assert scenario["model_wrapper"]["parameters"]["parameter_count"] == sum(counts.values())
