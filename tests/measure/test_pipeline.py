"""The time from decoded samples to results. The tasks' own tests hold it for several graphs."""

import json

import pytest
from support.cli import DEMO, QUICK, runs_per_batch, write

SCENARIO = DEMO / "scenario.yml"
FEW = ("--set", "inference_loop.inference_limit=3")


def test_a_small_dataset_is_timed_again_and_scored_once(headroom):
    record = headroom.quick(SCENARIO, *FEW, "--require", "pipeline.p99_ms<1e6")
    pipeline = record["pipeline"]
    assert (record["quality"]["count"], pipeline["count"], pipeline["batch"]) == (3, 368, 1)
    assert set(runs_per_batch(record).values()) == {1}
    low, high = pipeline["p50_ci_ms"]
    assert low <= pipeline["p50_ms"] <= min(high, pipeline["p90_ms"])
    assert pipeline["p90_ms"] <= pipeline["p99_ms"] <= pipeline["max_ms"]
    gain = pipeline["samples_per_s"] * pipeline["mean_ms"] / 1e3
    assert gain > 1 if pipeline["overlapped"] else gain == pytest.approx(1, rel=1e-9)
    report = headroom("report", write("result.json", json.dumps(record))).stdout
    assert "Pipeline, p50" in report and "Pipeline throughput" in report


def test_each_repeat_and_batch_size_times_whole_batches(headroom):
    record = headroom.quick(SCENARIO, *FEW, "--batch", "2,8", "--repeats", 2)
    runs = [run["pipeline"] for run in record["runs"]]
    assert [run["batch"] for run in runs] == [2, 2, 8, 8]
    assert record["pipeline"] == record["sweep"][0]["pipeline"]
    assert record["quality"]["count"] == 3
    assert set(runs_per_batch(record).values()) == {1}
    for point, own in zip(record["sweep"], (runs[:2], runs[2:]), strict=True):
        pooled = point["pipeline"]
        assert pooled["count"] == sum(run["count"] for run in own)
        total_ms = sum(run["count"] * run["mean_ms"] for run in own)
        assert pooled["mean_ms"] == pytest.approx(total_ms / pooled["count"])
        assert all(pooled["p50_ci_ms"][0] <= run["p50_ms"] <= pooled["p50_ci_ms"][1] for run in own)


def test_a_limit_on_the_pipeline_says_why_it_has_no_value(headroom, model):
    bare = headroom("run", model, *QUICK, "--require", "pipeline.p50_ms<1e6", code=1)
    assert "only a task that runs on samples" in bare.stdout
    hurried = ("--max-duration", 0.001, "--require", "pipeline.p99_ms<1e6")
    assert "too few" in headroom("run", SCENARIO, *QUICK, *FEW, *hurried, code=1).stdout
    search = headroom("tune", model, "--objective", "pipeline.p50_ms", code=2)
    assert "runs on samples" in search.stderr


def test_compare_shows_both_pipelines(headroom):
    a = headroom.quick(SCENARIO, *FEW)
    b = a | {"pipeline": a["pipeline"] | {"p50_ms": 3 * a["pipeline"]["p50_ms"]}}
    files = write("a.json", json.dumps(a)), write("b.json", json.dumps(b))
    record = headroom.record("compare", *files)
    assert record["comparisons"][0]["pipeline_ratio"] == pytest.approx(3)
    assert [side["pipeline"] for side in record["sides"]] == [a["pipeline"], b["pipeline"]]
    assert "Pipeline, B over A" in headroom("compare", *files).stdout


def test_a_record_without_times_per_batch_gets_them(headroom):
    stages = [
        {"name": "encoder", "count": 2, "mean_ms": 5},
        {"name": "decoder", "count": 8, "mean_ms": 1},
    ]
    whole = headroom.quick(SCENARIO, *FEW)
    old = write("old.json", json.dumps(whole | {"stages": stages, "pipeline": None}))
    assert [stage["per_batch_ms"] for stage in headroom.record("report", old)["stages"]] == [5, 4]


def test_the_report_says_why_a_gpu_left_work_to_the_cpu(headroom):
    record = headroom.quick(SCENARIO, *FEW, "--repeats", 2)
    assert (record["pipeline"]["preprocessing"], record["pipeline"]["postprocessing"]) == (
        "cpu",
    ) * 2
    assert "ran on the CPU" not in headroom("report", write("cpu.json", json.dumps(record))).stdout
    record["runtime"]["device"] = "cuda:0"
    record["pipeline"] |= {"postprocessing": "gpu", "cpu_reason": "no kernel"}
    report = headroom("report", write("gpu.json", json.dumps(record))).stdout
    assert "Its preprocessing ran on the CPU: no kernel." in report
