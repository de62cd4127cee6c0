"""baselines.py FOLDER --random-weights|--stand-in KIND PRESET...: one process of study.py.

`build` writes a preset's bare engines. Any other kind loads and warms up, prints a line, waits for
one, prints its figures as JSON, and ends when its input does.
"""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from common import median_ms
from study import CASES, PHOTOS, draft_of

FOLDER, STAND_IN = Path(sys.argv[1]), sys.argv[2] == "--stand-in"
Timer = Callable[[], dict[str, float]]


def plans_of(preset: str) -> dict[str, bytes]:
    files = sorted((FOLDER / "engines" / preset).iterdir(), reverse=True)
    return {file.name: file.read_bytes() for file in files}


def build(preset: str) -> None:
    networks, bare_tensorrt = import_module("networks"), import_module("bare_tensorrt")
    with draft_of(FOLDER / "engines" / preset) as draft:
        if not draft:
            return
        for name, graph in networks.graphs_of(preset, STAND_IN).items():
            networks.export(graph, file := FOLDER / "engines" / f"{preset}-{name}.onnx")
            (draft / name).write_bytes(bare_tensorrt.build(str(file)))


def rate_of(step: Callable[[], object], per_wait: int = 1) -> float:
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < 2:
        for _ in range(per_wait):
            step()
        torch.cuda.synchronize()
        count += per_wait
    return count / (time.perf_counter() - start)


def bare(preset: str) -> Timer:
    """All of a model's engines are in one CUDA graph, with one wait."""
    graph_of, plans = import_module("bare_tensorrt").Graph, plans_of(preset)
    graphs = {"p50_ms": graph_of(plans.values())}
    if "decoder" in plans:
        graphs["decoder_ms"] = graph_of([plans["decoder"]])
    return lambda: {name: graph.p50_ms() for name, graph in graphs.items()}


def streams(*presets: str) -> Timer:
    graphs = [import_module("bare_tensorrt").Graph(plans_of(one).values()) for one in presets]

    def step() -> None:
        for graph in graphs:
            graph.launch()

    return lambda: {"each frame": rate_of(step), "each 50": rate_of(step, 50)}


def maker(preset: str) -> Timer:
    run = import_module("makers").pipeline_of(preset, STAND_IN, FOLDER / "frames")
    objects = mean(map(run, range(len(PHOTOS))))
    numbers = itertools.cycle(range(len(PHOTOS)))
    return lambda: {"p50_ms": median_ms(lambda: run(next(numbers))), "objects": objects}


def eager(preset: str) -> Timer:
    layout: Any = {"memory_format": torch.channels_last}
    network = import_module("networks").network_of(preset, STAND_IN).half().cuda().to(**layout)
    example = torch.randn(CASES[preset].shape).half().cuda().contiguous(**layout)
    for _ in range(5):
        network(example)
    return lambda: {"frames_per_s": rate_of(lambda: network(example))}


def main(kind: str, *presets: str) -> None:
    # Libraries print too, and only the answers may reach the caller.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    # Many of these load side by side, and threads that spin would starve each other.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    if kind == "build":
        build(*presets)
        return
    kinds: dict[str, Any] = {"bare": bare, "streams": streams, "maker": maker, "eager": eager}
    timer = kinds[kind](*presets)
    torch.set_num_threads(threads)
    torch.cuda.synchronize()
    print(file=answers, flush=True)
    if sys.stdin.readline():
        print(json.dumps(timer()), file=answers, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[3:])
