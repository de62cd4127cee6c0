"""INT8 and FP8 as Q/DQ nodes, which NVIDIA's ModelOpt puts where TensorRT fuses them."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from modelopt.onnx.quantization import quantize as run_modelopt
from onnx import numpy_helper

from adapters import onnx_file, onnx_graph
from adapters.onnx_calibration import Ranges
from adapters.onnx_graph import DQ, OUTPUT_SUFFIX, Q
from adapters.onnx_trace import Tensors, feeds
from adapters.protocol import Request


class OneBatch:
    """ModelOpt needs a batch to learn the shapes. The ranges come from `set_ranges`."""

    def __init__(self, batch: Tensors) -> None:
        self.batch = batch
        self.rewind()

    def rewind(self) -> None:
        self.waiting = iter([self.batch])

    def get_first(self) -> Tensors:
        return self.batch

    def get_next(self) -> Tensors | None:
        return next(self.waiting, None)


def place(model: onnx.ModelProto, kept: set[str], request: Request) -> onnx.ModelProto:
    """Returns the graph with its Q/DQ nodes, and with its weights still in float before them."""
    # ModelOpt takes each name as a regular expression for the start of a name, so that leaving out
    # `MatMul_1` would leave out `MatMul_12` too.
    names = {f"node{index:07}": node.name for index, node in enumerate(model.graph.node)}
    coded = onnx_graph.copy_of(model)
    for code, node in zip(names, coded.graph.node, strict=True):
        node.name = code
    source, target = (Path(request.scratch) / name for name in ("float.onnx", "placed.onnx"))
    onnx_file.save(coded, source)
    run_modelopt(
        str(source),
        quantize_mode=request.parameters["precision"],
        calibration_method="max",
        calibration_data_reader=OneBatch(feeds(model, request.calibration[0])),
        calibration_eps=["cpu"],
        nodes_to_exclude=[code for code, name in names.items() if name in kept],
        use_external_data_format=onnx_file.is_large(model),
        output_path=str(target),
        # Headroom's own conversion to FP16 follows, and knows which layers would overflow.
        high_precision_dtype="fp32",
        opset=onnx_file.opset_of(model),
    )
    placed = onnx_file.load(target)
    for node in placed.graph.node:
        node.name = names.get(node.name, node.name)
    onnx_graph.name_nodes(placed)
    return placed


def quantized_layers(graph: onnx.GraphProto) -> list[str]:
    rounded = {node.output[0] for node in graph.node if node.op_type == DQ}
    return [node.name for node in graph.node if len(rounded.intersection(node.input[:2])) == 2]


def constants_behind(graph: onnx.GraphProto) -> Iterator[tuple[tuple[str, int], onnx.TensorProto]]:
    """Gives the constant that each input of each node comes from, through any Q/DQ pair."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    sources = {node.output[0]: node.input[0] for node in graph.node if node.op_type in (Q, DQ)}
    for node in graph.node:
        for index, read in enumerate(node.input):
            name = sources.get(sources.get(read, ""), read)
            if name in tensors:
                yield (node.name, index), tensors[name]


def take_weights(placed: onnx.GraphProto, corrected: onnx.GraphProto) -> None:
    """Gives the placed graph the weights and the biases of the float one."""
    nodes, own = {node.name: node for node in placed.node}, dict(constants_behind(placed))
    for (name, index), tensor in constants_behind(corrected):
        if tensor.data_type != onnx.TensorProto.FLOAT or name not in nodes:
            continue
        if (name, index) in own:
            target = own[name, index]
            target.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor), target.name))
        elif not any(nodes[name].input[index:]):
            placed.initializer.append(tensor)
            nodes[name].input[index:] = [tensor.name]


def set_ranges(graph: onnx.GraphProto, ranges: Ranges, precision: str) -> None:
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    varying = onnx_graph.varying_tensors(graph)
    sources = {
        node.input[1]: node.input[0].removesuffix(OUTPUT_SUFFIX)
        for node in graph.node
        if node.op_type == Q and node.input[0] in varying
    }
    found = ranges.of(sources.values())
    # ModelOpt gives tensors one scale where that spares TensorRT a copy, as around a Concat.
    alike: dict[bytes, list[str]] = defaultdict(list)
    for scale in sources:
        alike[numpy_helper.to_array(tensors[scale]).tobytes()].append(scale)
    for scales in alike.values():
        peak = max(abs(end) for scale in scales for end in found[sources[scale]]) or 1
        # Half of FP8's range is left for samples with larger values, which costs it no digit.
        step = np.array(peak / (127 if precision == "int8" else 224), np.float32)
        for scale in scales:
            tensors[scale].CopyFrom(numpy_helper.from_array(step, scale))
