"""ONNX to TensorFlow through onnx2tf, with the original's layout.

onnx2tf moves channels to the last axis and guesses, an operator at a time, where they then are. It
does not tell which outputs it left transposed, and a wrong guess is silent. So its result is run
against ONNX Runtime, which both finds each output's layout and rejects a wrong translation.
"""

import copy
import itertools
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import onnx2tf.onnx2tf as translator
import onnxruntime
import tensorflow as tf
import tf_keras
from onnx.numpy_helper import from_array, to_array

from adapters import onnx_file
from adapters.keras_model import Layer, Network
from adapters.litert_onnx_names import rename
from adapters.protocol import Array, BadInputError, CannotError, Input, Request, Result

# Of the error's norm to the output's. Rounding to a grid turns a last bit into a whole step.
TOLERANCE = 1e-3
QUANTIZED_TOLERANCE = 5e-2


@dataclass(frozen=True)
class Probe:
    inputs: list[Array]
    outputs: list[Array]


def simplify(request: Request, open_axes: list[list[int]]) -> tuple[onnx.ModelProto, Any]:
    """Fixes the shapes and folds constants, as onnx2tf expects. Also gives a session to run."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(Path(request.scratch, "simple.onnx"))
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    model = onnx_file.load(request.input)
    if onnx_file.is_large(model):
        raise CannotError("TensorFlow's converter holds a model in one message of at most 2 GB")
    try:
        constants = {tensor.name for tensor in model.graph.initializer}
        fed = [copy.copy(value) for value in model.graph.input if value.name not in constants]
        for value, given, left_open in zip(fed, request.inputs, open_axes, strict=True):
            axes = value.type.tensor_type.shape.dim
            axes.extend([onnx.TensorShapeProto.Dimension()] * (len(given.shape) - len(axes)))
            for index, size in enumerate(given.shape):
                if index not in left_open:
                    axes[index].dim_value = size
        del model.graph.input[:]
        model.graph.input.extend(fed)
        model.ir_version = max(model.ir_version, 4)  # Before that, constants had to be inputs.
        # Keras takes few characters in a name.
        rename(model.graph, {value.name: f"input_{index}" for index, value in enumerate(fed)})
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, disabled_optimizers=["MatMulAddFusion"]
        )
    except Exception as error:
        raise BadInputError(f"{request.input} is not a valid ONNX model: {error}") from error
    simple = onnx.load(options.optimized_model_filepath)
    return onnx.shape_inference.infer_shapes(simple, data_prop=True), session


def spell_out_rounding(graph: onnx.GraphProto) -> None:
    """onnx2tf's own QuantizeLinear needs an operator that LiteRT lacks."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []

    def add(operator: str, source: str, output: str, *values: Any, **attributes: Any) -> str:
        names = [f"{output}_{index}" for index in range(len(values))]
        graph.initializer.extend(map(from_array, map(np.float32, values), names))
        nodes.append(
            onnx.helper.make_node(operator, [source, *names], [output], output, **attributes)
        )
        return output

    for node in graph.node:
        grid = [to_array(constants[name]) for name in node.input[1:] if name in constants]
        if node.op_type != "QuantizeLinear" or not grid or grid[0].size > 1:
            nodes.append(copy.copy(node))
            continue
        zero_point = grid[1] if len(grid) > 1 else np.uint8(0)
        limits, name = np.iinfo(zero_point.dtype), node.output[0]
        value = add("Div", node.input[0], f"{name}_steps", grid[0].item())
        value = add("Round", value, f"{name}_rounded")
        value = add("Add", value, f"{name}_shifted", zero_point.item())
        value = add("Clip", value, f"{name}_clipped", limits.min, limits.max)
        add("Cast", value, name, to=onnx.helper.np_dtype_to_tensor_dtype(zero_point.dtype))
    del graph.node[:]
    graph.node.extend(nodes)


def make_probes(session: Any, inputs: list[Input], open_axes: list[list[int]]) -> list[Probe]:
    random = np.random.default_rng(0)

    def probe(factor: int) -> Probe:
        tensors = []
        for given, left_open in zip(inputs, open_axes, strict=True):
            shape = [n * factor if i in left_open else n for i, n in enumerate(given.shape)]
            # An integer may be an index, so it stays small.
            is_float = np.dtype(given.type).kind == "f"
            values = random.normal(size=shape) if is_float else random.integers(2, size=shape)
            tensors.append(np.asarray(values, given.type))
        feed = {f"input_{index}": tensor for index, tensor in enumerate(tensors)}
        return Probe(tensors, session.run(None, feed))

    probes = [probe(1)]
    if any(open_axes):
        try:
            probes.append(probe(2))
        except Exception:  # An open axis need not take every size.
            traceback.print_exc()
    return probes


