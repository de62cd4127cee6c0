"""`optimize --max-drop`, from the command line to the files that it leaves."""

import hashlib
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import DEMO, wait_until, write
from support.models import write_model

pytestmark = pytest.mark.usefixtures("tools")
BRIEFLY = ("--iterations", 30, "--warm-up", 0)
FLAGS = ("--preset=ImageClassifier", "--device=cpu", "--set=runtime.threads=1", *BRIEFLY)


@pytest.fixture
def colours(headroom):
    """A model that tells red, green and blue apart, with much needless work that INT8 speeds up."""
    random = np.random.default_rng(0)
    for number in range(48):
        pixels = random.integers(0, 80, (32, 32, 3), np.uint8)
        pixels[..., number % 3] += 150
        Image.fromarray(pixels).save(write(f"photos/{number % 3}/{number}.png", ""))
    passing = np.zeros((96, 96, 3, 3), "f")
    passing[range(96), range(96), 1, 1] = 1
    text = """(float[1,3,32,32] x) => (float[1,3] y) { a = Conv(x, spread) b = Relu(a)
        c = Conv<pads=[1,1,1,1]>(b, w) d = Relu(c) e = Conv<pads=[1,1,1,1]>(d, v) f = Relu(e)
        g = GlobalAveragePool(f) h = Flatten(g) y = MatMul(h, gather) }"""
    spread = np.tile(np.eye(3, dtype="f"), (32, 1)) + random.normal(0, 0.01, (96, 3)).astype("f")
    noisy = [passing + random.normal(0, 0.002, passing.shape).astype("f") for _ in range(2)]
    constants = {"spread": spread[..., None, None], "w": noisy[0], "v": noisy[1], "gather": spread}
    return write_model("colours.onnx", text, **constants)


def test_the_winner_is_handed_over_with_a_scenario_that_makes_it_again(
    headroom, colours, monkeypatch
):
    flags = ("--dataset=photos", "--max-drop=2%", "--out=out")
    shown = headroom("optimize", colours, *FLAGS, *flags).stdout
    record = json.loads(Path("out/result.json").read_text())
    search, budget = record["search"], record["search"]["quality_budget"]
    counts = [budget[f"{part}_count"] for part in ("calibration", "search", "final")]
    assert counts == [12, 18, 18]
    assert record["quality"]["count"] == 18
    assert {one["name"] for one in search["candidates"]} >= {"fp32", "int8"}
    assert all(one["drop"] == 0 < one["drop_ci"][1] for one in search["candidates"])
    # Which of them is faster is up to this machine.
    assert (budget["verdict"], search["winner"][:4]) in (("likely", "int8"), ("none", "fp32"))
    assert ("too few to be sure" if budget["needed_count"] else "No faster model") in shown
    assert "Drop, 95% interval" in Path("out/report.html").read_text()

    digest = hashlib.sha256(Path("out/optimized.onnx").read_bytes()).hexdigest()
    monkeypatch.setenv("HEADROOM_CACHE_DIR", str(Path("another cache").absolute()))
    again = headroom.record("optimize", "out/winner.yml")
    assert again["optimization"][-1]["sha256"] == digest == record["optimization"][-1]["sha256"]
    assert not again["optimization"][-1]["cached"]


def test_the_three_parts_share_no_sample_and_one_model(headroom, colours):
    def run(part):
        flags = ("--precision=int8", "--skip-original", f"--set=dataset.split_part={part}")
        return headroom.quick(colours, *FLAGS, "--dataset=photos", *flags)

    search, final = run("search"), run("final")
    names = [set(one["quality"]["predictions"]["sample"]) for one in (search, final)]
    assert len(names[0]) == len(names[1]) == 18
    assert not names[0] & names[1]
    assert final["optimization"][-1]["cached"]
    assert final["optimization"][-1]["calibration_count"] == 48 - 36


def test_a_calibration_folder_loses_the_samples_of_both_parts(headroom, colours):
    flags = ("--dataset=photos", "--set=dataset.split_part=search", "--calibration=photos")
    message = headroom("optimize", colours, *FLAGS, "--precision=int8", *flags, code=2).stderr
    assert "every sample to calibrate on is also scored" in message


def test_without_labels_the_budget_is_on_agreement(headroom, colours):
    for photo in Path("photos").rglob("*.png"):
        write(f"loose/{photo.name}", photo.read_bytes())
    record = headroom.record("optimize", colours, *FLAGS, "--dataset=loose", "--max-drop=30%")
    assert record["quality"] is None
    assert record["fidelity"]["drop_of"] == "agreement with the original"
    assert record["fidelity"]["answer_count"] == record["search"]["quality_budget"]["final_count"]


def test_an_interrupted_search_goes_on_where_it_was(headroom, colours):
    command = ("optimize", colours, *FLAGS, "--dataset=photos", "--max-drop=2%", "--json")
    process = headroom.start(*command, start_new_session=True)
    wait_until(lambda: len(list(Path("cache/searches").glob("*/*.stamp"))) >= 2)
    os.killpg(process.pid, signal.SIGINT)
    assert "the same command goes on" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert json.loads(headroom(*command).stdout)["search"]["resumed_count"] >= 2
    assert not list(Path("cache/searches").iterdir())


def test_with_no_time_the_float_model_is_the_result(headroom, colours):
    flags = ("--dataset=photos", "--max-drop=2%", "--budget=0.001")
    search = headroom.record("optimize", colours, *FLAGS, *flags)["search"]
    assert (search["winner"], search["out_of_time"]) == ("fp32", True)


@pytest.mark.parametrize(
    ("flags", "message", "code"),
    [
        (("--max-drop=0.5",), "write the % sign", 2),
        (("--max-drop=100%",), "under 100%", 2),
        (("--budget=5",), "--max-drop", 2),
        (("--max-drop=1%", "--platform=jetson_agx_orin_64gb"), "--target", 3),
        (("--max-drop=1%", "--precision=nvfp4"), "it has fp32, int8", 3),
    ],
)
def test_refusals_name_the_cause(headroom, flags, message, code):
    assert message in headroom.refusal("optimize", DEMO / "scenario.yml", *flags, code=code)


def test_it_needs_samples(headroom):
    assert "--dataset" in headroom.refusal("optimize", DEMO / "model.onnx", "--max-drop=1%")
