"""Real ResNet-18 weights through every runtime, in one comparison."""

import json
import os
from pathlib import Path

import pytest
from support.cli import QUICK, outside_data

pytestmark = pytest.mark.reference
HUB = os.environ.get("HF_ENDPOINT", "")
VARIANTS = {
    "PyTorch": ("--set", "runtime.type=PyTorchEagerRuntime"),
    "ONNX Runtime": ("--optimize", "onnx"),
    "ONNX Runtime INT8": ("--optimize", "onnx", "--precision", "int8"),
    "LibTorch": ("--optimize", "torchscript"),
    "LiteRT": ("--optimize", "litert"),
    "LiteRT INT8": ("--optimize", "litert", "--precision", "int8"),
    "TVM": ("--optimize", "tvm"),
    "IREE": ("--optimize", "iree"),
}


def test_resnet18_agrees_in_every_runtime(headroom, tools, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", HUB)
    data = ("--preset", "TimmResNet", "--dataset", outside_data("imagenet-ccby-200/labels.csv"))
    data += ("--calibration", outside_data("coco-ccby"), "--skip-original")
    for name, flags in VARIANTS.items():
        place = ("--report-name", name, "--out", name)
        headroom("run", "hf://timm/resnet18.a1_in1k", *data, *flags, *QUICK, *place)
    print(headroom("compare", *VARIANTS, "--out", "all").stdout)

    sides = json.loads(Path("all/result.json").read_text())["sides"]
    assert [side["name"] for side in sides] == list(VARIANTS)
    assert sides[0]["top1"] > 0.6
    for side in sides[1:]:
        answers = side["answers"]
        assert answers["answer_count"] == 200
        least = {"ONNX Runtime INT8": 191, "LiteRT INT8": 180}.get(side["name"], 198)
        assert answers["agreeing_count"] >= least, side["name"]
        assert (
            answers["top1_change_ci"][0] <= answers["top1_change"] <= answers["top1_change_ci"][1]
        )
    assert "Top-1 change, 95% interval" in Path("all/report.html").read_text()
