"""Takes an ONNX graph to INT8, FP8 or NVFP4: prepares it, has a maker's quantizer round it, and
measures what that cost in each layer."""

import difflib
from fnmatch import fnmatchcase
from pathlib import Path

import onnx

from adapters import (
    onnx_calibration,
    onnx_dynamic,
    onnx_file,
    onnx_graph,
    onnx_layers,
    onnx_rounding,
    onnx_sensitivity,
    onnx_smoothing,
    onnx_static,
)
from adapters.onnx_graph import MATRIX_OPERATORS, copy_of
from adapters.onnx_unquantized import Unquantized
from adapters.onnx_weighted import weighted_layers
from adapters.protocol import BadInputError, Request, Result

SHOWN_LAYERS = 10
RECORDED_PRECISIONS = {"int8": "int8", "fp8": "float8", "nvfp4": "nvfp4"}
# A scale for each channel came with opset 13, FP8 with 19, and a scale for each block with 21.
OPSETS = {"int8": 13, "fp8": 19, "nvfp4": 21}
NOTHING_LEFT = "the model has no convolution or matrix product left to quantize"


def nodes_to_keep(model: onnx.ModelProto, patterns: list[str]) -> set[str]:
    nodes, kept = model.graph.node, set[str]()
    for pattern in patterns:
        # Only * and ? are special, since the names of exported layers are full of brackets.
        glob = pattern.replace("[", "[[]")
        found = {one.name for one in nodes if fnmatchcase(one.name, glob) or one.op_type == pattern}
        if not found:
            known = sorted({name for node in nodes for name in (node.name, node.op_type)})
            raise BadInputError(
                f"keep_precision names '{pattern}', which is no layer or operator of the "
                "simplified graph; the nearest is "
                f"'{difflib.get_close_matches(pattern, known, n=1, cutoff=0)[0]}'"
            )
        kept |= found
    return kept


def has_attention(graph: onnx.GraphProto) -> bool:
    varying = onnx_graph.varying_tensors(graph)
    return any(
        node.op_type == "Attention" or (node.op_type == "MatMul" and varying.issuperset(node.input))
        for node in graph.node
    )


