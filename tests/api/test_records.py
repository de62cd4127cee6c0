"""`benchmark`, `run`, `optimize` and `explain`, and the Records that they return."""

import json
import pickle
import time
from pathlib import Path

import numpy as np
import pytest
from support.cli import write
from support.models import write_model

pytestmark = pytest.mark.unsanitized

QUICK = {"iterations": 10, "warm_up": 0}


def test_a_function_is_timed_after_its_first_run(hr):
    calls = []

    def nap():
        time.sleep(0.002 if calls else 0.3)
        calls.append(None)

    record = hr.benchmark(nap, **QUICK)
    assert (len(calls), record["timing.count"], record["name"]) == (11, 10, "nap")
    assert record["timing.min_ms"] >= 2 and record["startup.first_run_ms"] >= 300
    assert record["timing.mean_ms"] * 10 <= record["timing.duration_s"] * 1000
    assert record["energy.per_inference_j"] is None and record["energy.unknown_reason"]
    assert "too-few-samples" in [finding.id for finding in record.findings]
    assert "Latency is of one call" in record.html()


def test_the_peak_memory_is_the_benchmarks_own(passes):
    passes("""
        np.ones(200_000_000, np.uint8)
        large, small = (
            hr.benchmark(lambda: np.ones(size, np.uint8), iterations=1, warm_up=0)["memory"]
            for size in (100_000_000, 1)
        )
        assert 90 < large["peak_rss_mb"] - small["peak_rss_mb"] < 110, (large, small)""")


def test_what_cannot_be_timed_is_refused(hr):
    with pytest.raises(ZeroDivisionError):
        hr.benchmark(lambda: 1 / 0)
    for work in (lambda: (one for one in [1]), 3):
        with pytest.raises(hr.InputError, match=r"generator|takes a function"):
            hr.benchmark(work)
    for wrong in ({"iterations": 0}, {"duration": float("nan")}, {"warm_up": -1}, {"device": "x"}):
        with pytest.raises(hr.InputError):
            hr.benchmark(int, **wrong)


def test_a_record_is_the_commands_own(hr, headroom, model):
    record = hr.run(model, batch=[2, 3], settings={"runtime.threads": 1}, **QUICK)
    assert not list(Path().glob("headroom-results"))
    assert [point["timing"]["batch"] for point in record["sweep"]] == [2, 3]
    assert (record["runtime.threads"], record["sweep.1.timing.count"]) == (1, 10)
    assert record["stages.compute.count"] > 0
    assert (record["quality.top1"], record.get("timing.p50ms")) == (None, None)
    with pytest.raises(KeyError, match="p50ms"):
        record["timing.p50ms"]
    record.save("saved")
    assert dict(record) == json.loads(Path("saved/result.json").read_text())
    assert record == hr.Record.load("saved") == pickle.loads(pickle.dumps(record))
    assert str(record) == headroom("report", "saved").stdout.rstrip()
    assert record.html() == Path("saved/report.html").read_text()
    assert hr.explain(record).findings == hr.explain("saved").findings


def test_a_missed_limit_keeps_its_record(hr, model):
    with pytest.raises(hr.ResultError, match=r"timing\.count>10") as caught:
        hr.run(model, require=["timing.count>1", "timing.count>10"], **QUICK)
    assert [one["met"] for one in caught.value.record["requirements"]] == [True, False]
    with pytest.raises(hr.InputError, match="--no-such"):
        hr.run(model, no_such=1)
    with pytest.raises(hr.MachineError, match="cuda"):
        hr.run(model, device="cuda")


def test_examples_and_shapes_reach_the_model(hr):
    file = write_model("-open.onnx", "(float[N,W] x) => (float[N,W] y) { y = Mul(x, x) }")
    for given in ({"example_inputs": np.ones((2, 7))}, {"shape": (2, 7)}, {"shape": {"x": [2, 7]}}):
        assert hr.run(file, **given, **QUICK)["model.inputs.x.shape"] == [2, 7]
    estimate = hr.explain(file, np.ones((2, 7)), platform="jetson_agx_orin_64gb")
    assert estimate["kind"] == "estimate" and estimate["estimates"]
    optimized = hr.optimize(file, np.ones((2, 7)), precision="fp16", out="small")
    assert Path(optimized.model_path) == Path("small/optimized.onnx")
    assert hr.Model(optimized.model_path)([[3.0]]).tolist() == [[9]]


def test_a_notebook_and_the_report_leave_each_other_alone(hr, browser):
    name = '"></iframe><script>document.title = "broken"</script>&amp;'
    cell = hr.benchmark(int, name=name, **QUICK)._repr_html_()
    page = f"<title>notebook</title><style>h1 {{display: none}}</style>{cell}<p id=after>after</p>"
    browser.get(write("notebook.html", page).resolve().as_uri())
    assert browser.title == "notebook"
    assert browser.find_element("id", "after").value_of_css_property("color") == "rgba(0, 0, 0, 1)"
    browser.switch_to.frame(0)
    assert browser.find_element("tag name", "h1").text == name
