"""Which node of a live flow is named as the bottleneck."""

import json

import pytest
from support.cli import finding
from support.logs import explain

ROLES = {"camera": "source", "people": "model", "pose": "model", "video": "sink"}


@pytest.mark.parametrize(
    ("busy", "dropped", "message"),
    [
        ((0.1, 0.5, 0.2, 0.6), (0, 0, 0, 0), "The source sets the pace. video is the busiest"),
        ((0.1, 0.5, 0.2, 0.6), (0, 70, 0, 0), "people is the bottleneck"),
        ((0.1, 0.9, 0.2, 0.95), (0, 70, 0, 0), "people is the bottleneck"),
        ((0.99, 0.9, 0.2, 0.1), (3, 70, 0, 0), "people is the bottleneck"),
        ((0.1, 0.3, 0.95, 0.1), (0, 70, 0, 0), "pose is the bottleneck"),
        ((0.1, 0.5, 0.2, 0.99), (0, 1, 0, 70), "video is the bottleneck"),
    ],
)
def test_only_a_node_that_can_cost_frames_is_blamed_for_them(headroom, busy, dropped, message):
    nodes = [
        {"name": name, "role": role, "busy_share": share, "dropped": lost, "work": {"mean_ms": 9}}
        for (name, role), share, lost in zip(ROLES.items(), busy, dropped, strict=True)
    ]
    record = {"format_version": 1, "kind": "flow", "flow": {"live": True}, "nodes": nodes}
    assert message in finding(explain(headroom, json.dumps(record)), "flow-bottleneck")["message"]
