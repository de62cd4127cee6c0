"""Someone else's node, here one on rclpy, measured and scored as a model is."""

import time
from pathlib import Path

import numpy as np
import pytest
from headroom_msgs import action, srv
from kenning_computer_vision_msgs import msg as kenning
from kenning_computer_vision_msgs.action import SegmentationAction
from rclpy.action import ActionServer
from sensor_msgs.msg import Image
from support.cli import finding
from support.datasets import save
from support.detections import write_annotations
from support.flows import (
    CAT,
    PERSON,
    flow,
    level_of,
    lines,
    log_of,
    node,
    nodes_of,
    picture,
    pictures,
    read_lines,
    write_pictures,
)
from support.ros import detections_of, header_of, image_of, pixels_of
from vision_msgs.msg import Classification, Detection2DArray, ObjectHypothesis

COUNT = 8
WORK_S = 0.03


def number_of(image):
    return [level_of(number) for number in range(COUNT)].index(pixels_of(image)[0, 0, 1])


def detect(image):
    """It finds the person in every picture, and tells by the score in which."""
    time.sleep(WORK_S)
    return detections_of(image.header, [("person", 0.5 + number_of(image) / 100, PERSON)])


def on_topics(peer, answer, kind=Detection2DArray):
    publisher = peer.node.create_publisher(kind, "/found", 10)

    def take(image):
        for message in answer(image):
            publisher.publish(message)

    peer.node.create_subscription(Image, "/image", take, 10)
    return {"topic": "image", "result_topic": "found"}


def as_topic(peer):
    return on_topics(peer, lambda image: [detect(image)])


def as_service(peer):
    def answer(request, _):
        return srv.Infer.Response(success=True, detections=detect(request.image))

    peer.node.create_service(srv.Infer, "/find", answer)
    return {"service": "find"}


def as_action(peer):
    def answer(goal):
        found = detect(goal.request.image)
        goal.succeed()
        return action.Infer.Result(success=True, detections=found)

    ActionServer(peer.node, action.Infer, "/find", answer)
    return {"action": "find"}


def as_kennings_action(peer):
    def answer(goal):
        [frame] = goal.request.input
        score = detect(frame.frame).detections[0].results[0].hypothesis.score
        box = kenning.BoxMsg(xmin=20 / 128, ymin=12 / 64, xmax=100 / 128, ymax=52 / 64)
        found = kenning.SegmentationMsg(boxes=[box], classes=["person"], scores=[score])
        goal.succeed()
        return SegmentationAction.Result(success=True, segmentations=[found])

    ActionServer(peer.node, SegmentationAction, "/find", answer)
    return {"action": "find", "messages": "kenning"}


def evaluate(headroom, **parameters):
    files = sorted(Path(write_pictures(COUNT)).resolve().iterdir())
    marks = [
        {"image_id": number + 1, "category_id": category, "bbox": box}
        for number in range(COUNT)
        for category, box in ((1, PERSON), (2, CAT))
    ]
    write_annotations(".", files, ["person", "cat"], marks)
    where = {"annotations": "truth.json", "dataset_root": "pictures"}
    source = node("DatasetSource", "in", dataset={"type": "COCODataset", "parameters": where})
    theirs = node("ROS2Model", "theirs", "in", **parameters)
    record = headroom.record(
        "flow", flow(source, theirs, node("Score", "score", "theirs"), lines("theirs"))
    )
    for entry in read_lines():
        assert entry["objects"][0]["score"] == pytest.approx(
            0.5 + int(Path(entry["file"]).stem) / 100
        )
    return record


@pytest.mark.parametrize("in_flight", [1, 3])
@pytest.mark.parametrize("serve", [as_topic, as_service, as_action, as_kennings_action])
def test_it_is_timed_and_scored(headroom, peer, serve, in_flight):
    record = evaluate(headroom, in_flight=in_flight, **serve(peer))
    theirs = nodes_of(record)["theirs"]
    assert (theirs["frames"], theirs["dropped"]) == (COUNT, 0)
    assert theirs["work"]["mean_ms"] > 1e3 * WORK_S
    # Every person, and no cat.
    assert record["quality"]["ap"] == pytest.approx(0.5)


def test_a_picture_with_no_answer_is_dropped_and_costs_quality(headroom, peer):
    def answer(image):
        stray = detections_of(header_of(0), [("cat", 1.0, CAT)])
        return [stray, detect(image)] if number_of(image) % 4 else []

    record = evaluate(headroom, timeout=1, **on_topics(peer, answer))
    assert finding(record, "frames-dropped")["evidence"] == f"theirs: 2 of {COUNT}."
    assert "2 of the 8 samples had no result" in record["quality"]["method"]
    # COCO counts precision at 101 points of recall, and 76 of them are reached.
    assert record["quality"]["ap"] == pytest.approx(76 / 101 / 2)
    assert "has another stamp" in log_of(record)


def test_answers_with_new_stamps_are_matched_by_their_order(headroom, peer):
    def answer(image):
        image.header = header_of(0)
        return [detect(image)]

    assert evaluate(headroom, match="order", **on_topics(peer, answer))["quality"]["count"] == COUNT


def test_an_answer_that_is_no_number_is_malformed(headroom, peer):
    def answer(image):
        broken = detections_of(image.header, [("person", float("nan"), PERSON)])
        return [broken if number_of(image) == 2 else detect(image)]

    theirs = nodes_of(evaluate(headroom, **on_topics(peer, answer)))["theirs"]
    assert (theirs["frames"], theirs["malformed"]) == (COUNT - 1, 1)


@pytest.mark.parametrize(
    ("names", "top1"), [(["dark", "dog", "Bright", "dark"], 0.5), (["dog"] * 4, None)]
)
def test_classes_are_matched_with_the_datasets_by_name(headroom, peer, names, top1):
    for number, folder in enumerate(["dark", "dark", "bright", "bright"]):
        save(f"set/{folder}/{number}.png", picture(number))

    def answer(image):
        best = ObjectHypothesis(class_id=names[number_of(image)], score=0.9)
        return [Classification(header=image.header, results=[best])]

    topics = on_topics(peer, answer, Classification)
    dataset = {"type": "ImageFolderDataset", "parameters": {"dataset_root": "set"}}
    source = node("DatasetSource", "in", dataset=dataset)
    theirs = node("ROS2Model", "theirs", "in", result="classes", **topics)
    record = headroom.record("flow", flow(source, theirs, node("Score", "score", "theirs")))
    if top1 is None:
        assert "none of its classes, such as 'dog'" in record["outputs"]["unscored_reason"]
        assert not record.get("quality")
    else:
        assert record["quality"]["top1"] == top1
        assert "1 results name a class that the dataset lacks" in record["quality"]["method"]


def test_depth_in_millimetres_becomes_metres(headroom, peer):
    def answer(image):
        return [image_of(np.full((4, 6), 1500, np.uint16), "16UC1", header=image.header)]

    theirs = node("ROS2Model", "theirs", "in", result="depth", **on_topics(peer, answer, Image))
    headroom("flow", flow(pictures(2), theirs, lines("theirs")))
    assert [entry["depth"]["max"] for entry in read_lines()] == [1.5, 1.5]


def test_a_node_that_is_not_there_is_named(headroom):
    file = flow(pictures(1), node("ROS2Model", "theirs", "in", service="find", wait=0.2))
    assert "did not find the service /find" in headroom("flow", file, code=3).stderr
