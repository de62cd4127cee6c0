"""Predictions for boards, whether a logged time is normal, and which board is enough."""

import json

import numpy as np
import onnx
import pytest
import yaml
from support import flows
from support.cli import DEMO, ROOT, finding_ids, write
from support.gguf import dimensions, halves, write_hollow
from support.graphs import graph, zeros
from support.logs import ORIN, sample
from support.models import write_model

COSTS = yaml.safe_load((ROOT / "src/analysis/estimate/costs.yml").read_text())["orin"]
LAUNCH_MS = COSTS["launch_cycles"] / 1300.5e3
NX = ("--platform", "jetson_orin_nx_16gb")


def saved(inputs, body, **weights):
    onnx.save(graph(inputs, body, **weights), "model.onnx")
    return "model.onnx"


def convolutions(name="net.onnx", count=30):
    steps = "".join(
        f"c{i} = Conv<pads=[1,1,1,1]>(x{i}, w)  x{i + 1} = Relu(c{i})  " for i in range(count)
    )
    text = f"(float[1,64,160,160] x0) => (float[1,64,160,160] x{count}) {{ {steps} }}"
    return write_model(name, text, w=zeros(64, 64, 3, 3))


def estimate(headroom, model, *flags):
    return headroom.record("explain", model, "--precision=fp16", *(flags or ORIN))["estimates"][0]


def trtexec(ms, model="net.onnx", flags=" --fp16", sms=8, enqueue_ms=0.5):
    def times(value):
        return f"min = {value} ms, max = {value} ms, mean = {value} ms, median = {value} ms"

    command = f"TensorRT.trtexec [TensorRT v100300] # trtexec --onnx={model}{flags}"
    lines = (
        f"Precision: FP32{'+FP16' * ('fp16' in flags)}",
        "Selected Device: Orin",
        f"SMs: {sms}",
        f"Throughput: {1000 / ms} qps",
        f"Enqueue Time: {times(enqueue_ms)}",
        f"GPU Compute Time: {times(ms)}",
    )
    body = "".join(f"[03/02/2026-10:00:00] [I] {line}\n" for line in lines)
    return write("log", f"&&&& RUNNING {command}\n{body}&&&& PASSED {command}\n")


def test_only_a_large_gpu_runs_branches_side_by_side(headroom):
    def gain(platform):
        times = []
        for second in "ax":
            body = f"a = MatMul(x, w)  b = MatMul({second}, w)  y = MatMul(a, b)"
            model = saved("float[64,64] x", body, w=zeros(64, 64))
            times.append(estimate(headroom, model, "--platform", platform)["expected_ms"])
        return times[0] / times[1]

    assert gain("jetson_agx_orin_64gb") == pytest.approx(1, abs=0.01)
    assert gain("nvidia_h100_sxm") > 1.05


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ("a = MatMul(x, w)  s = Sigmoid(a)  m = Mul(a, s)  y = Add(m, x)", 1),
        ("a = MatMul(x, w)  b = MatMul(x, w)  y = Concat<axis=0>(a, b)", 2),
        ("a = MatMul(x, w)  b = MatMul(a, w)  y = Concat<axis=0>(a, b)", 3),
        ("q = MatMul(x, w)  a = MatMul(q, x)  s = Softmax(a)  y = MatMul(s, x)", 2),
        ("a = MatMul(x, w)  s = Softmax(a)  y = MatMul(s, w)", 3),
    ],
)
def test_layers_fuse_into_kernels(headroom, body, count):
    line = estimate(headroom, saved("float[8,8] x", body, w=zeros(8, 8)))
    # Two more convert the input and the output.
    assert line["expected_parts_ms"]["launch"] == pytest.approx((count + 2) * LAUNCH_MS)
    assert sum(line["expected_parts_ms"].values()) == pytest.approx(line["expected_ms"])


def test_a_last_wave_that_is_nearly_empty_costs_as_much_as_a_full_one(headroom):
    def arithmetic_ms(rows):
        model = saved(f"float[{rows},4096] x", "y = MatMul(x, w)", w=zeros(4096, 2048))
        return estimate(headroom, model)["expected_parts_ms"]["arithmetic"]

    peak = 16 * 1300.5e3 * 2048
    assert arithmetic_ms(1024) == pytest.approx(COSTS["arithmetic"] * 2 * 1024 * 4096 * 2048 / peak)
    assert arithmetic_ms(1025) == arithmetic_ms(1152) == pytest.approx(arithmetic_ms(1024) * 9 / 8)


