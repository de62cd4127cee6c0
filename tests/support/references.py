"""The makers' own pipelines and metrics, in an environment of their own."""

import os
import subprocess

import pytest
from support.cli import ROOT


def reference_python():
    python = ROOT / ".env/references/bin/python"
    if not python.exists():
        pytest.skip("the references are not installed; ./dev test --all")
    return python


def run_reference(script, *arguments):
    """Runs a script with them on the CPU, and returns what it prints."""
    command = [reference_python(), script, *map(str, arguments)]
    return subprocess.check_output(
        command, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    )


def device_flags(runtime):
    """`runtime` is for the CPU. A GPU computes in FP32 with no TF32."""
    device, flags = os.environ.get("HEADROOM_TEST_DEVICE", "cpu"), []
    if device != "cpu":
        # TensorRT-RTX always computes in TF32, which seeded weights magnify to many pixels.
        runtime = os.environ.get("HEADROOM_TEST_RUNTIME", "ONNXRuntime")
        flags = ["--device", device, "--set=runtime.tf32=false"]
    return flags + ([f"--set=runtime.type={runtime}"] if runtime else [])


def assert_on_test_device(record, postprocessing):
    if os.environ.get("HEADROOM_TEST_DEVICE", "cpu") == "cpu":
        return
    runtime, pipeline = record["runtime"], record["pipeline"]
    assert runtime["device"].startswith("cuda")
    assert runtime["precision"] == "float32" and not runtime["tf32"]
    assert not any("on the CPU" in graph for graph in record["model"]["graphs"].values())
    assert (pipeline["preprocessing"], pipeline["postprocessing"]) == ("gpu", postprocessing)
