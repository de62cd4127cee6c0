"""Keeps the decoding of an ONNX model's outputs, and tensors of mixed scales, out of INT8."""

from typing import Any

import onnx

from adapters import int8_layers, onnx_graph
from adapters.int8_layers import Channels, Graph, Operator, Role
from adapters.onnx_graph import DQ, MATRIX_OPERATORS, OUTPUT_SUFFIX, Q
from adapters.onnx_static import ACTIVATIONS, CONNECTING_OPERATORS
from adapters.onnx_weighted import weighted_layers

LAYOUTS = "Flatten Gather Identity Pad Reshape Resize Slice Split Squeeze Transpose Unsqueeze"
ROLES = {
    **dict.fromkeys([*LAYOUTS.split(), *CONNECTING_OPERATORS, *ACTIVATIONS], Role.MOVING),
    "Add": Role.ADDING,
    "Softmax": Role.SOFTMAX,
}


def read_operators(graph: onnx.GraphProto) -> list[Operator]:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    varying = {value.name for value in graph.input} - constants.keys()
    operators = []
    for node in graph.node:
        inputs = [name for name in node.input if name in varying]
        has_body = any(attribute.HasField("g") for attribute in node.attribute)
        if not (inputs or has_body) or node.op_type in ("Shape", "Size"):
            continue
        varying.update(node.output)
        role, weights = ROLES.get(node.op_type, Role.OTHER), None
        if node.op_type in MATRIX_OPERATORS and not varying.issuperset(node.input[:2]):
            role = Role.WEIGHTED
            if node.input[1] in constants:
                weights = onnx.numpy_helper.to_array(constants[node.input[1]])
        operators.append(Operator(node.name, role, inputs, list(node.output), weights))
    return operators


class Unquantized:
    def __init__(
        self, model: onnx.ModelProto, channels: dict[str, Channels], parameters: dict[str, Any]
    ) -> None:
        """`channels` are of the inputs of the layers that are to get one scale for them."""
        graph = Graph(read_operators(model.graph))
        decoding = graph.decoding()
        drowned = {
            layer.node.name
            for layer in weighted_layers(model.graph, channels)
            if channels[layer.node.name].drown_in(layer.input_gains())
        }
        mixed = [layer for layer in graph.learned if layer.name in drowned]
        carriers = [carrier for layer in mixed for carrier in graph.carriers(layer)]
        left_out = {*decoding, *mixed, *(o for o in carriers if o.role is not Role.WEIGHTED)}
        self.nodes = {operator.name for operator in left_out}
        self.notes = int8_layers.describe(decoding, mixed)
        # A CPU's kernels give only a quantized result, with any ReLU folded into its range.
        exact = {*left_out, *carriers, *graph.last_layers()}
        on_cpu = not parameters["symmetric"]
        self.rounded = {
            name
            for operator in graph.operators
            if on_cpu and operator not in exact and operator.role is not Role.OTHER
            for name in operator.outputs
        }

    def bypass_rounding(self, graph: onnx.GraphProto, left_out: set[str]) -> None:
        """The quantizer rounds a layer's result even for readers that it was told to leave out."""
        sources = {node.output[0]: node.input[0] for node in graph.node if node.op_type == Q}
        unrounded = {
            node.output[0]: source
            for node in graph.node
            if node.op_type == DQ
            and (source := sources.get(node.input[0]))
            and source.removesuffix(OUTPUT_SUFFIX) not in self.rounded
        }
        for node in graph.node:
            if node.name in left_out:
                node.input[:] = [unrounded.get(name, name) for name in node.input]
        read = {name for node in graph.node for name in node.input}
        free = {value.name for value in graph.output} & (unrounded.keys() - read)
        renamed = {unrounded[name]: name for name in free}
        onnx_graph.remove_where(graph.node, lambda node: node.output[0] in free)
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = [renamed.get(name, name) for name in names]
        onnx_graph.prune(graph)
