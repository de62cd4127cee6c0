"""A metric that Headroom's own code has never heard of is shown, compared and required."""

import json
from pathlib import Path

from support.cli import ROOT, finding, finding_ids, write


def scored(name, wer):
    record = json.loads((ROOT / "tests/report/stored/v1-classification.json").read_text())
    headline = {"key": "wer", "label": "Word error rate", "unit": "fraction", "value": wer}
    headline |= {"interval": [wer - 0.01, wer + 0.01], "higher_is_better": False}
    other = {"key": "lag_s", "label": "Lag", "unit": "s", "value": 1.5, "note": "behind the voice"}
    quality = {"task": "speech", "count": 900, "count_unit": "word", "metrics": [headline, other]}
    return write(f"{name}.json", json.dumps(record | {"name": name, "quality": quality}))


def test_every_report_shows_it(headroom):
    summary = headroom("report", scored("a", 0.125), "--out", "out").stdout
    for text in (summary, Path("out/report.md").read_text(), Path("out/report.html").read_text()):
        for part in ("Word error rate", "12.5%", "95% interval 11.5% to 13.5%, on 900 words"):
            assert part in text
    assert "- Lag: **1.50 s** (behind the voice)" in Path("out/report.md").read_text()


def test_it_has_keys_of_its_own_for_scripts_and_limits(headroom):
    path = scored("a", 0.125)
    limits = ("--require", "quality.wer<0.13", "--require", "quality.wer_ci.1<0.14")
    quality = headroom.record("report", path, *limits)["quality"]
    assert (quality["wer"], quality["lag_s"], quality["top1"]) == (0.125, 1.5, None)
    missed = headroom("report", path, "--json", "--require", "quality.wer<0.12", code=1)
    assert "missed the limit quality.wer<0.12" in missed.stderr


def test_the_released_keys_take_limits_too(headroom):
    path = ROOT / "tests/report/stored/v1-classification.json"
    limits = ("--require", "quality.top1>0.5", "--require", "quality.top1_ci.0>0.5")
    results = headroom.record("report", path, *limits)["requirements"]
    quality = json.loads(path.read_text())["quality"]
    assert [result["value"] for result in results] == [quality["top1"], quality["top1_ci"][0]]


def test_a_limit_on_a_metric_that_the_result_lacks_is_never_met(headroom):
    path = scored("a", 0.125)
    missed = headroom("report", path, "--json", "--require", "quality.cer<0.5", code=1)
    assert "no such value; its metrics are wer, lag_s" in missed.stderr
    assert "is 'top1'" in headroom.refusal("report", path, "--require", "quality.top_1>0.5")


def test_a_comparison_shows_it(headroom):
    sides = (scored("a", 0.125), scored("b", 0.25))
    summary = headroom("compare", *sides, "--out", "out").stdout
    assert all(part in summary for part in ("Word error rate", "12.5%", "25.0%"))
    assert "Word error rate, %" in Path("out/report.html").read_text()


def test_damage_is_judged_in_its_own_direction(headroom):
    def explained(change):
        record = json.loads(scored("a", 0.1 + change).read_text())
        fidelity = {"quality_key": "wer", "quality_unit": "fraction", "quality_change": change}
        fidelity |= {"quality_loss": change / 0.1, "quality_count": 900, "constant": False}
        path = write("b.json", json.dumps(record | {"fidelity": fidelity}))
        return headroom.record("explain", path)

    assert finding(explained(0.05), "optimization-damage")["severity"] == "error"
    assert "optimization-damage" not in finding_ids(explained(-0.05))
