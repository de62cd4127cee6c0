"""INT8 as Q/DQ nodes, by ONNX Runtime's quantizer."""

from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization.calibrate import TensorsData

from adapters import onnx_file, onnx_graph
from adapters.onnx_calibration import Ranges
from adapters.onnx_graph import MATRIX_OPERATORS
from adapters.protocol import Request

# After quantized layers, these run in INT8 too, and save converting there and back.
CONNECTING_OPERATORS = ["Add", "AveragePool", "Concat", "GlobalAveragePool", "MaxPool"]
ACTIVATIONS = ["Clip", "Relu"]


def choose_nodes(graph: onnx.GraphProto, kept: set[str], is_symmetric: bool) -> list[str]:
    """A Q/DQ pair around anything else would break a fusion, or convert a tensor only to convert it
    back. So the products of attention stay in float, as does a sum or a pool of float tensors."""
    varying, rounded, chosen = onnx_graph.varying_tensors(graph), set[str](), []
    for node in graph.node:
        inputs = [name for name in node.input if name in varying]
        if node.name in kept or not inputs:
            continue
        if node.op_type in MATRIX_OPERATORS:
            if node.op_type.startswith("Conv"):
                rounded.update(node.output)
            if not varying.issuperset(node.input[:2]):
                chosen.append(node.name)
        elif node.op_type in CONNECTING_OPERATORS + ACTIVATIONS and rounded.issuperset(inputs):
            rounded.update(node.output)
            if not (is_symmetric and node.op_type in ACTIVATIONS):
                chosen.append(node.name)
    return chosen


def options_for(is_symmetric: bool) -> dict[str, Any]:
    if not is_symmetric:
        # A last layer's scores stay in float, since clipping or rounding them makes ties.
        return {"OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"]}
    # TensorRT fuses an activation that stands before the Q node, and quantizes biases itself.
    return {
        "ActivationSymmetric": True,
        "QuantizeBias": False,
        "OpTypesToExcludeOutputQuantization": MATRIX_OPERATORS + CONNECTING_OPERATORS,
    }


def quantize(
    model: onnx.ModelProto, chosen: list[str], ranges: Ranges, request: Request
) -> onnx.ModelProto:
    """It uses `model` up."""
    constants = {tensor.name for tensor in model.graph.initializer}
    nodes = [node for node in model.graph.node if node.name in set(chosen)]
    tensors = {name for node in nodes for name in (*node.input, *node.output) if name} - constants
    # A product's result is never rounded, and would only cost the time to look at it.
    read = {name for node in nodes for name in node.input}
    tensors -= {node.output[0] for node in nodes if node.op_type in ("Gemm", "MatMul")} - read
    ends = {
        name: tuple(np.array(end, np.float32) for end in found)
        for name, found in ranges.of(sorted(tensors)).items()
    }
    is_symmetric = request.parameters["symmetric"]
    # ONNX Runtime's x86 kernels take unsigned activations. It converts signed ones only where a
    # tensor has one reader, and would leave every residual block in float.
    is_signed = is_symmetric or request.target.architecture != "x86_64"
    quantizer = quantization.QDQQuantizer(
        onnx_file.infer_shapes(model),
        per_channel=True,
        reduce_range=request.parameters["reduce_range"],
        weight_qType=quantization.QuantType.QInt8,
        activation_qType=quantization.QuantType["QInt8" if is_signed else "QUInt8"],
        tensors_range=TensorsData(quantization.CalibrationMethod.MinMax, ends),
        nodes_to_quantize=chosen,
        nodes_to_exclude=[],
        op_types_to_quantize=sorted({node.op_type for node in nodes}),
        extra_options=options_for(is_symmetric),
    )
    quantizer.quantize_model()
    quantizer.model.topological_sort()
    return quantizer.model.model
