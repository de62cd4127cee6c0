"""Run, optimize and measure AI models on edge devices. docs/guides/python.md is the manual."""

from pathlib import Path

from headroom import _native
from headroom._benchmark import benchmark
from headroom._commands import explain, optimize, run
from headroom._errors import Error, InputError, MachineError, ResultError
from headroom._model import Model, Outputs, TensorInfo
from headroom._record import Finding, Record
from headroom._values import Audio, Object, Result, Span, load_audio, load_image

DEMO = Path(__file__).parent / "demo"
"""A folder with a small classifier of clothes: its model.onnx, scenario.yml and images."""

__version__ = _native.describe_installation()[0]
__all__ = [
    "DEMO",
    "Audio",
    "Error",
    "Finding",
    "InputError",
    "MachineError",
    "Model",
    "Object",
    "Outputs",
    "Record",
    "Result",
    "ResultError",
    "Span",
    "TensorInfo",
    "benchmark",
    "explain",
    "load_audio",
    "load_image",
    "optimize",
    "run",
]
