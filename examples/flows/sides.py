"""A node of tracking.yml. It says on which side of the picture each object is."""

from typing import Any


def process(frame: Any) -> None:
    for found in frame.objects:
        x, _, width, _ = found["box"]
        found["side"] = "left" if x + width / 2 < frame.width / 2 else "right"
