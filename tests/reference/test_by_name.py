"""Models run from their names alone, against their makers' own pipelines in FP32."""

import csv
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import ROOT, outside_data, write
from support.hub_models import serve_repository

pytestmark = [pytest.mark.reference, pytest.mark.filterwarnings("ignore")]

PHOTOS = sorted((ROOT / "examples/photos").glob("*.jpg"))
ONCE = ("--iterations", 1, "--warm-up", 0, "--skip-original")


@pytest.fixture(autouse=True)
def makers(headroom, tools, monkeypatch):
    # The hub's client reads this variable when it is imported.
    monkeypatch.delenv("HF_ENDPOINT")
    pytest.importorskip("transformers")
    monkeypatch.setenv("HEADROOM_PYTHON_ULTRALYTICS", sys.executable)
    monkeypatch.syspath_prepend(ROOT / "python")
    with pytest.importorskip("torch").no_grad():
        yield


def picture(file):
    return Image.open(file).convert("RGB")


def outputs_for_photos(headroom, model):
    for file in PHOTOS:
        write(f"photos/{file.name}", file.read_bytes())
    record = headroom.record("run", model, "--dataset", "photos", "--predictions", "ours", *ONCE)
    return record, [np.load(f"ours/{file.name}.npy") for file in PHOTOS]


def timm_classifier(name):
    import timm

    network = timm.create_model(name.removeprefix("timm/"), pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    return lambda file: network(transform(picture(file))[None]).argmax().item()


def transformers_classifier(name):
    import transformers

    classify = transformers.pipeline("image-classification", name, device="cpu", top_k=1)
    # Two of ImageNet's classes are called "crane", so the pipeline's names would not do.
    classify.model.config.id2label = dict(enumerate(range(1000)))
    return lambda file: classify(str(file))[0]["label"]


@pytest.mark.long
@pytest.mark.parametrize(
    "name",
    [
        "timm/resnet18.a1_in1k",
        "timm/resnet50.a1_in1k",
        "microsoft/resnet-50",
        "google/vit-base-patch16-224",
    ],
)
def test_a_classifier_agrees_and_names_its_classes(headroom, name):
    photos = outside_data("imagenet-ccby-200")
    quality = headroom.record("run", f"hf://{name}", "--dataset", photos, *ONCE)["quality"]
    ours = dict(zip(*(quality["predictions"][key] for key in ("sample", "predicted")), strict=True))
    classify = (timm_classifier if name.startswith("timm/") else transformers_classifier)(name)
    with (photos / "labels.csv").open() as labels:
        files = [row["file"] for row in csv.DictReader(labels)]
    agreeing = sum(ours[file] == classify(photos / file) for file in files)
    print(f"{name}: {agreeing} of {len(files)} agree; top-1 {quality['top1']}")
    assert len(files) == 200 and agreeing >= 198
    assert not any(one["name"].isdigit() for one in quality["classes"])


def test_a_second_run_needs_neither_the_network_nor_python(headroom, server, monkeypatch):
    import timm

    network = timm.create_model("test_resnet")
    timm.models._hub.save_for_hf(network, "net", safe_serialization=True)
    model = serve_repository("net", server, monkeypatch)
    write("photos/0/a.jpg", PHOTOS[0].read_bytes())
    flags = ("--iterations", 1, "--dataset", "photos")
    names = headroom.record("run", model, *flags)["scenario"]["model_wrapper"]["parameters"][
        "class_names"
    ]
    assert names[0] == "n01440764 tench, Tinca tinca"
    server.requests.clear()
    # Any interpreter would now fail as it starts.
    for script in Path("cache/adapters").glob("*/__main__.py"):
        script.write_text("raise SystemExit(1)")
    assert headroom.record("run", model, *flags)["fidelity"]["cosine"] > 0.9999
    assert headroom.record("explain", model)["work"]
    assert not server.requests


def test_features_agree(headroom):
    import transformers

    name = "facebook/dinov2-small"
    extract = transformers.pipeline("image-feature-extraction", name, device="cpu")
    cosines = []
    for file, ours in zip(PHOTOS, outputs_for_photos(headroom, f"hf://{name}")[1], strict=True):
        theirs = np.ravel(extract(str(file)))
        cosines.append(theirs @ ours.ravel() / np.linalg.norm(theirs) / np.linalg.norm(ours))
    print(f"{name}: least cosine {min(cosines):.7f}")
    assert min(cosines) >= 0.9999


@pytest.mark.long
def test_detr_finds_the_same_objects_in_a_folder_of_its_own(headroom):
    import huggingface_hub
    import transformers

    name = "facebook/detr-resnet-50"
    folder = huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "*.safetensors"])
    truth = ROOT / "examples/photos/instances.json"
    record = headroom.record("run", folder, "--dataset", truth, "--predictions", "ours.json", *ONCE)
    assert record["scenario"]["model_wrapper"]["type"] == "DETRDetector"
    ours = json.loads(Path("ours.json").read_text())
    detect = transformers.pipeline("object-detection", name, device="cpu")
    count = 0
    for image in json.loads(truth.read_text())["images"]:
        own = [one for one in ours if one["image_id"] == image["id"]]
        for found in detect(str(truth.with_name(image["file_name"])), threshold=0.9):
            if found["label"] not in {
                one["name"] for one in json.loads(truth.read_text())["categories"]
            }:
                continue
            left, top, right, bottom = found["box"].values()
            box = [left, top, right - left, bottom - top]
            best = min(own, key=lambda one, box=box: np.abs(np.subtract(one["bbox"], box)).max())
            # The pipeline cuts its boxes to whole pixels.
            assert best["bbox"] == pytest.approx(box, abs=1.1)
            assert best["score"] == pytest.approx(found["score"], abs=0.002)
            count += 1
    print(f"{name}: {count} objects agree; AP {record['quality']['ap']:.4f}")
    assert count >= 4


