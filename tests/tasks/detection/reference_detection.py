"""The makers' own pipelines for detectors, for tests and benchmarks to compare with.

    reference_detection.py ANNOTATIONS PICTURES FOLDER CASE...

A case is DETR, yolov4, yolact-resnet50.pth, or a YOLO such as yolo11n-seg.pt or yolo11n.onnx. One
with an extension is written into FOLDER, as its maker saves or exports it, and the COCO results of
each go to FOLDER/CASE.json. Two need a checkout: github.com/dbolya/yolact in
HEADROOM_YOLACT_SOURCE, and github.com/Tianxiaomo/pytorch-YOLOv4 in HEADROOM_YOLOV4_SOURCE. For
DETR, FOLDER/DETR links to its weights, and the last line that it prints is the AP.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
import torch
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "python"))
DETR = "facebook/detr-resnet-50"
OWN_CLASSES = ["person", "bicycle", "car"]


@dataclass
class Found:
    """`milliseconds` are of pre- and postprocessing, up to masks as arrays of pixels."""

    results: list[dict[str, Any]] = field(default_factory=list)
    milliseconds: float = 0

    @contextmanager
    def timing(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.milliseconds += (time.perf_counter() - start) * 1e3

    def add(self, categories: Any, scores: Any, corners: Any, masks: Any = None) -> None:
        for index, (left, top, right, bottom) in enumerate(corners.tolist()):
            result = {"category_id": int(categories[index]), "score": float(scores[index])}
            self.results.append({**result, "bbox": [left, top, right - left, bottom - top]})
            if masks is not None:
                runs = coco_mask.encode(np.asfortranarray(masks[index].numpy(), np.uint8))
                self.results[-1]["segmentation"] = {**runs, "counts": runs["counts"].decode()}


Pipeline = Callable[[Path], Found]


def yolo(file: Path) -> Pipeline:
    from adapters import ultralytics_to_onnx

    variant, weights = file.stem.removesuffix("-nms"), file.with_suffix(".pt")
    tasks = ultralytics_to_onnx.import_tasks(file.parent, trusted=True)
    from ultralytics import YOLO

    names = OWN_CLASSES[:1] if variant.endswith("-pose") else OWN_CLASSES
    network = ultralytics_to_onnx.random_network(tasks, variant, False, len(names))
    network.names = dict(enumerate(names))
    torch.save({"model": network.half(), "train_args": {"imgsz": 640}}, weights)
    model = YOLO(weights)
    # Masks at the picture's size, a square input as an export has it, and YOLO26 without NMS.
    options = {"retina_masks": True, "rect": False, "nms": False if "26" in variant else None}
    if file.suffix == ".onnx":
        nms = True if file.stem.endswith("-nms") else options["nms"]
        model.export(format="onnx", nms=nms, simplify=False, device="cpu")

    def run(file: Path) -> Found:
        [result] = model.predict(cv2.imread(str(file)), verbose=False, device="cpu", **options)
        found = Found(milliseconds=result.speed["preprocess"] + result.speed["postprocess"])
        boxes = result.boxes
        found.add(boxes.cls + 1, boxes.conf, boxes.xyxy, getattr(result.masks, "data", None))
        if result.keypoints is not None:
            for one, points in zip(found.results, result.keypoints.data, strict=True):
                one["keypoints"] = points.flatten().tolist()
        return found

    return run


def makers_yolact(backbone: str) -> Any:
    """The maker's network, with the weights of --random-weights."""
    from families import yolact as ours

    sys.path.insert(0, os.environ["HEADROOM_YOLACT_SOURCE"])
    # It asks for a GPU when it is imported, and uses none here.
    with mock.patch("torch.cuda.current_device"), mock.patch("torch.cuda.device_count", lambda: 2):
        import yolact as maker
    from data import set_cfg

    set_cfg({"resnet50": "yolact_resnet50_config", "resnet101": "yolact_base_config"}[backbone])
    maker.cfg.mask_proto_debug = False
    network = maker.Yolact()
    torch.manual_seed(0)
    random = ours.random_network(ours.DEPTHS[backbone], 64, ours.SIDE)
    assert not network.load_state_dict(random.state_dict(), strict=False).unexpected_keys
    network.eval()
    network.detect.use_fast_nms = True
    return network


