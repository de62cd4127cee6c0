"""SAM's modes on toy graphs, whose answers are known to the pixel."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import toy_sam
from support.cli import runs_per_batch, write
from support.detections import mask_of, settings, write_annotations, write_fixed_model

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
# Left, top, right and bottom, in a picture of 128x64.
A, B, C = (8, 8, 40, 40), (60, 20, 84, 56), (96, 6, 120, 30)
SCENE = {RED: A, GREEN: B, BLUE: C}
ONCE = ("--iterations", 1, "--warm-up", 0, "--set", "runtime.threads=1")


def region(left, top, right, bottom):
    mask = np.zeros((64, 128), bool)
    mask[top:bottom, left:right] = True
    return mask


def paint(*scenes, folder="pictures"):
    Path(folder).mkdir()
    for index, scene in enumerate(scenes):
        pixels = np.zeros((64, 128, 3), np.uint8)
        for colour, box in scene.items():
            pixels[region(*box)] = colour
        Image.fromarray(pixels).save(f"{folder}/{index:02}.png")
    return "--dataset", folder


def marked(image, category, box, **more):
    left, top, right, bottom = box
    outline = [left, top, right, top, right, bottom, left, bottom]
    ids = {"image_id": image, "category_id": category}
    return {
        **ids,
        "bbox": [left, top, right - left, bottom - top],
        "segmentation": [outline],
        **more,
    }


def annotate(*objects):
    files = sorted(Path("pictures").iterdir())
    return write_annotations(".", files, ["red", "green", "blue"], objects)


def model(preset="SAMBase", **options):
    sam2 = preset.startswith("SAM2")
    graphs = ["decoder", "memory_encoder", "memory_attention"] if sam2 else ["decoder"]
    toy_sam.write_decoder(sam2, **options)
    toy_sam.write_memory_graphs()
    files = settings(normalization="unit", **{f"graphs.{name}": f"{name}.onnx" for name in graphs})
    return toy_sam.write_encoder(sam2), "--preset", preset, *files


def run(headroom, *flags, code=0, **parameters):
    flags = (*flags, *ONCE, *settings(**parameters), "--predictions", "found.json")
    return headroom.record("run", *flags, code=code), json.loads(Path("found.json").read_text())


def refusal(headroom, *flags, **parameters):
    """Of a mistake that shows only once pictures are seen, after the timing."""
    return headroom("run", *flags, *ONCE, *settings(**parameters), code=2).stderr


def assert_masks(found, *masks):
    assert len(found) == len(masks)
    for result, mask in zip(found, masks, strict=True):
        np.testing.assert_array_equal(mask_of(result), mask)


@pytest.mark.parametrize("preset", ["SAMBase", "SAM2Tiny"])
def test_points_and_boxes_share_one_embedding(headroom, preset):
    prompts = (
        '["point 20 20", "Point 70,30  not 2,2", "box 96 6 108 30", "box 8 8 40 24 point 9 9"]'
    )
    record, found = run(headroom, *model(preset), *paint(SCENE), prompts=prompts)
    assert_masks(found, region(*A), region(*B), region(96, 6, 108, 30), region(8, 8, 40, 24))
    # One point takes the best of three answers, and anything more the single one.
    assert [result["score"] for result in found] == pytest.approx([0.95, 0.99, 0.99, 0.99])
    assert found[0]["bbox"] == [8, 8, 32, 32]
    assert (runs_per_batch(record)["encoder"], runs_per_batch(record)["decoder"]) == (1, 4)
    assert record["quality"] is None and "your own" in record["outputs"]["unscored_reason"]


@pytest.mark.parametrize(("preset", "box"), [("SAMBase", (8, 8, 24, 40)), ("SAM2Tiny", A)])
def test_only_sam_2_drops_an_unstable_single_mask(headroom, preset, box):
    _, found = run(headroom, *model(preset, single=0.01), *paint(SCENE), prompts="box 8 8 24 40")
    assert_masks(found, region(*box))


@pytest.mark.parametrize(("axis", "runs"), [("B", 2), ("1", 3)])
def test_prompts_are_batched_as_far_as_the_export_allows(headroom, axis, runs):
    prompts = "[point 20 20, point 70 30, point 100 10]"
    flags = (*model(prompts=axis), *paint(SCENE))
    record, found = run(headroom, *flags, prompts=prompts, prompts_per_batch=2)
    assert_masks(found, region(*A), region(*B), region(*C))
    assert runs_per_batch(record)["decoder"] == runs
    assert ("up to 2 prompts" in record["outputs"]["preprocessing"]) == (runs == 2)


def test_hugging_faces_exports_are_fed_their_own_way(headroom):
    flags = (*model(), *paint(SCENE))
    toy_sam.write_hugging_face_decoder(boxes=False)
    _, found = run(headroom, *flags, prompts="[point 20 20, point 70 30]", prompts_per_batch=2)
    assert_masks(found, region(*A), region(*B))
    assert "takes points alone" in refusal(headroom, *flags, prompts="box 8 8 40 40")
    toy_sam.write_hugging_face_decoder(boxes=True)
    _, found = run(headroom, *flags, prompts="[point 20 20, box 60 20 84 56]")
    assert_masks(found, region(*A), region(*B))


def test_mean_iou_is_over_objects_and_its_interval_over_pictures(headroom):
    paint(SCENE, {GREEN: A}, {BLUE: B}, {})
    objects = [marked(1, 1, A), marked(1, 2, (60, 20, 84, 38)), marked(1, 3, C, iscrowd=1)]
    dataset = annotate(*objects, marked(2, 2, A), marked(3, 3, (60, 20, 78, 56)))
    record, found = run(headroom, *model(), *dataset, "--batch", 3, "--out", "out")
    assert [(r["image_id"], r["category_id"]) for r in found] == [(1, 1), (1, 2), (2, 2), (3, 3)]
    sums, counts = np.array([1.5, 1, 0.75]), np.array([2, 1, 1])
    quality, mean = record["quality"], sums.sum() / 4
    assert (quality["mean_iou"], quality["count"]) == (pytest.approx(mean), 3)
    error = np.std(sums - mean * counts, ddof=1) / 3**0.5 / counts.mean()
    assert quality["mean_iou_ci"] == pytest.approx([mean - 4.303 * error, 1], abs=1e-3)
    assert "Mean IoU" in Path("out/report.html").read_text()
    assert run(headroom, *model(), *dataset, annotation_prompt="box")[0]["quality"]["mean_iou"] == 1


def test_an_annotation_is_marked_where_it_is_thickest(headroom):
    random, objects, expected = np.random.default_rng(0), [], []
    ys, xs = np.mgrid[-1:65, -1:129]
    for _ in range(12):
        padded = np.zeros(xs.shape, bool)
        for x, y, radius in random.uniform([0, 0, 1], [128, 64, 14], (5, 3)):
            padded[1:-1, 1:-1] |= (np.hypot(xs - x, ys - y) < radius)[1:-1, 1:-1]
        beside = sum(np.roll(padded, step, axis) for step in (1, -1) for axis in (0, 1))
        edge = (beside > 0) & ~padded
        depths = np.hypot(xs[padded, None] - xs[edge], ys[padded, None] - ys[edge]).min(1)
        deepest = depths.round(6).argmax()
        expected.append(xs[padded][deepest] * 100 + ys[padded][deepest])
        changes = np.flatnonzero(np.diff(padded[1:-1, 1:-1].T.ravel(), prepend=False))
        runs = {"size": [64, 128], "counts": np.diff([0, *changes, 64 * 128]).tolist()}
        objects.append(marked(1, 1, A, segmentation=runs))
    paint({})
    _, found = run(headroom, *model("SAM2Tiny", telling=(200, 1)), *annotate(*objects))
    assert [int(result["score"]) for result in found] == expected


def enlarge(plane, height, width):
    """Bilinear, between the centres of pixels."""
    for size in (width, height):
        cells = plane.shape[1]
        places = (np.arange(size) + 0.5) * cells / size - 0.5
        plane = np.array([np.interp(places, np.arange(cells), row) for row in plane]).T
    return plane


@pytest.mark.parametrize("mode", ["pad", "stretch"])
def test_masks_are_resized_in_the_makers_steps(headroom, mode):
    logits = np.full((16, 16), -3.0)
    logits[2:7, 3:11] = np.random.default_rng(0).normal(0, 3, (5, 8))
    flags, sizes = model(), [(150, 211), (333, 97), (23, 41)]
    inputs = "float[1,P,2] point_coords, float[1,P] point_labels"
    outputs = "float[1,1,16,16] masks, float[1,1] scores"
    weights = {"given": np.float32([[logits]]), "one": np.float32([[1]])}
    body = "masks = Identity(given)  scores = Identity(one)"
    toy_sam.write_graph("decoder.onnx", inputs, outputs, body, **weights)
    Path("pictures").mkdir()
    for index, size in enumerate(sizes):
        Image.new("RGB", size[::-1]).save(f"pictures/{index}.png")
    _, found = run(headroom, *flags, "--dataset", "pictures", resize_mode=mode)
    for result, size in zip(found, sizes, strict=True):
        height, width = (round(side * 64 / max(size)) for side in size)
        source = enlarge(logits, 64, 64)[:height, :width] if mode == "pad" else logits
        expected = enlarge(source, *size)
        clear = abs(expected) > 1e-4
        assert (expected > 0).sum() > 20
        np.testing.assert_array_equal(mask_of(result)[clear], (expected > 0)[clear])


@pytest.mark.parametrize("preset", ["SAMBase", "SAM2Tiny"])
def test_a_scene_has_each_object_once(headroom, preset):
    paint(SCENE)
    dataset = annotate(marked(1, 1, A), marked(1, 2, (60, 20, 84, 38)))
    record, found = run(headroom, *model(preset), *dataset, mode="scene", points_per_side=8)
    objects = [region(*box) for box in (A, B, C)]
    assert_masks(sorted(found, key=lambda result: result["bbox"]), ~np.any(objects, 0), *objects)
    assert (runs_per_batch(record)["encoder"], runs_per_batch(record)["decoder"]) == (1, 4)
    assert record["quality"]["mean_iou"] == 0.75


def test_each_of_a_scenes_filters_removes_its_own(headroom):
    flags = (*model(), *paint({RED: (16, 8, 48, 56), GREEN: (80, 8, 112, 56)}))

    def scores(**filters):
        found = run(headroom, *flags, mode="scene", points_per_side=2, **filters)[1]
        return [round(result["score"], 2) for result in found]

    assert scores() == [0.95] * 2
    assert scores(max_box_iou=1) == [0.95] * 4
    assert scores(min_predicted_iou=0.4) == [0.95] * 2 + [0.5] * 2
    assert scores(min_stability=0) == [0.95] * 2 + [0.9]
    assert scores(min_predicted_iou=0.96) == []


MOVED = ({RED: B, GREEN: C, BLUE: A}, {RED: C, GREEN: A})


@pytest.mark.parametrize("preset", ["SAMBase", "SAM2Tiny"])
def test_an_exemplar_is_found_again_wherever_it_is(headroom, preset):
    flags = (*model(preset), *paint(SCENE, *MOVED))
    record, found = run(headroom, *flags, mode="exemplar", prompts="point 70 30")
    assert_masks(found, region(*B), region(*C), region(*A))
    # No picture is shown twice.
    assert (record["pipeline"]["count"], record["pipeline"]["overlapped"]) == (3, False)
    assert runs_per_batch(record)["decoder"] == (1 + 2 * 3) / 3
    assert "exemplar_category" in record["outputs"]["unscored_reason"]


@pytest.mark.parametrize(("name", "level"), [("mask.png", 1), ("mask.jpg", 255)])
def test_an_exemplar_may_be_a_mask_on_another_picture(headroom, name, level):
    paint(SCENE, folder="shown")
    paint(*MOVED)
    Image.fromarray(np.uint8(region(*A) * level)).save(name)
    flags = (*model(), *annotate(marked(1, 1, B), marked(1, 2, C), marked(2, 1, (96, 6, 108, 30))))
    exemplar = {"mode": "exemplar", "exemplar_image": "shown/00.png", "exemplar_mask": name}
    record, found = run(headroom, *flags, **exemplar, exemplar_category="red")
    assert_masks(found, region(*B), region(*C))
    assert record["quality"]["mean_iou"] == 0.75


def test_annotations_give_an_exemplar_of_each_category(headroom):
    paint(SCENE, *MOVED)
    first = [marked(1, 1, A), marked(1, 2, B)]
    dataset = annotate(*first, marked(2, 1, B), marked(2, 3, A), marked(3, 2, (8, 8, 40, 24)))
    record, found = run(headroom, *model(), *dataset, mode="exemplar")
    assert_masks(found, region(*B), region(*A))
    assert (record["quality"]["mean_iou"], record["quality"]["count"]) == (0.75, 2)


def test_objects_are_tracked_as_they_move_change_and_hide(headroom):
    frames, hidden = range(19), (4, 5)
    drifting = [(4 * t, 4, 4 * t + 20, 24) for t in frames]
    sides = [4 if t in hidden else 24 for t in frames]
    hiding = [(90 - 2 * t, 34, 90 - 2 * t + sides[t], 34 + sides[t]) for t in frames]
    # The first turns from red to yellow, so the prompted frame's memory alone would lose it.
    paint(*({(255, 14 * t, 0): drifting[t], BLUE: hiding[t]} for t in frames))
    objects = [marked(t + 1, 1, drifting[t]) for t in frames]
    objects += [marked(t + 1, 3, hiding[t]) for t in frames if t != hidden[0]]
    record, found = run(headroom, *model("SAM2Tiny"), *annotate(*objects), mode="video")
    assert_masks(found[::2], *(region(*box) for box in drifting))
    assert_masks(found[1::2], *(region(*hiding[t]) & (t not in hidden) for t in frames))
    # Beside the prompted frame's, the bank has the latest 6 memories and 15 pointers.
    ages = [1000 * sum(range(min(t, 7))) + t + sum(range(min(t, 16))) for t in frames]
    assert [int(result["score"]) for result in found[::2]] == ages
    assert record["quality"]["mean_iou"] == pytest.approx(35 / 36)
    assert record["quality"]["mean_iou_ci"] is None
    runs = runs_per_batch(record)
    stages = ("encoder", "memory_attention", "decoder", "memory_encoder")
    assert [runs[name] for name in stages] == [1, 36 / 19, 2, 2]
    flags = (*model("SAM2Tiny"), *annotate(*objects), "--set", "inference_loop.inference_limit=3")
    assert run(headroom, *flags, mode="video")[1] == found[:6]


def test_fast_sam_selects_among_its_masks(headroom):
    # A whole, a part of it, and another thing. Prototypes have a cell for 8x8 of the picture.
    boxes = [(8, 8, 56, 56), (8, 8, 32, 32), (80, 16, 112, 48)]
    anchors, prototypes = np.zeros((1, 8, 84)), np.full((1, 3, 16, 16), 9.0)
    for index, (left, top, right, bottom) in enumerate(boxes):
        place = (
            np.array([left + right, top + bottom + 64, 2 * (right - left), 2 * (bottom - top)]) / 4
        )
        anchors[0, :, index] = [*place, 0.9 - 0.1 * index, *np.eye(3)[index]]
    graph = write_fixed_model("fast.onnx", [1, 3, 64, 64], [anchors, prototypes])
    flags = (graph, "--preset", "FastSAM", *settings(input_size=64), *paint({}))
    whole, part, other = (region(*box) for box in boxes)
    assert_masks(run(headroom, *flags, mode="scene")[1], whole, part, other)
    prompts = "[point 9 9, box 6 6 34 34, point 9 9 not 50 50, point 9 9 point 90 20, point 70 5]"
    record, found = run(headroom, *flags, prompts=prompts)
    assert_masks(found, whole, part, part, whole | other, whole & other)
    assert "decoder" not in runs_per_batch(record)


def test_without_a_dataset_the_stages_are_timed_and_nothing_is_scored(headroom):
    record, _ = run(headroom, *model("SAM2Tiny"), mode="video")
    assert record["quality"] is None and record["outputs"]["objects_per_image"] == 3
    assert {"encoder", "decoder", "memory_attention"} <= runs_per_batch(record).keys()


def test_scores_that_are_not_numbers_are_counted(headroom):
    paint(SCENE)
    record, found = run(headroom, *model(telling=(np.nan, 0)), *annotate(marked(1, 1, A)), code=1)
    assert (record["quality"]["non_finite_count"], record["quality"]["mean_iou"], found) == (
        1,
        0,
        [],
    )


@pytest.mark.parametrize(
    ("preset", "parameters", "cause"),
    [
        ("SAMBase", {"prompts": "point 1"}, "lacks a number"),
        ("SAMBase", {"prompts": "10 20"}, "'10' where a word belongs"),
        ("SAMBase", {"prompts": "not 1 2"}, "marks nothing"),
        ("SAMBase", {"prompts": "box 50 50 20 20"}, "ends before it starts"),
        ("SAMBase", {"prompts": "point 1 2 " * 65}, "more than 64 points"),
        ("SAMBase", {"mode": "video"}, "video"),
        ("SAMBase", {"points_per_side": 8}, "no effect in the mode 'prompts'"),
        ("SAMBase", {"mode": "exemplar", "exemplar_mask": "m.png"}, "needs exemplar_image"),
        ("SAMBase", {"mode": "exemplar", "exemplar_image": "i.png"}, "0 are set"),
        ("SAM2Tiny", {"resize_mode": "crop"}, "whole picture"),
        ("FastSAM", {"mode": "scene", "prompts": "point 1 2"}, "no effect in the mode 'scene'"),
    ],
)
def test_mistakes_are_found_before_any_download(headroom, preset, parameters, cause):
    assert cause in headroom.refusal("check", "--preset", preset, *settings(**parameters))


def test_what_does_not_fit_is_refused(headroom):
    flags = (*model("SAM2Tiny"), *paint(SCENE))
    assert "graphs.decoder" in headroom.refusal("check", "encoder.onnx", "--preset", "SAMBase")
    assert "128 pixels wide" in refusal(headroom, *flags, prompts="point 128 5")
    exemplar = {"mode": "exemplar", "exemplar_image": "pictures/00.png", "exemplar_mask": "m.png"}
    for size, cause in (((9, 9), "exemplar_mask is 9x9"), ((128, 64), "is empty")):
        Image.new("L", size).save("m.png")
        assert cause in refusal(headroom, *flags, **exemplar)
    Image.new("RGB", (9, 9)).save("pictures/01.png")
    assert "not one video's frames" in refusal(headroom, *flags, mode="video")
    toy_sam.write_decoder(sam2=False)
    assert "for single images" in refusal(headroom, *flags, mode="video")
    write("decoder.onnx", Path("memory_encoder.onnx").read_bytes())
    assert "is not SAM's" in refusal(headroom, *flags)
