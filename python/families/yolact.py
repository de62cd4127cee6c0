"""YOLACT (Bolya et al., 2019). Layers have the names that its maker's checkpoints give them."""

import re
from pathlib import Path

import torch
from adapters import torch_model
from adapters.protocol import BadInputError
from adapters.torch_gpu_forms import FoldedStem
from torch import Tensor, nn
from torch.nn import functional

from families import Build, untrained_detector

DEPTHS = {"resnet50": (3, 4, 6, 3), "resnet101": (3, 4, 23, 3)}
SIDE = 550
COCO_CLASSES = 80
PROTOTYPES = 32
# In pixels of an input of SIDE, for each level of the pyramid.
PRIOR_SCALES = (24, 48, 96, 192, 384)
# They were meant as aspect ratios, but the released weights were trained on squares.
PRIOR_AREAS = (1, 0.5, 2)
CANDIDATES_PER_CLASS = 200
MOST_OBJECTS = 100
MAX_IOU = 0.5


def conv3x3(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * width
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu())).relu()
        return (self.bn3(self.conv3(narrow)) + self.downsample(features)).relu()


class ResNet(nn.Module):  # type: ignore[misc]
    def __init__(self, depths: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, width, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.layers = nn.ModuleList()
        inputs = width
        for stage, depth in enumerate(depths):
            narrow = width << stage
            blocks = [Bottleneck(inputs, narrow, 2 if stage else 1)]
            inputs = 4 * narrow
            blocks += [Bottleneck(inputs, narrow, 1) for _ in range(depth - 1)]
            self.layers.append(nn.Sequential(*blocks))

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features = [functional.max_pool2d(self.bn1(self.conv1(pictures)).relu(), 3, 2, padding=1)]
        for stage in self.layers:
            features.append(stage(features[-1]))
        return features[-3:]


class Pyramid(nn.Module):  # type: ignore[misc]
    """Its layers are listed from the coarsest level on, and its outputs from the finest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lat_layers = nn.ModuleList(nn.Conv2d(width * n, width, 1) for n in (8, 4, 2))
        self.pred_layers = nn.ModuleList(conv3x3(width, width) for _ in range(3))
        self.downsample_layers = nn.ModuleList(conv3x3(width, width, 2) for _ in range(2))

    def forward(self, stages: list[Tensor]) -> list[Tensor]:
        levels: list[Tensor] = []
        merged = None
        for stage, lateral, smooth in zip(
            stages[::-1], self.lat_layers, self.pred_layers, strict=True
        ):
            own = lateral(stage)
            if merged is not None:
                own = own + functional.interpolate(merged, own.shape[2:], mode="bilinear")
            merged = own
            levels.insert(0, smooth(merged).relu())
        for halve in self.downsample_layers:
            levels.append(halve(levels[-1]))
        return levels


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.upfeature = nn.Sequential(conv3x3(width, width), nn.ReLU())
        self.bbox_layer = conv3x3(width, len(PRIOR_AREAS) * 4)
        self.conf_layer = conv3x3(width, len(PRIOR_AREAS) * (classes + 1))
        self.mask_layer = conv3x3(width, len(PRIOR_AREAS) * PROTOTYPES)

    def forward(self, level: Tensor) -> list[Tensor]:
        features = self.upfeature(level)
        return [
            layer(features)
            .permute(0, 2, 3, 1)
            .reshape(level.shape[0], -1, layer.out_channels // len(PRIOR_AREAS))
            for layer in (self.bbox_layer, self.conf_layer, self.mask_layer)
        ]


def make_priors(side: int) -> Tensor:
    """Centres and sizes, as fractions of the input."""
    priors = []
    for level, scale in enumerate(PRIOR_SCALES):
        cells = -(-side // (8 << level))
        sizes = [scale * side // SIDE * area**0.5 / side for area in PRIOR_AREAS]
        centres = [(cell + 0.5) / cells for cell in range(cells)]
        priors += [(x, y, size, size) for y in centres for x in centres for size in sizes]
    return torch.tensor(priors)


class Yolact(nn.Module):  # type: ignore[misc]
    """Gives offsets, scores, coefficients, priors and prototypes, as Kenning's export does."""

    def __init__(self, depths: tuple[int, ...], width: int, classes: int, side: int) -> None:
        super().__init__()
        self.backbone = ResNet(depths, width)
        width *= 4
        self.fpn = Pyramid(width)
        self.prediction_layers = nn.ModuleList([Head(width, classes)])
        layers = [conv3x3(width, width) for _ in range(4)] + [nn.Conv2d(width, PROTOTYPES, 1)]
        layers.insert(3, nn.Upsample(scale_factor=2, mode="bilinear"))
        self.proto_net = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU())))
        self.register_buffer("priors", make_priors(side), persistent=False)

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        levels = self.fpn(self.backbone(pictures))
        found = [self.prediction_layers[0](level) for level in levels]
        offsets, logits, weights = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
        prototypes = self.proto_net(levels[0]).permute(0, 2, 3, 1)
        return offsets, logits.softmax(2), weights.tanh(), self.priors.clone(), prototypes


