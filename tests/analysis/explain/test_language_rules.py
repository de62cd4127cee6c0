"""Each rule, on a Record where it must fire and on its nearest neighbour where it must not."""

import json

import pytest
from support.cli import finding_ids
from support.logs import explain


def result(model=None, features=("AVX2",), rows=()):
    record = {
        "format_version": 1,
        "kind": "benchmark",
        "context": {"architecture": "x86_64"},
        "runtime": {"device": "cpu", "settings": {"cpu_features": dict.fromkeys(features, "1")}},
        "language_model": {"layer_count": 30, "gpu_layers": 0} | (model or {}),
        "llm": [{"generated_tokens": 128, "bytes_per_token": 1e9} | row for row in rows],
    }
    return json.dumps(record)


def needs(percent):
    return result({"needed_bytes": percent, "available_bytes": 100, "fits": percent <= 100})


def at_share(share):
    return result(rows=[{"tokens_per_s": 10, "bandwidth_share": share}])


def falls_to(rate):
    return result(rows=[{"tokens_per_s": 10}, {"tokens_per_s": rate, "context_depth": 8192}])


@pytest.mark.parametrize(
    ("record", "found"),
    [
        (needs(89), []),
        (needs(91), ["memory-tight"]),
        (needs(101), ["does-not-fit"]),
        (result({"gpu_layers": 30}), ["cpu-fallback"]),
        (result({"gpu_layers": 31}, features=()), []),
        (result(features=("SSE3",)), ["generic-build"]),
        (at_share(0.45), ["below-bandwidth"]),
        (at_share(0.55), ["memory-bound"]),
        (at_share(1.2), ["above-peak"]),
        (falls_to(7), []),
        (falls_to(6), ["slows-with-context"]),
    ],
    ids=lambda value: "" if isinstance(value, str) else "+".join(value),
)
def test_findings(headroom, record, found):
    assert finding_ids(explain(headroom, record)) == found
