"""Every task gives the same outputs and metrics in `run`, in a flow and in the library."""

import base64
import io
import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import pytest
import yaml
from PIL import Image
from support import flows, texts, toy_sam, toy_speech, toy_voice
from support.cli import BUILD, DEMO, QUICK, ROOT, runs_per_batch, write
from support.datasets import save
from support.detections import mask_of, write_annotations, write_fixed_model
from support.gguf import VOCABULARY, write_bigram
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

PETS = {"class_names": ["cat", "dog"]}
DRAW_THRESHOLD = 0.3
SPAN = ("start", "end", "text")
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    preset: str
    model: Path
    dataset: dict
    inputs: list
    wrapper: dict = field(default_factory=dict)
    # A model that is prompted by annotations gives other outputs without them, as in the library.
    plain_dataset: dict | None = None


def block(kind, **parameters):
    return {"type": kind, "parameters": {key: str(value) for key, value in parameters.items()}}


def on_pictures(preset, model, names=("cat", "dog"), **wrapper):
    """The flows' pictures, each with one marked object around its red dot."""
    files = sorted(Path(flows.write_pictures(3)).resolve().iterdir())
    marks = []
    for number in range(3):
        x, y = flows.dot_of(number)
        left, top, right, bottom = x - 20, y - 16, x + 30, y + 20
        mark = {"image_id": number + 1, "category_id": 1, "bbox": [left, top, 50, 36]}
        mark["segmentation"] = [[left, top, right, top, right, bottom, left, bottom]]
        marks.append(mark | ({"keypoints": [x, y, 2] * 17} if names == ("person",) else {}))
    write_annotations(".", files, names, marks)
    marked = block("COCODataset", annotations="truth.json", dataset_root="pictures")
    plain = block("ImagesDataset", dataset_root="pictures")
    return Case(preset, Path(model), marked, files, wrapper, plain)


def fixed(preset, outputs, side=64, names=("cat", "dog"), **wrapper):
    model = write_fixed_model("fixed.onnx", [1, 3, side, side], outputs)
    return on_pictures(preset, model, names, **wrapper)


def classification():
    files = [min(folder.iterdir()) for folder in sorted((DEMO / "images").iterdir())]
    table = write("labels.csv", "file,label\n" + "".join(f"{f},{f.parent.name}\n" for f in files))
    return Case("FashionMNIST", DEMO / "model.onnx", block("CSVDataset", labels=table), files)


def text_classification():
    dataset = block("LabelledTextDataset", dataset_root=texts.write_reviews(count=10))
    inputs = [text for text, _ in texts.reviews(10)]
    return Case("TextClassifier", texts.write_text_model(), dataset, inputs)


def tagging():
    dataset = block("TaggedTextDataset", dataset_root=texts.write_conll())
    return Case("TextTagger", texts.write_tagger(), dataset, texts.SENTENCES)


def embedding():
    dataset = block("LabelledTextDataset", dataset_root=texts.write_pairs())
    inputs = [first for first, *_ in texts.PAIRS]
    return Case("TextEmbedder", texts.write_embedder("Normalize"), dataset, inputs)


def depth():
    """Its map is a quarter of the picture's size, so the way of resizing it shows in the score."""
    Path("scenes/depth").mkdir(parents=True)
    for number in range(3):
        pixels = RANDOM.integers(0, 256, (32, 32, 3), np.uint8)
        save(Path(f"scenes/images/{number}.png"), pixels)
        np.save(f"scenes/depth/{number}.npy", np.float32(pixels[..., 0] / 255 + 1))
    graph = "(float[1,3,32,32] x) => (float[1,1,8,8] y) { y = Conv<strides=[4,4]>(x, mix, bias) }"
    mix = np.float32([1, 0, 0]).reshape(1, 3, 1, 1)
    model = write_model("depth.onnx", graph, mix=mix, bias=np.float32([1]))
    wrapper = {"normalization": "unit", "depth_kind": "metric", "max_depth": 1.9}
    files = sorted(Path("scenes/images").iterdir())
    return Case(
        "DepthEstimator", model, block("DepthDataset", dataset_root="scenes"), files, wrapper
    )


def semantic_segmentation():
    for number in range(3):
        pixels = RANDOM.integers(0, 256, (32, 32, 3), np.uint8)
        save(Path(f"streets/images/{number}.png"), pixels)
        save(Path(f"streets/masks/{number}.png"), np.uint8(pixels.argmax(2)))
    graph = "(float[1,3,32,32] x) => (float[1,3,8,8] y) { y = Conv<strides=[4,4]>(x, mix) }"
    model = write_model("regions.onnx", graph, mix=np.eye(3, dtype=np.float32)[..., None, None])
    files = sorted(Path("streets/images").iterdir())
    return Case(
        "SemanticSegmenter", model, block("SegmentationDataset", dataset_root="streets"), files
    )


