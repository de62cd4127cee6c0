"""Eight 720p streams through one YOLO11s, the tracker and a classifier on crops.

The flow sets only how many boxes count. The baseline is bare TensorRT graphs of a whole round of
frames and of their crops, on two streams. It needs what flow.py needs.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from study import CAMERAS, CASES, CROPS, Study, run

PRESETS = ["YOLO11Batch", "YOLOClassifierBatch"]
STREAMS = "-".join(["streams", *PRESETS])
NAMES = [f"camera{number}" for number in range(CAMERAS)]


def model(name: str, case: str, inputs: list[str], **settings: object) -> Any:
    parameters = {"architecture": CASES[case].architecture, **settings}
    wrapper = {"type": case.removesuffix("Batch"), "parameters": parameters}
    node = {"name": name, "type": "ModelRuntimeRunner", "inputs": inputs}
    return node | {"parameters": {"model_wrapper": wrapper}}


def write_flow(study: Study, kind: str = "ImageFolder", **settings: object) -> Path:
    """Each camera sees a still scene, so that what random weights find can be tracked."""
    own = {"path": str(study.options.video)}
    source = own if kind == "Video" else {"path": str(study.frames), "preload": 1}
    source = source | {"loop": True, **settings}
    nodes = [
        *({"name": name, "type": kind, "parameters": source} for name in NAMES),
        model("detector", PRESETS[0], NAMES, top_k=CROPS),
        {"name": "tracks", "type": "Tracker", "inputs": "detector"},
        model("kind", PRESETS[1], ["tracks"]),
    ]
    nodes[-1]["parameters"]["max_crops"] = CROPS
    file = study.folder / "cameras.json"
    file.write_text(json.dumps({"nodes": nodes}))
    return file


def prepare(study: Study) -> None:
    study.prepare({"cameras": ("flow", write_flow(study), "--frames", 4)}, PRESETS)


def time_live(study: Study) -> None:
    file = write_flow(study, rate=30)
    record = study.record("cameras-live", "flow", file, "--duration", study.options.live_seconds)
    study.at_most("Dropped", sum(node["dropped"] for node in record["nodes"]), 0)
    study.show("From capture to the last result, p50, ms", record["timing"]["p50_ms"])
    study.at_most("The same, p99, ms", record["timing"]["p99_ms"], 10)
    study.at_most("CPU cores", record["telemetry"]["process_cpu_percent"] / 100, 2)


def time_flat_out(study: Study) -> None:
    record = study.record("cameras-flat-out", "flow", write_flow(study), "--duration", 5)
    detector, _, last = record["nodes"][CAMERAS:]
    study.at_least("Crops in a frame", last["objects_per_frame"], CROPS - 0.1)
    study.show("Frames in one of the detector's batches", detector["frames_per_batch"] or 1)
    study.show("Headroom, frames/s", rate := last["frames"] / record["flow"]["duration_s"])
    study.show("Bare graphs, frames/s", bare := CAMERAS * max(study.baseline(STREAMS).values()))
    study.at_least("Headroom over that", rate / bare, 0.85)


def time_decoding(study: Study) -> None:
    for in_hardware in (True, False):
        file = write_flow(study, "Video", rate=30, hardware_decoding=in_hardware)
        record = study.record(f"cameras-video-{in_hardware}", "flow", file, "--duration", 5)
        first, dropped = record["nodes"][0], sum(node["dropped"] for node in record["nodes"])
        remark = f"{first['work']['p50_ms']:.2f} ms a frame, {dropped} dropped"
        cores = record["telemetry"]["process_cpu_percent"] / 100
        study.show(f"CPU cores with videos decoded by {first['decoder']}", cores, remark)


def time(study: Study) -> None:
    study.time_baselines([[STREAMS]])
    for part in [time_flat_out, time_live] + [time_decoding] * bool(study.options.video):
        with study.attempt(part.__name__):
            part(study)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live-seconds", type=float, default=20)
    parser.add_argument("--video", type=Path, help="720p in H.264, to compare the decoders")
    sys.exit(run(parser, prepare=prepare, time=time))
