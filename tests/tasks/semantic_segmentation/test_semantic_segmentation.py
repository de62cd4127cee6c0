"""Label maps and mIoU, against a plain computation in NumPy."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import flows
from support.cli import BUILD, QUICK, write
from support.detections import mask_of
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

RANDOM = np.random.default_rng(0)
CLASSES = ["sky", "road", "car", "tree", "traffic light"]
SIDE = 32
# Each picture has the model's size, so that the reference needs no resizing of its own.
PICTURES = np.kron(RANDOM.integers(0, 256, (3, 4, 4, 3)), np.ones((1, 8, 8, 1))).astype(np.uint8)
MIX = RANDOM.normal(0, 1, (len(CLASSES), 3, 1, 1)).astype(np.float32)
COLOURS = np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0], [0, 0, 128]])
FLAGS = ("--preset", "SemanticSegmenter", "--set=model_wrapper.normalization=tf")


def enlarge(scores, height, width):
    """Bilinear, as torch's interpolate is without align_corners."""
    for axis, size in ((1, height), (2, width)):
        cells = scores.shape[axis]
        at = (np.arange(size) + 0.5) * cells / size - 0.5
        scores = np.apply_along_axis(
            lambda row, at=at: np.interp(at, range(len(row)), row), axis, scores
        )
    return scores


def predicted_for(picture):
    cells = picture[::4, ::4].transpose(2, 0, 1) / 127.5 - 1
    return enlarge(np.einsum("kc,chw->khw", MIX[..., 0, 0], cells), SIDE, SIDE).argmax(0)


PREDICTED = np.array([predicted_for(picture) for picture in PICTURES])
TRUTH = np.roll(PREDICTED, 3, 2).astype(np.uint8)
TRUTH[:, :5, :9] = 255


def figures(predicted, truth):
    ours, theirs = predicted[truth != 255], truth[truth != 255]
    labels = np.union1d(ours, theirs)
    ious = [
        np.sum((ours == k) & (theirs == k)) / np.sum((ours == k) | (theirs == k)) for k in labels
    ]
    recalls = [np.mean(ours[theirs == k] == k) for k in np.unique(theirs)]
    return pytest.approx([np.mean(ious), np.mean(ours == theirs), np.mean(recalls)], abs=1e-12)


def write_segmenter():
    graph = "(float[N,3,32,32] x) => (float[N,5,8,8] y) { y = Conv<strides=[4,4]>(x, mix) }"
    return write_model("model.onnx", graph, mix=MIX)


def save(path, pixels, palette=False):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(RANDOM.integers(0, 256, 768, np.uint8).tobytes())
    image.save(path, "PNG")


def write_pairs(picture="set/images/{}.png", mask="set/masks/{}.png", truth=TRUTH, palette=False):
    for index, (pixels, labels) in enumerate(zip(PICTURES, truth, strict=True)):
        save(picture.format(index), pixels)
        save(mask.format(index), labels, palette)


def quality_of(headroom, *flags, dataset="set"):
    return headroom.quick(write_segmenter(), *FLAGS, "--dataset", dataset, *flags)["quality"]


def score(headroom, *flags, **options):
    return [metric["value"] for metric in quality_of(headroom, *flags, **options)["metrics"]]


def test_the_figures_the_table_and_the_gallery(headroom):
    write_pairs()
    flags = ("--dataset", "set", f"--set=model_wrapper.class_names={CLASSES}", "--out", "out")
    record = headroom.quick(write_segmenter(), *FLAGS, *flags, "--batch", 2)
    quality = record["quality"]
    assert [quality[key] for key in ("mean_iou", "pixel_accuracy", "recall")] == figures(
        PREDICTED, TRUTH
    )
    assert 0.2 < quality["mean_iou"] < 0.8
    assert np.mean([one["iou"] for one in quality["classes"]]) == pytest.approx(quality["mean_iou"])
    assert sum(one["count"] for one in quality["classes"]) == np.sum(TRUTH != 255)
    assert len(record["outputs"]["pictures"]) == 3
    report = Path("out/report.html").read_text()
    assert "mIoU" in report and "Pixels" in report and "as in the truth" in report


