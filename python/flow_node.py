"""Runs a user's function as a node of a flow. Only reading an array needs NumPy."""

import sys

# Under `python -c` the path starts with the working directory, whose files must not be imported.
if sys.path[0] == "":
    del sys.path[0]

import ctypes
import importlib.util
import json
import os
import signal
import socket
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

NODE_FD = 3
PR_SET_PDEATHSIG = 1


class Connection:
    def __init__(self) -> None:
        os.set_inheritable(NODE_FD, False)
        self.socket = socket.socket(fileno=NODE_FD)
        self.reader = self.socket.makefile("rb")

    def send(self, **message: object) -> None:
        self.socket.sendall(json.dumps(message, allow_nan=False, default=plain).encode() + b"\n")

    def receive(self) -> Any:
        return json.loads(self.reader.readline() or "null")


def plain(value: Any) -> Any:
    """NumPy's and PyTorch's arrays and numbers become lists and numbers."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a node cannot give a {type(value).__name__}")
    return value.tolist()


class Values(Mapping[str, Any]):
    """An array is copied from the flow when it is first read."""

    def __init__(self, message: dict[str, Any], connection: Connection) -> None:
        self.known: dict[str, Any] = message["texts"]
        self.names: list[str] = [*message["texts"], *message["arrays"]]
        self.connection: Connection | None = connection

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(f"the frame has no '{name}', only {self.names}")
        if name not in self.known:
            import numpy as np

            if self.connection is None:
                raise RuntimeError(f"read '{name}' before the function returns, to keep it")
            self.connection.send(wants=name)
            about = self.connection.receive()
            content = bytearray(about["bytes"])
            self.connection.reader.readinto(content)
            self.known[name] = np.frombuffer(content, about["type"]).reshape(about["shape"])
        return self.known[name]


class Frame:
    def __init__(self, message: dict[str, Any], connection: Connection) -> None:
        self.source: str = message["source"]
        self.number: int = message["frame"]
        self.captured_at_ns: int = message["captured_at_ns"]
        self.width: int = message["width"]
        self.height: int = message["height"]
        self.objects: list[dict[str, Any]] = message["objects"]
        self.values = Values(message, connection)

    @property
    def image(self) -> Any:
        return self.values["image"]


def describe(error: BaseException, path: str) -> str:
    lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == path]
    place = f"{os.path.basename(path)}:{lines[-1]}: " if lines else ""
    return f"{place}{type(error).__name__}: {error}"


def load(path: str, name: str) -> Callable[..., Any]:
    sys.path.insert(0, os.path.dirname(path))
    spec = importlib.util.spec_from_file_location("headroom_node", path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is no Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[..., Any] | None = getattr(module, name, None)
    if function is None:
        raise ImportError(f"{os.path.basename(path)} has no function '{name}'")
    return function


def main(path: str, name: str) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, signal.SIG_IGN)
    connection = Connection()
    arguments = connection.receive()
    try:
        function = load(path, name)
    except Exception as error:
        connection.send(error=describe(error, path))
        return
    connection.send(ready=True)
    while (message := connection.receive()) is not None:
        frame = Frame(message, connection)
        try:
            given = function(frame, **arguments)
            outputs = given if isinstance(given, dict) else {}
            if given is not None and not isinstance(given, dict):
                outputs["text" if isinstance(given, str) else "objects"] = given
            connection.send(outputs={"objects": frame.objects, **outputs})
        except Exception as error:
            connection.send(error=describe(error, path))
        frame.values.connection = None


if __name__ == "__main__":
    main(*sys.argv[1:])
