"""Turns what a caller names as a model into a location and settings for Headroom."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from headroom._errors import InputError

Settings = Mapping[str, object]


class Module(Protocol):
    """This stands for torch.nn.Module, since PyTorch need not be installed."""

    def named_modules(self) -> Any: ...


def text_of(value: object) -> str:
    """Writes a value as the command line takes it."""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    return json.dumps(value, default=lambda other: getattr(other, "tolist", other.__str__)())


def _by_name(examples: Any) -> dict[str, Any]:
    if isinstance(examples, Mapping):
        return dict(examples)
    listed = examples if isinstance(examples, tuple | list) else [examples]
    return {str(position): example for position, example in enumerate(listed)}


def _numpy_of(example: Any) -> Any:
    if not hasattr(example, "detach"):
        return np.asarray(example)
    tensor = example.detach().cpu()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy(force=True)


class Source:
    """Keeps the files that stand for a PyTorch module and for example inputs, while it lives."""

    def __init__(
        self,
        model: object,
        example_inputs: Any,
        *,
        open_axes: Mapping[str, Sequence[int]] | None = None,
        device: object = None,
    ) -> None:
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self.examples = {} if example_inputs is None else _by_name(example_inputs)
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(model, torch.nn.Module):
            from headroom._export import export

            file = self._path(f"{type(getattr(model, '_orig_mod', model)).__name__}.onnx")
            self.examples = export(model, example_inputs, open_axes or {}, device, file)
            self.location = str(file)
        elif open_axes:
            raise InputError("open_axes is for a torch.nn.Module; a file declares its own")
        elif model is None or isinstance(model, str | os.PathLike):
            self.location = os.fsdecode(model or "")
        else:
            raise InputError(
                "a model is a path, an hf:// name, a scenario or a torch.nn.Module, and not "
                + type(model).__name__
            )

    def _path(self, name: str) -> Path:
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="headroom-")
        return Path(self._folder.name, name)

    def shapes(self) -> dict[str, str]:
        shapes = {name: np.shape(example) for name, example in self.examples.items()}
        return {name: "x".join(map(str, shape)) for name, shape in shapes.items() if shape}

    def settings(self, has_task: bool) -> dict[str, object]:
        """A task makes its own inputs, so it takes only the examples' shapes."""
        settings: dict[str, object] = {
            f"benchmark.shape.{name}": shape for name, shape in self.shapes().items()
        }
        if has_task:
            return settings
        for position, (name, example) in enumerate(self.examples.items()):
            file = settings[f"benchmark.input.{name}"] = self._path(f"input-{position}.npy")
            np.save(file, _numpy_of(example))
        return settings

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
