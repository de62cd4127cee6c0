"""What the benchmarks of the Thor study's models share: the work, its frames and its baselines.

Such a benchmark has two phases. `prepare` exports, converts and builds everything side by side, and
skips what its folder has. `time` then measures one thing at a time.
"""

import argparse
import fcntl
import json
import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import HEADROOM, ROOT, Scoreboard
from PIL import Image

WIDTH, HEIGHT = 1280, 720
PHOTOS = sorted((ROOT / "examples/photos").glob("*.jpg"))
COPIES = 25
PEOPLE = [[40 + 245 * index, 90 + 20 * index, 200, 480] for index in range(5)]
POINT = [WIDTH // 2, HEIGHT // 2]
TURN_SECONDS = 20
CAMERAS, CROPS = 8, 5
Command = Sequence[object]


@dataclass(frozen=True)
class Case:
    architecture: str
    # Of the main graph, for a frame.
    shape: tuple[int, int, int, int]
    # With it, a detector's random weights find some tens of objects, and not hundreds.
    score_threshold: float | None = None
    # The preset that this case runs at another size than its own.
    resized: str | None = None


CASES = {
    "DINOv2DepthBase": Case("depth:dinov2-base", (1, 3, 728, 1288)),
    "DINOv2Depth518": Case("depth:dinov2-base", (1, 3, 518, 518), resized="DINOv2DepthBase"),
    "YOLACTResNet50": Case("yolact:resnet50", (1, 3, 550, 550), 0.5),
    "YOLO11": Case("ultralytics:yolo11n", (1, 3, 640, 640), 0.4),
    "YOLO11Seg": Case("ultralytics:yolo11n-seg", (1, 3, 640, 640), 0.25),
    "RTMPoseMedium": Case("mmpose:rtmpose-m", (len(PEOPLE), 3, 256, 192)),
    "SAMBase": Case("sam:base", (1, 3, 1024, 1024)),
    "SAM2Tiny": Case("sam2:tiny", (1, 3, 1024, 1024)),
    "DINOv2DepthSmall": Case("depth:dinov2-small", (1, 3, 518, 518)),
    "YOLO11Batch": Case("ultralytics:yolo11s", (CAMERAS, 3, 640, 640)),
    "YOLOClassifierBatch": Case("ultralytics:yolo11n-cls", (CAMERAS * CROPS, 3, 224, 224)),
}


@contextmanager
def draft_of(folder: Path) -> Iterator[Path | None]:
    """Gives a folder to fill in its place, unless it exists or another process has just made it."""
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.exists():
            yield None
        else:
            (draft := folder.with_suffix(".draft")).mkdir(exist_ok=True)
            yield draft
            draft.rename(folder)


def write_frames(folder: Path) -> None:
    """Each photo many times, and a COCO file with five people in each frame."""
    images: list[Any] = []
    people: list[Any] = []
    for number, photo in enumerate(PHOTOS * COPIES):
        file = folder / f"{number:03}.jpg"
        if number < len(PHOTOS):
            Image.open(photo).convert("RGB").resize((WIDTH, HEIGHT)).save(file, quality=95)
        else:
            shutil.copy(folder / f"{number % len(PHOTOS):03}.jpg", file)
        images.append({"id": number, "file_name": file.name, "width": WIDTH, "height": HEIGHT})
        for x, y, w, h in PEOPLE:
            person = {"image_id": number, "category_id": 1, "bbox": [x, y, w, h], "area": w * h}
            marks = {"keypoints": [x + w / 2, y + h / 2, 2] * 17, "num_keypoints": 17}
            people.append({"id": len(people) + 1, "iscrowd": 0, **person, **marks})
    content = {"images": images, "annotations": people, "categories": [{"id": 1, "name": "person"}]}
    (folder / "people.json").write_text(json.dumps(content))


def ms(value: float | None) -> str:
    """A Record has no percentile of too few samples."""
    return "unknown" if value is None else f"{value:.3f}"


def next_line(process: Any, deadline: float) -> str:
    """It is empty if the process has ended, or is ended for being late."""
    if not select.select([process.stdout], [], [], max(deadline - time.monotonic(), 0))[0]:
        process.terminate()
        return ""
    return str(process.stdout.readline())


class Study(Scoreboard):
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        super().__init__()
        self.options, self.folder = options, folder
        self.frames = folder / "frames"
        self.weights = "--stand-in" if options.stand_in else "--random-weights"
        for name in ("logs", "records", "baselines", "engines"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        with draft_of(self.frames) as draft:
            if draft:
                write_frames(draft)
        os.environ["HEADROOM_CACHE_DIR"] = str(folder / "cache")

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A failure is a miss, and stops nothing else."""
        try:
            yield
        except Exception as error:
            self.all_met = False
            print(f"{name}: FAILED: {type(error).__name__}: {error}", flush=True)

    def _log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.txt"

    def _failure(self, name: str) -> RuntimeError:
        return RuntimeError(self._log(name).read_text()[-400:].strip())

    def _start(self, name: str, command: Command, **variables: str) -> "subprocess.Popen[str]":
        with self._log(name).open("w") as log:
            return subprocess.Popen(
                ["timeout", "--foreground", str(self.options.timeout), *map(str, command)],
                env=os.environ | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def _baseline_command(self, name: str) -> Command:
        script = Path(__file__).with_name("baselines.py")
        return [sys.executable, script, self.folder, self.weights, *name.split("-")]

    def prepare(self, runs: Mapping[str, Command], presets: Sequence[str]) -> None:
        """Fills Headroom's cache with these runs, and builds those presets' bare engines."""
        jobs = {name: [HEADROOM, *run, self.weights, "--json"] for name, run in runs.items()}
        for preset in presets:
            if not (self.folder / "engines" / preset).exists():
                jobs[f"build-{preset}"] = [*self._baseline_command(f"build-{preset}")]

        def work(name: str) -> None:
            start = time.monotonic()
            # With locks of their own, Headroom's runs do not wait for the device. Their
            # checks run PyTorch on every core, where threads that spin would starve each other.
            with self.attempt(name), tempfile.TemporaryDirectory() as locks:
                process = self._start(
                    name, jobs[name], HEADROOM_LOCK_DIR=locks, OMP_WAIT_POLICY="passive"
                )
                process.communicate()
                if process.returncode:
                    raise self._failure(name)
                print(f"{name}: prepared in {time.monotonic() - start:.0f} s", flush=True)

        with ThreadPoolExecutor(self.options.jobs or len(jobs)) as pool:
            list(pool.map(work, jobs))

    def record(self, name: str, *arguments: object) -> Any:
        process = self._start(name, [HEADROOM, *arguments, self.weights, "--json"])
        if not (output := process.communicate()[0]):
            raise self._failure(name)
        (self.folder / "records" / f"{name}.json").write_text(output)
        record = json.loads(output)
        if findings := [one["id"] for one in record["findings"] if one["severity"] != "info"]:
            print(f"  {name} has the findings {', '.join(findings)}")
        if process.returncode:
            self.all_met = False
            print(f"  {name} is INVALID: {self._failure(name)}")
        return record

    def time_baselines(self, turns: Sequence[Sequence[str]]) -> None:
        """All load side by side. Those of one turn then run together, while the rest is idle."""
        if self.options.keep_baselines:
            return
        with ExitStack() as stack:
            started: dict[str, Any] = {}
            for name in (name for turn in turns for name in turn):
                (self.folder / "baselines" / name).unlink(missing_ok=True)
                started[name] = stack.enter_context(self._start(name, self._baseline_command(name)))
            # One that hangs must leave the others time before they are stopped too.
            deadline = time.monotonic() + self.options.timeout / 2
            ready = {name for name in started if next_line(started[name], deadline)}
            for turn in filter(ready.issuperset, turns):
                with self.attempt(turn[0]):
                    for name in turn:
                        os.write(started[name].stdin.fileno(), b"\n")
                    for name in turn:
                        if figures := next_line(started[name], time.monotonic() + TURN_SECONDS):
                            (self.folder / "baselines" / name).write_text(figures)
            # They all end together, since a process that frees its memory slows the others.
            for process in started.values():
                process.stdin.close()

    def baseline(self, name: str) -> Any:
        file = self.folder / "baselines" / name
        if not file.exists():
            raise self._failure(name)
        return json.loads(file.read_text())


def run(parser: argparse.ArgumentParser, **phases: Callable[[Study], None]) -> int:
    parser.add_argument("--folder", type=Path, help="keep everything here, for the next time")
    parser.add_argument("--phase", choices=phases, help="only this one")
    parser.add_argument("--keep-baselines", action="store_true", help="do not time them again")
    parser.add_argument("--stand-in", action="store_true", help="shrunken models, to try a set-up")
    parser.add_argument("--jobs", type=int, help="prepare so many at a time; by default all")
    parser.add_argument("--timeout", type=int, default=1800, help="seconds, for each process")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(options, (options.folder or Path(scratch)).absolute())
        for name in [options.phase] if options.phase else phases:
            phases[name](study)
    return int(not study.all_met)
