"""NVFP4 for the matrix products of an FP16 graph, and the same arithmetic in plain operators.

Sixteen 4-bit floats share a scale in FP8, and those scales share one in FP32. ModelOpt packs the
weights, and TensorRT scales the activations as the model runs.
"""

import numpy as np
import onnx
from modelopt.onnx.export import NVFP4QuantExporter
from onnx import TensorProto, helper, numpy_helper

from adapters import onnx_graph
from adapters.onnx_calibration import Ranges
from adapters.onnx_graph import DQ
from adapters.onnx_weighted import Weighted, weighted_layers
from adapters.protocol import Array

BLOCK = 16
LARGEST_FP4, LARGEST_FP8 = 6, 448
DYNAMIC_QUANTIZE = "TRT_FP4DynamicQuantize"
# The step from one value to the next is 0.5 below 2, 1 below 4, and then 2. Round ties to even.
SIMULATION = """<ir_version: 10, opset_import: ["": 21]>
simulation (float16[] x, float whole) => (float[] y) {
    blocked = Constant<value_ints=[-1, 16]>()  last = Constant<value_ints=[1]>()
    tiny = Constant<value_float=1e-30>()  half = Constant<value_float=0.5>()
    one = Constant<value_float=1.0>()  two = Constant<value_float=2.0>()
    four = Constant<value_float=4.0>()  six = Constant<value_float=6.0>()
    minus_six = Constant<value_float=-6.0>()
    wide = Cast<to=1>(x)  blocks = Reshape(wide, blocked)  sizes = Abs(blocks)
    peaks = ReduceMax(sizes, last)  unit = Mul(six, whole)  wanted = Div(peaks, unit)
    narrow = Cast<to=17>(wanted)  stored = Cast<to=1>(narrow)  product = Mul(stored, whole)
    scales = Max(product, tiny)  ratios = Div(blocks, scales)  scaled = Clip(ratios, minus_six, six)
    magnitudes = Abs(scaled)  is_small = Less(magnitudes, two)  is_middling = Less(magnitudes, four)
    coarse = Where(is_middling, one, two)  steps = Where(is_small, half, coarse)
    exact = Div(scaled, steps)  counts = Round(exact)  values = Mul(counts, steps)
    restored = Mul(values, scales)  shape = Shape(x)  y = Reshape(restored, shape)
}"""


def takes_fp4(layer: Weighted) -> bool:
    weights = layer.weights()
    return (
        layer.node.op_type == "MatMul"
        and weights.dtype == np.float16
        and weights.shape[1] % BLOCK == weights.shape[2] % BLOCK == 0
    )


def activation_nodes(source: str, whole: str) -> list[onnx.NodeProto]:
    blocks = {"axis": -1, "block_size": BLOCK}
    parts = [f"{source}.fp4", f"{source}.fp8"]
    scale_type = {"scale_type": TensorProto.FLOAT8E4M3FN}
    return [
        helper.make_node(
            DYNAMIC_QUANTIZE, [source, whole], parts, domain="trt", **blocks, **scale_type
        ),
        helper.make_node(DQ, [parts[1], whole], [f"{source}.scales"]),
        helper.make_node(DQ, [parts[0], f"{source}.scales"], [f"{source}.rounded"], **blocks),
    ]


def quantize(model: onnx.ModelProto, kept: set[str], ranges: Ranges) -> onnx.ModelProto:
    """It uses `model` up."""
    graph = model.graph
    candidates = weighted_layers(graph, {node.name for node in graph.node} - kept)
    layers = {layer.node.name: layer for layer in candidates if takes_fp4(layer)}
    found = ranges.of(dict.fromkeys(layer.node.input[0] for layer in layers.values()))
    nodes: list[onnx.NodeProto] = []
    for node in graph.node:
        if layer := layers.get(node.name):
            source, rows = node.input[0], f"{node.name}.rows"
            if ends := found.pop(source, None):
                whole = np.array(max(-ends[0], ends[1]) / LARGEST_FP4 / LARGEST_FP8 or 1)
                nodes += activation_nodes(source, layer.constants.add(f"{source}.whole", whole))
            # The blocks lie along the axis that is summed over, which must be the last one.
            weights = np.ascontiguousarray(layer.weights()[0, :, :, 0])
            graph.initializer.append(numpy_helper.from_array(weights, rows))
            graph.value_info.append(
                helper.make_tensor_value_info(f"{rows}.rounded", TensorProto.FLOAT16, weights.shape)
            )
            nodes += [
                helper.make_node("TRT_FP4QDQ", [rows], [f"{rows}.rounded"], block_size=BLOCK),
                helper.make_node("Transpose", [f"{rows}.rounded"], [f"{rows}.columns"]),
            ]
            node.input[:] = [f"{source}.rounded", f"{rows}.columns"]
        nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    model.opset_import.append(helper.make_opsetid("trt", 1))
    model = NVFP4QuantExporter.process_model(model)
    constants = {tensor.name for tensor in model.graph.initializer}
    onnx_graph.remove_where(model.graph.input, lambda value: value.name in constants)
    onnx_graph.prune(model.graph)
    del model.graph.value_info[:]
    onnx_graph.name_nodes(model)
    return model


def simulate(quantized: onnx.ModelProto) -> onnx.ModelProto:
    """Returns a graph that any CPU runs, and that rounds as the quantized one does."""
    model = onnx_graph.copy_of(quantized)
    graph, nodes = model.graph, list[onnx.NodeProto]()
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    makers = {name: node for node in graph.node for name in node.output}
    template = onnx.parser.parse_model(SIMULATION).graph

    def read(name: str) -> Array:
        return np.asarray(numpy_helper.to_array(tensors[name]), np.float32)

    for node in graph.node:
        source, result = node.input[0] if node.input else "", node.output[0]
        if node.op_type != DQ or not any(one.name == "block_size" for one in node.attribute):
            nodes.append(node)
        elif source in tensors:
            narrow, whole = makers[node.input[1]].input
            values = read(source) * np.repeat(read(narrow) * read(whole), BLOCK, axis=-1)
            graph.initializer.append(numpy_helper.from_array(values, result))
        else:
            ends = dict(zip(("x", "whole", "y"), (*makers[source].input, result), strict=True))
            for part in template.node:
                nodes.append(copy := onnx.NodeProto())
                copy.CopyFrom(part)
                for names in (copy.input, copy.output):
                    names[:] = [ends.get(name, f"{result}.{name}") for name in names]
    graph.ClearField("node")
    graph.node.extend(nodes)
    onnx_graph.prune(graph)
    onnx_graph.remove_where(model.opset_import, lambda entry: entry.domain == "trt")
    onnx_graph.name_nodes(model)
    return model
