"""The FP16 conversion, judged by onnx's reference evaluator, which computes in true FP16."""

import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from support.cli import DEMO
from support.models import make_model

HALF, FLOAT = TensorProto.FLOAT16, TensorProto.FLOAT
RNG = np.random.default_rng(0)
X = RNG.normal(size=(4, 16)).astype("f")
W, V = (RNG.normal(size=(16, 16)).astype("f") / 4 for _ in range(2))
SQUARE = "(float[4,16] x) => (float[4,16] y) "
UNSIMPLIFIED = ("--set", "optimizers.graph_optimization=none")


@pytest.fixture(autouse=True)
def no_python(headroom, monkeypatch):
    monkeypatch.setenv("HEADROOM_PYTHON", "/no/python")


class Converted:
    def __init__(self, headroom, original, *flags, inputs=None, code=0, **saving):
        self.original, self.inputs = original, inputs or {"x": X}
        copy = onnx.ModelProto.FromString(original.SerializeToString())
        onnx.save(copy, "m.onnx", **saving)
        for name, value in self.inputs.items():
            np.save(f"{name}.npy", value)
            flags += ("--input", f"{name}={name}.npy")
        self.record = headroom.record("optimize", "m.onnx", "--precision=fp16", *flags, code=code)
        [self.step] = self.record["optimization"]
        self.notes = " ".join(self.step["notes"])
        self.model = onnx.load(self.step["path"])
        onnx.checker.check_model(self.model, full_check=True)
        for side in ("input", "output"):
            before, after = (
                [(v.name, v.type.tensor_type.elem_type) for v in getattr(model.graph, side)]
                for model in (original, self.model)
            )
            assert after == [
                value for value in before if side == "output" or value[0] in self.inputs
            ]

    def types(self):
        """Maps each node but the casts, in any graph, to the type of its first output."""
        found = {}

        def visit(graph):
            known = {
                v.name: v.type.tensor_type.elem_type for v in [*graph.value_info, *graph.output]
            }
            for node in graph.node:
                if node.op_type != "Cast":
                    found[node.name] = known.get(node.output[0])
                for attribute in node.attribute:
                    if attribute.HasField("g"):
                        visit(attribute.g)

        visit(onnx.shape_inference.infer_shapes(self.model).graph)
        return found

    def in_fp32(self):
        return {name for name, kind in self.types().items() if kind == FLOAT}

    def cast_count(self):
        return sum(node.op_type == "Cast" for node in self.model.graph.node)

    def assert_close(self, tolerance=5e-3, **inputs):
        expected, found = (
            ReferenceEvaluator(model).run(None, self.inputs | inputs)
            for model in (self.original, self.model)
        )
        for a, b in zip(expected, found, strict=True):
            assert (a.dtype, a.shape) == (b.dtype, b.shape)
            a, b = a.astype("d"), b.astype("d")
            assert np.linalg.norm(a - b) <= tolerance * np.linalg.norm(a)


def test_a_trained_network_has_a_cast_at_each_end_and_no_other(headroom):
    model = onnx.load(DEMO / "model.onnx")
    [declared] = model.graph.input
    shape = [size.dim_value or 1 for size in declared.type.tensor_type.shape.dim]
    result = Converted(headroom, model, inputs={declared.name: RNG.random(shape).astype("f")})
    assert (result.cast_count(), result.in_fp32(), result.notes) == (2, set(), "")
    assert FLOAT not in {tensor.data_type for tensor in result.model.graph.initializer}
    assert result.step["precision"] == "float16"
    result.assert_close()


def test_weights_round_as_numpy_rounds_them(headroom):
    weights = (RNG.normal(size=(16, 16)) * 10.0 ** RNG.uniform(-9, 2, (16, 16))).astype("f")
    result = Converted(headroom, make_model(SQUARE + "{ [m] y = MatMul(x, w) }", w=weights))
    [stored] = result.model.graph.initializer
    assert stored.raw_data == weights.astype("e").tobytes()
    noise = np.square(weights.astype("e").astype("d") - weights).sum()
    snr_db = 10 * np.log10(np.square(weights.astype("d")).sum() / noise)
    assert result.step["worst_layers"] == [
        {"name": "m", "type": "MatMul", "snr_db": round(snr_db, 1), "output_snr_db": None}
    ]