def features():
    graph = "(float[1,3,28,28] x) => (float[1,3,784] y) { y = Reshape(x, rows) }"
    model = write_model("features.onnx", graph, rows=np.array([1, 3, 784]))
    return on_pictures("DINOv2Features", model, input_size=[28])


def yolo():
    """Only the makers' evaluation keeps the faint box, which is the one that is right."""
    rows = np.array([[[50, 20, 60, 30, 0.9, 1], [5, 18, 30, 36, 0.1, 0]]])
    return fixed("YOLO26", [rows], **PETS)


def yolact():
    priors = np.array([[0.27, 0.35, 0.4, 0.55], [0.8, 0.5, 0.2, 0.2], [0.5, 0.5, 0.1, 0.1]])
    scores = np.array([[[0.05, 0.9, 0.05], [0.3, 0.1, 0.6], [1, 0, 0]]])
    outputs = [
        np.zeros((1, 3, 4)),
        scores,
        np.full((1, 3, 2), 0.5),
        priors,
        np.ones((1, 16, 16, 2)),
    ]
    return fixed("YOLACT", outputs, input_size=[64], **PETS)


def darknet():
    grids = [RANDOM.normal(-2, 1.5, (1, 21, side, side)) for side in (8, 4, 2)]
    return fixed("ONNXYOLOV4", grids, **PETS)


def detr():
    logits = np.log([[[0.9, 0.05, 0.05], [0.1, 0.7, 0.2]]])
    return fixed(
        "DETR", [logits, np.array([[[0.27, 0.35, 0.4, 0.55], [0.8, 0.5, 0.2, 0.2]]])], **PETS
    )


def top_down_pose():
    model = flows.pose()["parameters"]["model_wrapper"]["parameters"]["model_path"]
    return on_pictures("TopDownPose", model, ("person",))


def rtmo():
    boxes = np.array([[[5, 18, 30, 36, 0.9], [40, 16, 56, 48, 0.5]]])
    return fixed("RTMO", [boxes, np.tile([15.0, 26, 1], (1, 2, 17, 1))], names=("person",))


def sam(preset="SAMBase", **wrapper):
    sam2 = preset != "SAMBase"
    toy_sam.write_decoder(sam2)
    toy_sam.write_memory_graphs()
    names = ["decoder", "memory_encoder", "memory_attention"] if sam2 else ["decoder"]
    graphs = {name: f"{name}.onnx" for name in names}
    encoder = toy_sam.write_encoder(sam2)
    return on_pictures(preset, encoder, normalization="unit", graphs=graphs, **wrapper)


def sam2():
    return sam("SAM2Tiny", mode="video")


def fast_sam():
    anchors = np.zeros((1, 8, 84))
    anchors[0, :, 0] = [25, 28, 40, 20, 0.9, 1, 0, 0]
    return fixed("FastSAM", [anchors, np.full((1, 3, 16, 16), 9.0)], input_size=[64])


def on_tones(preset, model, clips, seconds, wrapper):
    table, files = toy_speech.write_clips(clips, seconds)
    return Case(preset, model, block("SpeechDataset", dataset_root=table), files, wrapper)


def whisper():
    model, wrapper = toy_speech.write_whisper()
    clips = {letter: toy_speech.whisper_text(letter) + " owl" for letter in "ABC"}
    return on_tones("Whisper", model, clips, 0.5, wrapper)


def ctc():
    clips = {"CAB|AB": "cab ab", "BA|C": "ba cab", "A": "a"}
    return on_tones("CTC", toy_speech.write_ctc(), clips, 0.1, {})


CASES = [classification, text_classification, depth, features, yolo, yolact, darknet, detr]
CASES += [semantic_segmentation, top_down_pose, rtmo, sam, sam2, fast_sam]
CASES += [tagging, embedding, whisper, ctc]
GENERATIVE = {"language", "text_to_image", "text_to_speech"}
# It has no score, and only a flow has the values that it takes.
FOR_FLOWS = {"plain_graph"}


def wrapper_of(case):
    return {"type": case.preset, "parameters": {"model_path": str(case.model), **case.wrapper}}


def by_run(headroom, case, dataset, *flags, code=0):
    scenario = write(
        "run.json", json.dumps({"model_wrapper": wrapper_of(case), "dataset": dataset})
    )
    return headroom.record("run", scenario, *QUICK, "--set=runtime.threads=1", *flags, code=code)


