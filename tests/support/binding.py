"""Runs tests/runtime/binding_test.cpp on a model of y = x + x."""

import os
import subprocess

from support.cli import BUILD


def check_binding(model, device, copies=False):
    env = os.environ | {"BINDING_MODEL": os.path.abspath(model), "BINDING_DEVICE": device}
    if copies:
        env["BINDING_COPIES"] = "1"
    command = [BUILD / "bin/unit_tests", "--gtest_filter=Binding.*"]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "OK ] Binding." in result.stdout
    if device != "cpu" and not copies:
        assert "SKIPPED" not in result.stdout, "a CUDA graph was not captured"
