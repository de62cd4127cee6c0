"""The study's PyTorch modules, with the weights of --random-weights, and their FP16 exports."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from common import ROOT
from study import CASES, POINT

sys.path.insert(0, str(ROOT / "python"))
from adapters import torch_model, ultralytics_to_onnx
from families import Build

# A module, and inputs for it.
Graph = tuple[Any, tuple[torch.Tensor, ...]]


def family_of(preset: str) -> tuple[str, str]:
    family, _, variant = CASES[preset].architecture.partition(":")
    return family, variant


def network_of(preset: str, stand_in: bool) -> Any:
    """SAM's is transformers' model for single pictures, and YOLO's is Ultralytics' own."""
    family, variant = family_of(preset)
    torch.manual_seed(0)
    if family == "ultralytics":
        # It keeps its settings in that folder.
        tasks = ultralytics_to_onnx.import_tasks(Path(tempfile.gettempdir()), trusted=True)
        return ultralytics_to_onnx.random_network(tasks, variant, stand_in).eval()
    request = Build(variant, "main", None, stand_in, CASES[preset].shape[2:])
    module = import_module(f"families.{family}")
    if not family.startswith("sam"):
        return module.build(request).module.eval()
    import transformers

    with tempfile.TemporaryDirectory() as folder:
        module.load(request).save_pretrained(folder)
        maker = transformers.SamModel if family == "sam" else transformers.Sam2Model
        return maker.from_pretrained(folder)


class SamEncoder(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> Any:
        return self.model.get_image_embeddings(pixels)


class SamDecoder(SamEncoder):
    def forward(self, points: torch.Tensor, labels: torch.Tensor, *maps: torch.Tensor) -> Any:  # type: ignore[override]
        embeddings = list(maps) if len(maps) > 1 else maps[0]
        found = self.model(image_embeddings=embeddings, input_points=points, input_labels=labels)
        return found.pred_masks, found.iou_scores


def graphs_of(preset: str, stand_in: bool) -> dict[str, Graph]:
    """They are in FP16 on the CPU."""
    family, network = family_of(preset)[0], network_of(preset, stand_in)
    pixels = torch.rand(CASES[preset].shape)
    if family == "ultralytics":
        head = network.fuse(verbose=False).model[-1]
        head.export, head.format = True, "onnx"
        # The first run makes the anchors.
        network(pixels)
    if family == "depth":
        # In an export alone, transformers adds a mask of ones, which would slow the attention.
        dinov2: Any = import_module("transformers.models.dinov2.modeling_dinov2")
        dinov2.create_bidirectional_mask = lambda **_: None
    network, pixels = network.half(), pixels.half()
    if not family.startswith("sam"):
        return {"main": (network, (pixels,))}
    encoder = SamEncoder(network)
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True):
        shapes = [tuple(one.shape) for one in torch_model.flatten(encoder(pixels))]
    prompt = (torch.tensor([[[POINT]]]).half(), torch.ones(1, 1, 1, dtype=torch.int32))
    maps = tuple(torch.rand(shape).half() for shape in shapes)
    return {"main": (encoder, (pixels,)), "decoder": (SamDecoder(network), prompt + maps)}


def export(graph: Graph, file: Path) -> None:
    module, inputs = graph
    torch.onnx.export(module.eval(), inputs, file, opset_version=18, dynamo=True, verbose=False)
