"""TFLiteCompiler: Keras, ONNX or LiteRT to LiteRT, in float, with float16 weights, or in INT8."""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError

from adapters import keras_model, litert_file
from adapters.keras_model import Network
from adapters.litert_quantize import Origins, quantize
from adapters.protocol import BadInputError, CannotError, Request, Result

# The converter builds a tensor's name from those of the layers that it fused, altered and joined.
# Layers get names that can be found again in that.
TAG = re.compile(r"Layer(\d+)Tag")
HAS_WEIGHTS = re.compile("Conv|Dense|Gemm|MatMul")
INTERFACE_TYPES = ("inference_input_type", "inference_output_type")


def load(request: Request, result: Result) -> tuple[Network, list[tf.TensorSpec]]:
    """The original, and the inputs that the result is to have."""
    dynamic = request.parameters["dynamic_shapes"]
    open_axes = [given.dynamic_axes if dynamic else [] for given in request.inputs]
    if request.input_format == "Keras":
        network = keras_model.load(request.input)
    else:
        from adapters import litert_from_onnx

        network = litert_from_onnx.load(request, open_axes, result)
    if len(request.inputs) != len(network.inputs):
        raise BadInputError(f"the model takes {len(network.inputs)} input(s)")
    specs = []
    for given, own, left_open in zip(request.inputs, network.inputs, open_axes, strict=True):
        if not own.shape.is_compatible_with(given.shape):
            raise BadInputError(f"input '{given.name}' takes {own.shape}, not {given.shape}")
        shape = [None if axis in left_open else size for axis, size in enumerate(given.shape)]
        specs.append(tf.TensorSpec(shape, own.dtype))
    return network, specs


def trace(network: Network, specs: list[tf.TensorSpec]) -> Any:
    for index, (layer, _) in enumerate(network.layers):
        # Keras 2 keeps the name behind a property.
        setattr(layer, "name" if "name" in vars(layer) else "_name", f"Layer{index}Tag")
    return tf.function(network.call, autograph=False).get_concrete_function(*specs)


def export(function: Any, parameters: dict[str, Any]) -> Any:
    # Given the function's owner too, it would go through a SavedModel, which reorders the inputs.
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if parameters["use_tf_select_ops"]:
        converter.target_spec.supported_ops.add(tf.lite.OpsSet.SELECT_TF_OPS)
    if parameters["precision"] == "fp16":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
    try:
        return litert_file.parse(converter.convert())
    except ConverterError as error:
        if missing := re.search(r"TF Select ops: (.*)", str(error)):
            raise CannotError(
                f"LiteRT has no operator for {missing[1]} in this model. use_tf_select_ops keeps "
                "TensorFlow's own, for a runtime with the Flex delegate, which Headroom's is not"
            ) from error
        raise


def restore_names(model: Any, network: Network, function: Any) -> Origins:
    """Names the interface as the original does, and each operator after its main layer."""
    graph = model.subgraphs[0]
    scopes = {index: tensor.name.decode() for index, tensor in enumerate(graph.tensors)}
    for index, output in zip(graph.outputs, function.outputs, strict=True):
        scopes[index] = output.op.inputs[0].name  # The converter calls each output Identity.
    litert_file.name_interface(model, network.input_names, network.output_names)

    origins: Origins = {}
    taken = {*network.input_names, *network.output_names}
    for operator in graph.operators:
        index = operator.outputs[0]
        scope = scopes.get(index, "")
        if index in graph.outputs and len(operator.inputs) == 3:
            scope += scopes[operator.inputs[1]]  # Its weights still know their layer.
        # Backwards, so that a layer comes before the nested model that holds it.
        layers = [network.layers[int(tag)][1] for tag in reversed(TAG.findall(scope))]
        layers.sort(key=lambda layer: not HAS_WEIGHTS.search(layer.type))
        if layers and index not in graph.outputs:
            name = layers[0].name if layers[0].name not in taken else f"{layers[0].name}/{index}"
            taken.add(name)
            graph.tensors[index].name = name.encode()
        origins[graph.tensors[index].name.decode()] = layers
    return origins


def lower_precision(request: Request) -> str | None:
    """Returns LiteRT's name for the precision that is asked for, or None for float32."""
    return {"fp16": "float16", "int8": "int8"}.get(request.parameters["precision"])


def pass_through(model: Any, request: Request, result: Result) -> None:
    """Refuses what a LiteRT file would have to be converted again for."""
    target, found = lower_precision(request), litert_file.precision(model)
    if target not in (None, found):
        raise CannotError(
            f"{target} cannot be made from a {found} LiteRT file: "
            "start from the Keras or ONNX model"
        )
    graph = model.subgraphs[0]
    for key, side in zip(INTERFACE_TYPES, (graph.inputs, graph.outputs), strict=True):
        wanted = request.parameters[key]
        types = {graph.tensors[index].type for index in side}
        if wanted != "float32" and getattr(litert_file.Type, wanted.upper()) not in types:
            raise CannotError(f"{key} cannot be changed in a LiteRT file that is quantized already")
        if wanted == "float32" and any(litert_file.is_quantized(graph.tensors[i]) for i in side):
            result.unhonoured.append(
                f"{key} is float32, but the file's own is quantized and stays."
            )
    result.notes.append("The model is LiteRT already, and was left as it is.")


def convert(request: Request) -> Result:
    parameters = request.parameters
    target = lower_precision(request)
    for key in INTERFACE_TYPES:
        if parameters[key] != "float32" and target != "int8":
            raise BadInputError(f"{key} {parameters[key]} needs the precision int8")
    result = Result(precision=target)

    content = None
    origins: Origins = {}
    if request.input_format == "LiteRT":
        content = litert_file.read(request.input)
        model = litert_file.parse(content)
    else:
        network, specs = load(request, result)
        function = trace(network, specs)
        model = export(function, parameters)
        origins = restore_names(model, network, function)

    if flex := [c.customCode.decode() for c in model.operatorCodes if c.customCode]:
        result.notes.append(
            f"The model needs {', '.join(flex)}, from outside LiteRT's built-in operators. "
            "Headroom's runtime has no Flex delegate."
        )
    if target == "int8" and litert_file.precision(model) == "float32":
        model, content = quantize(model, origins, request, result), None
    else:
        if content:
            pass_through(model, request, result)
        if parameters["keep_precision"]:
            result.unhonoured.append("keep_precision only applies when a model is made INT8.")
    Path(request.output).write_bytes(content or litert_file.serialize(model))
    return result
