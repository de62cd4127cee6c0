import os
import subprocess
import sys

import numpy as np
import pytest
from support.binding import check_binding
from support.cli import DEMO, finding, finding_ids
from support.models import write_model

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif("HEADROOM_ONNXRUNTIME" not in os.environ, reason="no CUDA ONNX Runtime"),
]
CUDA = ("--device", "cuda", "--set", "runtime.type=ONNXRuntime")


def test_a_captured_graph_gives_the_cpus_answers_with_power_and_energy(headroom):
    on_cpu = headroom.quick(DEMO / "scenario.yml", "--device", "cpu")
    record = headroom.record("run", DEMO / "scenario.yml", *CUDA, "--set", "runtime.tf32=false")
    assert record["quality"]["predictions"] == on_cpu["quality"]["predictions"]
    runtime = record["runtime"]
    assert (runtime["device"], runtime["cuda_graph"], runtime["tf32"]) == ("cuda:0", True, False)
    assert runtime["cpu_fallback_count"] == 0
    assert 1 < record["energy"]["mean_power_w"] <= record["context"]["gpu"]["power_limit_w"]
    assert record["memory"]["peak_gpu_mb"] > 0
    assert "other-gpu-user" not in finding_ids(record)


def test_plain_runs_say_that_copies_are_inside(headroom):
    record = headroom.quick(DEMO / "scenario.yml", *CUDA, "--set", "runtime.io_binding=false")
    assert record["timing"]["scope"] == "copies"
    assert not record["runtime"]["cuda_graph"]
    assert "copies_and_compute" in [stage["name"] for stage in record["stages"]]
    assert record["quality"]["top1"] > 0.9


def test_nodes_on_the_cpu_are_named_and_stop_the_capture(headroom):
    text = "(float[2,3,3] x) => (float[2] y) { r = Tanh(x)  [odd] d = Det(r)  y = Tanh(d) }"
    record = headroom.quick(write_model("det.onnx", text), *CUDA)
    assert record["runtime"]["cpu_fallback_nodes"] == ["Det (odd)"]
    assert finding(record, "cpu-fallback")["severity"] == "warning"
    assert not record["runtime"]["cuda_graph"]
    assert "graph-capture-failed" in finding_ids(record)


def test_a_model_wholly_on_the_cpu_is_no_result(headroom):
    model = write_model("det.onnx", "(float[2,3,3] x) => (float[2] y) { y = Det(x) }")
    assert "every node on the CPU" in headroom.refusal("run", model, *CUDA, code=3)


def test_an_output_shape_that_depends_on_data_falls_back(headroom):
    text = "(float[1,64] x) => (int64[2,M] y) { r = Relu(x)  y = NonZero(r) }"
    record = headroom.quick(write_model("nonzero.onnx", text), *CUDA)
    assert record["runtime"]["cuda_graph_failure"]
    assert record["timing"]["count"] == 10


@pytest.mark.parametrize("element", ["float", "float16", "int32", "int64"])
def test_binding_the_callers_buffers(element):
    text = f"({element}[N,4] x) => ({element}[N,4] y) {{ y = Add(x, x) }}"
    check_binding(write_model("double.onnx", text), "cuda")


def test_an_input_that_is_read_on_the_host_has_its_values(headroom):
    text = "(float[2,6] x, int64[2] s) => (float[A,B] y) { r = Relu(x)  y = Reshape(r, s) }"
    np.save("s.npy", np.array([3, 4]))
    record = headroom.quick(write_model("reshape.onnx", text), *CUDA, "--input", "s=s.npy")
    assert record["model"]["outputs"][0]["shape"] == [3, 4]


def test_timing_waits_for_the_gpu(headroom):
    side = 4096
    text = f"(float[{side},{side}] x) => (float[{side},{side}] y) {{ y = MatMul(x, x) }}"
    flags = ("--set", "runtime.tf32=false", "--set", "runtime.cuda_graph=false")
    record = headroom.quick(write_model("product.onnx", text), *CUDA, *flags)
    if record["platform"] is None:
        pytest.skip("this GPU's peak is not known")
    least_ms = 2 * side**3 / record["platform"]["peak_tops"]["fp32"] / 1e9
    assert least_ms < record["timing"]["min_ms"] < 5 * least_ms


def test_streams_and_batches(headroom):
    record = headroom.quick(DEMO / "model.onnx", *CUDA, "--streams", 3, "--batch", "1,8")
    assert [(run["batch"], run["cuda_graph"]) for run in record["runs"]] == [(1, True), (8, True)]
    assert record["timing"]["count"] == 10


def test_provider_options_reach_the_provider(headroom):
    weights = np.ones((8, 8, 1, 1), np.float32)
    text = "(float[1,8,4,4] x) => (float[1,8,4,4] y) { y = Conv(x, w) }"
    model = write_model("conv.onnx", text, w=weights)
    option = "runtime.provider_options.cudnn_conv_algo_search"
    settings = headroom.quick(model, *CUDA, "--set", f"{option}=HEURISTIC")["runtime"]["settings"]
    assert settings["CUDAExecutionProvider"]["cudnn_conv_algo_search"] == "HEURISTIC"
    assert "nonsense" in headroom.refusal("run", model, *CUDA, "--set", f"{option}=nonsense")


def test_a_provider_whose_library_is_missing_is_no_result(headroom, model):
    flags = ("--set", "runtime.execution_providers=TensorrtExecutionProvider", "--iterations", 1)
    process = headroom.start("run", model, *flags, "--json")
    output, errors = process.communicate()
    if process.returncode == 0:
        pytest.skip("TensorRT is installed")
    assert (process.returncode, output) == (3, "")
    assert "libnvinfer" in errors


def test_another_process_on_the_gpu_is_a_finding(headroom, model):
    pytest.importorskip("torch")
    script = "import torch; x = torch.ones(1).cuda(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as other:
        other.stdout.readline()
        record = headroom.record("run", model, *CUDA, "--duration", 0.3)
        other.kill()
    assert "other-gpu-user" in finding_ids(record)
    assert record["memory"]["peak_gpu_mb"] is None


def test_a_model_with_nms_runs_without_a_cuda_graph(headroom):
    text = """(float[1,50,4] boxes, float[1,2,50] scores) => (int64[?,3] y)
        { b = Abs(boxes)  y = NonMaxSuppression(b, scores, most) }"""
    runtime = headroom.quick(write_model("nms.onnx", text, most=np.array([5])), *CUDA)["runtime"]
    assert not runtime["cuda_graph"]
    assert "NonMaxSuppression" in runtime["cuda_graph_failure"]
