"""Whole runs of models that find a red dot as every keypoint, so that the answer is known."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import QUICK, outside_data, runs_per_batch, write
from support.detections import settings, write_fixed_model
from support.models import write_model
from support.working_models import interpreter

# For each picture, each person's box and dot. Two of the boxes reach outside once they are grown.
PEOPLE = {
    1: [([20, 30, 60, 110], (41, 77)), ([200, 100, 90, 100], (263, 121))],
    2: [],
    3: [
        ([2, 4, 70, 90], (50, 30)),
        ([130, 20, 50, 80], (141, 66)),
        ([240, 140, 70, 90], (270, 200)),
    ],
}
DOTS = [(picture, dot) for picture, people in PEOPLE.items() for _, dot in people]
# Red less green, which is alike for every grey.
REDNESS = np.array([0.229, -0.224, 0], np.float32).reshape(1, 3, 1, 1)


@pytest.fixture
def dataset(headroom):
    images, annotations = [], []
    rows, columns = np.mgrid[:240, :320]
    for picture, people in PEOPLE.items():
        pixels = np.zeros((240, 320, 3), np.uint8)
        for box, (x, y) in people:
            bell = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 50)
            pixels[..., 0] += (255 * bell).astype(np.uint8)
            person = {"id": len(annotations) + 1, "image_id": picture, "category_id": 1}
            person |= {"bbox": box, "area": box[2] * box[3], "keypoints": [x, y, 2] * 17}
            annotations.append(person)
        Image.fromarray(pixels).save(f"{picture}.png")
        images.append({"id": picture, "file_name": f"{picture}.png", "width": 320, "height": 240})
    # MMPose runs on neither of these.
    unmarked = {"image_id": 2, "bbox": [9, 9, 50, 50], "keypoints": [0] * 51}
    annotations += [person | unmarked | {"id": 8}, person | unmarked | {"id": 9, "iscrowd": 1}]
    content = {"images": images, "annotations": annotations}
    write("people.json", json.dumps(content | {"categories": [{"id": 1, "name": "person"}]}))
    return "--dataset", "people.json"


def heatmap_model(keypoints=17, sides="128,96"):
    text = f"""(float[N,3,{sides}] x) => (float[N,{keypoints},H,W] maps) {{
        maps = Conv<strides=[2,2]>(x, redness) }}"""
    return write_model("heatmap.onnx", text, redness=REDNESS.repeat(keypoints, 0))


def simcc_model(keypoints=17):
    text = f"""(float[N,3,128,96] x) => (float[N,{keypoints},96] a, float[N,{keypoints},128] b) {{
        maps = Conv(x, redness)
        a = ReduceMax<axes=[2], keepdims=0>(maps)
        b = ReduceMax<axes=[3], keepdims=0>(maps) }}"""
    return write_model("simcc.onnx", text, redness=REDNESS.repeat(keypoints, 0))


def rtmo_model(scores=(0.9, 0.5)):
    """Its keypoints' scores are the first channel of the input's corner and of its centre."""
    boxes = [[8, 16, 24, 48, scores[0]], [40, 16, 56, 48, scores[1]]]
    text = """(float[1,3,64,64] x) => (float[1,2,5] dets, float[1,2,17,3] keypoints) {
        dets = Identity(boxes)
        flat = Flatten(x)
        seen = Gather<axis=1>(flat, where)
        scores = Mul(seen, third)
        keypoints = Add(scores, places) }"""
    return write_model(
        "rtmo.onnx",
        text,
        boxes=np.array([boxes], np.float32),
        where=np.array([0, 32 * 64 + 32]).reshape(2, 1, 1),
        third=np.array([0, 0, 1], np.float32),
        places=np.tile(np.array([16, 24, 0], np.float32), (1, 2, 17, 1)),
    )


def run(headroom, model, *flags, preset="TopDownPose"):
    record = headroom.quick(model, "--preset", preset, "--predictions", "found.json", *flags)
    return record, json.loads(Path("found.json").read_text())


def late_refusal(headroom, *flags):
    """What only the dataset shows ends the run, and keeps its timing."""
    result = headroom("run", *flags, "--preset", "TopDownPose", *QUICK, "--json", code=2)
    assert json.loads(result.stdout)["timing"]["count"] == 10
    return result.stderr


def points_of(result):
    return np.reshape(result["keypoints"], (-1, 3))


def assert_on_dots(results, pixels, dots=DOTS):
    found = sorted(results, key=lambda result: (result["image_id"], result["bbox"]))
    assert [result["image_id"] for result in found] == [picture for picture, _ in dots]
    for result, (_, dot) in zip(found, dots, strict=True):
        assert np.abs(points_of(result)[:, :2] - dot).max() < pixels


@pytest.mark.parametrize(
    ("model", "values", "pixels"),
    [
        (simcc_model, {}, 0.8),
        (simcc_model, {"flip_test": "false"}, 0.8),
        # The flip test shifts a heatmap as MMPose's training needs, and this one is not trained.
        (heatmap_model, {"flip_test": "false"}, 0.8),
        (heatmap_model, {"flip_test": "false", "refinement": "dark"}, 0.05),
    ],
)
def test_each_head_finds_the_dots_in_the_datasets_boxes(headroom, dataset, model, values, pixels):
    record, results = run(headroom, model(), *dataset, *settings(**values))
    assert_on_dots(results, pixels)
    assert record["quality"]["metric"] == "keypoints"
    assert record["quality"]["ap"] == pytest.approx(1)
    assert "the dataset's own boxes" in record["quality"]["method"]
    assert ("with flip test" in record["quality"]["method"]) == ("flip_test" not in values)
    assert record["outputs"]["pictures"]


def test_the_flip_test_is_in_the_ap_and_not_in_the_times(headroom, dataset):
    # With one picture, every batch has the same people.
    content = json.loads(Path("people.json").read_text())
    content["images"], content["annotations"] = content["images"][:1], content["annotations"][:2]
    write("people.json", json.dumps(content))

    def runs_and_poses(**values):
        record, results = run(headroom, heatmap_model(), *dataset, *settings(**values))
        return runs_per_batch(record)["compute"], results

    usual, with_flip, without = (runs_and_poses(flip_test=v) for v in ("null", "true", "false"))
    assert usual[0] == without[0] == with_flip[0] / 2 == 2
    assert usual[1] == with_flip[1] != without[1]


def calibration_tensors(headroom, *flags):
    keep = "[shutil.copy(b[0], f'{i}.npy') for i, b in enumerate(request['calibration'])]"
    # A detector is calibrated too, on whole pictures.
    keep = f"request['input'].endswith('probe.onnx') and {keep}"
    python = interpreter(f"{keep}; shutil.copy(request['input'], request['output'])")
    own = ("--preset", "TopDownPose", "--precision", "int8", "--set", f"optimizers.python={python}")
    record = headroom.record("optimize", *flags, *own)
    return record, [np.load(file) for file in sorted(Path().glob("*.npy"))]


@pytest.mark.parametrize("people", ["dataset", "detector"])
def test_calibration_tensors_are_the_crops_that_inference_feeds(headroom, dataset, people):
    # Each keypoint lies at the top left, and its score is one value of the crop.
    places = np.random.default_rng(0).choice(
        np.arange(128 * 96).reshape(128, 96)[40:72, 30:70].ravel(), 17
    )
    text = """(float[1,3,128,96] x) => (float[1,17,96] a, float[1,17,128] b) {
        flat = Flatten(x)  picked = Gather<axis=1>(flat, places)  raised = Add(picked, three)
        a = Mul(raised, across)  b = Mul(raised, down) }"""
    peaks = {"across": np.eye(1, 96, dtype=np.float32), "down": np.eye(1, 128, dtype=np.float32)}
    model = write_model("probe.onnx", text, places=places[:, None], three=np.float32(3), **peaks)
    flags = [model, *settings(flip_test="false", oks_threshold=1)]
    if people == "detector":
        rows = np.array([[[4, 14, 16, 36, 0.9, 0], [40, 28, 58, 48, 0.8, 0]]])
        finder = write_fixed_model("finder.onnx", [1, 3, 64, 64], [rows])
        own = {"detector": "YOLO26", "graphs.detector": finder, "detector_classes": "person"}
        flags += settings(**own)
    # Only the picture with nobody in it is scored, so the others are left for calibration.
    held_out = ("--set", "dataset.split_fraction_test=0.1")
    record, tensors = calibration_tensors(headroom, *flags, *dataset, *held_out)
    assert people == "detector" or "no sample calls" in record["fidelity"]["unknown_reason"]

    results = [one for one in run(headroom, *flags, *dataset)[1] if one["image_id"] != 2]
    assert len(tensors) == len(results) == {"dataset": 5, "detector": 4}[people]
    calibrated = sorted((tensor.ravel()[places] + 3).round(3).tolist() for tensor in tensors)
    inferred = sorted(points_of(result)[:, 2].round(3).tolist() for result in results)
    assert np.allclose(calibrated, inferred, rtol=0, atol=0.002)
    assert np.ptp(calibrated) > 0.5


def test_udp_crops_and_decodes_by_the_same_measure(headroom, dataset):
    text = "(float[N,3,128,96] x) => (float[N,17,128,96] maps) { maps = Conv(x, redness) }"
    model = write_model("udp.onnx", text, redness=REDNESS.repeat(17, 0))
    for flip in ("false", "true"):
        _, results = run(headroom, model, *dataset, *settings(refinement="udp", flip_test=flip))
        assert_on_dots(results, 0.05)


@pytest.mark.parametrize("batch", [2, 3, 8])
def test_batches_of_people_give_the_same_poses(headroom, dataset, batch):
    flags = (simcc_model(), *dataset, *settings(flip_test="true"))
    assert run(headroom, *flags, "--batch", batch)[1] == run(headroom, *flags)[1]


def test_halpe_is_scored_on_cocos_keypoints(headroom, dataset):
    record, results = run(headroom, simcc_model(26), *dataset, *settings(flip_test="true"))
    assert record["quality"]["ap"] == pytest.approx(1)
    assert {len(points_of(result)) for result in results} == {17}


def test_open_sides_are_mmposes_usual_ones(headroom, dataset):
    record, _ = run(headroom, heatmap_model(sides="A,B"), *dataset)
    assert record["model"]["inputs"][0]["shape"] == [1, 3, 256, 192]


def detection(picture, box, score, category=1):
    return {"image_id": picture, "category_id": category, "bbox": box, "score": score}


def test_people_from_a_file_are_rescored_and_suppressed(headroom, dataset):
    first, second = (box for box, _ in PEOPLE[1])
    listed = [
        detection(1, first, 0.5),
        detection(1, [22, 28, 60, 110], 0.4),
        detection(1, second, 0.2),
        detection(1, [5, 5, 0, 0], 0.9),
        detection(3, PEOPLE[3][0][0], 0.9, category=18),
        detection(77, first, 0.9),
    ]
    write("boxes.json", json.dumps(listed))
    flags = (simcc_model(), *dataset, *settings(people_file="boxes.json"))
    record, results = run(headroom, *flags)
    assert_on_dots(results, 0.8, DOTS[:2])
    assert results[0]["score"] == pytest.approx(0.5 * points_of(results[0])[:, 2].mean())
    # Two of five people, at 41 of COCO's 101 recalls.
    assert record["quality"]["ap"] == pytest.approx(41 / 101)
    assert "people from boxes.json" in record["quality"]["method"]
    assert len(run(headroom, *flags, *settings(oks_threshold=1))[1]) == 3
    assert len(run(headroom, *flags, *settings(people_threshold=0.3))[1]) == 1


def test_the_whole_picture_is_one_person(headroom, dataset):
    record, results = run(headroom, simcc_model(), *dataset, *settings(people="picture"))
    assert [result["bbox"] for result in results] == [[0, 0, 320, 240]] * 3
    assert "the whole picture" in record["quality"]["method"]


def test_without_a_dataset_the_stages_are_timed_and_nothing_is_scored(headroom):
    record, _ = run(headroom, simcc_model())
    assert record["quality"] is None
    assert "the whole picture" in record["outputs"]["preprocessing"]
    assert {"preprocess", "postprocess"} <= {stage["name"] for stage in record["stages"]}


def detector():
    """As YOLO: a person and a dog where the first picture's people are, and an unsure person."""
    output = np.zeros((1, 84, 2100), np.float32)
    boxes = [(PEOPLE[1][0][0], 0, 0.8), (PEOPLE[1][1][0], 16, 0.9), (PEOPLE[1][1][0], 0, 0.2)]
    for index, ((x, y, width, height), label, score) in enumerate(boxes):
        output[0, :4, index] = x + width / 2, y + height / 2 + 40, width, height
        output[0, 4 + label, index] = score
    text = "(float[1,3,320,320] x) => (float[1,84,2100] y) { y = Identity(boxes) }"
    write_model("detector.onnx", text, boxes=output)
    return settings(detector="YOLO11", graphs="{detector: detector.onnx}")


