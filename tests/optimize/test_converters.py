"""Models from PyTorch, Keras and LiteRT, through the makers' own packages."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support.cli import DEMO, QUICK, ROOT, finding_ids, in_environment, outside_data, write

pytestmark = [pytest.mark.converters, pytest.mark.usefixtures("tools")]
NET = """
import torch
from layers import WIDTH

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(4, WIDTH)

    def forward(self, x):
        return {"scores": self.head(x), "sum": x.sum(1)}
"""


def steps(record):
    return [step["name"] for step in record["optimization"]]


def test_a_users_own_module_its_imports_and_its_weights(headroom):
    net, _ = write("code/net.py", NET), write("code/layers.py", "WIDTH = 3")
    assert "--shape x=" in headroom.refusal("optimize", net)
    flags = ("--optimize", "onnx", "--shape", "1x4", "--batch", 5)
    record = headroom.quick(net, *flags)
    assert steps(record) == ["PyTorchToONNX", "ONNXCompiler"]
    assert [output["shape"] for output in record["model"]["outputs"]] == [[5, 3], [5]]
    assert record["fidelity"]["max_error"] < 1e-5
    assert record["sides"][0]["setup"].startswith("PyTorchEagerRuntime")
    assert record["sides"][0]["peak_rss_mb"] > 100, "it is the memory of Python, not of its caller"

    write("code/layers.py", "WIDTH = 2")
    save = """
import torch
torch.save({"head.weight": torch.full((2, 4), torch.nan), "head.bias": torch.ones(2)}, "w.pt")"""
    in_environment("torch", "-c", save)
    record = headroom.quick(
        net, *flags, "--set", "model_wrapper.weights_path=w.pt", "--skip-original", code=1
    )
    assert record["model"]["outputs"][0]["shape"] == [5, 2]
    assert "nan-output" in finding_ids(record)
    assert "not the module" in headroom.refusal("run", "w.pt", "--shape", "1x4")


@pytest.mark.libtorch
def test_torchscript_and_pickles(headroom):
    flags = ("--preset", "FashionMNIST", "--dataset", DEMO / "images", "--optimize", "onnx")
    record = headroom.record("optimize", DEMO / "model.pt", *flags)
    assert record["fidelity"]["agreement"] == 1

    code = """
import os, torch
torch.save(torch.nn.Sequential(torch.nn.Linear(4, 2), torch.nn.ReLU()), "whole.pth")
class Sly:
    def __reduce__(self): return os.mkdir, ("ran",)
torch.save(Sly(), "sly.pth")"""
    in_environment("torch", "-c", code)
    record = headroom.quick("whole.pth", "--shape", "1x4", "--skip-original")
    assert (steps(record), record["runtime"]["name"]) == (["TorchScriptCompiler"], "PyTorchRuntime")
    assert "trust_pickle" in headroom.refusal("run", "sly.pth", "--shape", "1x4")
    assert not Path("ran").exists()


def test_a_transformers_folder(headroom):
    code = """
from transformers import BertConfig, BertForSequenceClassification
config = BertConfig(vocab_size=50, hidden_size=16, num_hidden_layers=1,
    num_attention_heads=2, intermediate_size=16)
BertForSequenceClassification(config).save_pretrained("bert")"""
    headroom("optimize", DEMO / "model.pt")
    in_environment("torch", "-c", code)
    record = headroom.quick("bert", "--batch", 3, "--skip-original")
    assert [one["shape"] for one in record["model"]["inputs"]] == [[3, 128], [3, 128]]
    assert record["fidelity"]["relative_error"] < 1e-4


@pytest.fixture
def pets(headroom, server, monkeypatch, model):
    """Kenning's server, with a MobileNetV2 of random weights and pictures of blurred noise."""
    headroom("optimize", model, "--optimize", "litert")
    saved = ROOT / "build/pets.h5"
    if not saved.exists():
        in_environment("tensorflow", ROOT / "tests/support/pet_model.py", "pets.h5")
        shutil.copy("pets.h5", saved)
    server.files["/models/classification/tensorflow_pet_dataset_mobilenetv2.h5"] = (
        saved.read_bytes()
    )
    random, lines = np.random.default_rng(0), []
    for number in range(74):
        noise = Image.fromarray(random.integers(0, 256, (5, 5, 3), np.uint8)).resize((300, 250))
        noise.save(write(f"source/images/pet{number % 37}_{number}.jpg", ""))
        lines.append(f"pet{number % 37}_{number} {number % 37 + 1} 1 1")
    write("source/annotations/list.txt", "\n".join(lines))
    for part in ("images", "annotations"):
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
            archive.add(f"source/{part}", part)
        server.files[f"/datasets/pet_dataset/{part}.tar.gz"] = buffer.getvalue()
    monkeypatch.setenv("HEADROOM_KENNING_MIRROR", server.url)


