"""Exports a PyTorch module or TorchScript to ONNX, with its batch axis open."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
import torch

from adapters import onnx_file, torch_gpu_forms, torch_model
from adapters.protocol import Request, Result

# The newest that JetPack 6's TensorRT and ONNX Runtime both read in full.
OPSET = 18


def tidy(model: onnx.ModelProto) -> None:
    """Names layers as the module does, and leaves out stack traces with this machine's paths."""
    taken = {node.name for node in model.graph.node}
    for node in model.graph.node:
        del node.metadata_props[:]
        for weight in node.input:
            name = weight.removeprefix("inner.").removesuffix(".weight")
            if weight == f"inner.{name}.weight" and name not in taken:
                node.name = name
                taken.add(name)


def no_idle_masks() -> AbstractContextManager[Any]:
    """In an export, transformers gives attention a mask even if nothing is to be masked. That keeps
    runtimes from their fast kernels."""
    masking, name = sys.modules.get("transformers.masking_utils"), "_ignore_bidirectional_mask_sdpa"
    if not hasattr(masking, name):
        return nullcontext()

    def is_idle(padding_mask: Any, kv_length: int, local_attention_size: Any = None) -> bool:
        return padding_mask is None and local_attention_size is None

    return mock.patch.object(masking, name, is_idle)


def export_script(request: Request, draft: Path) -> None:
    """torch.export cannot read TorchScript, so this takes the older exporter."""
    module = torch.jit.load(request.input, map_location="cpu").eval()
    examples = torch_model.make_examples(request.inputs)
    with torch.no_grad():
        count = len(torch_model.flatten(module(*examples)))
    torch.onnx.export(
        module,
        examples,
        str(draft),
        input_names=[entry.name for entry in request.inputs],
        output_names=torch_model.output_names(count),
        opset_version=OPSET,
        dynamo=False,
        dynamic_axes={e.name: dict.fromkeys(e.dynamic_axes, "batch") for e in request.inputs},
    )


def export_module(request: Request, draft: Path) -> None:
    model = torch_model.load(request.input, request.parameters)
    is_for_gpu = request.target.device == "cuda"
    if is_for_gpu:
        model.suit_gpu()
    with no_idle_masks(), torch_gpu_forms.plain_attention() if is_for_gpu else nullcontext():
        program = torch.onnx.export(
            model.module,
            torch_model.make_examples(request.inputs, grown=True),
            input_names=[entry.name for entry in request.inputs],
            opset_version=OPSET,
            dynamo=True,
            dynamic_shapes=torch_model.open_axes(request.inputs),
        )
    # The outputs are named afterwards, because counting them beforehand would take a real run.
    graph = program.model.graph
    names = torch_model.output_names(len(graph.outputs))
    for node in graph:
        for value in node.outputs:
            if value.name in names:
                value.name = f"{node.name}.{value.name}"
    for value, name in zip(graph.outputs, names, strict=True):
        value.name = name
    program.save(draft, external_data=True)


def convert(request: Request) -> Result:
    draft = Path(request.scratch) / "exported.onnx"
    (export_script if request.input_format == "TorchScript" else export_module)(request, draft)
    model = onnx.load(draft)
    tidy(model)
    onnx_file.save(model, Path(request.output))
    return Result()
