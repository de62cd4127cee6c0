"""Turns a platform and the IREE parameters into the flags of today's iree-compile."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adapters.protocol import BadInputError, CannotError, Target

BACKENDS = {
    "llvm-cpu": "llvm-cpu",
    "dylib": "llvm-cpu",
    "vmvx": "vmvx",
    "vulkan": "vulkan",
    "cuda": "cuda",
}
RENAMED_PREFIXES = {
    "iree-cuda-llvm-target-arch": "iree-cuda-target",
    "iree-hal-cuda-llvm-target-arch": "iree-cuda-target",
    "iree-llvm-": "iree-llvmcpu-",
}
# The GPUs that IREE has a description of. It writes PTX, which later GPUs run as well.
KNOWN_GPUS = [60, 70, 72, 75, 80, 86, 87, 89, 120]


@dataclass(frozen=True)
class Translation:
    backend: str
    flags: dict[str, list[str | None]]  # Each name's values, since some may be repeated.
    notes: list[str]

    def arguments(self) -> list[str]:
        return [
            f"--{name}" if value is None else f"--{name}={value}"
            for name, values in self.flags.items()
            for value in values
        ]


def read_arguments(arguments: list[str]) -> dict[str, list[str | None]]:
    flags: dict[str, list[str | None]] = {}
    for argument in arguments:
        name, equals, value = argument.lstrip("-").partition("=")
        if name in ("", "o"):
            raise BadInputError(f"compiler_args: '{argument}' is not an option that can be set")
        for old, new in RENAMED_PREFIXES.items():
            if name.startswith(old):
                name = new + name.removeprefix(old)
        flags.setdefault(name, []).append(value if equals else None)
    return flags


def cpu_flags(platform: Target, given: Mapping[str, Any]) -> dict[str, str]:
    flags = {
        "iree-llvmcpu-target-triple": f"{platform.architecture}-unknown-linux-gnu",
        # IREE's matrix products are several times faster than its direct convolutions.
        "iree-opt-data-tiling": "true",
        "iree-global-opt-use-im2col-for-convs": "true",
    }
    if "iree-llvmcpu-target-triple" not in given:
        core = "host" if platform.native else platform.cpu or "generic"
        flags["iree-llvmcpu-target-cpu"] = core
    return flags


def nearest_gpu(platform: Target, notes: list[str]) -> str:
    if platform.compute_capability is None:
        raise BadInputError(
            "the GPU to compile for is unknown: name a platform, "
            "or add iree-cuda-target=sm_NN to compiler_args"
        )
    wanted = int(platform.compute_capability.replace(".", ""))
    nearest = max((known for known in KNOWN_GPUS if known <= wanted), default=None)
    if nearest is None:
        raise CannotError(f"IREE needs a GPU of sm_{KNOWN_GPUS[0]} or later, not sm_{wanted}")
    if nearest != wanted:
        notes.append(
            f"IREE does not know sm_{wanted}: this is PTX for sm_{nearest}, "
            "which the driver compiles on loading."
        )
    return f"sm_{nearest}"


def translate(parameters: Mapping[str, Any], platform: Target) -> Translation:
    """What the user sets in `compiler_args` wins over what follows from the platform."""
    name = parameters["backend"] or ("cuda" if platform.device == "cuda" else "llvm-cpu")
    if name not in BACKENDS:
        raise BadInputError(f"backend must be one of {', '.join(BACKENDS)}, not '{name}'")
    backend = BACKENDS[name]
    given = read_arguments(parameters["compiler_args"] or [])
    notes: list[str] = []

    flags = {"iree-hal-target-device": backend}
    if backend in ("llvm-cpu", "vmvx"):
        flags = {
            "iree-hal-target-device": "local",
            "iree-hal-local-target-device-backends": backend,
        }
    if backend == "llvm-cpu":
        flags |= cpu_flags(platform, given)
    elif backend == "cuda" and "iree-cuda-target" not in given:
        flags["iree-cuda-target"] = nearest_gpu(platform, notes)
    elif backend == "vmvx":
        notes.append("VMVX is IREE's reference interpreter, and far slower than llvm-cpu.")
    defaults: dict[str, list[str | None]] = {name: [value] for name, value in flags.items()}
    return Translation(backend, defaults | given, notes)