@pytest.mark.parametrize(
    ("picture", "mask"),
    [
        ("set/images/validation/{}.jpg", "set/annotations/validation/{}.png"),
        ("set/img_dir/val/{}.png", "set/ann_dir/val/{}.png"),
        ("set/val/Images/a b/{}.PNG", "set/val/Labels/a b/{}.PNG"),
        ("set/images/{}.png", "set/labels/{}_mask.png"),
        ("set/valid/{}.jpg", "set/valid/{}_mask.png"),
        (
            "set/leftImg8bit/val/ulm/{}_leftImg8bit.png",
            "set/gtFine/val/ulm/{}_gtFine_labelTrainIds.png",
        ),
    ],
)
def test_each_layout_is_found(headroom, picture, mask):
    write_pairs(picture, mask, palette=True)
    if "val" in picture:
        training = [name.replace("val", "train") for name in (picture, mask)]
        write_pairs(*training, truth=0 * TRUTH)
    assert score(headroom) == figures(PREDICTED, TRUTH)


def test_an_archive_is_looked_into(headroom):
    write_pairs()
    archive = shutil.make_archive("packed", "zip", ".", "set")
    assert score(headroom, dataset=archive) == figures(PREDICTED, TRUTH)


def test_pascal_voc_scores_its_listed_split(headroom):
    write_pairs("set/JPEGImages/{}.jpg", "set/SegmentationClass/{}.png", palette=True)
    save("set/JPEGImages/unlabelled.jpg", PICTURES[0])
    write("set/ImageSets/Segmentation/val.txt", "\ufeff0\r\n2\r\n")
    write("set/ImageSets/Segmentation/train.txt", "1\n")
    assert score(headroom) == figures(PREDICTED[::2], TRUTH[::2])
    assert score(headroom, "--set=dataset.split=train") == figures(PREDICTED[1], TRUTH[1])
    flags = (*FLAGS, "--dataset", "set", "--set=dataset.split=test")
    assert "no split 'test'" in headroom.refusal("run", "model.onnx", *flags)


def test_a_list_of_pairs_and_maps_of_16_bits(headroom):
    write_pairs(
        "a/{}.png",
        "b/{}.png",
        np.where(TRUTH == 255, 1000, TRUTH.astype(np.uint16)).astype(np.uint16),
    )
    write("pairs.csv", "image;mask\n" + "".join(f"a/{i}.png;b/{i}.png\n" for i in range(3)))
    assert score(headroom, "--set=dataset.ignore_index=1000", dataset="pairs.csv") == figures(
        PREDICTED, TRUTH
    )
    flags = (*FLAGS, "--dataset", "pairs.csv", *QUICK)
    assert (
        "the class 1000, and the model's are 0 to 4"
        in headroom("run", "model.onnx", *flags, code=2).stderr
    )


def test_the_ids_of_cityscapes_become_its_scored_classes(headroom):
    ids = np.zeros(256, np.uint8)
    ids[:5] = [7, 8, 11, 12, 13]
    write_pairs(
        "set/leftImg8bit/val/{}_leftImg8bit.png",
        "set/gtFine/val/{}_gtFine_labelIds.png",
        ids[TRUTH],
    )
    assert score(headroom) == figures(PREDICTED, TRUTH)


def test_a_model_that_asks_for_reduced_labels_leaves_out_the_class_0(headroom):
    write_pairs(truth=TRUTH + np.uint8(1))
    config = {"architectures": ["SegformerForSemanticSegmentation"], "model_type": "segformer"}
    write("config.json", json.dumps(config | {"id2label": dict(enumerate(CLASSES))}))
    processor = {"size": SIDE, "image_mean": 0.5, "image_std": 0.5, "reduce_labels": True}
    write("preprocessor_config.json", json.dumps(processor))
    quality = headroom.quick(write_segmenter(), "--dataset", "set")["quality"]
    assert [metric["value"] for metric in quality["metrics"]] == figures(PREDICTED, TRUTH)
    assert "after adding -1" in quality["label_mapping"]


