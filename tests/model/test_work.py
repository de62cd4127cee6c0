import numpy as np
import onnx
import pytest
from support.ceilings import store_cpu_ceiling
from support.cli import DEMO, write
from support.graphs import GRAPHS, graph, zeros
from support.logs import ORIN, SAMPLES, sample
from support.models import write_model

BIG = "(float[N,4096] x) => (float[N,4096] y) { y = MatMul(x, w) }"


def saved(model):
    onnx.save(model, "model.onnx")
    return "model.onnx"


def big_model():
    return write_model("big.onnx", BIG, w=zeros(4096, 4096))


@pytest.mark.parametrize("name", GRAPHS)
def test_shapes_are_those_that_onnx_runtime_gives(headroom, name):
    ran = headroom.quick(saved(GRAPHS[name]), "--batch", 3)
    assert ran["work"]["counted_share"] == 1
    # One more layer, of an operation for each element, shows the size that the count arrived at.
    longer = onnx.ModelProto()
    longer.CopyFrom(GRAPHS[name])
    longer.graph.node.append(onnx.helper.make_node("Relu", ["y"], ["z"]))
    longer.graph.output[0].name = "z"
    counted = headroom.record("explain", saved(longer), *ORIN, "--batch", 3)["work"]
    size = np.prod(ran["model"]["outputs"][0]["shape"])
    assert counted["operations"] - ran["work"]["operations"] == size


@pytest.mark.parametrize(
    ("name", "each"),
    [
        ("convolutions", 6 * 7 * 7 * 4 * 9 + 6 * 4 * 4 * 9 + 6 * 4 * 4 * 5 * 8),
        ("products", 3 * 8 * 16 + 2 * 3 * 3 * 16 + 48 * 5),
        ("tokens", 6 * 12 * (8 + 3)),
        ("slices", 0),
    ],
)
def test_multiply_adds(headroom, name, each):
    work = headroom.record("explain", saved(GRAPHS[name]), *ORIN, "--batch", 2)["work"]
    assert work["multiply_adds"] == 2 * each


def test_what_is_constant_or_unused_is_not_counted(headroom):
    body = "folded = MatMul(w, w)  unused = MatMul(x, w)  y = MatMul(x, folded)"
    model = saved(graph("float[1,8] x", body, w=zeros(8, 8)))
    assert headroom.record("explain", model, *ORIN)["work"]["multiply_adds"] == 64


def test_the_count_says_what_it_does_not_cover(headroom):
    body = "a = MatMul(x, w)  n = NonZero(a)  f = Cast<to=1>(n)  y = Relu(f)"
    model = saved(graph("float[1,8] x", body, w=zeros(8, 8)))
    work = headroom.record("explain", model, *ORIN)["work"]
    assert (work["counted_share"], work["uncounted_types"]) == (0.25, ["NonZero"])
    assert "covers 25% of the 4 nodes, so it is too low" in headroom("explain", model).stdout


def test_the_bound_follows_the_batch_and_the_precision(headroom):
    flags = (big_model(), *ORIN, "--precision", "fp16,int8")
    half, byte = headroom.record("explain", *flags)["estimates"]
    moved = 2 * (4096 * 4096 + 2 * 4096) - 8.4e6
    assert (half["limit"], half["least_ms"]) == ("memory", pytest.approx(moved / 204.8e6))
    assert byte["least_ms"] < half["least_ms"] / 2

    half, byte = headroom.record("explain", *flags, "--batch", 2000)["estimates"]
    peak = 16 * 1300.5e6 * 2048
    assert half["limit"] == "compute"
    assert half["least_ms"] == pytest.approx(1e3 * 2 * 2000 * 4096**2 / peak, rel=1e-3)
    assert byte["least_ms"] == pytest.approx(half["least_ms"] / 2)
    assert half["least_ms"] < half["likely_ms"][0] < half["likely_ms"][1]


def test_a_quantized_graph_is_counted_in_its_own_precision(headroom):
    model = saved(GRAPHS["quantized"])
    flags = ("--platform", "jetson_agx_orin_64gb", "jetson_nano")
    orin, nano = headroom.record("explain", model, *flags)["estimates"]
    assert (orin["precision"], nano["precision"]) == ("int8", "fp16")
    assert "has no int8" in nano["note"]