# Each has the layers between two products, their constants, and those that must stay in FP32.
HAZARDS = {
    "a product overflows": (
        "[up] b = Mul(a, k) [square] c = Mul(b, b) [root] d = Sqrt(c) z = Div(d, k)",
        {"k": 1000},
        {"square", "root"},
    ),
    "an exponential overflows": (
        "b = Mul(a, k) [exp] c = Exp(b) [add] d = Add(c, one) [log] z = Log(d)",
        {"k": 10, "one": 1},
        {"exp", "add", "log"},
    ),
    "a variance overflows": (
        """b = Mul(a, k) [pow] c = Pow(b, two) [mean] d = ReduceMean<axes=[1]>(c)
        [add] e = Add(d, eps) [root] f = Sqrt(e) z = Div(b, f)""",
        {"k": 1000, "two": 2, "eps": 1e-5},
        {"pow", "mean", "add", "root"},
    ),
    "a normalization squares large values": (
        "b = Mul(a, k) [norm] z = LayerNormalization(b, ones)",
        {"k": 1000, "ones": np.ones(16)},
        {"norm"},
    ),
    "Softplus exponentiates large values": ("b = Mul(a, k) [s] z = Softplus(b)", {"k": 10}, {"s"}),
    "small values are magnified": (
        "b = Mul(a, k) [down] c = Mul(b, k) [up] d = Div(c, k) z = Div(d, k)",
        {"k": 3e-4},
        {"down", "up"},
    ),
    "an epsilon vanishes": (
        "b = Relu(a) [add] c = Add(b, eps) [log] z = Log(c)",
        {"eps": 1e-12},
        {"add", "log"},
    ),
    "a divisor overflows": ("b = Mul(a, k) [div] z = Div(b, n)", {"k": 1e3, "n": 1e5}, {"div"}),
    "a tiny term is only added": ("b = Mul(a, k) c = Mul(b, k) z = Add(a, c)", {"k": 1e-3}, set()),
    "a bound is past the range": ("z = Clip(a, low, high)", {"low": 0, "high": 3e38}, set()),
}


@pytest.mark.parametrize("name", HAZARDS)
def test_what_fp16_cannot_hold_stays_in_fp32_and_is_named(headroom, name):
    layers, constants, kept = HAZARDS[name]
    constants = {key: np.asarray(value, "f") for key, value in constants.items()}
    text = SQUARE + f"{{ a = MatMul(x, w) {layers} y = MatMul(z, v) }}"
    result = Converted(headroom, make_model(text, w=W, v=V, **constants), *UNSIMPLIFIED)
    assert result.in_fp32() == kept
    assert all(layer in result.notes for layer in kept)
    assert result.cast_count() == (4 if kept else 2)
    result.assert_close()


def test_log_softmax_stays_in_fp32(headroom):
    """TensorRT takes the logarithm of a softmax, which is 0 in FP16 for an unlikely class."""
    text = SQUARE + "{ a = MatMul(x, w) [scores] z = LogSoftmax(a) y = MatMul(z, v) }"
    result = Converted(headroom, make_model(text, w=W, v=V), *UNSIMPLIFIED)
    assert result.in_fp32() == {"scores"}


def test_a_variance_is_safe_on_larger_inputs_than_the_samples(headroom):
    text = """{ a = MatMul(x, w) b = Mul(a, a) c = ReduceMean<axes=[1]>(b) d = Sqrt(c)
        e = Div(a, d) y = MatMul(e, v) }"""
    Converted(headroom, make_model(SQUARE + text, w=W, v=V)).assert_close(x=X * 1000)


@pytest.mark.parametrize(
    "masking",
    [
        "m = Cast<to=1>(keep) n = Sub(one, m) o = Mul(n, low) b = Add(a, o)",
        "m = Cast<to=9>(keep) b = Where(m, a, low)",
    ],
)
def test_attention_with_a_mask_is_all_in_fp16(headroom, masking):
    text = f"""(float[4,16] x, int64[4,16] keep) => (float[4,16] y) {{
        a = MatMul(x, w) {masking} p = Softmax(b) y = MatMul(p, v) }}"""
    model = make_model(text, w=W, v=V, one=np.float32(1), low=np.finfo("f").min)
    keep = RNG.integers(0, 2, (4, 16))
    result = Converted(headroom, model, inputs={"x": X, "keep": keep})
    assert result.in_fp32() <= {"Sub_n", "Mul_o"}
    result.assert_close()


@pytest.mark.parametrize("flags", [(), UNSIMPLIFIED])
def test_sizes_that_are_computed_in_floats_stay_exact(headroom, flags):
    text = """(float[1,1,N] x) => (float[1,1,M] y, float[1,1,K] z, float[N] r) {
        a = Conv(x, w)
        s = Shape(a) f = Cast<to=1>(s) g = Mul(f, factors) h = Floor(g) sizes = Cast<to=7>(h)
        y = Resize(a, , , sizes)
        ones = Constant<value_floats=[1.0, 1.0]>() third = Constant<value=float[1] {0.3334}>()
        scales = Concat<axis=0>(ones, third)
        z = Resize(a, , scales)
        two = Constant<value_int=2>() n = Gather(f, two)
        zero = Constant<value_float=0.0>() one = Constant<value_float=1.0>()
        steps = Range(zero, n, one) r = Sin(steps) }"""
    model = make_model(text, w=np.ones((1, 1, 1), "f"), factors=np.array([1, 1, 0.5], "f"))
    inputs = {"x": RNG.normal(size=(1, 1, 4103)).astype("f")}
    result = Converted(headroom, model, *flags, inputs=inputs)
    assert {result.types()[name] for name in ("Conv_a", "Resize_y", "Resize_z")} == {HALF}
    result.assert_close()


