"""Each detector's decoder, on outputs whose answer is known."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import QUICK, finding, finding_ids, write
from support.detections import mask_of, settings, write_annotations, write_fixed_model

NAMES = ["cat", "dog"]
# The picture is 128x64. In YOLO's input of 64x64 it is halved, and lies 16 pixels down.
INPUT = [1, 3, 64, 64]
ANCHORS = 8 * 8 + 4 * 4 + 2 * 2


@pytest.fixture
def detect(headroom, tmp_path):
    class Detect:
        names, truth, picture = NAMES, ({"category_id": 1, "bbox": [20, 12, 40, 16]},), (128, 64)
        # Without labels, the results are those of the deployed pipeline.
        is_labelled = False

        def arguments(self, preset, outputs, metadata=None, shape=INPUT, **parameters):
            Image.new("RGB", self.picture, "grey").save(tmp_path / "a.png")
            model = write_fixed_model("model.onnx", shape, outputs, **(metadata or {}))
            dataset = write_annotations(tmp_path, [tmp_path / "a.png"], self.names, self.truth)
            dataset = dataset if self.is_labelled else ("--dataset", "a.png")
            flags = ("--preset", preset, "--predictions", "found.json", *settings(**parameters))
            return ("run", model, *QUICK, *dataset, *flags)

        def __call__(self, *arguments, **parameters):
            self.record = headroom.record(*self.arguments(*arguments, **parameters))
            results = json.loads(Path("found.json").read_text())
            # The dataset's categories count from 1, and the model's classes from 0.
            shift = 0 if self.is_labelled else 1
            return [one | {"category_id": one["category_id"] + shift} for one in results]

        def refusal(self, *arguments, **parameters):
            return headroom(*self.arguments(*arguments, **parameters), code=2).stderr

    return Detect()


@pytest.fixture
def score(detect):
    detect.is_labelled = True
    return detect


def summary(results):
    return [
        (r["category_id"], round(r["score"], 3), np.round(r["bbox"], 1).tolist()) for r in results
    ]


def filled(left, top, right, bottom, size=(64, 128)):
    mask = np.zeros(size, bool)
    mask[top:bottom, left:right] = True
    return mask


def columns(*anchors):
    output = np.zeros((1, len(anchors[0]), ANCHORS))
    # In different blocks of the search, the last one among them.
    for place, anchor in zip((83, 5, 40, 41, 0), anchors, strict=False):
        output[0, :, place] = anchor
    return output


CROWD = columns(
    [20, 26, 20, 8, 0.9, 0.4],
    [21, 26, 20, 8, 0.8, 0.0],  # The same cat again.
    [21, 26, 20, 8, 0.0, 0.7],  # A dog in the same place.
    [60, 16, 16, 8, 0.3, 0.0],  # It reaches past two edges.
    [40, 40, 4, 4, 0.2, 0.0],
)
CAT, DOG = (1, 0.9, [20, 12, 40, 16]), (2, 0.7, [22, 12, 40, 16])
AT_EDGE = (1, 0.3, [104, 0, 24, 8])


def test_yolo_suppresses_within_a_class_and_undoes_the_letterbox(detect):
    assert summary(detect("YOLO11", [CROWD])) == [CAT, DOG, AT_EDGE]


def test_ap_has_the_makers_settings_and_the_timed_pipeline_its_own(score):
    unsure = {"category_id": 1, "bbox": [76, 44, 8, 8]}
    score.truth = (*score.truth, unsure)
    found = score("YOLO11", [CROWD], class_names="[cat, dog]", top_k=3)
    assert [one[1] for one in summary(found)] == [0.9, 0.7, 0.3, 0.2]
    assert score.record["outputs"]["objects_per_image"] == 3
    # Of 101 recalls, 51 have a precision of 1, and the others have 2 of 3.
    assert score.record["quality"]["ap"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert "score over 0.001" in score.record["quality"]["method"]
    score("YOLO11", [CROWD], class_names="[cat, dog]", eval_threshold=0.25)
    assert score.record["quality"]["ap"] == pytest.approx(51 / 101)


def test_for_ap_a_box_counts_for_each_class(score):
    both = columns([20, 26, 20, 8, 0.4, 0.9])
    score("YOLO11", [both], class_names="[cat, dog]")
    assert (score.record["quality"]["ap"], score.record["outputs"]["objects_per_image"]) == (1, 1)


@pytest.mark.parametrize("names", [{}, {"class_names": "[car, bus]"}])
def test_categories_are_never_matched_by_their_order(score, names):
    assert "no name is in both" in score.refusal("YOLO11", [CROWD], **names)


def test_yolos_own_class_numbers_need_no_names(detect, headroom):
    write("labels/a.txt", f"1 {42 / 128} {20 / 64} {40 / 128} {16 / 64}")
    arguments = detect.arguments("YOLO11", [CROWD])
    write("images/a.png", Path("a.png").read_bytes())
    labels = write("data.yaml", "val: images\nnames: [car, bus]")
    arguments = [labels if argument == "a.png" else argument for argument in arguments]
    assert headroom.record(*arguments)["quality"]["ap"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("parameters", "scores"),
    [
        ({"score_threshold": 0.1}, [0.9, 0.7, 0.3, 0.2]),
        ({"top_k": 2}, [0.9, 0.7]),
        ({"iou_threshold": 0.95}, [0.9, 0.8, 0.7, 0.3]),
        ({"iou_threshold": 0.95, "multi_label": "true"}, [0.9, 0.8, 0.7, 0.4, 0.3]),
    ],
)
def test_yolo_parameters(detect, parameters, scores):
    assert [found[1] for found in summary(detect("YOLOv8", [CROWD], **parameters))] == scores


def test_yolo_in_half_precision_and_in_fractions(detect):
    output = CROWD.copy()
    output[:, :4] /= 64
    assert summary(detect("YOLOv8", [np.float16(output)])) == [CAT, DOG, AT_EDGE]


def test_yolo_tells_the_pictures_of_a_batch_apart(detect, headroom, tmp_path):
    files = [tmp_path / "wide.png", tmp_path / "tall.png"]
    for file, size in zip(files, [(128, 64), (64, 128)], strict=True):
        Image.new("RGB", size).save(file)
    batch = np.concatenate([columns([20, 26, 20, 8, 0.9, 0]), columns([26, 20, 8, 20, 0, 0.6])])
    model = write_fixed_model("two.onnx", [2, 3, 64, 64], [batch])
    dataset = write_annotations(tmp_path, files, NAMES, detect.truth)
    dataset += tuple(settings(class_names="[cat, dog]"))
    headroom.quick(model, "--preset", "YOLO11", *dataset, "--predictions", "found.json")
    results = json.loads(Path("found.json").read_text())
    assert summary(results) == [CAT, (2, 0.6, [12, 20, 16, 40])]


ROWS = np.array([[[11, 22, 31, 30, 0.7, 1], [10, 22, 30, 30, 0.9, 0], [10, 22, 30, 30, 0.8, 0]]])


def test_yolo_end_to_end_is_not_suppressed(score):
    padded = np.concatenate([ROWS, np.zeros((1, 297, 6))], axis=1)
    found = score("YOLO26", [padded], class_names="[cat, dog]")
    assert summary(found) == [CAT, (1, 0.8, CAT[2]), DOG]


def test_names_come_from_the_metadata_unless_given(score):
    score.names = ['it\'s "ž" \\ {a}: b\xa0', "o'dog"]
    metadata = {"names": dict(enumerate(score.names[::-1])), "args": {"nms": True, "opset": None}}
    assert [found["category_id"] for found in score("YOLO11", [ROWS], metadata)] == [2, 2, 1]
    assert score.record["quality"]["label_mapping"] == "matched by name"
    score.names = NAMES
    found = score("YOLO11", [ROWS], metadata, class_names="[cat, dog]")
    assert [one["category_id"] for one in found] == [1, 1, 2]


def test_objects_that_the_ap_leaves_out_are_a_finding(score):
    score.truth = (*score.truth, {"category_id": 2, "bbox": [0, 0, 9, 9]})
    score("YOLO11", [ROWS], class_names="[cat, dog]")
    assert "classes-not-scored" not in finding_ids(score.record)
    score("YOLO11", [ROWS], class_names="[cat, hound]")
    assert "not scored: dog" in finding(score.record, "classes-not-scored")["evidence"]


def test_roboflows_group_may_have_a_classs_name(score, headroom):
    arguments = score.arguments("YOLO11", [ROWS], class_names="[cat, dog]")
    expected = headroom.record(*arguments)["quality"]["ap"]
    truth = json.loads(Path("truth.json").read_text())
    truth["categories"].insert(0, {"id": 0, "name": "cat"})
    write("truth.json", json.dumps(truth))
    assert headroom.record(*arguments)["quality"]["ap"] == expected > 0


def test_detrs_graph_has_the_names_of_the_config_beside_it(score):
    outputs = [np.array([[[9.0, 0, 0]]]), np.full((1, 1, 4), 0.5)]
    write("config.json", json.dumps({"id2label": {"0": "dog", "1": "cat"}}))
    assert [one["category_id"] for one in score("DETR", outputs)] == [2]


def test_a_compiled_model_has_its_originals_names(score, headroom):
    arguments = score.arguments("YOLO26", [ROWS], {"names": {0: "dog", 1: "cat"}})
    compiled = write_fixed_model("compiled.onnx", INPUT, [ROWS])
    headroom(*arguments, "--set", f"runtime.save_model_path={compiled}")
    assert [one["category_id"] for one in json.loads(Path("found.json").read_text())] == [2, 2, 1]


def test_a_model_without_names_says_so(detect, headroom):
    assert "does not name its classes" in headroom(*detect.arguments("YOLO11", [CROWD])).stderr


def zipped(head, name, text):
    file = io.BytesIO(head)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.tflite", lambda text: zipped(b"\0\0\0\0TFL3" * 99, "metadata.json", text)),
        ("a.torchscript", lambda text: zipped(b"", "a/extra/config.txt", text)),
        ("a.engine", lambda text: len(text).to_bytes(4, "little") + text.encode() + b"ftrt"),
    ],
)
def test_each_export_has_its_metadata_read_up_to_a_size(headroom, name, pack):
    def refusal(text):
        return headroom.refusal("tune", write(name, pack(text)), "--preset", "YOLO11")

    assert "the task 'obb'" in refusal('{"task": "obb"}')
    assert "over 262144 bytes" in refusal('{"task": "obb"}' + " " * 2**18)


def test_the_metadata_gives_an_open_graph_its_size(detect):
    found = detect("YOLO11", [CROWD], {"imgsz": [64, 64]}, ["N", 3, "H", "W"])
    assert summary(found) == [CAT, DOG, AT_EDGE]


def half_planes():
    """The first is positive left of x = 20 in the input, and the second above y = 28."""
    prototypes = -np.ones((1, 2, 16, 16))
    prototypes[0, 0, :, :5] = prototypes[0, 1, :7] = 1
    return prototypes


@pytest.mark.parametrize("channels_last", [False, True])
def test_yolo_masks_are_mixed_enlarged_and_cut(score, channels_last):
    prototypes = half_planes().transpose(0, 2, 3, 1) if channels_last else half_planes()
    output = columns(
        [20, 26, 20, 8, 0.9, 0, 1, 0],
        [20, 26, 20, 8, 0, 0.8, 0, -2],
        [50, 26, 8, 8, 0.7, 0, 1, 0],  # Its mask is empty.
    )
    score.truth = [{**score.truth[0], "segmentation": [[20, 12, 40, 12, 40, 28, 20, 28]]}]
    cat, dog = score("YOLOv8Seg", [prototypes, output], class_names="[cat, dog]")
    assert np.array_equal(mask_of(cat), filled(20, 12, 40, 28))
    assert np.array_equal(mask_of(dog), filled(20, 24, 60, 28))
    assert score.record["quality"]["metric"] == "segm"
    assert score.record["quality"]["ap"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("picture", "mode", "expected"),
    [
        # The padding, 13 pixels, ends inside a prototype's cell.
        ((128, 76), "letterbox", (0, 0, 128, 30)),
        ((128, 64), "stretch", (0, 0, 128, 28)),
        ((128, 64), "crop", (32, 0, 96, 28)),
    ],
)
def test_yolo_masks_follow_the_placement(detect, picture, mode, expected):
    detect.picture = picture
    rows = np.array([[[0, 0, 64, 64, 0.9, 0, 0, 1]]])
    more = {"crop_fraction": 1} if mode == "crop" else {}
    [cat] = detect(
        "YOLO26Seg", [rows, half_planes()], resize_mode=mode, class_names="[cat]", **more
    )
    assert np.array_equal(mask_of(cat), filled(*expected, picture[::-1]))


def test_yolo_keypoints(detect):
    detect.names = ["person"]
    points = [value for point in range(17) for value in (point, 20 + point, 0.5)]
    [person] = detect("YOLO11Pose", [columns([20, 26, 20, 8, 0.9, *points])])
    expected = [[2 * point, 8 + 2 * point] for point in range(17)]
    assert np.reshape(person["keypoints"], (17, 3))[:, :2].tolist() == expected


def test_the_metadata_tells_keypoints_from_classes(detect):
    metadata = {"task": "pose", "kpt_shape": (2, 2), "end2end": False}
    [cat] = detect("YOLO11", [columns([20, 26, 20, 8, 0.9, 0, 10, 20, 70, 3])], metadata)
    assert np.reshape(cat["keypoints"], (2, 3))[:, :2].tolist() == [[20, 8], [128, 0]]


@pytest.mark.parametrize(
    ("preset", "outputs", "metadata", "parameters", "words"),
    [
        ("YOLO11", [np.zeros((1, 1000))], {}, {}, "one output of 3 axes"),
        ("YOLO11", [np.zeros((1, 252, 7))], {}, {}, "is 1x252x7"),
        ("YOLO11Seg", [CROWD], {}, {}, "a second output"),
        ("YOLO11Pose", [CROWD], {}, {}, "51 values"),
        ("YOLO11Pose", [CROWD], {"task": "detect"}, {}, 'its head is "detect"'),
        ("YOLO11", [CROWD], {"task": "obb"}, {}, "the task 'obb'"),
        ("YOLO11", [CROWD], {"names": {0: "a", 2: "b"}}, {}, "is damaged"),
        ("YOLO11", [CROWD], {"names": "{0: 'a"}, {}, "'names' in"),
        ("YOLO11", [CROWD], {"names": {0: "cat"}}, {}, "2 classes, and 1 names"),
        ("YOLO11", [CROWD], {"kpt_shape": [-1, 3]}, {}, "keypoint_shape is a number"),
        ("YOLO26", [ROWS], {}, {"class_names": "[cat]"}, "found class 1"),
        ("YOLO26", [ROWS], {}, {"iou_threshold": 0.5}, "iou_threshold is for NMS"),
        ("YOLACT", [CROWD], {}, {"input_size": 64}, "YOLACT gives offsets"),
        ("ONNXYOLOV4", [CROWD], {}, {}, "YOLOv4 gives grids"),
        ("ONNXYOLOV4", [np.zeros((1, 21, 2, 2))] * 2, {}, {}, "do not fit 2 grids"),
        ("DETR", [np.zeros((1, 5, 3)), np.full((1, 5, 4), 9.0)], {}, {}, "DETR gives logits"),
    ],
)
def test_outputs_of_another_kind_are_refused(detect, preset, outputs, metadata, parameters, words):
    assert words in detect.refusal(preset, outputs, metadata, **parameters)


def yolact_outputs(*priors):
    """Each is a prior, offsets, the classes' scores and two coefficients."""
    prior, offsets, scores, weights = (np.array(part, float) for part in zip(*priors, strict=True))
    scores = np.concatenate([1 - scores.sum(1, keepdims=True), scores], axis=1)
    prototypes = 20 * half_planes().transpose(0, 2, 3, 1)
    return [offsets[None], scores[None], weights[None], prior, prototypes]


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 2, 3, 1, 0)])
def test_yolact_decodes_offsets_and_cuts_masks_a_cell_wide_of_the_box(detect, order):
    doubled = np.log(2) / 0.2
    outputs = yolact_outputs(
        ([0.25, 0.5, 0.25, 0.25], [10, -5, doubled, 0], [0.9, 0.06], [0, 1]),
        ([0.1, 0.1, 0.1, 0.1], [0, 0, 0, 0], [0.04, 0.04], [-1, 0]),
    )
    found = detect("YOLACT", [outputs[index] for index in order], input_size=64)
    assert summary(found) == [(1, 0.9, [32, 16, 64, 16]), (2, 0.06, [32, 16, 64, 16])]
    # Enlarging rounds the corners.
    assert (mask_of(found[0]) <= filled(24, 12, 104, 28)).all()
    assert mask_of(found[0])[20].sum() == 80
    assert mask_of(found[0])[:, 64].sum() == 16


