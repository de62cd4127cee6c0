import json
from pathlib import Path

import pytest
from support.cli import BUILD, DEMO, QUICK, finding, finding_ids
from support.logs import table
from support.models import write_model
from support.stand_ins import stand_in_gpus, stand_in_model


@pytest.fixture
def on_gpu(tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    monkeypatch.setenv("HEADROOM_CUPTI", str(BUILD / "lib/libstand_in_cupti.so"))
    return (stand_in_model(tmp_path, monkeypatch), "--device", "cuda")


def test_layers_of_an_onnx_model_and_their_trace(headroom):
    record = headroom.quick(DEMO / "model.onnx", "--profile", "--out", "out")
    assert [layer["type"] for layer in record["layers"]].count("Conv") == 3
    assert (record["profile"]["layer_clock"], record["profile"]["missing"]) == ("host", [])
    assert record["timing"]["count"] == 10
    assert record["shape_changes"]["count"] == 3

    events = json.loads(Path("out/trace.json").read_text())["traceEvents"]
    for layer in record["layers"]:
        times = [event["dur"] for event in events if event["name"] == layer["name"]]
        assert sum(times) / len(times) / 1e3 == pytest.approx(layer["mean_ms"])
    assert "<h2>Layers</h2>" in Path("out/report.html").read_text()


@pytest.mark.libtorch
def test_layers_of_a_torchscript_model(headroom):
    flags = ("--profile", "--set", "runtime.fusion=false")
    layers = headroom.quick(DEMO / "model.pt", *flags)["layers"]
    assert sum("conv" in layer["type"] for layer in layers) == 3
    assert all(layer["mean_ms"] > 0 for layer in layers)


def test_a_loops_body_is_not_counted_twice(headroom):
    text = """(float[4] x) => (float[4] y) {
        n = Constant<value=int64 {20}>()  go = Constant<value=bool {1}>()
        [loop] y = Loop(n, go, x) <body = inner(int64 i, bool c, float[4] v) => (bool d, float[4] w)
            { d = Identity(c)  w = Tanh(v) }> }"""
    record = headroom.quick(write_model("loop.onnx", text), "--profile")
    assert [layer["name"] for layer in record["layers"]] == ["loop"]
    assert record["shape_changes"] is None


def test_kernels_come_from_the_timed_inferences(headroom, on_gpu):
    record = headroom.quick(*on_gpu, "--profile")
    assert table(record["kernels"]) == [("blur(float*, int)", 2, 2), ("edges", 1, 0.8)]
    assert record["profile"]["inferences"] > 1
    assert "launch-bound" not in finding_ids(record)


@pytest.mark.parametrize("flags", [(), ("--profile",)])
def test_launch_bound_without_a_graph(headroom, on_gpu, flags):
    record = headroom.quick(*on_gpu, *flags, "--set", "runtime.cuda_graph=false")
    assert ("likely" in finding(record, "launch-bound")["message"]) == (not flags)


@pytest.mark.parametrize("fault", ["unprivileged", "blind"])
def test_without_privileges_it_says_so_and_keeps_the_timing(headroom, on_gpu, monkeypatch, fault):
    monkeypatch.setenv("STAND_IN_CUPTI", fault)
    record = headroom.quick(*on_gpu, "--profile")
    assert "run with sudo" in finding(record, "incomplete-profile")["evidence"]
    assert (record["kernels"], record["timing"]["count"], record["partial"]) == ([], 10, False)


def test_a_crash_while_profiling_loses_nothing(headroom, on_gpu, tmp_path, monkeypatch):
    # It aborts on its 50th run, which the timing never reaches.
    model = stand_in_model(tmp_path, monkeypatch, "aborts")
    flags = (
        "--set",
        "dataset.type=RandomizedClassificationDataset",
        "--set",
        "dataset.num_samples=2",
    )
    record = headroom.record("run", model, *on_gpu[1:], *QUICK, *flags, "--profile")
    assert record["timing"]["count"] == 10
    assert "crashed" in finding(record, "incomplete-profile")["evidence"]
