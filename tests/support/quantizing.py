"""Quantizes small graphs, and looks at the result."""

import numpy as np
import onnx
from support.cli import write

RNG = np.random.default_rng(0)
FOR_CPU = ("--optimize", "onnx", "--device", "cpu")
# ModelOpt needs PyTorch, and leaves layers as small as these alone.
BY_ONNXRUNTIME = "--set=optimizers.quantizer=onnxruntime"
FOR_GPU = ("--optimize", "onnx", "--platform", "jetson_agx_orin_64gb", BY_ONNXRUNTIME)


def weights(*shape):
    return (RNG.normal(size=shape) / np.sqrt(np.prod(shape[1:]))).astype("f")


def quantize(headroom, model, samples, *flags):
    onnx.save(model, "m.onnx")
    for number, sample in enumerate(samples):
        np.save(write(f"samples/{number}.npy", ""), sample)
    has_precision = any(flag.startswith("--precision") for flag in flags)
    flags += () if has_precision else ("--precision=int8",)
    record = headroom.record("optimize", "m.onnx", "--calibration=samples", *flags)
    return record["optimization"][-1]


def quantized_layers(step):
    graph = onnx.load(step["path"]).graph
    rounded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    return {node.name for node in graph.node if rounded.intersection(node.input)}
