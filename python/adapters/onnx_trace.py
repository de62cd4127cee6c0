"""Runs an ONNX graph on the CPU as it is written, and shows the tensors inside it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from adapters import onnx_file, onnx_graph
from adapters.protocol import Array

Tensors = dict[str, Array]


def feeds(model: onnx.ModelProto, files: list[str]) -> Tensors:
    weights = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in weights]
    return {name: np.load(file) for name, file in zip(names, files, strict=True)}


def open_plainly(model: str | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_cpu_mem_arena = False
    # NumPy works between the runs, and spinning threads would take its cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_model(model: onnx.ModelProto, scratch: str) -> onnxruntime.InferenceSession:
    path = Path(scratch) / "traced.onnx"
    onnx_file.save(model, path)
    return open_plainly(str(path))


def trace(
    model: onnx.ModelProto, wanted: Iterable[str], batches: list[list[str]], scratch: str
) -> Iterator[Tensors]:
    """Gives the inputs and the wanted tensors for each batch, and runs only what those need."""
    fed = {value.name for value in model.graph.input}
    names = [name for name in dict.fromkeys(wanted) if name and name not in fed]
    session = open_model(onnx_graph.with_outputs(model, names), scratch) if names else None
    for files in batches:
        inputs = feeds(model, files)
        yield inputs | dict(zip(names, session.run(names, inputs) if session else [], strict=True))
