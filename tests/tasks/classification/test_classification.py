import json
import shutil

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from PIL import Image
from sklearn import metrics
from support.cli import DEMO, QUICK, finding_ids, write
from support.models import write_model

SCENARIO = DEMO / "scenario.yml"
NAMES = "t-shirt trouser pullover dress coat sandal shirt sneaker bag ankle-boot"
CLASSES = NAMES.split()
BY_HAND = (
    *("--preset", "ImageClassifier", "--set", "model_wrapper.normalization=unit"),
    *("--set", "model_wrapper.crop_fraction=1", "--set", "model_wrapper.mean=0.286"),
    *("--set", "model_wrapper.std=0.353"),
)


def copy_classes(names):
    for name, new_name in names.items():
        shutil.copytree(DEMO / "images" / name, f"images/{new_name}")
    return DEMO / "model.onnx", "--dataset", "images", *BY_HAND


@pytest.mark.parametrize("batch", [1, 7])
def test_metrics_match_scikit_learn_on_an_independent_pipeline(headroom, batch):
    # A wrong mean makes enough mistakes to tell the metrics apart.
    flags = ("--batch", batch, "--set", "model_wrapper.mean=0.7")
    quality = headroom.quick(SCENARIO, *flags)["quality"]
    files = sorted((DEMO / "images").glob("*/*.png"))
    truth = [CLASSES.index(file.parent.name) for file in files]
    pixels = np.stack([np.asarray(Image.open(file))[None] for file in files])
    images = ((pixels / 255 - 0.7) / 0.353).astype(np.float32)
    (scores,) = ReferenceEvaluator(onnx.load(DEMO / "model.onnx")).run(None, {"image": images})
    predicted = scores.argmax(1)

    assert quality["predictions"]["predicted"] == predicted.tolist()
    assert 0.2 < quality["top1"] == metrics.accuracy_score(truth, predicted) < 0.9
    assert quality["top5"] == pytest.approx(metrics.top_k_accuracy_score(truth, scores, k=5))
    macro = metrics.precision_recall_fscore_support(
        truth, predicted, average="macro", zero_division=0
    )
    assert [quality[key] for key in ("precision", "recall", "f1")] == pytest.approx(macro[:3])
    matrix = np.zeros((10, 10), int)
    for row, column, count in quality["confusion"]:
        matrix[row, column] = count
    assert np.array_equal(matrix, metrics.confusion_matrix(truth, predicted))

    chances = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    worst = np.argmax(chances.max(1) - chances[range(len(files)), truth])
    assert DEMO / "images" / quality["worst"][0]["sample"] == files[worst]


def test_folders_named_by_number_are_output_numbers(headroom):
    assert headroom.quick(*copy_classes({"bag": "8", "trouser": "01"}))["quality"]["top1"] > 0.9


def test_labels_from_one_need_an_offset(headroom):
    run = copy_classes({"bag": "9", "ankle-boot": "10"})
    assert "label_offset" in headroom.refusal("run", *run)
    assert headroom.quick(*run, "--set", "model_wrapper.label_offset=-1")["quality"]["top1"] > 0.9


def test_some_of_the_classes_by_name_need_the_models_names(headroom):
    run = copy_classes({"bag": "Bag", "ankle-boot": "n00000009", "t-shirt": "T_shirt"})
    assert "class_names_file" in headroom.refusal("run", *run)
    lines = [f"n{index:08} {name}, a synonym\r\n" for index, name in enumerate(CLASSES)]
    names = write("names.txt", "\ufeff" + "".join(lines) + "\r\n")
    record = headroom.quick(*run, "--set", f"model_wrapper.class_names_file={names}")
    assert record["quality"]["top1"] > 0.9


def test_the_order_of_names_is_never_guessed(headroom):
    run = copy_classes({name: name for name in CLASSES})
    assert "does not name its 10" in headroom.refusal("run", *run)


def test_names_in_the_wrong_order_are_a_finding(headroom):
    names = f"model_wrapper.class_names={json.dumps(sorted(CLASSES))}"
    record = headroom.quick(*copy_classes({name: name for name in CLASSES}), "--set", names)
    assert 0.3 < record["quality"]["top1"] < 0.5  # Four classes are in place by luck.
    assert "classes-swapped" in finding_ids(record)


def list_photos(row):
    """Puts five photos of each class into one folder, and returns a row of a table for each."""
    rows = []
    for name in CLASSES:
        for file in sorted((DEMO / "images" / name).iterdir())[:5]:
            write(f"set/images/{len(rows)}.png", file.read_bytes())
            rows.append(row(f"{len(rows)}.png", name))
    return "\n".join(rows)


