"""Each head against MMPose's own code, on checkpoints that MMPose writes with seeded weights."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from support.cli import QUICK, ROOT, write
from support.people import write_people
from support.references import run_reference

pytestmark = pytest.mark.converters

RTMPOSE = "rtmpose/coco/rtmpose-t_8xb256-420e_aic-coco-256x192.py"
HALPE = "rtmpose/body8/rtmpose-t_8xb1024-700e_body8-halpe26-256x192.py"
RESNET = "topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py"
RTMO = "rtmo/body7/rtmo-t_8xb32-600e_body7-416x416.py"
NO_FLIP = {"model.test_cfg.flip_test": False}
UDP = {
    "model.head.decoder.type": "UDPHeatmap",
    "model.test_cfg.shift_heatmap": False,
    "val_dataloader.dataset.pipeline.2.use_udp": True,
}
# MMPose's config and changes to it, and our preset and settings for the same.
CASES = {
    "simcc": (RTMPOSE, NO_FLIP, "RTMPoseTiny", ["flip_test=false"]),
    "simcc-file": (RTMPOSE, {}, "RTMPoseTiny", ["flip_test=true", "people_file={boxes}"]),
    "halpe": (HALPE, {}, "RTMPose", ["flip_test=true"]),
    "quarter": (RESNET, {}, "SimpleBaseline", ["flip_test=true"]),
    "dark": (
        RESNET,
        NO_FLIP | {"model.head.decoder.unbiased": True},
        "SimpleBaselineDARK",
        ["flip_test=false"],
    ),
    "udp": (RESNET, UDP, "SimpleBaseline", ["flip_test=true", "refinement=udp"]),
    "rtmo": (RTMO, {}, "RTMOTiny", []),
}
# The sizes that those leave out.
SIZES = {
    **{f"rtmpose-{s}": f"rtmpose/coco/rtmpose-{s}_8xb256-420e_aic-coco-256x192.py" for s in "sml"},
    "rtmpose-x": "rtmpose/body8/rtmpose-x_8xb256-700e_body8-halpe26-384x288.py",
    "rtmo-s": "rtmo/body7/rtmo-s_8xb32-600e_body7-640x640.py",
    **{f"rtmo-{s}": f"rtmo/body7/rtmo-{s}_16xb16-600e_body7-640x640.py" for s in "ml"},
    "resnet-101": "topdown_heatmap/coco/td-hm_res101_8xb64-210e_coco-256x192.py",
    "resnet-152": "topdown_heatmap/coco/td-hm_res152_8xb32-210e_coco-256x192.py",
}


def detections(annotations):
    """Each person as two boxes that are nearly the same, and as one that reaches far outside."""
    boxes = []
    for person in json.loads(annotations.read_text())["annotations"][:4]:
        x, y, width, height = person["bbox"]
        for shift, score in ((0, 0.9), (0.001, 0.6), (-0.6 * width, 0.3)):
            box = [x + shift, y + shift, width, height]
            boxes.append(
                {"image_id": person["image_id"], "category_id": 1, "bbox": box, "score": score}
            )
    return boxes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mmpose")


def checkpoint_of(folder, case):
    return folder / f"{Path(CASES[case][0]).stem}.pth"


def ask_mmpose(folder, jobs):
    if not (ROOT / ".env/mmpose").exists():
        pytest.skip("MMPose is not installed; ./dev test --all")
    script = Path(__file__).with_name("reference_pose.py")
    return json.loads(run_reference(script, write(folder / "jobs.json", json.dumps(jobs))))


@pytest.fixture(scope="module")
def expected(folder):
    annotations = write_people(folder)
    boxes = write(folder / "boxes.json", json.dumps(detections(annotations)))
    jobs = {
        case: {"config": config, "options": options, "checkpoint": str(checkpoint_of(folder, case))}
        | {"annotations": str(annotations), "pictures": str(folder)}
        | ({"boxes": str(boxes)} if case.endswith("file") else {})
        for case, (config, options, _, _) in CASES.items()
    }
    return ask_mmpose(folder, jobs)


@pytest.fixture(scope="module")
def network_gaps(folder):
    jobs = {
        variant: {"config": config, "variant": variant, "checkpoint": f"{folder}/size.pth"}
        for variant, config in SIZES.items()
    }
    return ask_mmpose(folder, jobs)


def by_picture(results):
    pictures = defaultdict(list)
    for result in sorted(results, key=lambda result: -result["score"]):
        pictures[result["image_id"]].append(result)
    return pictures


def largest_gaps(found, wanted):
    """In pixels and in score, from each pose to the nearest of its picture."""
    gaps = []
    for pose in wanted:
        points = np.reshape([other["keypoints"] for other in found], (len(found), -1, 3))
        offsets = np.abs(points - np.reshape(pose["keypoints"], (-1, 3)))
        nearest = offsets[..., :2].max((1, 2)).argmin()
        score = max(offsets[nearest, :, 2].max(), abs(found[nearest]["score"] - pose["score"]))
        box = np.abs(np.subtract(found[nearest]["bbox"], pose["bbox"])).max()
        gaps.append((max(offsets[nearest, :, :2].max(), box), score))
    return np.max(gaps, 0)


@pytest.mark.parametrize(
    ("case", "runtime"),
    [(case, "ONNXRuntime") for case in CASES if case != "halpe"]
    + [(case, "PyTorchEagerRuntime") for case in ("halpe", "quarter", "rtmo")],
)
def test_keypoints_are_mmposes(compared, tools, monkeypatch, folder, expected, case, runtime):
    # Each checkpoint is exported once.
    monkeypatch.setenv("HEADROOM_CACHE_DIR", str(folder / "cache"))
    _, _, preset, settings = CASES[case]
    annotations = folder / "people.json"
    flags = ["--preset", preset, "--dataset", annotations, "--predictions", "found.json"]
    flags += ["--skip-original", "--iterations", 2, "--warm-up", 0, "--set=runtime.threads=1"]
    flags += ["--batch", 1 if case == "rtmo" else 2]
    for setting in settings:
        flags += ["--set", "model_wrapper." + setting.format(boxes=folder / "boxes.json")]
    # The CPU reads RTMO's small outputs, and those for a flip test or for DARK's refinement.
    place = "gpu" if case == "simcc" else "cpu"
    compared(checkpoint_of(folder, case), *flags, runtime=runtime, postprocessing=place)

    found = by_picture(json.loads(Path("found.json").read_text()))
    wanted = by_picture(expected[case])
    assert found.keys() == wanted.keys()
    assert len(expected[case]) >= 4
    assert case != "simcc-file" or len(expected[case]) < len(detections(annotations))
    for picture, poses in wanted.items():
        # RTMO's graph gives 50 people at most.
        assert len(found[picture]) == len(poses[:50])
        assert poses[0]["score"] > 0.05
        pixels, score = largest_gaps(found[picture], poses[:50])
        print(f"GAP {case} {runtime} {len(poses)} {pixels:.4f} {score:.6f}")
        assert pixels < 1
        assert score < 1e-3


def test_a_checkpoint_of_another_model_is_refused(headroom, tools, folder, expected):
    flags = (checkpoint_of(folder, "simcc"), "--preset", "RTMPoseLarge", *QUICK)
    assert "holds rtmpose-t, not rtmpose-l" in headroom.refusal("run", *flags)


@pytest.mark.parametrize("variant", SIZES)
def test_every_size_is_mmposes(network_gaps, variant):
    assert network_gaps[variant] < 1e-3