class WithNms(nn.Module):  # type: ignore[misc]
    """Gives boxes, coefficients, classes, scores and prototypes of one picture, by Fast NMS.

    No shape depends on the picture, so that every compiler takes it: spare rows score 0.
    """

    def __init__(self, network: Yolact) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        offsets, scores, weights, priors, prototypes = self.network(picture)
        centres = priors[:, :2] + 0.1 * offsets[0, :, :2] * priors[:, 2:]
        sizes = priors[:, 2:] * (0.2 * offsets[0, :, 2:]).exp()
        boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1)

        count = min(CANDIDATES_PER_CLASS, len(priors))
        scores, indices = scores[0, :, 1:].T.topk(count)
        first, second = boxes[indices][:, :, None], boxes[indices][:, None]
        starts = first[..., :2].maximum(second[..., :2])
        shared = (first[..., 2:].minimum(second[..., 2:]) - starts).clamp(min=0)
        overlaps = shared[..., 0] * shared[..., 1]
        areas = (sizes[:, 0] * sizes[:, 1])[indices]
        ious = overlaps / (areas[:, :, None] + areas[:, None] - overlaps)
        survives = ious.triu(1).amax(1) <= MAX_IOU

        scores, best = (scores * survives).flatten().topk(MOST_OBJECTS)
        kept = indices.flatten()[best]
        return boxes[kept], weights[0][kept], best // count, scores, prototypes[0]


def load_network(path: Path, trusted: bool, side: int) -> Yolact:
    """The checkpoint tells its depth, its width and its classes."""
    weights = torch_model.unpickle(path, trusted)
    scores = "prediction_layers.0.conf_layer.bias"
    if not isinstance(weights, dict) or not {scores, "backbone.bn1.bias"} <= weights.keys():
        raise BadInputError(f"{path} is not a checkpoint of YOLACT with a ResNet")
    if any("conv_offset_mask" in name or "maskiou" in name for name in weights):
        raise BadInputError(f"{path} is of YOLACT++, whose deformable convolutions Headroom lacks")
    depths = tuple(
        sum(bool(re.fullmatch(rf"backbone\.layers\.{stage}\.\d+\.bn1\.bias", n)) for n in weights)
        for stage in range(4)
    )
    classes = len(weights[scores]) // len(PRIOR_AREAS) - 1
    network = Yolact(depths, len(weights["backbone.bn1.bias"]), classes, side)
    # Checkpoints also hold layers for training, and old ones a second name for some.
    try:
        missing = network.load_state_dict(weights, strict=False).missing_keys
    except RuntimeError as error:
        raise BadInputError(f"{path} does not hold YOLACT's weights: {error}") from error
    if missing:
        raise BadInputError(f"{path} does not hold YOLACT's weights: it lacks {missing[0]}")
    return network


def random_network(depths: tuple[int, ...], width: int, side: int) -> Yolact:
    network = Yolact(depths, width, COCO_CLASSES, side)
    untrained_detector.randomize(network, (untrained_detector.make_pictures() - 0.45) / 0.225)
    # Only three classes and the few priors of the coarsest levels compete, which bounds the count.
    head = network.prediction_layers[0]
    untrained_detector.rescale(network.fpn.downsample_layers[0], 8.0)
    untrained_detector.rescale(head.upfeature[0], 1 / 8)
    deviations, means = torch.ones(COCO_CLASSES + 1), torch.full((COCO_CLASSES + 1,), -20.0)
    deviations[:4], means[:4] = torch.tensor([0, 2, 2, 2]), torch.tensor([0, -6, -6, -6])
    untrained_detector.rescale(head.conf_layer, deviations.repeat(3), means.repeat(3))
    untrained_detector.rescale(head.bbox_layer, 0.5, torch.tensor([0, 0, -2.0, -2.0]).repeat(3))
    return network


def build(request: Build) -> torch_model.Model:
    backbone = request.variant.removesuffix("-nms")
    if backbone not in DEPTHS:
        raise BadInputError(
            f"yolact has resnet50 and resnet101, with or without -nms, and no '{request.variant}'"
        )
    height, side = request.input_size or (SIDE, SIDE)
    if height != side:
        raise BadInputError(f"YOLACT's priors are for a square input, not for {side}x{height}")
    if request.weights:
        network = load_network(request.weights, request.trust_pickle, side)
    elif request.stand_in:
        network = random_network((1, 1, 1, 1), 8, side)
    else:
        network = random_network(DEPTHS[backbone], 64, side)
    is_raw = backbone == request.variant
    shapes = {"shape": [-1 if is_raw else 1, 3, side, side], "example_shape": [1, 3, side, side]}
    module = torch_model.Flat(network if is_raw else WithNms(network))

    def suit_gpu() -> None:
        if side % 2 == 0:
            network.backbone.conv1 = FoldedStem(network.backbone.conv1)

    return torch_model.Model(module, [{"name": "input", "type": "float32", **shapes}], suit_gpu)
