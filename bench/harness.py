"""What Headroom itself costs, beside a bare C++ loop. docs/performance.md has the method."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from common import BARE_LOOP, HEADROOM, ROOT, Scoreboard, hide_gpus, json_output, measure

DEMO = ROOT / "examples/fashion-mnist"
ROUNDS = 101
ONE_THREAD = ("--set", "runtime.threads=1")


def write_tiny_model(path: Path) -> None:
    """A 3x3 convolution and a ReLU on 1x3x8x8, so that the harness is all that can show."""
    weights = np.random.default_rng(0).normal(size=(1, 3, 3, 3)).astype(np.float32)
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        tiny (float[1,3,8,8] x) => (float[1,1,6,6] y) { c = Conv(x, w)  y = Relu(c) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, path)


def wall_seconds(*arguments: object, times: int) -> float:
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        subprocess.run([HEADROOM, *map(str, arguments)], check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def peak_megabytes(*arguments: object) -> float:
    """The high-water marks of Headroom and its worker, added as if they had come at once."""
    peaks: dict[str, int] = {}
    quiet = subprocess.DEVNULL
    with subprocess.Popen([HEADROOM, *map(str, arguments)], stdout=quiet, stderr=quiet) as process:
        own = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            try:
                children = (own / f"task/{process.pid}/children").read_text().split()
                for pid in [own.name, *children]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(status.split("VmHWM:")[1].split()[0])
            except (OSError, IndexError):
                continue  # It has just ended.
    return sum(peaks.values()) * 1024 / 1e6


def compare_with_bare_loop(board: Scoreboard, name: str, model: Path, iterations: int) -> float:
    """Returns the microseconds that the harness adds to each inference."""
    ratios, added, bare_p50 = [], [], []
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})  # Cores differ, and both sides must have the same.
    for _ in range(ROUNDS):
        bare = json_output(BARE_LOOP, model, iterations, "cpu")
        ours = measure(model, "--iterations", iterations, *ONE_THREAD)["timing"]
        ratios.append(ours["p50_ms"] / bare["p50_ms"])
        added.append(1e3 * (1e3 / ours["inferences_per_s"] - bare["each_ms"]))
        bare_p50.append(1e3 * bare["p50_ms"])
    os.sched_setaffinity(0, allowed)
    board.show(f"{name}: the bare loop's p50, µs", median(bare_p50))
    board.at_most(f"{name}: Headroom's p50 differs by, %", 100 * abs(median(ratios) - 1), 3)
    return float(median(added))


def copy_images(folder: Path, copies: int) -> Path:
    for source in (DEMO / "images").iterdir():
        for copy in range(copies):
            shutil.copytree(source, folder / source.name / str(copy))
    return folder


def main() -> int:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        tiny = scratch / "tiny.onnx"
        write_tiny_model(tiny)
        added = compare_with_bare_loop(board, "Tiny model", tiny, 5000)
        board.at_most("Tiny model: the harness adds to each inference, µs", added, 1)
        compare_with_bare_loop(board, "Demo CNN", DEMO / "model.onnx", 1000)

        run_tiny = ("run", tiny, "--out", scratch / "out", "--iterations")
        seconds = wall_seconds(*run_tiny, 10_000, times=9)
        board.at_most("10,000 inferences with the report, s", seconds, 0.5)
        board.at_most("The same, both processes' peak MB", peak_megabytes(*run_tiny, 10_000), 80)
        board.at_most("--help, ms", 1e3 * wall_seconds("--help", times=41), 20)

        few, many = (wall_seconds(*run_tiny, count, times=5) for count in (100_000, 1_000_000))
        board.at_most("1,000,000 inferences over 100,000, in time", many / few, 11)

        score = ("run", DEMO / "scenario.yml", "--out", scratch / "out", "--iterations", 10)
        small, large = (
            (*score, "--dataset", copy_images(scratch / f"images{copies}", copies))
            for copies in (10, 100)
        )
        ratio = wall_seconds(*large, times=5) / wall_seconds(*small, times=5)
        board.at_most("30,000 images over 3,000, in time", ratio, 11)
        ratio = peak_megabytes(*large) / peak_megabytes(*small)
        board.at_most("The same, in memory", ratio, 1.15)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    hide_gpus()
    sys.exit(main())
