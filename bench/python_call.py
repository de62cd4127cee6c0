"""What a call through the Python package adds to the same call in C++."""

import argparse
import importlib
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from common import HEADROOM, Scoreboard, json_output
from harness import write_tiny_model

ROUNDS = 15
BUILD = HEADROOM.parents[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    sys.path.insert(0, str(BUILD / "python"))
    headroom = importlib.import_module("headroom")
    # Cores differ, and both sides must have the same.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    board = Scoreboard()
    with tempfile.TemporaryDirectory() as folder:
        tiny = Path(folder, "tiny.onnx")
        write_tiny_model(tiny)
        model = headroom.Model(tiny, device=device, settings={"runtime.threads": 1}, quiet=True)
        zeros = np.zeros(model.inputs[0].shape, np.float32)
        inputs = {"a NumPy array": zeros, "a PyTorch tensor": torch.from_numpy(zeros)}
        if device != "cpu":
            inputs["a PyTorch tensor on the GPU"] = torch.from_numpy(zeros).to(device)
        native, added = [], {name: list[float]() for name in inputs}
        for _ in range(ROUNDS if device == "cpu" else 3):
            record = json_output(BUILD / "bin/library_loop", tiny, device)
            native.append(1e3 * record["timing"]["p50_ms"])
            for name, given in inputs.items():
                timed = headroom.benchmark(
                    partial(model, given), duration=0.2, warm_up=0.05, device="cpu"
                )
                added[name].append(1e3 * timed["timing.p50_ms"] - native[-1])
    board.show("A call in C++, on a tensor in host memory, µs", median(native))
    for name, differences in added.items():
        board.at_most(f"Python adds, with {name}, µs", median(differences), 10)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
