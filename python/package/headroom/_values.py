"""The pictures, texts, audio and objects that a model's task takes and gives."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headroom import _native
from headroom._arrays import Wrap, to_numpy
from headroom._errors import InputError
from headroom._record import Path

# These are the numbers of the library's ValueKind.
TENSOR, IMAGE, TEXT, OBJECTS, AUDIO = range(5)
MOST_CHANNELS = 64


class Audio(NamedTuple):
    """Floats go from -1 to 1, and integers fill their type. Several channels are averaged."""

    samples: Any
    sample_rate: int


class Span(NamedTuple):
    """A span is a part of a text, which is `whole[start:end]`."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Object:
    """This is a class, something found in a picture, or an entity in a text."""

    label: int = 0
    name: str = ""
    score: float = 1
    box: tuple[float, float, float, float] | None = None
    """The left, top, width and height, in the picture's pixels."""
    keypoints: list[tuple[float, float, float]] = field(default_factory=list, repr=False)
    """Each has its x, y and score."""
    mask: Any = field(default=None, repr=False, compare=False)
    """An array of the picture's size, which is 255 inside."""
    span: Span | None = None


def load_image(path: Path) -> NDArray[np.uint8]:
    """Reads a JPEG, PNG, GIF or WebP file as height x width x RGB, and turns it upright."""
    pixels: NDArray[np.uint8] = _native.load_image(os.fsencode(path), to_numpy)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def load_audio(path: Path) -> Audio:
    """Reads a WAV, FLAC, MP3 or Ogg file at its own rate, and averages its channels."""
    return Audio(*_native.load_audio(os.fsencode(path), to_numpy))


def pixels_of(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        return load_image(value)
    # This is how one of Pillow's pictures shows, whose pixels may be numbers in a palette.
    if hasattr(value, "getbands"):
        return np.asarray(value.convert("RGB"))
    return value


def samples_of(value: Any) -> tuple[object, int]:
    if isinstance(value, str | os.PathLike):
        value = load_audio(value)
    if not isinstance(value, tuple) or len(value) != 2 or np.ndim(value[1]) != 0:
        raise InputError("audio is a file, or headroom.Audio(samples, sample_rate)")
    given, rate = value
    samples = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if samples.dtype.kind in "iu" and samples.itemsize <= 4:
        half = 2 ** (8 * samples.itemsize - 1)
        samples = samples / half - (samples.dtype.kind == "u")
    if samples.ndim == 2 and 0 < min(samples.shape) <= MOST_CHANNELS:
        samples = samples.mean(int(np.argmin(samples.shape)))
    if samples.dtype.kind != "f" or samples.ndim != 1:
        raise InputError(
            f"audio is one row of floats or 16-bit integers, or one for each channel, and not "
            f"{samples.dtype} of the shape {samples.shape}"
        )
    row: Any = np.require(samples, np.float32, ["C", "A"])
    return row.__array_struct__, round(rate)


def boxes_of(value: Any) -> list[tuple[float, ...]]:
    if not all(isinstance(one, Object) and one.box for one in value):
        raise InputError("boxes are a list of headroom.Object, each with its box")
    return [(one.label, one.score, *one.box) for one in value]


def _object_of(fields: Any) -> Object:
    label, name, score, box, keypoints, mask, span = fields
    return Object(
        label, name, score, box if any(box) else None, keypoints, mask, span and Span(*span)
    )


class Result(Mapping[str, Any]):
    """Holds what a task gave, by name. Arrays are PyTorch's if the input was, and else NumPy's."""

    def __init__(self, native: object, wrap: Wrap = to_numpy) -> None:
        self._native = native
        self._wrap = wrap

    # A hundred objects take longer to make than a fast model takes to find them.
    @cached_property
    def _values(self) -> dict[str, Any]:
        values = {}
        for name, kind, value in _native.unpack(
            self._native, self._wrap, self._wrap is not to_numpy
        ):
            if kind == OBJECTS:
                value = [_object_of(fields) for fields in value]
            values[name] = Audio(*value) if kind == AUDIO else value
        return values

    @property
    def objects(self) -> list[Object]:
        """The classes, detections or entities. The best class or detection comes first."""
        objects: list[Object] = self.get("objects", [])
        return objects

    @property
    def text(self) -> str:
        """A transcript, or the text that follows a prompt."""
        return str(self.get("text", ""))

    @property
    def audio(self) -> Audio | None:
        audio: Audio | None = self.get("audio")
        return audio

    @property
    def image(self) -> Any:
        """A picture of height x width x RGB, or None."""
        return self.get("image")

    @property
    def depth(self) -> Any:
        """A map that covers the picture, at the model's resolution, or None."""
        return self.get("depth")

    @property
    def features(self) -> Any:
        """A picture's features or a text's embedding, or None."""
        return self.get("features")

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __getstate__(self) -> dict[str, Any]:
        return {"_values": self._values}

    def __repr__(self) -> str:
        return f"Result({self._values})"
