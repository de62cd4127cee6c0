"""A model that runs in this process."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from headroom import _native
from headroom._arrays import share
from headroom._errors import InputError
from headroom._record import Path
from headroom._source import Module, Settings, Source, text_of
from headroom._values import (
    AUDIO,
    IMAGE,
    OBJECTS,
    TENSOR,
    TEXT,
    Result,
    boxes_of,
    pixels_of,
    samples_of,
)


class TensorInfo(NamedTuple):
    """Describes an input of a model's graph. An open axis is None, and so is an unknown shape."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None


class Outputs(tuple[Any, ...]):
    """Holds a graph's outputs in order. They can also be had by name, as `outputs["logits"]`."""

    names: tuple[str, ...]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise KeyError(key)
        return super().__getitem__(self.names.index(key) if isinstance(key, str) else key)


class Model:
    """Loads a model as `headroom run` does, with the same downloads, converters and cache.

    `model` is a file, an hf:// name, a scenario, or a torch.nn.Module with its `example_inputs`.
    Any thread may call the model. Calls take turns, release the GIL, and have ended on return.
    """

    device: str
    """This is "cpu" or "cuda:N"."""
    inputs: list[TensorInfo]
    """These are what `forward` takes."""
    task_inputs: list[str]
    """These are the names of what `infer` takes. A model with no task has none."""
    depth_kind: str | None
    """This is "metric", "relative" or "relative_inverse" for a model that gives depth."""

    def __init__(
        self,
        model: Path | Module | None = None,
        example_inputs: object = None,
        *,
        preset: str | None = None,
        device: object = None,
        runtime: str | None = None,
        optimize: str | Sequence[str] = (),
        precision: str | None = None,
        settings: Settings | None = None,
        open_axes: Mapping[str, Sequence[int]] | None = None,
        quiet: bool = False,
    ) -> None:
        """The options are the command's flags, and `settings` holds what `--set` takes.

        `example_inputs` is one array, a tuple, or a dict by name. A module's first axes stay open,
        and `open_axes` names more, as in `{"input_ids": [1]}`. `quiet` hides the messages.
        """
        source = Source(model, example_inputs, open_axes=open_axes, device=device)
        # A runtime may read the file again as long as the model lives.
        self._remove_files = weakref.finalize(self, source.close)
        every = {**source.settings(has_task=preset is not None), **(settings or {})}
        self._model: object = _native.open_model(
            os.fsencode(source.location),
            preset or "",
            runtime or "",
            "" if device is None else str(device),
            [os.fsencode(f"{key}={text_of(value)}") for key, value in every.items()],
            optimize.split(",") if isinstance(optimize, str) else list(optimize),
            precision or "",
            quiet,
        )
        self._name = os.path.basename(source.location) or preset
        self.device, values, tensors, depth_kind = _native.describe_model(self._model)
        self._kinds = dict(values)
        self.task_inputs = list(self._kinds)
        self.depth_kind = depth_kind or None
        self.inputs = [TensorInfo(name, dtype, _shape_of(shape)) for name, dtype, shape in tensors]

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Does what `infer` does if the model has a task, and else what `forward` does."""
        if self._kinds:
            return self.infer(*inputs, **named)
        return self._forward((*inputs, *named.values()), [*named])

    def forward(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs the graph alone on arrays, and returns its one output, or else `Outputs`.

        They are PyTorch's tensors, on the inputs' device, if any input is one, and else NumPy's.
        """
        return self._forward((*inputs, *named.values()), [*named])

    def _forward(self, arrays: Iterable[Any], names: list[str]) -> Any:
        capsules, stream, wrap, takes_dlpack = share(arrays)
        found = _native.forward(
            self._model or _closed(), capsules, names, stream, wrap, takes_dlpack
        )
        if type(found) is not list:
            return found
        outputs = Outputs([array for _, array in found])
        outputs.names = tuple([name for name, _ in found])
        return outputs

    def infer(
        self, /, *inputs: Any, on_part: Callable[[Result], object] | None = None, **named: Any
    ) -> Result:
        """Runs the whole task, with its preprocessing and postprocessing.

        A picture is a path, one of Pillow's, or an array of uint8 in RGB. Audio is a path or an
        `Audio`. `on_part` is given each piece of a text or of speech as soon as it is made.
        """
        given = dict(zip(self.task_inputs, inputs, strict=False), **named)
        if len(given) != len(inputs) + len(named) or not given.keys() <= self._kinds.keys():
            raise InputError(
                f"the task takes {', '.join(self.task_inputs)}, each once"
                if self._kinds
                else "this model has no task, so it takes only arrays; name a preset that has one"
            )
        values: dict[str, tuple[int, object]] = {}
        arrays = {}
        for name, value in given.items():
            kind = self._kinds[name]
            if kind == TEXT:
                if not isinstance(value, str):
                    raise InputError(f"'{name}' is one str, and not {type(value).__name__}")
                values[name] = (kind, value)
            elif kind == AUDIO:
                values[name] = (kind, samples_of(value))
            elif kind == OBJECTS:
                values[name] = (kind, boxes_of(value))
            else:
                arrays[name] = pixels_of(value) if kind == IMAGE else value
        capsules, stream, wrap, _ = share(arrays.values())
        for name, capsule in zip(arrays, capsules, strict=True):
            values[name] = (TENSOR, capsule)
        listener = None if on_part is None else lambda part: on_part(Result(part, wrap))
        return Result(_native.infer(self._model or _closed(), values, stream, listener), wrap)

    def close(self) -> None:
        """Frees the model now. Its results stay valid."""
        self._model = None
        self._remove_files()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Model({self._name!r}, device={self.device!r})"


def _shape_of(sizes: list[int] | None) -> tuple[int | None, ...] | None:
    return None if sizes is None else tuple(None if size < 0 else size for size in sizes)


def _closed() -> object:
    raise InputError("the model is closed")
