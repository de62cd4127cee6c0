"""Whole pipelines on 720p frames in FP16, beside bare TensorRT graphs and their makers' own code.

It needs a GPU, the packages of environments/references.txt, MMPose in .env/mmpose, TensorRT-RTX's
Python bindings of the version in python/libraries, and YOLACT's code in HEADROOM_YOLACT_SOURCE.
"""

import argparse
import json
import sys
from typing import Any

from study import CASES, POINT, Command, Study, ms, run

PRESETS = [name for name in CASES if name != "DINOv2DepthSmall" and not name.endswith("Batch")]
FURTHER_PROMPTS = 8


def prompts(count: int) -> str:
    points = [f"point {POINT[0] + 60 * index} {POINT[1] - 30 * index}" for index in range(count)]
    return f"--set=model_wrapper.prompts={json.dumps(points)}"


def runs_of(study: Study, preset: str) -> dict[str, Command]:
    dataset = study.frames / ("people.json" if "Pose" in preset else "")
    case = CASES[preset]
    command = ("run", "--preset", case.resized or preset, "--dataset", dataset, "--duration", 0.5)
    auto = (*command, "--optimize", "auto", "--skip-original", "--check-duration", 1)
    if case.resized:
        return {preset: (*auto, f"--set=model_wrapper.input_size={list(case.shape[2:])}")}
    if least := case.score_threshold:
        return {preset: (*auto, f"--set=model_wrapper.score_threshold={least}")}
    if "SAM" not in preset:
        return {preset: auto}
    return {preset: (*auto, prompts(1)), f"{preset}-prompts": (*auto, prompts(1 + FURTHER_PROMPTS))}


def chosen(study: Study) -> list[str]:
    return study.options.only or PRESETS


def prepare(study: Study) -> None:
    runs = {name: one for preset in chosen(study) for name, one in runs_of(study, preset).items()}
    study.prepare(runs, chosen(study))


def pipeline_ms(study: Study, name: str, command: Command) -> tuple[float, Any]:
    record = study.record(name, *command)
    runtime, pipeline = record["runtime"], record["pipeline"]
    shape = record["model"]["inputs"][0]["shape"]
    print(
        f"{name}: {runtime['name']} {runtime['precision']} at {'x'.join(map(str, shape))} on "
        f"{(record['context']['gpu'] or {'name': 'the CPU'})['name']}; the main graph takes "
        f"{ms(record['timing']['p50_ms'])} ms; {pipeline['count']} frames have a p90 of "
        f"{ms(pipeline['p90_ms'])} ms"
    )
    stages = (f"{stage['name']} {ms(stage['per_batch_ms'])}" for stage in record["stages"])
    sides = (f"{name} {how.rpartition(', ')[2]}" for name, how in record["model"]["graphs"].items())
    print(" ", ", ".join([*stages, *sides]))
    if reason := pipeline.get("cpu_reason"):
        print(" ", reason)
    return pipeline["p50_ms"], record


def time_preset(study: Study, preset: str) -> None:
    (name, command), *further = runs_of(study, preset).items()
    ours, record = pipeline_ms(study, name, command)
    study.show("  Headroom, ms", ours)
    # First-run work in a stage would show here.
    study.at_most("  Its slowest frame over its median", record["pipeline"]["max_ms"] / ours, 3)
    with study.attempt(f"{preset} in bare TensorRT"):
        bare = study.baseline(f"bare-{preset}")
        study.show("  Bare TensorRT, ms", bare["p50_ms"])
        if tuple(record["model"]["inputs"][0]["shape"][2:]) != CASES[preset].shape[2:]:
            raise ValueError(f"the bare graph takes another size, {CASES[preset].shape}")
        study.at_most("  Headroom, ms", ours, round(1.15 * bare["p50_ms"] + 0.3, 3))
    with study.attempt(f"{preset} in its maker's pipeline"):
        maker = study.baseline(f"maker-{preset}")
        study.show("  The maker's pipeline, ms", maker["p50_ms"])
        study.at_least("  The maker's over Headroom's", maker["p50_ms"] / ours, 3)
        study.at_least("  The maker's results in a frame", maker["objects"], 1)
    if (objects := record["outputs"]["objects_per_image"]) is not None:
        study.at_least("  Headroom's objects in a frame", objects, 1)
    for name, command in further:
        each = (pipeline_ms(study, name, command)[0] - ours) / FURTHER_PROMPTS
        study.at_most("  A further prompt, ms", each, 1.5)
        study.show("  The bare decoder, ms", study.baseline(f"bare-{preset}")["decoder_ms"])


def time(study: Study) -> None:
    study.time_baselines([[f"{kind}-{one}"] for one in chosen(study) for kind in ("bare", "maker")])
    for preset in chosen(study):
        with study.attempt(preset):
            time_preset(study, preset)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PRESETS)
    sys.exit(run(parser, prepare=prepare, time=time))