def yolact(weights: Path) -> Pipeline:
    """As the maker's eval.py runs it."""
    network = makers_yolact(weights.stem.removeprefix("yolact-"))
    from layers.output_utils import postprocess
    from utils.augmentations import BaseTransform

    network.save_weights(weights)
    detect, network.detect = network.detect, lambda outputs, _: outputs

    def run(file: Path) -> Found:
        picture, found = cv2.imread(str(file)), Found()
        with found.timing():
            # It wants objects to transform along with the picture.
            no_objects = (np.zeros((1, 1, 1)), np.zeros((1, 4)), {"labels": np.zeros(1)})
            pixels = torch.from_numpy(BaseTransform()(picture, *no_objects)[0]).permute(2, 0, 1)
        outputs = network(pixels[None])
        with found.timing():
            objects = detect(outputs, network)
            height, width = picture.shape[:2]
            classes, scores, _, masks = postprocess(objects, width, height, score_threshold=0.05)
        if len(scores):
            # The boxes as they are before it cuts off their fractions.
            found.add(classes + 1, scores, objects[0]["detection"]["box"], masks)
        return found

    return run


def yolov4() -> Pipeline:
    """The port that Kenning's file was exported from, on the weights of --random-weights."""
    from families import darknet

    source = Path(os.environ["HEADROOM_YOLOV4_SOURCE"])
    sys.path.insert(0, str(source))
    from tool.darknet2pytorch import Darknet
    from tool.utils import post_processing

    network = Darknet(source / "cfg/yolov4.cfg", inference=True).eval()
    torch.manual_seed(0)
    weights = darknet.random_network(stand_in=False).state_dict().values()
    network.load_state_dict(dict(zip(network.state_dict(), weights, strict=True)))

    def run(file: Path) -> Found:
        picture, found = cv2.imread(str(file)), Found()
        with found.timing():
            sized = cv2.cvtColor(cv2.resize(picture, (darknet.SIDE,) * 2), cv2.COLOR_BGR2RGB)
            pixels = torch.from_numpy(sized.transpose(2, 0, 1)).float().div(255)[None]
        outputs = network(pixels)
        with found.timing():
            rows = np.reshape(post_processing(pixels, 0.2, 0.5, outputs)[0], (-1, 7))
        found.add(rows[:, 6] + 1, rows[:, 4], rows[:, :4].clip(0, 1) * (picture.shape[1::-1] * 2))
        return found

    return run


def detr(link: Path) -> Pipeline:
    """The calls that transformers' pipeline makes, before it cuts off the boxes' fractions."""
    import transformers
    from huggingface_hub import snapshot_download

    link.symlink_to(snapshot_download(DETR, allow_patterns=["*.json", "*.safetensors"]))
    pipeline = transformers.pipeline("object-detection", str(link), device="cpu")

    def run(file: Path) -> Found:
        picture, found = Image.open(file).convert("RGB"), Found()
        with found.timing():
            inputs = pipeline.preprocess(picture)
        outputs = pipeline.forward(inputs)
        with found.timing():
            [objects] = pipeline.image_processor.post_process_object_detection(
                outputs, 0, outputs["target_size"]
            )
        found.add(objects["labels"], objects["scores"], objects["boxes"])
        return found

    return run


def make_pipeline(case: Path) -> Pipeline:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    # torchvision resizes in floats, except on a CPU that has AVX2 and no AVX-512.
    torch.backends.cpu.get_cpu_capability = lambda: "DEFAULT"
    if not case.suffix:
        return detr(case) if case.name == "DETR" else yolov4()
    return yolact(case) if case.name.startswith("yolact") else yolo(case)


def box_ap(annotations: str, results: list[dict[str, Any]]) -> float:
    truth = COCO(annotations)
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return float(evaluation.stats[0])


def main(annotations: str, pictures: str, folder: str, *cases: str) -> None:
    for case in cases:
        pipeline = make_pipeline(Path(folder, case))
        results = [
            {"image_id": image["id"], **result}
            for image in json.loads(Path(annotations).read_bytes())["images"]
            for result in pipeline(Path(pictures, image["file_name"])).results
        ]
        Path(folder, f"{case}.json").write_text(json.dumps(results))
        if case == "DETR":
            print(box_ap(annotations, results))


if __name__ == "__main__":
    main(*sys.argv[1:])
