"""The makers' own Python pipelines in FP16, from a decoded frame to results on the host.

Whatever a maker can do on the GPU is done there. The weights and thresholds are Headroom's.
"""

import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import cv2
import torch
from common import ROOT
from networks import family_of, network_of
from study import CASES, HEIGHT, PEOPLE, PHOTOS, POINT, WIDTH

sys.path += map(str, (ROOT / "tests/tasks").iterdir())
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# It takes a photo's number, and returns how many objects or maps it found.
Pipeline = Callable[[int], int]


def load_frames(folder: Path) -> list[Any]:
    return [cv2.imread(str(file)) for file in sorted(folder.glob("*.jpg"))[: len(PHOTOS)]]


def in_rgb(frames: list[Any]) -> list[Any]:
    return [cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in frames]


def halve_input(layer: Any) -> None:
    layer.register_forward_pre_hook(lambda _, inputs: inputs[0].half())


def depth(preset: str, network: Any, folder: Path) -> Pipeline:
    model, frames = network.inner.half().to(DEVICE), in_rgb(load_frames(folder))
    processor = import_module("reference_depth").processor_for(family_of(preset)[1])
    if CASES[preset].resized:
        height, width = CASES[preset].shape[2:]
        processor.do_resize, processor.size = True, {"height": height, "width": width}

    def run(number: int) -> int:
        pixels = processor(frames[number], device=DEVICE, return_tensors="pt")["pixel_values"]
        maps = processor.post_process_depth_estimation(model(pixel_values=pixels.half()))
        return len([one["predicted_depth"].cpu() for one in maps])

    return run


def yolact(preset: str, network: Any, folder: Path) -> Pipeline:
    """As the maker's eval.py runs it. Its decoding and masks stay in FP32."""
    model = import_module("reference_detection").makers_yolact(family_of(preset)[1])
    postprocess = import_module("layers.output_utils").postprocess
    transform = import_module("utils.augmentations").FastBaseTransform()
    detect, frames = model.detect, load_frames(folder)
    detect.conf_thresh = least = CASES[preset].score_threshold
    model.detect = lambda outputs, _: {name: values.float() for name, values in outputs.items()}
    # It can make its priors only on the default device.
    model(transform(torch.zeros(1, HEIGHT, WIDTH, 3)))
    model.half().to(DEVICE)
    for layer in (model.backbone, *model.fpn.pred_layers):
        halve_input(layer)

    def run(number: int) -> int:
        pixels = transform(torch.from_numpy(frames[number]).to(DEVICE).float()[None])
        *rest, masks = postprocess(
            detect(model(pixels), model), WIDTH, HEIGHT, score_threshold=least
        )
        found = [values.cpu() for values in (*rest, masks.bool())]
        return len(found[0])

    return run


def ultralytics(preset: str, network: Any, folder: Path) -> Pipeline:
    """The input is square, and masks have the frame's size, as both have in Headroom."""
    with tempfile.TemporaryDirectory() as scratch:
        weights = Path(scratch, "random.pt")
        torch.save({"model": network.half(), "train_args": {"imgsz": 640}}, weights)
        model, frames = import_module("ultralytics").YOLO(weights), load_frames(folder)
    options = {"quantize": 16, "retina_masks": True, "rect": False, "verbose": False}
    least = CASES[preset].score_threshold
    return lambda number: len(model.predict(frames[number], conf=least, **options)[0].cpu())


def mmpose(preset: str, network: Any, folder: Path) -> Pipeline:
    reference = import_module("reference_pose")
    reference.supply_imports()
    # That takes one thread, and a user has the default.
    cv2.setNumThreads(-1)
    config = "rtmpose/coco/rtmpose-m_8xb256-420e_aic-coco-256x192.py"
    model = reference.make_model(config, {"model.test_cfg.flip_test": False})
    model.load_state_dict(network.inner.state_dict())
    for part in (model.backbone, model.head):
        part.half()
    halve_input(model.backbone)
    model.to(DEVICE)
    feed = reference.Feed(model, folder / "people.json", folder, count=len(PHOTOS) * len(PEOPLE))

    def run(number: int) -> int:
        people = [one for one in feed.loaded if one["img_id"] == number]
        return len(model.test_step(feed.batch(people)))

    return run


def sam(preset: str, network: Any, folder: Path) -> Pipeline:
    """Of the three masks, it resizes only the one that it keeps."""
    reference = import_module("reference_sam")
    processor = reference.processor_for(family_of(preset)[0])
    model, frames = network.half().to(DEVICE), in_rgb(load_frames(folder))
    prompt = reference.as_inputs({"points": [POINT], "labels": [1]})

    def run(number: int) -> int:
        inputs = processor(frames[number], **prompt, device=DEVICE, return_tensors="pt")
        found = model(
            pixel_values=inputs["pixel_values"].half(),
            input_points=inputs["input_points"].to(DEVICE, torch.half),
            input_labels=inputs["input_labels"].to(DEVICE),
        )
        best = found.pred_masks[:, :, found.iou_scores.argmax(), None]
        return len(reference.to_picture(processor, best, inputs).cpu())

    return run


def pipeline_of(preset: str, stand_in: bool, frames: Path) -> Pipeline:
    family = family_of(preset)[0]
    makers = {one.__name__: one for one in (depth, yolact, ultralytics, mmpose, sam)} | {
        "sam2": sam
    }
    # MMPose makes its own network, at real size alone.
    network = network_of(preset, stand_in and family != "mmpose")
    return makers[family](preset, network, frames)
