"""INT8 weights for ONNX Runtime on a CPU, which finds each activation's range as the model runs."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.onnx_model import ONNXModel

from adapters import onnx_file, onnx_graph
from adapters.protocol import Request

# ReduceMax takes its axes as an input from this opset on.
OPSET = 18


def as_products(model: onnx.ModelProto, kept: list[str]) -> list[str]:
    """Turns each Gemm into a MatMul, and returns the names of the nodes that are now to be kept."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    readers = Counter(name for node in model.graph.node for name in node.input)
    for node in model.graph.node:
        # The tool transposes weights in place, which would spoil an embedding that shares them.
        if node.op_type == "Gemm" and node.input[1] in weights and readers[node.input[1]] > 1:
            own = model.graph.initializer.add()
            own.CopyFrom(weights[node.input[1]])
            own.name = node.input[1] = f"{node.name}.weight"
    del model.graph.value_info[:]
    ONNXModel(model).replace_gemm_with_matmul()
    return [*kept, *(f"{name}_MatMul" for name in kept)]


def scale_rows(model: onnx.ModelProto, kept: list[str]) -> list[str]:
    """Divides each row by its own peak before a layer, and multiplies the result by it. The runtime
    has one range for all rows, in which a few large tokens would drown the others.

    Returns the names of the layers.
    """
    graph, layers, nodes = model.graph, [], []
    matrices = {tensor.name for tensor in graph.initializer if len(tensor.dims) == 2}
    last_axis, least = "row_scale.axis", "row_scale.least"
    graph.initializer.append(numpy_helper.from_array(np.array([-1], np.int64), last_axis))
    graph.initializer.append(numpy_helper.from_array(np.array(1e-12, np.float32), least))
    scaled: set[str] = set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in matrices or node.name in kept:
            nodes.append(node)
            continue
        rows, result = node.input[0], node.output[0]
        if rows not in scaled:
            nodes += [
                helper.make_node("Abs", [rows], [f"{rows}.sizes"]),
                helper.make_node("ReduceMax", [f"{rows}.sizes", last_axis], [f"{rows}.peaks"]),
                helper.make_node("Add", [f"{rows}.peaks", least], [f"{rows}.scales"]),
                helper.make_node("Div", [rows, f"{rows}.scales"], [f"{rows}.scaled"]),
            ]
        scaled.add(rows)
        layers.append(node.name)
        node.input[0], node.output[0] = f"{rows}.scaled", f"{result}.unscaled"
        nodes += [node, helper.make_node("Mul", [node.output[0], f"{rows}.scales"], [result])]
    graph.ClearField("node")
    graph.node.extend(nodes)
    return layers


def quantize(model: onnx.ModelProto, kept: set[str], request: Request) -> onnx.ModelProto | None:
    """Returns None, and leaves the model as it is, if it has no layer to quantize."""
    model = onnx_graph.copy_of(model)
    layers = scale_rows(model, as_products(model, sorted(kept)))
    if not layers:
        return None
    source, target = (Path(request.scratch) / name for name in ("float.onnx", "quantized.onnx"))
    onnx_file.save(model, source)
    quantization.quantize_dynamic(
        source,
        target,
        op_types_to_quantize=["MatMul"],
        nodes_to_quantize=layers,
        per_channel=True,
        reduce_range=request.parameters["reduce_range"],
        weight_type=quantization.QuantType.QInt8,
        use_external_data_format=onnx_file.is_large(model),
    )
    return onnx_file.load(target)
