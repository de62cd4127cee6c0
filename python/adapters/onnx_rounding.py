"""Bias correction: keeps the rounding of a layer's weights from shifting its output."""

import numpy as np
import onnx

from adapters.int8_layers import Channels
from adapters.onnx_weighted import Weighted
from adapters.protocol import Array


def round_in_balance(weights: Array, levels: int) -> Array:
    """Rounds to each output channel's grid, so that the errors within a kernel add up to almost 0.

    Neighbouring pixels are alike, so such errors cancel. This is SQuant's rule for a kernel.
    """
    steps = np.maximum(np.abs(weights).max(axis=(2, 3), keepdims=True), 1e-30) / levels
    exact = weights / steps
    rounded = np.round(exact)
    if weights.shape[-1] > 1:
        errors = rounded - exact
        excess = np.round(errors.sum(axis=-1, keepdims=True))
        # The largest weight sets the grid, and must stay where it is.
        urgency = np.where(np.abs(rounded) < levels, errors * np.sign(excess), -1)
        places = np.argsort(np.argsort(-urgency, axis=-1), axis=-1)
        rounded -= np.sign(excess) * ((places < np.abs(excess)) & (urgency > 0))
    return np.asarray(rounded * steps)


def find_bias(layer: Weighted, graph: onnx.GraphProto) -> tuple[onnx.NodeProto, int] | None:
    """Returns the node and the input that add the layer's bias. A layer without one gets one, where
    that takes no further node."""
    node, constants = layer.node, layer.constants
    if node.op_type != "MatMul":
        if not any(node.input[2:]):
            zeros = np.zeros(int(np.prod(layer.weights().shape[:2])))
            node.input[2:] = [constants.add(f"{node.name}.bias", zeros)]
        return (node, 2) if constants.is_float(node.input[2]) else None
    for reader in graph.node if constants.reads[node.output[0]] == 1 else []:
        if reader.op_type == "Add" and node.output[0] in reader.input:
            index = 1 - list(reader.input).index(node.output[0])
            return (reader, index) if constants.is_float(reader.input[index]) else None
    return None


def correct(
    graph: onnx.GraphProto, layers: list[Weighted], channels: dict[str, Channels], levels: int
) -> None:
    """Puts the weights on the grid that the quantizer will use, and takes the mean error that
    remains out of the bias."""
    for layer in layers:
        weights = layer.weights()
        rounded = round_in_balance(weights, levels)
        layer.set_weights(rounded)
        if bias := find_bias(layer, graph):
            means = channels[layer.node.name].channel_means().reshape(len(weights), -1, 1)
            shift = ((rounded - weights).sum(axis=-1) @ means).ravel()
            node, index = bias
            layer.constants.set(node, index, layer.constants.get(node.input[index]) - shift)