def test_one_table_across_boards_and_modes(headroom):
    flags = ("--platform", "jetson_agx_orin_64gb,jetson_thor_devkit", "--mode", "MAXN,30W,90W")
    rows = headroom.record("explain", big_model(), *flags, "--batch", 2000)["estimates"]
    assert [row["mode"] for row in rows] == ["MAXN", "MODE_30W", "MAXN", "90W"]
    assert rows[2]["least_ms"] < rows[0]["least_ms"] < rows[1]["least_ms"]
    assert (rows[3]["least_ms"], rows[3]["fits"]) == (None, True)
    assert "This is an estimate" in headroom("explain", "big.onnx", *flags).stdout


def test_whether_it_fits_needs_no_weights(headroom):
    model = graph("float[1,40000] x", "y = MatMul(x, w)")
    weight = model.graph.initializer.add(name="w", dims=[40000, 40000], data_type=1)
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="absent.bin")
    write("model.onnx", model.SerializeToString())
    flags = ("--platform", "jetson_orin_nano_8gb", "--precision", "fp32,fp16")
    rows = headroom.record("explain", "model.onnx", *flags)["estimates"]
    assert [row["fits"] for row in rows] == [False, True]


def test_a_logs_time_is_placed_under_the_peak(headroom):
    record = headroom.record("explain", write("log", sample("trtexec.log")), big_model(), *ORIN)
    line = record["roofline"]
    assert (record["work"]["batch"], line["precision"], line["measured_ms"]) == (2, "fp16", 4.005)
    assert line["headroom"] == pytest.approx(4.005 / line["least_ms"])


def test_an_engine_of_unknown_precision_is_not_guessed(headroom):
    text = sample("trtexec.log", "--onnx=net.onnx --fp16", "--loadEngine=net.engine")
    files = (write("log", text), big_model())
    assert "add --precision" in headroom.refusal("explain", *files, *ORIN)
    assert headroom.record("explain", *files, *ORIN, "--precision", "int8")["roofline"]


@pytest.mark.unsanitized
def test_a_run_is_placed_under_the_measured_ceiling(headroom):
    assert headroom.quick(DEMO / "model.onnx")["roofline"] is None
    store_cpu_ceiling(headroom, tops := 0.2)
    record = headroom.quick(DEMO / "model.onnx", "--profile", "--out", "out")
    line = record["roofline"]
    assert (line["ceiling"], line["tops"], line["limit"]) == ("measured", tops, "compute")
    assert line["least_ms"] == pytest.approx(2 * record["work"]["multiply_adds"] / tops / 1e9)
    assert all(layer["measured_ms"] for layer in line["layers"] if layer["type"] == "Conv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--precision", "fp7"), "unknown precision"),
        (("--platform", "jetson_nanu"), "nearest is 'jetson_nano'"),
        ((*ORIN, "--mode", "1W"), "has no power mode"),
        (("--mode", "1W"), "none of these platforms"),
        (("big.onnx", SAMPLES / "trtexec.log"), "one model at a time"),
    ],
)
def test_refusals(headroom, flags, message):
    assert message in headroom.refusal("explain", big_model(), *flags)


def test_attention_counts_both_of_its_products(headroom):
    model = graph("float[1,2,8,4] x", "y = Attention(x, x, x)")
    model.opset_import[0].version = 23
    work = headroom.record("explain", write("m.onnx", model.SerializeToString()), *ORIN)["work"]
    assert (work["multiply_adds"], work["counted_share"]) == (2 * (2 * 8 * 8 * 4), 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(string[2] x) => (string[2] y) { y = Identity(x) }", "a tensor of strings"),
        ("(float8e4m3fn[2] x) => (float[2] y) { y = Cast<to=1>(x) }", "float8_e4m3fn"),
        ("(seq(float[2]) x) => (int64 y) { y = SequenceLength(x) }", "a sequence"),
        ("(float[2] x) => (float[2] y) { y = TRT.EfficientNMS_TRT(x) }", "--optimize tensorrt"),
    ],
)
def test_what_cannot_be_fed_or_run_is_named(headroom, text, message):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 19, "TRT": 1]> g ' + text)
    assert message in headroom.refusal("run", saved(model))
