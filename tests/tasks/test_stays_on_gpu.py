"""On the stand-in GPU, a frame goes up once, no tensor comes back, and people share a batch."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import flows, toy_sam, toy_speech
from support.cli import BUILD, runs_per_batch, write
from support.stand_ins import stand_in_tensorrt

PEOPLE = [[4 + 11 * number, 14, 10, 30 - number] for number in range(5)]
FIRST_FRAMES, FURTHER_FRAMES = 30, 5


@pytest.fixture(autouse=True)
def gpu(headroom, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    # As on a real GPU, a run of eight crops then takes hardly longer than a run of one.
    monkeypatch.setenv("STAND_IN_GRAPH_MS", "10")
    Path("frames").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(pixels).save("frames/frame.png")


def sam(mode):
    is_sam2 = mode == "video"
    toy_sam.write_decoder(is_sam2)
    toy_sam.write_memory_graphs()
    names = ["decoder", "memory_encoder", "memory_attention"] if is_sam2 else ["decoder"]
    parameters = {
        "model_path": str(toy_sam.write_encoder(is_sam2)),
        "normalization": "unit",
        "graphs": {name: f"{name}.onnx" for name in names},
        "mode": mode,
    }
    own = {"points_per_side": 4} if mode == "scene" else {"prompts": ["point 30 30"]}
    return {"type": "SAM2Tiny" if is_sam2 else "SAMBase", "parameters": parameters | own}


def cascade():
    anchors = np.zeros((1, 5, 84), np.float32)
    for column, (x, y, width, height) in enumerate(PEOPLE):
        anchors[0, :, column] = [x + width / 2, y + height / 2, width, height, 0.9 - column / 20]
    graph = """(float[1,3,64,64] x) => (float[1,5,84] y) {
        mean = ReduceMean(x)
        shift = ReduceMax<axes=[0]>(mean)
        flat = Flatten(shift)
        nudge = Mul(flat, small)
        y = Add(anchors, nudge) }"""
    finder = flows.write_model("finder.onnx", graph, anchors=anchors, small=np.float32([1e-3]))
    wrapper = flows.pose()["parameters"]["model_wrapper"]
    own = {"detector": "YOLO11", "detector_classes": ["person"], "oks_threshold": 1}
    wrapper["parameters"] |= own | {"graphs": {"detector": str(finder)}}
    return wrapper


def run_library(frames):
    command = [BUILD / "bin/run_library", "model.json", "picture", *["frames/frame.png"] * frames]
    return json.loads(subprocess.check_output(command).splitlines()[-1])["objects"]


@pytest.mark.parametrize("case", ["prompts", "scene", "exemplar", "video", "cascade"])
def test_a_frame_is_the_only_copy_across_the_bus(monkeypatch, case):
    write(
        "model.json", json.dumps({"model_wrapper": cascade() if case == "cascade" else sam(case)})
    )
    assert run_library(1)

    def copies(frames):
        monkeypatch.setenv("STAND_IN_COPY_LOG", f"{frames}.log")
        run_library(frames)
        return Counter(Path(f"{frames}.log").read_text().splitlines())

    # Loading and the first frames' checks copy too, and do so in both runs alike.
    further = copies(FIRST_FRAMES + FURTHER_FRAMES) - copies(FIRST_FRAMES)
    across = {copy: count for copy, count in further.items() if not copy.startswith("DtoD")}
    assert across == {f"HtoD {48 * 64 * 3}": FURTHER_FRAMES}


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_whispers_captured_step_moves_only_its_own_tokens(monkeypatch, precision):
    model, graphs = toy_speech.write_whisper()
    scenario = {
        "model_wrapper": {"type": "Whisper", "parameters": {"model_path": str(model), **graphs}},
        "optimizers": [{"type": "TensorRTCompiler", "parameters": {"precision": precision}}],
    }
    write("model.json", json.dumps(scenario))
    clip = toy_speech.write_tones("clip.wav", "B", seconds=0.5)
    scenario["optimizers"][0]["type"] = "ONNXCompiler"
    write("cpu.json", json.dumps(scenario | {"benchmark": {"parameters": {"device": "cpu"}}}))
    on_cpu = [BUILD / "bin/run_library", "cpu.json", "audio", clip]
    expected = (
        json.loads(subprocess.check_output(on_cpu))["text"]
        if precision == "fp16"
        else toy_speech.whisper_text("B")
    )

    def copies(clips):
        monkeypatch.setenv("STAND_IN_GRAPH_MS", "0")
        monkeypatch.setenv("STAND_IN_GRAPH_LOG", f"{clips}.graphs")
        monkeypatch.setenv("STAND_IN_COPY_LOG", f"{clips}.log")
        command = [BUILD / "bin/run_library", "model.json", "audio", *[clip] * clips]
        texts = {json.loads(line)["text"] for line in subprocess.check_output(command).splitlines()}
        assert texts == {expected}
        return Counter(Path(f"{clips}.log").read_text().splitlines())

    copies(1)
    further = copies(4) - copies(3)
    print(further)
    # Five beams each have a token, a position, three rules, and a flag for each of 80 slots.
    steps = further["HtoD 400"]
    fed = {f"HtoD {80 * 100 * 4}": 1, "HtoD 20": 2 * steps, "HtoD 60": steps, "HtoD 400": steps}
    launches = len(Path("4.graphs").read_text()) - len(Path("3.graphs").read_text())
    assert launches == 1 + steps > 4
    assert {copy: count for copy, count in further.items() if not copy.startswith("DtoD")} == fed
    # A cache and the audio's keys are each larger than this.
    assert all(int(copy.split()[1]) < 800 for copy in further if copy.startswith("DtoD"))


def mix_the_batch(file):
    """A crop's keypoints then depend on the crops beside it."""
    model = onnx.load(file)
    model.graph.node[0].input[0] = "mixed"
    mean = onnx.helper.make_node("ReduceMean", ["x"], ["mean"], axes=[0])
    model.graph.node.insert(0, onnx.helper.make_node("Add", ["x", "mean"], ["mixed"]))
    model.graph.node.insert(0, mean)
    onnx.save(model, file)


@pytest.mark.parametrize(("mixes", "runs"), [(False, 1), (True, 5)])
def test_five_people_share_a_run_if_that_keeps_their_keypoints(headroom, mixes, runs):
    write("model.json", json.dumps({"model_wrapper": cascade()}))
    if mixes:
        mix_the_batch("pose.onnx")
    found = {}
    for device in ("cpu", "cuda"):
        flags = ("--dataset", "frames", "--device", device, "--predictions", f"{device}.json")
        record = headroom.quick("model.json", *flags)
        found[device] = [one["keypoints"] for one in json.loads(Path(f"{device}.json").read_text())]
        assert record["timing"]["batch"] == 1
        assert runs_per_batch(record)["compute"] == {"cpu": 5, "cuda": runs}[device]
        assert record["pipeline"]["postprocessing"] == {"cpu": "cpu", "cuda": "gpu"}[device]
    assert len(found["cpu"]) == len(PEOPLE)
    assert np.allclose(found["cuda"], found["cpu"], rtol=0, atol=0.01)
