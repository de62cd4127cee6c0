"""INT8, FP8 and NVFP4 for TensorRT, by NVIDIA's ModelOpt."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from support.cli import in_environment
from support.models import make_model
from support.quantizing import quantize, quantized_layers, weights

pytestmark = [pytest.mark.converters, pytest.mark.usefixtures("tools")]
FOR_THOR = ("--optimize=onnx", "--platform=jetson_thor_devkit")
ROWS = np.random.default_rng(0).normal(size=(8, 1, 32, 64)).astype("f")


def perceptron():
    text = """(float[1,32,64] x) => (float[1,32,64] y) {
        [MatMul_1] a = MatMul(x, w) b = Add(a, bias)
        c = Relu(b) [MatMul_12] y = MatMul(c, v) }"""
    return make_model(text, w=weights(64, 64), v=weights(64, 64), bias=weights(1, 64)[0])


@pytest.mark.parametrize(
    ("precision", "stored", "most_error"),
    [("int8", TensorProto.INT8, 0.03), ("fp8", TensorProto.FLOAT8E4M3FN, 0.07)],
)
def test_a_gpu_gets_modelopts_graph(headroom, precision, stored, most_error):
    step = quantize(headroom, perceptron(), ROWS, *FOR_THOR, f"--precision={precision}")
    assert "nvidia-modelopt" in step["tools"]
    assert quantized_layers(step) == {"MatMul_1", "MatMul_12"}
    types = {tensor.data_type for tensor in onnx.load(step["path"]).graph.initializer}
    assert types - {TensorProto.INT64} == {stored, TensorProto.FLOAT16}
    assert most_error / 10 < step["fidelity"]["relative_error"] < most_error


def test_a_kept_layer_takes_no_other_with_it_whose_name_starts_alike(headroom):
    flags = (*FOR_THOR, "--set=optimizers.keep_precision=MatMul_1")
    assert quantized_layers(quantize(headroom, perceptron(), ROWS, *flags)) == {"MatMul_12"}


def test_the_ranges_are_of_all_samples(headroom):
    louder = ROWS * np.linspace(1, 8, len(ROWS), dtype="f").reshape(-1, 1, 1, 1)
    assert quantize(headroom, perceptron(), louder, *FOR_THOR)["fidelity"]["relative_error"] < 0.05


def test_a_model_that_would_gain_nothing_stays_in_fp16(headroom):
    model = make_model("(float[1,64] x) => (float[1,64] y) { y = MatMul(x, w) }", w=weights(64, 64))
    step = quantize(headroom, model, ROWS[:, :, 0], *FOR_THOR)
    assert step["precision"] == "float16"
    assert "no layer that TensorRT would run faster" in step["unhonoured"][0]


def in_nvfp4(values, whole, are_weights=False):
    """NVIDIA's recipe, with the 4-bit and 8-bit floats of ml_dtypes."""
    blocks = values.astype("f").reshape(-1, 16)
    wanted = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(6 * whole)
    scales = np.minimum(wanted, 448).astype(ml_dtypes.float8_e4m3fn).astype("f") * whole
    # ModelOpt divides weights by their scale as it is before its rounding to FP8.
    divisors = wanted * whole if are_weights else scales
    rounded = (blocks / divisors).clip(-6, 6).astype(ml_dtypes.float4_e2m1fn).astype("f")
    return (rounded * scales).reshape(values.shape)


def test_nvfp4_is_checked_by_the_arithmetic_that_it_states(headroom):
    matrix = weights(64, 64)
    model = make_model("(float[1,32,64] x) => (float[1,32,64] y) { y = MatMul(x, w) }", w=matrix)
    step = quantize(headroom, model, ROWS, *FOR_THOR, "--precision=nvfp4")
    assert step["precision"] == "nvfp4"
    graph = onnx.load(step["path"]).graph
    [packed] = [one for one in graph.initializer if one.data_type == TensorProto.FLOAT4E2M1]
    assert len(packed.raw_data) == 64 * 64 / 2
    [node] = [one for one in graph.node if one.op_type == "TRT_FP4DynamicQuantize"]
    [whole] = [numpy_helper.to_array(one) for one in graph.initializer if one.name == node.input[1]]
    rows, columns = ROWS.astype("f2"), matrix.astype("f2").T.copy()
    assert whole == pytest.approx(np.abs(rows).max().item() / 6 / 448)

    simulation = step["path"].replace("model/model.onnx", "simulation.onnx")
    constants = map(numpy_helper.to_array, onnx.load(simulation).graph.initializer)
    [stored] = [one for one in constants if one.ndim == 2]
    wanted = in_nvfp4(columns, np.abs(columns).max().item() / 6 / 448, are_weights=True)
    # ModelOpt computes a block's scale in FP16, which tips a weight that lies at a tie.
    assert np.isclose(stored, wanted, atol=1e-4).mean() > 0.998
    expected = in_nvfp4(rows, whole) @ stored.T
    exact = ROWS @ matrix
    error = np.linalg.norm(expected - exact) / np.linalg.norm(exact)
    assert step["fidelity"]["relative_error"] == pytest.approx(error, rel=0.01)
    code = f"""
import numpy as np, onnxruntime
session = onnxruntime.InferenceSession({simulation!r})
np.save("y.npy", session.run(None, dict(x=np.load("samples/0.npy")))[0])"""
    in_environment("modelopt", "-c", code)
    assert np.load("y.npy") == pytest.approx(expected[0], abs=0.02)