def test_boxes_that_are_shifted_by_class_reach_suppression_in_fp32(headroom):
    text = """(float[1,3,4] x) => (int64[N,3] y) { boxes = MatMul(x, w)
        [shift] moved = Add(boxes, offset) y = NonMaxSuppression(moved, scores, most, overlap) }"""
    model = make_model(
        text,
        w=np.eye(4, dtype="f"),
        offset=np.float32(30000),
        scores=np.array([[[0.9, 0.8, 0.7]]], "f"),
        most=np.array([3]),
        overlap=np.array([0.5], "f"),
    )
    boxes = np.array([[[0, 0, 4, 4], [0, 0, 4, 5], [5, 5, 7, 7]]], "f")
    result = Converted(headroom, model, inputs={"x": boxes})
    assert result.in_fp32() == {"shift"}
    result.assert_close(0)


def test_constants_that_nodes_make_are_made_in_fp16(headroom):
    text = """{ a = MatMul(x, w) s = Shape(a) zeros = ConstantOfShape(s)
        twos = ConstantOfShape<value=float[1] {2}>(s) b = Max(a, zeros) c = Mul(b, twos)
        positive = Greater(a, zeros) mask = Cast<to=1>(positive) like = CastLike(positive, a)
        same = Cast<to=1>(c) y = Sum(same, mask, like) }"""
    result = Converted(headroom, make_model(SQUARE + text, w=W), *UNSIMPLIFIED)
    assert (result.in_fp32(), result.cast_count()) == (set(), 2 + 3)
    result.assert_close()


def test_branches_and_loops_are_converted_and_measured(headroom):
    text = """(float[4,16] x, bool first) => (float[4,16] y) {
        a = MatMul(x, w)
        b = If(first) <
            then_branch = one () => (float[4,16] out) { [in_then] t = MatMul(a, v)
                u = Mul(t, k) [square] s = Mul(u, u) [root] r = Sqrt(s) out = Div(r, k) },
            else_branch = two () => (float[4,16] out) { [in_else] t = MatMul(a, w) out = Relu(t) }>
        y = Loop(count, yes, b) <body = again (int64 i, bool go, float[4,16] state) =>
            (bool on, float[4,16] next) { on = Identity(go) [in_loop] t = MatMul(state, v)
                u = Mul(t, k) [square2] s = Mul(u, u) [root2] r = Sqrt(s) next = Div(r, k) }> }"""
    model = make_model(text, w=W, v=V, k=np.float32(1000), count=np.int64(2), yes=np.bool_(True))
    result = Converted(headroom, model, inputs={"x": X, "first": np.array(True)})
    # Each division stands between an FP32 layer and the FP32 output of its graph.
    overflowing = {"square", "root", "Div_out", "square2", "root2", "Div_next"}
    assert result.in_fp32() == {"If_b", "Loop_y"} | overflowing
    result.assert_close()
    result.assert_close(first=np.array(False))


def test_a_plug_in_is_fed_fp32_and_the_layers_before_it_are_measured(headroom):
    text = """{ a = MatMul(x, w) b = Mul(a, k) [square] c = Mul(b, b) [root] d = Sqrt(c) e = Relu(d)
        f = MatMul(e, v) [custom] g = trt.plugins.Custom<size=3>(f) [after] y = MatMul(g, v) }"""
    model = make_model(SQUARE + text, w=W, v=V, k=np.float32(1000))
    model.opset_import.add(domain="trt.plugins", version=1)
    result = Converted(headroom, model)
    assert result.in_fp32() == {"square", "root"}
    nodes = {node.name: node for node in result.model.graph.node}
    assert nodes["custom"] == model.graph.node[6]
    assert nodes["f_to_fp32"].output == nodes["custom"].input
    assert nodes["g_to_fp16"].output[0] == nodes["after"].input[0]
    assert "only some layers" in result.notes


