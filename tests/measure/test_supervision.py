import json
import os
import resource
import signal
from pathlib import Path

import pytest
from support.cli import QUICK, wait_for_samples, wait_until, worker_of
from support.models import write_model
from support.stand_ins import stand_in_model

LONG = ("--duration", 600, "--warm-up", 0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("aborts", "crashed (Aborted) during steady state; its last output: "),
        ("fails", "the device fell off the bus"),
        ("hangs", "timeout of 3 s, during steady state"),
    ],
)
def test_a_failing_runtime_keeps_what_was_measured(headroom, tmp_path, monkeypatch, fault, message):
    model = stand_in_model(tmp_path, monkeypatch, fault)
    result = headroom("run", model, *LONG, "--timeout", 3, "--json", "--out", "out", code=3)
    record = json.loads(result.stdout)
    assert message in result.stderr.splitlines()[-1]
    assert record["partial"]
    assert message in record["error"]
    assert record["timing"]["count"] == 47  # The 50th run fails, and two came before the timing.
    assert "Partial result" in Path("out/report.html").read_text()


def test_a_crash_before_anything_is_one_line_with_its_last_output(headroom, tmp_path, monkeypatch):
    line = headroom.refusal("run", stand_in_model(tmp_path, monkeypatch, "aborts-on-load"), code=3)
    assert "during load" in line
    assert "tensor != null" in line
    assert not Path("headroom-results").exists()


@pytest.mark.parametrize(
    ("victim", "number", "code", "message"),
    [
        ("group", signal.SIGINT, 130, "interrupted"),
        ("parent", signal.SIGTERM, 143, "interrupted"),
        ("worker", signal.SIGKILL, 3, "killed"),
    ],
)
def test_signals_keep_what_was_measured(headroom, model, victim, number, code, message):
    process = headroom.start("run", model, *LONG, "--out", "out", process_group=0)
    wait_for_samples(process)
    worker = worker_of(process)
    os.kill({"group": -process.pid, "parent": process.pid, "worker": worker}[victim], number)
    assert message in process.communicate()[1]
    assert process.returncode == code
    record = json.loads(Path("out/result.json").read_text())
    assert record["partial"]
    assert record["timing"]["p50_ms"] > 0
    assert not Path(f"/proc/{worker}").exists()


def test_the_worker_does_not_outlive_its_supervisor(headroom, model):
    process = headroom.start("run", model, *LONG)
    wait_for_samples(process)
    executable = Path(f"/proc/{worker_of(process)}/exe")
    assert executable.exists()
    process.kill()
    wait_until(lambda: not executable.exists())


@pytest.mark.unsanitized
def test_running_out_of_memory_is_exit_3(headroom):
    model = write_model("m.onnx", "(float[N,4] x) => (float[N,4] y) { y = Relu(x) }")

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    line = headroom.refusal("run", model, "--shape", "1000000000x4", code=3, preexec_fn=limit)
    assert "out of memory" in line


def test_a_second_run_waits_and_says_for_whom(headroom, model):
    first = headroom.start("run", model, *LONG, "--json")
    wait_for_samples(first)
    second = headroom.start("run", model, *QUICK, "--json")
    line = second.stderr.readline()
    assert "Waiting for the CPU" in line
    assert f"process {first.pid}" in line
    assert second.poll() is None
    first.kill()
    assert json.loads(second.communicate()[0])["timing"]["count"] == 10
