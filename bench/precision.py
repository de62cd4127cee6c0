"""Lower precisions on real weights: the default INT8 beside the makers' own, `--max-drop` on six
models, and ViT in TensorRT."""

import argparse
import csv
import hashlib
import itertools
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import HEADROOM, Scoreboard, json_output, tool_python
from PIL import Image

VIT = "google/vit-base-patch16-224"
CLASSIFIERS = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k", VIT)
FOR_ORIN = ("--optimize=onnx", "--platform=jetson_agx_orin_64gb")
# Each takes the model, the file to write and the calibration tensors, with its maker's defaults.
READER = """
import sys, numpy, onnx
source, target, tensors = sys.argv[1:]
name = onnx.load(source).graph.input[0].name
class Reader:
    def __init__(self): self.rewind()
    def rewind(self): self.rows = iter(numpy.load(tensors))
    def get_first(self): return {name: numpy.load(tensors)[:1]}
    def get_next(self): return next(({name: row[None]} for row in self.rows), None)
"""
MAKERS = {
    "ONNX Runtime": """from onnxruntime.quantization import quantize_static
quantize_static(source, target, Reader())""",
    "ModelOpt": """from modelopt.onnx.quantization import quantize
quantize(source, calibration_data_reader=Reader(), calibration_eps=["cpu"], output_path=target)""",
}
# The reviews are made from these, and so are model-labelled.
SUBJECTS = ("the plot", "the acting", "the ending", "the score", "the dialogue", "the pacing")
PRAISE = ("is superb", "mostly works", "has real charm", "is never dull", "stays with you")
BLAME = ("falls flat", "is hard to care about", "drags", "feels borrowed", "is not much fun")


def headroom(command: str, *flags: object) -> Any:
    return json_output(HEADROOM, command, *flags, "--json")


def save_calibration(model: str, pictures: list[Path], file: Path) -> None:
    import timm
    import transformers

    opened = [Image.open(picture).convert("RGB") for picture in pictures]
    if model == VIT:
        processor = transformers.AutoImageProcessor.from_pretrained(model)
        np.save(file, processor(opened, return_tensors="pt").pixel_values.numpy())
    else:
        settings = timm.models.get_pretrained_cfg(model.removeprefix("timm/")).to_dict()
        transform = timm.data.create_transform(**timm.data.resolve_data_config({}, settings))
        np.save(file, np.stack([transform(picture).numpy() for picture in opened]))


def compare_defaults(model: str, options: Any, folder: Path, board: Scoreboard) -> None:
    def make(name: str, *flags: object) -> Path:
        headroom("optimize", *flags, "--check-duration=1", "--out", folder / name)
        return folder / name / "optimized.onnx"

    original = make("float", f"hf://{model}", "--optimize=onnx", "--device=cpu")
    int8 = (original, "--precision=int8", "--calibration", options.coco)
    files = {"Headroom": make("cpu", *int8, "--device=cpu")}
    files["Headroom for TensorRT"] = make("gpu", *int8, *FOR_ORIN, "--dataset", options.photos)
    save_calibration(model, sorted(options.coco.rglob("*.jpg")), folder / "tensors.npy")
    for maker, environment in (("ONNX Runtime", "onnx"), ("ModelOpt", "modelopt")):
        files[maker] = shutil.copytree(original.parent, folder / environment) / original.name
        # ModelOpt rewrites the file that it reads.
        source = shutil.copy(files[maker], files[maker].with_stem("source"))
        command = (tool_python(environment), "-c", READER + MAKERS[maker], source, files[maker])
        subprocess.run(
            [*map(str, command), folder / "tensors.npy"], check=True, capture_output=True
        )
        # The original's task goes with their file too.
        task = Path(f"{files[maker]}.headroom/task.json")
        digest = {"model_sha256": hashlib.sha256(files[maker].read_bytes()).hexdigest()}
        task.write_text(json.dumps(json.loads(task.read_text()) | digest))

    flags = ("--dataset", options.photos, "--rounds=2", "--skip-layers", "--duration=1")
    sides = headroom("compare", "--rerun", original, *files.values(), *flags)["sides"]
    board.show(f"{model}, float, ms", sides[0]["p50_ms"])
    figures = {
        name: (side["p50_ms"], side["answers"]["agreeing_count"])
        for name, side in zip(files, sides[1:], strict=True)
    }
    for name, (ms, agreeing) in figures.items():
        board.show(f"  {name}, ms", ms, f"{agreeing} photos agree")
    board.at_least("  Photos that agree", figures["Headroom"][1], 191)
    for ours, theirs in (("Headroom", "ONNX Runtime"), ("Headroom for TensorRT", "ModelOpt")):
        loses = figures[ours][0] > figures[theirs][0] and figures[ours][1] < figures[theirs][1]
        board.at_most(f"  Both slower and worse than {theirs}", loses, 0)