def test_a_detectors_people(headroom, dataset):
    flags = (simcc_model(), *dataset, *detector())
    record, results = run(headroom, *flags)
    # The unsure person is scored, and is not part of what is timed.
    assert_on_dots([result for result in results if result["image_id"] == 1], 0.8, DOTS[:2])
    assert record["outputs"]["objects_per_image"] == 1
    assert "the detector YOLO11, scoring at least 0.01" in record["quality"]["method"]
    assert runs_per_batch(record)["detector"] == 1
    # Dogs' poses are not scored as people's.
    assert "no name is in both" in late_refusal(headroom, *flags, *settings(class_name="dog"))
    write("dogs.json", Path("people.json").read_text().replace('"person"', '"dog"'))
    dogs = ("--dataset", "dogs.json", *detector(), *settings(class_name="dog"))
    _, results = run(headroom, simcc_model(), *dogs)
    assert_on_dots([result for result in results if result["image_id"] == 1], 0.8, DOTS[1:2])
    # This is below the detector's own threshold.
    record, results = run(headroom, *flags, *settings(people_threshold=0.1, eval_threshold=0.3))
    assert record["outputs"]["objects_per_image"] == 2
    assert_on_dots([result for result in results if result["image_id"] == 1], 0.8, DOTS[:1])
    renamed = ["person" if index == 16 else f"c{index}" for index in range(80)]
    _, results = run(headroom, *flags, *settings(detector_classes=renamed))
    assert_on_dots([result for result in results if result["image_id"] == 1], 0.8, DOTS[1:2])
    assert "no class named 'walker'" in late_refusal(
        headroom, *flags, *settings(class_name="walker")
    )


