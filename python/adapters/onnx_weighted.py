"""Views a convolution or a matrix product as weights from input channels to output channels."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import numpy_helper

from adapters.onnx_graph import names_read
from adapters.protocol import Array

FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)


def attribute(node: onnx.NodeProto, name: str, usual: float) -> float:
    found = [onnx.helper.get_attribute_value(one) for one in node.attribute if one.name == name]
    return found[0] if found else usual


class Constants:
    """A graph's initializers. A change to one of them reaches only the node that asks for it."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.tensors = {tensor.name: tensor for tensor in graph.initializer}
        self.reads = Counter(names_read(graph))

    def is_float(self, name: str) -> bool:
        return name in self.tensors and self.tensors[name].data_type in FLOATS

    def get(self, name: str) -> Array:
        return np.asarray(numpy_helper.to_array(self.tensors[name]))

    def add(self, name: str, values: Array) -> str:
        while name in self.tensors or name in self.reads:
            name += "_"
        self.tensors[name] = self.graph.initializer.add()
        self.tensors[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))
        self.reads[name] = 1
        return name

    def set(self, node: onnx.NodeProto, index: int, values: Array) -> None:
        name = node.input[index]
        if self.reads[name] == 1:
            self.tensors[name].CopyFrom(numpy_helper.from_array(values.astype(np.float32), name))
        else:
            self.reads[name] -= 1
            node.input[index] = self.add(f"{node.name}.{index}", values)


@dataclass(frozen=True, eq=False)
class Weighted:
    node: onnx.NodeProto
    constants: Constants

    @staticmethod
    def of(node: onnx.NodeProto, constants: Constants) -> "Weighted | None":
        if node.op_type not in ("Conv", "Gemm", "MatMul") or not constants.is_float(node.input[1]):
            return None
        rank = len(constants.tensors[node.input[1]].dims)
        settings = [attribute(node, *one) for one in (("transA", 0), ("alpha", 1), ("beta", 1))]
        is_plain = node.op_type == "Conv" or (rank == 2 and settings == [0, 1, 1])
        return Weighted(node, constants) if is_plain else None

    @property
    def axis(self) -> int:
        """The axis of the channels in its input and its output."""
        return 1 if self.node.op_type == "Conv" else -1

    def is_stored_by_input(self) -> bool:
        return self.node.op_type != "Conv" and not attribute(self.node, "transB", 0)

    def weights(self) -> Array:
        """The axes are the group, its output channel, its input channel and the kernel's place."""
        stored = self.constants.get(self.node.input[1])
        rows = stored.T if self.is_stored_by_input() else stored
        groups = int(attribute(self.node, "group", 1))
        return rows.reshape(groups, rows.shape[0] // groups, rows.shape[1], -1)

    def set_weights(self, weights: Array) -> None:
        shape = tuple(self.constants.tensors[self.node.input[1]].dims)
        stored = weights[0, :, :, 0].T if self.is_stored_by_input() else weights.reshape(shape)
        self.constants.set(self.node, 1, stored)

    def input_gains(self) -> Array:
        """Returns the sum of the squared weights on each input channel."""
        return np.asarray(np.square(self.weights()).sum(axis=(1, 3), dtype=np.float64).ravel())


def weighted_layers(graph: onnx.GraphProto, names: Container[str]) -> list[Weighted]:
    constants = Constants(graph)
    found = (Weighted.of(node, constants) for node in graph.node if node.name in names)
    return [layer for layer in found if layer]
