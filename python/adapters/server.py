"""Runs a model for Headroom in a runtime that has only a Python API, and times it from inside.

A runtime is a module with `open_session(model, parameters, device) -> Session`. A message, either
way, is a line of JSON, followed by the bytes of the tensors that it lists.
"""

import importlib
import json
import math
import os
import signal
import time
from typing import Any, BinaryIO, Protocol

import numpy as np

from adapters.files_read import files_read
from adapters.protocol import Array, describe_failure

REQUESTS_FD = 3
ANSWERS_FD = 4


class Session(Protocol):
    def describe(self) -> dict[str, Any]:
        """As `describe` in include/headroom/runtime_plugin.h."""

    def set_inputs(self, inputs: list[Array]) -> None:
        """Puts them on the device, in the graph's order."""

    def run(self) -> None:
        """One inference, which has ended on return. Only this is timed."""

    def outputs(self) -> list[tuple[str, Array]]: ...


def read_tensors(source: BinaryIO, listed: list[dict[str, Any]]) -> list[Array]:
    tensors = []
    for entry in listed:
        size = math.prod(entry["shape"]) * np.dtype(entry["type"]).itemsize
        tensors.append(
            np.frombuffer(bytearray(source.read(size)), entry["type"]).reshape(entry["shape"])
        )
    return tensors


class Server:
    def __init__(self, module: str) -> None:
        self.module = module
        self.session: Session

    def answer(self, call: dict[str, Any], inputs: list[Array]) -> tuple[dict[str, Any], bytes]:
        match call["call"]:
            case "run":
                run = self.session.run
                start = time.perf_counter_ns()
                run()
                return {"ns": time.perf_counter_ns() - start}, b""
            case "open":
                runtime = importlib.import_module(f"adapters.{self.module}")
                self.session = runtime.open_session(
                    call["model"], call["parameters"], call["device"]
                )
            case "describe":
                description = self.session.describe()
                description["runtime"]["files_read"] = files_read()
                return description, b""
            case "set_inputs":
                self.session.set_inputs(inputs)
            case "outputs":
                outputs = self.session.outputs()
                listed = [
                    {"name": name, "type": tensor.dtype.name, "shape": tensor.shape}
                    for name, tensor in outputs
                ]
                return {"tensors": listed}, b"".join(tensor.tobytes() for _, tensor in outputs)
        return {}, b""


def serve(module: str) -> None:
    # Ctrl-C reaches every process of a terminal, and a program that survives it keeps its models.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = Server(module)
    with os.fdopen(REQUESTS_FD, "rb") as requests, os.fdopen(ANSWERS_FD, "wb") as answers:
        while line := requests.readline():
            call = json.loads(line)
            inputs = read_tensors(requests, call.get("tensors", []))
            try:
                answer, payload = server.answer(call, inputs)
            except Exception as error:
                answer, payload = describe_failure(error), b""
            answers.write(json.dumps(answer).encode() + b"\n" + payload)
            answers.flush()
