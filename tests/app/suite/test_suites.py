import csv
import json
import signal
from pathlib import Path

import numpy as np
import pytest
from support.cli import DEMO, QUICK, ROOT, wait_until, write
from support.models import write_model


def suite(*rows, file="suite.yml", **top):
    return write(file, json.dumps({"groups": [{"name": "Small", "rows": rows}]} | top))


def run(headroom, *flags, code=0):
    return headroom.quick("suite.yml", "--out", "out", *flags, code=code)["suite"]


def column(rows, key):
    return [row[key] for row in rows]


def result_of(row):
    return json.loads(Path("out", row["result"]).read_text())


def test_one_report_has_a_table_for_each_group(headroom, model):
    scenario = DEMO / "scenario.yml"
    groups = [
        {"name": "Bare <b>", "scenario": model.name, "rows": [{"name": "one | two"}]},
        {"name": "Clothes", "set": {"inference_loop.inference_limit": 20}, "rows": [str(scenario)]},
    ]
    write("suite.yml", json.dumps({"suite": "A study", "groups": groups}))
    summary = headroom("run", "suite.yml", *QUICK).stdout
    folder = Path("headroom-results/a-study")
    rows = json.loads((folder / "result.json").read_text())["suite"]
    own = json.loads((folder / rows[1]["result"]).read_text())
    assert column(rows, "status") == ["done", "done"]
    assert (rows[1]["p50_ms"], own["quality"]["count"]) == (own["timing"]["p50_ms"], 20)
    assert (rows[0]["quality"], rows[1]["quality"]["value"]) == (None, own["quality"]["top1"])
    assert dict(rows[1]["stage_ms"]) == {stage["name"]: stage["mean_ms"] for stage in own["stages"]}
    html = (folder / "report.html").read_text()
    assert "<h2>Bare &#60;b&#62;</h2>" in html
    assert "<h2>Clothes</h2>" in html
    assert f"Top-1 {own['quality']['top1']:.1%}" in summary
    assert "one | two" in headroom("report", folder).stdout


def test_a_row_is_set_against_its_reference(headroom):
    rows = [{"name": "plain"}, {"name": "other", "reference": "plain"}]
    top = {"set": {"inference_loop.inference_limit": 8}, "matrix": {"benchmark.batch": [1, 2]}}
    suite(*rows, scenario=str(DEMO / "scenario.yml"), **top)
    rows = run(headroom)
    assert column(rows, "reference") == [None, None, "plain (batch 1)", "plain (batch 2)"]
    assert rows[3]["pipeline"] == result_of(rows[3])["pipeline"]
    with Path("out/results.csv").open(newline="") as file:
        exported = list(csv.DictReader(file))
    assert (exported[0]["pipeline_speedup"], exported[3]["reference"]) == ("", "plain (batch 2)")
    plain, other = rows[1], rows[3]
    expected = {
        "pipeline_speedup": plain["pipeline"]["p50_ms"] / other["pipeline"]["p50_ms"],
        "graph_speedup": plain["p50_ms"] / other["p50_ms"],
        "rss_ratio": other["peak_rss_mb"] / plain["peak_rss_mb"],
        "reference_quality": plain["quality"]["value"],
    }
    assert {key: float(exported[3][key]) for key in expected} == pytest.approx(expected)


def test_gains_are_of_rows_that_were_measured_in_the_same_place(headroom):
    def row(name, target, ms, joules, ap, **more):
        quality = {"key": "ap", "label": "AP", "unit": "fraction", "value": ap}
        figures = {"p50_ms": ms, "pipeline": {"p50_ms": ms + 2}, "energy_j": joules}
        place = {"group": "G", "name": name, "target": target, "status": "done"}
        return place | figures | {"quality": quality} | more

    rows = [
        row("plain", "a", 99, 9, 0.1, status="invalid"),
        row("plain", "b", 10, 4, 0.5, p50_noise=0.3),
        *(row("fast", target, 1, 1, 0.49, reference="plain") for target in "ab"),
    ]
    whole = {"format_version": 1, "kind": "suite", "context": {}, "suite": rows}
    record = write("r.json", json.dumps(whole))
    report = headroom("report", record).stdout
    assert "neither are the gains: plain." in report
    gains = report.split("Gains")[1].split("The pipeline and")[0]
    (line,) = (line.split() for line in gains.splitlines() if "fast" in line)
    assert " ".join(line) == "fast on b plain 4.00 times 10.0 times -75.0% AP 50.0% → 49.0%"


