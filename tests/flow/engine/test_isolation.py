"""Models that share a stand-in GPU: in threads, in processes, and under a stand-in for MPS."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from support.cli import ROOT, finding, wait_until, write
from support.flows import (
    Running,
    descendants,
    flow,
    is_alive,
    lines,
    nodes_of,
    pattern,
    pictures,
    runner,
    three_models,
)
from support.stand_ins import stand_in_gpus, stand_in_model


@pytest.fixture
def on_gpu(headroom, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    source = (ROOT / "tests/support/stand_in_mps.py").read_text()
    write("bin/nvidia-cuda-mps-control", f"#!{sys.executable}\n{source}").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)

    def model(name, fault="none", **parameters):
        path = stand_in_model(tmp_path, monkeypatch, f"{fault} picture")
        return runner(
            name,
            ["in"],
            "ImageClassifier",
            {"model_path": str(path)},
            {"device": "cuda"} | parameters,
        )

    return model


def environment_of(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry)


def test_each_model_has_a_graph_and_its_priority(headroom, on_gpu):
    models = on_gpu("a", priority=2), on_gpu("b", "cannot-capture")
    record = headroom.record("flow", flow(pictures(5), *models, lines("a", "b")))
    a, b = (nodes_of(record)[name]["model"] for name in "ab")
    assert (a["device"], a["cuda_graph"], a["priority"]) == ("cuda:0", True, 2)
    assert (b["cuda_graph"], b["priority"]) == (False, 0)
    assert "b: it waits for the host" in finding(record, "graph-capture-failed")["evidence"]


def test_a_graph_that_ignores_its_input_is_not_used(headroom, on_gpu):
    record = headroom.record("flow", flow(pictures(2), on_gpu("a", "freezes-input"), lines("a")))
    assert not nodes_of(record)["a"]["model"]["cuda_graph"]


def test_a_crash_ends_threads_and_not_processes(headroom, on_gpu):
    file = flow(pictures(10, loop=True), on_gpu("a", "aborts"), on_gpu("b"), lines("a"), frames=100)
    errors = headroom("flow", file, code=3).stderr
    assert "tensor != null" in errors
    assert "isolation: processes" in errors
    nodes = nodes_of(headroom.record("flow", file, "--isolation", "processes"))
    assert (nodes["b"]["frames"], nodes["a"]["restarts"]) == (100, 2)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_mps_gives_each_its_share_and_is_always_stopped(headroom, on_gpu, how):
    file = flow(pattern(), on_gpu("a", gpu_share=30), on_gpu("b"), lines("a"), isolation="mps")
    running = Running(headroom, file, start_new_session=True)
    folder = running.says(r"can join its MPS with .*CUDA_MPS_PIPE_DIRECTORY=(\S+)")[1]
    running.gives()
    a, b = (environment_of(running.helper("--flow-worker", name)) for name in "ab")
    assert a["CUDA_MPS_PIPE_DIRECTORY"] == b["CUDA_MPS_PIPE_DIRECTORY"] == folder
    assert [x.get("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") for x in (a, b)] == ["30", None]
    helpers = descendants(running.process.pid)
    assert running.helper("-f") in helpers
    os.killpg(running.process.pid, how)
    if how == signal.SIGKILL:
        wait_until(lambda: not any(map(is_alive, helpers)))
    else:
        assert nodes_of(running.record())["a"]["model"]["gpu_share_percent"] == 30
    assert not any(map(is_alive, helpers))
    assert not Path(folder).exists()
    assert Path("mps.log").read_text() == "asked to quit\n"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("broken", "not supported on this device"), ("deserted", "only 0 of the 1")],
)
def test_a_run_that_is_not_under_mps_is_not_reported_as_one(
    headroom, on_gpu, monkeypatch, fault, cause
):
    monkeypatch.setenv("STAND_IN_MPS", fault)
    file = flow(pattern(), on_gpu("a"), lines("a"), isolation="mps")
    assert cause in headroom("flow", file, code=3).stderr


def test_someone_elses_daemon_is_left_alone(headroom, on_gpu):
    control = write("pipes/control", "")
    file = flow(pattern(), on_gpu("a"), lines("a"), isolation="mps", mps_folder="pipes")
    assert "another MPS daemon" in headroom.refusal("flow", file, code=3)
    assert control.exists()


def test_all_three_are_compared(headroom, on_gpu):
    file = flow(pattern(rate=100), on_gpu("a"), on_gpu("b"), lines("a"))
    shown = headroom("flow", file, "--compare-isolation", "--duration", 0.5, "--out", "out").stdout
    compared = json.loads(Path("out/result.json").read_text())["flow"]
    assert [trial["name"] for trial in compared["trials"]] == ["threads", "processes", "mps"]
    for trial in compared["trials"]:
        assert trial["failure"] is None
        # The stand-in takes a millisecond.
        assert all(m["alone_p50_ms"] >= 1 and m["together_p50_ms"] >= 1 for m in trial["models"])
        assert 0 < trial["frames_per_s"] < 1000
        assert trial["latency"]["mean_ms"] >= 1
    assert compared["recommendation_reason"] in " ".join(shown.split())
    assert not Path("out.jsonl").exists()


def test_on_a_cpu_mps_is_left_out(headroom):
    file = flow(pictures(3), *three_models(), lines("pose"))
    assert "no model is on one" in headroom.refusal("flow", file, "--isolation", "mps")
    trials = headroom.record("flow", file, "--compare-isolation", "--duration", 0.3)["flow"][
        "trials"
    ]
    assert [bool(trial["failure"]) for trial in trials] == [False, False, True]
