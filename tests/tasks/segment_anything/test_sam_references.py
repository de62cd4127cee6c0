"""SAM against transformers, and FastSAM against Ultralytics, on the same weights and photos."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import ROOT, finding_ids, outside_data, write
from support.detections import mask_of, settings
from support.references import reference_python, run_reference

ONCE = ("--iterations", 1, "--warm-up", 0, "--set", "runtime.threads=1")
PRESETS = {"sam:base": "SAMBase", "sam2:tiny": "SAM2Tiny", "FastSAM": "FastSAM"}
PROMPTS = [
    {"points": [[440, 170]], "labels": [1]},
    {"box": [388, 70, 498, 347]},
    {"points": [[440, 150], [430, 260], [520, 200]], "labels": [1, 1, 0]},
    {"box": [30, 240, 345, 400], "points": [[200, 330]], "labels": [1]},
]
# On what FastSAM finds with its random weights.
SELECTIONS = [
    {"points": [[552, 286]], "labels": [1]},
    {"box": [520, 230, 600, 340]},
    PROMPTS[3],
    {"points": [[116, 11], [268, 263], [65, 12]], "labels": [1, 1, 0]},
]
# Millions of parameters in Meta's checkpoints.
SIZES = {
    "sam:base": 93.7,
    "sam:large": 312.3,
    "sam:huge": 641.1,
    "sam2:tiny": 38.9,
    "sam2:small": 46,
    "sam2:base_plus": 80.8,
    "sam2:large": 224.4,
}


def scene(*values):
    names = ("points_per_side", "min_predicted_iou", "min_stability", "max_box_iou")
    return dict(zip(names, values, strict=True))


def write_job(folder, architecture, modes, photo, frames=0, repository=None, counted=()):
    picture = Image.open(photo).convert("RGB").resize((640, 427))
    # transformers places SAM 2's grid of points rightly only on a square.
    square = picture.crop((120, 0, 547, 427)) if "sam2" in architecture else picture
    moving = [Image.fromarray(np.roll(picture, -9 * frame, 1)) for frame in range(frames)]
    for mode, pictures in {"prompts": [picture], "scene": [square], "video": moving}.items():
        (folder / mode).mkdir(parents=True)
        for index, one in enumerate(pictures):
            one.save(folder / mode / f"{index:02}.png", compress_level=1)
    graphs = ["main", "decoder", *(("memory_encoder", "memory_attention") if frames else ())]
    job = {"architecture": architecture, "repository": repository, "modes": modes}
    write(folder / "job.json", json.dumps(job | {"graphs": graphs, "counted": list(counted)}))
    return folder


def as_text(prompt):
    points = zip(prompt.get("points", ()), prompt.get("labels", ()), strict=True)
    parts = [f"{'point' if inside else 'not'} {x} {y}" for (x, y), inside in points]
    return " ".join(parts + (["box", *map(str, prompt["box"])] if "box" in prompt else []))


def assert_match(compared, folder, mode):
    job = json.loads((folder / "job.json").read_text())
    options = {"mode": mode, **job["modes"][mode]}
    if "prompts" in options:
        options["prompts"] = json.dumps([as_text(prompt) for prompt in options["prompts"]])
    model = folder / "FastSAM.pt"
    if not model.exists():
        model = folder / "main.onnx"
        options |= {f"graphs.{name}": folder / f"{name}.onnx" for name in job["graphs"][1:]}
    flags = ("--preset", PRESETS[job["architecture"]], "--dataset", folder / mode, *ONCE)
    compared(model, *flags, *settings(**options), "--predictions", "ours.json")

    ours = np.array([mask_of(result) for result in json.loads(Path("ours.json").read_text())])
    theirs = np.load(folder / f"{mode}.npy")
    assert len(ours) == len(theirs) >= 4
    assert theirs.any((1, 2)).all() and not theirs.all((1, 2)).any()
    if mode == "scene":
        # Scores that are all but equal may come in either order.
        ours = ours[[np.argmin([(a != b).sum() for a in ours]) for b in theirs]]
    ious = (ours & theirs).sum((1, 2)) / (ours | theirs).sum((1, 2))
    print(f"{job['architecture']} {mode}: the least IoU of {len(ious)} masks is {ious.min():.4f}")
    assert ious.min() >= 0.98


@pytest.fixture(scope="module")
def random_models(tmp_path_factory):
    root, photo = tmp_path_factory.mktemp("sam"), min((ROOT / "examples/photos").glob("*.jpg"))
    # Random masks all reach the picture's edges, so that boxes cannot tell them apart.
    modes = {"prompts": {"prompts": PROMPTS}, "scene": scene(2, 0.5, 0.1, 1)}
    # Enough frames to fill the memory bank, and to go on.
    video = {"video": {"prompts": PROMPTS[:2]}}
    run_reference(
        Path(__file__).with_name("reference_sam.py"),
        write_job(root / "sam", "sam:base", modes, photo, counted=SIZES),
        write_job(root / "sam2", "sam2:tiny", modes | video, photo, frames=19),
        write_job(
            root / "fast", "FastSAM", {"prompts": {"prompts": SELECTIONS}, "scene": {}}, photo
        ),
    )
    return root


@pytest.mark.converters
@pytest.mark.parametrize(
    ("family", "mode"),
    [
        *((family, mode) for family in ("sam", "sam2") for mode in ("prompts", "scene")),
        ("sam2", "video"),
    ],
)
def test_a_stand_in_matches_transformers(compared, random_models, family, mode):
    assert_match(compared, random_models / family, mode)


@pytest.mark.converters
def test_fast_sam_matches_ultralytics(compared, tools, monkeypatch, random_models):
    monkeypatch.setenv("HEADROOM_PYTHON_ULTRALYTICS", str(reference_python()))
    for mode in ("scene", "prompts"):
        assert_match(compared, random_models / "fast", mode)


@pytest.mark.converters
def test_each_variant_has_its_published_size(random_models):
    counts = json.loads((random_models / "sam/counts.json").read_text())
    assert {name: count / 1e6 for name, count in counts.items()} == pytest.approx(SIZES, abs=0.1)


@pytest.mark.converters
def test_a_stand_in_says_so_and_gives_masks(headroom, tools):
    flags = ("--preset", "SAMHuge", "--stand-in", "--set", "runtime.type=PyTorchEagerRuntime")
    record = headroom.record("run", *flags, *ONCE, "--predictions", "ours.json")
    assert "stand-in" in finding_ids(record) and record["quality"] is None
    masks = [mask_of(result) for result in json.loads(Path("ours.json").read_text())]
    assert len(masks) == 12 and all(mask.any() for mask in masks)


@pytest.mark.converters
@pytest.mark.parametrize(
    ("architecture", "repository"),
    [("sam:base", "facebook/sam-vit-base"), ("sam2:tiny", "facebook/sam2.1-hiera-tiny")],
)
def test_real_weights_match_transformers(compared, monkeypatch, architecture, repository):
    monkeypatch.delenv("HF_ENDPOINT")
    modes, frames = {"prompts": {"prompts": PROMPTS}}, 0
    if "sam2" in architecture:
        modes, frames = (
            modes | {"scene": scene(6, 0.8, 0.9, 0.7), "video": {"prompts": PROMPTS[1:2]}},
            4,
        )
    photo = outside_data("coco-ccby/val2017/000000397133.jpg")
    folder = write_job(Path("real").absolute(), architecture, modes, photo, frames, repository)
    run_reference(Path(__file__).with_name("reference_sam.py"), folder)
    for mode in modes:
        assert_match(compared, folder, mode)
