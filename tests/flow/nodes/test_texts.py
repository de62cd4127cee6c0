"""Frames that hold a text and no picture."""

import pytest
from support import texts
from support.flows import flow, lines, node, pattern, read_lines, runner


def source():
    where = {"dataset_root": str(texts.write_reviews(count=4))}
    return node("DatasetSource", "in", dataset={"type": "LabelledTextDataset", "parameters": where})


def classifier(**parameters):
    wrapper = {"model_path": str(texts.write_text_model())}
    return runner("moods", ["in"], "TextClassifier", wrapper, parameters)


@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_their_results_are_written_and_printed(headroom, isolation):
    sinks = lines("moods"), node("Printer", "say", "moods")
    result = headroom("flow", flow(source(), classifier(), *sinks, isolation=isolation))
    assert [line["objects"][0]["class"] for line in read_lines()] == ["negative", "positive"] * 2
    assert "width" not in read_lines()[0]
    assert "moods, frame 1: positive" in result.stderr


@pytest.mark.parametrize(
    "taker",
    [
        node("Viewer", "taker", "moods"),
        node("ROS2Publisher", "taker", "moods"),
        node("VideoWriter", "taker", "in", path="out.mp4"),
        node("ROS2Model", "taker", "in", service="find"),
    ],
    ids=lambda taker: taker["type"],
)
def test_a_node_that_needs_a_picture_is_refused_with_its_line(headroom, taker):
    refusal = headroom.refusal("check", flow(source(), classifier(), taker))
    assert "flow.json:" in refusal
    assert "taker: it takes a picture, and in gives the text 'text'" in refusal


def test_pictures_are_refused_as_a_texts_input(headroom):
    refusal = headroom.refusal("check", flow(pattern(), classifier()))
    assert "it takes the text 'text', and in gives a picture" in refusal
    refusal = headroom.refusal("check", flow(source(), classifier(service="infer")))
    assert "a request to its service gives a picture" in refusal