class Lowering:
    """`model` stays in float, and gives the original's results whatever is done to it here."""

    def __init__(self, model: onnx.ModelProto, request: Request, result: Result) -> None:
        self.request, self.parameters, self.result = request, request.parameters, result
        self.precision = self.parameters["precision"]
        onnx_graph.name_nodes(model)
        self.kept = nodes_to_keep(model, self.parameters["keep_precision"])
        mode = self.parameters["quantization"] if self.precision == "int8" else None
        self.is_dynamic = mode == "dynamic" or (mode == "mixed" and has_attention(model.graph))
        self.model = self.in_needed_opset(model)
        # These nodes are not to get fixed scales.
        self.unscaled = {
            node.name
            for node in self.model.graph.node
            if mode == "dynamic" or (self.is_dynamic and node.op_type in ("Gemm", "MatMul"))
        }
        self.ranges = onnx_calibration.Ranges(self.model, request)
        if self.is_dynamic:
            result.notes.append(
                "The matrix products have INT8 weights, and each row of their inputs is quantized "
                "as the model runs."
            )
        if mode != "dynamic":
            self.prepare()

    def in_needed_opset(self, model: onnx.ModelProto) -> onnx.ModelProto:
        needed = OPSETS[self.precision]
        if self.is_dynamic:
            needed = onnx_dynamic.OPSET
        elif self.parameters["quantizer"] == "modelopt":
            needed = max(needed, OPSETS["fp8"])
        if onnx_file.opset_of(model) < needed:
            model = onnx_file.convert_version(model, needed)
            model.ir_version = max(model.ir_version, 10 if needed > OPSETS["fp8"] else 9)
            # A newer opset may have brought nodes of its own.
            onnx_graph.name_nodes(model)
        return model

    def prepare(self) -> None:
        graph = self.model.graph
        # A float has an exponent of its own for each value, so only INT8 minds their sizes.
        names = {node.name for node in graph.node if self.precision == "int8"} - self.unscaled
        self.channels = onnx_calibration.measure_channels(
            self.model, weighted_layers(graph, names), self.request
        )
        if self.parameters["smoothing"] and has_attention(graph):
            layers = weighted_layers(graph, self.channels.keys() - self.kept)
            if count := onnx_smoothing.smooth(graph, layers, self.channels):
                self.result.notes.append(f"The inputs of {count} matrix product(s) are smoothed.")
        self.unquantized = Unquantized(self.model, self.channels, self.parameters)
        self.result.notes += self.unquantized.notes
        self.kept |= self.unquantized.nodes

    def corrected(self, names: list[str]) -> onnx.ModelProto:
        model = copy_of(self.model)
        if self.parameters["bias_correction"]:
            layers = weighted_layers(model.graph, self.channels.keys() & names)
            levels = 64 if self.parameters["reduce_range"] else 127
            onnx_rounding.correct(model.graph, layers, self.channels, levels)
        return model

    def by_modelopt(self, kept: set[str]) -> onnx.ModelProto:
        # Only ModelOpt's own environment can import these.
        if self.precision == "nvfp4":
            from adapters import onnx_nvfp4

            return onnx_nvfp4.quantize(copy_of(self.model), kept, self.ranges)
        from adapters import onnx_modelopt

        graph = self.model.graph
        if self.precision == "int8" and has_attention(graph):
            # One scale leaves most of a Softmax at 0, and drowns the stream of residuals in its few
            # huge channels. ViT then gets almost every answer wrong.
            sound = onnx_static.choose_nodes(graph, kept, is_symmetric=True)
            others = {node.name for node in graph.node if node.op_type in ("Add", "MatMul", "Mul")}
            kept = kept | others.difference(sound)
        placed = onnx_modelopt.place(self.model, kept, self.request)
        layers = onnx_modelopt.quantized_layers(placed.graph)
        onnx_modelopt.take_weights(placed.graph, self.corrected(layers).graph)
        onnx_modelopt.set_ranges(placed.graph, self.ranges, self.precision)
        return placed

    def by_onnxruntime(self, kept: set[str]) -> onnx.ModelProto:
        left_out = kept | self.unscaled
        chosen = onnx_static.choose_nodes(self.model.graph, left_out, self.parameters["symmetric"])
        if chosen:
            model = onnx_static.quantize(self.corrected(chosen), chosen, self.ranges, self.request)
            unrounded = {node.name for node in self.model.graph.node}.difference(chosen)
            self.unquantized.bypass_rounding(model.graph, unrounded)
        else:
            model = copy_of(self.model)
        lowered = onnx_dynamic.quantize(model, kept, self.request) if self.is_dynamic else None
        if lowered is None and not chosen:
            raise BadInputError(NOTHING_LEFT)
        return model if lowered is None else lowered

    def quantize(self, kept: set[str]) -> onnx.ModelProto:
        if all(n.name in kept for n in self.model.graph.node if n.op_type in MATRIX_OPERATORS):
            raise BadInputError(NOTHING_LEFT)
        is_modelopt = self.parameters["quantizer"] == "modelopt"
        return self.by_modelopt(kept) if is_modelopt else self.by_onnxruntime(kept)

    def runnable(self, lowered: onnx.ModelProto) -> onnx.ModelProto:
        if self.precision != "nvfp4":
            return lowered
        from adapters import onnx_nvfp4

        return onnx_nvfp4.simulate(lowered)

    def run(self) -> onnx.ModelProto:
        lowered = self.quantize(self.kept)
        if not self.request.calibration:
            return lowered
        probes = onnx_layers.make_probes(self.model, self.runnable(lowered), self.kept)
        errors = onnx_layers.measure(self.model, probes, self.request)
        count, ranks = self.parameters["keep_worst"], self.parameters["rank_layers"]
        if errors and (count or ranks):
            errors = onnx_sensitivity.rank(self.model, probes, errors, self.request)
        if worst := [error.name for error in errors[:count]]:
            self.result.notes.append(f"These layers keep their precision: {', '.join(worst)}.")
            lowered = self.quantize(self.kept.union(worst))
        self.result.worst_layers = errors[count : None if ranks else count + SHOWN_LAYERS]
        return lowered


def lower(model: onnx.ModelProto, request: Request, result: Result) -> onnx.ModelProto:
    lowering = Lowering(model, request, result)
    lowered = lowering.run()
    if any(node.op_type in (onnx_graph.DQ, "MatMulInteger") for node in lowered.graph.node):
        result.precision = RECORDED_PRECISIONS[lowering.precision]
    else:
        result.unhonoured.append(
            "precision has no effect, since ModelOpt finds no layer that TensorRT would run faster "
            "in it."
        )
    if result.precision == "nvfp4":
        onnx_file.save(lowering.runnable(lowered), Path(request.simulation))
        result.notes.append("No CPU has NVFP4, so its check there simulates the arithmetic.")
    return lowered
