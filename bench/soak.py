"""A million frames through a flow whose camera is cut, whose workers die and whose disk fills.

A fast pattern and a stand-in camera share a toy detector, in a process of its own. A tracker, a
Python node and a rotating recording follow it. The disk is a small one in a mount namespace.
"""

import argparse
import contextlib
import http.client
import itertools
import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pytest
from common import HEADROOM, ROOT, Scoreboard, hide_gpus

sys.path.append(str(ROOT / "tests"))
from support import flows
from support.cameras import Camera
from support.cli import Headroom

ON_A_SMALL_DISK = ("unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m - disk && exec "$@"')
Action = Callable[[], object]


class Soak:
    def __init__(self, headroom: Any, camera: Any, rate: int) -> None:
        file = flows.flow(
            flows.pattern(rate=rate),
            flows.node("Camera", "camera", device=camera.device),
            flows.spotter("in", "camera"),
            flows.node("Tracker", "tracks", "spotter"),
            flows.python("return frame.objects", "tracks"),
            flows.lines("own", path="disk/out.jsonl", disk_budget=4),
            isolation="processes",
            monitor=0,
        )
        self.running = flows.Running(headroom, file)
        self.port = int(self.running.says(r":(\d+)/healthz")[1])
        self.filler = Path(f"/proc/{self.running.process.pid}/cwd/disk/filler")
        self.faults: dict[str, tuple[str, Action, Action]] = {
            "A cut camera": ("camera: ", camera.unplug, camera.plug),
            "A killed model": (
                "spotter: ",
                lambda: self.kill("--flow-worker", "spotter"),
                lambda: None,
            ),
            "A killed Python node": ("own: ", lambda: self.kill("process"), lambda: None),
            "A full disk": ("lines: ", self.fill_disk, self.filler.unlink),
        }

    def get(self, path: str) -> str:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read().decode()

    def metric(self, name: str) -> float:
        lines = self.get("/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"headroom_{name}"))

    def seconds_until(self, start_of_health: str) -> float:
        start = time.monotonic()
        self.running.until(lambda: f"\n{start_of_health}" in "\n" + self.get("/healthz"))
        return time.monotonic() - start

    def kill(self, *arguments: str) -> None:
        os.kill(self.running.helper(*arguments), signal.SIGKILL)

    def fill_disk(self) -> None:
        """It also takes the room that a deleted file leaves, until the recording has failed."""
        with self.filler.open("wb", buffering=0) as file:
            start = time.monotonic()
            while time.monotonic() - start < 2 and "lines: " not in self.get("/healthz"):
                with contextlib.suppress(OSError):
                    file.write(bytes(2**24))


def measure(soak: Soak, frames: int, board: Scoreboard) -> None:
    reported, recovered, megabytes = defaultdict(list), defaultdict(list), []
    soak.seconds_until("ok")
    for name, (sign, cause, mend) in itertools.cycle(soak.faults.items()):
        time.sleep(5)
        megabytes.append(soak.metric("resident_memory_bytes") / 1e6)
        if soak.metric('node_frames_total{node="spotter"') >= frames:
            break
        start = time.monotonic()
        cause()
        soak.seconds_until(sign)
        reported[name].append(time.monotonic() - start)
        mend()
        recovered[name].append(soak.seconds_until("ok"))
    nodes = flows.nodes_of(soak.running.stop())

    for name, seconds in reported.items():
        board.at_most(f"{name}, the longest of {len(seconds)} to be reported, s", max(seconds), 2)
        board.show(f"{name}, the longest until it is healthy again, s", max(recovered[name]))
    for name, node in nodes.items():
        board.show(f"Frames that {name} did", node["frames"], f"and {node['dropped']} dropped")
    uncounted = [
        sum(nodes[name]["frames"] for name in node["inputs"]) - node["frames"] - node["dropped"]
        for node in nodes.values()
        if node["inputs"]
    ]
    board.at_most("Frames that count as neither done nor dropped", sum(map(abs, uncounted)), 0)
    quarter = max(len(megabytes) // 4, 1)
    early, late = median(megabytes[:quarter]), median(megabytes[-quarter:])
    board.show("Memory in the first quarter, MB", early, f"and {late:.1f} in the last")
    board.at_most("The last quarter's memory over the first's", late / early, 1.02)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10**6, help="that the detector must do")
    parser.add_argument("--rate", type=int, default=2500, help="the pattern's, in frames/s")
    options = parser.parse_args()
    hide_gpus()
    board, headroom = Scoreboard(), Headroom([*ON_A_SMALL_DISK, "-", HEADROOM])
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        Path("disk").mkdir()
        try:
            measure(Soak(headroom, Camera(patch), options.rate), options.frames, board)
        finally:
            headroom.kill_all()
    return int(not board.all_met)


if __name__ == "__main__":
    sys.exit(main())
