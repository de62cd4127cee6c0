"""Times Python code in the loop that times models."""

from collections.abc import Callable
from types import AsyncGeneratorType, CoroutineType, GeneratorType

from headroom import _native
from headroom._errors import InputError
from headroom._record import Record


def benchmark(
    work: Callable[[], object],
    *,
    name: str | None = None,
    iterations: int | None = None,
    duration: float | None = None,
    warm_up: float | None = None,
    device: str | None = None,
) -> Record:
    """Times calls of `work`, and measures memory and energy. What `work` raises passes through.

    A call lasts until all of this process's work on GPUs has ended. By default the work warms up
    until it stops getting faster, and then runs for 1 to 15 seconds, until p50 is known to 1%.
    `duration` and `warm_up` are in seconds. `device="cpu"` waits for no GPU, and `"cuda:N"` says
    whose sensors to read.
    """
    if not callable(work):
        raise InputError("benchmark takes a function, as in benchmark(lambda: model(x))")
    name = name or str(getattr(work, "__name__", type(work).__name__)).strip("<>")
    lazy = (GeneratorType, CoroutineType, AsyncGeneratorType)
    return Record(_native.benchmark(work, name, iterations, duration, warm_up, device or "", lazy))