def test_the_innermost_setting_wins_and_flags_win_over_all(headroom, model):
    rows = [{"name": "group's"}, {"name": "own", "set": {"benchmark.batch": 4}}]
    groups = [
        {"name": "A", "rows": [{"name": "suite's"}]},
        {"name": "B", "set": {"benchmark.batch": 3}, "rows": rows},
    ]
    top = {"scenario": model.name, "set": {"benchmark.batch": 2, "benchmark.iterations": 99}}
    write("suite.yml", json.dumps(top | {"groups": groups}))
    timings = [result_of(row)["timing"] for row in run(headroom)]
    assert (column(timings, "batch"), column(timings, "count")) == ([2, 3, 4], [10] * 3)


def test_paths_are_from_the_suites_folder(headroom, model):
    write("study/a.onnx", model.read_bytes())
    write("study/inner/s.yml", "model_wrapper: {parameters: {model_path: absent.onnx}}")
    row = {"scenario": "inner/s.yml", "set": {"model_wrapper.model_path": "a.onnx"}}
    rows = headroom.quick(suite("a.onnx", row, file="study/suite.yml"))["suite"]
    assert [(row["name"], row["status"]) for row in rows] == [("a", "done"), ("s", "done")]
    assert not Path("headroom-results").exists()


def test_what_cannot_be_had_or_does_not_fit_is_skipped(headroom, model, server):
    huge = {
        "preset": "SDXL",
        "set": {"model_wrapper.parameter_count": 1e13, "model_wrapper.random_weights": True},
    }
    elsewhere = {
        "name": "Thor",
        "scenario": model.name,
        "set": {"platform.name": "jetson_thor_devkit"},
    }
    suite(f"{server.url}/gone.onnx", "absent.onnx", huge, elsewhere, model.name)
    rows = run(headroom)
    assert column(rows, "status") == ["skipped"] * 4 + ["done"]
    report = Path("out/report.md").read_text()
    for row, cause in zip(rows, ("404", "No such file", "does not fit", "thor"), strict=False):
        assert cause in row["reason"]
        assert cause in report
    server.files["/gone.onnx"] = model.read_bytes()
    assert run(headroom)[0]["status"] == "done"


def test_a_failed_row_ends_no_other(headroom, model):
    suite(write("broken.onnx", "<html>").name, model.name)
    rows = run(headroom, code=3)
    assert column(rows, "status") == ["failed", "done"]
    assert "broken.onnx" in rows[0]["reason"]


def test_a_missed_limit_is_exit_code_1(headroom, model):
    suite(
        model.name,
        {"name": "b", "scenario": model.name, "set": {"benchmark.require": "timing.count>10"}},
    )
    assert column(run(headroom, code=1), "status") == ["done", "missed"]
    assert column(run(headroom, "--require", "timing.count>0", code=1), "status") == [
        "done",
        "missed",
    ]


def test_a_row_with_limits_may_not_be_skipped(headroom, model):
    suite("absent.onnx", model.name)
    rows = run(headroom, "--require", "timing.count>0", code=3)
    assert column(rows, "status") == ["failed", "done"]


def test_every_file_tells_of_a_row_that_is_invalid(headroom, model):
    graph = (
        "(float[N,1,28,28] x) => (float[N,10] y) { f = Flatten(x) m = MatMul(f, w) y = Sqrt(m) }"
    )
    write_model("nan.onnx", graph, w=np.full((784, 10), np.nan, np.float32))
    dataset = {"type": "ImageFolderDataset", "parameters": {"dataset_root": str(DEMO / "images")}}
    suite(
        {"scenario": "nan.onnx", "preset": "FashionMNIST", "set": {"dataset": dataset}}, model.name
    )
    assert column(run(headroom, code=1), "status") == ["invalid", "done"]
    for name in ("report.md", "report.html", "result.json", "results.csv", "junit.xml"):
        assert "NaN or infinity" in Path("out", name).read_text()
    assert 'failures="1"' in Path("out/junit.xml").read_text()
    headroom("report", "out")


def test_only_picks_rows_and_the_report_keeps_earlier_ones(headroom, model):
    suite(*({"name": name, "scenario": model.name} for name in ("One", "Two", "Three")))
    assert column(run(headroom, "--only", "two"), "name") == ["Two"]
    rows = run(headroom, "--only", "small, ONE")
    assert (column(rows, "name"), column(rows, "resumed")) == (["One", "Two"], [False, True])
    assert "no row has 'four'" in headroom.refusal("run", "suite.yml", "--only", "four")
    assert "suite" in headroom.refusal("run", model, "--only", "two")


