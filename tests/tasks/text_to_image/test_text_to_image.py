"""All that is around diffusers, which test_diffusers.py runs for real."""

import json
import math
import struct
import sys
from pathlib import Path

import pytest
from PIL import Image
from support.cli import QUICK, ROOT, finding, finding_ids, runs_per_batch, write

HALF = ("--precision", "bf16")


def safetensors(*shape, count=1):
    tensor = {"dtype": "F32", "shape": shape, "data_offsets": [0, 4]}
    header = json.dumps({f"w{number}": tensor for number in range(count)}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


def index(kind="StableDiffusionXLPipeline", library="diffusers"):
    parts = {"unet": [library, "UNet"], "tokenizer": ["transformers", "T"], "absent": [None, None]}
    return json.dumps({"_class_name": kind, "force_zeros_for_empty_prompt": True} | parts).encode()


FULL = "unet/diffusion_pytorch_model.safetensors"
FP16 = "unet/diffusion_pytorch_model.fp16.safetensors"
SMALL = {"model_index.json": index(), "unet/config.json": b"{}", "tokenizer/merges.txt": b""}
WEIGHTS = {FULL: safetensors(3, 4), FP16: safetensors(3, 4)}
UNUSED = dict.fromkeys(
    ("whole.safetensors", "unet/model.onnx", "unet/pytorch_model.bin", "vae_1_0/config.json"), b""
)


@pytest.fixture(autouse=True)
def painter(headroom, monkeypatch):
    script = f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/support/painter.py "$@"\n'
    write("painter", script).chmod(0o755)
    monkeypatch.setenv("HEADROOM_PYTHON_DIFFUSERS", str(Path("painter").resolve()))
    for name, content in (SMALL | WEIGHTS).items():
        write(f"sdxl/{name}", content)


@pytest.fixture
def hub(painter, server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)

    def publish(files):
        listing = {"siblings": [{"rfilename": name} for name in files]}
        server.files["/api/models/a/b/revision/main"] = json.dumps(listing).encode()
        server.files |= {f"/a/b/resolve/main/{name}": body for name, body in files.items()}
        return "hf://a/b"

    return publish


def downloads(server):
    return {path.partition("/resolve/main/")[2] for path, _ in server.requests} - {""}


def paint(headroom, *flags, model="sdxl", code=0):
    return headroom.quick(model, "--preset", "SDXL", *flags, code=code)


def prompts(*texts):
    return ("--set", f"model_wrapper.prompts={json.dumps(texts)}")


def captions(record):
    return [picture["caption"] for picture in record["outputs"]["pictures"]]


def test_quality_is_the_distance_from_full_precision_at_the_same_seed(headroom):
    record = paint(headroom, *HALF, *prompts("a", "seven!!"), "--seed", 5, "--render", "out")
    quality = record["quality"]
    assert quality["pixel_rmse"] == 5
    assert quality["psnr_db"] == pytest.approx(20 * math.log10(255 / 5))
    assert (quality["count"], quality["reference"]) == (2, "the same prompts and seeds in fp32")
    assert captions(record)[:2] == ["a (seed 5)", "seven!! (seed 6)"]
    assert captions(record)[2].endswith(f"{20 * math.log10(255 / 7):.1f} dB")
    pictures = [Image.open(file) for file in sorted(Path("out").iterdir())]
    assert [(p.size, p.getpixel((0, 0))[0]) for p in pictures] == [((24, 16), 106), ((24, 16), 113)]


def test_the_reference_is_drawn_by_plain_diffusers(headroom):
    record = paint(headroom, *HALF, *prompts("a"), "--set", "runtime.compile=true")
    assert record["quality"]["pixel_rmse"] == 1


def test_each_step_is_a_stage(headroom):
    record = paint(headroom)
    stages = [(stage["name"], stage["count"], stage["mean_ms"]) for stage in record["stages"]]
    assert stages == [("text_encoder", 2, 1), ("step_1", 2, 10), ("step_2", 2, 20), ("vae", 2, 4)]
    assert set(runs_per_batch(record).values()) == {1}
    assert (record["pipeline"]["count"], record["pipeline"]["mean_ms"]) == (2, 35)
    assert (record["timing"]["count"], record["runtime"]["name"]) == (10, "DiffusersRuntime")
    assert "RAIL" in record["model"]["licence"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ((), "are the reference"),
        ((*HALF, "--stand-in"), "random"),
        ((*HALF, "--set", "model_wrapper.reference_precision=none"), "none"),
        ((*HALF, "--set", "model_wrapper.negative_prompt=too large"), "out of memory"),
    ],
)
def test_without_a_reference_there_is_no_quality_figure(headroom, flags, reason):
    record = paint(headroom, *flags)
    assert record["quality"] is None
    assert reason in record["outputs"]["unscored_reason"]
    assert len(captions(record)) == 2


