"""Signals, deaths, clocks and long runs."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support.cli import BUILD, finding, wait_until, write
from support.flows import (
    Running,
    depth,
    descendants,
    finder,
    flow,
    is_alive,
    level_of,
    lines,
    log_of,
    node,
    nodes_of,
    pattern,
    pictures,
    read_lines,
)
from support.videos import ffmpegs_frames, needs_ffmpeg


@needs_ffmpeg
@pytest.mark.parametrize("isolation", ["threads", "processes"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_files_and_leaves_nothing(headroom, isolation, how):
    video = node("VideoWriter", "video", "depth", path="out.mp4")
    file = flow(pattern(), depth("in"), lines("depth"), video, isolation=isolation)
    running = Running(headroom, file, "--out", "result", start_new_session=True)
    running.gives(5)
    helpers = descendants(running.process.pid)
    # As a terminal or a service manager does.
    os.killpg(running.process.pid, how)
    record = running.record()
    assert record["flow"]["stop_reason"] == "interrupted"
    assert Path("result/result.json").exists()
    assert len(read_lines()) == nodes_of(record)["lines"]["frames"]
    assert len(ffmpegs_frames("out.mp4")) >= nodes_of(record)["video"]["frames"] >= 5
    assert len(helpers) == (1 if isolation == "threads" else 2)
    assert not any(map(is_alive, helpers))


def test_a_run_that_is_cut_short_says_so(headroom):
    running = Running(headroom, flow(pattern(), lines("in"), duration=600))
    running.gives()
    assert nodes_of(running.stop(code=130))["in"]["frames"] >= 3


@pytest.mark.parametrize("victim", ["command", "engine"])
def test_after_sigkill_the_rest_end_by_themselves(headroom, victim):
    file = flow(pattern(), depth("in"), finder("in"), lines("depth"), isolation="processes")
    running = Running(headroom, file)
    running.gives()
    helpers = descendants(running.process.pid)
    assert len(helpers) == 3
    # Frames are shared in memory that has no name, so that nothing can be left of it.
    files = [os.readlink(file) for pid in helpers for file in Path(f"/proc/{pid}/fd").iterdir()]
    assert any("memfd:" in file for file in files)
    assert not any(file.startswith("/dev/shm") for file in files)
    pid = running.process.pid if victim == "command" else running.helper("--flow-engine")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, helpers)))
    if victim == "engine":
        assert running.process.wait(60) == 3
        assert "the process that runs the flow was killed" in running.errors.read_text()


def test_a_killed_worker_loses_only_its_own_frames(headroom):
    models = depth("in"), depth("in", name="other")
    source = pictures(25, loop=True)
    running = Running(
        headroom, flow(source, *models, lines("depth", "other"), isolation="processes")
    )
    running.gives(20, "depth")
    worker = running.helper("--flow-worker", "depth")
    # Stopped first, so that it dies with a frame in hand.
    os.kill(worker, signal.SIGSTOP)
    wait_until(lambda: "T" in Path(f"/proc/{worker}/stat").read_text().split()[2])
    os.kill(worker, signal.SIGKILL)
    running.says("depth: is back")
    running.gives(20, "depth")
    record = running.stop(code=130)

    nodes, count = nodes_of(record), nodes_of(record)["in"]["frames"]
    assert [entry["frame"] for entry in read_lines("other")] == list(range(count))
    assert (nodes["other"]["dropped"], nodes["other"]["restarts"]) == (0, 0)
    assert nodes["depth"]["dropped"] == count - len(read_lines("depth")) <= 3
    assert all(x["depth"]["min"] == level_of(x["frame"] % 25) for x in read_lines("depth"))
    assert finding(record, "node-restarted")["evidence"] == "depth: 1 time(s)."
    assert "its worker was killed" in log_of(record)


def test_the_others_go_on_while_a_worker_is_away(headroom):
    models = depth("in"), finder("in")
    file = flow(pattern(rate=100), *models, lines("depth", "finder"), isolation="processes")
    running = Running(headroom, file)
    running.gives(3, "depth")
    worker = running.helper("--flow-worker", "depth")
    os.kill(worker, signal.SIGSTOP)
    running.gives(30, "finder")
    os.kill(worker, signal.SIGKILL)
    running.says("depth: is back")
    running.gives(3, "depth")
    nodes = nodes_of(running.stop())
    assert nodes["depth"]["dropped"] == nodes["in"]["frames"] - len(read_lines("depth")) >= 25


def test_a_worker_that_cannot_come_back_ends_the_flow(headroom):
    running = Running(headroom, flow(pattern(), depth("in"), lines("depth"), isolation="processes"))
    running.gives()
    write("depth.onnx", "no model")
    os.kill(running.helper("--flow-worker", "depth"), signal.SIGKILL)
    assert nodes_of(running.record(code=3))["depth"]["frames"] >= 3
    assert "5 times in a row" in running.errors.read_text()


def test_a_full_disk_ends_the_flow_with_its_record(headroom):
    result = headroom("flow", flow(pattern(), lines("in", path="/dev/full")), "--json", code=3)
    assert "No space left" in result.stderr
    assert '"stop_reason": "failure"' in result.stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_step_in_the_wall_clock_corrupts_no_latency(headroom, monkeypatch, step_s):
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "lib/libstand_in_clock.so"))
    monkeypatch.setenv("STAND_IN_CLOCK", str(Path("step").resolve()))
    running = Running(headroom, flow(pattern(rate=100), depth("in"), lines("depth")))
    running.gives()
    Path("step").symlink_to(str(step_s))
    running.gives(10)
    record = running.stop()
    steps = np.diff([entry["captured_at_ns"] for entry in read_lines()]) / 1e9
    assert steps[np.abs(steps).argmax()] == pytest.approx(step_s, abs=60)
    assert all(0 < entry["latency_ms"] < 60_000 for entry in read_lines())
    assert 0 < record["timing"]["min_ms"] < record["timing"]["max_ms"] < 60_000
    assert 0 < record["flow"]["duration_s"] < 120


@pytest.mark.long
@pytest.mark.parametrize("isolation", ["threads", "processes"])
def test_a_million_frames_leave_memory_flat(headroom, isolation):
    source = pattern(width=8, height=8, realtime=False)
    file = flow(source, depth("in"), lines("depth", path="/dev/null"), isolation=isolation)
    record = headroom.record("flow", file, "--frames", 1_000_000)
    assert nodes_of(record)["lines"]["frames"] == 1_000_000
    [run] = record["runs"]
    sizes = [sample["rss_mb"] for sample in run["timeline"] if sample["rss_mb"]]
    # Less than two bytes for each frame, once the bounded log of latencies is full.
    assert max(sizes[len(sizes) // 2 :]) - max(sizes[: len(sizes) // 4]) < 1.5
