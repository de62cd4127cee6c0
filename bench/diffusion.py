"""SDXL and FLUX at real size with random weights: Headroom beside a plain diffusers script.

Needs a Python with diffusers, and a GPU with 48 GB. --stand-in rehearses it on the CPU.
"""

import gc
import os
import sys
import time
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from common import HEADROOM, ROOT, Scoreboard, json_output
from PIL import Image

# transformers would take this folder's kernels.py for the package of that name.
sys.path.remove(str(ROOT / "bench"))
sys.path.insert(0, str(ROOT / "python"))
from adapters import diffusers_random, diffusers_runtime

PICTURES = 6
PROMPT, SEED = "A red lighthouse", 7
STAND_IN = "--stand-in" in sys.argv
DEVICE = torch.device("cpu" if STAND_IN else "cuda")


def in_headroom(board: Scoreboard, name: str, folder: Path) -> Any:
    flags = ("--stand-in" if STAND_IN else "--random-weights", "--device", DEVICE, "--json")
    picture = ("--set", f"model_wrapper.prompts={PROMPT}", "--seed", SEED, "--render", folder)
    counts = ("--iterations", PICTURES, "--warm-up", 0, *sys.argv[1:])
    record = json_output(HEADROOM, "run", "--preset", name, *flags, *picture, *counts)

    stages = {stage["name"]: stage["mean_ms"] for stage in record["stages"]}
    steps = [mean_ms for stage, mean_ms in stages.items() if stage.startswith("step_")]
    ours_ms = record["timing"]["p50_ms"]
    board.show(f"{name}: a picture, ms", ours_ms, record["runtime"]["precision"])
    for stage in ("preprocess", "text_encoder", "text_encoder_2", "vae", "postprocess"):
        board.show(f"{name}: {stage}, ms", stages[stage])
    board.show(f"{name}: each of {len(steps)} steps, ms", fmean(steps))
    board.at_most(f"{name}: stages off the whole by", abs(sum(stages.values()) / ours_ms - 1), 0.05)
    for part, ran_as in record["runtime"]["settings"]["parts"].items():
        board.show(f"{name}: {part} off eager by", ran_as.pop("relative_error"), str(ran_as))
    for label, value in (
        ("loading, with compiling unless it is cached, s", record["startup"]["load_ms"] / 1e3),
        ("peak GPU memory, MB", record["memory"]["peak_gpu_mb"]),
        ("energy of a picture, J", record["energy"]["per_inference_j"]),
    ):
        if value is not None:
            board.show(f"{name}: {label}", value)
    return record


def plain_script(record: Any) -> tuple[float, Any]:
    """Returns its time for a picture in ms, and the picture in levels of 0 to 255."""
    runtime = record["runtime"]
    torch.set_num_threads(runtime["threads"])
    architecture = record["scenario"]["model_wrapper"]["parameters"]["architecture"]
    dtype = getattr(torch, runtime["precision"])
    pipeline = diffusers_random.build(architecture, STAND_IN, DEVICE, dtype)
    pipeline.set_progress_bar_config(disable=True)
    # It would otherwise start from other noise than Headroom.
    diffusers_runtime.draw_noise_in_fp32(pipeline)
    names = ("num_inference_steps", "guidance_scale", "max_sequence_length")
    arguments = {name: value for name, value in runtime["settings"].items() if name in names}
    seconds = []
    for _ in range(1 + PICTURES):
        generator = torch.Generator().manual_seed(SEED)
        start = time.perf_counter()
        colours = pipeline(PROMPT, generator=generator, output_type="pt", **arguments).images.cpu()
        seconds.append(time.perf_counter() - start)
    return 1e3 * median(seconds[1:]), (255 * colours[0].float()).round().permute(1, 2, 0).numpy()


def compare(board: Scoreboard, name: str, record: Any, folder: Path) -> None:
    plain_ms, plain = plain_script(record)
    gc.collect()
    board.show(f"{name}: a picture in the plain script, ms", plain_ms)
    if not STAND_IN:
        board.at_least(f"{name}: times as fast", plain_ms / record["timing"]["p50_ms"], 1.3)
    ours = np.array(Image.open(next(folder.iterdir())), float)
    board.show(f"{name}: the plain picture's standard deviation, levels", plain.std())
    board.at_most(f"{name}: RMSE from that picture, levels", np.mean((ours - plain) ** 2) ** 0.5, 4)


def main() -> int:
    os.environ["HEADROOM_PYTHON_DIFFUSERS"] = sys.executable
    board = Scoreboard()
    with TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, name) for name in ("SDXL", "FLUX1Schnell")}
        # All before the baselines, whose memory on the GPU would hide Headroom's.
        records = {name: in_headroom(board, name, folder) for name, folder in folders.items()}
        for name, record in records.items():
            compare(board, name, record, folders[name])
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
