"""Exports a checkpoint of Ultralytics, or one of its architectures with random weights, to ONNX.

The outputs and the metadata are as in Ultralytics' own export, but the batch axis alone is open.
"""

import os
import re
from pathlib import Path
from typing import Any

import onnx
import torch
from families import untrained_detector

from adapters.protocol import BadInputError, CannotError, Request, Result

# The newest that PyTorch's tracing exporter writes in full.
OPSET = 17
HEADS = {
    "detect": "DetectionModel",
    "segment": "SegmentationModel",
    "pose": "PoseModel",
    "obb": "OBBModel",
    "classify": "ClassificationModel",
    "semantic": "SemanticSegmentationModel",
    "depth": "DepthModel",
}
# Each ending of a variant has this task, and with random weights so many classes and such a side.
ENDINGS = {
    None: ("detect", 80, 640),
    "-seg": ("segment", 80, 640),
    "-pose": ("pose", 1, 640),
    "-cls": ("classify", 1000, 224),
    "-sem": ("semantic", 19, 1024),
    "-depth": ("depth", 1, 768),
}
DETECTORS = ("detect", "segment", "pose", "obb")
# Depth, width and the most channels.
STAND_IN_SCALE = [0.1, 0.125, 1024]


def import_tasks(scratch: Path, trusted: bool) -> Any:
    """Ultralytics reads these on import. It is to send, install and leave behind nothing."""
    os.environ.update(
        YOLO_OFFLINE="1",
        YOLO_AUTOINSTALL="0",
        YOLO_CONFIG_DIR=str(scratch),
        ULTRALYTICS_SAFE_LOAD=str(int(not trusted)),
    )
    from ultralytics.nn import tasks

    if not trusted and not getattr(tasks, "SAFE_LOAD", False):
        raise CannotError("this version of ultralytics would run any code that a checkpoint names")
    return tasks


def load_network(tasks: Any, path: Path, scratch: Path) -> Any:
    # It takes only this extension, and would download a file of a name that it knows.
    link = scratch / "checkpoint.pt"
    link.symlink_to(path.resolve())
    try:
        network = tasks.load_checkpoint(link)[0]
    except (TypeError, AttributeError, ModuleNotFoundError) as error:
        raise BadInputError(
            f"{path} is no checkpoint of Ultralytics, or names code from outside it; if it is one "
            "that you trust, add --set model_wrapper.trust_pickle=true"
        ) from error
    is_plain = type(network).__name__ in HEADS.values()
    if not is_plain or network.task not in HEADS:
        raise BadInputError(
            f"{path} holds Ultralytics' {type(network).__name__}, and Headroom exports YOLO's "
            f"heads for {', '.join(HEADS)}; export it to ONNX yourself"
        )
    return network


def shape_outputs(head: Any) -> None:
    """Only three classes on the coarsest grid compete, which bounds the number of objects."""
    means = torch.full((head.nc,), -20.0)
    means[:3] = -3.5
    branches = [head.one2many] + ([head.one2one] if hasattr(head, "one2one_cv2") else [])
    for branch in branches:
        for level, (scores, boxes) in enumerate(
            zip(branch["cls_head"], branch["box_head"], strict=True)
        ):
            untrained_detector.rescale(scores[-1], 1.5, means if level == head.nl - 1 else -20.0)
            # Each side lies about two cells away: as that number, or as a distribution over cells.
            cells = torch.arange(head.reg_max).repeat(4)
            untrained_detector.rescale(
                boxes[-1], 0.3, -(cells - 2.0).abs() if head.reg_max > 1 else 2.0
            )


