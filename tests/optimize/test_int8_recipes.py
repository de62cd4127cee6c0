"""What keeps INT8 near the original: ranges, bias correction, smoothing and choosing layers."""

import platform

import numpy as np
import onnx
import pytest
from support.cli import in_environment
from support.models import make_model
from support.quantizing import FOR_CPU, FOR_GPU, quantize, quantized_layers, weights

pytestmark = pytest.mark.usefixtures("tools")
STATIC = "--set=optimizers.quantization=static"


def attention():
    """Two of its 32 channels are 20 times the others, and a mask hides half of its tokens."""
    text = """(float[1,8,32] x) => (float[1,8,32] y) { n = LayerNormalization(x, gain, shift)
        [query] q = MatMul(n, wq) [key] k = MatMul(n, wk) t = Transpose<perm=[0,2,1]>(k)
        [scores] s = MatMul(q, t) masked = Add(s, mask) p = Softmax(masked)
        [value] v = MatMul(n, wv) [mix] y = MatMul(p, v) }"""
    gain = np.float32([20, 20] + [1] * 30)
    mask = np.float32([0] * 4 + [np.finfo("f").min] * 4)
    matrices = {name: weights(32, 32) / gain[:, None] / 2 for name in ("wq", "wk", "wv")}
    return make_model(text, gain=gain, shift=np.zeros(32, "f"), mask=mask, **matrices)


TOKENS = np.random.default_rng(1).normal(size=(16, 1, 8, 32)).astype("f")


@pytest.mark.parametrize("method", ["minmax", "percentile", "entropy", "mse"])
def test_every_method_takes_masks_and_constant_tensors(headroom, method):
    text = """(float[1,4,8,8] x) => (float[1,4,8,8] y) { a = Conv(x, w) dead = Conv(x, zeros)
        b = Add(a, dead) c = Relu(b) d = Conv(c, v) e = Add(d, mask) f = Max(e, d)
        y = Conv(f, u) }"""
    mask = np.float32([0] * 4 + [np.finfo("f").min] * 4)
    constants = {name: weights(4, 4, 1, 1) for name in "wvu"}
    model = make_model(text, zeros=np.zeros((4, 4, 1, 1), "f"), mask=mask, **constants)
    samples = np.random.default_rng(2).normal(size=(8, 1, 4, 8, 8)).astype("f")
    step = quantize(headroom, model, samples, f"--set=optimizers.calibration_method={method}")
    assert 0 < step["fidelity"]["relative_error"] < 0.1


def test_a_mask_that_takes_its_shape_from_the_input_is_no_layer(headroom):
    text = """(float[N,8,32] x) => (float[N,8,32] y) {
        [product] p = MatMul(x, w) s = Shape<end=2>(x)
        [join] shape = Concat<axis=0>(s, width) seen = Greater(x, zero) mask = Expand(seen, shape)
        y = Where(mask, p, zero) }"""
    model = make_model(text, w=weights(32, 32), width=np.array([32]), zero=np.float32(0))
    step = quantize(headroom, model, TOKENS, *FOR_CPU)
    assert [layer["name"] for layer in step["worst_layers"]] == ["product"]


def test_a_transformers_products_are_dynamic_and_its_attention_stays_in_float(headroom):
    step = quantize(headroom, attention(), TOKENS, *FOR_CPU)
    kinds = [node.op_type for node in onnx.load(step["path"]).graph.node]
    assert (kinds.count("MatMulInteger"), kinds.count("MatMul")) == (3, 2)
    assert {layer["name"] for layer in step["worst_layers"]} == {"query", "key", "value"}


def test_smoothing_saves_the_small_channels(headroom):
    def error(*flags):
        step = quantize(headroom, attention(), TOKENS, *FOR_CPU, STATIC, *flags)
        assert quantized_layers(step) == {"query", "key", "value"}
        return step["fidelity"]["relative_error"]

    assert error() < 0.7 * error("--set=optimizers.smoothing=false")


