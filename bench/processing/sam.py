"""SAM's pre- and postprocessing against transformers', and FastSAM's against Ultralytics'.

Around SAM stand graphs that cost nothing and give discs. With one prompt, the reference resizes
only the mask that it keeps, and neither side is timed on anything else.
"""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[1]))
from common import ROOT, measure

sys.path.insert(0, str(ROOT / "tests/tasks/segment_anything"))
import reference_sam as reference  # type: ignore[import-not-found]

PHOTOS = ROOT / "examples/photos"
ROUNDS = 3
POINT = {"points": [[200, 150]], "labels": [1]}
GRID = 4
HEADER = '<ir_version: 8, opset_import: ["": 17]>'
ENCODER = "encoder (float[1,3,1024,1024] x) => (float[1,1,1,1] y) { y = ReduceMax(x) }"
DECODER = """decoder (float[1,P,2] point_coords, float[1,P] point_labels)
    => (float[1,3,256,256] m, float[1,3] s) { m = Identity(logits)  s = Identity(scores) }"""
# A part, an object and a large one, of which a scene keeps the last two.
DISTANCES = np.hypot(*(np.mgrid[:256, :256] - 80))
LOGITS = np.stack([np.clip(4 * (r - DISTANCES), -12, 12) for r in (15, 35, 70)])[None].astype("f4")
SCORES = np.array([[0.6, 0.97, 0.92]], "f4")


def write_graphs(folder: Path) -> None:
    onnx.save(onnx.parser.parse_model(HEADER + ENCODER), folder / "encoder.onnx")
    decoder = onnx.parser.parse_model(HEADER + DECODER)
    for name, array in (("logits", LOGITS), ("scores", SCORES)):
        decoder.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    onnx.save(decoder, folder / "decoder.onnx")


def ours_ms(model: Path, preset: str, dataset: Path, *settings: str) -> float:
    flags = ("--preset", preset, "--dataset", dataset, "--iterations", 1, "--warm-up", 0)
    sets = [f"--set=model_wrapper.{setting}" for setting in settings]
    stages = measure(model, *flags, "--set=runtime.threads=1", *sets)["stages"]
    return float(sum(stage["mean_ms"] for stage in stages if stage["name"].endswith("process")))


def one_point(processor: Any, picture: Image.Image) -> None:
    inputs = processor(picture, **reference.as_inputs(POINT), return_tensors="pt")
    reference.to_picture(
        processor, torch.from_numpy(LOGITS[None, :, SCORES.argmax(), None]), inputs
    )


def whole_scene(processor: Any, picture: Image.Image) -> None:
    """The calls of the mask-generation pipeline."""
    steps = processor.image_processor
    crops, _, pictures, _ = steps.generate_crop_boxes(picture, 1024, points_per_crop=GRID)
    inputs = steps(pictures, return_tensors="pt")
    size, resized = inputs["original_sizes"].tolist(), inputs.get("reshaped_input_sizes")
    logits = torch.from_numpy(LOGITS).expand(1, GRID**2, -1, -1, -1)
    [masks] = steps.post_process_masks(logits, size, reshaped_input_sizes=resized, binarize=False)
    kept = steps.filter_masks(
        masks, torch.from_numpy(SCORES).expand(GRID**2, -1), size[0], crops[0]
    )
    assert len(steps.post_process_for_mask_generation(*kept, 0.7)[0]) == 2


def mean_ms(work: Callable[[Image.Image], None]) -> float:
    times = []
    for file in PHOTOS.glob("*.jpg"):
        picture = Image.open(file).convert("RGB")
        start = time.perf_counter()
        work(picture)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.mean(times)


def in_turns(ours: Callable[[], float], theirs: Callable[[], float]) -> dict[str, float]:
    pairs = [(ours(), theirs()) for _ in range(ROUNDS)]
    medians = map(statistics.median, zip(*pairs, strict=True))
    return dict(zip(("ours_ms", "reference_ms"), medians, strict=True))


def sam_cases(folder: Path) -> dict[str, dict[str, float]]:
    write_graphs(folder)
    cases = {}
    for preset, family in (("SAMBase", "sam"), ("SAM2Tiny", "sam2")):
        processor = reference.processor_for(family)
        decoder = f"graphs.decoder={folder / 'decoder.onnx'}"
        ours = partial(ours_ms, folder / "encoder.onnx", preset, PHOTOS, decoder)
        cases[f"{preset}, one point"] = in_turns(
            partial(ours, "prompts=point 200 150"), partial(mean_ms, partial(one_point, processor))
        )
        cases[f"{preset}, a scene of {GRID**2} points"] = in_turns(
            partial(ours, "mode=scene", f"points_per_side={GRID}"),
            partial(mean_ms, partial(whole_scene, processor)),
        )
    return cases


def fast_sam_case(folder: Path) -> dict[str, float]:
    os.environ.setdefault("HEADROOM_PYTHON_ULTRALYTICS", sys.executable)
    weights, photo = folder / "FastSAM.pt", min(PHOTOS.glob("*.jpg"))
    model = reference.random_fast_sam(weights)

    def theirs() -> float:
        speed = model.predict(photo, **POINT, **reference.FAST_SAM_OPTIONS)[0].speed
        return float(speed["preprocess"] + speed["postprocess"])

    return in_turns(partial(ours_ms, weights, "FastSAM", photo, "prompts=point 200 150"), theirs)


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        cases = sam_cases(Path(folder)) | {"FastSAM, one point": fast_sam_case(Path(folder))}
    print(json.dumps(cases))


if __name__ == "__main__":
    main()
