import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HEADROOM_BUILD", ROOT / "build"))
DEMO = ROOT / "examples/fashion-mnist"
# What a slow machine shows on the way: a bar, or a phase that has none.
PROGRESS = re.compile(r"^\[|: (load|first run)$")
# This says what a model with no preset turned out to be.
FOUND = re.compile(r", so (the preset is \w+|it is only timed)\.$")
QUICK = ("--iterations", 10, "--warm-up", 0)


def outside_data(name):
    """Other people's files, which are not part of the project."""
    path = Path(os.environ.get("HEADROOM_TEST_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        pytest.skip(f"{name} is not in HEADROOM_TEST_DATA")
    return path


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def in_environment(name, *arguments):
    """Runs the Python of a converter's environment, which Headroom has installed."""
    stamps = (ROOT / ".env/tools").glob(f"{name}-*/whole")
    folder = max(stamps, key=lambda stamp: stamp.stat().st_mtime).parent
    subprocess.run([folder / "bin/python", *arguments], check=True)


def finding_ids(record):
    return [finding["id"] for finding in record["findings"]]


def finding(record, wanted):
    return next(entry for entry in record["findings"] if entry["id"] == wanted)


def runs_per_batch(record):
    """How often each stage runs for a batch. It also holds that they add up to the pipeline."""
    pipeline, stages = record["pipeline"], record["stages"]
    inside = sum(stage["per_batch_ms"] for stage in stages if stage["name"] != "decode")
    assert inside == pytest.approx(pipeline["mean_ms"], rel=1e-9)
    return {stage["name"]: stage["count"] / pipeline["count"] for stage in stages}


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


class Headroom:
    def __init__(self, command=(BUILD / "bin/headroom",)):
        self.command = list(command)
        self.started = []

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.command, *map(str, arguments)]
        self.started.append(subprocess.Popen(command, text=True, **(pipes | options)))
        return self.started[-1]

    def __call__(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        output, errors = process.communicate(timeout=900)
        assert process.returncode == code, errors
        return subprocess.CompletedProcess(arguments, code, output, errors)

    def record(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def quick(self, target, *flags, code=0):
        return self.record("run", target, *QUICK, *flags, code=code)

    def refusal(self, *arguments, code=2, **options):
        """The one line that a failure prints, with no result beside it."""
        result = self(*arguments, code=code, **options)
        lines = [line for line in result.stderr.splitlines() if not PROGRESS.search(line)]
        lines = [line for line in lines if not FOUND.search(line)]
        assert not result.stdout
        assert len(lines) == 1, lines
        return lines[0]

    def kill_all(self):
        for process in self.started:
            process.kill()
            process.wait()


def worker_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(lambda: Path(f"/proc/{process.pid}/exe").resolve().name == "headroom")
    return int(wait_until(lambda: children.read_text().split())[0])


def wait_for_samples(process):
    """Waits until the worker has timed something, which the memory that it shares shows."""
    samples = Path(f"/proc/{worker_of(process)}/fd/4")

    def count():
        try:
            if "memfd" not in os.readlink(samples):
                return 0
            with samples.open("rb") as file:
                return int.from_bytes(file.read(8), "little")
        except OSError:
            return 0

    wait_until(lambda: count() >= 10)
