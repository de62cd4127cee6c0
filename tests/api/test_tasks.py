"""A model with a task takes pictures, texts and audio."""

import json
import pickle

import numpy as np
import pytest
from PIL import Image
from support import flows, texts
from support.cli import ROOT, write
from support.gguf import VOCABULARY, write_bigram
from support.models import write_model

pytestmark = pytest.mark.unsanitized

PHOTO = ROOT / "examples/photos/cat.jpg"


def scenario(node):
    return write("model.json", json.dumps({"model_wrapper": node["parameters"]["model_wrapper"]}))


def test_the_demo_gives_the_commands_classes(hr):
    model = hr.Model(hr.DEMO / "scenario.yml")
    files = [min(folder.iterdir()) for folder in sorted((hr.DEMO / "images").iterdir())]
    table = write("labels.csv", "file,label\n" + "".join(f"{f},{f.parent.name}\n" for f in files))
    record = hr.run(hr.DEMO / "model.onnx", preset="FashionMNIST", dataset=table, iterations=1)
    best = [model(file).objects[0] for file in files]
    assert [one.label for one in best] == record["quality.predictions.predicted"]
    assert (best[1].name, best[1].box) == ("bag", None)
    assert model.forward(np.zeros((3, 1, 28, 28))).shape == (3, 10)
    assert model(files[1]).objects[0] == best[1]


def test_example_inputs_leave_a_task_as_it_is(hr):
    file = write(
        "a.yml",
        f"model_wrapper: {{type: FashionMNIST, parameters: {{model_path: {hr.DEMO}/model.onnx}}}}",
    )
    picture = hr.DEMO / "images/bag/0018.png"
    assert (
        hr.Model(file, np.ones((1, 1, 28, 28)))(picture).objects == hr.Model(file)(picture).objects
    )


def test_every_form_of_a_picture_gives_the_same_features(hr):
    graph = "(float[1,3,28,28] x) => (float[1,3,784] y) { y = Reshape(x, rows) }"
    file = write_model("features.onnx", graph, rows=np.array([1, 3, 784]))
    model = hr.Model(file, preset="DINOv2Features", settings={"model_wrapper.input_size": [28]})
    pixels, expected = hr.load_image(PHOTO), model(PHOTO).features
    opaque = np.dstack([pixels, pixels[..., 0]])
    forms = [str(PHOTO), pixels, opaque, Image.fromarray(pixels), np.asfortranarray(pixels)]
    forms += [pixels.transpose(2, 0, 1).copy(), pixels[..., ::-1].copy()[..., ::-1]]
    assert all(np.array_equal(model(form).features, expected) for form in forms)
    assert not np.array_equal(model(pixels[..., ::-1]).features, expected)
    palette = Image.fromarray(pixels).quantize(16)
    assert np.array_equal(
        model(palette).features, model(np.asarray(palette.convert("RGB"))).features
    )
    grey = pixels[..., 0]
    assert np.array_equal(model(image=grey).features, model(np.dstack([grey] * 3)).features)
    for wrong in (pixels / 255, pixels[None], pixels[..., :2], pixels[:0]):
        with pytest.raises(hr.InputError, match="a picture is uint8"):
            model(wrong)
    for inputs, named in [([pixels, pixels], {}), ([], {"text": "cat"}), ([], {})]:
        with pytest.raises(hr.InputError, match="image"):
            model(*inputs, **named)


def test_one_models_boxes_go_into_another(hr):
    picture, (x, y) = np.asarray(flows.picture(0)), flows.dot_of(0)
    box = (x - 20, y - 16, 50, 36)
    result = hr.Model(scenario(flows.pose()))(picture, boxes=[hr.Object(box=box)])
    (person,) = pickle.loads(pickle.dumps(result)).objects
    assert person.box == box and person.keypoints[0][:2] == pytest.approx((x, y), abs=2)
    depth = hr.Model(scenario(flows.depth()))
    assert depth(picture).depth.ndim == 2 and depth.depth_kind


def test_a_text_is_classified(hr):
    model = hr.Model(texts.write_text_model(), preset="TextClassifier")
    found = [model(text).objects[0].name for text in ("A great film é", "a dull film")]
    assert found == ["positive", "negative"]
    with pytest.raises(hr.InputError, match="one str, and not list"):
        model(["good", "bad"])


def test_a_language_model_streams_and_survives_its_listener(hr):
    logits = np.random.default_rng(0).normal(0, 2, (VOCABULARY, VOCABULARY))
    logits[:, ord("a") : ord("z")] += 20
    model = hr.Model(write_bigram("a.gguf", logits), settings={"model_wrapper.generated_tokens": 9})
    parts = []
    text = model("Moon", on_part=lambda part: parts.append(part.text)).text
    assert (len(text), list(text)) == (9, parts)
    with pytest.raises(ZeroDivisionError):
        model("Moon", on_part=lambda part: 1 / 0)
    with pytest.raises(hr.InputError, match="own callback"):
        model("Moon", on_part=lambda part: model("Sun"))
    with pytest.raises(hr.InputError, match="no graph"):
        model.forward(np.zeros(1))
    assert model("Moon").text == text


def test_nan_is_a_result_error(hr):
    graph = "(float[N,1,28,28] x) => (float[N,10] y) { f = Flatten(x) y = MatMul(f, w) }"
    file = write_model("nan.onnx", graph, w=np.full((784, 10), np.nan, np.float32))
    with pytest.raises(hr.ResultError, match="NaN"):
        hr.Model(file, preset="FashionMNIST")(PHOTO)