def test_the_range_widens_where_the_evidence_is_thin_and_says_so(headroom):
    usual = estimate(headroom, convolutions())
    slow = estimate(headroom, "net.onnx", *ORIN, "--mode=15W")
    old = estimate(headroom, "net.onnx", "--platform=jetson_nano")
    widths = [line["likely_ms"][1] / line["expected_ms"] for line in (usual, slow, old)]
    assert 1.1 < widths[0] < widths[1] < widths[2]
    assert (usual["doubts"], len(slow["doubts"]), len(old["doubts"])) == ([], 1, 1)
    assert slow["expected_ms"] > 5 * usual["expected_ms"]


def test_every_mode_of_orin_has_a_prediction(headroom):
    lines = headroom.record("explain", convolutions(), "--mode=all")["estimates"]
    assert all(line["expected_ms"] for line in lines if "orin" in line["device"])


def test_a_time_near_the_prediction_is_normal(headroom):
    expected = estimate(headroom, convolutions(), *NX)["expected_ms"]
    for factor, verdict in ((1.05, "normal"), (0.6, "fast"), (2, "slow")):
        record = headroom.record("explain", trtexec(factor * expected), "net.onnx", *NX)
        assert record["prediction"]["verdict"] == verdict
        assert ("slower-than-expected" in finding_ids(record)) == (verdict == "slow")


def test_a_precision_that_the_log_does_not_tell_is_not_blamed(headroom):
    line = "Speed: 2.9ms preprocess, 90.0ms inference, 3.1ms postprocess per image"
    arguments = ("explain", write("log", line), convolutions(), *NX)
    assert "add --precision" in headroom.refusal(*arguments)
    causes = headroom.record(*arguments, "--precision=fp16")["prediction"]["causes"]
    assert [cause["name"] for cause in causes] == ["unexplained"]


def test_the_causes_of_a_gap_add_up(headroom):
    best = estimate(headroom, convolutions(), *NX)["expected_ms"]
    own = headroom.record("explain", "net.onnx", *NX, "--mode=15W")["estimates"][0]["expected_ms"]
    record = headroom.record("explain", trtexec(own + 1, flags="", sms=4), "net.onnx", *NX)
    prediction = record["prediction"]
    causes = {cause["name"]: cause for cause in prediction["causes"]}
    assert list(causes) == ["precision", "power mode", "unexplained"]
    assert (prediction["best_ms"], causes["unexplained"]["ms"]) == pytest.approx(
        (best, 1), abs=0.01
    )
    assert best + sum(cause["ms"] for cause in causes.values()) == pytest.approx(
        prediction["measured_ms"]
    )
    assert "nvpmodel -m 0" in causes["power mode"]["fix"]
    assert "slower-than-expected" not in finding_ids(record)


def test_low_clocks_and_a_slow_host_are_causes(headroom):
    slow = "RAM 2000/15656MB (lfb 600x4MB) CPU [9%@1984] GR3D_FREQ 99%@306\n" * 5
    files = (trtexec(60), write("stats", slow), convolutions())
    assert headroom.record("explain", *files, *NX)["prediction"]["causes"][0]["name"] == "clocks"
    files = (trtexec(60, enqueue_ms=59), "net.onnx")
    assert headroom.record("explain", *files, *NX)["prediction"]["causes"][0]["name"] == "host work"


def test_a_log_alone_is_set_beside_published_figures_of_its_model(headroom):
    log = trtexec(15, "models/yolo11s_fp16.onnx", sms=4)
    prediction = headroom.record("explain", log, *NX)["prediction"]
    halves = [one for one in prediction["published"] if one["precision"] == "fp16"]
    assert sorted(one["latency_ms"] for one in halves) == [7.31, 7.55]
    assert (prediction["best_ms"], prediction["causes"][0]["name"]) == (
        pytest.approx(7.43),
        "power mode",
    )
    assert halves[0]["source"] in headroom("explain", log, *NX).stdout
    for other in ("yolo11s-seg.onnx", "my_yolo11s.onnx", "yolo11.onnx"):
        assert headroom.record("explain", trtexec(15, other), *NX)["prediction"] is None