def truth_of(headroom, dataset):
    return headroom.quick(SCENARIO, "--dataset", dataset)["quality"]["predictions"]["truth"]


FIVE_OF_EACH = [label for label in range(10) for _ in range(5)]


@pytest.mark.parametrize(
    "number", [CLASSES.index, sorted(CLASSES).index, lambda name: CLASSES.index(name) + 1]
)
def test_names_stand_above_numbers_that_contradict_them(headroom, number):
    rows = list_photos(lambda file, name: f"images/{file},{number(name)},{name}")
    assert truth_of(headroom, write("set/list.csv", "file,label,name\n" + rows)) == FIVE_OF_EACH


def test_numbers_of_other_classes_are_refused(headroom):
    rows = list_photos(lambda file, name: f"images/{file},{CLASSES.index(name)},bird {name[::-1]}")
    labels = write("set/list.csv", "file,label,name\n" + rows)
    assert "not among the model's" in headroom.refusal("run", SCENARIO, "--dataset", labels)


@pytest.mark.parametrize(
    ("name", "form", "row"),
    [
        ("labels.csv", "file,label\n{}", "images/{0},{1}"),
        ("metadata.csv", "file_name,label\n{}", "{0},{2}"),
        ("Answers.TSV", "{}", "images/{0}\t{1}"),
        ("val.txt", "{}", "{0} {1}"),
        ("labels.json", '{{{}"0.png": 0}}', '"{0}": {1},'),
    ],
)
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_folder_is_read_through_its_labels_file(headroom, name, form, row, is_packed):
    rows = list_photos(lambda file, label: row.format(file, CLASSES.index(label), label))
    write(f"set/{name}", form.format(rows))
    write("set/CREDITS.csv", "file,author\nimages/0.png,somebody\n")
    write("set/classes.txt", "\n".join(CLASSES))
    dataset = shutil.make_archive("set", "zip", ".", "set") if is_packed else "set"
    assert truth_of(headroom, dataset)[:50] == FIVE_OF_EACH


def test_two_labels_files_are_not_chosen_between(headroom):
    rows = list_photos(lambda file, name: f"{file},{name}")
    write("set/day.csv", rows)
    write("set/night.csv", rows)
    assert "both label pictures" in headroom.refusal("run", SCENARIO, "--dataset", "set")


def test_an_unknown_class_names_the_nearest(headroom):
    copy_classes({"sandal": "sandle"})
    assert "the nearest is 'sandal'" in headroom.refusal("run", SCENARIO, "--dataset", "images")


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("(float[1,1,28,28] x) => (float[1,1,28,28] y) { y = Relu(x) }", "class scores"),
        ("(float[1,3,28,28] x) => (float[1,2352] y) { y = Flatten(x) }", "channels"),
        ("(float[1,1,32,32] x) => (float[1,1024] y) { y = Flatten(x) }", "input_size"),
        ("(float[1,1,28,28] x) => (float[1,784] y) { y = Flatten(x) }", "784 classes"),
        ("(uint8[1,1,28,28] x) => (uint8[1,784] y) { y = Flatten(x) }", "cannot hold"),
        ("(float[1,784] x) => (float[1,784] y) { y = Relu(x) }", "not a batch of images"),
    ],
)
def test_a_model_that_does_not_fit_its_preset(headroom, graph, message):
    model = write_model("other.onnx", graph)
    flags = ("--preset", "FashionMNIST", "--dataset", DEMO / "images")
    assert message in headroom.refusal("run", model, *flags)


def test_nan_scores_count_as_wrong(headroom):
    graph = """(float[1,1,28,28] x) => (float[1,10] y) { f = Flatten(x)  y = MatMul(f, w) }"""
    model = write_model("nan.onnx", graph, w=np.full((784, 10), np.nan, np.float32))
    record = headroom.quick(model, "--preset", "FashionMNIST", "--dataset", DEMO / "images", code=1)
    assert (record["quality"]["top1"], record["quality"]["non_finite_count"]) == (0, 300)
    assert finding_ids(record)[0] == "nan-output"


def test_a_bad_image_midway_keeps_the_rest_marked_partial(headroom):
    copy_classes({"bag": "bag", "coat": "coat"})
    write("images/coat/0000.png", "not an image")
    result = headroom("run", SCENARIO, *QUICK, "--dataset", "images", "--json", code=2)
    record = json.loads(result.stdout)
    assert "coat/0000.png" in result.stderr
    assert record["partial"]
    assert (record["quality"]["count"], record["quality"]["planned_count"]) == (30, 61)