def test_a_detector_has_its_own_class_names_and_licence(headroom, dataset):
    rows = np.array([[[0, 0, 20, 20, 0.9, 0], [30, 20, 60, 50, 0.8, 1]]])
    model = write_fixed_model("own.onnx", [1, 3, 64, 64], [rows], names={0: "ball", 1: "person"})
    flags = settings(**{"detector": "YOLO26", "graphs.detector": model})
    record, results = run(headroom, simcc_model(), *dataset, *flags)
    assert [result["bbox"] for result in results] == [[150, 60, 150, 150]] * 3
    assert record["model"]["licence"] == "AGPL-3.0, for the detector"


def test_rtmo_sees_the_whole_picture_centred_in_bgr(headroom):
    Path("pictures").mkdir()
    Image.new("RGB", (320, 160), (10, 20, 30)).save("pictures/one.png")
    _, results = run(headroom, rtmo_model(), "--dataset", "pictures", preset="RTMO")
    assert [result["bbox"] for result in results] == [[40, 0, 80, 160], [200, 0, 80, 160]]
    assert [points_of(result)[0].tolist() for result in results] == [[80, 40, 114], [80, 40, 30]]


def test_kennings_wrappers(headroom, dataset):
    def count(model, preset, **values):
        record, _ = run(headroom, model, *dataset, *settings(**values), preset=preset)
        return round(record["outputs"]["objects_per_image"] * record["outputs"]["count"])

    assert count(rtmo_model(), "MMPoseRTMOONNX") == 3
    assert len(run(headroom, rtmo_model(), *dataset, preset="MMPoseRTMOONNX")[1]) == 6
    assert count(rtmo_model(), "MMPoseRTMOONNX", keypoint_threshold=0.4, box_threshold=0.5) == 6
    assert count(rtmo_model(), "MMPoseModelWrapper", pose_input_size="[64,64]") == 6
    assert count(simcc_model(), "MMPoseModelWrapper") == 5
    named = {"model_type": "rtmpose", "pose_input_size": "[96,128]"}
    assert count(simcc_model().rename("other.onnx"), "MMPoseModelWrapper", **named) == 5
    assert count(simcc_model(), "MMPoseONNX", input_size="[96,128]") == 5
    assert count(simcc_model(), "MMPoseDetectionInput", class_name="person") == 5
    wrong = ("--preset", "MMPoseModelWrapper", *settings(model_type="rtmo"))
    assert "model_type" in headroom.refusal("run", simcc_model(), *wrong, *QUICK)


