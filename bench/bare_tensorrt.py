"""bare_tensorrt.py MODEL.onnx...: the p50, in ms, of TensorRT-RTX engines in one CUDA graph.

It is the loop that a user writes with NVIDIA's Python bindings, and waits after each launch. The
models have fixed shapes.
"""

import sys
from collections.abc import Iterable
from typing import Any

import tensorrt_rtx_bindings as trt
import torch
from common import median_ms

LOGGER = trt.Logger(trt.Logger.ERROR)
TYPES = {"HALF": torch.half, "FLOAT": torch.float, "INT32": torch.int32, "INT64": torch.int64}


def build(model: str) -> bytes:
    builder = trt.Builder(LOGGER)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, LOGGER)
    if not parser.parse_from_file(model):
        sys.exit(str(parser.get_error(0)))
    plan = builder.build_serialized_network(network, builder.create_builder_config())
    if plan is None:
        sys.exit(f"TensorRT built no engine of {model}")
    return bytes(plan)


class Engine:
    """Its tensors are on the GPU, and hold random values."""

    def __init__(self, plan: bytes) -> None:
        self.runtime = trt.Runtime(LOGGER)
        self.engine = engine = self.runtime.deserialize_cuda_engine(plan)
        self.context = engine.create_execution_context()
        self.tensors = []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            kind = TYPES[engine.get_tensor_dtype(name).name]
            values = torch.randn(tuple(self.context.get_tensor_shape(name)))
            self.tensors.append((values if kind.is_floating_point else values > 0).to(kind).cuda())
            self.context.set_tensor_address(name, self.tensors[-1].data_ptr())

    def enqueue(self, stream: Any) -> None:
        if not self.context.execute_async_v3(stream.cuda_stream):
            sys.exit("TensorRT did not run the engine")


class Graph:
    """Runs engines one after another, on a stream of its own."""

    def __init__(self, plans: Iterable[bytes]) -> None:
        self.engines = [Engine(plan) for plan in plans]
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        for engine in self.engines * 50:
            engine.enqueue(self.stream)
        self.stream.synchronize()
        with torch.cuda.graph(self.graph, stream=self.stream):
            for engine in self.engines:
                engine.enqueue(self.stream)

    def launch(self) -> None:
        with torch.cuda.stream(self.stream):
            self.graph.replay()

    def p50_ms(self) -> float:
        def step() -> None:
            self.graph.replay()
            self.stream.synchronize()

        with torch.cuda.stream(self.stream):
            return median_ms(step)


if __name__ == "__main__":
    print(Graph(map(build, sys.argv[1:])).p50_ms())
