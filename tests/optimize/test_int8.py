"""What INT8 leaves out, what those layers run in, and what it is calibrated on."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from support.cli import ROOT, in_environment
from support.models import make_model
from support.quantizing import FOR_CPU, FOR_GPU, RNG, quantize, quantized_layers, weights

pytestmark = pytest.mark.usefixtures("tools")
FOR_LITERT = pytest.param(("--optimize", "litert"), marks=pytest.mark.converters, id="litert")
TARGETS = [pytest.param(FOR_CPU, id="cpu"), pytest.param(FOR_GPU, id="gpu"), FOR_LITERT]


def assert_every_channel_is_close(step, model, x, tolerance=0.1):
    [expected] = ReferenceEvaluator(model).run(None, {"x": x})
    if step["path"].endswith(".tflite"):
        np.save("x.npy", x)
        code = f"""
import numpy as np
from ai_edge_litert.interpreter import Interpreter
model = Interpreter({step["path"]!r})
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], np.load("x.npy"))
model.invoke()
np.save("y.npy", model.get_tensor(model.get_output_details()[0]["index"]))"""
        in_environment("tensorflow", "-c", code)
        found = np.load("y.npy")
    else:
        # The reference has no Q/DQ before opset 19.
        quantized = onnx.version_converter.convert_version(onnx.load(step["path"]), 19)
        [found] = ReferenceEvaluator(quantized).run(None, {"x": x})
    for channel in range(expected.shape[1]):
        a, b = expected[:, channel], found[:, channel]
        assert np.linalg.norm(a - b) < tolerance * np.linalg.norm(a), channel
    assert np.linalg.norm(expected - found) > 1e-5 * np.linalg.norm(expected)


def detector():
    text = """(float[1,3,8,8] x) => (float[1,3,8,8] y) {
        [body] a = Conv(x, w) f = Relu(a) [box] bins = Conv(f, b) [class] logits = Conv(f, c)
        shares = Softmax<axis=1>(bins) [dfl] distance = Conv(shares, ramp)
        moved = Add(distance, anchor) pixels = Mul(moved, stride) scores = Sigmoid(logits)
        y = Concat<axis=1>(pixels, scores) }"""
    constants = {"w": weights(16, 3, 1, 1), "b": weights(8, 16, 1, 1), "c": weights(2, 16, 1, 1)}
    constants["ramp"] = np.arange(8, dtype="f").reshape(1, 8, 1, 1) ** 2
    return make_model(text, anchor=np.float32(10), stride=np.float32(16), **constants)


PICTURES = RNG.normal(size=(8, 1, 3, 8, 8)).astype("f")


@pytest.mark.parametrize("target", TARGETS)
def test_scores_survive_beside_boxes(headroom, target):
    model = detector()
    step = quantize(headroom, model, PICTURES, *target)
    assert "decoding of the outputs is not quantized" in step["notes"][0]
    assert_every_channel_is_close(step, model, PICTURES[0], 0.02)
    if step["path"].endswith(".onnx"):
        assert quantized_layers(step) == {"body", "box", "class"}


@pytest.mark.parametrize("target", TARGETS)
def test_a_last_layer_may_give_boxes_and_scores_itself(headroom, target):
    text = "(float[1,3,8,8] x) => (float[1,2,8,8] y) { a = Conv(x, w) f = Relu(a) y = Conv(f, v) }"
    sizes = np.array([500, 0.1], "f").reshape(2, 1, 1, 1)
    model = make_model(text, w=weights(16, 3, 1, 1), v=weights(2, 16, 1, 1) * sizes)
    step = quantize(headroom, model, PICTURES, *target)
    assert_every_channel_is_close(step, model, PICTURES[0])


@pytest.mark.parametrize("target", TARGETS)
def test_a_layers_own_result_survives_beside_boxes(headroom, target):
    """A segmentation model's mask coefficients go to the output as the last layer gave them."""
    text = """(float[1,3,8,8] x) => (float[1,4,8,8] y) { a = Conv(x, w) f = Relu(a)
        b = Conv(f, v) s = Sigmoid(b) boxes = Mul(s, size) masks = Conv(f, u)
        y = Concat<axis=1>(boxes, masks) }"""
    heads = {"v": weights(2, 16, 1, 1), "u": weights(2, 16, 1, 1)}
    model = make_model(text, w=weights(16, 3, 1, 1), size=np.float32(640), **heads)
    assert_every_channel_is_close(quantize(headroom, model, PICTURES, *target), model, PICTURES[0])