def test_bias_correction_keeps_rounding_from_shifting_the_output(headroom):
    text = "(float[1,16,12,12] x) => (float[1,8,10,10] y) { y = Conv(x, w) }"
    kernels = weights(8, 16, 3, 3)
    # Each kernel finds edges, and one large weight makes the grid coarse for the others.
    kernels[:, 0, 0, 0] = 3
    kernels -= kernels.mean(axis=(2, 3), keepdims=True)
    random = np.random.default_rng(3)
    flat = random.uniform(1, 3, (8, 1, 16, 1, 1)) + random.normal(0, 0.2, (8, 1, 16, 12, 12))

    def error(*flags):
        step = quantize(headroom, make_model(text, w=kernels), flat.astype("f"), *FOR_GPU, *flags)
        return step["fidelity"]["relative_error"]

    assert error() < error("--set=optimizers.bias_correction=false") / 2


def test_keep_worst_goes_by_the_harm_at_the_outputs(headroom):
    """The noisier of two branches hardly counts in the sum."""
    text = """(float[1,64] x) => (float[1,64] y) { [noisy] a = MatMul(x, w) faint = Mul(a, little)
        [weighty] b = MatMul(x, v) y = Sub(faint, b) }"""
    coarse = weights(64, 64)
    coarse[0] = 3
    model = make_model(text, w=coarse, v=weights(64, 64), little=np.float32(1e-3))
    samples = np.random.default_rng(4).normal(size=(8, 1, 64)).astype("f")
    samples[..., 0] = 0
    plain = quantize(headroom, model, samples, *FOR_CPU)
    assert [layer["name"] for layer in plain["worst_layers"]] == ["noisy", "weighty"]
    step = quantize(headroom, model, samples, *FOR_CPU, "--set=optimizers.keep_worst=1")
    assert quantized_layers(step) == {"noisy"}
    assert step["worst_layers"][0]["output_snr_db"] > 60


@pytest.mark.parametrize("precision", ["int8", "fp16"])
def test_layers_are_named_by_glob(headroom, precision):
    model = attention()
    for node, name in zip(model.graph.node[1:3], ("/att[0]/query", "/att[0]/key"), strict=True):
        node.name = name
    flags = (*FOR_CPU, STATIC, f"--precision={precision}")
    step = quantize(headroom, model, TOKENS, *flags, "--set=optimizers.keep_precision=/att[0]/*")
    matrices = [one for one in onnx.load(step["path"]).graph.initializer if len(one.dims) == 2]
    assert sum(one.data_type == onnx.TensorProto.FLOAT for one in matrices) == 2
    flags += ("--calibration=samples", "--set=optimizers.keep_precision=/att1/*")
    assert (
        "names '/att1/*', which is no layer"
        in headroom("optimize", "m.onnx", *flags, code=2).stderr
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is about x86's kernels")
def test_a_residual_block_runs_wholly_in_integer_kernels(headroom):
    text = """(float[1,8,8,8] x) => (float[1,8,8,8] y) { a = Conv(x, w) b = Relu(a) c = Conv(b, v)
        d = Add(b, c) e = Relu(d) f = Conv(e, u) g = Add(e, f) h = Relu(g) y = Conv(h, t) }"""
    model = make_model(text, **{name: weights(8, 8, 1, 1) for name in "wvut"})
    samples = np.random.default_rng(5).normal(size=(4, 1, 8, 8, 8)).astype("f")
    code = f"""
import onnxruntime
options = onnxruntime.SessionOptions()
options.optimized_model_filepath = "fused.onnx"
onnxruntime.InferenceSession({quantize(headroom, model, samples, *FOR_CPU)["path"]!r}, options)"""
    in_environment("onnx", "-c", code)
    kinds = [node.op_type for node in onnx.load("fused.onnx").graph.node]
    assert (kinds.count("QLinearConv"), kinds.count("QLinearAdd")) == (3, 2)


@pytest.mark.parametrize(
    ("board", "precision", "formats"),
    [
        ("jetson_agx_orin_64gb", "fp8", "it has fp32, fp16, int8."),
        ("jetson_agx_orin_64gb", "nvfp4", "it has fp32, fp16, int8."),
        ("nvidia_h100_sxm", "nvfp4", "it has fp32, fp16, int8, fp8."),
        ("jetson_nano", "int8", "it has fp32, fp16."),
    ],
)
def test_a_platform_without_the_format_names_those_that_it_has(headroom, board, precision, formats):
    onnx.save(attention(), "m.onnx")
    np.save("x.npy", TOKENS[0])
    flags = ("--optimize=onnx", "--input=x.npy", "--platform", board, "--precision", precision)
    assert formats in headroom.refusal("optimize", "m.onnx", *flags, code=3)