def test_kennings_scenario_passes_check(headroom):
    headroom("check", outside_data("kenning/scenarios/configs/mmpose-video.yml"))


@pytest.mark.parametrize(
    ("model", "values", "cause"),
    [
        (simcc_model, {"refinement": "dark"}, "has a SimCC head"),
        (heatmap_model, {"blur_kernel": 17}, "needs a refinement"),
        (heatmap_model, {"refinement": "udp", "blur_kernel": 12}, "must be odd"),
        (lambda: simcc_model(21), {"flip_test": "true"}, "21 keypoints"),
        (simcc_model, {"flip_test": "true", "flip_indices": [1] * 17}, "mirror image"),
        (simcc_model, {"flip_test": "false", "flip_indices": [0]}, "needs flip_test"),
        (rtmo_model, {}, "'dets' is 1x2x5"),
        (simcc_model, {"people": "picture", "people_file": "other.json"}, "set only one"),
        (simcc_model, {"people_threshold": 0.5}, "needs a detector"),
        (simcc_model, {"detector_classes": "person"}, "needs a detector"),
        (simcc_model, {"detector": "ImageClassifier"}, "not a detector"),
        (simcc_model, {"people_file": "people.json"}, "not a file of COCO results"),
        (simcc_model, {"resize_mode": "stretch"}, "resize_mode"),
    ],
)
def test_refusals(headroom, dataset, model, values, cause):
    write("other.json", "[]")
    flags = ("--preset", "TopDownPose", *dataset, *QUICK, *settings(**values))
    assert cause in headroom.refusal("run", model(), *flags)


@pytest.mark.parametrize(
    ("keypoints", "values", "cause"),
    [
        (5, {}, "gives 5 keypoints"),
        (17, {"people_file": "other.json"}, "lists no person in any of these pictures"),
        (17, {"class_name": "dog"}, "no class named 'dog'"),
    ],
)
def test_what_does_not_fit_the_dataset(headroom, dataset, keypoints, values, cause):
    write("other.json", json.dumps([detection(77, [0, 0, 9, 9], 1)]))
    assert cause in late_refusal(headroom, simcc_model(keypoints), *dataset, *settings(**values))