def save_depth_model(variant):
    import transformers
    from families.depth import with_random_weights

    sys.path.insert(0, str(ROOT / "tests/tasks/depth"))
    from reference_depth import processor_for

    if variant != "dpt":
        return with_random_weights(variant, stand_in=True), processor_for(variant)
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 32, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    config = transformers.DPTConfig(
        image_size=96, backbone_out_indices=[0, 1, 2, 3], initializer_range=0.2, **sizes
    )
    model = transformers.DPTForDepthEstimation(config)
    model.head.head[-2].weight.abs_()
    return model, transformers.DPTImageProcessor(size={"height": 96, "width": 96})


@pytest.mark.parametrize("variant", ["anything-small", "dinov2-small", "dpt"])
def test_depth_agrees_on_random_weights(headroom, variant):
    pytest.importorskip("torch").manual_seed(0)
    model, processor = save_depth_model(variant)
    model.eval().save_pretrained("net")
    processor.save_pretrained("net")
    errors = []
    for file, ours in zip(PHOTOS, outputs_for_photos(headroom, "net")[1], strict=True):
        outputs = model(**processor(picture(file), return_tensors="pt"))
        theirs = processor.post_process_depth_estimation(outputs, [ours.shape])[0][
            "predicted_depth"
        ]
        errors.append(np.linalg.norm(ours - theirs.numpy()) / np.linalg.norm(theirs))
    print(f"{variant}: largest relative error {max(errors):.2g}")
    assert max(errors) < 0.005


