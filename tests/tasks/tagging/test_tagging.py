"""A tagger that looks each token's tag up, so that every entity is known beforehand."""

import json
from pathlib import Path

import pytest
from support.cli import QUICK, write
from support.texts import SENTENCES, TAGGED, TAGS, write_conll, write_tagger


def json_lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


def entities_in(headroom, text, *flags):
    dataset = write("text.jsonl", json_lines([{"text": text}]))
    headroom.quick(write_tagger(), "--dataset", dataset, "--predictions", "found.jsonl", *flags)
    found = json.loads(Path("found.jsonl").read_text())["entities"]
    assert all(text[one["start"] : one["end"]] == one["text"] for one in found)
    return [(one["text"], one["class"]) for one in found]


@pytest.mark.parametrize("batch", [1, 2])
def test_it_is_recognized_scored_and_reported(headroom, batch):
    flags = ("--dataset", write_conll(), "--batch", batch, "--out", "out")
    record = headroom.quick(write_tagger(), *flags, "--require", "quality.f1>0.7")
    assert record["scenario"]["model_wrapper"]["type"] == "TextTagger"
    quality = record["quality"]
    assert [quality[key] for key in ("f1", "precision", "recall", "count")] == [0.75] * 3 + [3]
    assert {one["name"]: (one["precision"], one["recall"]) for one in quality["classes"]} == {
        "LOC": (0.5, 1),
        "PER": (1, pytest.approx(2 / 3)),
    }
    assert "Entity F1" in Path("out/report.html").read_text()


SPANS = [[[0, 12, "PER"], [17, 20, "PER"]], [[0, 3, "PER"], [7, 15, "LOC"]], []]
FORMS = {
    "conll2003.txt": "-DOCSTART- -X- -X- O\r\n\r\n"
    + "\r\n".join("".join(f"{a} NN B-NP {b}\r\n" for a, b in words) for words in TAGGED),
    "comments.iob2": "\n\n".join(
        "# text = so\n" + "".join(f"{a}\t{b}\n" for a, b in words) for words in TAGGED
    ),
    "names.jsonl": json_lines(
        {"tokens": [a for a, _ in words], "ner_tags": [b for _, b in words]} for words in TAGGED
    ),
    "doccano.jsonl": json_lines(
        {"text": text, "label": spans} for text, spans in zip(SENTENCES, SPANS, strict=True)
    ),
    "prodigy.jsonl": json_lines(
        {"text": text, "spans": [{"start": a, "end": b, "label": c} for a, b, c in spans]}
        for text, spans in zip(SENTENCES, SPANS, strict=True)
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_dataset_gives_the_same_score(headroom, name):
    quality = headroom.quick(write_tagger(), "--dataset", write(name, FORMS[name]))["quality"]
    assert (quality["f1"], quality["count"]) == (0.75, 3)


def test_numbered_tags_are_read_in_the_datasets_own_order(headroom):
    order = TAGS[::-1]
    rows = [
        {"tokens": [a for a, _ in w], "ner_tags": [order.index(b) for _, b in w]} for w in TAGGED
    ]
    flags = (write_tagger(), "--dataset", write("numbers.jsonl", json_lines(rows)))
    assert "dataset.tags" in headroom.refusal("run", *flags, *QUICK)
    assert (
        headroom.quick(*flags, f"--set=dataset.tags={json.dumps(order)}")["quality"]["f1"] == 0.75
    )


@pytest.mark.parametrize(
    ("aggregation", "name"),
    [("first", "Ada Lovelace"), ("simple", "Ada Love"), ("max", "Ada"), ("average", "Ada")],
)
def test_a_words_tokens_are_joined_as_asked(headroom, aggregation, name):
    flag = f"--set=model_wrapper.aggregation={aggregation}"
    assert entities_in(headroom, "Zoë 🙂 met  Ada Lovelace.", flag) == [
        ("Zoë", "PER"),
        (name, "PER"),
    ]


@pytest.mark.parametrize("max_tokens", [6, 9, 16])
def test_a_long_text_loses_no_entity_between_its_windows(headroom, max_tokens):
    text = "Ada Lovelace met Zoe in New York. " * 7
    found = entities_in(headroom, text, f"--set=model_wrapper.max_tokens={max_tokens}")
    assert found == [("Ada Lovelace", "PER"), ("Zoe", "PER"), ("New York", "LOC")] * 7


def test_a_dataset_of_other_types_is_not_scored_as_zero(headroom):
    record = headroom.quick(write_tagger(), "--dataset", write("a.conll", "Ada B-PERSON\nmet O\n"))
    assert record["quality"] is None
    assert "the dataset marks PERSON" in record["outputs"]["unscored_reason"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.conll", "Ada B-PER\nmet\n", "a.conll:2"),
        ("a.conll", "\n\n", "has no texts"),
        ("a.conll", b"Zo\xeb B-PER\n", "UTF-8"),
        ("a.jsonl", '{"tokens": ["a", "b"], "ner_tags": ["O"]}', "2 words and 1 tags"),
        ("a.jsonl", '{"text": "Zoë", "entities": [[0, 4, "PER"]]}', "3 characters"),
        ("a.jsonl", '{"words": 7}', "neither"),
    ],
)
def test_a_dataset_that_cannot_be_used(headroom, name, content, cause):
    assert cause in headroom.refusal("run", write_tagger(), "--dataset", write(name, content))
