"""What a supervisor sees of a flow, and recordings that outlast their disk."""

import http.client
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from support.cli import finding_ids
from support.flows import Running, depth, flow, lines, nodes_of, pattern, python


class Monitored(Running):
    def __init__(self, headroom, *nodes, **settings):
        super().__init__(headroom, flow(*nodes, monitor=0, **settings))
        self.port = int(self.says(r"serving http://.*:(\d+)/healthz")[1])
        self.is_healthy()

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def is_healthy(self):
        self.until(lambda: self.get("/healthz")[0] == 200)

    def reports(self, fault):
        self.until(lambda: (answer := self.get("/healthz"))[0] == 503 and fault in answer[1])

    def metrics(self):
        rows = [line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines()]
        return {name: float(value) for name, value in rows if not name.startswith("#")}


def test_metrics_count_the_frames_and_the_monitor_shows_no_pictures(headroom):
    running = Monitored(headroom, pattern(), depth("in", name='a"b'), lines('a"b'))
    labels = r'{node="a\"b",role="model"'
    running.until(lambda: running.metrics().get(f"headroom_node_frames_total{labels}}}", 0) >= 5)
    metrics = running.metrics()
    buckets = [count for name, count in metrics.items() if f"_bucket{labels}" in name]
    assert buckets == sorted(buckets)
    assert buckets[-1] == metrics[f"headroom_node_latency_seconds_count{labels}}}"] >= 5
    assert [running.get(path)[0] for path in ("/", "/panel?index=0", "/status")] == [404] * 3
    assert nodes_of(running.stop())['a"b']["frames"] >= buckets[-1]


def test_a_dead_worker_is_reported_and_comes_back(headroom):
    running = Monitored(headroom, pattern(), depth("in"), lines("depth"), isolation="processes")
    running.gives()
    os.kill(running.helper("--flow-worker", "depth"), signal.SIGKILL)
    running.reports("depth: ")
    running.is_healthy()
    nodes = nodes_of(running.stop())
    assert nodes["depth"]["frames"] + nodes["depth"]["dropped"] == nodes["in"]["frames"]


def test_the_watchdog_goes_unfed_while_a_node_hangs(headroom, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("notify")
        systemd.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", "notify")
        own = python("while os.path.exists('hang'): time.sleep(0.01)", "in", timeout=600)
        running = Monitored(headroom, pattern(), own, lines("own"))

        def hears(text):
            return running.until(lambda: text in (state := systemd.recv(1000)) and state)

        hears(b"READY=1")
        hears(b"WATCHDOG=1")
        running.gives()
        Path("hang").touch()
        running.reports("own: it has not finished a frame")
        for _ in range(2):
            assert b"WATCHDOG" not in hears(b"it has not finished a frame")
        Path("hang").unlink()
        running.is_healthy()
        hears(b"WATCHDOG=1")


def test_recordings_rotate_within_their_budget(headroom):
    Path("out-notes.jsonl").write_text("mine")
    sink = lines("depth", depth_values=True, disk_budget=1)
    file = flow(pattern(count=100, realtime=False), depth("in"), sink)
    for _ in range(2):
        record = headroom.record("flow", file)
        files = sorted(Path().glob("out-0*.jsonl"))
        assert 0.5e6 < sum(one.stat().st_size for one in files) <= 1e6
        frames = [json.loads(line)["frame"] for one in files for line in one.open()]
        assert frames == list(range(100 - len(frames), 100))
        assert [Path(one).name for one in nodes_of(record)["lines"]["files"]] == list(
            map(str, files)
        )
    assert Path("out-notes.jsonl").read_text() == "mine"


@pytest.mark.parametrize("recovers", [True, False])
def test_a_full_disk_costs_a_live_flow_only_its_recording(headroom, recovers):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("no mount namespace can be made here")
    Path("small").mkdir()
    script = 'mount -t tmpfs -o size=1m none small && exec "$@"'
    headroom.command = ["unshare", "-rm", "sh", "-c", script, "-", *headroom.command]
    running = Monitored(headroom, pattern(), depth("in"), lines("depth", path="small/out.jsonl"))
    disk = Path(f"/proc/{running.process.pid}/cwd/small")
    running.until(lambda: (disk / "out.jsonl").exists() and (disk / "out.jsonl").stat().st_size)
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2**20))
    running.reports("No space left")
    with (disk / "out.jsonl").open() as written:
        if recovers:
            (disk / "filler").unlink()
            running.is_healthy()
        record = running.stop(code=0 if recovers else 1)
        assert len([json.loads(line) for line in written]) == nodes_of(record)["lines"]["frames"]
    sink, model = nodes_of(record)["lines"], nodes_of(record)["depth"]
    assert sink["frames"] + sink["dropped"] == model["frames"] > sink["frames"]
    assert ("sink-failed" in finding_ids(record)) != recovers
