"""Only an interrupted suite resumes, and only with rows whose inputs are as they were."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.cli import BUILD, DEMO, QUICK, wait_until, write
from support.detections import write_fixed_model
from support.models import write_model

PICTURES = sorted((DEMO / "images/bag").iterdir())
FASHION = {"scenario": str(DEMO / "model.onnx"), "preset": "FashionMNIST"}


def write_suite(*rows):
    return write("suite.yml", json.dumps({"rows": rows}))


@pytest.fixture
def resumed(headroom, server):
    """Interrupts a suite after these rows, and returns which of them it took over."""

    def run(*rows, flags=()):
        server.gate.clear()
        server.requests.clear()
        file = write_suite(*rows, f"{server.url}/last.onnx")
        process = headroom.start("run", file, *QUICK, *flags, "--out", "out", "--json")
        wait_until(lambda: server.requests or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
        assert process.returncode == 130, errors
        measured = json.loads(output)["suite"][:-1]
        assert {row["status"] for row in measured} == {"done"}, errors
        return [row["resumed"] for row in measured]

    return run


def rewrite(path, content):
    """Changes the file as `rsync -t` would, with its time of modification kept."""
    before = os.stat(path)
    write(path, content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_finished_suite_measures_again(headroom, model, resumed):
    for _ in range(2):
        [row] = headroom.quick(write_suite(model.name), "--out", "out")["suite"]
        assert not row["resumed"]
    assert Path("out/rows/models/relu/result.1.json").exists()
    assert resumed(model.name) == [False]
    assert headroom.quick(write_suite(model.name), "--out", "out")["suite"][0]["resumed"]
    assert resumed(model.name) == [False]


def test_only_rows_that_changed_run_again(model, resumed):
    write("other.onnx", model.read_bytes())
    changed = {"scenario": "other.onnx", "set": {"runtime.graph_optimization": "none"}}
    assert resumed(model.name, "other.onnx") == [False, False]
    assert resumed(model.name, "other.onnx") == [True, True]
    assert resumed(model.name, changed) == [True, False]
    write_model("other.onnx", "(float[N,4] x) => (float[N,4] y) { y = Tanh(x) }")
    assert resumed(model.name, changed) == [True, False]
    write("out/rows/models/relu/result.json", "{")
    assert resumed(model.name, changed) == [False, True]
    assert resumed(model.name, changed, flags=("--batch", 2)) == [False, False]


def external_weights():
    text = "(float[1,300] x) => (float[1,300] y) { y = Add(x, w) }"
    model = write_model("m.onnx", text, w=np.ones(300, np.float32))
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="weights")
    return "m.onnx", lambda: rewrite("weights", bytes(1200))


def with_dataset(row, kind, **parameters):
    dataset = {"type": kind, "parameters": parameters}
    return row | {"set": row.get("set", {}) | {"dataset": dataset}}


def picture_of_a_table():
    write("elsewhere/a.png", PICTURES[0].read_bytes())
    write("lists/labels.csv", f"file,label\n{Path('elsewhere/a.png').resolve()},bag\n")
    row = with_dataset(FASHION, "CSVDataset", labels="lists/labels.csv")
    return row, lambda: rewrite("elsewhere/a.png", PICTURES[1].read_bytes())


def linked_class_folder():
    write("elsewhere/a.png", PICTURES[0].read_bytes())
    Path("set").mkdir()
    Path("set/bag").symlink_to("../elsewhere")
    row = with_dataset(FASHION, "ImageFolderDataset", dataset_root="set")
    return row, lambda: shutil.copy(PICTURES[1], "elsewhere/b.png")


def yolo_labels():
    write_fixed_model("finder.onnx", [1, 3, 64, 64], [np.array([[[8, 8, 24, 24, 0.9, 0]]])])
    write("set/images/val/a.png", PICTURES[0].read_bytes())
    write("set/labels/val/a.txt", "0 0.25 0.25 0.25 0.25\n")
    write("set/data.yaml", "val: images/val\nnames: [cat]\n")
    row = {
        "scenario": "finder.onnx",
        "preset": "YOLO26",
        "set": {"model_wrapper.class_names": ["cat"]},
    }
    row = with_dataset(row, "YOLODataset", dataset_root="set/data.yaml")
    return row, lambda: rewrite("set/labels/val/a.txt", "0 0.75 0.25 0.25 0.25\n")


def shapes_beside_the_model():
    write_model("m.onnx", "(float[N,4] x) => (float[N,4] y) { y = Relu(x) }")
    return "m.onnx", lambda: write("m.onnx.json", '{"input": [{"shape": [8, 4]}]}')


def plugin_replaced_in_place():
    source = BUILD / "lib/headroom/onnxruntime.so"
    plugin = write("data/headroom/plugins/onnxruntime.so", source.read_bytes())
    return str(DEMO / "model.onnx"), lambda: rewrite(plugin, source.read_bytes() + b"\0")


def plugin_that_comes_first():
    content = (BUILD / "lib/headroom/onnxruntime.so").read_bytes()
    return str(DEMO / "model.onnx"), lambda: write("data/headroom/plugins/onnxruntime.so", content)


@pytest.mark.parametrize(
    "prepare",
    [
        external_weights,
        picture_of_a_table,
        linked_class_folder,
        yolo_labels,
        shapes_beside_the_model,
        plugin_replaced_in_place,
        plugin_that_comes_first,
    ],
)
def test_a_changed_input_is_noticed(resumed, prepare):
    row, change = prepare()
    assert resumed(row) + resumed(row) == [False, True]
    change()
    assert resumed(row) == [False]


def test_another_interpreter_means_another_result(model, resumed, monkeypatch):
    resumed(model.name)
    monkeypatch.setenv("HEADROOM_PYTHON", "another")
    assert resumed(model.name) == [False]