def by_flow(headroom, case, dataset, *flags, is_scored=True, code=0):
    nodes = [
        flows.node("DatasetSource", "in", dataset=dataset),
        flows.node("ModelRuntimeRunner", "model", "in", model_wrapper=wrapper_of(case)),
        flows.lines("model", depth_values=True),
        *[flows.node("Score", "score", "model")] * is_scored,
    ]
    Path("out.jsonl").unlink(missing_ok=True)
    record = headroom.record(
        "flow", flows.flow(*nodes), "--set=runtime.threads=1", *flags, code=code
    )
    return record, flows.read_lines()


def by_library(case):
    scenario = {"model_wrapper": wrapper_of(case)}
    kind = "picture" if isinstance(case.inputs[0], Path) else "text"
    kind = "audio" if case.dataset.get("type") == "SpeechDataset" else kind
    command = [BUILD / "bin/run_library", write("library.json", json.dumps(scenario)), kind]
    output = subprocess.check_output([*command, *case.inputs], text=True)
    return [json.loads(line) for line in output.split("\n")[:-1]]


def score_by_library(case):
    scenario = json.dumps({"model_wrapper": wrapper_of(case), "dataset": case.dataset})
    command = [BUILD / "bin/run_library", write("library.json", scenario)]
    return subprocess.run(command, capture_output=True, text=True)


def assert_same_metrics(headroom, case):
    """Returns the Record of `run`, and the lines of the flow."""
    expected = by_run(headroom, case, case.dataset)
    flowed = [
        by_flow(headroom, case, case.dataset, "--isolation", isolation)
        for isolation in ("threads", "processes")
    ]
    scored = score_by_library(case)
    if expected["quality"] is None:
        assert [record["quality"] for record, _ in flowed] == [None, None]
        assert expected["outputs"]["unscored_reason"] in scored.stderr
        return expected, flowed[0][1]
    assert expected["quality"]["metrics"]
    for found in (flowed[0][0], flowed[1][0], json.loads(scored.stdout)):
        for key in ("metrics", "count", "predictions"):
            assert found["quality"][key] == expected["quality"][key]
        objects = [(one["outputs"] or {}).get("objects_per_image") for one in (found, expected)]
        assert objects[0] == objects[1]
    return expected, flowed[0][1]


def floats_in(entry):
    return np.frombuffer(base64.b64decode(entry["float32_base64"]), np.float32)


def assert_same_outputs(line, given, least_shown):
    for name in ("depth", "features"):
        assert np.array_equal(
            floats_in(line[name]) if name in line else [], np.float32(given[name])
        )
    shown = [one for one in given["objects"] if one["score"] > least_shown]
    for one, other in zip(line.get("objects", []), shown, strict=True):
        assert (one["class"], one["score"]) == (
            other["class"],
            pytest.approx(other["score"], abs=1e-6),
        )
        assert [one.get(key) for key in SPAN] == [other.get(key) for key in SPAN]
        assert one.get("box", [0] * 4) == pytest.approx(other["box"], abs=0.006)
        assert np.allclose(one.get("keypoints", []), other["keypoints"], rtol=0, atol=0.006)
        mask = mask_of({"segmentation": one["mask"]}).ravel() if "mask" in one else []
        assert np.array_equal(mask, np.array(other["mask"]) > 0)


def test_the_cases_cover_every_task():
    presets = [yaml.safe_load(file.read_text()) for file in (ROOT / "presets").glob("*.yml")]
    tasks = {preset["task"] for file in presets for preset in file.values()}
    assert tasks == {case.__name__ for case in CASES} | GENERATIVE | FOR_FLOWS


@pytest.mark.parametrize("make", CASES)
def test_the_metrics_are_the_same(headroom, make):
    case = make()
    expected = assert_same_metrics(headroom, case)[0]["quality"]
    assert (expected is None) == (make is features)
    if make is yolo:
        assert expected["ap50"] > 0.3


