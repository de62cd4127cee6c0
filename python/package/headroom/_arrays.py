"""Hands arrays to the native module, and takes them back, with no copy."""

import sys
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from headroom._errors import InputError

DLPACK_CUDA = (2, 13)
LEGACY_STREAM = 1
PLAIN_TYPES = frozenset(map(np.dtype, "?bBhHiIlLefd"))

Wrap = Callable[[object], Any]


def to_numpy(capsule: object) -> Any:
    return np.asarray(SimpleNamespace(__array_struct__=capsule))


def _numpy_capsule(value: Any) -> object:
    if np.ma.is_masked(value):
        raise InputError("an array has masked values, which a model would read; fill them")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(f"this is no array: {error}") from None
    if array.dtype.name == "bfloat16":
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"the model takes arrays of real numbers, not {type(value).__name__} of {array.dtype}"
        )
    return np.require(array, array.dtype.newbyteorder("="), "A").__array_struct__


def share(values: Iterable[Any]) -> tuple[list[object], int, Wrap, bool]:
    """Returns a capsule of each array, and the CUDA stream on which they are ready.

    The last two say how to make results of the same kind: the function, and if it takes DLPack.
    """
    capsules: list[object] = []
    stream = 0
    wrap: Wrap = to_numpy
    others = []
    # PyTorch is never imported here. If nobody else has done so, these are not its tensors.
    torch = sys.modules.get("torch")
    for value in values:
        if type(value) is np.ndarray and value.dtype in PLAIN_TYPES and value.flags.aligned:
            capsules.append(value.__array_struct__)
        elif torch is not None and isinstance(value, torch.Tensor):
            # The protocol's own methods take longer than all the rest of a call.
            try:
                capsules.append(
                    torch._C._to_dlpack(value.resolve_neg() if value.is_neg() else value)
                )
            except (RuntimeError, BufferError, ValueError) as error:
                raise InputError(
                    f"a tensor must be dense, and on the CPU or CUDA: {error}"
                ) from None
            if value.is_cuda:
                stream = torch._C._cuda_getCurrentRawStream(value.get_device())
            wrap = torch._C._from_dlpack
        elif hasattr(value, "__dlpack__") and value.__dlpack_device__()[0] in DLPACK_CUDA:
            others.append(len(capsules))
            capsules.append(value)
        else:
            capsules.append(_numpy_capsule(value))
    for index in others:
        producer: Any = capsules[index]
        capsules[index] = producer.__dlpack__(stream=stream or LEGACY_STREAM)
    return capsules, stream, wrap, wrap is not to_numpy
