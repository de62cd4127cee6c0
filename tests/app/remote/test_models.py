"""Models of several files, and steps that are shared between host and target."""

import shutil
import sys
from pathlib import Path

import pytest
from support import toy_sam
from support.cli import DEMO, ROOT, write
from support.detections import settings
from support.gguf import write_random_llama
from support.hub_models import FASHION_CLASSES, write_fashion_folder

ON_BOARD = ("--target", "board")


@pytest.fixture
def equipped(sshd, tools, tmp_path):
    """A target that has llama.cpp, Python and the optimizers."""
    own = {
        "HEADROOM_ENVIRONMENT_DIR": ROOT / ".env/tools",
        "PATH": f"{sys.prefix}/bin:/usr/bin:/bin",
    }
    return sshd.add("board", [tmp_path], sees_checkout=True, **own)


def test_a_language_model_with_its_reference_and_text(headroom, equipped):
    model, reference = write_random_llama("a.gguf", 0.2), write_random_llama("b.gguf")
    text = shutil.copy(ROOT / "examples/text.txt", ".")
    flags = (
        "--dataset",
        text,
        *settings(
            reference_model=reference,
            perplexity_window=64,
            depths=0,
            prompt_tokens=8,
            generated_tokens=4,
        ),
    )
    here, there = headroom.quick(model, *flags), headroom.quick(model, *flags, *ON_BOARD)
    assert there["quality"]["kl_divergence"] > 0
    assert (there["quality"], there["model"]) == (here["quality"], here["model"])


def test_a_step_that_runs_on_the_target_calibrates_there_and_its_result_comes_back(
    headroom, equipped
):
    scenario = shutil.copytree(DEMO, "demo") + "/scenario.yml"
    flags = ("optimize", scenario, "--precision", "int8", "--set", "optimizers.location=target")
    there = headroom.record(
        *flags, "--set", "optimizers.compiled_model_path=there/m.onnx", *ON_BOARD
    )
    assert not Path("cache/optimized").exists()
    here = headroom.record(*flags, "--set", "optimizers.compiled_model_path=here/m.onnx")
    assert Path("cache/optimized").exists()
    assert Path("there/m.onnx").read_bytes() == Path("here/m.onnx").read_bytes()
    assert there["optimization"][-1]["path"] == "there/m.onnx"
    assert there["fidelity"] == here["fidelity"]


@pytest.mark.parametrize("location", ["host", "target"])
def test_an_optimized_model_carries_its_task_to_a_board_with_no_python(headroom, board, location):
    write("names.txt", "\n".join(FASHION_CLASSES))
    images = ("--dataset", shutil.copytree(DEMO / "images", "images"))
    images += ("--set=inference_loop.inference_limit=20",)
    flags = (write_fashion_folder(labels=False), "--set=model_wrapper.class_names_file=names.txt")
    expected = headroom.quick(*flags, *images)["quality"]["predictions"]
    steps = ("--precision", "fp16", f"--set=optimizers.location={location}")
    headroom("optimize", *flags, *steps, "--out", "out", *ON_BOARD)
    shutil.rmtree("net")
    Path("names.txt").unlink()
    there = headroom.quick("out/optimized.onnx", *images, *ON_BOARD)
    assert there["quality"]["predictions"] == expected


@pytest.mark.converters
@pytest.mark.parametrize("preset", ["DINOv2DepthSmall", "SAM2Tiny"])
def test_pytorch_stays_on_the_host_and_still_is_the_reference(headroom, board, tools, preset):
    write("photos/cat.jpg", (ROOT / "examples/photos/cat.jpg").read_bytes())
    flags = (
        "--preset",
        preset,
        "--stand-in",
        "--dataset",
        "photos",
        "--iterations",
        2,
        "--warm-up",
        0,
    )
    there = headroom.record("run", *flags, *ON_BOARD)
    here = headroom.record("run", *flags, "--skip-original")
    assert there["fidelity"]["unknown_reason"] is None
    assert (there["fidelity"], there["model"]) == (here["fidelity"], here["model"])
    assert [stage["name"] for stage in there["stages"]] == [
        stage["name"] for stage in here["stages"]
    ]


def test_every_graph_is_optimized_on_the_host_and_checked_on_the_target(headroom, board):
    toy_sam.write_decoder()
    own = settings(normalization="unit", **{"graphs.decoder": "decoder.onnx"})
    flags = ("--preset", "SAMBase", *own, "--precision", "fp16", *ON_BOARD)
    record = headroom.quick(toy_sam.write_encoder(), *flags)
    steps = record["optimization"]
    assert [(step["graph"], step["precision"]) for step in steps] == [
        ("main", "float16"),
        ("decoder", "float16"),
    ]
    assert all(step["fidelity"]["cosine"] > 0.99 for step in steps)