@pytest.mark.parametrize(
    ("parameters", "scores"),
    [
        ({}, [0.9, 0.7]),
        ({"fast_nms": "true"}, [0.9]),
        ({"top_k": 1}, [0.9]),
        ({"score_threshold": 0.75, "iou_threshold": 0.9}, [0.9, 0.8]),
    ],
)
def test_yolact_suppression(detect, parameters, scores):
    chain = [
        ([x, 0.5, 0.4, 0.4], [0] * 4, [score, 0], [1, 0])
        for x, score in ((0.3, 0.9), (0.4, 0.8), (0.5, 0.7))
    ]
    found = detect("YOLACT", yolact_outputs(*chain), input_size=64, **parameters)
    assert [one[1] for one in summary(found)] == scores


def test_yolact_refuses_logits(detect):
    outputs = yolact_outputs(([0.5] * 4, [0] * 4, [3, -1], [-1, 1]))
    assert "softmax" in detect.refusal("YOLACT", outputs, input_size=64)


@pytest.mark.parametrize("count", [0, 3])
def test_yolact_with_nms_inside(score, count):
    boxes = np.array([[0, 0, 0.5, 0.5], [0, 0, 1, 1], [0, 0, 1, 1]])
    lists = [boxes, np.eye(2)[[1, 0, 0]], np.array([0, 1, 0]), np.array([0.3, 0.8, 0.01])]
    outputs = [*(part[:count] for part in lists), 20 * half_planes()[0].transpose(1, 2, 0)]
    found = score("YOLACTWithPostprocessing", outputs, input_size=64, class_names="[cat, dog]")
    assert summary(found) == [(2, 0.8, [0, 0, 128, 64]), (1, 0.3, [0, 0, 64, 32])][:count]
    assert not found or np.array_equal(mask_of(found[0]), filled(0, 0, 40, 64))


