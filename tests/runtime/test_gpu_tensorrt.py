"""The default path on a real GPU, with whichever TensorRT Headroom finds or installs."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import flows
from support.binding import check_binding
from support.cli import DEMO, finding_ids
from support.models import write_model

pytestmark = pytest.mark.gpu

SCORED = (DEMO / "model.onnx", "--preset", "FashionMNIST", "--dataset", DEMO / "images")


@pytest.mark.parametrize(
    ("flags", "precision"), [((), "float32"), (("--optimize", "auto"), "float16")]
)
def test_it_gives_the_cpus_score(headroom, tools, flags, precision):
    record = headroom.quick(*SCORED, *flags)
    runtime = record["runtime"]
    assert (runtime["name"], runtime["precision"]) == ("TensorRTRuntime", precision)
    assert runtime["cuda_graph"] and record["layers"] and record["roofline"]
    expected = headroom.quick(*SCORED, "--device", "cpu")["quality"]["top1"]
    assert record["quality"]["top1"] == pytest.approx(expected, abs=0.01)


def test_int8_keeps_the_answers(headroom, tools):
    """With TensorRT-RTX on a data-centre GPU, ONNX Runtime takes over."""
    record = headroom.quick(*SCORED, "--precision", "int8")
    assert (record["runtime"]["device"], record["runtime"]["precision"]) == ("cuda:0", "int8")
    assert record["fidelity"]["agreement"] > 0.95
    assert "optimization-damage" not in finding_ids(record)


def test_the_sums_of_int8_products_do_not_overflow(headroom, tools):
    """Exact sums give a cosine of 0.9998, and sums in FP16 give 0.9969."""
    text = (
        "(float[64,256] x) => (float[64,256] y) { a = MatMul(x, u) b = Relu(a) y = MatMul(b, v) }"
    )
    u, v, x = np.random.default_rng(0).normal(size=(3, 256, 256)).astype("f")
    np.save("x.npy", x[:64])
    model = write_model("dense.onnx", text, u=u / 20, v=v / 20)
    record = headroom.quick(model, "--input", "x.npy", "--precision", "int8")
    assert (record["runtime"]["device"], record["runtime"]["precision"]) == ("cuda:0", "int8")
    assert record["fidelity"]["cosine"] > 0.999


def test_an_output_sized_by_the_data(headroom, tools):
    """TensorRT-RTX has no NonZero, so with it this is ONNX Runtime's to run."""
    text = "(float[8] x) => (int64[1,K] y) { r = Relu(x) y = NonZero(r) }"
    np.save("x.npy", np.array([1, 0, 2, 0, 0, 3, -1, -1], np.float32))
    record = headroom.quick(write_model("found.onnx", text), "--input", "x=x.npy")
    assert record["runtime"]["device"] == "cuda:0"
    assert record["model"]["outputs"][0]["shape"] == [1, 3]


@pytest.mark.parametrize("element", ["float", "float16", "int32"])
def test_binding_the_callers_buffers(headroom, tools, element):
    text = f"({element}[N,4] x) => ({element}[N,4] y) {{ y = Add(x, x) }}"
    flags = ("--optimize", "tensorrt", "--device", "cuda", "--batch", "2,1,3")
    record = headroom.record("optimize", write_model("double.onnx", text), *flags)
    check_binding(record["optimization"][-1]["path"], "cuda")


def test_a_flow_gives_the_cpus_answers(headroom, tools):
    model = flows.runner("clothes", ["in"], "FashionMNIST", {"model_path": str(SCORED[0])}, {})
    source = flows.node("ImageFolder", "in", path=str(next((DEMO / "images").iterdir())))
    answers = []
    for flags in ((), ("--device", "cpu")):
        sink = flows.node("JSONLines", "out", "clothes", path=f"{len(answers)}.jsonl")
        record = headroom.record("flow", flows.flow(source, model, sink), *flags)
        assert record["nodes"][1]["model"]["device"] == ("cpu" if flags else "cuda:0")
        lines = map(json.loads, Path(sink["parameters"]["path"]).read_text().splitlines())
        answers.append([line["objects"][0]["label"] for line in lines])
    assert answers[0] and answers[0] == answers[1]