def test_the_thor_articles_scenario(headroom, pets):
    scenario = outside_data("kenning/thor-article.yml")
    record = headroom.record("optimize", "--cfg", scenario)
    assert steps(record) == ["KerasToONNX", "TVMCompiler"]
    assert "sm_110" in record["optimization"][1]["target"]
    with tarfile.open("build/compiled-model.tar") as archive:
        objects = [archive.extractfile(one).read() for one in archive if one.name.endswith(".o")]
    aarch64 = 183
    assert {int.from_bytes(content[18:20], "little") for content in objects} == {aarch64}
    assert any(b"sm_110" in content for content in objects)
    assert "--platform host" in headroom.refusal("run", scenario, code=3)

    headroom(
        "optimize",
        "test",
        "report",
        "--cfg",
        scenario,
        "--platform",
        "host",
        *QUICK,
        "--out",
        "out",
    )
    record = json.loads(Path("out/result.json").read_text())
    assert (record["runtime"]["name"], record["quality"]["count"]) == ("TVMRuntime", 15)
    assert record["fidelity"]["agreement"] == 1
    assert record["fidelity"]["relative_error"] < 1e-3
    assert len(set(record["quality"]["predictions"]["predicted"])) > 3
    assert "KerasRuntime" in Path("out/report.html").read_text()


def test_kennings_chain_from_int8_litert_into_tvm(headroom, pets):
    scenario = outside_data("kenning/scenarios/jsonconfigs/tflite-tvm-classification.json")
    record = headroom.quick(scenario, "--skip-original")
    assert steps(record) == ["TFLiteCompiler", "LiteRTToONNX", "TVMCompiler"]
    assert record["optimization"][0]["worst_layers"]
    # Random weights quantize badly, but the later steps must add little to that.
    first, *later = (step["fidelity"]["cosine"] for step in record["optimization"])
    assert first > 0.8
    assert later == pytest.approx([first, first], abs=0.05)


def test_outputs_that_are_inputs_or_each_other(headroom):
    code = """
import torch
class Net(torch.nn.Module):
    def forward(self, x):
        twice = 2 * x
        return twice, x, twice
"""
    record = headroom.record("optimize", write("net.py", code), "--shape=1x4", "--optimize=onnx")
    outputs = record["fidelity"]["outputs"]
    assert [output["name"] for output in outputs] == ["output.0", "output.1", "output.2"]
    assert record["fidelity"]["max_error"] == 0


@pytest.mark.parametrize("preset", ["SAMBase", "DINOv2DepthSmall"])
def test_an_export_for_a_gpu_has_plain_attention_and_the_same_outputs(headroom, preset):
    flags = ("--preset", preset, "--stand-in", "--platform", "jetson_agx_orin_64gb")
    record = headroom.record("optimize", *flags, "--optimize", "onnx")
    export = record["optimization"][0]
    assert export["fidelity"]["max_error"] < 1e-4
    nodes = onnx.load(export["path"]).graph.node
    makers = {name: node.op_type for node in nodes for name in node.output}
    assert {makers[node.input[0]] for node in nodes if node.op_type == "Softmax"} == {"MatMul"}
    assert not {"IsNaN", "Where"} & {node.op_type for node in nodes}


def test_yolacts_folded_stem_gives_the_same_outputs(headroom):
    flags = ("--preset", "YOLACTResNet50", "--stand-in", "--platform", "jetson_agx_orin_64gb")
    export = headroom.record("optimize", *flags, "--optimize", "onnx")["optimization"][0]
    assert export["fidelity"]["relative_error"] < 1e-5
    weights = onnx.load(export["path"]).graph.initializer
    assert [12, 4, 4] in [list(one.dims[1:]) for one in weights]