def write_reviews(file: Path) -> Path:
    """A review's last clause gives its label."""
    remarks = [(f"{a} {b}", b in PRAISE) for a in SUBJECTS for b in PRAISE + BLAME]
    pairs = random.Random(0).sample(list(itertools.permutations(remarks, 2)), 1200)
    with file.open("w") as stream:
        rows = csv.writer(stream)
        rows.writerow(("text", "label"))
        for (first, was_kind), (last, is_kind) in pairs:
            text = f"{first}, {'and' if was_kind == is_kind else 'but'} {last}."
            rows.writerow((text, "positive" if is_kind else "negative"))
    return file


def search_budgets(options: Any, folder: Path, board: Scoreboard) -> None:
    datasets = dict.fromkeys(CLASSIFIERS, options.photos) | {
        "facebook/detr-resnet-50": options.coco / "annotations/instances_val2017.json",
        "distilbert/distilbert-base-uncased-finetuned-sst-2-english": write_reviews(
            folder / "reviews.csv"
        ),
        "openai/whisper-tiny": options.clips,
    }
    faster_count = 0
    for model, dataset in datasets.items():
        search = headroom("optimize", f"hf://{model}", "--dataset", dataset, "--max-drop=1%")[
            "search"
        ]
        budget = search["quality_budget"]
        faster_count += search["winner"] != budget["baseline"]
        board.show(f"{model}, s", search["elapsed_s"], f"{search['winner']}: {budget['verdict']}")
        if budget["drop_ci"] is None:
            continue
        low, high = budget["drop_ci"]
        board.show(f"  {budget['candidate']}, times as fast", budget["speedup"])
        remark = f"{100 * low:.1f} to {100 * high:.1f}, on {budget['final_count']} samples"
        board.show(f"  Drop in {budget['drop_of']}, %", 100 * budget["drop"], remark)
    board.at_least("Models that are faster than in float", faster_count, 5)


def time_in_tensorrt(options: Any, board: Scoreboard) -> None:
    flags = (
        "--optimize=tensorrt",
        "--batch=64",
        "--dataset",
        options.photos,
        "--check-duration=600",
    )
    records = {
        name: headroom(
            "run", f"hf://{VIT}", *flags, "--calibration", options.coco, "--precision", name
        )
        for name in ("fp16", "int8", "fp8")
    }
    gains = [0.0]
    for name, record in records.items():
        agreeing = record["fidelity"]["agreeing_count"]
        board.show(f"ViT in {name}, ms", record["timing"]["p50_ms"], f"{agreeing} photos agree")
        if agreeing >= 194:
            gains.append(records["fp16"]["timing"]["p50_ms"] / record["timing"]["p50_ms"])
    board.at_least("Times as fast as FP16, with 194 photos that agree", max(gains), 1.3)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("defaults", "budget", "tensorrt"))
    parser.add_argument("--photos", type=Path, required=True, help="200 labelled ImageNet photos")
    parser.add_argument("--coco", type=Path, required=True, help="annotated COCO photos")
    parser.add_argument("--clips", type=Path, help="transcribed speech, for `budget`")
    options, board = parser.parse_args(), Scoreboard()
    if options.part == "budget" and not options.clips:
        parser.error("`budget` needs --clips")
    with tempfile.TemporaryDirectory() as scratch:
        if options.part == "budget":
            search_budgets(options, Path(scratch), board)
        elif options.part == "tensorrt":
            time_in_tensorrt(options, board)
        for model in CLASSIFIERS if options.part == "defaults" else ():
            compare_defaults(model, options, Path(scratch, model), board)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