def test_a_picture_that_overflows_is_a_finding(headroom):
    record = paint(headroom, *HALF, *prompts("fine", "overflow"), code=1)
    assert record["quality"]["non_finite_count"] == 1
    assert finding(record, "nan-output")["evidence"].endswith(": prompt-0002.")
    assert "nan-output" not in finding_ids(paint(headroom, *HALF))


@pytest.mark.unsanitized
def test_the_peak_memory_leaves_the_reference_out(headroom):
    flags = ("--set", "model_wrapper.negative_prompt=hungry")
    assert paint(headroom, *flags)["memory"]["peak_rss_mb"] > 200
    assert 10 < paint(headroom, *flags, *HALF)["memory"]["peak_rss_mb"] < 200


def test_the_report_shows_the_pictures_and_the_distance(headroom):
    headroom("run", "sdxl", "--preset", "SDXL", *QUICK, *HALF, *prompts("<b>ab"), "--out", "out")
    html = Path("out/report.html").read_text()
    assert html.count("data:image/jpeg") == 2
    for text in ("34.2 dB", "&#60;b&#62;ab (seed 0)", "one whole picture", "seeds in fp32"):
        assert text in html


@pytest.mark.parametrize(
    ("flags", "weights"),
    [
        ((), FULL),
        (("--precision", "fp16"), FULL),
        (("--precision", "fp16", "--set", "model_wrapper.reference_precision=none"), FP16),
    ],
)
def test_only_the_needed_files_are_fetched(headroom, hub, server, flags, weights):
    record = paint(headroom, *flags, model=hub(SMALL | WEIGHTS | UNUSED))
    assert downloads(server) == {*SMALL, weights}
    assert record["runtime"]["settings"]["variant"] == ("fp16" if weights == FP16 else None)


def test_a_reference_from_half_weights_says_so(headroom, hub):
    record = paint(headroom, *HALF, model=hub(SMALL | {FP16: WEIGHTS[FP16]}))
    assert "stored in fp16" in record["quality"]["reference"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (SMALL | WEIGHTS | {"model_index.json": index("StableDiffusionPipeline")}, 'is a "Stable'),
        (SMALL | WEIGHTS | {"model_index.json": index(library="mine")}, "code of its own"),
        (SMALL | UNUSED, "no weights in safetensors"),
        (WEIGHTS, "no model_index.json"),
    ],
)
def test_a_wrong_repository_is_refused_before_its_weights(headroom, hub, server, files, cause):
    assert cause in headroom.refusal("run", hub(files), "--preset", "SDXL")
    assert downloads(server) <= {"model_index.json"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "LFS"), (safetensors(1)[:-1], "cut short")],
)
def test_damaged_weights_are_named(headroom, content, cause):
    write(f"sdxl/{FULL}", content)
    assert cause in headroom.refusal("run", "sdxl", "--preset", "SDXL")


