"""Calls PyTorch's exporters. The headroom package has this file too, for its callers' modules."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
import torch

from . import torch_gpu_forms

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


def export_script(
    module: torch.nn.Module,
    examples: tuple[torch.Tensor, ...],
    open_axes: Mapping[str, Sequence[int]],
    output_names: list[str],
    file: Path,
) -> None:
    """torch.export cannot read TorchScript, so this takes the older exporter.

    `open_axes` has an entry for each input, in order.
    """
    torch.onnx.export(
        module,
        examples,
        str(file),
        input_names=list(open_axes),
        output_names=output_names,
        opset_version=OPSET,
        dynamo=False,
        dynamic_axes={
            name: {axis: f"{name}_{axis}" if axis else "batch" for axis in axes}
            for name, axes in open_axes.items()
        },
    )


def export_module(
    module: torch.nn.Module,
    examples: tuple[torch.Tensor, ...],
    input_names: list[str],
    dynamic_shapes: Any,
    name_outputs: Callable[[int], list[str]],
    is_for_gpu: bool,
) -> Any:
    """Returns an ONNXProgram. `name_outputs` is told how many outputs there are."""
    with no_idle_masks(), torch_gpu_forms.plain_attention() if is_for_gpu else nullcontext():
        program = torch.onnx.export(
            module,
            examples,
            input_names=input_names,
            opset_version=OPSET,
            dynamo=True,
            dynamic_shapes=dynamic_shapes,
            verbose=False,
        )
    # The outputs are named afterwards, because counting them beforehand would take a real run.
    graph = program.model.graph
    names = name_outputs(len(graph.outputs))
    for node in graph:
        for value in node.outputs:
            if value.name in names:
                value.name = f"{node.name}.{value.name}"
    for value, name in zip(graph.outputs, names, strict=True):
        value.name = name
    return program


def refuse_draft(program: Any) -> None:
    """As its last resort, the exporter keeps only the branches that the examples have taken."""
    if "Draft" in str(getattr(program, "_capture_strategy", "")):
        raise ValueError(
            "its control flow depends on a tensor's values; use torch.cond or torch.where"
        )
