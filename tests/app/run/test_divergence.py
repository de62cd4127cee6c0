"""`compare --rerun` shows the error layer by layer, and names the place where two models part."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support.cli import write
from support.models import make_model
from support.quantizing import quantize, weights

BRIEFLY = ("--rerun", "--rounds=2", "--iterations=8", "--warm-up=0", "--device=cpu")
CHAIN = """(float[1,8,8,8] x) => (float[1,8,8,8] y) { [first] a = Conv(x, w) [r1] b = Relu(a)
    [second] c = Conv(b, v) [r2] d = Relu(c) [third] e = Conv(d, u) [r3] f = Relu(e)
    [last] y = Conv(f, t) }"""
KERNELS = {name: weights(8, 8, 1, 1) for name in "wvut"}


def divergence_of(headroom, *arguments):
    return headroom.record("compare", *BRIEFLY, *arguments)["comparisons"][0]["divergence"]


def test_it_names_the_layer_whose_weights_differ(headroom):
    onnx.save(make_model(CHAIN, **KERNELS), "a.onnx")
    changed = KERNELS | {"w": KERNELS["w"] * 1.004, "u": KERNELS["u"] * 1.25}
    onnx.save(make_model(CHAIN, **changed), "b.onnx")
    divergence = divergence_of(headroom, "a.onnx", "b.onnx")
    errors = {layer["name"]: layer["relative_error"] for layer in divergence["layers"]}
    assert errors["second"] == pytest.approx(0.004, rel=0.01)
    assert [errors["third"], errors["last"]] == pytest.approx([0.255] * 2, rel=0.01)
    assert (divergence["first_layer"], divergence["is_in_fusion"]) == ("third", False)
    assert (
        "The two part at third."
        in headroom("compare", *BRIEFLY, "a.onnx", "b.onnx", "--out=o").stdout
    )
    assert "Relative error against A" in Path("o/report.html").read_text()
    assert divergence_of(headroom, "a.onnx", "b.onnx", "--skip-layers") is None


def test_an_overflow_is_found_on_the_one_sample_that_has_it(headroom):
    text = """(float[1,4] x) => (float[1,4] y) { [twice] a = Add(x, x) [square] b = Mul(a, a)
        %s [root] y = Sqrt(c) }"""
    onnx.save(make_model(text % "[same] c = Mul(b, k)", k=np.float32([2])), "a.onnx")
    detour = text % "large = Mul(b, k) c = Div(large, half)"
    onnx.save(make_model(detour, k=np.float32([2e35]), half=np.float32([1e35])), "b.onnx")
    for number, size in enumerate((1, 2, 200, 3)):
        np.save(write(f"samples/{number}.npy", ""), np.full((1, 4), size, "f"))
    divergence = divergence_of(headroom, "a.onnx", "b.onnx", "--calibration=samples")
    assert divergence["output_error"] == 1
    assert divergence["first_layer"] == "same"


@pytest.mark.usefixtures("tools")
def test_a_quantized_layer_is_compared_after_its_folded_relu(headroom):
    samples = np.random.default_rng(0).normal(size=(4, 1, 8, 8, 8)).astype("f")
    path = quantize(headroom, make_model(CHAIN, **KERNELS), samples, "--device=cpu")["path"]
    sound = divergence_of(headroom, "m.onnx", path, "--calibration=samples")
    assert len(sound["layers"]) >= 4
    assert all(1e-4 < layer["relative_error"] < 0.05 for layer in sound["layers"])

    clipped = onnx.load(path)
    [scale] = [one for one in clipped.graph.initializer if one.name == "d_scale"]
    scale.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scale) / 8, scale.name))
    onnx.save(clipped, "clipped.onnx")
    broken = divergence_of(headroom, "m.onnx", "clipped.onnx", "--calibration=samples")
    assert broken["first_layer"] == "r2"


@pytest.mark.usefixtures("tools")
def test_one_model_in_two_runtimes(headroom):
    onnx.save(make_model(CHAIN, **KERNELS), "m.onnx")
    other = write(
        "tvm.yml",
        "model_wrapper: {type: Model, parameters: {model_path: m.onnx}}\n"
        "optimizers: [{type: TVMCompiler}]",
    )
    divergence = divergence_of(headroom, "m.onnx", other)
    assert [layer["name"] for layer in divergence["layers"]][:3] == ["first", "r1", "second"]
    assert max(layer["relative_error"] for layer in divergence["layers"]) < 1e-5
    assert divergence["first_layer"] is None


def test_unrelated_models_and_one_model_twice_have_no_layers_to_compare(headroom):
    onnx.save(make_model(CHAIN, **KERNELS), "a.onnx")
    onnx.save(make_model("(float[1,4] in) => (float[1,4] out) { out = Relu(in) }"), "b.onnx")
    assert divergence_of(headroom, "a.onnx", "b.onnx") is None
    assert divergence_of(headroom, "a.onnx", "a.onnx") is None