def random_network(tasks: Any, variant: str, stand_in: bool, classes: int | None = None) -> Any:
    is_fast_sam = variant in ("FastSAM-s", "FastSAM-x")
    if is_fast_sam:
        variant = f"yolov8{variant[-1]}-seg"
    named = re.fullmatch(
        r"yolo(?:v8|11|26)[nsmlx](-seg|-pose|-cls)?|yolo26[nsmlx](-sem|-depth)", variant
    )
    if not named:
        raise BadInputError(
            "ultralytics has yolov8, yolo11 and yolo26, each with n, s, m, l or x and then -seg, "
            "-pose, -cls or nothing, yolo26 also with -sem or -depth, and FastSAM-s and "
            f"FastSAM-x; it has no '{variant}'"
        )
    task, usual_classes, side = ENDINGS[named[1] or named[2]]
    if is_fast_sam:
        classes, side = 1, 1024
    config = tasks.yaml_model_load(f"{variant}.yaml")
    if stand_in:
        config["scales"][config["scale"]] = STAND_IN_SCALE
    torch.manual_seed(0)
    network = getattr(tasks, HEADS[task])(config, nc=classes or usual_classes, verbose=False)
    untrained_detector.randomize(network, untrained_detector.make_pictures())
    if task in DETECTORS:
        shape_outputs(network.model[-1])
    network.task, network.args = task, {"imgsz": side}
    return network


def choose_head(network: Any, end_to_end: bool | None) -> None:
    head = network.model[-1]
    network.end2end = (
        getattr(head, "one2one_cv2", None) is not None if end_to_end is None else end_to_end
    )
    if end_to_end not in (None, network.end2end):
        raise BadInputError(f"the model has no head for end_to_end={str(end_to_end).lower()}")


def input_size(network: Any, given: list[int] | None) -> list[int]:
    stride = int(max(network.stride))
    if given and any(side % stride for side in given):
        raise BadInputError(f"this model's input_size must be a multiple of {stride}, not {given}")
    size = given or network.args["imgsz"]
    sides = [size] if isinstance(size, int) else size
    return [-(-side // stride) * stride for side in (sides[0], sides[-1])]


def with_background(head: Any, inputs: Any, scores: torch.Tensor) -> torch.Tensor:
    """A lone class is where its score is above 0."""
    return torch.cat([torch.zeros_like(scores), scores], 1)


def convert(request: Request) -> Result:
    parameters, scratch = request.parameters, Path(request.scratch)
    tasks = import_tasks(scratch, parameters["trust_pickle"])
    if request.input:
        network = load_network(tasks, Path(request.input), scratch)
    else:
        network = random_network(
            tasks, parameters["variant"], parameters["stand_in"], parameters["classes"]
        )
    if network.task in DETECTORS:
        choose_head(network, parameters["end_to_end"])
    size = input_size(network, parameters["input_size"])
    network = network.eval().requires_grad_(False).fuse(verbose=False)
    head = network.model[-1]
    # A semantic head would enlarge all of its scores, which Headroom does only where they compete.
    head.export, head.format, head.shape = network.task != "semantic", "onnx", None
    if network.task == "semantic" and head.nc == 1:
        head.register_forward_hook(with_background)
    for layer in network.modules():
        # One Split, where the other way would compute its bounds from the open shape.
        if isinstance(layer, tasks.C2f):
            layer.forward = layer.forward_split
    example = torch.zeros(1, network.yaml.get("channels", 3), *size)
    # The first run makes the anchors, which the trace then takes as constants.
    network(example)
    outputs = ["output0", "output1"] if network.task == "segment" else ["output0"]
    torch.onnx.export(
        network,
        (example,),
        request.output,
        input_names=["images"],
        output_names=outputs,
        dynamic_axes={name: {0: "batch"} for name in ("images", *outputs)},
        opset_version=OPSET,
        dynamo=False,
    )

    metadata = {"task": network.task, "imgsz": size}
    if network.task in DETECTORS:
        metadata["end2end"] = network.end2end
    if request.input:
        names = network.names
        metadata["names"] = names if isinstance(names, dict) else dict(enumerate(names))
    if network.task == "pose":
        metadata["kpt_shape"] = list(head.kpt_shape)
    model = onnx.load(request.output)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, request.output)
    return Result()
