import json
import math
import random
from pathlib import Path

import pytest
from support.cli import DEMO, QUICK, finding, finding_ids, write
from support.logs import SAMPLES, nsys_table, sample
from support.models import write_model
from support.stand_ins import stand_in_model


def result(name, *p50s, **sections):
    runs = [{"timing": {"p50_ms": ms}} for ms in p50s]
    record = {"format_version": 1, "kind": "benchmark", "name": name, "runs": runs}
    record["timing"] = {"count": 1000, "p50_ms": p50s[0], "p99_ms": 99}
    return write(f"{name}.json", json.dumps(record | sections))


def compared(headroom, a, b):
    return headroom.record("compare", write("a", a), write("b", b))


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ([10, 10.1, 9.9, 10], [10.1, 10, 10.2, 10.1], "same"),
        ([10, 10.1, 9.9], [12, 12.1, 11.9], "slower"),
        ([10, 10.1, 9.9], [8, 8.1, 7.9], "faster"),
        ([10, 13, 8], [12, 9, 15], "unclear"),
        # One run each says nothing of the noise between runs, so the margin is wider.
        ([10], [10.1], "same"),
        ([10], [10.6], "unclear"),
        ([10], [12], "slower"),
    ],
)
def test_verdicts(headroom, a, b, verdict):
    record = headroom.record("compare", result("a", *a), result("b", *b))
    assert record["verdict"] == verdict
    ratio = math.prod(b) ** (1 / len(b)) / math.prod(a) ** (1 / len(a))
    assert record["ratio_ci"][0] < record["ratio"] == pytest.approx(ratio)
    assert record["ratio"] < record["ratio_ci"][1]


@pytest.mark.parametrize(
    ("timing", "verdict"),
    [({"min_ms": 12.9}, "slower"), ({"min_ms": 10}, "unclear"), ({"duration_s": 0.02}, "unclear")],
)
def test_a_disturbed_or_very_short_run_settles_little(headroom, timing, verdict):
    record = json.loads(result("b", 13).read_text())
    record["timing"] |= timing
    b = write("b.json", json.dumps(record))
    assert headroom.record("compare", result("a", 10), b)["verdict"] == verdict


def test_the_interval_covers_the_true_ratio(headroom):
    draw = random.Random(1)
    covered = 0
    for _ in range(100):
        a, b = ([mean * draw.lognormvariate(0, 0.08) for _ in range(4)] for mean in (10, 11))
        low, high = headroom.record("compare", result("a", *a), result("b", *b))["ratio_ci"]
        covered += low < 1.1 < high
    assert 90 <= covered < 100


def test_a_gate_for_ci(headroom):
    a, b = result("a", 10, 10.1, 9.9), result("b", 11, 11.1, 10.9)
    assert "10.0% slower" in headroom("compare", a, b, "--fail-if-slower", "5%", code=1).stderr
    assert headroom.record("compare", a, b, "--fail-if-slower", "15%")["verdict"] == "same"
    headroom("compare", b, a, "--fail-if-slower", "5%")
    headroom("compare", a, a, b, "--fail-if-slower", "5", code=1)
    noisy = headroom("compare", a, result("c", 9, 14), "--fail-if-slower", "5%", code=1)
    assert "is undecided" in noisy.stderr
    headroom("compare", a, SAMPLES / "jetson_clocks.txt", "--fail-if-slower", "5%", code=2)


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"partial": True, "error": "it crashed"}, "cut short: it crashed"),
        ({"quality": {"count": 5, "non_finite_count": 5}}, "nan-output"),
        ({"model": {"stand_in": True}}, "stand-in"),
        ({"program": {"arguments": ["app"]}}, "whole program"),
    ],
)
def test_a_fast_result_that_proves_nothing_fails_the_gate(headroom, sections, cause):
    sound, fast = result("a", 10, 10, 10), result("b", 1, 1, 1, **sections)
    headroom("compare", sound, fast)
    assert cause in headroom("compare", sound, fast, "--fail-if-slower", "5%", code=1).stderr
    slow = result("c", 99, 99, 99, **sections)
    assert cause in headroom("compare", slow, sound, "--fail-if-slower", "5%", code=1).stderr


def test_noise_never_lets_a_slowdown_of_a_third_pass(headroom):
    draw = random.Random(2)
    for _ in range(30):
        a, b = ([mean * draw.lognormvariate(0, 0.2) for _ in range(3)] for mean in (10, 13))
        headroom("compare", result("a", *a), result("b", *b), "--fail-if-slower", "5%", code=1)


def test_one_slower_test_is_not_hidden_by_a_faster_one(headroom):
    mixed = sample("llama-bench.md", "40.25", "80.50", "1250.50", "1160.00")
    sides = write("a", sample("llama-bench.json")), write("b", mixed)
    assert "slower" in headroom("compare", *sides, "--fail-if-slower", "5%", code=1).stderr


def test_a_gate_takes_rounds_until_it_can_tell(headroom, model):
    flags = ("--rerun", model, model, *QUICK, "--fail-if-slower")
    assert headroom.record("compare", *flags, "900%")["comparisons"][0]["b_runs"] >= 6
    slower = write_model("slower.onnx", "(float[1,999999] x) => (float[1,999999] y) { y = Erf(x) }")
    record = headroom.record("compare", "--rerun", model, slower, *flags[3:], "5%", code=1)
    assert record["ratio_ci"][0] > 1.05