def test_segformer_agrees_on_random_weights_and_so_does_its_score(headroom):
    import torch
    import transformers
    from ultralytics.utils.metrics import SemanticMetrics

    torch.manual_seed(0)
    names = dict(enumerate("abcdefgh"))
    config = transformers.SegformerConfig(
        depths=[1] * 4,
        hidden_sizes=[8, 16, 20, 32],
        decoder_hidden_size=32,
        id2label=names,
        initializer_range=0.2,
    )
    model = transformers.SegformerForSemanticSegmentation(config).eval()
    # Headroom resizes as Pillow does. torchvision is a level off, which random weights magnify.
    processor = transformers.SegformerImageProcessorPil(
        size={"height": 192, "width": 256}, do_reduce_labels=True
    )
    model.save_pretrained("net")
    processor.save_pretrained("net")
    Path("set/masks").mkdir(parents=True)
    theirs, truths = [], []
    for file in PHOTOS:
        outputs = model(**processor(picture(file), return_tensors="pt"))
        size = picture(file).size[::-1]
        theirs.append(processor.post_process_semantic_segmentation(outputs, [size])[0].numpy())
        truth = np.roll(theirs[-1], 2, 1).astype(np.uint8) + 1
        truth[:40] = 0
        write(f"set/images/{file.name}", file.read_bytes())
        Image.fromarray(truth).save(f"set/masks/{file.stem}.png")
        truths.append(torch.from_numpy(processor.reduce_label(truth)))
    quality = headroom.record("run", "net", "--dataset", "set", "--predictions", "ours", *ONCE)[
        "quality"
    ]
    ours = [np.load(f"ours/{file.name}.npy") for file in PHOTOS]
    agreement = min(np.mean(a == b) for a, b in zip(ours, theirs, strict=True))
    metrics = SemanticMetrics(names)
    for found, truth in zip(ours, truths, strict=True):
        metrics.update_stats(torch.from_numpy(found)[None].long(), truth[None].long())
    metrics.process()
    print(f"SegFormer: {agreement:.5f} of the pixels agree; mIoU {quality['mean_iou']}")
    assert len(quality["classes"]) > 3 and agreement > 0.995
    assert quality["mean_iou"] == pytest.approx(metrics.miou, abs=1e-6)
    assert quality["pixel_accuracy"] == pytest.approx(metrics.pixel_accuracy, abs=1e-6)


def save_checkpoint(variant, names):
    import torch
    from adapters import ultralytics_to_onnx

    tasks = ultralytics_to_onnx.import_tasks(Path.cwd(), trusted=True)
    from ultralytics import YOLO

    if variant.endswith("-obb"):
        network = tasks.OBBModel(f"{variant}.yaml", nc=len(names), verbose=False)
    else:
        network = ultralytics_to_onnx.random_network(tasks, variant, True, len(names))
    network.names = dict(enumerate(names))
    torch.save({"model": network.half(), "train_args": {"imgsz": 256}}, "best.pt")
    model = YOLO("best.pt")
    return model, [model.predict(picture(file), verbose=False, rect=False)[0] for file in PHOTOS]


def test_a_classifier_of_ultralytics_agrees(headroom):
    names = ["ant", "bee", "cat"]
    results = save_checkpoint("yolo11n-cls", names)[1]
    write(
        "labels.csv",
        "file,label\n"
        + "".join(
            f"{file},{names[one.probs.top1 - 1]}\n"
            for file, one in zip(PHOTOS, results, strict=True)
        ),
    )
    quality = headroom.record("run", "best.pt", "--dataset", "labels.csv", *ONCE)["quality"]
    assert quality["predictions"]["predicted"] == [one.probs.top1 for one in results]
    ours = sorted(one["predicted_score"] for one in quality["worst"])
    assert ours == pytest.approx(sorted(one.probs.top1conf.item() for one in results), abs=1e-3)


@pytest.mark.parametrize(("names", "suffix"), [("abcde", "pt"), ("a", "pt"), ("abcde", "onnx")])
def test_a_semantic_model_of_ultralytics_agrees(headroom, names, suffix):
    model, results = save_checkpoint("yolo26n-sem", names)
    if suffix == "onnx":
        exported = type(model)(model.export(format="onnx", simplify=False, device="cpu"))
        results = [exported.predict(picture(file), verbose=False)[0] for file in PHOTOS]
    ours = outputs_for_photos(headroom, f"best.{suffix}")[1]
    theirs = [one.semantic_mask.data.numpy() for one in results]
    agreement = min(np.mean(a == b) for a, b in zip(ours, theirs, strict=True))
    print(f"best.{suffix}: {agreement:.5f} of the pixels agree")
    assert agreement > 0.995 and len(np.unique(theirs[0])) > 1


