"""Segmentation, pose and depth on 720p frames, as a flow with no option set.

The baselines are bare TensorRT graphs on three streams, and eager PyTorch in three processes. It
needs a GPU, PyTorch with transformers, and TensorRT-RTX's Python bindings of the version in
python/libraries. With the same --folder, it shares its exports and engines with pipelines.py.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from study import CASES, PEOPLE, PHOTOS, Study, ms, run

# Random weights find objects of three classes, of which the best five count as people here.
FINDING = {
    "top_k": len(PEOPLE),
    "class_names": ["person", "Person", "PERSON", *map(str, range(77))],
}
# Each node's preset and input, and the parameters of its model and its own.
NODES: dict[str, tuple[str, str, Any, Any]] = {
    "segmentation": ("YOLACTResNet50", "in", FINDING, {}),
    "pose": ("RTMPoseMedium", "segmentation", {}, {"crop_threshold": 0}),
    "depth": ("DINOv2DepthSmall", "in", {"input_size": CASES["DINOv2DepthSmall"].shape[2:]}, {}),
}
PRESETS = [preset for preset, *_ in NODES.values()]
STREAMS = "-".join(["streams", *PRESETS])
EAGER = [f"eager-{preset}" for preset in PRESETS]


def write_flow(study: Study, *names: str) -> Path:
    source = {"path": str(study.frames), "preload": len(PHOTOS), "loop": True}
    nodes: list[Any] = [{"name": "in", "type": "ImageFolder", "parameters": source}]
    for name in names:
        preset, feeder, settings, own = NODES[name]
        parameters = {"model_wrapper": {"type": preset, "parameters": settings}, **own}
        node = {"name": name, "type": "ModelRuntimeRunner", "inputs": feeder}
        nodes.append(node | {"parameters": parameters})
    file = study.folder / f"{'-'.join(names)}.json"
    file.write_text(json.dumps({"nodes": nodes}))
    return file


def prepare(study: Study) -> None:
    """A flow converts its models in turn, so each branch is prepared as a flow of its own."""
    branches = [write_flow(study, "segmentation", "pose"), write_flow(study, "depth")]
    study.prepare({f"flow-{one.stem}": ("flow", one, "--frames", 4) for one in branches}, PRESETS)


def run_flow(study: Study, name: str, *flags: object) -> Any:
    record = study.record(f"flow-{name}", "flow", write_flow(study, *NODES), *flags)
    for node in record["nodes"]:
        model = "{runtime} {precision}".format(**node["model"]) if node["model"] else node["type"]
        stages = ", ".join(f"{stage['name']} {ms(stage['mean_ms'])}" for stage in node["stages"])
        print(f"  {node['name']}, {model}: {stages} ms; objects {node['objects_per_frame']}")
    return record


def time_flat_out(study: Study) -> None:
    record = run_flow(study, "flat-out", "--duration", 3)
    rate = record["timing"]["inferences_per_s"]
    study.show("Headroom, frames/s", rate)
    study.at_least("People in a frame", record["nodes"][2]["objects_per_frame"], len(PEOPLE) - 0.5)
    with study.attempt("Bare TensorRT"):
        bare = study.baseline(STREAMS)
        for name, its in bare.items():
            study.show(f"Bare graphs on three streams, a wait for {name}, frames/s", its)
        study.at_least("Headroom over the faster of those", rate / max(bare.values()), 0.9)
    eager = min(study.baseline(name)["frames_per_s"] for name in EAGER)
    study.show("Eager PyTorch, a process for each model, frames/s", eager)
    study.at_least("Headroom over that", rate / eager, 4)


def time_live(study: Study) -> None:
    live = run_flow(study, "live", "--duration", study.options.live_seconds, "--set=in.rate=30")
    study.show("At 30 frames/s, p50 from capture to the last result, ms", live["timing"]["p50_ms"])
    study.at_most("At 30 frames/s, p99, ms", live["timing"]["p99_ms"], 5)
    study.at_most("At 30 frames/s, dropped", sum(node["dropped"] for node in live["nodes"]), 0)


def compare_isolation(study: Study) -> None:
    compared = run_flow(study, "isolation", "--compare-isolation")["flow"]
    for trial in compared["trials"]:
        print(json.dumps(trial))
    study.at_least("Isolations that ran", sum(not t["failure"] for t in compared["trials"]), 3)
    print("Recommended:", compared["recommended"], "since", compared["recommendation_reason"])


def time(study: Study) -> None:
    study.time_baselines([[STREAMS], EAGER])
    for part in [time_flat_out, time_live] + [compare_isolation] * study.options.isolation:
        with study.attempt(part.__name__):
            part(study)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--live-seconds", type=float, default=30, help="a p99 needs 13 or more")
    parser.add_argument("--isolation", action="store_true", help="also compare the isolations")
    sys.exit(run(parser, prepare=prepare, time=time))
