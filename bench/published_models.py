"""Builds the graphs of the models that have published figures, with no weights.

Where a model has no package, it is put together here from its published layer sizes."""

import functools
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
import timm
import torch
import torchvision
from timm.models import efficientvit_mit as efficientvit
from torch import Tensor, nn

TIMM_NAMES: dict[str, tuple[str, dict[str, object]]] = {
    "vit_b16": ("vit_base_patch16_224", {}),
    "vit_b32": ("vit_base_patch32_224", {}),
    "clip_vit_b16": ("vit_base_patch16_clip_224", {"num_classes": 512}),
    "clip_vit_b32": ("vit_base_patch32_clip_224", {"num_classes": 512}),
    "dinov2_b14": ("vit_base_patch14_dinov2", {"img_size": 224}),
    "efficientvit_b1": ("efficientvit_b1", {}),
    "efficientvit_b3": ("efficientvit_b3", {}),
    "gr00t_n1.5_vit": ("vit_so400m_patch14_siglip_224", {"num_classes": 0, "global_pool": ""}),
}
# These tables give no size, so each model is taken at the size that it was trained for.
USUAL_SIZES = dict.fromkeys(TIMM_NAMES, "3x224x224") | {"mobilesam_encoder": "3x1024x1024"}


def convolution(inputs: int, outputs: int, size: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups)


class PyramidHead(nn.Module):  # type: ignore[misc]
    """EfficientViT's heads add three stages at one size, and refine the sum in residual blocks."""

    def __init__(self, backbone: nn.Module, blocks: list[nn.Module], width: int, end: nn.Module):
        super().__init__()
        self.backbone, self.blocks, self.end = backbone, nn.ModuleList(blocks), end
        channels = backbone.feature_info.channels()
        self.entries = nn.ModuleList(convolution(count, width) for count in channels)

    def forward(self, picture: Tensor) -> Tensor:
        finest, *coarser = (
            entry(stage) for entry, stage in zip(self.entries, self.backbone(picture), strict=True)
        )
        for stage in coarser:
            finest = finest + nn.functional.interpolate(stage, finest.shape[2:], mode="bicubic")
        for block in self.blocks:
            finest = finest + block(finest)
        return self.end(finest)


def efficientvit_segmenter(variant: str, is_for_streets: bool) -> nn.Module:
    backbone = timm.create_model(
        f"efficientvit_{variant}", features_only=True, out_indices=(1, 2, 3)
    )
    depth = 1 if variant == "b0" else 5 if variant == "l2" and is_for_streets else 3
    if variant.startswith("b"):
        width, growth = 32 * (int(variant[1]) + 1), 4 if is_for_streets else 1
        block = functools.partial(efficientvit.MBConv, expand_ratio=4)
        activation: type[nn.Module] = nn.Hardswish
    else:
        width, expansion, growth = (256, 1, 1) if is_for_streets else (128, 4, 8)
        activation = efficientvit.GELUTanh
        block = functools.partial(
            efficientvit.FusedMBConv, expand_ratio=expansion, act_layer=(activation, None)
        )
    end = [convolution(width, width * growth), activation()] if growth > 1 else []
    end.append(convolution(width * growth, 19 if is_for_streets else 150))
    blocks = [block(width, width) for _ in range(depth)]
    return PyramidHead(backbone, blocks, width, nn.Sequential(*end))


class Dope(nn.Module):  # type: ignore[misc]
    """VGG19's first layers feed six stages, each with branches for beliefs and affinities."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *torchvision.models.vgg19().features[:23],
            *self.branch([512, 256, 128], [3, 3]),
            nn.ReLU(),
        )
        first = ([128, 128, 128, 128, 512], [3, 3, 3, 1, 1])
        later = ([153, *[128] * 6], [7, 7, 7, 7, 7, 1, 1])
        self.stages = nn.ModuleList(
            nn.ModuleList(self.branch([*widths, maps], sizes) for maps in (9, 16))
            for widths, sizes in [first, *[later] * 5]
        )

    @staticmethod
    def branch(widths: list[int], sizes: list[int]) -> nn.Sequential:
        steps = zip(widths[:-1], widths[1:], sizes, strict=True)
        layers = [part for step in steps for part in (convolution(*step), nn.ReLU())]
        return nn.Sequential(*layers[:-1])

    def forward(self, picture: Tensor) -> Tensor:
        joined = features = self.features(picture)
        for stage in self.stages:
            maps = [branch(joined) for branch in stage]
            joined = torch.cat([*maps, features], 1)
        return torch.cat(maps, 1)


def yolo(name: str) -> nn.Module:
    import ultralytics

    model = ultralytics.YOLO(f"{name}.yaml").model.eval().fuse(verbose=False)
    for module in model.modules():
        if hasattr(module, "forward_split"):
            module.forward = module.forward_split
    model.model[-1].export, model.model[-1].format = True, "onnx"
    return model


def depth_anything() -> nn.Module:
    import transformers

    return transformers.DepthAnythingForDepthEstimation(transformers.DepthAnythingConfig())


def mobilesam_encoder() -> nn.Module:
    from ultralytics.models.sam.build import build_mobile_sam

    return build_mobile_sam().image_encoder


def builder_of(name: str, size: str) -> Callable[[], nn.Module] | None:
    if re.fullmatch(r"yolo(v8|v10|11|26)[nsmlx]", name):
        return lambda: yolo(name)
    if name in TIMM_NAMES:
        return lambda: timm.create_model(TIMM_NAMES[name][0], **TIMM_NAMES[name][1])
    if name.startswith("timm_"):
        return lambda: timm.create_model(name.removeprefix("timm_"))
    if name.startswith("efficientvit_seg_"):
        return lambda: efficientvit_segmenter(name[-2:], size != "3x512x512")
    if name in torchvision.models.list_models(torchvision.models):
        return lambda: torchvision.models.get_model(name)
    others = {
        "dope": Dope,
        "depth_anything_s": depth_anything,
        "mobilesam_encoder": mobilesam_encoder,
    }
    return others.get(name)


def graph_of(name: str, size: str, folder: Path) -> Path | None:
    """Returns nothing for a model that cannot be built. A graph that is in `folder` is kept."""
    size = size or USUAL_SIZES.get(name, "")
    build, file = builder_of(name, size), folder / f"{name}-{size}.onnx"
    if build is None or not re.fullmatch(r"\d+x\d+x\d+", size):
        return None
    if not file.exists():
        picture = torch.zeros(1, *map(int, size.split("x")))
        whole = folder / "whole.onnx"
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            torch.onnx.export(build().eval(), (picture,), whole, opset_version=17, dynamo=False)
        onnx.save(onnx.load(whole), file, save_as_external_data=True, location="weights")
        whole.unlink()
        (folder / "weights").unlink()
    return file
