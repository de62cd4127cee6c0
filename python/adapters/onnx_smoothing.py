"""SmoothQuant: evens out the channels that a matrix product reads, and changes no result.

An activation has one scale, so a few large channels leave the others few levels. Dividing those
channels, and multiplying the weights that read them, moves that difficulty into the weights.
"""

from collections import defaultdict

import numpy as np
import onnx

from adapters.int8_layers import Channels
from adapters.onnx_weighted import Constants, Weighted, attribute
from adapters.protocol import Array

STRENGTHS = (0, 0.25, 0.5, 0.75, 1)
# A channel that was quiet in calibration may respond to an object that no sample showed. So only
# the channels above this quantile of the peaks are lowered, and the others keep that much room.
USUAL_QUANTILE = 0.95
# The noise must fall to this share. An extra node takes time, so it has to gain more.
WORTH_FOLDING, WORTH_A_NODE = 0.7, 0.25


def predicted_noise(layer: Weighted, channels: Channels, factors: Array) -> float:
    """Returns the noise that rounding would add to the layer's output, as a share of that."""
    weights = layer.weights()[0, :, :, 0]
    gains = np.square(weights).sum(axis=0, dtype=np.float64)
    powers = channels.channel_powers() / np.square(factors)
    input_step = (channels.channel_peaks() / factors).max() / 127
    weight_steps = np.abs(weights * factors.astype(np.float32)).max(axis=1) / 127
    of_inputs = np.minimum(powers, input_step**2 / 12) * np.square(factors) @ gains
    of_weights = np.square(weight_steps).sum() / 12 * powers.sum()
    return float((of_inputs + of_weights) / max(channels.channel_powers() @ gains, 1e-30))


def choose_factors(layers: list[Weighted], channels: Channels, worth: float) -> Array | None:
    peaks = channels.channel_peaks()
    usual = max(np.quantile(peaks, USUAL_QUANTILE), 1e-6 * peaks.max(), 1e-30)
    choices = [np.maximum(peaks / usual, 1) ** strength for strength in STRENGTHS]
    noises = [sum(predicted_noise(one, channels, each) for one in layers) for each in choices]
    return choices[int(np.argmin(noises))] if min(noises) < worth * noises[0] else None


def can_absorb(node: onnx.NodeProto | None, constants: Constants) -> bool:
    """Tells whether the node is a normalization whose own weights can divide its output."""
    return (
        node is not None
        and node.op_type in ("LayerNormalization", "RMSNormalization")
        and attribute(node, "axis", -1) == -1
        and all(constants.is_float(name) for name in node.input[1:])
    )


def insert_division(graph: onnx.GraphProto, layers: list[Weighted], factors: Array) -> None:
    first = layers[0].node
    name = f"{first.name}.smoothed"
    inputs = [first.input[0], layers[0].constants.add(f"{name}.factors", 1 / factors)]
    place = [node.name for node in graph.node].index(first.name)
    graph.node.insert(place, onnx.helper.make_node("Mul", inputs, [name], name))
    for layer in layers:
        layer.node.input[0] = name


def smooth(graph: onnx.GraphProto, layers: list[Weighted], channels: dict[str, Channels]) -> int:
    """Returns how many of the layers it changed. `channels` are of each layer's input, by the
    layer's name, and are divided too."""
    makers = {node.output[0]: node for node in graph.node}
    by_input: dict[str, list[Weighted]] = defaultdict(list)
    for layer in layers:
        if layer.node.op_type != "Conv":
            by_input[layer.node.input[0]].append(layer)
    count = 0
    for source, readers in by_input.items():
        constants = readers[0].constants
        folds = constants.reads[source] == len(readers) and can_absorb(
            makers.get(source), constants
        )
        factors = choose_factors(
            readers, channels[readers[0].node.name], WORTH_FOLDING if folds else WORTH_A_NODE
        )
        if factors is None:
            continue
        if folds:
            # The tensor has other values now, and must not be compared with the original's.
            makers[source].output[0] = f"{source}.smoothed"
            for layer in readers:
                layer.node.input[0] = f"{source}.smoothed"
            for index, name in list(enumerate(makers[source].input))[1:]:
                constants.set(makers[source], index, constants.get(name) / factors)
        else:
            insert_division(graph, readers, factors)
        for layer in readers:
            layer.set_weights(layer.weights() * factors.reshape(1, 1, -1, 1))
            channels[layer.node.name].divide(factors)
        count += len(readers)
    return count
