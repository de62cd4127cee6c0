"""A model that is named with no preset is recognized by its own files."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import flows, toy_sam
from support.cli import BUILD, DEMO, QUICK, write
from support.hub_models import FASHION_CLASSES, serve_repository, write_fashion_folder
from support.models import write_model

IMAGES = ("--dataset", DEMO / "images", "--set=inference_loop.inference_limit=40")
SHIRT = min((DEMO / "images/shirt").iterdir())


def preset_of(headroom, model, *flags):
    return headroom.record("check", model, *flags)["scenario"]["model_wrapper"]


def predictions(headroom, model, *flags):
    return headroom.quick(model, *IMAGES, *flags)["quality"]["predictions"]


@pytest.fixture
def expected(headroom):
    return predictions(headroom, DEMO / "model.onnx", "--preset", "FashionMNIST")


@pytest.mark.parametrize("model", ["net", "net/", "net/onnx/model.onnx"])
def test_a_folder_says_its_task_preprocessing_and_labels(headroom, expected, model):
    write_fashion_folder()
    result = headroom("run", model, *IMAGES, *QUICK, "--json")
    assert (
        f"{model} is an image classifier (vit, 10 classes, pictures of 28x28), so the preset is "
        "ImageClassifier." in result.stderr
    )
    quality = json.loads(result.stdout)["quality"]
    assert quality["predictions"] == expected
    assert {one["name"] for one in quality["classes"]} <= set(FASHION_CLASSES)


def test_what_the_user_sets_wins(headroom, expected):
    write_fashion_folder()
    assert predictions(headroom, "net", "--set=model_wrapper.mean=0.9") != expected
    assert headroom.quick("net", "--preset", "Model")["pipeline"] is None


def test_a_repository_runs_again_without_the_network(headroom, expected, server, monkeypatch):
    model = serve_repository(write_fashion_folder(), server, monkeypatch)
    assert predictions(headroom, model) == expected
    server.requests.clear()
    assert predictions(headroom, model) == expected
    assert not server.requests


def test_check_reads_the_configuration_and_not_the_weights(headroom, server, monkeypatch):
    model = serve_repository(write_fashion_folder(), server, monkeypatch)
    assert preset_of(headroom, model, *IMAGES)["type"] == "ImageClassifier"
    assert not any("onnx" in path for path, _ in server.requests)


def test_explain_counts_the_graph_at_the_size_that_run_feeds(headroom, server, monkeypatch):
    graph = "(float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Relu(x) }"
    write("net/config.json", json.dumps({"architectures": ["ViTModel"], "num_channels": 3}))
    write("net/preprocessor_config.json", json.dumps({"size": 48}))
    write_model("net/model.onnx", graph)
    for model in ("net", serve_repository("net", server, monkeypatch)):
        record = headroom.record(
            "explain", model, "--batch", 2, "--platform", "jetson_agx_orin_64gb"
        )
        assert record["model"]["inputs"][0]["shape"] == [2, 3, 48, 48]
        assert (record["name"], len(record["estimates"])) == ("net", 1)


def test_flows_and_the_library_need_no_preset(headroom):
    write_fashion_folder()
    wrapper = {"parameters": {"model_path": "net"}}
    given = subprocess.check_output([BUILD / "bin/run_library", "net", "picture", SHIRT])
    best = json.loads(given)["objects"][0]["class"]
    assert best in FASHION_CLASSES
    dataset = {"type": "ImagesDataset", "parameters": {"dataset_root": str(SHIRT)}}
    nodes = [
        flows.node("DatasetSource", "in", dataset=dataset),
        flows.node("ModelRuntimeRunner", "model", "in", model_wrapper=wrapper),
        flows.lines("model"),
    ]
    assert "net is an image classifier" in headroom("flow", flows.flow(*nodes)).stderr
    assert flows.read_lines()[0]["objects"][0]["class"] == best


def test_a_suite_needs_no_preset(headroom, expected):
    write_fashion_folder()
    top1 = np.mean(np.equal(expected["truth"], expected["predicted"]))
    rows = [{"name": "Mine", "scenario": "net"}]
    write("suite.yml", json.dumps({"groups": [{"name": "All", "rows": rows}]}))
    (row,) = headroom.quick("suite.yml", *IMAGES, "--out", "out")["suite"]
    assert json.loads(Path("out", row["result"]).read_text())["quality"]["top1"] == top1


VISION = {"size": 64}
DINO = {"model_type": "dinov2", "patch_size": 14}


@pytest.mark.parametrize(
    ("config", "processor", "preset", "parameters"),
    [
        (
            {"architecture": "a", "num_classes": 5, "input_size": [3, 8, 8]},
            None,
            "ImageClassifier",
            {},
        ),
        (
            {"architecture": "a", "num_classes": 0, "input_size": [3, 8, 8]},
            None,
            "ImageFeatures",
            {},
        ),
        ({"architectures": ["Dinov2Model"], "num_channels": 3}, VISION, "ImageFeatures", {}),
        (
            {"architectures": ["DetrForObjectDetection"]},
            VISION,
            "DETRDetector",
            {"architecture": "detr:pretrained"},
        ),
        (
            {"architectures": ["DPTForDepthEstimation"]},
            VISION,
            "DepthEstimator",
            {"architecture": None},
        ),
        (
            {"architectures": ["DPTForDepthEstimation"], "backbone_config": DINO},
            VISION,
            "DepthEstimator",
            {"depth_kind": "metric", "architecture": "depth:pretrained"},
        ),
        ({"architectures": ["SegformerForSemanticSegmentation"]}, VISION, "SemanticSegmenter", {}),
        (
            {"architectures": ["MobileViTForSemanticSegmentation"], "model_type": "mobilevit"},
            {"size": 288},
            "SemanticSegmenter",
            {"resize_mode": "stretch"},
        ),
        # A score of these would rest on a guess, or on another model's decoder.
        ({"architectures": ["ViTForImageClassification"]}, None, "Model", {}),
        ({"architectures": ["ConditionalDetrForObjectDetection"]}, VISION, "Model", {}),
        ({"architectures": ["ZoeDepthForDepthEstimation"]}, VISION, "Model", {}),
        (
            {"architectures": ["VideoMAEModel"], "num_channels": 3, "num_frames": 16},
            VISION,
            "Model",
            {},
        ),
    ],
)
def test_each_task_claims_its_own(headroom, config, processor, preset, parameters):
    write("net/config.json", json.dumps(config))
    write("net/model.safetensors", "")
    if processor:
        write("net/preprocessor_config.json", json.dumps(processor))
    result = headroom("check", "net", "--json")
    wrapper = json.loads(result.stdout)["scenario"]["model_wrapper"]
    assert wrapper["type"] == preset
    assert parameters.items() <= wrapper["parameters"].items()
    assert ("so it is only timed" in result.stderr) == (preset == "Model")


def test_a_model_with_a_preset_of_its_own_gets_that_with_its_licence(headroom):
    result = headroom("check", "hf://depth-anything/Depth-Anything-V2-Base-hf")
    assert "DepthAnythingV2Base" in result.stderr and "CC-BY-NC-4.0" in result.stderr


@pytest.mark.parametrize(
    "config", ["[1]", '{"architectures": [3]}', "{", '{"architecture": "a", "num_classes": "x"}']
)
def test_a_damaged_configuration_is_refused(headroom, config):
    write("net/config.json", config)
    assert "net" in headroom.refusal("run", "net")


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("yolo11s-seg.pt", "YOLO"),
        ("yolo26m-cls.onnx", "YOLOClassifier"),
        ("yolo26n-sem.pt", "YOLOSemantic"),
        ("yolo26n-depth.pt", "YOLODepth"),
        ("yolov4.onnx", "Model"),
    ],
)
def test_a_release_of_ultralytics_is_told_by_its_name(headroom, server, name, preset):
    assert preset_of(headroom, f"{server.url}/{name}")["type"] == preset
    assert not server.requests


def test_an_export_of_ultralytics_is_told_by_its_metadata(headroom):
    graph = "(float[1,3,H,W] x) => (float[1,3] y) { y = ReduceMean<axes=[2,3], keepdims=0>(x) }"
    model = onnx.load(write_model("best.onnx", graph))
    names = str({0: "red", 1: "green", 2: "blue"})
    onnx.helper.set_model_props(model, {"task": "classify", "imgsz": "[32, 32]", "names": names})
    onnx.save(model, "best.onnx")
    record = headroom.quick("best.onnx")
    assert record["model"]["inputs"][0]["shape"] == [1, 3, 32, 32]
    assert record["model"]["licence"] == "AGPL-3.0"
    parameters = record["scenario"]["model_wrapper"]["parameters"]
    assert (parameters["class_names"], parameters["normalization"]) == (
        ["red", "green", "blue"],
        "unit",
    )


@pytest.mark.parametrize("command", ["run", "explain", "check", "optimize", "tune"])
def test_a_name_without_the_scheme_gets_a_hint(headroom, command):
    assert "name it hf://timm/resnet18.a1_in1k" in headroom.refusal(
        command, "timm/resnet18.a1_in1k"
    )


@pytest.mark.parametrize(
    ("given", "hint"),
    [
        ("https://huggingface.co/me/net", "hf://me/net"),
        ("https://huggingface.co/me/net/?library=timm", "hf://me/net"),
        ("huggingface.co/me/net/tree/v2", "hf://me/net@v2"),
        ("https://hf.co/me/net/blob/main/onnx/model.onnx", "hf://me/net/onnx/model.onnx"),
        ("hf-hub:me/net", "hf://me/net"),
    ],
)
def test_the_address_of_a_page_gets_a_hint(headroom, given, hint):
    assert headroom.refusal("check", given).endswith(f"name the model as {hint}")


def test_a_missing_file_gets_no_hint(headroom):
    assert "hf://" not in headroom.refusal("run", "models/net.onnx")


def optimize_and_move(headroom, model, *flags):
    """Returns the result, in another folder than it was written to."""
    headroom("optimize", model, "--precision", "fp16", "--out", "out", *flags)
    return Path(shutil.move("out", "board"), "optimized.onnx")


def test_an_optimized_model_runs_by_its_path_alone(headroom, expected, monkeypatch):
    write("names.txt", "\n".join(FASHION_CLASSES))
    folder = write_fashion_folder(labels=False)
    model = optimize_and_move(
        headroom, folder, *IMAGES, "--set=model_wrapper.class_names_file=names.txt"
    )
    shutil.rmtree(folder)
    shutil.rmtree("cache")
    Path("names.txt").unlink()
    monkeypatch.setenv("PATH", "")
    assert predictions(headroom, model) == expected
    assert predictions(headroom, model, "--preset", "ImageClassifier") == expected
    assert predictions(headroom, model, "--set=model_wrapper.normalization=tf") != expected
    names = preset_of(headroom, model, "--set=model_wrapper.class_names=[a,b,c,d,e,f,g,h,i,j]")
    assert names["parameters"]["class_names_file"] is None


@pytest.mark.parametrize("kept", ["[]", "[decoder]"])
def test_an_optimized_model_keeps_its_other_graphs(headroom, kept):
    flows.write_pictures(1)
    toy_sam.write_decoder(False)
    flags = [
        "--preset",
        "SAMBase",
        "--dataset",
        "pictures",
        "--set=model_wrapper.normalization=unit",
    ]
    flags += [
        "--set=model_wrapper.graphs.decoder=decoder.onnx",
        f"--set=optimizers.keep_precision={kept}",
    ]
    model = optimize_and_move(headroom, toy_sam.write_encoder(False), *flags, "--optimize", "onnx")
    Path("decoder.onnx").unlink()
    record = headroom.quick(model, "--dataset", "pictures")
    assert str(model.resolve()) in record["model"]["graphs"]["decoder"]
    assert record["outputs"]["pictures"]


def test_the_task_of_an_earlier_file_is_not_read(headroom):
    model = optimize_and_move(headroom, write_fashion_folder())
    write_model(model, "(float[1,4] x) => (float[1,4] y) { y = Relu(x) }")
    result = headroom("run", model, *QUICK, "--json")
    assert "was written for another file" in result.stderr
    assert json.loads(result.stdout)["pipeline"] is None


def test_a_stored_task_can_neither_run_code_nor_read_other_files(headroom):
    model = optimize_and_move(headroom, write_fashion_folder())
    file = Path(f"{model}.headroom/task.json")
    stored = json.loads(file.read_text())
    write(file.with_name("part.py"), "")
    for parameters, cause in [
        ({"trust_pickle": True}, "may not set 'trust_pickle'"),
        ({"trust_remote_code": True}, "may not set"),
        ({"weights_path": "other.pt"}, "may not set"),
        ({"graphs": {"decoder": ".headroom/part.py"}}, "neither ONNX"),
        ({"class_names_file": str(write("own.txt", "a").resolve())}, "outside"),
        ({"class_names_file": ".headroom/../../own.txt"}, "outside"),
        ({"class_names_file": ".headroom/gone.txt"}, "copy it with the model"),
        ({"class_names_file": 3}, "damaged"),
        ({"crop_fraction": 7}, "crop_fraction"),
    ]:
        file.write_text(json.dumps(stored | {"parameters": parameters}))
        assert cause in headroom.refusal("run", model)
