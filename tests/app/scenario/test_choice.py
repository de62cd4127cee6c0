"""The device, runtime and optimizers that Headroom chooses, on a stand-in GPU and TensorRT-RTX."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import flows
from support.boards import on_board, write_tree
from support.cli import BUILD, DEMO, QUICK, finding_ids, write
from support.models import write_model
from support.sshd import Sshd
from support.stand_ins import profiles_of, stand_in_tensorrt

SCORED = ("--preset", "FashionMNIST", "--dataset", DEMO / "images")
MODEL = DEMO / "model.onnx"


@pytest.fixture
def gpu(headroom, tmp_path, monkeypatch):
    """A GPU with TensorRT-RTX, whose ONNX Runtime is a stand-in that says only where it ran."""
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/onnxruntime_gpu.so").symlink_to(BUILD / "lib/libstand_in_runtime.so")
    monkeypatch.setenv("HEADROOM_PLUGIN_DIR", str(tmp_path / "plugins"))
    monkeypatch.setenv("HEADROOM_ONNXRUNTIME", f"{sys.prefix}/lib")


@pytest.fixture
def negation():
    return write_model("neg.onnx", "(float[1,8] x) => (float[1,8] y) { y = Neg(x) }")


def where(record):
    return record["runtime"]["name"], record["runtime"]["device"]


def chosen(headroom, *arguments):
    scenario = headroom.record("check", *arguments)["scenario"]
    optimizers = [(b["type"], b["parameters"]["precision"]) for b in scenario.get("optimizers", [])]
    return optimizers, scenario["runtime"]["type"], scenario["benchmark"]["parameters"]["device"]


def test_without_a_gpu_it_runs_on_the_cpu_and_says_why(headroom, model):
    assert "It runs on the CPU, since" in headroom("run", model, *QUICK).stdout
    assert where(headroom.quick(model)) == ("ONNXRuntime", "cpu")


def test_with_no_flag_it_runs_in_tensorrt_at_the_models_precision(headroom, gpu):
    said = headroom("run", MODEL, *QUICK, "--json")
    record = json.loads(said.stdout)
    assert where(record) == ("TensorRTRuntime", "cuda:0")
    assert (record["runtime"]["precision"], record["runtime"]["cuda_graph"]) == ("float32", True)
    for words in ("on the GPU, NVIDIA GeForce RTX 4090", "TensorRT-RTX, the fastest"):
        assert words in said.stderr and words in record["runtime"]["reason"]
    assert record["fidelity"]["max_error"] < 1e-4
    assert not record.get("sides"), "the same model is not timed twice"
    assert headroom.quick(MODEL)["optimization"][-1]["cached"]


@pytest.mark.parametrize(("capability", "runtime"), [(89, "TensorRTRuntime"), (90, "ONNXRuntime")])
def test_tensorrt_rtx_gets_a_quantized_model_only_on_an_rtx_card(
    headroom, gpu, monkeypatch, capability, runtime
):
    monkeypatch.setenv("STAND_IN_CAPABILITY", str(capability))
    text = """(float[1,8] x) => (float[1,8] y) {
        q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""
    model = write_model("qdq.onnx", text, s=np.array(0.01, np.float32), z=np.array(0, np.int8))
    record = headroom.quick(model)
    assert where(record) == (runtime, "cuda:0")
    assert ("no sound kernels" in record["runtime"]["reason"]) == (capability == 90)
    assert where(headroom.quick(MODEL)) == ("TensorRTRuntime", "cuda:0")


def test_an_engine_has_the_roofline_of_its_onnx_source(headroom, gpu):
    work = headroom.quick(MODEL, "--device", "cpu")["work"]
    single, half = headroom.quick(MODEL), headroom.quick(MODEL, "--optimize", "auto")
    assert single["work"] == work and single["roofline"]
    assert half["work"]["multiply_adds"] == work["multiply_adds"]
    assert half["work"]["weight_bytes"] == pytest.approx(work["weight_bytes"] / 2, rel=0.05)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--device cpu", ([], "ONNXRuntime", "cpu")),
        ("--device cuda:1", ([], "TensorRTRuntime", "cuda:1")),
        ("--set runtime.cuda_graph=false", ([], "TensorRTRuntime", "cuda:0")),
        ("--set runtime.type=ONNXRuntime", ([], "ONNXRuntime", "cuda:0")),
        ("--set runtime.graph_optimization=basic", ([], "ONNXRuntime", "cuda:0")),
        ("--set runtime.execution_providers=CPUExecutionProvider", ([], "ONNXRuntime", "cpu")),
        ("--precision fp16", ([("ONNXCompiler", "fp16")], "TensorRTRuntime", "cuda:0")),
        ("--optimize onnx", ([("ONNXCompiler", None)], "ONNXRuntime", "cuda:0")),
        ("--optimize tflite", ([("TFLiteCompiler", None)], "TFLiteRuntime", "cpu")),
        ("--optimize auto", ([("TensorRTCompiler", "fp16")], "TensorRTRuntime", "cuda:0")),
        ("--optimize auto --device cpu", ([("ONNXCompiler", None)], "ONNXRuntime", "cpu")),
        (
            "--optimize auto --set runtime.type=ONNXRuntime",
            ([("ONNXCompiler", "fp16")], "ONNXRuntime", "cuda:0"),
        ),
        (
            "--optimize auto --platform jetson_thor_devkit",
            ([("TVMCompiler", "fp16")], "TVMRuntime", "cuda:0"),
        ),
    ],
)
def test_what_the_user_names_comes_first(headroom, gpu, model, flags, expected):
    assert chosen(headroom, model, *flags.split()) == expected


