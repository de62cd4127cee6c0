"""The functions of src/api/python/module.cpp. An `object` is a capsule."""

from collections.abc import Callable
from typing import Any

def describe_installation() -> tuple[str, bytes]: ...
def open_model(
    model: bytes,
    preset: str,
    runtime: str,
    device: str,
    settings: list[bytes],
    optimizers: list[str],
    precision: str,
    is_quiet: bool,
    /,
) -> object: ...
def describe_model(
    model: object, /
) -> tuple[str, list[tuple[str, int]], list[tuple[str, str, list[int] | None]], str]: ...

# The names are those of the last arrays. It returns one array, or a list of names and arrays.
def forward(
    model: object,
    arrays: list[object],
    names: list[str],
    stream: int,
    wrap: Callable[[object], Any],
    takes_dlpack: bool,
    /,
) -> Any: ...
def infer(
    model: object,
    values: dict[str, tuple[int, object]],
    stream: int,
    on_part: Callable[[object], object] | None,
    /,
) -> object: ...
def unpack(
    result: object, wrap: Callable[[object], Any], takes_dlpack: bool, /
) -> list[tuple[str, int, Any]]: ...
def load_image(path: bytes, wrap: Callable[[object], Any], /) -> Any: ...
def load_audio(path: bytes, wrap: Callable[[object], Any], /) -> tuple[Any, int]: ...
def benchmark(
    work: Callable[[], object],
    name: str,
    iterations: int | None,
    duration: float | None,
    warm_up: float | None,
    device: str,
    lazy_types: tuple[type, ...],
    /,
) -> object: ...
def load_record(path: bytes, /) -> object: ...
def parse_record(json: bytes, /) -> object: ...
def record_json(record: object, /) -> str: ...
def record_html(record: object, /) -> str: ...
def record_summary(record: object, /) -> str: ...
def save_record(record: object, folder: bytes, /) -> None: ...
