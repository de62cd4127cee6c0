"""ONNXCompiler: simplifies a graph with ONNX Runtime, and quantizes it.

FP16 is made in C++, by src/optimize/precision.
"""

from pathlib import Path

import onnx
import onnxruntime

from adapters import onnx_file
from adapters.onnx_lowering import lower
from adapters.protocol import BadInputError, Request, Result

QUANTIZED_OPERATORS = ("DequantizeLinear", "MatMulInteger")
LOWERED_TYPES = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16)


def is_lowered(model: onnx.ModelProto) -> bool:
    return any(node.op_type in QUANTIZED_OPERATORS for node in model.graph.node) or any(
        tensor.data_type in LOWERED_TYPES for tensor in model.graph.initializer
    )


def simplify(model: onnx.ModelProto, scratch: Path) -> onnx.ModelProto:
    # ONNX Runtime keeps the paths of external weights, so they must lead somewhere from here.
    onnx_file.save(model, scratch / "source.onnx")
    options = onnxruntime.SessionOptions()
    # The higher levels write operators that only ONNX Runtime has.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(scratch / "simple.onnx")
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "simple.bin"
    )
    onnxruntime.InferenceSession(
        scratch / "source.onnx", options, providers=["CPUExecutionProvider"]
    )
    model = onnx_file.load(options.optimized_model_filepath)
    # A layer keeps the name that the user knows it by.
    for node in model.graph.node:
        node.name = node.name.removesuffix("/MatMulAddFusion")
    used = {"", *(node.domain for node in model.graph.node)}
    for entry in [entry for entry in model.opset_import if entry.domain not in used]:
        model.opset_import.remove(entry)
    return model


def convert(request: Request) -> Result:
    result = Result()
    model = onnx_file.load(request.input)
    precision = request.parameters["precision"]
    if precision == "nvfp4":
        # The conversion to FP16 has come first, and has simplified the graph.
        if any(node.op_type in QUANTIZED_OPERATORS for node in model.graph.node):
            raise BadInputError("the model is already quantized; start from the float one")
    elif is_lowered(model):
        if precision is not None:
            raise BadInputError(
                f"the model is already quantized or in 16 bits, so it cannot be made {precision}; "
                "start from the FP32 one"
            )
        # On the CPU, ONNX Runtime would write casts to FP32 into the graph.
        result.notes.append("The graph is in lower precision already, and stays as it is.")
    elif request.parameters["graph_optimization"] == "basic":
        model = simplify(model, Path(request.scratch))
    if precision not in (None, "fp32"):
        model = lower(model, request, result)
    onnx_file.save(model, Path(request.output))
    return result
