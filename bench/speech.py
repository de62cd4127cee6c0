"""Whisper base against transformers' pipeline on a GPU, or against faster-whisper on the CPU.

Each side transcribes the same clips one by one, from samples in memory to text, with the same
beams. The language is named, since both baselines would run their encoder twice to detect it.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
import wave
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import ROOT, Scoreboard, hide_gpus, measure

RATE = 16000
Transcriber = Callable[[Any], str]


def load(file: Path) -> Any:
    """Reads 16 kHz, in one channel. A WAV file of 16 bits needs no further package."""
    if file.suffix != ".wav":
        samples, rate = import_module("soundfile").read(file, dtype="float32")
    else:
        with wave.open(str(file)) as sound:
            rate, frames = sound.getframerate(), sound.readframes(sound.getnframes())
        samples = np.frombuffer(frames, np.int16).astype(np.float32) / 32768
    if rate != RATE:
        sys.exit(f"{file} is not at 16 kHz")
    return samples


def transformers_pipeline(model: str, beams: int) -> Transcriber:
    recognize = import_module("transformers").pipeline(
        "automatic-speech-recognition", model, device="cuda", dtype=torch.float16
    )
    options = {"num_beams": beams, "language": "en"}
    return lambda samples: str(recognize(samples, generate_kwargs=options)["text"])


def faster_whisper(converted: Path, precision: str, beams: int, threads: int) -> Transcriber:
    """It has no fallback to sampling, and no timestamps, as Headroom has none for a short clip."""
    kind = {"fp32": "float32", "int8": "int8"}[precision]
    model = import_module("faster_whisper").WhisperModel(
        str(converted), device="cpu", compute_type=kind, cpu_threads=threads
    )
    options = {"beam_size": beams, "language": "en", "temperature": 0, "without_timestamps": True}
    return lambda samples: "".join(part.text for part in model.transcribe(samples, **options)[0])


def time_baseline(transcribe: Transcriber, files: list[Path]) -> tuple[float, list[str]]:
    clips = [load(file) for file in files]
    transcribe(clips[0])
    start = time.perf_counter()
    texts = [transcribe(clip).strip() for clip in clips]
    return sum(map(len, clips)) / RATE / (time.perf_counter() - start), texts


def time_headroom(model: str, scratch: Path, precision: str, *flags: str) -> tuple[Any, list[str]]:
    heard = scratch / "heard.jsonl"
    heard.unlink(missing_ok=True)
    record = measure(
        model if Path(model).exists() else f"hf://{model}",
        *("--dataset", scratch / "clips", "--predictions", heard, "--out", scratch / "results"),
        *(
            ()
            if precision == "fp32"
            else ("--precision", precision, "--skip-original", "--check-duration", 2)
        ),
        *("--iterations", 3, "--set=model_wrapper.language=en", *flags),
    )
    return record, [json.loads(line)["pred_text"] for line in heard.read_text().splitlines()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai/whisper-base", help="a name or a folder")
    parser.add_argument("--clips", type=Path, help="a folder of clips; by default Piper's")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--beams", type=int, nargs="+", default=[5, 1])
    parser.add_argument("--folder", type=Path, help="work here, so that checks stay cached")
    parser.add_argument("--cpu", action="store_true", help="even if there is a GPU")
    given = parser.parse_args()
    if given.cpu:
        hide_gpus()
    if not given.clips:
        sys.path.append(str(ROOT / "tests"))
        given.clips = import_module("support.clips").spoken_clips() / "short"
    files = sorted(one for one in given.clips.rglob("*") if one.suffix in (".wav", ".flac"))
    files = files[: given.count]
    on_gpu, threads, board = torch.cuda.is_available(), len(os.sched_getaffinity(0)), Scoreboard()

    with tempfile.TemporaryDirectory() as folder:
        scratch = given.folder or Path(folder)
        shutil.rmtree(scratch / "clips", ignore_errors=True)
        (scratch / "clips").mkdir(parents=True)
        for number, file in enumerate(files):
            (scratch / f"clips/{number:04}{file.suffix}").symlink_to(file.resolve())
        if not on_gpu:
            converter = import_module("ctranslate2.converters").TransformersConverter
            copied = ["tokenizer.json", "preprocessor_config.json"]
            converter(given.model, copy_files=copied).convert(
                str(scratch / "converted"), force=True
            )
        rival = "transformers" if on_gpu else "faster-whisper"
        for precision in ["fp16"] if on_gpu else ["fp32", "int8"]:
            for beams in given.beams:
                name = f"{precision}, {beams} beam(s)"
                flags = [f"--set=model_wrapper.beams={beams}"]
                flags += [] if on_gpu else [f"--set=runtime.threads={threads}"]
                record, ours = time_headroom(given.model, scratch, precision, *flags)
                rtfx, theirs = time_baseline(
                    transformers_pipeline(given.model, beams)
                    if on_gpu
                    else faster_whisper(scratch / "converted", precision, beams, threads),
                    files,
                )
                stages = {one["name"]: one["per_batch_ms"] for one in record["stages"]}
                parts = ", ".join(f"{stage} {ms:.3g} ms" for stage, ms in stages.items())
                board.show(f"{name}: RTFx of Headroom", record["speech"]["rtfx"], parts)
                board.show(f"{name}: RTFx of {rival}", rtfx)
                same = sum(one == other for one, other in zip(ours, theirs, strict=True))
                board.show(f"{name}: the same transcripts", same, f"of {len(files)}")
                speed_up = record["speech"]["rtfx"] / rtfx
                board.at_least(f"{name}: times as fast", speed_up, 3 if on_gpu else 1)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
