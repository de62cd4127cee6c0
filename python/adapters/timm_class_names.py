"""Writes the names that timm gives to the classes of an ImageNet model, or none."""

import json
from pathlib import Path

from timm.data import ImageNetInfo, infer_imagenet_subset

from adapters.protocol import Request, Result


def convert(request: Request) -> Result:
    names = []
    if subset := infer_imagenet_subset({"num_classes": request.parameters["count"]}):
        info = ImageNetInfo(subset)
        names = [f"{one} {info.label_name_to_description(one)}" for one in info.label_names()]
    Path(request.output).write_text(json.dumps(names))
    return Result()