def test_a_run_that_was_cut_short_settles_nothing(headroom):
    cut = result("b", 5, partial=True)
    assert headroom.record("compare", result("a", 10), cut)["verdict"] == "unclear"


def test_kernels_and_calls_are_matched_across_versions(headroom):
    changes = ("int=64>(float const *", "int=64, Params<float>>(float const *")
    changes += ("maxwell_sgemm_128x64_nn", "volta_sgemm_32x32_nn", "cudaLaunch", "cudaLaunchKernel")
    changes += ("30.000ms        10  3.0000ms  2.9000ms  3.1000ms", "90ms 10 9ms 9ms 9ms")
    changes += ("50.000ms      2010  24.875us  20.000us  110.00us", "201ms 2010 100us 90us 200us")
    record = compared(headroom, sample("nvprof.txt"), sample("nvprof.txt", *changes))
    (comparison,) = record["comparisons"]
    found = [(row["a_ms"], row["b_ms"], row["replaced"]) for row in comparison["kernels"]]
    assert sorted(found) == [(10, 10, False), (30, 90, True), (160, 160, False)]
    calls = {row["name"]: (row["a_ms"], row["b_ms"]) for row in comparison["api_calls"]}
    assert calls["cudaLaunchKernel"] == (50, 201)
    assert calls["cudaFree"] == pytest.approx((10, 10))
    assert "3.0 times slower" in finding(record, "kernel-changed")["message"]
    assert "the same 2,010 launches rose from 25 to 100 µs" in str(finding(record, "launch-bound"))
    assert record["verdict"] == "slower"


def test_the_same_profile_in_two_formats_has_no_cause(headroom):
    record = compared(headroom, sample("nvprof.txt"), sample("nsys.csv"))
    assert (record["ratio"], finding_ids(record)) == (pytest.approx(1), ["startup-cost"])


def test_profiles_of_different_amounts_of_work_settle_nothing(headroom):
    record = compared(headroom, nsys_table([("map", 10, 10)]), nsys_table([("map", 30, 30)]))
    assert (record["ratio"], record["verdict"]) == (pytest.approx(3), "unclear")


def test_two_engines(headroom):
    changes = ("0.1000       0.1000", "2.0000       2.0000", "median = 4.005", "median = 9")
    changes += ("min = 3.98", "min = 8.9")
    changes += ("CUDA Graph: Disabled", "CUDA Graph: Enabled\nIdle time: 100ms")
    record = compared(headroom, sample("trtexec.log"), sample("trtexec.log", *changes))
    (comparison,) = record["comparisons"]
    assert comparison["differences"] == [{"name": "CUDA graph", "a": "off", "b": "on"}]
    assert comparison["layers"][0]["name"] == "all reformatting"
    assert comparison["stages"][0]["name"] == "compute"
    assert {"reformat-overhead", "idle-clock-ramp"} == set(finding_ids(record))


def test_the_files_of_one_side_bring_their_energy(headroom):
    side = f"{SAMPLES / 'trtexec.log'},{SAMPLES / 'tegrastats.log'}"
    assert [one["energy_j"] for one in headroom.record("compare", side, side)["sides"]] == [
        0.1,
        0.1,
    ]


def test_language_models(headroom):
    faster = sample("llama-bench.md", "40.25", "80.50")
    assert compared(headroom, sample("llama-bench.json"), faster)["verdict"] == "faster"
    mixed = faster.replace("1250.50", "600.00")
    assert compared(headroom, sample("llama-bench.json"), mixed)["verdict"] == "unclear"


def test_rerun_takes_turns_and_draws_both(headroom):
    flags = ("--rerun", "--rounds", 3, *QUICK, "--out", "out")
    record = headroom.record("compare", DEMO / "scenario.yml", DEMO / "scenario.yml", *flags)
    assert (record["comparisons"][0]["a_runs"], record["comparisons"][0]["b_runs"]) == (3, 3)
    html = Path("out/report.html").read_text()
    assert "Inferences that were done by each latency" in html
    assert "Top-1, %" in html
    sides = ("out/side-1.json", "out/side-2.json")
    assert len(headroom.record("report", "--measurements", *sides)["sides"]) == 2


def test_a_side_that_fails_ends_the_rerun(headroom, model, tmp_path, monkeypatch):
    broken = stand_in_model(tmp_path, monkeypatch, "aborts-on-load")
    assert "crashed" in headroom.refusal("compare", "--rerun", model, broken, *QUICK, code=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name two"),
        (("model.onnx",), "add --rerun"),
        (("a.json", "--iterations", 5), "need --rerun"),
        (("a.json", "--margin", "much"), "takes a percentage"),
        (("a.json", "--fail-if-slower", "0.05"), "write the % sign"),
        (("absent",), "cannot read absent"),
    ],
)
def test_refusals(headroom, arguments, message):
    assert message in headroom.refusal("compare", result("a", 1), *arguments)
