"""Runs gpu_decoding_test.cpp, which compares the kernels with the CPU's code."""

import subprocess

import pytest
from support.cli import BUILD
from support.stand_ins import stand_in_tensorrt


def check_kernels(names="*"):
    command = [BUILD / "bin/unit_tests", f"--gtest_filter=Types/OnGpu.{names}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "OK ] Types/OnGpu." in result.stdout
    assert "SKIPPED" not in result.stdout


def test_with_one_thread_in_a_block(headroom, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    check_kernels()


def test_a_gpu_that_shares_memory_is_sent_no_copy(headroom, tmp_path, monkeypatch):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    monkeypatch.setenv("STAND_IN_INTEGRATED", "1")
    check_kernels("*Integrated*")


@pytest.mark.gpu
def test_on_a_gpu(headroom):
    check_kernels()