def translate(model: onnx.ModelProto, scratch: str, channels_last: bool) -> tuple[Any, Any]:
    """The Keras model, and onnx2tf's record of each ONNX tensor."""
    pictures = np.random.default_rng(0).random((20, 128, 128, 3), np.float32)
    names = [value.name for value in model.graph.input]
    with (
        # It would download sample pictures.
        mock.patch.object(translator, "download_test_image_data", return_value=pictures),
        mock.patch.object(
            translator, "get_tf_model_outputs", wraps=translator.get_tf_model_outputs
        ) as last_step,
    ):
        translated = translator.convert(
            onnx_graph=copy.deepcopy(model),
            output_folder_path=scratch,
            keep_shape_absolutely_input_names=None if channels_last else names,
            not_use_onnxsim=True,
            not_use_opname_auto_generate=True,
            disable_model_save=True,
            verbosity="error",
        )
    return translated, last_step.call_args.kwargs["tf_layers_dict"]


def trace_layers(graph: onnx.GraphProto, tensors: dict[str, Any]) -> list[tuple[Any, Layer]]:
    """Gives each Keras layer to the first node whose output needs it."""
    owners: dict[int, tuple[Any, Layer]] = {}
    for node in graph.node:
        records = [tensors.get(name.replace(":", "__"), {}) for name in node.output]
        pending = tf.nest.flatten([record.get("tf_node") for record in records])
        while pending:
            layer = getattr(pending.pop(), "_keras_history", [None])[0]
            if layer is None or id(layer) in owners or type(layer) is tf_keras.layers.InputLayer:
                continue
            owners[id(layer)] = layer, Layer(node.name or node.output[0], node.op_type)
            pending += layer.inbound_nodes[0].keras_inputs
    return list(owners.values())


def relative_error(found: Array, expected: Array) -> float:
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return np.inf
    finite = np.isfinite(expected)
    reference = expected[finite].astype(np.float64)
    error = np.linalg.norm(found[finite] - reference) / max(np.linalg.norm(reference), 1e-6)
    return float(np.nan_to_num(error, nan=np.inf))


def find_layout(name: str, pairs: list[tuple[Array, Array]], tolerance: float) -> list[int]:
    """The order of axes in which each output that was found equals the expected one."""
    errors = {
        order: max(relative_error(found.transpose(order), expected) for found, expected in pairs)
        for order in itertools.permutations(range(pairs[0][0].ndim))
    }
    best = min(errors, key=errors.__getitem__)
    if errors[best] > tolerance:
        found, expected = pairs[-1]
        raise ValueError(
            f"its output '{name}' ({found.dtype} {list(found.shape)}) differs from the original's "
            f"({expected.dtype} {list(expected.shape)})"
        )
    return list(best)


def transposed(tensor: tf.Tensor, order: list[int]) -> tf.Tensor:
    return tensor if order == sorted(order) else tf.transpose(tensor, order)


def attempt(
    model: onnx.ModelProto,
    request: Request,
    probes: list[Probe],
    channels_last: bool,
    tolerance: float,
) -> Network:
    translated, tensors = translate(model, request.scratch, channels_last)
    input_orders = [
        [0, *range(2, rank), 1] if channels_last and 3 <= rank <= 5 else list(range(rank))
        for rank in (len(given.shape) for given in request.inputs)
    ]

    def run(*inputs: tf.Tensor) -> list[tf.Tensor]:
        return list(tf.nest.flatten(translated(list(map(transposed, inputs, input_orders)))))

    found = [[np.asarray(x) for x in run(*map(tf.constant, probe.inputs))] for probe in probes]
    output_names = [value.name for value in model.graph.output]
    output_orders = [
        find_layout(
            name,
            [(mine[i], probe.outputs[i]) for mine, probe in zip(found, probes, strict=True)],
            tolerance,
        )
        for i, name in enumerate(output_names)
    ]
    return Network(
        [tf.TensorSpec(given.shape, given.type) for given in request.inputs],
        [given.name for given in request.inputs],
        output_names,
        lambda *inputs: list(map(transposed, run(*inputs), output_orders)),
        trace_layers(model.graph, tensors),
    )


def load(request: Request, open_axes: list[list[int]], result: Result) -> Network:
    model, session = simplify(request, open_axes)
    quantized = any(node.op_type == "QuantizeLinear" for node in model.graph.node)
    precision = request.parameters["precision"]
    if quantized and precision in ("fp16", "int8"):
        raise BadInputError(f"{precision} needs a float model, but this has Q/DQ nodes")
    if quantized:
        spell_out_rounding(model.graph)
        model = onnx.shape_inference.infer_shapes(model)
        result.notes.append(
            "The model's Q/DQ nodes became rounding in float, which keeps its answers but is "
            "slower than no quantization. For INT8 kernels, use target int8 on the float model."
        )
    tolerance = QUANTIZED_TOLERANCE if quantized else TOLERANCE
    probes = make_probes(session, request.inputs, open_axes)
    convolves = any(node.op_type.startswith("Conv") for node in model.graph.node)
    reasons = []
    for channels_last in (convolves, not convolves):
        try:
            return attempt(model, request, probes, channels_last, tolerance)
        except ModuleNotFoundError as error:
            operator = str(error.name).rpartition(".")[2]
            raise CannotError(f"onnx2tf cannot convert the operator {operator}") from error
        except SystemExit:  # Its way to give up, once it has printed why.
            reasons.append("it gave up, and the log says where")
        except Exception as error:
            traceback.print_exc()
            reasons.append(str(error).strip().partition("\n")[0])
    raise CannotError(f"onnx2tf cannot convert this model correctly: {reasons[0]}")
