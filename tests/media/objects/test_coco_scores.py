import json

import pytest
from support.cli import finding_ids, outside_data, write

KEYS = {
    "AP": "ap", "AP50": "ap50", "AP75": "ap75", "APs": "ap_small",
    "APm": "ap_medium", "APl": "ap_large",
    "AR": "ar", "AR1": "ar1", "AR10": "ar10", "AR100": "ar100", "AR50": "ar50", "AR75": "ar75",
    "ARs": "ar_small", "ARm": "ar_medium", "ARl": "ar_large",
}  # fmt: skip


def annotations(*boxes, **changes):
    return {
        "images": [{"id": 7, "width": 200, "height": 100, "file_name": "a.png"}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": box} | changes for box in boxes],
    }


def result(box, score=0.9, **changes):
    return {"image_id": 7, "category_id": 3, "bbox": box, "score": score} | changes


def arguments(truth, results):
    files = [
        write(name, content if isinstance(content, str | bytes) else json.dumps(content))
        for name, content in (("truth.json", truth), ("results.json", results))
    ]
    return "report", "--annotations", files[0], "--predictions", files[1]


def test_the_figures_are_those_of_pycocotools(headroom):
    folder = outside_data("coco-eval-golden")
    checked = 0
    for metric, case in json.loads((folder / "expected.json").read_text()).items():
        if not isinstance(case, dict):
            continue
        files = ("--annotations", folder / case["ground_truth"])
        files += ("--predictions", folder / case["results"])
        quality = headroom.record("report", *files, "--metric", metric)["quality"]
        for name, expected in case["stats"].items():
            assert quality[KEYS[name]] == pytest.approx(expected, abs=1e-9), (metric, name)
            checked += 1
    assert checked >= 34


def test_a_false_alarm_costs_the_precision_of_what_ranks_below_it(headroom):
    first, second = [0, 0, 40, 40], [100, 0, 40, 40]
    results = [result(first, 0.9), result([50, 50, 40, 40], 0.8), result(second, 0.7)]
    quality = headroom.record(*arguments(annotations(first, second), results))["quality"]
    assert quality["ap"] == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert (quality["ar1"], quality["ar100"], quality["ap_small"]) == (0.5, 1, None)
    assert quality["curves"][0]["precision"] == pytest.approx([1] * 51 + [2 / 3] * 50)


def test_an_overlap_counts_up_to_its_threshold(headroom):
    files = arguments(annotations([0, 0, 100, 50]), [result([0, 0, 72, 50])])
    quality = headroom.record(*files)["quality"]
    assert (quality["ap"], quality["ap50"], quality["ap75"]) == (0.5, 1, 0)


def test_what_lies_in_a_crowd_is_no_mistake(headroom):
    truth = annotations([0, 0, 40, 40], [100, 0, 100, 100])
    truth["annotations"][1]["iscrowd"] = 1
    results = [result([110, 10, 9, 9]), result([150, 10, 9, 9]), result([0, 0, 40, 40], 0.1)]
    assert headroom.record(*arguments(truth, results))["quality"]["ap"] == 1


def test_a_polygon_and_its_runs_are_one_mask(headroom):
    truth = annotations([1, 2, 2, 3], segmentation=[[1, 2, 3, 2, 3, 5, 1, 5]])
    mask = {"size": [100, 200], "counts": [102, 3, 97, 3, 19795]}
    quality = headroom.record(*arguments(truth, [result([9, 9, 1, 1], segmentation=mask)]))[
        "quality"
    ]
    assert (quality["metric"], quality["ap"]) == ("segm", 1)


def test_no_predictions_score_nothing_and_miss_a_limit(headroom):
    files = arguments(annotations([0, 0, 9, 9]), "[\n]\n")
    assert headroom.record(*files, "--require", "quality.ap>0", code=1)["quality"]["ap"] == 0


def test_files_as_exporters_write_them(headroom):
    truth = (
        b"\xef\xbb\xbf"
        + json.dumps(annotations([0, 0, 9, 9], iscrowd=False, segmentation=[]), indent=2)
        .replace("\n", "\r\n")
        .encode()
    )
    results = [result([0, 0, 9, 9], "0.5", image_id="7", category_id=3.0, extra={"a": [{"b": 1}]})]
    assert headroom.record(*arguments(truth, results))["quality"]["ap"] == 1


def test_predictions_for_a_part_of_the_images_are_pointed_out(headroom):
    truth = annotations([0, 0, 9, 9])
    truth["images"] += [truth["images"][0] | {"id": number} for number in (8, 9, 10)]
    record = headroom.record(*arguments(truth, [result([0, 0, 9, 9])]))
    assert finding_ids(record) == ["images-without-predictions"]


def test_a_missing_box_is_that_of_the_marked_keypoints(headroom):
    marked = [value for i in range(16) for value in (150 + 2 * i, 50 + 2 * i, 2)] + [0, 0, 0]
    found = [value for i in range(17) for value in (153 + 2 * i, 50 + 2 * i, 1)]
    scores = []
    for box in ([], [150, 50, 30, 30], [0, 0, 180, 80]):
        files = arguments(annotations(box, keypoints=marked), [result([], keypoints=found)])
        scores.append(headroom.record(*files, "--metric", "keypoints")["quality"]["ap"])
    assert scores[0] == scores[1] < scores[2]


def test_class_indices_in_the_place_of_categories_are_pointed_out(headroom):
    files = arguments(annotations([0, 0, 9, 9]), [result([0, 0, 9, 9], category_id=0)])
    assert finding_ids(headroom.record(*files)) == ["unknown-categories"]


@pytest.mark.parametrize(
    ("results", "flags", "message"),
    [
        ([result([0, 0, 9, 9], image_id=8)], (), "the image 8, which the annotations do not have"),
        ([result([0, 0, 9])], (), "entry 1: its bbox is not"),
        ([{"image_id": 7, "category_id": 3, "bbox": [0, 0, 9, 9]}], (), "it has no score"),
        ([result([0, 0, 9, 9])], ("--metric", "segm"), "the annotations have no masks"),
        ([result([0, 0, 9, 9], segmentation={"size": [2, 2], "counts": [1]})], (), "1 pixels"),
        (annotations([0, 0, 9, 9]), (), "not a file of COCO results"),
        ("[[7, 0, 0, 9, 9, 0.5, 3]]", (), "not a file of COCO results"),
        ('[{"image_id": 7', (), "is not JSON"),
        pytest.param('[{"bbox": ' + "[" * 100, (), "nests deeper", id="deep"),
    ],
)
def test_refusals_name_the_cause(headroom, results, flags, message):
    assert message in headroom.refusal(*arguments(annotations([0, 0, 9, 9]), results), *flags)


def test_the_report_has_the_curves(headroom, tmp_path):
    shown = headroom(*arguments(annotations([0, 0, 9, 9]), [result([0, 0, 9, 9])]), "--out", "out")
    assert "Box AP" in shown.stdout
    assert "Precision against recall" in (tmp_path / "out/report.html").read_text()
