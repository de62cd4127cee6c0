"""The cost model on this machine's GPU: timm's architectures in TensorRT FP16 at batch 1.

`measure` times the architectures that the constants of a discrete GPU are fitted to, and writes
the table that `./dev bench prediction --write` reads. `judge` predicts and times ten others. It
needs PyTorch with timm.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import SimpleQueue
from pathlib import Path
from statistics import median
from typing import Any

from common import HEADROOM, ROOT, Scoreboard, json_output

TABLE = ROOT / "bench/gpu_figures.tsv"
FITTED = [
    "resnet18",
    "resnet50",
    "resnext50_32x4d",
    "vgg11",
    "densenet121",
    "mobilenetv2_100",
    "mobilenetv3_large_100",
    "efficientnet_b0",
    "tf_efficientnetv2_s",
    "regnety_016",
    "convnext_tiny",
    "cspdarknet53",
    "inception_v3",
    "ghostnet_100",
    "hrnet_w18_small",
    "vit_small_patch16_224",
    "vit_base_patch16_224",
]
# No family of these is among the others.
UNSEEN = [
    "repvgg_a2",
    "dla34",
    "legacy_xception",
    "res2net50_26w_4s",
    "ese_vovnet39b",
    "mnasnet_100",
    "dpn68",
    "beit_base_patch16_224",
    "pit_s_224",
    "resmlp_24_224",
]


def export(name: str, file: Path) -> None:
    torch, timm = import_module("torch"), import_module("timm")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = timm.create_model(name)
    example = torch.rand(2, *network.pretrained_cfg["input_size"])
    # Unless the norms have seen a picture, random weights overflow FP16 or fade to zeros.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            torch.nn.init.uniform_(module.weight, 0.2, 0.5)
    with torch.no_grad():
        network(example)
    torch.onnx.export(network.eval(), (example[:1],), file, opset_version=18, dynamo=False)


def run(folder: Path, name: str, *flags: object, **variables: str) -> Any:
    command = (HEADROOM, "run", graph_of(folder, name), "--optimize=tensorrt", "--precision=fp16")
    brief = (
        "--skip-original",
        "--warm-up=0.1",
        "--check-duration=0.1",
        "--duration=0.2",
        "--json",
        *flags,
    )
    with graph_of(folder, name).with_suffix(".log").open("w") as log:
        arguments = [*map(str, command + brief)]
        done = subprocess.run(
            arguments, stdout=subprocess.PIPE, stderr=log, env=os.environ | variables
        )
    # Random weights may fail the check of the outputs, which takes nothing from the time.
    return json.loads(done.stdout or "null")


def graph_of(folder: Path, name: str) -> Path:
    return folder / f"{name}.onnx"


def take_a_core(cores: Any) -> None:
    """Runtimes whose threads spin would starve each other."""
    os.sched_setaffinity(0, {cores.get()})


def prepare_all(folder: Path, names: list[str]) -> None:
    cores: Any = SimpleQueue()
    for core in (own := os.sched_getaffinity(0)):
        cores.put(core)
    with ProcessPoolExecutor(len(own), initializer=take_a_core, initargs=(cores,)) as pool:
        list(pool.map(partial(prepare, folder), reversed(names)))


def prepare(folder: Path, name: str) -> None:
    export(name, graph_of(folder, name))
    with tempfile.TemporaryDirectory() as locks:
        run(folder, name, HEADROOM_LOCK_DIR=locks)


def time_models(folder: Path, names: list[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        record = run(folder, name)
        if record and record["timing"]:
            yield name, record
        else:
            print(f"{name} FAILED: {graph_of(folder, name).with_suffix('.log').read_text()[-300:]}")


def measure(folder: Path, names: list[str]) -> None:
    with TABLE.open("w", buffering=1) as stream:
        rows = csv.writer(stream, delimiter="\t", lineterminator="\n")
        rows.writerow(("model", "board", "software", "latency_ms"))
        for name, record in time_models(folder, names):
            where = record["platform"]["name"], record["runtime"]["version"]
            rows.writerow((name, *where, f"{record['timing']['p50_ms']:.4g}"))


def judge(folder: Path, names: list[str], board: Scoreboard) -> None:
    errors, inside = [], 0
    for name, record in time_models(folder, names):
        # With an empty cache, no run has refined the prediction.
        with tempfile.TemporaryDirectory() as cache:
            flags = ("--platform", record["platform"]["name"], "--precision=fp16", "--json")
            command = ("env", f"HEADROOM_CACHE_DIR={cache}", HEADROOM, "explain")
            [line] = json_output(*command, graph_of(folder, name), *flags)["estimates"]
        ms = record["timing"]["p50_ms"]
        errors.append(100 * abs(line["expected_ms"] / ms - 1))
        inside += line["likely_ms"][0] <= ms <= line["likely_ms"][1]
        board.show(f"{name}, ms", ms, f"predicted {line['expected_ms']:.4g}")
    board.at_least("Models that ran", len(errors), len(names))
    board.show("Inside the 80% range", inside)
    board.show("Largest error, %", max(errors))
    board.at_most("Median error, %", median(errors), 15)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("measure", "judge"))
    parser.add_argument("--folder", type=Path, help="keep everything here, for the next time")
    parser.add_argument("--phase", choices=("prepare", "time"), help="only this one")
    options, board = parser.parse_args(), Scoreboard()
    names = FITTED if options.part == "measure" else UNSEEN
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.folder or Path(scratch)).mkdir(exist_ok=True)
        os.environ["HEADROOM_CACHE_DIR"] = str(folder / "cache")
        if options.phase != "time":
            prepare_all(folder, names)
        if options.phase != "prepare" and options.part == "measure":
            measure(folder, names)
        elif options.phase != "prepare":
            judge(folder, names, board)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
