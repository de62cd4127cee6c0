"""A decoder and a detector are optimized, calibrated and checked as the main graph is."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import flows, toy_sam, working_models
from support.cli import QUICK, finding, finding_ids, write
from support.detections import settings
from support.models import write_model
from support.stand_ins import profiles_of, stand_in_tensorrt
from support.working_models import changed, floats, interpreter

FP16, INT8 = onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8
COPY = "shutil.copy(request['input'], request['output'])"


def with_convolution(model):
    """The quantizer needs one in each graph. This one changes nothing."""
    return changed(model, "fed = Conv(raw, same)", **floats(same=np.eye(3).reshape(3, 3, 1, 1)))


def segmenter():
    """SAM on pictures whose middle, where its prompt lies, is a red box of some size."""
    Path("pictures").mkdir()
    for number in range(8):
        pixels = np.zeros((64, 64, 3), np.uint8)
        pixels[20 - number : 44, 16 : 40 + 2 * number, 0] = 255
        Image.fromarray(pixels).save(f"pictures/{number}.png")
    toy_sam.write_decoder(telling=(0.001, 0.002))
    flags = settings(normalization="unit", **{"graphs.decoder": "decoder.onnx"})
    onnx.save(with_convolution(onnx.load(toy_sam.write_encoder())), "encoder.onnx")
    return "encoder.onnx", "--preset", "SAMBase", *flags, "--dataset", "pictures"


def pose_estimator():
    """It finds the middle of each red square that a detector has found."""
    detector = working_models.detector(Path("squares"))
    metadata = {"names": "{0: 'person', 1: 'green', 2: 'blue'}", "end2end": "False"}
    onnx.helper.set_model_props(detector.model, metadata)
    onnx.save(with_convolution(detector.model), "detector.onnx")
    text = """(float[N,3,64,48] x) => (float[N,17,16,12] maps) {
        red = Conv<strides=[4,4]>(x, redness)  maps = Mul(red, bell) }"""
    rows, columns = np.mgrid[:16, :12]
    bell = np.float32(np.exp(-((rows - 8) ** 2 + (columns - 6) ** 2) / 8))
    redness = np.float32([0.01, -0.005, -0.005]).reshape(1, 3, 1, 1) * np.ones((17, 1, 4, 4), "f")
    flags = settings(detector="YOLO11", **{"graphs.detector": "detector.onnx"})
    model = write_model("pose.onnx", text, redness=redness, bell=bell)
    return model, "--preset", "TopDownPose", *flags, "--dataset", detector.pictures


MODELS = {"decoder": segmenter, "detector": pose_estimator}
each_model = pytest.mark.parametrize("graph", MODELS)


@each_model
def test_check_tries_every_graph(headroom, graph):
    arguments = MODELS[graph]()
    assert "is valid" in headroom("check", *arguments).stdout
    write_model(f"{graph}.onnx", "(float[1,4] x) => (float[1,4] y) { y = Unheard(x) }")
    assert (
        headroom.refusal("check", *arguments) in headroom("run", *arguments, *QUICK, code=2).stderr
    )


def steps_of(record, graph):
    return [step for step in record["optimization"] if step["graph"] == graph]


def weight_types(path):
    return {tensor.data_type for tensor in onnx.load(path).graph.initializer}


def damage_in(graph):
    """Returns the flags of an optimizer that spoils this graph, and copies the main one."""
    if graph == "decoder":
        Path("decoder.onnx").rename("sound.onnx")
        toy_sam.write_decoder(single=-10, telling=(0.05, 0)).rename("broken.onnx")
        Path("sound.onnx").rename("decoder.onnx")
    else:
        shift = np.float32([24, 24, 0, 0, 0, 0, 0])[:, None]
        moved = onnx.load("detector.onnx")
        moved.graph.node[-1].output[0] = "unmoved"
        moved.graph.node.append(onnx.helper.make_node("Add", ["unmoved", "shift"], ["y"]))
        moved.graph.initializer.append(onnx.numpy_helper.from_array(shift, "shift"))
        onnx.save(moved, "broken.onnx")
    broken = str(Path("broken.onnx").resolve())
    choice = f"{broken!r} if request['input'].endswith('{graph}.onnx') else request['input']"
    python = interpreter(f"shutil.copy({choice}, request['output'])")
    return "--optimize", "onnx", "--set", f"optimizers.python={python}"


@each_model
def test_fp16_reaches_every_graph(headroom, graph):
    record = headroom.quick(*MODELS[graph](), "--precision", "fp16")
    for name in ("main", graph):
        [step] = steps_of(record, name)
        assert step["precision"] == "float16" and FP16 in weight_types(step["path"])
        assert step["fidelity"]["cosine"] > 0.999
    assert record["fidelity"]["clear_count"] > 0 and record["fidelity"]["changed_count"] == 0
    assert any(output["name"].startswith(f"{graph}:") for output in record["fidelity"]["outputs"])
    assert not {"optimization-damage", "fidelity-unchecked"} & set(finding_ids(record))
    assert [side["name"] for side in record["sides"]] == ["original", "optimized"]


@each_model
def test_int8_reaches_every_graph(headroom, tools, graph):
    record = headroom.record("optimize", *MODELS[graph](), "--precision", "int8")
    [step] = steps_of(record, graph)
    assert step["precision"] == "int8" and "not scored" in step["calibration"]
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(step["path"]).graph.node}
    assert step["fidelity"]["cosine"] > 0.99


def test_a_decoder_is_calibrated_on_what_the_encoder_gives(headroom):
    keep = "[shutil.copy(b[0], f'{len(b)}-{i}.npy') for i, b in enumerate(request['calibration'])]"
    python = interpreter(f"{keep}; {COPY}")
    flags = ("--precision", "int8", "--set", f"optimizers.python={python}")
    headroom("optimize", *segmenter(), *flags)
    # The encoder takes one input and the decoder five. An embedding is a picture, padded with 1.
    pictures, embeddings = ([np.load(f) for f in sorted(Path().glob(f"{n}-*"))] for n in (1, 5))
    assert len(pictures) == 2
    assert {one[:, :3].tobytes() for one in embeddings} == {one.tobytes() for one in pictures}
    assert all((one[:, 3] == 1).all() for one in embeddings)


def test_a_check_that_is_short_of_time_goes_on_until_every_graph_has_run(headroom):
    pictures = segmenter()[-2:]
    toy_sam.write_decoder(sam2=True)
    toy_sam.write_memory_graphs()
    graphs = ("decoder", "memory_encoder", "memory_attention")
    own = settings(
        normalization="unit", mode="video", **{f"graphs.{n}": f"{n}.onnx" for n in graphs}
    )
    flags = ("--optimize", "onnx", "--set", f"optimizers.python={interpreter(COPY)}")
    flags += ("--set", "benchmark.check_duration=0.001", "--preset", "SAM2Tiny", *own, *pictures)
    record = headroom.record("optimize", toy_sam.write_encoder(sam2=True), *flags)
    assert record["fidelity"]["batch_count"] < 8
    assert steps_of(record, "memory_attention")[0]["fidelity"]["cosine"] > 0.999


@each_model
def test_damage_is_laid_to_the_graph_that_has_it(headroom, graph):
    record = headroom.quick(*MODELS[graph](), *damage_in(graph), code=1)
    damage = finding(record, "optimization-damage")
    assert damage["severity"] == "error" and f"ONNXCompiler of the {graph}" in damage["evidence"]
    assert steps_of(record, "main")[0]["fidelity"]["max_error"] < 1e-5


def test_a_flow_sees_a_damaged_detector(headroom):
    pose_estimator()
    wrapper = {"model_path": "pose.onnx", "detector": "YOLO11"}
    wrapper["graphs"] = {"detector": "detector.onnx"}
    model = flows.runner("poses", ["in"], "TopDownPose", wrapper, {})
    file = flows.flow(flows.pictures(3), model, flows.lines("poses"))
    flags = damage_in("detector")
    assert "optimization-damage" in finding_ids(headroom.record("flow", file, *flags, code=1))


def test_layers_are_kept_by_their_graphs_name(headroom):
    flags = (*pose_estimator(), "--precision", "fp16", "--set")
    record = headroom.record("optimize", *flags, "optimizers.keep_precision=[Conv, detector:Div]")
    assert FP16 not in weight_types(steps_of(record, "main")[0]["path"])
    assert FP16 in weight_types(steps_of(record, "detector")[0]["path"])
    refusal = headroom("optimize", *flags, "optimizers.keep_precision=[detector:Gemm]", code=2)
    assert "the detector: " in refusal.stderr and "'Gemm'" in refusal.stderr
    record = headroom.record("optimize", *flags, "optimizers.keep_precision=detector")
    assert [step["graph"] for step in record["optimization"]] == ["main"]


def test_the_test_stage_runs_every_graph_that_optimize_wrote(headroom):
    pictures = pose_estimator()[-1]
    wrapper = {"model_path": "pose.onnx", "detector": "YOLO11"}
    wrapper["graphs"] = {"detector": "detector.onnx"}
    optimizer = {"precision": "fp16", "compiled_model_path": "out/pose.onnx"}
    scenario = {
        "model_wrapper": {"type": "TopDownPose", "parameters": wrapper},
        "optimizers": [{"type": "ONNXCompiler", "parameters": optimizer}],
    }
    flags = (write("pose.json", json.dumps(scenario)), "--dataset", pictures)
    headroom("optimize", *flags)
    published = "out/pose.onnx.graphs/detector/model.onnx"
    assert FP16 in weight_types(published)
    record = headroom.record("test", *flags, *QUICK)
    assert published in record["model"]["graphs"]["detector"] and not record.get("optimization")
    assert record["outputs"]["objects_per_image"] > 0

    headroom("optimize", *flags, *damage_in("detector")[2:], "--precision", "fp32", code=1)
    assert not Path(published).exists() and not Path("out/pose.onnx").exists()


def test_a_search_varies_every_graph(headroom):
    flags = ("--runtimes", "onnxruntime", "--precisions", "fp16", "--threads", 1, "--rounds", 1)
    record = headroom.record("tune", *pose_estimator(), *flags, *QUICK)
    assert [step["precision"] for step in steps_of(record, "detector")] == ["float16"]
    assert any(output["name"] == "detector:y" for output in record["fidelity"]["outputs"])


@pytest.fixture
def gpu(headroom, tmp_path, monkeypatch):
    """A GPU with TensorRT-RTX, and no ONNX Runtime for it."""
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    monkeypatch.setenv("STAND_IN_CUDA", "11080")


@pytest.mark.parametrize(
    ("parameters", "usual", "most"),
    [
        ({}, [1, 2], [1, 16]),
        ({"mode": "scene", "points_per_side": 5}, [16, 2], [16, 16]),
        ({"prompts": f"[point 30 30, {'point 30 30 ' * 20}]"}, [1, 2], [1, 21]),
    ],
)
def test_a_decoder_gets_an_engine_for_the_tasks_prompts(headroom, gpu, parameters, usual, most):
    record = headroom.quick(*segmenter(), *settings(**parameters), "--optimize", "auto")
    assert record["model"]["graphs"]["decoder"].endswith("in TensorRTRuntime")
    assert [step["precision"] for step in steps_of(record, "decoder")] == ["float16", None]
    assert profiles_of(steps_of(record, "decoder")[-1], "point_labels") == [
        [usual] * 3,
        [[1, 1], usual, most],
    ]
    assert "optimization-damage" not in finding_ids(record)


def test_an_axis_of_unknown_range_is_not_fixed_by_an_engine(headroom, gpu):
    model = segmenter()
    decoder = onnx.load("decoder.onnx")
    embedding = next(entry for entry in decoder.graph.input if "embed" in entry.name)
    embedding.type.tensor_type.shape.dim[0].dim_param = "pictures"
    onnx.save(decoder, "decoder.onnx")
    record = headroom.quick(*model, "--optimize", "auto")
    engine = record["optimization"][-1]
    assert (engine["graph"], engine["format"]) == ("main", "TensorRT")
    assert "The decoder: Its shapes vary between calls" in engine["notes"][-1]
    assert record["model"]["graphs"]["decoder"].endswith("in ONNXRuntime on the CPU")
    assert "optimization-damage" not in finding_ids(record)


@pytest.mark.parametrize(("flags", "batches"), [((), [1, 8]), (("--batch", 3), [3])])
def test_a_pose_engine_takes_one_crop_or_a_batch_of_them(headroom, gpu, flags, batches):
    record = headroom.quick(*pose_estimator(), *flags, "--optimize", "auto")
    assert record["model"]["inputs"][0]["shape"][0] == batches[0]
    assert profiles_of(steps_of(record, "main")[-1], "x") == [[[n, 3, 64, 48]] * 3 for n in batches]
    assert record["model"]["graphs"]["detector"].endswith("in TensorRTRuntime")


def test_the_users_range_replaces_the_tasks(headroom, gpu):
    ranges = {"min": (1, 1), "opt": (1, 2), "max": (64, 8)}
    flags = ["--optimize", "tensorrt"]
    for which, (prompts, points) in ranges.items():
        key = f"optimizers.{which}_shapes.decoder"
        flags += ["--set", f"{key}:point_coords={prompts}x{points}x2"]
        flags += ["--set", f"{key}:point_labels={prompts}x{points}"]
    record = headroom.quick(*segmenter(), *flags)
    [step] = steps_of(record, "decoder")
    assert step["format"] == "TensorRT" and step["fidelity"]["max_error"] < 1e-4
    assert profiles_of(step, "point_labels") == [[[1, 1], [1, 2], [64, 8]]]


def test_with_auto_each_graph_falls_back_by_itself(headroom, gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_LACKS", "Sigmoid")
    record = headroom.quick(*pose_estimator(), "--optimize", "auto")
    assert (record["runtime"]["name"], record["runtime"]["precision"]) == (
        "TensorRTRuntime",
        "float16",
    )
    assert "in ONNXRuntime" in record["model"]["graphs"]["detector"]
    assert record["outputs"]["objects_per_image"] > 0


def test_a_graph_that_no_sample_calls_is_not_said_to_fail(headroom, gpu):
    """The detector finds nobody in a black picture, so the pose model gets no crop."""
    Path("black").mkdir()
    Image.new("RGB", (64, 64)).save("black/0.png")
    flags = (*pose_estimator()[:-1], "black", "--optimize", "auto")
    told = headroom("optimize", *flags).stderr
    assert "could not be checked: no sample calls this graph" in told
    assert "does not run" not in told


def test_with_auto_a_damaged_detector_keeps_its_precision(headroom, gpu, monkeypatch):
    monkeypatch.setenv("STAND_IN_TENSORRT_BREAKS_FP16", "1")
    record = headroom.quick(*pose_estimator(), "--optimize", "auto")
    [step] = steps_of(record, "detector")
    assert step["format"] == "TensorRT" and "fails the fidelity check" in step["notes"][-1]
    assert "optimization-damage" not in finding_ids(record)