def test_old_and_untidy_files(headroom):
    """Nodes are out of order, weights are inputs and lists of floats, and an output is read on."""
    text = """(float[4,16] x, float[16,16] w) => (float[4,16] y, float[4,16] a) {
        a = MatMul(x, w) a_fp16 = Relu(a) y = Add(a_fp16, a) }"""
    model = make_model(text)
    model.graph.initializer.append(onnx.helper.make_tensor("w", FLOAT, W.shape, W.ravel()))
    model.ir_version, model.opset_import[0].version = 3, 8
    model.metadata_props.add(key="names", value="cat")
    shuffled = onnx.ModelProto.FromString(model.SerializeToString())
    shuffled.graph.node.reverse()
    for flags in ((), UNSIMPLIFIED):
        result = Converted(headroom, shuffled, *flags)
        result.original = model
        assert (result.in_fp32(), result.cast_count()) == (set(), 3)
        assert result.model.metadata_props == model.metadata_props
        result.assert_close()


@pytest.mark.parametrize("flags", [(), UNSIMPLIFIED])
def test_external_weights(headroom, flags):
    model = make_model(SQUARE + "{ a = MatMul(x, w) y = MatMul(a, v) }", w=W, v=V)
    saving = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    result = Converted(headroom, model, *flags, **saving)
    assert [path.name for path in Path(result.step["path"]).parent.iterdir()] == ["model.onnx"]
    result.assert_close()


def test_layers_are_kept_by_name_and_by_rank(headroom):
    text = "{ [first] a = MatMul(x, w) [small] b = MatMul(a, small) [last] y = MatMul(b, v) }"
    model = make_model(SQUARE + text, w=W, small=V * 1e-4, v=V)
    assert Converted(headroom, model).step["worst_layers"][0]["name"] == "small"
    for setting, kept in {"keep_worst=1": {"small"}, "keep_precision=last": {"last"}}.items():
        assert Converted(headroom, model, "--set", f"optimizers.{setting}").in_fp32() == kept
    typo = ("--precision=fp16", "--set", "optimizers.keep_precision=frist")
    assert "nearest is 'first'" in headroom.refusal("optimize", "m.onnx", *typo)


def test_a_model_in_fp16_stays_as_it_is(headroom):
    once = Converted(headroom, make_model(SQUARE + "{ y = MatMul(x, w) }", w=W))
    twice = Converted(headroom, once.model)
    assert twice.model.graph == once.model.graph
    assert "in FP16 already" in twice.notes


@pytest.mark.parametrize("opset", [11, 13, 17, 19])
def test_the_rest_of_a_quantized_model_and_its_scales_become_fp16(headroom, opset):
    halves = "Split<axis=1, num_outputs=2>" if opset >= 18 else "Split<axis=1>"
    largest = "ReduceMax(c, axes)" if opset >= 18 else "ReduceMax<axes=[1]>(c)"
    text = f"""(float[4,16] x) => (float[4,8] y) {{
        q = QuantizeLinear(x, scale, zero) d = DequantizeLinear(q, scale, zero)
        w = DequantizeLinear(levels, scale, zero) a = MatMul(d, w)
        b, c = {halves}(a) m = {largest} y = Sub(b, m) }}"""
    levels = RNG.integers(-127, 128, (16, 16)).astype("b")
    constants = {"scale": np.float32(1 / 32), "zero": np.int8(0), "axes": np.array([1])}
    model = make_model(text, levels=levels, **constants)
    model.opset_import[0].version = opset
    # These lie a quarter of a step under a level, which tells rounding from truncation.
    inputs = {"x": (np.round(X * 32) - 0.25) / 32}
    result = Converted(headroom, model, inputs=inputs)
    assert result.step["precision"] == "int8"
    assert result.record["fidelity"]["relative_error"] < 2e-3
    assert result.types()["MatMul_a"] == result.types()["Sub_y"] == HALF
    if opset >= 13:
        assert (result.in_fp32(), result.cast_count()) == (set(), 2)
        assert result.model.opset_import[0].version == 19


@pytest.mark.parametrize("seed", range(8))
def test_random_graphs_with_values_of_any_size(headroom, seed):
    choose = random.Random(seed)
    lines, constants, sizes = [], {"w": W}, {"x": 1.0}
    for number in range(24):
        a, b = choose.choice(list(sizes)[-3:]), choose.choice(list(sizes))
        size = 10.0 ** choose.randint(-9, 9)
        constants[f"k{number}"] = np.float32(size / sizes[a])
        operation, sizes[f"t{number}"] = choose.choice(
            [
                (f"MatMul({a}, w)", sizes[a]),
                (f"Mul({a}, k{number})", size),
                (f"Add({a}, {b})", max(sizes[a], sizes[b])),
                (f"Max({a}, {b})", max(sizes[a], sizes[b])),
                (f"Identity({a})", sizes[a]),
            ]
        )
        lines.append(f"t{number} = {operation}")
    text = f"(float[4,16] x) => (float[4,16] t23, float[4,16] t12) {{ {' '.join(lines)} }}"
    Converted(headroom, make_model(text, **constants), *UNSIMPLIFIED).assert_close(1e-2)