def darknet_grids(sides, per_grid, grid, anchor):
    """A dog at the far right of the second cell in the top row, twice as wide as its anchor."""
    grids = [np.full((1, per_grid, 7, side, side), -20.0) for side in sides]
    grids[grid][0, anchor, :, 0, 1] = [20, 0, np.log(2), 0, 0, -1, np.log(4)]
    return [one.reshape(1, -1, *one.shape[3:]) for one in grids]


def test_yolov4_has_its_anchors_whatever_the_order_of_its_grids(score):
    score.picture = (640, 320)
    grids = darknet_grids((10, 40, 20), 3, grid=1, anchor=0)
    grids[1] = np.roll(grids[1], 2, axis=2)
    found = score("ONNXYOLOV4", grids, shape=[1, 3, 320, 320], class_names="[cat, dog]")
    # The centre is 2.1 and 2.5 cells of 8 in.
    assert summary(found) == [(2, 0.4, [9.6, 12, 48, 16]), (1, 0.134, [9.6, 12, 48, 16])]


CONFIG = """[net]
width=64
[yolo] # The coarser grid stands first.
mask = 2,3
anchors = 1,1,  2,2,  3,3,  8,10
scale_x_y = 1.5
[route]
mask = nothing of ours
[yolo]
mask = 0,1
anchors = 1,1,  2,2,  3,3,  8,10
"""