@pytest.mark.parametrize("make", CASES)
def test_the_outputs_are_the_same(headroom, make):
    case = make()
    dataset = case.plain_dataset or case.dataset
    lines, given = by_flow(headroom, case, dataset, is_scored=False)[1], by_library(case)
    assert len(lines) == len(case.inputs)
    assert any(one["objects"] or one["depth"] or one["features"] or one["text"] for one in given)
    # A flow's sinks get only what is worth drawing, whether or not it has a Score.
    least_shown = DRAW_THRESHOLD if make in (yolo, yolact, darknet, detr, rtmo) else -np.inf
    if make in (yolact, darknet):
        assert min(one["score"] for one in given[0]["objects"]) < least_shown
    for shown in (lines, by_flow(headroom, case, dataset)[1]):
        for line, one in zip(shown, given, strict=True):
            assert_same_outputs(line, one, least_shown)

    if "classification" in make.__name__:
        predicted = by_run(headroom, case, dataset)["quality"]["predictions"]["predicted"]
        assert predicted == [one["objects"][0]["label"] for one in given]
    elif make is semantic_segmentation:
        by_run(headroom, case, dataset, "--predictions", "saved")
        for file, one in zip(sorted(Path("saved").rglob("*.npy")), given, strict=True):
            labels = sum(
                region["label"] * (np.array(region["mask"]) > 0) for region in one["objects"]
            )
            assert np.array_equal(np.load(file).ravel(), labels)
    elif make in (whisper, ctc):
        by_run(headroom, case, dataset, "--predictions", "heard.jsonl")
        heard = [json.loads(line) for line in Path("heard.jsonl").read_text().splitlines()]
        assert [one["pred_text"] for one in heard] == [one["text"] for one in given]
        assert [line["text"] for line in lines] == [one["text"] for one in given]
    elif make is tagging:
        by_run(headroom, case, dataset, "--predictions", "found.jsonl")
        found = [json.loads(line) for line in Path("found.jsonl").read_text().splitlines()]
        assert [one["entities"] for one in found] == [line["objects"] for line in lines]
    elif make in (depth, features, embedding):
        by_run(headroom, case, dataset, "--predictions", "saved")
        for file, one in zip(sorted(Path("saved").rglob("*.npy")), given, strict=True):
            saved = np.load(file)
            if make is not depth:
                assert np.array_equal(saved.ravel(), np.float32(one["features"]))
            else:  # Pillow's bicubic filter is a little softer than PyTorch's.
                small = Image.fromarray(np.float32(one["depth"]).reshape(8, 8))
                assert np.abs(saved - small.resize((32, 32), Image.BICUBIC)).mean() < 0.03
    else:
        by_run(headroom, case, dataset, "--predictions", "found.json")
        found = [[*one["bbox"], one["score"]] for one in json.loads(Path("found.json").read_text())]
        objects = [[*one["box"], one["score"]] for result in given for one in result["objects"]]
        assert np.allclose(found, objects, rtol=0, atol=0.006)


@pytest.mark.parametrize("gpu", ["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("make", CASES)
def test_a_gpu_gives_the_cpus_metrics(headroom, tmp_path, monkeypatch, make, gpu):
    case = make()
    if gpu == "stand-in":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    elif case.model.name == "fixed.onnx":
        pytest.skip("its outputs are constants, so none of it would run on the GPU")
    if make is whisper:
        # A flow takes FP16, whose rounding reorders the toy's beams.
        case.wrapper["beams"] = 1
    expected = by_run(headroom, case, case.dataset, "--device", "cpu")["quality"] or {"metrics": []}
    for batch in [1, 2] if make in (classification, top_down_pose) else [1]:
        run = by_run(headroom, case, case.dataset, "--batch", batch)
        assert run["runtime"]["device"].startswith("cuda")
        assert runs_per_batch(run)["postprocess"] == 1
        for record in (run, by_flow(headroom, case, case.dataset)[0]):
            found = [one["value"] for one in (record["quality"] or expected)["metrics"]]
            assert found == pytest.approx([one["value"] for one in expected["metrics"]], abs=0.003)
            assert record["quality"] or make is features


@pytest.mark.parametrize("make", CASES)
def test_nan_is_an_error_everywhere(headroom, make):
    case = make()
    model = onnx.load(case.model)
    name = model.graph.output[0].name
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = ["unspoilt" if one == name else one for one in names]
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32("nan"), "nan"))
    model.graph.node.append(onnx.helper.make_node("Add", ["unspoilt", "nan"], [name]))
    case.model = Path("model.onnx") if case.model.is_absolute() else case.model
    onnx.save(model, case.model)

    expected = by_run(headroom, case, case.dataset, code=1)["quality"]
    record, lines = by_flow(headroom, case, case.dataset, code=1)
    assert not lines
    assert (record["quality"] is None) == (expected is None)
    if expected:
        assert record["quality"]["metrics"] == expected["metrics"]
        assert (
            record["quality"]["non_finite_count"]
            == expected["non_finite_count"]
            == len(case.inputs)
        )
    assert by_library(case) == [{"error": 1}] * len(case.inputs)
    assert "NaN" in score_by_library(case).stderr