def test_what_cannot_fit_is_refused_before_the_download(headroom, hub, server):
    huge = ("--preset", "SDXL", "--set", "model_wrapper.parameter_count=1e13")
    message = headroom.refusal("run", hub(SMALL | WEIGHTS), *huge, code=3)
    assert "does not fit: in fp32 its weights alone take 40,000 GB" in message
    assert not server.requests
    write(f"sdxl/{FULL}", safetensors(100_000, 500_000, count=200))
    assert "20,000 GB" in headroom.refusal("run", "sdxl", "--preset", "SDXL", *HALF, code=3)
    assert paint(headroom, "--set", "model_wrapper.check_memory=false")["timing"]["count"] == 10


def test_check_tells_what_another_device_cannot_hold(headroom):
    def notes(platform):
        return headroom("check", "--preset", "FLUX1Schnell", *HALF, "--platform", platform).stderr

    assert "does not fit: in bf16 its weights alone take 33.7 GB" in notes("jetson_orin_nano_8gb")
    assert "does not fit" not in notes("jetson_thor_devkit")


def test_a_pipeline_without_its_preset_gets_a_hint(headroom):
    assert "--preset SDXL" in headroom.refusal("run", "sdxl")


def test_tune_is_refused_before_the_download(headroom):
    assert "--precision" in headroom.refusal("tune", "--preset", "SDXL")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.txt", 'a cat, "sitting"\n<b>café</b> # 2\n'),
        ("p.txt", '\ufeffa cat, "sitting" \r\n\r\n<b>café</b> # 2'),
        ("p.txt", 'a cat, "sitting"\r<b>café</b> # 2\r'),
        ("p.csv", 'id,Prompt\n1,"a cat, ""sitting"""\n2,\n3,<b>café</b> # 2\n'),
        ("p.csv", 'Prompts of May\n\nid;prompt;\n1;a cat, "sitting";\n2;<b>café</b> # 2;\n'),
        ("p.csv", 'prompt\na cat, "sitting"\n<b>café</b> # 2\n'),
        ("p.tsv", 'caption\tid\na cat, "sitting"\t1\n<b>café</b> # 2\t2\n'),
    ],
)
def test_prompt_lists(headroom, name, content):
    record = paint(headroom, "--dataset", write(name, content))
    assert captions(record) == ['a cat, "sitting" (seed 0)', "<b>café</b> # 2 (seed 1)"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("p.txt", "a cat\ncafé\n".encode("latin-1"), "p.txt:2: this is not UTF-8"),
        ("p.txt", "a cat\n".encode("utf-16"), "UTF-8"),
        ("p.txt", "\n \n", "no prompts"),
        ("p.txt", "a" * 20_000, "at most"),
        ("p.csv", "id,text\n1,a cat\n", "dataset.column"),
        ("p.csv", "id,prompt\n1,a cat, sitting\n", "p.csv:2: this row has more cells"),
        ("p.csv", "id,prompt,\n1,a cat, sitting,\n", "p.csv:2: this row has more cells"),
        ("p.json", '["a cat"]', "is JSON"),
    ],
    ids=range(8),
)
def test_bad_prompt_lists(headroom, name, content, cause):
    assert cause in headroom.refusal("check", "--preset", "SDXL", "--dataset", write(name, content))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--batch", 2), "no --batch"),
        (("--shape", "1x3x8x8"), "no --shape"),
        (("--optimize", "onnx"), "no conversion"),
        (("--precision", "int8"), "fp32, fp16, bf16"),
        (("--set", "model_wrapper.image_size=[64,64,64]"), "image_size"),
        (("--dataset", ROOT / "examples/prompts.txt", *prompts("a")), "give one"),
        (prompts(" "), "empty"),
        (("--stand-in", "--set", "model_wrapper.vae_path=sdxl"), "vae_path"),
    ],
)
def test_what_would_have_no_effect_is_refused(headroom, flags, cause):
    assert cause in headroom.refusal("check", "sdxl", "--preset", "SDXL", *flags)