@pytest.mark.parametrize("visible", ["0", ""])
def test_a_check_for_a_jetson_goes_by_the_jetson(headroom, gpu, model, monkeypatch, visible):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    check = headroom("check", model, "--platform", "jetson_orin_nano_8gb")
    assert check.stdout.splitlines()[0].endswith(" on cuda:0.")
    assert "It runs on" not in check.stderr


def test_a_hidden_gpu_is_left_alone(headroom, gpu, model, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    record = headroom.quick(model)
    assert where(record) == ("ONNXRuntime", "cpu")
    assert "CUDA_VISIBLE_DEVICES" in record["runtime"]["reason"]


def test_a_gpu_with_no_driver_is_an_error_and_not_a_run_on_the_cpu(
    headroom, model, tmp_path, monkeypatch
):
    if shutil.which("nvidia-smi"):
        pytest.skip("this machine has a driver")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    tree = write_tree("agx_orin", tmp_path / "tree")
    message = on_board(headroom, tree).refusal("run", model, code=3)
    assert all(words in message for words in ("libcuda.so.1", "To fix it", "--device cpu"))


def test_a_model_that_tensorrt_declines_runs_in_onnx_runtime(headroom, gpu, negation, monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_LACKS", "Neg")
    record = headroom.quick(negation)
    assert where(record) == ("ONNXRuntime", "cuda:0")
    assert "in the Neg node" in record["runtime"]["reason"]
    assert record["scenario"]["runtime"]["type"] == "ONNXRuntime"
    named = headroom("run", negation, *QUICK, "--optimize", "tensorrt", code=3)
    assert "in the Neg node" in named.stderr


def test_auto_takes_fp16_and_sets_it_beside_the_original_in_tensorrt(headroom, gpu):
    record = headroom.quick(MODEL, *SCORED, "--optimize", "auto")
    assert (*where(record), record["runtime"]["precision"]) == (
        "TensorRTRuntime",
        "cuda:0",
        "float16",
    )
    assert record["fidelity"]["agreement"] > 0.99
    assert "TensorRTRuntime" in record["sides"][0]["setup"]


def test_auto_keeps_the_precision_where_fp16_breaks_the_model(headroom, gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_BREAKS_FP16", "1")
    record = headroom.quick(MODEL, *SCORED, "--optimize", "auto")
    assert (*where(record), record["runtime"]["precision"]) == (
        "TensorRTRuntime",
        "cuda:0",
        "float32",
    )
    assert record["quality"]["top1"] > 0.8 and "optimization-damage" not in finding_ids(record)
    assert "fidelity check" in record["runtime"]["reason"]

    headroom("optimize", MODEL, *SCORED, "--out", "made")
    assert headroom.quick("made/optimized.engine")["runtime"]["precision"] == "float32"
    asked = headroom.quick(MODEL, *SCORED, "--optimize", "auto", "--precision", "fp16", code=1)
    assert "optimization-damage" in finding_ids(asked)


def test_pictures_of_several_sizes_keep_them_in_an_engine(headroom, gpu):
    graph = "(float[N,3,H,W] x) => (float[?,?,?] y) { y = ReduceMax<axes=[1], keepdims=0>(x) }"
    Path("pictures").mkdir()
    random = np.random.default_rng(0)
    for number, size in enumerate([(40, 60), (72, 32), (48, 48)]):
        pixels = random.integers(1, 255, (*size, 3), np.uint8)
        Image.fromarray(pixels).save(f"pictures/{number}.png")
    flags = ("--preset", "DepthEstimator", "--set", "model_wrapper.resize_mode=native")
    record = headroom.quick(write_model("depth.onnx", graph), *flags, "--dataset", "pictures")
    assert where(record) == ("TensorRTRuntime", "cuda:0")
    assert record["scenario"]["model_wrapper"]["parameters"]["input_size"] is None
    (note,) = record["optimization"][-1]["notes"]
    assert "1x3x40x32 to 1x3x72x60, tuned for 1x3x40x60" in note
    assert not record["runtime"]["cuda_graph"]


def test_each_batch_size_of_a_sweep_gets_a_profile(headroom, gpu):
    record = headroom.quick(MODEL, "--batch", "1,4")
    name = record["model"]["inputs"][0]["name"]
    profiles = profiles_of(record["optimization"][-1], name)
    assert [[shape[0] for shape in one] for one in profiles] == [[1, 1, 1], [4, 4, 4], [1, 1, 4]]
    assert [point["timing"]["batch"] for point in record["sweep"]] == [1, 4]


def test_pictures_of_one_size_get_a_profile_and_a_cuda_graph(headroom, gpu):
    flows.depth()
    flags = ("depth.onnx", "--preset", "DepthEstimator", "--set=model_wrapper.resize_mode=native")
    record = headroom.quick(*flags, "--dataset", flows.write_pictures(3))
    usual = [1, 3, flows.HEIGHT, flows.WIDTH]
    exact, wide = profiles_of(record["optimization"][-1], "x")
    assert exact == [usual] * 3 and wide[2] > usual
    assert record["runtime"]["settings"]["optimization_profile"] == 0
    assert record["runtime"]["cuda_graph"]
    assert record["scenario"]["model_wrapper"]["parameters"]["input_size"] is None


@pytest.mark.parametrize("source", [flows.pictures, lambda count: flows.pattern(count=count)])
def test_a_flows_engine_is_built_for_its_source(headroom, gpu, source):
    record = headroom.record("flow", flows.flow(source(3), flows.depth("in"), flows.lines("depth")))
    about = flows.nodes_of(record)["depth"]["model"]
    usual = [1, 3, flows.HEIGHT, flows.WIDTH]
    assert profiles_of(about["optimization"][-1], "x")[0] == [usual] * 3
    assert (about["input_shape"], about["cuda_graph"]) == (usual, True)


def test_a_flows_engine_takes_pictures_of_several_sizes(headroom, gpu):
    source, model = flows.pictures(2), flows.depth("in")
    Image.fromarray(flows.picture(2)[:, :32]).save("pictures/2.png")
    wrapper = model["parameters"]["model_wrapper"]["parameters"]
    wrapper |= {"resize_mode": "short_side", "short_side": 32}
    record = headroom.record("flow", flows.flow(source, model, flows.lines("depth")))
    about = flows.nodes_of(record)["depth"]["model"]
    assert len(profiles_of(about["optimization"][-1], "x")) == 1
    assert about["input_shape"] == [1, 3, 64, 32] and len(flows.read_lines()) == 3


def test_scenarios_suites_and_searches_choose_alike(headroom, gpu, model):
    text = f"model_wrapper: {{parameters: {{model_path: {model}}}}}\n"
    assert chosen(headroom, write("plain.yml", text))[1:] == ("TensorRTRuntime", "cuda:0")
    auto = write("auto.yml", text + "optimizers: auto\n")
    assert chosen(headroom, auto)[0] == [("TensorRTCompiler", "fp16")]

    write("suite.yml", "groups: [{name: all, rows: [plain.yml]}]")
    headroom("run", "suite.yml", *QUICK, "--out", "suite")
    (row,) = Path("suite").glob("*/**/result.json")
    assert where(json.loads(row.read_text())) == ("TensorRTRuntime", "cuda:0")

    found = headroom.record("tune", model, "--runtimes", "tensorrt", "--precisions", "fp32", *QUICK)
    assert where(found) == ("TensorRTRuntime", "cuda:0")


def classifying_flow(headroom, *flags, **blocks):
    model = flows.runner("clothes", ["in"], "FashionMNIST", {"model_path": str(MODEL)}, blocks)
    file = flows.flow(flows.pictures(3), model, flows.lines("clothes"))
    about = flows.nodes_of(headroom.record("flow", file, *flags))["clothes"]["model"]
    assert about["runtime"].startswith("TensorRTRuntime") and about["device"] == "cuda:0"
    return about["precision"]


@pytest.mark.parametrize(
    ("flags", "blocks", "precision"),
    [
        ((), {}, "float16"),
        (("--optimize", "auto"), {}, "float16"),
        (("--set", "runtime.cuda_graph=false"), {}, "float16"),
        (("--set", "optimizers=[]"), {}, "float32"),
        ((), {"optimizers": []}, "float32"),
        ((), {"runtime": {"type": "TensorRTRuntime"}}, "float32"),
    ],
)
def test_a_flow_takes_fp16_unless_it_is_told_how_to_run(headroom, gpu, flags, blocks, precision):
    assert classifying_flow(headroom, *flags, **blocks) == precision


def test_a_flow_that_forbids_tf32_gets_neither_fp16_nor_tensorrt_rtx(headroom, gpu):
    model = flows.runner("clothes", ["in"], "FashionMNIST", {"model_path": str(MODEL)}, {})
    file = flows.flow(flows.pictures(3), model, flows.lines("clothes"))
    notes = headroom.start("flow", file, "--set=runtime.tf32=false").communicate()[1]
    assert "So it runs in ONNXRuntime at the model's own precision" in notes
    assert "ONNXCompiler" not in notes


def test_a_flow_keeps_the_precision_where_fp16_breaks_the_model(headroom, gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_BREAKS_FP16", "1")
    assert classifying_flow(headroom) == "float32"


@pytest.mark.parametrize(("given", "expected"), [({}, [1, 1, 0]), ({"priority": 0}, [0, 0, 0])])
def test_a_chain_of_models_goes_first(headroom, gpu, given, expected):
    models = flows.finder("in"), flows.pose("finder"), flows.depth("in", **given)
    file = flows.flow(flows.pictures(1), *models, flows.lines("pose", "depth"))
    nodes = flows.nodes_of(headroom.record("flow", file))
    assert [nodes[model["name"]]["model"]["priority"] for model in models] == expected


def test_a_target_chooses_by_its_own_gpu(headroom, tmp_path, monkeypatch):
    with pytest.MonkeyPatch.context() as there:
        tensorrt = stand_in_tensorrt(tmp_path, there, "rtx")
    sshd = Sshd(tmp_path / "ssh")
    variables = {"LD_LIBRARY_PATH": tmp_path / "driver", "HEADROOM_TENSORRT": tensorrt}
    variables |= {"CUDA_VISIBLE_DEVICES": 0, "STAND_IN_TENSORRT_BREAKS_FP16": 1}
    sshd.add("board", sees_checkout=True, **variables)
    monkeypatch.setenv("PATH", str(sshd.bin), prepend=":")
    try:
        plain = headroom.quick(MODEL, "--target", "board")
        auto = headroom.quick(MODEL, *SCORED, "--target", "board", "--optimize", "auto")
    finally:
        sshd.stop()
    assert where(plain) == where(auto) == ("TensorRTRuntime", "cuda:0")
    assert auto["runtime"]["precision"] == "float32" and auto["quality"]["top1"] > 0.8