BACKWARDS = list(enumerate(reversed(CLASSES)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", "".join(f"{name.title()}\r\n" for _, name in BACKWARDS)),
        ("classes.txt", "".join(f"{number} {name}\n" for number, name in BACKWARDS)),
        (
            "_classes.csv",
            "Pixel Value, Class\n" + "".join(f"{n}, {name}\n" for n, name in BACKWARDS),
        ),
        ("id2label.json", json.dumps(dict(BACKWARDS))),
    ],
)
def test_classes_are_matched_by_name(headroom, name, text):
    write_pairs(truth=np.where(TRUTH == 255, TRUTH, 4 - TRUTH))
    write(f"set/{name}", text)
    assert score(headroom, f"--set=model_wrapper.class_names={CLASSES}") == figures(
        PREDICTED, TRUTH
    )


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("labelmap.txt", "# label:color_rgb:parts:actions\n", "{0}:{1},{2},{3}::\n"),
        ("class_dict.csv", "name,r,g,b\n", "{0},{1},{2},{3}\n"),
        ("label_colors.txt", "", "{1} {2} {3}\t{0}\n"),
    ],
)
@pytest.mark.parametrize("has_palette", [False, True])
def test_coloured_maps_need_their_list(headroom, name, header, line, has_palette):
    truth = TRUTH % 5
    write_pairs(truth=truth if has_palette else COLOURS[truth], palette=has_palette)
    if not has_palette:
        assert "it has the colour" in headroom.refusal(
            "run", write_segmenter(), *FLAGS, "--dataset", "set"
        )
    write(
        f"set/{name}",
        header + "".join(line.format(one, *rgb) for one, rgb in zip(CLASSES, COLOURS, strict=True)),
    )
    assert score(headroom) == figures(PREDICTED, truth)


@pytest.mark.parametrize("white", [np.uint8(255), np.True_])
def test_white_in_a_black_and_white_map_is_the_object(headroom, white):
    truth = TRUTH == 1
    write_pairs(truth=truth * white)
    assert score(headroom) == figures(PREDICTED, truth.astype(int))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "has no label map"),
        (lambda file: file.write_bytes(file.read_bytes()[:60]), "cannot read the label map"),
        (lambda file: Image.fromarray(TRUTH[0]).save(file, "JPEG"), "not a PNG"),
        (lambda file: save(file, TRUTH[0, :20]), "other proportions"),
    ],
)
def test_a_bad_map_is_refused(headroom, spoil, cause):
    write_pairs()
    spoil(Path("set/masks/1.png"))
    flags = (*FLAGS, "--dataset", "set", *QUICK)
    assert cause in headroom("run", write_segmenter(), *flags, code=2).stderr


def write_fixed(output):
    """The output hardly depends on the picture, but enough to be computed where the model runs."""
    shape = ",".join(map(str, output.shape))
    graph = f"""(float[1,3,32,32] x) => (float[{shape}] y) {{
        mean = ReduceMean(x)
        nothing = Mul(mean, zero)
        y = Add(scores, nothing) }}"""
    return write_model("fixed.onnx", graph, scores=np.float32(output), zero=np.float32([0]))


def labels_for(headroom, model, size, *flags):
    save("picture.png", np.zeros((*size, 3), np.uint8))
    flags = (*FLAGS, "--dataset", "picture.png", "--predictions", "found", *flags)
    record = headroom.quick(model, *flags)
    return record, np.load("found/picture.png.npy")


