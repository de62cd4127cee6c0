"""Models on a detector's boxes, and models that several sources share."""

import pytest
from support.flows import (
    CAT,
    PERSON,
    box_of,
    classifier,
    finder,
    flow,
    folder,
    lines,
    node,
    nodes_of,
    pictures,
    python,
    read_lines,
    spotter,
)

ISOLATIONS = ["threads", "processes"]


def kinds_in(entry):
    return [
        (one["box"], one.get("attributes", {}).get("kind", {}).get("class"))
        for one in entry["objects"]
    ]


@pytest.mark.parametrize("isolation", ISOLATIONS)
@pytest.mark.parametrize("batch", [{}, {"batch": 4}])
def test_each_box_gets_the_class_of_its_own_pixels(headroom, isolation, batch):
    nodes = pictures(5), finder("in"), classifier("finder", **batch), lines("kind")
    headroom("flow", flow(*nodes, isolation=isolation))
    assert [kinds_in(entry) for entry in read_lines()] == [[(PERSON, "dotted"), (CAT, "plain")]] * 5
    assert all("mask" in one for one in read_lines()[0]["objects"])


@pytest.mark.parametrize(
    ("choice", "kinds"),
    [
        ({"crop_classes": ["cat"]}, [None, "plain"]),
        ({"crop_threshold": 0.7}, ["dotted", None]),
        ({"max_crops": 1}, ["dotted", None]),
        ({"max_people": 1}, ["dotted", None]),
        ({"crop_threshold": 0.95}, [None, None]),
    ],
)
def test_a_box_that_is_not_cropped_goes_on_as_it_is(headroom, choice, kinds):
    headroom("flow", flow(pictures(1), finder("in"), classifier("finder", **choice), lines("kind")))
    assert kinds_in(read_lines()[0]) == list(zip([PERSON, CAT], kinds, strict=True))


def test_what_a_detector_finds_in_a_crop_is_placed_in_the_frame(headroom):
    area = python("return [{'class': 'area', 'box': [24, 16, 64, 32], 'track': 7}]", "in")
    headroom("flow", flow(pictures(4), area, spotter("own"), lines("spotter")))
    for entry in read_lines():
        [found] = entry["objects"]
        x, y, _, _ = box_of(entry["frame"])
        # The crop is enlarged twice for the model.
        assert found["box"] == pytest.approx([x + 3, y + 3, 6, 6], abs=0.6)
        assert found["track"] == 7


def test_a_box_outside_the_frame_is_not_cropped(headroom):
    boxes = [[-50, -50, 40, 40], [500, 0, 10, 10], [10, 10, 0, 0], [-20, -20, 100, 100]]
    given = python(f"return [{{'class': 'a', 'box': box}} for box in {boxes}]", "in")
    headroom("flow", flow(pictures(1), given, classifier("own"), lines("kind")))
    assert [kind for _, kind in kinds_in(read_lines()[0])] == [None, None, None, "dotted"]


SOURCES = {"left": range(12), "right": range(30, 39), "top": range(50, 62)}


@pytest.mark.parametrize("isolation", ISOLATIONS)
def test_each_source_of_a_shared_model_gets_its_own_results(headroom, isolation):
    sources = [folder(name, numbers) for name, numbers in SOURCES.items()]
    model = spotter(*SOURCES, batch=3, max_wait=0.05)
    record = headroom.record("flow", flow(*sources, model, lines("spotter"), isolation=isolation))
    for name, numbers in SOURCES.items():
        own = [entry for entry in read_lines() if entry["source"] == name]
        assert [entry["objects"][0]["box"] for entry in own] == [box_of(n) for n in numbers]
    shared = nodes_of(record)["spotter"]
    assert (shared["frames"], shared["dropped"]) == (33, 0)
    assert isolation == "processes" or shared["frames_per_batch"] > 1.5


def test_a_silent_source_does_not_hold_a_batch_back(headroom):
    sources = folder("left", range(6)), folder("right", range(2), rate=0.5)
    headroom("flow", flow(*sources, spotter("left", "right", batch=2), lines("spotter")))
    *earlier, last = read_lines()
    assert (len(earlier), last["source"], last["frame"]) == (7, "right", 1)


def test_a_source_beside_a_shared_model_picks_its_frames(headroom):
    sources = folder("left", range(3)), folder("right", range(2))
    after = classifier("spotter", "right")
    headroom("flow", flow(*sources, spotter("left", "right"), after, lines("kind")))
    assert [kinds_in(entry) for entry in read_lines()] == [[(box_of(n), "dotted")] for n in (0, 1)]


def test_tracks_of_two_sources_never_share_a_number(headroom):
    sources = folder("left", range(4)), folder("right", range(4))
    nodes = finder("left", "right"), node("Tracker", "tracks", "finder"), classifier("tracks")
    headroom("flow", flow(*sources, *nodes, lines("kind")))
    seen = {(e["source"], one["class"], one["track"]) for e in read_lines() for one in e["objects"]}
    assert sorted(track for _, _, track in seen) == [1, 2, 3, 4]
    assert len(read_lines()) == 8