@pytest.mark.parametrize("text", [CONFIG, "\ufeff" + CONFIG.replace("\n", " \r\n")])
def test_darknets_config_and_kennings_file_of_names(score, text):
    write("model.cfg", text)
    grids = darknet_grids((4, 8), 2, grid=0, anchor=1)
    found = score("ONNXYOLOV4", grids, class_names=write("pets.names", "dog\ncat\n"))
    box = [2 * (2.25 * 16 - 8), 3, 32, 10]
    assert summary(found) == [(1, 0.4, box), (2, 0.134, box)]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("mask = 2,3", "mask = 2,4", "the anchor 4"),
        ("mask = 2,3", "mask = 2,x", "model.cfg:4: mask takes numbers"),
        ("mask = 0,1", "", "needs a mask"),
        ("scale_x_y = 1.5", "new_coords=1", "Scaled-YOLOv4"),
        ("[yolo]", "[region]", "no [yolo] section"),
    ],
)
def test_a_config_that_cannot_be_used(detect, old, new, words):
    write("model.cfg", CONFIG.replace(old, new))
    assert words in detect.refusal("ONNXYOLOV4", darknet_grids((4, 8), 2, 0, 0))


def test_detr_leaves_out_no_object_and_cuts_no_box(detect):
    detect.names = [*NAMES, "bird"]
    logits = np.log([[[0.1, 0.2, 0.1, 0.6], [0.9, 0.02, 0.03, 0.05]]])
    boxes = np.array([[[0, 0.5, 0.5, 0.5], [40 / 128, 20 / 64, 40 / 128, 16 / 64]]])
    assert summary(detect("DETR", [logits, boxes])) == [CAT, (2, 0.2, [-32, 16, 64, 32])]
    assert summary(detect("DETR", [boxes, logits], score_threshold=0.5)) == [CAT]
