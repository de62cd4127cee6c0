"""Flows in which a model hears utterances, and others take its text."""

import json
from pathlib import Path

import pytest
from support import texts
from support.cli import QUICK, write
from support.flows import depth, flow, lines, node, nodes_of, read_lines, runner
from support.toy_speech import write_clips, write_ctc, write_tones

PAUSE = " " * 7


def talk(letters=f"AB|C{PAUSE}CAB{PAUSE}BA ", **parameters):
    return node("AudioFile", "in", path=str(write_tones("talk.wav", letters)), **parameters)


def ears(*inputs):
    return runner("ears", inputs, "CTC", {"model_path": str(write_ctc())}, {})


def moods(*inputs):
    return runner(
        "moods", inputs, "TextClassifier", {"model_path": str(texts.write_text_model())}, {}
    )


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_each_utterance_becomes_a_line_of_text(headroom, isolation):
    sinks = (
        node("TextWriter", "screen", "ears"),
        node("TextWriter", "file", "ears", path="heard.txt"),
        node("Printer", "say", "ears"),
        lines("ears"),
    )
    result = headroom("flow", flow(talk(), ears("in"), *sinks, isolation=isolation))
    assert Path("heard.txt").read_text() == "AB C\nCAB\nBA\n"
    assert result.stdout.startswith("AB C\nCAB\nBA\nflow: ")
    assert "ears, frame 1: CAB" in result.stderr
    assert [line["text"] for line in read_lines()] == ["AB C", "CAB", "BA"]


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_a_model_of_text_takes_what_was_heard_unless_that_is_nothing(headroom, isolation):
    def respell(model):
        words = {"<pad>": 0, "good": 1, "bad": 2, " ": 3, "|": 4}
        write("ctc/vocab.json", json.dumps(words))
        return model

    nodes = talk(f"A{PAUSE}C{PAUSE}B "), respell(ears("in")), moods("ears"), lines("moods")
    record = headroom.record("flow", flow(*nodes, isolation=isolation))
    found = [(line["frame"], line["objects"][0]["class"]) for line in read_lines()]
    assert found == [(0, "positive"), (2, "negative")]
    assert nodes_of(record)["moods"]["dropped"] == 0


def test_a_score_gives_the_errors_that_run_gives(headroom):
    table, _ = write_clips({"AB|C": "ab c", "CA": "ca b", "BB": "a"}, 0.1)
    dataset = {"type": "SpeechDataset", "parameters": {"dataset_root": str(table)}}
    score = node("Score", "score", "ears", predictions="heard.json")
    source = node("DatasetSource", "in", dataset=dataset)
    scored = headroom.record("flow", flow(source, ears("in"), score))["quality"]
    alone = headroom.record("run", write_ctc(), "--dataset", table, *QUICK)["quality"]
    assert scored["wer"] == alone["wer"] == 2 / 5
    assert scored["worst_transcripts"] == alone["worst_transcripts"]
    assert len(Path("heard.json").read_text().splitlines()) == 3


def test_a_text_file_gives_its_lines(headroom):
    source = node("TextFile", "in", path=str(write("a.txt", "\ufeffgood\r\n\r\n bad\r\n")))
    headroom("flow", flow(source, moods("in"), lines("moods")))
    assert [line["objects"][0]["class"] for line in read_lines()] == ["positive", "negative"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: moods("in"), "it takes the text 'text', and in gives sound"),
        (lambda: depth("ears"), "it takes pictures or their boxes, and ears gives"),
        (lambda: ears("ears") | {"name": "more"}, "it takes sound, and ears gives the text"),
        (lambda: node("AudioWriter", "out", "ears", path="a.wav"), "takes sound, and ears gives"),
        (lambda: node("Viewer", "out", "ears"), "and ears gives values"),
    ],
)
def test_check_refuses_a_wrong_wiring(headroom, make, cause):
    assert cause in headroom.refusal("check", flow(talk(), ears("in"), make()))