def test_a_precision_reaches_each_row_in_its_own_way(headroom, model):
    np.save("x.npy", np.ones((1, 4), np.float32))
    suite({"scenario": model.name, "set": {"benchmark.input.x": "x.npy"}}, {"preset": "SDXL"})
    assert "skipped" not in headroom("check", "suite.yml", "--precision", "fp16").stderr
    assert (
        "SDXL: It will be skipped" in headroom("check", "suite.yml", "--precision", "int8").stderr
    )


def test_an_interrupted_suite_reports_and_resumes(headroom, model, server):
    server.files["/slow.onnx"] = model.read_bytes()
    server.gate.clear()
    suite(model.name, f"{server.url}/slow.onnx", {"name": "last", "scenario": model.name})
    process = headroom.start("run", "suite.yml", *QUICK, "--out", "out", "--json")
    wait_until(lambda: server.requests)
    process.send_signal(signal.SIGINT)
    record = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, record["partial"]) == (130, True)
    assert column(record["suite"], "status") == ["done", "untried", "untried"]
    server.gate.set()
    assert column(run(headroom), "resumed") == [True, False, False]


def test_names_that_look_alike_keep_their_own_results(headroom, model):
    suite(*({"name": name, "scenario": model.name} for name in ("a b", "A/b", "../..", "模型")))
    rows = run(headroom)
    assert [result_of(row)["name"] for row in rows] == ["a b", "A/b", "../..", "模型"]
    assert all(
        row["result"].startswith("rows/small/") and ".." not in row["result"] for row in rows
    )


def test_a_row_that_a_flag_does_not_apply_to_is_skipped(headroom, model):
    suite(model.name, {"name": "b", "scenario": model.name, "set": {"benchmark.streams": 2}})
    rows = run(headroom, "--iterations", 1)
    assert column(rows, "status") == ["done", "skipped"]
    assert "fewer iterations than streams" in rows[1]["reason"]


def test_what_stops_every_row_is_one_error(headroom, model):
    suite(model.name, {"name": "b", "scenario": model.name})
    assert "threds" in headroom.refusal("run", "suite.yml", "--set", "runtime.threds=1")
    run = headroom("run", "suite.yml", "--platform", "jetson_thor_devkit", "--out", "out", code=3)
    assert "--platform host" in run.stderr.splitlines()[-1]
    assert not Path("out/result.json").exists()


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ("{name: b, scenario: relu.onnx, set: {runtime.threds: 1}}", "threds"),
        ("{preset: SDXXL}", "nearest is 'SDXL'"),
        ("absent.yml", "absent.yml"),
        ("suite.yml", "a suite"),
        ("relu.onnx", "two rows called 'relu'"),
        ("{name: b, scenario: relu.onnx, reference: b}", "no earlier row of Small"),
        ("{name: b}", "needs a scenario or a preset"),
        ("{name: b, scenaro: relu.onnx}", "scenaro"),
        ("{name: b, scenario: relu.onnx, set: [a]}", "takes a map"),
    ],
)
def test_a_mistake_in_the_last_row_is_refused_before_the_first_runs(headroom, model, last, cause):
    write("suite.yml", f"groups:\n- name: Small\n  rows:\n  - relu.onnx\n  - {last}\n")
    for command in (("check",), ("run", "--out", "out")):
        message = headroom.refusal(*command, "suite.yml")
        assert "suite.yml:5" in message
        assert cause in message
    assert not Path("out").exists()


def test_rows_may_not_render_over_each_other(headroom):
    suite({"preset": "SDXL"}, {"preset": "SegmindVega"})
    assert "another row writes" in headroom.refusal("check", "suite.yml", "--render", "pictures")


@pytest.mark.parametrize("flags", [(), ("--stand-in", "--platform", "host")])
def test_the_thor_study_is_valid(headroom, monkeypatch, server, flags):
    for site in ("KENNING", "GITHUB"):
        monkeypatch.setenv(f"HEADROOM_{site}_MIRROR", server.url)
    checked = headroom("check", ROOT / "examples/thor/suite.yml", *flags, "--json")
    groups = set(column(json.loads(checked.stdout)["suite"], "group"))
    assert {"Depth", "Pose", "SAM", "Text to image", "LLM"} < groups
    paired = {row["group"] for row in json.loads(checked.stdout)["suite"] if row["reference"]}
    assert paired == groups - {"LLM"}
    assert "will be skipped" not in checked.stderr
    assert not server.requests


def test_the_small_study_is_valid(headroom):
    checked = headroom("check", ROOT / "examples/thor/small.yml", "--json")
    references = column(json.loads(checked.stdout)["suite"], "reference")
    assert [reference is not None for reference in references] == [False, True] * 3
    assert "will be skipped" not in checked.stderr
