"""Turns a platform and older TVM's target strings into the JSON that today's TVM takes.

Nothing here imports TVM.
"""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adapters.protocol import BadInputError, CannotError, Target

Options = dict[str, Any]

COMMON_OPTIONS: dict[str, type] = {"keys": list, "libs": list, "device": str, "model": str}
FAST_MATH = ["", "-nnan", "-ninf", "-nsz", "-arcp", "-contract", "-reassoc"]
OPTIONS: dict[str, dict[str, type]] = {
    "llvm": {
        **COMMON_OPTIONS,
        **dict.fromkeys(["mcpu", "mtriple", "mfloat-abi", "mabi"], str),
        **dict.fromkeys(["mattr", "cl-opt"], list),
        **dict.fromkeys(["num-cores", "opt-level", "vector-width"], int),
        **{f"fast-math{part}": bool for part in FAST_MATH},
    },
    "cuda": {
        **COMMON_OPTIONS,
        "arch": str,
        "l2_cache_size_bytes": int,
        "max_num_threads": int,
        "max_shared_memory_per_block": int,
        "max_threads_per_block": int,
        "registers_per_block": int,
        "thread_warp_size": int,
    },
}
RENAMED = {"shared_memory_per_block": "max_shared_memory_per_block"}
ARCHITECTURES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}

# Instruction sets that generated code may use: LLVM's name, and /proc/cpuinfo's.
FEATURES = {
    "x86_64": {
        name: name
        for name in ["avx", "avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512dq", "avx512vl"]
    },
    "aarch64": {"fullfp16": "asimdhp", "dotprod": "asimddp", "sve": "sve", "sve2": "sve2"},
}


@dataclass(frozen=True)
class Machine:
    """The processor that compiles."""

    cpu: str  # LLVM's name for it.
    flags: frozenset[str]  # From /proc/cpuinfo.


@dataclass(frozen=True)
class Translation:
    target: Options
    architecture: str
    unhonoured: list[str]

    @property
    def host(self) -> Options:
        """The part that the CPU runs."""
        host: Options = self.target.get("host", self.target)
        return host


def split_words(parameter: str, text: str | None) -> list[str]:
    try:
        return shlex.split(text or "")
    except ValueError as error:
        raise BadInputError(f"{parameter}: cannot read '{text}': {error}") from error


def read_flags(parameter: str, words: list[str]) -> Options:
    flags: Options = {}
    for word in words:
        if not word.startswith("-"):
            raise BadInputError(f"{parameter}: expected -name=value, not '{word}'")
        name, equals, value = word.lstrip("-").partition("=")
        flags[name] = value if equals else True
    return flags


def read_target(parameter: str, text: str | None) -> tuple[str | None, Options]:
    """The kind and the flags of "llvm -mcpu=core-avx2", or of the same in JSON."""
    if text and text.lstrip().startswith("{"):
        try:
            flags = json.loads(text)
        except ValueError as error:
            raise BadInputError(f"{parameter} is not valid JSON: {error}") from error
        return flags.pop("kind", None), flags
    words = split_words(parameter, text)
    return (words[0], read_flags(parameter, words[1:])) if words else (None, {})


def typed(name: str, value: Any, wanted: type) -> Any:
    if type(value) is wanted:
        return value
    if isinstance(value, str):
        if wanted is list:
            return [item for item in value.split(",") if item]
        if wanted is int and value.isdecimal():
            return int(value)
        if wanted is bool and value.lower() in ("0", "1", "false", "true"):
            return value.lower() in ("1", "true")
    expected = {int: "a whole number", bool: "true or false"}.get(wanted, "a value")
    raise BadInputError(f"the target's -{name} takes {expected}, not '{value}'")


def known_options(kind: str, flags: Options, unhonoured: list[str]) -> Options:
    options: Options = {"kind": kind}
    for given, value in flags.items():
        name = RENAMED.get(given, given)
        if name in OPTIONS[kind]:
            options[name] = typed(given, value, OPTIONS[kind][name])
        else:
            unhonoured.append(f"-{given} is not an option of TVM's {kind} target.")
    for library in options.pop("libs", []):
        unhonoured.append(f"-libs={library} is not used: TVM's own kernels run instead.")
    return options


def complete_cpu(options: Options, platform: Target, machine: Machine) -> str:
    """Fills in what the user left to the platform, and returns the architecture."""
    triple = options.setdefault("mtriple", f"{platform.architecture}-linux-gnu")
    architecture = ARCHITECTURES.get(triple.split("-")[0])
    if architecture is None:
        raise CannotError(f"-mtriple={triple}: Headroom compiles for x86_64 and aarch64 only")
    is_platform = architecture == platform.architecture
    is_here = is_platform and platform.native
    if options.get("mcpu") == "native":
        if not is_here:
            raise BadInputError("-mcpu=native names this machine, which is not the target")
        del options["mcpu"]
    if "mcpu" not in options and is_here:
        # A virtual machine may hide what the core's name implies.
        options["mcpu"] = machine.cpu
        options["mattr"] = [
            ("+" if flag in machine.flags else "-") + feature
            for feature, flag in FEATURES[architecture].items()
        ] + options.get("mattr", [])
    elif "mcpu" not in options and is_platform and platform.cpu:
        options["mcpu"] = platform.cpu
    return architecture


def complete_gpu(options: Options, platform: Target) -> None:
    if options.get("arch", "native") == "native":
        if platform.compute_capability is None:
            raise BadInputError(
                "the GPU to compile for is unknown: name a platform, or add -arch=sm_NN to target"
            )
        options["arch"] = "sm_" + platform.compute_capability.replace(".", "")
    if not re.fullmatch(r"sm_\d{2,3}[af]?", options["arch"]):
        raise BadInputError(f"-arch={options['arch']} is not a GPU's architecture, such as sm_87")
    # TVM's schedules ask for these, which are the same on every GPU since Maxwell.
    options.setdefault("max_threads_per_block", 1024)
    options.setdefault("max_shared_memory_per_block", 49152)


def host_flags(text: str | None) -> Options:
    kind, flags = read_target("target_host", text)
    if kind in ARCHITECTURES:
        return {"mtriple": f"{ARCHITECTURES[kind]}-linux-gnu", **flags}
    if kind not in (None, "llvm"):
        raise CannotError(f"target_host '{kind}' is not supported: use llvm, x86_64 or aarch64")
    return flags


def translate(parameters: Mapping[str, Any], platform: Target, machine: Machine) -> Translation:
    """Later ones win: the platform's flags, `target_host`, `target`, `target_attrs`."""
    platform_kind = "cuda" if platform.device == "cuda" else "llvm"
    kind, flags = read_target("target", parameters["target"])
    kind = kind or platform_kind
    if kind not in OPTIONS:
        raise CannotError(f"target '{kind}' is not supported: Headroom compiles for llvm and cuda")
    flags |= read_flags("target_attrs", split_words("target_attrs", parameters["target_attrs"]))

    unhonoured: list[str] = []
    inherited = read_flags("compilation_flags", platform.flags)
    if kind == platform_kind:
        flags = inherited | flags
    else:
        unhonoured += [f"-{name} of the platform does not apply to {kind}." for name in inherited]

    on_host = host_flags(parameters["target_host"])
    if kind == "llvm":
        target = host = known_options(kind, on_host | flags, unhonoured)
    else:
        target = known_options(kind, flags, unhonoured)
        host = target["host"] = known_options("llvm", on_host, unhonoured)
        complete_gpu(target, platform)
    return Translation(target, complete_cpu(host, platform, machine), unhonoured)
