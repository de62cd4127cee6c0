"""A classifier of two inputs, token ids and a mask, in every command."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import flows
from support.cli import QUICK, finding, runs_per_batch, write
from support.models import write_model
from support.texts import VOCABULARY, write_reviews, write_text_model
from support.working_models import interpreter


@pytest.fixture
def flags(headroom):
    return write_text_model(), "--preset", "TextClassifier", "--dataset", write_reviews()


@pytest.mark.parametrize("batch", [1, 3])
def test_it_is_scored_and_reported(headroom, flags, batch):
    record = headroom.quick(
        *flags, "--batch", batch, "--out", "out", "--require", "quality.top1>0.8"
    )
    assert (record["quality"]["top1"], record["quality"]["count"]) == (0.9, 40)
    assert [one["shape"] for one in record["model"]["inputs"]] == [[batch, 9]] * 2
    assert record["timing"]["axes"] == {"sequence": 9}
    assert [one["name"] for one in record["quality"]["classes"]] == ["negative", "positive"]
    assert {"preprocess", "compute", "postprocess"} < runs_per_batch(record).keys()
    page = Path("out/report.html").read_text()
    assert "Top-1" in page and "WordPiece" in page
    assert 'base64,"' not in page


def test_its_predictions_are_lines_of_json(headroom, flags):
    record = headroom.quick(*flags, "--predictions", "found.jsonl")
    lines = [json.loads(line) for line in Path("found.jsonl").read_text().splitlines()]
    quality = record["quality"]
    assert [line["sample"] for line in lines] == quality["predictions"]["sample"]
    names = [quality["classes"][label]["name"] for label in quality["predictions"]["predicted"]]
    assert [line["classes"][0]["class"] for line in lines] == names
    assert sum(one["score"] for one in lines[0]["classes"]) == pytest.approx(1)


def test_a_column_of_empty_texts_is_not_scored(headroom, flags):
    empty = write("empty.csv", "text,label\n,positive\n,negative\n")
    assert "has no texts" in headroom.refusal("run", *flags[:3], "--dataset", empty)


def test_spaces_around_a_vocabularys_tokens_change_nothing(headroom, flags):
    write("moods/vocab.txt", "".join(f"{token}  \r\n" for token in VOCABULARY))
    assert headroom.quick(*flags)["quality"]["top1"] == 0.9


def test_int8_is_calibrated_on_its_tokens_and_compared(headroom, tools, flags):
    record = headroom.quick(*flags, "--precision", "int8", "--out", "int8")
    (step,) = record["optimization"]
    assert (step["precision"], step["calibration_count"]) == ("int8", 10)
    assert record["fidelity"]["agreement"] == 1
    headroom.quick(*flags, "--set", "dataset.split_fraction_test=0.75", "--out", "float")
    sides = headroom.record("compare", "float", "int8")["sides"]
    assert sides[0]["quality"]["value"] == sides[1]["quality"]["value"] > 0.8


def fed(headroom, model, table, *flags):
    """Returns what the model's inputs are given for the table's first row."""
    keep = "[shutil.copy(file, f'{i}.npy') for i, file in enumerate(request['calibration'][0])]"
    python = interpreter(f"{keep}; shutil.copy(request['input'], request['output'])")
    header, row = table.split("\n")
    dataset = write("rows.csv", f"{header}\n" + f"{row}\n" * 4)
    own = ("--preset", "TextClassifier", "--dataset", dataset, "--precision", "int8")
    headroom("optimize", model, *own, "--set", f"optimizers.python={python}", *flags)
    return [np.load(file)[0].tolist() for file in sorted(Path().glob("?.npy"))]


def test_a_pair_is_cut_and_gets_its_segments(headroom):
    write_text_model()
    graph = """(int64[N,8] attention_mask, int64[N,8] token_type_ids, int64[N,8] input_ids)
        => (float[N,2] y) { a = Add(attention_mask, token_type_ids)  b = Add(a, input_ids)
        c = Cast<to=1>(b)  y = MatMul(c, head) }"""
    model = write_model("moods/model.onnx", graph, head=np.eye(8, 2, dtype=np.float32))
    table = "label;sentence1;sentence2\npositive;Góod films, a film!;bad zebra"
    mask, segments, ids = fed(headroom, model, table)
    assert " ".join(VOCABULARY[one] for one in ids) == "[CLS] good film ##s [SEP] bad [UNK] [SEP]"
    assert (mask, segments) == ([1] * 8, [0] * 5 + [1] * 3)


def test_texts_that_were_cut_are_counted(headroom, flags):
    record = headroom.quick(*flags, "--set", "model_wrapper.max_tokens=8")
    assert record["outputs"]["cut_count"] == 20
    assert "row 2: it was cut to 8 tokens, and lost 1" in finding(record, "samples-cut")["evidence"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("review,stars\ngood,1\n", "text_column"),
        ("text,label\ngood, really,positive\n", "put its text in quotes"),
        ("text,label\ngood,\n", "has no label"),
        ("text,label\n", "has no texts"),
        ("text,label\ngood,happy\n", "happy"),
        (b"text,label\ncaf\xe9,positive\n", "UTF-8"),
    ],
)
def test_a_table_that_cannot_be_used(headroom, flags, table, cause):
    write("reviews.csv", table)
    assert cause in headroom("run", *flags, *QUICK, code=2).stderr


def test_a_model_that_cannot_be_used(headroom, flags):
    write_model(flags[0], "(int64[N,2] input_ids) => (float[N,2] y) { y = Cast<to=1>(input_ids) }")
    assert "attention_mask" in headroom("run", *flags, *QUICK, code=2).stderr
    Path("moods/vocab.txt").unlink()
    assert "model_wrapper.tokenizer" in headroom("run", *flags, *QUICK, code=2).stderr


def test_a_flow_of_texts_takes_no_sink_of_pictures(headroom, flags):
    dataset = {"type": "LabelledTextDataset", "parameters": {"dataset_root": "reviews.csv"}}
    source = flows.node("DatasetSource", "in", dataset=dataset)
    model = flows.runner("moods", ["in"], "TextClassifier", {"model_path": str(flags[0])}, {})
    headroom("flow", flows.flow(source, model, flows.lines("moods")))
    assert [line["objects"][0]["class"] for line in flows.read_lines()] == [
        "negative",
        "positive",
    ] * 20
    video = flows.node("VideoWriter", "video", "moods", path="out.mp4")
    assert "flow.json:" in headroom.refusal("check", flows.flow(source, model, video))
