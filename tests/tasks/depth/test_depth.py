import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support.cli import ROOT, finding_ids, outside_data, runs_per_batch, write
from support.models import write_model
from support.references import run_reference
from support.stand_ins import profiles_of, stand_in_tensorrt

HERE = Path(__file__).parent
LEVELS = np.random.default_rng(0).integers(20, 250, (2, 12, 16)).astype(np.uint8)


def grey_model(shape="N,3,H,W"):
    """Its depth is the picture's level."""
    graph = f"(float[{shape}] x) => (float[?,?,?] y) {{ y = ReduceMax<axes=[1], keepdims=0>(x) }}"
    return write_model("grey.onnx", graph)


def pairs(depths):
    for name in ("pairs/images", "pairs/depth"):
        Path(name).mkdir(parents=True)
    for index, (levels, depth) in enumerate(zip(LEVELS, depths, strict=True)):
        Image.fromarray(levels).save(f"pairs/images/{index}.png")
        np.save(f"pairs/depth/{index}.npy", depth.astype(np.float32))
    return "--dataset", "pairs"


def settings(**values):
    values = {"normalization": "none", "resize_mode": "native"} | values
    return (
        "--preset",
        "DepthEstimator",
        *(f"--set=model_wrapper.{k}={v}" for k, v in values.items()),
    )


def test_metric_depth_is_scored_as_it_is(headroom):
    truth = LEVELS * np.random.default_rng(1).uniform(0.6, 1.4, LEVELS.shape)
    truth[:, :3] = 0
    record = headroom.quick(grey_model(), *pairs(truth), *settings(depth_kind="metric"))
    guess, known = LEVELS[:, 3:].astype(float), truth[:, 3:]
    quality = record["quality"]
    assert quality["abs_rel"] == pytest.approx((abs(guess - known) / known).mean(), rel=1e-5)
    rmse = np.sqrt(((guess - known) ** 2).mean((1, 2))).mean()
    assert quality["rmse_m"] == pytest.approx(rmse, rel=1e-5)
    assert quality["delta1"] == pytest.approx(
        (np.maximum(guess / known, known / guess) < 1.25).mean()
    )
    stages = [stage["name"] for stage in record["stages"]]
    assert stages == ["decode", "preprocess", "copy_in", "compute", "copy_out", "postprocess"]


@pytest.mark.parametrize(
    ("kind", "truth", "is_right"),
    [
        ("relative", 0.02 * LEVELS + [[[1]], [[5]]], True),
        ("relative_inverse", 1 / (0.003 * LEVELS + 0.1), True),
        ("relative_inverse", 0.02 * LEVELS + 1, False),
        ("relative", 9 - 0.03 * LEVELS, False),
    ],
)
def test_scale_and_shift_are_fitted_but_not_the_sign(headroom, kind, truth, is_right):
    quality = headroom.quick(grey_model(), *pairs(truth), *settings(depth_kind=kind))["quality"]
    assert quality["abs_rel"] < 1e-5 if is_right else quality["abs_rel"] > 0.2


@pytest.mark.parametrize("mode", ["letterbox", "pad"])
def test_padding_is_taken_off_again(headroom, mode):
    flags = (*pairs(LEVELS), *settings(resize_mode=mode, pad_level=9), "--batch", 3)
    headroom.quick(grey_model("N,3,16,16"), *flags, "--predictions", "maps", "--render", "drawn")
    maps = [np.load(file) for file in sorted(Path("maps").rglob("*.npy"))]
    np.testing.assert_allclose(maps, LEVELS, atol=1e-3)
    assert [Image.open(file).size for file in Path("drawn").iterdir()] == [(32, 12)] * 2


def test_without_a_dataset_the_stages_are_timed_and_nothing_is_scored(headroom):
    record = headroom.quick(grey_model("1,3,8,8"), *settings(), "--out", "out")
    assert record["quality"] is None
    assert "made up" in record["outputs"]["unscored_reason"]
    assert "postprocess" in [stage["name"] for stage in record["stages"]]
    assert Path("out/report.html").read_text().count("data:image/jpeg") == 4


def test_an_optimized_model_is_set_beside_the_original_in_the_tasks_figure(headroom, tools):
    flags = (*pairs(LEVELS), *settings(depth_kind="metric"), "--precision", "fp16")
    record = headroom.quick(grey_model(), *flags)
    assert [side["quality"]["value"] for side in record["sides"]] == [1, 1]
    assert (record["fidelity"]["quality_key"], record["fidelity"]["quality_change"]) == (
        "delta1",
        0,
    )


def test_the_headline_is_timed_at_the_size_of_the_datasets_pictures(headroom):
    record = headroom.quick(grey_model(), *pairs(LEVELS), *settings())
    assert record["model"]["inputs"][0]["shape"] == [1, 3, 12, 16]


def test_a_batch_that_meets_a_new_shape_is_not_timed(headroom):
    Path("sizes").mkdir()
    for index in range(400):
        Image.fromarray(LEVELS[0, :, : 16 - index % 3]).save(f"sizes/{index:03}.png")
    record = headroom.quick(grey_model(), "--dataset", "sizes", *settings())
    assert (record["outputs"]["count"], record["pipeline"]["count"]) == (400, 397)
    assert set(runs_per_batch(record).values()) == {1}


