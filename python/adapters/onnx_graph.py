"""Small questions about an ONNX graph, and small changes to one."""

from collections.abc import Callable, Iterable
from typing import Any

import onnx

Q, DQ = "QuantizeLinear", "DequantizeLinear"
MATRIX_OPERATORS = ["Conv", "ConvTranspose", "Gemm", "MatMul"]
# A quantizer puts this after the name of what a graph's own output comes from.
OUTPUT_SUFFIX = "_QuantizeLinear_Input"


def copy_of(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def inputs_of(node: onnx.NodeProto) -> list[str]:
    """Includes what the node's bodies read."""
    bodies = [one.g for one in node.attribute if one.HasField("g")]
    return [*node.input, *(name for body in bodies for name in names_read(body))]


def names_read(graph: onnx.GraphProto) -> list[str]:
    """Has a name once for each time that a node or the graph's caller reads it."""
    by_nodes = (name for node in graph.node for name in inputs_of(node))
    return [*(value.name for value in graph.output), *by_nodes]


def varying_tensors(graph: onnx.GraphProto) -> set[str]:
    """Returns the tensors that depend on the values of the inputs."""
    varying = {value.name for value in graph.input} - {one.name for one in graph.initializer}
    for node in graph.node:
        if node.op_type not in ("Shape", "Size") and varying.intersection(inputs_of(node)):
            varying.update(node.output)
    return varying


def remove_where(entries: Any, is_unwanted: Callable[[Any], bool]) -> None:
    for index in reversed(range(len(entries))):
        if is_unwanted(entries[index]):
            del entries[index]


def prune(graph: onnx.GraphProto) -> None:
    """Removes the nodes and the weights that no output needs."""
    needed = {value.name for value in graph.output}
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            needed.update(filter(None, inputs_of(node)))
    remove_where(graph.node, lambda node: needed.isdisjoint(node.output))
    unused = {tensor.name for tensor in graph.initializer} - needed
    for entries in (graph.initializer, graph.input):
        remove_where(entries, lambda entry: entry.name in unused)


def with_outputs(model: onnx.ModelProto, names: Iterable[str]) -> onnx.ModelProto:
    part = copy_of(model)
    del part.graph.output[:]
    part.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    prune(part.graph)
    return part


def name_nodes(model: onnx.ModelProto) -> None:
    """Layers are kept and reported by name, which ONNX leaves optional."""
    seen: set[str] = set()
    for index, node in enumerate(model.graph.node):
        if not node.name or node.name in seen:
            node.name = f"{node.op_type}_{node.output[0] or index}"
        seen.add(node.name)
