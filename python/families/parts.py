"""What the families that transformers implements share."""

from pathlib import Path
from typing import Any, TypeVar

import torch
from adapters.protocol import BadInputError
from transformers import AutoConfig

T = TypeVar("T")


def choose(kind: str, name: str, options: dict[str, T]) -> T:
    if name not in options:
        raise BadInputError(f"'{name}' is no {kind}; there are {', '.join(options)}")
    return options[name]


def declare(name: str, *example: int, open_axes: int = 0, dtype: str = "float32") -> dict[str, Any]:
    shape = [-1] * open_axes + list(example[open_axes:])
    return {"name": name, "type": dtype, "shape": shape, "example_shape": list(example)}


def pretrained_in_part(
    maker: Any, folder: Path | None, kinds: tuple[str, ...]
) -> tuple[Any, list[str]]:
    """The model, and the weights that the folder lacks. With no `kinds`, it may be of any type."""
    if folder is None:
        raise BadInputError("this model cannot be built with random weights")
    if not folder.is_dir():
        raise BadInputError(
            f"{folder} is a checkpoint; this model is read from a transformers folder or repository"
        )
    kind = AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
    if kinds and kind not in kinds:
        raise BadInputError(f"{folder} holds a model of the type '{kind}', not '{kinds[0]}'")
    model, report = maker.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
    )
    return model.eval(), sorted(report["missing_keys"])


def pretrained(maker: Any, folder: Path | None, kinds: tuple[str, ...], may_lack: str = "") -> Any:
    model, missing = pretrained_in_part(maker, folder, kinds)
    if lacking := [name for name in missing if name.rpartition(".")[2] != may_lack]:
        raise BadInputError(f"{folder} lacks weights, such as {lacking[0]}")
    return model
