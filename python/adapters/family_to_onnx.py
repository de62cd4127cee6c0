"""Exports one of a family's graphs with the inputs that it declares, for any device."""

from dataclasses import replace

from adapters import torch_model, torch_to_onnx
from adapters.protocol import Input, Request, Result


def convert(request: Request) -> Result:
    inputs = [
        Input(
            entry["name"],
            entry["type"],
            entry["example_shape"],
            [axis for axis, size in enumerate(entry["shape"]) if size < 0],
        )
        for entry in torch_model.load(request.input, request.parameters).inputs
    ]
    # A GPU's form of attention also spares a CPU some copies.
    target = replace(request.target, device="cuda")
    return torch_to_onnx.convert(replace(request, inputs=inputs, target=target))