def test_a_batch_is_not_set_beside_single_pictures(headroom):
    log = write("log", sample("trtexec.log", "net.onnx", "yolo11s.onnx"))
    assert headroom.record("explain", log, *ORIN)["prediction"] is None


def test_boards_that_are_enough_come_from_the_smallest_up(headroom):
    record = headroom.record("explain", convolutions(), "--require=timing.p50_ms<6")
    lines = [line for line in record["estimates"] if line["likely_ms"]]
    for line in lines:
        low, high = line["likely_ms"]
        assert line["meets"] == ("yes" if high < 6 else "maybe" if low < 6 else "no")
    assert {line["meets"] for line in lines} == {"yes", "maybe", "no"}
    assert {line["precision"] for line in lines} == {"fp16", "int8"}
    assert np.all(np.diff([line["available_memory_mb"] for line in lines]) >= 0)
    first = next(line for line in lines if line["meets"] == "yes")
    assert (
        f"enough is {first['device']},"
        in headroom("explain", "net.onnx", "--require=timing.p50_ms<6").stdout
    )


def test_no_board_is_enough_or_the_limit_needs_a_measurement(headroom):
    assert (
        "No board is enough"
        in headroom("explain", convolutions(), "--require=timing.p50_ms<0.01", code=1).stdout
    )
    assert "needs a measurement" in headroom.refusal(
        "explain", "net.onnx", "--require=timing.p99_ms<9"
    )


def test_several_models_and_a_flow_run_in_turn(headroom):
    models = (convolutions(), convolutions("half.onnx", 15))
    alone = [estimate(headroom, model)["expected_ms"] for model in models]
    (both,) = headroom.record("explain", *models, *ORIN, "--precision=fp16")["estimates"]
    assert both["models_ms"] == pytest.approx({"net": alone[0], "half": alone[1]})
    assert both["expected_ms"] == pytest.approx(sum(alone))

    wrapper = yaml.safe_load((DEMO / "scenario.yml").read_text())["model_wrapper"]
    wrapper["parameters"]["model_path"] = str(DEMO / "model.onnx")
    runners = [flows.node("ModelRuntimeRunner", name, "in", model_wrapper=wrapper) for name in "ab"]
    nodes = [flows.pattern(), *runners]
    line = estimate(headroom, write("flow.yml", json.dumps({"nodes": nodes})))
    assert line["models_ms"] == pytest.approx(
        dict.fromkeys("ab", estimate(headroom, DEMO / "model.onnx")["expected_ms"])
    )


def test_a_language_model_has_a_rate_and_must_fit(headroom):
    sizes = {
        "block_count": 32,
        "context_length": 4096,
        "embedding_length": 4096,
        "attention__head_count": 32,
    }
    tensors = [halves("token_embd.weight", 4096, 32000)]
    tensors += [halves(f"blk.{layer}.ffn_up.weight", 4096, 36000) for layer in range(32)]
    model = write_hollow("big.gguf", dimensions("llama", **sizes), tensors)
    record = headroom.record("explain", model, "--require=llm.tokens_per_s>2")
    lines = {(line["device"], line["mode"]): line for line in record["estimates"]}
    small, large = lines["jetson_orin_nano_super_8gb", "25W"], lines["jetson_agx_orin_64gb", "MAXN"]
    assert (small["fits"], small["meets"], large["meets"]) == (False, "no", "yes")
    assert (
        0.6
        < large["decode_tokens_per_s"] * record["language_model"]["active_bytes"] / 204.8e9
        < 0.85
    )


@pytest.mark.parametrize(("opset", "ids"), [(18, []), (19, ["cpu-fallback"])])
def test_a_resize_that_cuda_lacks_is_told_before_it_runs(headroom, opset, ids):
    model = graph("float[1,1,4,4] x", "y = Resize(x, , s)", s=np.float32([1, 1, 2, 2]))
    model.opset_import[0].version = opset
    assert (
        finding_ids(headroom.record("explain", write("m.onnx", model.SerializeToString()), *ORIN))
        == ids
    )