def test_a_language_model_continues_a_text_alike(headroom):
    logits = RANDOM.normal(0, 2, (VOCABULARY, VOCABULARY))
    logits[:, ord("a") : ord("z")] += 20
    lengths = {"depths": [0], "prompt_tokens": 0, "generated_tokens": 48, "context_tokens": 64}
    wrapper = lengths | {"repetitions": 1, "prompt": "Moon"}
    case = Case("LanguageModel", write_bigram("a.gguf", logits), {}, ["Moon"], wrapper)
    expected = "n"
    for _ in range(48):
        expected += chr(logits[ord(expected[-1])].argmax())
    (given,) = by_library(case)
    prompts = block("PromptDataset", dataset_root=write("prompts.txt", "Moon\n"))
    (line,) = by_flow(headroom, case, prompts, is_scored=False)[1]
    completion = by_run(headroom, case, None)["language_model"]["completion"]
    assert expected[1:] == completion == line["text"] == given["text"] == given["pieces"]


def test_a_language_model_has_the_same_metrics(headroom):
    logits = RANDOM.normal(0, 2, (VOCABULARY, VOCABULARY))
    lengths = {"depths": [0], "prompt_tokens": 0, "generated_tokens": 4, "perplexity_window": 16}
    flatter = str(write_bigram("flatter.gguf", logits / 2))
    wrapper = lengths | {"repetitions": 1, "reference_model": flatter}
    # The text is far longer than the context.
    text = block("TextDataset", dataset_root=write("text.txt", "themoonisfaraway" * 12))
    case = Case("LanguageModel", write_bigram("a.gguf", logits), text, [], wrapper)
    record, lines = assert_same_metrics(headroom, case)
    assert record["quality"]["perplexity"] > 1 and record["quality"]["kl_divergence"] > 0
    assert len(lines) == 1
    prompts = block("PromptDataset", dataset_root="text.txt")
    source = flows.node("DatasetSource", "in", dataset=prompts)
    model = flows.node("ModelRuntimeRunner", "model", "in", model_wrapper=wrapper_of(case))
    file = flows.flow(source, model, flows.node("Score", "score", "model"))
    assert "model is scored on" in headroom("flow", file, code=2).stderr


@pytest.fixture
def painter(monkeypatch):
    script = f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/support/painter.py "$@"\n'
    write("painter", script).chmod(0o755)
    monkeypatch.setenv("HEADROOM_PYTHON_DIFFUSERS", str(Path("painter").resolve()))
    write("sdxl/model_index.json", json.dumps({"_class_name": "StableDiffusionXLPipeline"}))
    return block("PromptDataset", dataset_root=write("prompts.txt", "a cat\na dog\n"))


def test_a_diffusion_model_has_the_same_metrics(headroom, painter):
    """In half precision, the painter's pictures are lighter by the prompt's length."""
    wrapper = {"reference_precision": "bf16"}
    record, lines = assert_same_metrics(headroom, Case("SDXL", Path("sdxl"), painter, [], wrapper))
    assert record["quality"]["pixel_rmse"] == len("a cat")
    assert len(lines) == 2


def test_a_diffusion_model_draws_alike(headroom, painter):
    prompts = painter
    case = Case("SDXL", Path("sdxl"), prompts, ["a cat", "a dog"])
    by_run(headroom, case, prompts, "--render", "drawn")
    drawn = [
        np.asarray(Image.open(file)).ravel().tolist() for file in sorted(Path("drawn").iterdir())
    ]
    assert drawn[0] != drawn[1]
    assert [one["image"] for one in by_library(case)] == drawn
    lines = by_flow(headroom, case, prompts, is_scored=False)[1]
    files = [io.BytesIO(base64.b64decode(line["image"]["png_base64"])) for line in lines]
    assert [np.asarray(Image.open(file)).ravel().tolist() for file in files] == drawn


def test_a_voice_speaks_and_scores_alike(headroom):
    """The voice has no D, so the recognizer misses that one word of five."""
    inputs = ["AB CA", "B D BC"]
    sentences = block("SentenceDataset", dataset_root=write("texts.txt", "\n".join(inputs)))
    wrapper = {"noise_scale": 0, "recognizer": str(toy_speech.write_ctc())}
    case = Case("Piper", toy_voice.write_voice(), sentences, inputs, wrapper)
    record, lines = assert_same_metrics(headroom, case)
    assert record["quality"]["wer"] == 0.2
    by_run(headroom, case, sentences, "--predictions", "said")
    saved = map(toy_voice.read_sound, sorted(Path("said").glob("*.wav")))
    for sound, line, given in zip(saved, lines, by_library(case), strict=True):
        assert line["audio"]["duration_s"] == pytest.approx(len(sound) / toy_voice.RATE)
        assert np.abs(sound - given["audio"]).max() < 1e-4
