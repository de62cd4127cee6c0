"""Ranks layers by how far the rounding of each one alone moves the model's outputs.

A noisy layer may do no harm, and a quiet one may feed a layer that magnifies its noise. So each
layer's error is added to the float graph in turn, and followed to the end.
"""

import numpy as np
import onnx

from adapters import int8_layers, onnx_graph, onnx_trace
from adapters.onnx_graph import MATRIX_OPERATORS
from adapters.onnx_layers import Probe, decibels, tensors_for
from adapters.onnx_trace import Tensors
from adapters.protocol import Array, LayerError, Request

# The runs together take about this many multiply-adds, which is a minute on two cores. The limit is
# not a time, so that the same samples always give the same ranking.
WORK = 4e12
MOST_BATCHES, LEAST_LAYERS = 16, 32


def with_error_inputs(
    model: onnx.ModelProto, probes: list[Probe], tensors: Tensors
) -> onnx.ModelProto:
    """Returns the graph with an input `NAME.error` that is added to each probed tensor."""
    model = onnx_graph.copy_of(model)
    probed, nodes = {probe.output for probe in probes}, []
    for node in model.graph.node:
        nodes.append(node)
        if (name := node.output[0]) in probed:
            node.output[0] = f"{name}.exact"
            nodes.append(onnx.helper.make_node("Add", [node.output[0], f"{name}.error"], [name]))
            kind = onnx.helper.np_dtype_to_tensor_dtype(tensors[name].dtype)
            model.graph.input.append(
                onnx.helper.make_tensor_value_info(f"{name}.error", kind, None)
            )
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    return model


def count_work(model: onnx.ModelProto, probes: list[Probe], tensors: Tensors) -> float:
    sizes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    nodes = {node.name: node for node in model.graph.node if node.op_type in MATRIX_OPERATORS}
    work = 1.0
    for probe in probes:
        if probe.name in nodes and (dims := sizes.get(nodes[probe.name].input[1])):
            result = tensors[probe.output]
            channels = result.shape[1 if probe.type.startswith("Conv") else -1]
            work += result.size * float(np.prod(dims)) / max(channels, 1)
    return work


def noise_and_spread(expected: Array, found: Array) -> tuple[float, float]:
    # Indices, and lists whose length depends on the values, have no error to measure.
    if not np.issubdtype(expected.dtype, np.floating) or expected.shape != found.shape:
        return 0, 0
    finite = np.isfinite(expected)
    values = expected[finite].astype(np.float64)
    spread = np.square(values - (values.mean() if values.size > 1 else 0)).sum()
    return float(np.square(found[finite] - values).sum()), float(spread)


def rank(
    model: onnx.ModelProto, probes: list[Probe], errors: list[LayerError], request: Request
) -> list[LayerError]:
    """Takes the layers with the noisiest first, and returns them with the most harmful first. If
    there is too much work, the quietest are left unmeasured at the end."""
    first = next(onnx_trace.trace(model, tensors_for(probes), request.calibration, request.scratch))
    runs = int(WORK / count_work(model, probes, first))
    measured = errors[: max(runs, LEAST_LAYERS)]
    by_name = {probe.name: probe for probe in probes}
    probes = [by_name[error.name] for error in measured]
    session = onnx_trace.open_model(with_error_inputs(model, probes, first), request.scratch)
    silence = {f"{one.output}.error": np.zeros((), first[one.output].dtype) for one in probes}

    sums = np.zeros((len(probes), len(model.graph.output), 2))
    count = int(np.clip(runs // max(len(probes), 1), 1, MOST_BATCHES))
    batches = int8_layers.spread_over(request.calibration, count)
    traced = onnx_trace.trace(model, tensors_for(probes), batches, request.scratch)
    for files, tensors in zip(batches, traced, strict=True):
        inputs = onnx_trace.feeds(model, files) | silence
        expected = session.run(None, inputs)
        for index, probe in enumerate(probes):
            found = session.run(None, inputs | {f"{probe.output}.error": probe.error(tensors)})
            sums[index] += list(map(noise_and_spread, expected, found))
    for error, outputs in zip(measured, sums, strict=True):
        error.output_snr_db = decibels(
            1, sum(noise / spread for noise, spread in outputs if spread)
        )
    return sorted(measured, key=lambda one: one.output_snr_db or 0) + errors[len(measured) :]
