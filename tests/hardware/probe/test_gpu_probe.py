import re
import shutil
import subprocess

import pytest
from support.cli import BUILD

pytestmark = pytest.mark.gpu


def test_a_users_shape_names_the_kernel_that_ran(headroom):
    record = headroom.record("probe", "--gemm", "1x4096x4096", "--gemm", "77x33x129")
    results = record["probe"]["user_gemms"]
    assert {(tuple(each["shape"]), each["name"]) for each in results} >= {
        ((1, 4096, 4096), "fp16"),
        ((77, 33, 129), "fp32"),
    }
    assert all(re.match(r"[\w:]{6}", each["kernels"][0]) for each in results)
    assert not any(each["wrong_result"] for each in record["probe"]["skipped"])


def test_a_context_is_really_created_even_after_a_library_ran(headroom):
    calls = headroom.record("probe", "api", "--gemm", "64x64x64")["probe"]["calls"]
    p50_us = {call["name"]: call["p50_us"] for call in calls}
    assert p50_us["context creation"] > 10 * p50_us["cudaMalloc"]


def test_a_sustained_load_has_a_timeline(headroom):
    record = headroom.record("probe", "sustained", "--duration", 3)
    assert record["probe"]["sustained"]["at_s"][-1] >= 3
    assert any(sample["gpu_load_percent"] for sample in record["runs"][0]["timeline"])


def test_doctor_knows_the_driver(headroom):
    record = headroom.record("doctor")
    assert record["device_state"]["driver_cuda"] == record["context"]["gpu"]["cuda_version"]
    assert record["device_state"]["temperature_c"] > 0


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="there is no compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_compute_sanitizer_finds_nothing_in_our_kernels(tool):
    command = [
        "compute-sanitizer",
        "--tool",
        tool,
        "--error-exitcode",
        "9",
        BUILD / "bin/run_kernels",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count('"tops"') >= 3
    assert '"wrong"' not in result.stdout
    assert "SUMMARY: 0 " in result.stdout
