"""Runs the float graph on the calibration samples, and sums up what its tensors held."""

from collections.abc import Iterable

import numpy as np
import onnx

from adapters import int8_layers, ranges
from adapters.int8_layers import Channels
from adapters.onnx_trace import trace
from adapters.onnx_weighted import Weighted
from adapters.protocol import Request

# A channel's mean settles with far fewer samples than a tensor's rarest values do.
CHANNEL_BATCHES = 32


def measure_channels(
    model: onnx.ModelProto, layers: list[Weighted], request: Request
) -> dict[str, Channels]:
    """Returns the channels of each layer's input, by the layer's name."""
    channels = {layer.node.name: Channels() for layer in layers}
    batches = int8_layers.spread_over(request.calibration, CHANNEL_BATCHES if layers else 0)
    for tensors in trace(model, [one.node.input[0] for one in layers], batches, request.scratch):
        for layer in layers:
            channels[layer.node.name].add(tensors[layer.node.input[0]], layer.axis)
    return {name: one for name, one in channels.items() if one.is_finite()}


class Ranges:
    """Finds each tensor's range once, however often the graph is quantized."""

    def __init__(self, model: onnx.ModelProto, request: Request) -> None:
        self.model, self.request = model, request
        self.known: dict[str, tuple[float, float]] = {}

    def of(self, names: Iterable[str]) -> dict[str, tuple[float, float]]:
        wanted = list(names)
        histograms = {name: ranges.Histogram() for name in wanted if name not in self.known}
        batches = self.request.calibration if histograms else []
        for tensors in trace(self.model, histograms, batches, self.request.scratch):
            for name, histogram in histograms.items():
                if np.issubdtype(tensors[name].dtype, np.floating):
                    histogram.add(tensors[name])
        parameters = self.request.parameters
        # A float has the same relative error at any size, so clipping gains nothing.
        method = parameters["calibration_method"] if parameters["precision"] == "int8" else "minmax"
        for name, histogram in histograms.items():
            self.known[name] = ranges.choose_range(histogram, method, parameters["symmetric"])
        return {name: self.known[name] for name in wanted}