@pytest.mark.parametrize("target", TARGETS)
def test_a_tensor_of_mixed_scales_inside_the_network(headroom, target):
    text = """(float[1,3,8,8] x) => (float[1,4,8,8] y) {
        [small] a = Conv(x, w) [large] b = Conv(x, big) both = Concat<axis=1>(a, b) c = Relu(both)
        [mixed] d = Conv(c, v) e = Relu(d) [last] y = Conv(e, u) }"""
    evening = np.repeat(np.array([1, 1e-3], "f"), 8).reshape(1, 16, 1, 1)
    constants = {"w": weights(8, 3, 1, 1), "big": weights(8, 3, 1, 1) * 1000}
    model = make_model(text, v=weights(16, 16, 1, 1) * evening, u=weights(4, 16, 1, 1), **constants)
    step = quantize(headroom, model, PICTURES, *target)
    assert "for one scale: mixed" in " ".join(step["notes"])
    assert_every_channel_is_close(step, model, PICTURES[0])
    if step["path"].endswith(".onnx"):
        assert quantized_layers(step) == {"small", "large", "last"}


def test_on_a_gpu_the_other_layers_and_the_scales_are_fp16(headroom):
    def inspect(*flags):
        step = quantize(headroom, detector(), PICTURES, *FOR_GPU, *flags)
        model = onnx.load(step["path"])
        onnx.checker.check_model(model, full_check=True)
        assert step["precision"] == "int8"
        assert step["fidelity"]["relative_error"] < 0.01
        return step, model, {tensor.data_type for tensor in model.graph.initializer}

    step, model, types = inspect("--set", "optimizers.keep_precision=box")
    assert quantized_layers(step) == {"body", "class"}
    assert types == {TensorProto.INT8, TensorProto.FLOAT16}
    assert model.opset_import[0].version == 19
    assert sum(node.op_type == "Cast" for node in model.graph.node) == 2
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    zero_points = [n.input[2] for n in model.graph.node if n.op_type.endswith("uantizeLinear")]
    assert zero_points
    assert not any(onnx.numpy_helper.to_array(constants[name]).any() for name in zero_points)

    *_, types = inspect("--set", "optimizers.unquantized_precision=fp32")
    assert types == {TensorProto.INT8, TensorProto.FLOAT}


@pytest.mark.parametrize(
    "flags",
    [
        ("--precision=int8",),
        ("--precision=fp8",),
        ("--precision=int8", "--optimize=litert"),
        ("--precision=int8", "--input=a=a.npy"),
    ],
)
def test_made_up_data_is_never_calibrated_on(headroom, flags):
    text = "(float[1,4] a, float[1,4] b) => (float[1,4] y) { c = Add(a, b) y = MatMul(c, w) }"
    onnx.save(make_model(text, w=weights(4, 4)), "m.onnx")
    np.save("a.npy", weights(1, 4))
    message = headroom.refusal("optimize", "m.onnx", *flags)
    assert all(flag in message for flag in ("--calibration", "--dataset", "--input"))


def test_drawn_shapes_are_no_real_data(headroom):
    text = """(float[1,3,32,32] x) => (float[1,84,256] y) {
        a = Conv<strides=[2,2]>(x, w) y = Reshape(a, s) }"""
    onnx.save(make_model(text, w=weights(84, 3, 2, 2), s=np.array([1, 84, 256])), "m.onnx")
    flags = (
        "m.onnx",
        "--preset=YOLO11",
        "--set=dataset.type=RandomizedDetectionSegmentationDataset",
    )
    headroom("optimize", *flags, "--precision=fp16")
    assert "--calibration" in headroom("optimize", *flags, "--precision=int8", code=2).stderr


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return tmp_path_factory.mktemp("shapes")


@pytest.mark.converters
@pytest.mark.parametrize("target", TARGETS)
def test_a_trained_yolo11_keeps_its_ap(headroom, shapes, target):
    if not (shapes / "trained.pt").exists():
        # This installs the environment that trains it.
        headroom("optimize", "--preset=YOLO11", "--random-weights", "--optimize=onnx")
        in_environment("ultralytics", ROOT / "tests/support/train_yolo.py", shapes)
    model = (shapes / "trained.pt", "--preset=YOLO11", "--dataset", shapes / "data.yaml")
    flags = ("--precision=int8", "--calibration", shapes / "images/train", *target)
    # Ultralytics' own sum gives a perfect model 0.995, so its finds are scored by COCO's.
    found = ("--predictions", shapes / "predictions.json", "--annotations", shapes / "truth.json")
    validated = headroom.record("report", *found)["quality"]["ap"]
    assert validated > 0.4
    assert headroom.quick(*model)["quality"]["ap"] == pytest.approx(validated, abs=0.001)
    fidelity = headroom.record("optimize", *model, *flags)["fidelity"]
    assert fidelity["quality_key"] == "ap"
    assert fidelity["quality_change"] > -0.03