def test_a_depth_model_of_ultralytics_agrees(headroom):
    results = save_checkpoint("yolo26n-depth", ["depth"])[1]
    for ours, result in zip(outputs_for_photos(headroom, "best.pt")[1], results, strict=True):
        theirs = result.depth.data.numpy()
        assert np.linalg.norm(ours - theirs) < 0.005 * np.linalg.norm(theirs - theirs.mean())


def test_oriented_boxes_are_only_timed(headroom):
    save_checkpoint("yolo11n-obb", ["ship"])
    result = headroom("run", "best.pt", *ONCE, "--json")
    assert "so it is only timed" in result.stderr
    assert json.loads(result.stdout)["model"]["inputs"][0]["shape"] == [1, 3, 256, 256]


OWN_CODE = """
import pathlib, torch, transformers
pathlib.Path({mark!r}).touch()

class OwnConfig(transformers.PretrainedConfig):
    model_type = "own"

class OwnForImageClassification(transformers.PreTrainedModel):
    config_class, main_input_name = OwnConfig, "pixel_values"

    def __init__(self, config):
        super().__init__(config)
        self.head = torch.nn.Linear(3, 2)
        self.post_init()

    def forward(self, pixel_values):
        return self.head(pixel_values.mean((2, 3)))
"""


def test_a_repositorys_code_runs_only_if_the_user_allows_it(headroom, server, monkeypatch):
    import torch
    from safetensors.torch import save_file

    monkeypatch.setenv("HF_MODULES_CACHE", str(Path("modules").resolve()))
    mark = Path("ran").resolve()
    classes = {
        "AutoConfig": "own.OwnConfig",
        "AutoModelForImageClassification": "own.OwnForImageClassification",
    }
    config = {
        "architectures": ["OwnForImageClassification"],
        "model_type": "own",
        "auto_map": classes,
    }
    write("net/config.json", json.dumps(config))
    write("net/preprocessor_config.json", json.dumps({"size": 16}))
    write("net/own.py", OWN_CODE.format(mark=str(mark)))
    save_file(
        {"head.weight": torch.eye(2, 3), "head.bias": torch.zeros(2)}, "net/model.safetensors"
    )
    model = serve_repository("net", server, monkeypatch)
    for name in ("net", model):
        assert "trust_remote_code=true" in headroom("run", name, code=2).stderr
    assert not mark.exists()
    record = headroom.record("run", model, *ONCE, "--set=model_wrapper.trust_remote_code=true")
    assert mark.exists() and record["scenario"]["model_wrapper"]["type"] == "ImageClassifier"


class Toucher:
    def __reduce__(self):
        return open, (str(Path("ran").resolve()), "w")


@pytest.mark.parametrize(
    "config",
    [
        {
            "architecture": "test_resnet",
            "num_classes": 2,
            "pretrained_cfg": {"input_size": [3, 32, 32]},
        },
        {"architectures": ["ResNetModel"], "model_type": "resnet"},
    ],
)
def test_pickled_weights_run_no_code(headroom, config):
    write("net/config.json", json.dumps(config))
    write("net/pytorch_model.bin", pickle.dumps(Toucher(), protocol=2))
    assert "pickle" in headroom("run", "net", code=2).stderr
    assert not Path("ran").exists()


def test_an_unknown_class_and_missing_weights_are_named(headroom):
    import transformers

    transformers.ResNetModel(
        transformers.ResNetConfig(depths=[1], hidden_sizes=[8])
    ).save_pretrained("net")
    config = json.loads(Path("net/config.json").read_text())
    for name, code, cause in [
        (
            "ResNetForImageClassification",
            2,
            "lacks ResNetForImageClassification's weight classifier",
        ),
        ("NewForEverything", 3, "has no NewForEverything"),
    ]:
        write("net/config.json", json.dumps(config | {"architectures": [name]}))
        assert cause in headroom("run", "net", code=code).stderr