@pytest.mark.parametrize("device", ["cpu", "stand-in", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("size", "mode", "classes_last"),
    [
        ((45, 71), "stretch", False),
        ((45, 71), "stretch", True),
        ((5, 3), "stretch", False),
        ((40, 80), "letterbox", False),
    ],
)
def test_a_pixel_gets_the_best_of_the_enlarged_scores(
    headroom, tmp_path, monkeypatch, device, size, mode, classes_last
):
    if device == "stand-in":
        stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    scores = np.float32(np.random.default_rng(1).normal(0, 1, (20, 8, 8)))
    scores[3, :4, :4] += 9
    # Of two equal classes, the first wins.
    scores[7] = scores[2]
    model = write_fixed((scores.transpose(1, 2, 0) if classes_last else scores)[None])
    flags = (
        f"--set=model_wrapper.resize_mode={mode}",
        "--device",
        "cpu" if device == "cpu" else "cuda",
    )
    record, found = labels_for(headroom, model, size, *flags)
    content = scores if mode == "stretch" else enlarge(scores, SIDE, SIDE)[:, 8:24]
    assert np.array_equal(found, enlarge(content, *size).argmax(0))
    assert record["pipeline"]["postprocessing"] == ("cpu" if device == "cpu" else "gpu")


def test_a_graph_may_take_the_argmax_itself(headroom):
    classes = RANDOM.integers(0, 9, (1, SIDE, SIDE))
    graph = "(float[1,3,32,32] x) => (int64[1,32,32] y) { y = Identity(classes) }"
    model = write_model("map.onnx", graph, classes=classes)
    found = labels_for(headroom, model, (32, 64), "--set=model_wrapper.resize_mode=letterbox")[1]
    assert np.array_equal(found, classes[0, 8:24].repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("shape", "flag", "cause"),
    [
        ((1, 1, 8, 8), "resize_mode=stretch", "two or more classes"),
        ((1, 5, 8, 8), "class_names=[a,b]", "5 classes, but 2 class names"),
        ((1, 5, 8, 8), "resize_mode=crop", "resize_mode cannot be crop"),
    ],
)
def test_what_cannot_be_read_as_classes_is_refused(headroom, shape, flag, cause):
    model = write_fixed(np.zeros(shape))
    assert cause in headroom("run", model, *FLAGS, f"--set=model_wrapper.{flag}", code=2).stderr


def wrapper():
    parameters = {
        "model_path": str(write_segmenter()),
        "normalization": "tf",
        "class_names": CLASSES,
    }
    return {"type": "SemanticSegmenter", "parameters": parameters}


def test_the_scores_never_leave_the_gpu(headroom, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    write("model.json", json.dumps({"model_wrapper": wrapper()}))
    save("frame.png", PICTURES[0])

    def copies(frames):
        monkeypatch.setenv("STAND_IN_COPY_LOG", f"{frames}.log")
        subprocess.check_output(
            [BUILD / "bin/run_library", "model.json", "picture", *["frame.png"] * frames]
        )
        return Counter(Path(f"{frames}.log").read_text().splitlines())

    copies(1)
    further = copies(35) - copies(30)
    across = {copy: count for copy, count in further.items() if not copy.startswith("DtoD")}
    assert across == {f"HtoD {PICTURES[0].size}": 5}


def test_a_flow_gives_a_mask_for_each_class_and_paints_them(headroom):
    write_pairs()
    dataset = {"type": "SegmentationDataset", "parameters": {"dataset_root": "set"}}
    nodes = [
        flows.node("DatasetSource", "in", dataset=dataset),
        flows.node("ModelRuntimeRunner", "model", "in", model_wrapper=wrapper()),
        flows.lines("model"),
        flows.node("Printer", "printer", "model"),
        flows.node("VideoWriter", "video", "model", path="painted.mkv"),
    ]
    assert "model, frame 0: " in headroom("flow", flows.flow(*nodes)).stderr
    assert Path("painted.mkv").stat().st_size > 0
    for line, expected in zip(flows.read_lines(), PREDICTED, strict=True):
        masks = {one["class"]: mask_of({"segmentation": one["mask"]}) for one in line["objects"]}
        assert masks.keys() == {CLASSES[label] for label in np.unique(expected)}
        assert all(
            np.array_equal(mask, expected == CLASSES.index(name)) for name, mask in masks.items()
        )
        areas = [mask.sum() for mask in masks.values()]
        assert areas == sorted(areas, reverse=True)


def test_fidelity_compares_pixels(headroom):
    write_pairs()
    flags = (*FLAGS, "--dataset", "set", "--precision", "fp16")
    fidelity = headroom.quick(write_segmenter(), *flags)["fidelity"]
    assert (fidelity["answer_kind"], fidelity["clear_count"], fidelity["changed_count"]) == (
        "regions",
        3,
        0,
    )
    assert fidelity["overlap"] > 0.99
