"""What Headroom asks of a converter, and what it answers.

A converter is a module with `convert(request: Request) -> Result`. Whatever it prints goes to the
step's log.
"""

import importlib
import json
import sys
import traceback
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from adapters.files_read import files_read

Array = npt.NDArray[Any]


class BadInputError(Exception):
    """The user's mistake: exit code 2."""


class CannotError(Exception):
    """Something that this tool or machine cannot do: exit code 3."""


@dataclass(frozen=True)
class Input:
    """One of the model's inputs, in the graph's order."""

    name: str
    type: str  # As NumPy names it.
    shape: list[int]  # What will be fed, with no axis left open.
    dynamic_axes: list[int]  # Those that the original leaves open.
    is_resident: bool = False  # It stays on the device from run to run.


@dataclass(frozen=True)
class Target:
    device: str  # "cpu" or "cuda"
    architecture: str  # "x86_64" or "aarch64"
    native: bool  # Whether it is the machine that compiles.
    compute_capability: str | None = None  # As in "8.7".
    memory_mb: float | None = None
    flags: list[str] = field(
        default_factory=list
    )  # The platform's, as TVM's target strings have them.
    cpu: str | None = None  # LLVM's name of a known board's core.


@dataclass(frozen=True)
class Request:
    input: str
    input_format: str
    output: str  # In an empty folder, all of which is kept.
    simulation: str  # For a graph that computes the same, if no CPU can run the output.
    scratch: str  # A folder that is thrown away.
    parameters: dict[str, Any]
    inputs: list[Input]
    target: Target
    # Each batch is a .npy file for each input. Empty unless the step quantizes or halves.
    calibration: list[list[str]] = field(default_factory=list)

    def samples(self) -> Iterator[list[Array]]:
        for files in self.calibration:
            yield [np.load(file) for file in files]


@dataclass
class LayerError:
    """The noise that lower precision adds in one layer, by itself."""

    name: str
    type: str
    snr_db: float
    # The same noise as it arrives at the model's outputs, if it was followed there.
    output_snr_db: float | None = None


@dataclass
class Result:
    precision: str | None = None  # If the step sets it: "float16", "int8", "float8" or "nvfp4".
    target: str | None = None  # What it was compiled for, in the tool's own words.
    notes: list[str] = field(default_factory=list)
    # One sentence for each parameter or flag that had no effect, starting with its name.
    unhonoured: list[str] = field(default_factory=list)
    worst_layers: list[LayerError] = field(default_factory=list)


def describe_failure(error: Exception) -> dict[str, Any]:
    traceback.print_exception(error)
    if isinstance(error, BadInputError | CannotError):
        return {"exit_code": 2 if isinstance(error, BadInputError) else 3, "error": str(error)}
    return {"exit_code": 3, "error": f"{type(error).__name__}: {error}"}


def run_conversion(module: str, request_file: Path) -> None:
    """Writes the result, or the failure, beside the request."""
    fields = json.loads(request_file.read_bytes())
    fields["inputs"] = [Input(**entry) for entry in fields["inputs"]]
    fields["target"] = Target(**fields["target"])
    try:
        answer = asdict(importlib.import_module(f"adapters.{module}").convert(Request(**fields)))
        answer["files_read"] = files_read()
    except Exception as error:
        answer = describe_failure(error)
    request_file.with_name("result.json").write_text(json.dumps(answer, allow_nan=False))
    sys.exit(answer.get("exit_code", 0))
