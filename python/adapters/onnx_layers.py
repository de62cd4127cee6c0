"""How much noise quantization adds in each layer, given the original's inputs to it.

Errors that earlier layers pass on are left out, so the worst are those worth keeping as they are.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import onnx

from adapters import int8_layers, onnx_graph, onnx_trace
from adapters.onnx_graph import DQ, MATRIX_OPERATORS, OUTPUT_SUFFIX, Q
from adapters.onnx_static import CONNECTING_OPERATORS
from adapters.onnx_trace import Tensors
from adapters.protocol import Array, LayerError, Request

DECIBEL_LIMIT = 120.0


def decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return DECIBEL_LIMIT
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.nan_to_num(10 * np.log10(np.float64(signal) / noise), nan=-DECIBEL_LIMIT)
    return round(float(np.clip(ratio, -DECIBEL_LIMIT, DECIBEL_LIMIT)), 1)


@dataclass
class Probe:
    """One layer of the quantized graph, with the nodes that round its inputs and its output."""

    name: str
    type: str
    part: onnx.ModelProto
    # These are tensors of the float graph, by their names in `part`.
    inputs: dict[str, str]
    output: str

    def error(self, tensors: Tensors) -> Array:
        """Returns how far the layer's result lies from the float graph's."""
        fed = {own: tensors[name] for own, name in self.inputs.items()}
        del self.part.graph.input[:]
        for name, value in fed.items():
            kind = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
            self.part.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, None))
        found = onnx_trace.open_plainly(self.part.SerializeToString()).run(None, fed)[0]
        expected = tensors[self.output]
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(expected), found - expected, 0).astype(expected.dtype)


class QuantizedGraph:
    def __init__(self, model: onnx.ModelProto, original: onnx.ModelProto) -> None:
        self.model = model
        self.weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self.places = {name: i for i, node in enumerate(model.graph.node) for name in node.output}
        self.readers = defaultdict(list)
        for node in model.graph.node:
            for name in dict.fromkeys(node.input):
                self.readers[name].append(node)
        self.shared = onnx_graph.varying_tensors(original.graph)

    def is_shared(self, name: str) -> bool:
        """Tells whether the float graph has this tensor too."""
        return name.removesuffix(OUTPUT_SUFFIX) in self.shared

    def probe(self, name: str, kind: str, node: onnx.NodeProto) -> Probe | None:
        end = node.output[0]
        while not self.is_shared(end) and len(self.readers[end]) == 1:
            end = self.readers[end][0].output[0]
        if not self.is_shared(end):
            return None
        output = end
        while self.readers[end] and all(one.op_type in (Q, DQ) for one in self.readers[end]):
            end = self.readers[end][0].output[0]
        places, inputs, pending = set[int](), dict[str, str](), [end]
        while pending:
            tensor = pending.pop()
            if self.is_shared(tensor) and tensor not in (end, output):
                inputs[tensor] = tensor.removesuffix(OUTPUT_SUFFIX)
            elif tensor in self.places and self.places[tensor] not in places:
                places.add(self.places[tensor])
                pending += self.model.graph.node[self.places[tensor]].input
        if len(places) == 1:
            return None
        nodes = [self.model.graph.node[place] for place in sorted(places)]
        read = dict.fromkeys(one for part in nodes for one in part.input if one in self.weights)
        graph = onnx.helper.make_graph(
            nodes, name, [], [onnx.ValueInfoProto(name=end)], [self.weights[one] for one in read]
        )
        part = onnx.helper.make_model(
            graph, opset_imports=self.model.opset_import, ir_version=self.model.ir_version
        )
        return Probe(name, kind, part, inputs, output.removesuffix(OUTPUT_SUFFIX))


def make_probes(model: onnx.ModelProto, lowered: onnx.ModelProto, kept: set[str]) -> list[Probe]:
    graph = QuantizedGraph(lowered, model)
    nodes = {node.name: node for node in lowered.graph.node}
    makers = {node.output[0]: node for node in lowered.graph.node}
    probes = []
    for node in model.graph.node:
        if node.name in kept or node.op_type not in MATRIX_OPERATORS + CONNECTING_OPERATORS:
            continue
        # Dynamic quantization makes other nodes of a product, the last of which gives its result.
        if own := nodes.get(node.name) or makers.get(node.output[0]):
            probes.append(graph.probe(node.name, node.op_type, own))
    return [probe for probe in probes if probe]


def tensors_for(probes: list[Probe]) -> list[str]:
    return [name for probe in probes for name in (*probe.inputs.values(), probe.output)]


def measure(model: onnx.ModelProto, probes: list[Probe], request: Request) -> list[LayerError]:
    """Each layer's worst over a few samples, and the worst layer first."""
    errors = [LayerError(probe.name, probe.type, DECIBEL_LIMIT) for probe in probes]
    batches = int8_layers.spread_over(request.calibration, int8_layers.SAMPLES)
    for tensors in onnx_trace.trace(model, tensors_for(probes), batches, request.scratch):
        for probe, error in zip(probes, errors, strict=True):
            expected = tensors[probe.output]
            # Shapes and masks are joined and added too, and are never rounded.
            if expected.dtype.kind != "f":
                continue
            signal = np.square(expected[np.isfinite(expected)], dtype=np.float64).sum()
            noise = np.square(probe.error(tensors), dtype=np.float64).sum()
            error.snr_db = min(error.snr_db, decibels(signal, noise))
    return sorted((one for one in errors if one.snr_db < DECIBEL_LIMIT), key=lambda e: e.snr_db)
