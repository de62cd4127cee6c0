"""How often `compare` is right on real runs, and what `explain` costs on a long log."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from common import HEADROOM, ROOT, Scoreboard, hide_gpus, json_output

TRIALS = 40
MEASURING = ("--warm-up", 0.005, "--set", "runtime.threads=1")


def chain(path: Path, layers: int) -> Path:
    """Equal layers with one small matrix, so that the time follows their number."""
    body = " ".join(f"t{i + 1} = MatMul(t{i}, w)" for i in range(layers))
    text = f"chain (float[32,64] t0) => (float[32,64] t{layers}) {{ {body} }}"
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}')
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(64, 64)))[0]
    model.graph.initializer.append(onnx.numpy_helper.from_array(rotation.astype("f"), "w"))
    onnx.save(model, path)
    return path


def judge_itself(board: Scoreboard, name: str, verdicts: Counter[str], needs_same: bool) -> None:
    board.at_most(
        f"{name}: faster or slower, of {TRIALS}", verdicts["faster"] + verdicts["slower"], 4
    )
    if needs_same:
        board.at_least(f"{name}: same, within 5%", verdicts["same"], 20)
    else:
        board.show(f"{name}: same", verdicts["same"])


def bench_verdicts(board: Scoreboard, scratch: Path) -> None:
    model, slower = chain(scratch / "a.onnx", 100), chain(scratch / "b.onnx", 120)

    def stored(repeats: int) -> str:
        for side in "ab":
            flags = (*MEASURING, "--duration", 0.5 / repeats, "--repeats", repeats, "--json")
            command = [str(part) for part in (HEADROOM, "run", model, *flags)]
            (scratch / side).write_bytes(
                subprocess.check_output(command, stderr=subprocess.DEVNULL)
            )
        return str(
            json_output(HEADROOM, "compare", scratch / "a", scratch / "b", "--json")["verdict"]
        )

    def rerun(other: Path) -> tuple[str, float]:
        flags = (*MEASURING, "--duration", 0.02, "--json")
        record = json_output(HEADROOM, "compare", "--rerun", model, other, *flags)
        return record["verdict"], record["ratio"]

    judge_itself(
        board, "Itself, one stored run each", Counter(stored(1) for _ in range(TRIALS)), False
    )
    judge_itself(board, "Itself, --repeats 5", Counter(stored(5) for _ in range(TRIALS)), False)
    judge_itself(board, "Itself, --rerun", Counter(rerun(model)[0] for _ in range(TRIALS)), True)
    verdicts, ratios = zip(*(rerun(slower) for _ in range(TRIALS)), strict=True)
    board.show("20% more work, --rerun: median ratio", float(np.median(ratios)))
    board.at_least(f"20% more work, --rerun: slower, of {TRIALS}", verdicts.count("slower"), 36)


def bench_tegrastats(board: Scoreboard, scratch: Path) -> None:
    block = (ROOT / "tests/analysis/logs/samples/tegrastats.log").read_bytes() * 100
    log = scratch / "tegrastats.log"
    with log.open("wb") as file:
        while file.tell() < 200e6:
            file.write(block)
    start = time.perf_counter()
    subprocess.run(["wc", "-w", log], check=True, stdout=subprocess.DEVNULL)
    board.show("wc -w on 200 MB of tegrastats, s", time.perf_counter() - start)
    start = time.perf_counter()
    process = subprocess.Popen([HEADROOM, "explain", log], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    board.at_most("explain on it, s", time.perf_counter() - start if status == 0 else np.inf, 3)
    board.at_most("explain on it, MB", usage.ru_maxrss * 1024 / 1e6, 200)


def main() -> int:
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as scratch:
        bench_tegrastats(board, Path(scratch))
        bench_verdicts(board, Path(scratch))
    return 0 if board.all_met else 1


if __name__ == "__main__":
    hide_gpus()
    sys.exit(main())
