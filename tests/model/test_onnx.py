import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.cli import DEMO, write
from support.models import make_model, write_model

PRODUCT = "(float[1,4] x) => (float[1,4] y) { y = MatMul(x, w) }"
EXTERNAL = {"save_as_external_data": True, "size_threshold": 0}


def external_model(location="weights.bin"):
    Path("models").mkdir(exist_ok=True)
    model = make_model(PRODUCT, w=np.eye(4, dtype=np.float32))
    onnx.save(model, "models/m.onnx", location="weights.bin", **EXTERNAL)
    model.graph.initializer[0].external_data[0].value = location
    return write("models/m.onnx", model.SerializeToString())


def test_counts_match_the_onnx_package(headroom):
    graph = onnx.load(DEMO / "model.onnx").graph
    info = headroom.quick(DEMO / "model.onnx")["model"]
    assert info["node_count"] == len(graph.node)
    assert info["parameter_count"] == sum(np.prod(tensor.dims) for tensor in graph.initializer)
    assert info["inputs"] == [{"name": "image", "type": "float32", "shape": [1, 1, 28, 28]}]


def test_weights_listed_as_inputs_are_not_fed(headroom):
    text = "(double[1,4] x, double[4,4] w) => (double[1,4] y) { y = MatMul(x, w) }"
    record = headroom.quick(write_model("m.onnx", text, w=np.eye(4)))
    assert [entry["name"] for entry in record["model"]["inputs"]] == ["x"]
    assert record["runtime"]["precision"] == "float64"


def test_every_truncation_is_refused(headroom):
    data = make_model(PRODUCT, w=np.eye(4, dtype=np.float32)).SerializeToString()
    for size in [*range(0, len(data), 7), *range(len(data) - 8, len(data))]:
        assert "cut.onnx" in headroom.refusal("check", write("cut.onnx", data[:size]))


def test_damaged_models_never_crash_the_reader(headroom):
    data = (DEMO / "model.onnx").read_bytes()
    random = np.random.default_rng(0)
    codes = set()
    for _ in range(40):
        damaged = bytearray(data)
        for at in [*random.integers(0, 2000, 2), *random.integers(-150, 0, 2)]:
            damaged[at] = random.integers(256)
        process = headroom.start("check", write("m.onnx", bytes(damaged)))
        process.communicate()
        codes.add(process.returncode)
    assert codes == {0, 2}


@pytest.mark.parametrize(
    ("content", "message"),
    [("version https://git-lfs.github.com/spec/v1", "git lfs pull"), ("<html>", "web page")],
)
def test_what_comes_in_a_models_place(headroom, content, message):
    assert message in headroom.refusal("run", write("m.onnx", content))


def test_a_graph_that_onnx_runtime_rejects_is_bad_input(headroom):
    model = write_model("m.onnx", PRODUCT, w=np.eye(3, dtype=np.float32))
    assert "MatMul" in headroom.refusal("run", model)


def test_external_data_is_hashed_and_must_be_whole(headroom):
    model = external_model()
    assert list(headroom.quick(model)["model"]["external_data_sha256"]) == ["weights.bin"]
    os.truncate("models/weights.bin", 10)
    assert "10 of 64 bytes" in headroom.refusal("run", model)
    os.remove("models/weights.bin")
    assert "weights.bin, which is missing" in headroom.refusal("run", model)


@pytest.mark.parametrize("location", ["../outside.bin", "a/../../outside.bin", "absolute", "link"])
def test_external_data_cannot_leave_the_folder(headroom, location):
    outside = write("outside.bin", bytes(64)).absolute()
    model = external_model(str(outside) if location == "absolute" else location)
    Path("models/link").symlink_to(outside)
    assert "outside" in headroom.refusal("run", model).replace("outside.bin", "")


def test_external_data_hidden_in_a_branch_is_checked_too(headroom):
    model = make_model("""(bool c) => (float y) { y = If(c) <
        then_branch = a () => (float t) { t = Constant<value = float {1}>() },
        else_branch = b () => (float e) { e = Constant<value = float {2}>() }> }""")
    hidden = model.graph.node[0].attribute[0].g.node[0].attribute[0].t
    hidden.external_data.add(key="location", value="../outside.bin")
    assert "outside its folder" in headroom.refusal(
        "run", write("m.onnx", model.SerializeToString())
    )