def test_a_compiled_model_and_its_original_are_fed_at_one_size(headroom, tools):
    flags = (*pairs(LEVELS), *settings(depth_kind="metric"), "--optimize", "iree")
    Image.new("L", (30, 9), 50).save("pairs/images/2.png")
    np.save("pairs/depth/2.npy", np.full((9, 30), 50, np.float32))
    record = headroom.quick(grey_model(), *flags)
    assert (record["fidelity"]["mismatch"], record["fidelity"]["max_error"]) == (None, 0)
    assert record["scenario"]["model_wrapper"]["parameters"]["input_size"] == [12, 16]


def test_nan_is_reported_where_nothing_is_scored(headroom):
    for name, level in (("a", 9), ("b", 0)):
        Image.new("L", (4, 4), level).save(write(f"bare/{name}.png", b""))
    graph = "{ m = ReduceMax<axes=[1], keepdims=0>(x) y = Div(m, m) }"
    write_model("nan.onnx", f"(float[N,3,H,W] x) => (float[?,?,?] y) {graph}")
    assert "nan-output" in finding_ids(
        headroom.quick("nan.onnx", "--dataset", "bare", *settings(), code=1)
    )


def test_outputs_never_replace_inputs(headroom):
    run = ("run", grey_model(), *pairs(LEVELS), *settings())
    assert "which holds the input" in headroom.refusal(*run, "--render", "./pairs")
    assert "grey.onnx" in headroom.refusal(*run, "--predictions", "grey.onnx")


def test_refusals_name_the_cause(headroom, model):
    run = ("run", grey_model(), *settings())
    assert "set model_wrapper.input_size" in headroom.refusal(*run, "--batch", 2)
    assert "holds its weights" in headroom.refusal(*run, "--random-weights")
    assert "no architecture" in headroom.refusal(*run, "--stand-in")
    assert "no predictions" in headroom.refusal("run", model, "--predictions", "x.json")
    write_model("same.onnx", "(float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }")
    assert "'y' is 1x3x8x8" in headroom.refusal("run", "same.onnx", *settings())


def test_a_restricted_licence_is_shown(headroom):
    assert "commercially" in headroom("check", "--preset", "DepthAnythingV2Large").stderr
    assert "commercially" not in headroom("check", "--preset", "DepthAnythingV2Small").stderr
    record = headroom.quick(grey_model("1,3,8,8"), "--preset", "DepthAnythingV2Base")
    assert "restricted-licence" in finding_ids(record)


@pytest.mark.converters
@pytest.mark.parametrize(
    ("preset", "variant"), [("DepthAnythingV2Small", "anything"), ("DINOv2DepthSmall", "dinov2")]
)
def test_depth_matches_transformers_on_the_same_weights(compared, tools, preset, variant):
    photos = ROOT / "examples/photos"
    run_reference(HERE / "reference_depth.py", f"{variant}-small", photos, "reference")
    flags = ("--preset", preset, "--dataset", photos, "--predictions", "ours", "--skip-original")
    compared("reference/model", *flags, "--iterations", 1, "--warm-up", 0)
    maps = sorted(Path("ours").rglob("*.npy"))
    assert maps
    for file in maps:
        expected = np.load(Path("reference") / file.name)
        assert expected.std() > 0.02 * expected.mean() > 0
        assert np.abs(np.load(file) - expected).max() < 0.01 * expected.max()


@pytest.mark.converters
def test_pictures_of_one_size_get_an_engine_of_that_size(headroom, tools, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    Path("frames").mkdir()
    for photo in sorted((ROOT / "examples/photos").glob("*.jpg"))[:2]:
        Image.open(photo).convert("RGB").resize((100, 60)).save(f"frames/{photo.name}")
    flags = ("--stand-in", "--preset", "DINOv2DepthSmall", "--dataset", "frames")
    headroom.quick(*flags, "--device", "cpu", "--predictions", "open")
    export, engine = headroom.quick(*flags, "--predictions", "fixed")["optimization"]
    assert profiles_of(engine, "pixel_values") == [[[1, 3, 70, 112]] * 3]
    sides = onnx.load(export["path"]).graph.input[0].type.tensor_type.shape.dim[2:]
    assert [side.dim_value for side in sides] == [70, 112]
    for file in Path("open").glob("*.npy"):
        assert np.allclose(np.load(f"fixed/{file.name}"), np.load(file), rtol=1e-3, atol=1e-5)


@pytest.mark.converters
def test_a_stand_in_says_so_and_has_no_quality(headroom, tools):
    flags = ("--preset", "DINOv2DepthGiant", "--set", "runtime.type=PyTorchEagerRuntime")
    record = headroom.record("run", "--stand-in", *flags, *pairs(LEVELS), "--iterations", 1)
    assert record["model"]["random_weights"] and record["quality"] is None
    assert "stand-in" in finding_ids(record)
    assert not {"constant-output", "nan-output"} & set(finding_ids(record))


@pytest.mark.converters
def test_dinov2_features_match_transformers(headroom, tools, monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT")
    photos = outside_data("coco-ccby/val2017")
    flags = ("--preset", "DINOv2Features", "--dataset", photos, "--predictions", "ours")
    headroom.record("run", *flags, "--iterations", 1, "--skip-original")
    cosines = json.loads(run_reference(HERE / "reference_features.py", photos, "ours"))
    assert len(cosines) == 15
    assert min(cosines) > 0.999
