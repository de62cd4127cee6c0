"""ONNXCompiler: simplifies a graph with ONNX Runtime, and quantizes it.

FP16 is made in C++, by src/precision.
"""

import difflib
from pathlib import Path

import onnx
import onnxruntime

from adapters import onnx_dynamic, onnx_file, onnx_layers, onnx_precision
from adapters.onnx_unquantized import Unquantized
from adapters.protocol import BadInputError, Request, Result

SHOWN_LAYERS = 10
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
    used = {"", *(node.domain for node in model.graph.node)}
    for entry in [entry for entry in model.opset_import if entry.domain not in used]:
        model.opset_import.remove(entry)
    return model


def name_nodes(model: onnx.ModelProto) -> None:
    """Layers are kept and reported by name, which ONNX leaves optional."""
    seen: set[str] = set()
    for index, node in enumerate(model.graph.node):
        if not node.name or node.name in seen:
            node.name = f"{node.op_type}_{node.output[0] or index}"
        seen.add(node.name)


def nodes_to_keep(model: onnx.ModelProto, wanted: list[str]) -> list[str]:
    nodes = model.graph.node
    known = {node.name for node in nodes} | {node.op_type for node in nodes}
    for name in wanted:
        if name not in known:
            near = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0)
            raise BadInputError(
                f"keep_precision names '{name}', which is no layer or operator of the simplified "
                f"graph; the nearest is '{near[0]}'"
            )
    return [node.name for node in nodes if node.name in wanted or node.op_type in wanted]


def lower(model: onnx.ModelProto, request: Request, result: Result) -> onnx.ModelProto:
    precision = request.parameters["precision"]
    name_nodes(model)
    kept = nodes_to_keep(model, request.parameters["keep_precision"])
    result.precision = {"int8": "int8", "fp8": "float8"}[precision]
    if precision == "int8" and request.parameters["quantization"] == "dynamic":
        result.notes.append(
            "The matrix products have INT8 weights, and each row of their inputs is quantized as "
            "the model runs. The other layers stay in FP32."
        )
        result.unhonoured += [
            f"{name} is for static quantization."
            for name in ("keep_worst", "unquantized_precision", "dataset_percentage")
            if request.parameters[name]
        ]
        return onnx_dynamic.quantize(model, kept, request)
    quantizer = onnx_precision.Quantizer(model, request)
    # A newer opset may have brought nodes of its own.
    name_nodes(quantizer.model)
    unquantized = Unquantized(quantizer.model, request)
    result.notes += unquantized.notes
    kept += unquantized.nodes

    def quantize(left_out: list[str]) -> onnx.ModelProto:
        quantized = quantizer.quantize(left_out)
        unquantized.bypass_rounding(quantized.graph, set(left_out))
        return quantized

    lowered = quantize(kept)
    errors = onnx_layers.measure(quantizer.model, lowered, kept, request)
    if worst := [error.name for error in errors[: request.parameters["keep_worst"]]]:
        result.notes.append(f"These layers keep their precision: {', '.join(worst)}.")
        lowered = quantize(kept + worst)
    result.worst_layers = errors[len(worst) :][:SHOWN_LAYERS]
    return lowered


def convert(request: Request) -> Result:
    result = Result()
    model = onnx_file.load(request.input)
    precision = request.parameters["precision"]
    if is_lowered(model):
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
