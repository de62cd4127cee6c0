"""Exports a PyTorch module or TorchScript to ONNX, with its batch axis open."""

from pathlib import Path

import onnx
import torch

from adapters import onnx_file, torch_export, torch_model
from adapters.protocol import BadInputError, Request, Result


def export_script(request: Request, draft: Path) -> None:
    module = torch.jit.load(request.input, map_location="cpu").eval()
    examples = torch_model.make_examples(request.inputs)
    with torch.no_grad():
        count = len(torch_model.flatten(module(*examples)))
    open_axes = {entry.name: entry.dynamic_axes for entry in request.inputs}
    torch_export.export_script(module, examples, open_axes, torch_model.output_names(count), draft)


def export_module(request: Request, draft: Path) -> None:
    model = torch_model.load(request.input, request.parameters)
    is_for_gpu = request.target.device == "cuda"
    if is_for_gpu:
        model.suit_gpu()
    program = torch_export.export_module(
        model.module,
        torch_model.make_examples(request.inputs, grown=True),
        [entry.name for entry in request.inputs],
        torch_model.open_axes(request.inputs),
        torch_model.output_names,
        is_for_gpu,
    )
    # Tests compare the families and the hub's models with their makers' code, but not a user's.
    if Path(request.input).is_file() and not request.parameters.get("build", {}).get(
        "architecture"
    ):
        try:
            torch_export.refuse_draft(program)
        except ValueError as error:
            raise BadInputError(f"PyTorch cannot export {request.input}: {error}") from error
    program.save(draft, external_data=True)


def convert(request: Request) -> Result:
    draft = Path(request.scratch) / "exported.onnx"
    (export_script if request.input_format == "TorchScript" else export_module)(request, draft)
    model = onnx.load(draft)
    torch_export.tidy(model)
    onnx_file.save(model, Path(request.output))
    return Result()
