"""The tracker beside Ultralytics' ByteTrack, on the same detections and scored by py-motmetrics.

The detections are the true boxes with seeded noise, misses and false boxes. The true boxes are
those of MOTChallenge's two TUD sequences, which come with the scorer, and of a made-up crowd.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import motmetrics
import numpy as np
from common import HEADROOM, Scoreboard, json_output
from ultralytics.engine.results import Boxes
from ultralytics.trackers.byte_tracker import BYTETracker
from ultralytics.utils import YAML, IterableSimpleNamespace
from ultralytics.utils.checks import check_yaml

SEEDS = range(10)
# Each frame is an array of rows: x, y, width and height, and then a score or a track's number.
Frames = list[Any]


def tud(name: str) -> Frames:
    rows = np.loadtxt(Path(motmetrics.__file__).parent / f"data/{name}/gt.txt", delimiter=",")
    return [rows[rows[:, 0] == frame][:, [2, 3, 4, 5, 1]] for frame in np.unique(rows[:, 0])]


def crowd(people: int = 50, frames: int = 300) -> Frames:
    """They wander over a frame of 1920 by 1080, and turn back at its edges."""
    rng = np.random.default_rng(0)
    sizes = rng.uniform(80, 200, (people, 1)) * [0.4, 1]
    room = [1920, 1080] - sizes
    places, speeds = rng.uniform(0, room), rng.normal(0, 3, (people, 2))
    truth = []
    for _ in range(frames):
        speeds = 0.99 * speeds + rng.normal(0, 0.3, speeds.shape)
        speeds[(places + speeds < 0) | (places + speeds > room)] *= -1
        places = places + speeds
        truth.append(np.column_stack([places, sizes, np.arange(people)]))
    return truth


def overlaps(first: Any, second: Any) -> Any:
    a, b = first[:, None], second[None]
    ends = np.minimum(a[..., :2] + a[..., 2:4], b[..., :2] + b[..., 2:4])
    return (ends - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)


def detect(truth: Frames, seed: int) -> Iterator[Any]:
    """Someone behind a nearer person scores less, and is missed more often."""
    rng = np.random.default_rng(seed)
    for boxes in truth:
        feet = boxes[:, 1] + boxes[:, 3]
        hidden = (overlaps(boxes, boxes) * (feet > feet[:, None])).max(1) / boxes[:, 2:4].prod(1)
        noisy = boxes[:, :4] + rng.normal(0, 0.04, (len(boxes), 4)) * boxes[:, [2, 3, 2, 3]]
        scores = (0.85 - 0.8 * hidden + rng.normal(0, 0.1, len(boxes))).clip(0.01, 0.99)
        seen = np.column_stack([noisy, scores])[rng.random(len(boxes)) > 0.05 + 0.5 * hidden]
        false = rng.uniform([0, 0, 30, 60, 0.05], [600, 400, 80, 200, 0.4], (rng.poisson(0.5), 5))
        found = np.concatenate([seen, false]).astype(np.float32)
        yield found[np.argsort(-found[:, 4])]


def by_headroom(detections: Frames) -> tuple[Frames, float]:
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps([rows.tolist() for rows in detections]), file=file, flush=True)
        result = json_output(HEADROOM.with_name("tracker_loop"), file.name)
    return [np.reshape(rows, (-1, 5)) for rows in result["tracks"]], result["seconds"]


def by_ultralytics(detections: Frames) -> tuple[Frames, float]:
    tracker = BYTETracker(IterableSimpleNamespace(**YAML.load(check_yaml("bytetrack.yaml"))))
    tracks, seconds = [], 0.0
    for rows in detections:
        corners = rows[:, :2], rows[:, :2] + rows[:, 2:4]
        boxes = Boxes(np.column_stack([*corners, rows[:, 4], np.zeros(len(rows))]), (1080, 1920))
        start = time.perf_counter()
        found = tracker.update(boxes).reshape(-1, 8)
        seconds += time.perf_counter() - start
        tracks.append(np.column_stack([found[:, :2], found[:, 2:4] - found[:, :2], found[:, 4]]))
    return tracks, seconds


def idf1(truth: Frames, tracks: Frames) -> float:
    events = motmetrics.MOTAccumulator(auto_id=True)
    for true, found in zip(truth, tracks, strict=True):
        # The scorer's own iou_matrix does not run on NumPy 2.
        ious = motmetrics.distances.boxiou(true[:, None, :4], found[None, :, :4])
        events.update(true[:, 4], found[:, 4], np.where(ious >= 0.5, 1 - ious, np.nan))
    return 100 * float(motmetrics.metrics.create().compute(events, ["idf1"])["idf1"].iloc[0])


def main() -> int:
    board = Scoreboard()
    scenes = {name: tud(name) for name in ("TUD-Campus", "TUD-Stadtmitte")} | {"A crowd": crowd()}
    for name, truth in scenes.items():
        figures = []
        for who, track in (("Headroom", by_headroom), ("Ultralytics", by_ultralytics)):
            runs = [track(list(detect(truth, seed))) for seed in SEEDS]
            score = mean(idf1(truth, tracks) for tracks, _ in runs)
            micros = 1e6 * mean(seconds for _, seconds in runs) / len(truth)
            board.show(f"{name}, {who}, IDF1", score, f"in {micros:.1f} µs a frame")
            figures.append((score, micros))
        (score, micros), (their_score, their_micros) = figures
        board.at_most(f"{name}, IDF1 points from Ultralytics'", abs(score - their_score), 1)
        board.at_most(f"{name}, share of Ultralytics' time", micros / their_micros, 0.1)
    return int(not board.all_met)


if __name__ == "__main__":
    sys.exit(main())
