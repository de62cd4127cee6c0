import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from support.cli import DEMO, QUICK, wait_until, write
from support.models import write_model
from support.stand_ins import stand_in_model

pytestmark = pytest.mark.usefixtures("tools")
SHORT = ("--runtimes", "onnxruntime", "--rounds", 2, "--duration", 0.1, "--warm-up", 0.01)


def by_name(record):
    return {one["name"]: one for one in record["search"]["candidates"]}


def test_the_winner_meets_the_limit_and_its_scenario_runs(headroom, tmp_path):
    # Only the model as it is has exactly its own outputs.
    flags = ("--require", "fidelity.max_error<1e-4", "--objective", "throughput", "--batch", "1,16")
    headroom("tune", DEMO / "scenario.yml", *SHORT, *flags, "--threads", 1, "--out", "out")
    record = json.loads(Path("out/result.json").read_text())
    candidates = by_name(record)
    assert len(candidates) == 4
    assert record["search"]["winner"].startswith("onnxruntime fp32")
    winner = candidates[record["search"]["winner"]]
    assert (winner["runs"], winner["on_front"]) == (2, True)
    assert all(entry["met"] for entry in record["requirements"])
    assert {one["status"] for name, one in candidates.items() if "int8" in name} <= {
        "missed",
        "dropped",
    }
    assert record["quality"]["count"] == 225
    assert "Pareto" in Path("out/report.html").read_text()

    (tmp_path / "elsewhere").mkdir()
    command = ("run", tmp_path / "out/winner.yml", "--json")
    again = json.loads(headroom(*command, cwd="elsewhere").stdout)
    assert again["quality"]["predictions"] == record["quality"]["predictions"]
    assert again["timing"]["batch"] == record["timing"]["batch"]
    assert not list(Path("cache/searches").iterdir())


def test_the_pipeline_is_an_objective_and_a_limit(headroom):
    search = ("tune", DEMO / "scenario.yml", *SHORT, "--precisions", "fp32", "--threads", 1)
    goal = ("--objective", "pipeline.samples_per_s", "--maximize", "--batch", "1,4")
    record = headroom.record(*search, *goal, "--require", "pipeline.p99_ms<1e6")
    candidates = by_name(record).values()
    assert len(candidates) == 2
    assert all(one["objective"] == one["pipeline_samples_per_s"] > 0 for one in candidates)
    assert record["requirements"][0]["value"] == record["pipeline"]["p99_ms"] > 0
    assert record["quality"]["count"] > 32
    missed = headroom.record(*search, "--require", "pipeline.p50_ms<1e-9", code=1)
    assert {one["status"] for one in by_name(missed).values()} == {"missed"}


def test_a_limit_that_none_meets_is_exit_1(headroom, model):
    record = headroom.record("tune", model, *SHORT, "--require", "timing.p99_ms<1e-9", code=1)
    assert record["search"]["winner"] is None
    assert {one["status"] for one in by_name(record).values()} == {"missed"}


def test_an_earlier_winner_is_kept_with_its_own_result(headroom, model):
    write("out/winner.yml", "# Edited by hand.\n")
    headroom("tune", model, *SHORT, "--threads", 1, "--out", "out")
    assert Path("out/winner.1.yml").read_text() == "# Edited by hand.\n"
    assert "is an input" in headroom.refusal("tune", "out/winner.yml", "--out", "out")
    headroom(
        "tune",
        model,
        *SHORT,
        "--threads",
        1,
        "--out",
        "out",
        "--require",
        "timing.p50_ms<0",
        code=1,
    )
    assert not Path("out/winner.yml").exists()
    assert json.loads(Path("out/result.2.json").read_text())["search"]["winner"]
    assert "relu.onnx" in Path("out/winner.2.yml").read_text()


def test_a_search_among_broken_models_is_exit_1(headroom):
    graph = "(float[N,1,28,28] x) => (float[N,10] y) { f = Flatten(x) y = MatMul(f, w) }"
    model = write_model("nan.onnx", graph, w=np.full((784, 10), np.nan, np.float32))
    flags = ("--preset", "FashionMNIST", "--dataset", DEMO / "images", "--precisions", "fp32")
    record = headroom.record("tune", model, *SHORT, *flags, "--threads", 1, code=1)
    assert (record["search"]["winner"], record["findings"][0]["id"]) == (None, "nan-output")


@pytest.mark.parametrize("changes", [False, True])
def test_a_search_resumes_only_on_the_same_pictures(headroom, changes):
    shutil.copytree(DEMO / "images/bag", "set/bag")
    flags = (
        "--preset",
        "FashionMNIST",
        "--dataset",
        "set",
        "--precisions",
        "fp32",
        "--threads",
        "1,2",
    )
    arguments = ("tune", DEMO / "model.onnx", *SHORT, *flags, "--exhaustive", "--json")
    process = headroom.start(*arguments)
    wait_until(lambda: list(Path("cache/searches").glob("*/*.stamp")))
    process.kill()
    process.wait()
    if changes:
        min(Path("set/bag").iterdir()).write_bytes(
            min((DEMO / "images/coat").iterdir()).read_bytes()
        )
    assert (json.loads(headroom(*arguments).stdout)["search"]["resumed_count"] == 0) == changes


def test_an_interrupted_search_resumes(headroom, model):
    arguments = ("tune", model, *SHORT, "--threads", "1,2,3", "--exhaustive", "--json")
    process = headroom.start(*arguments)
    wait_until(lambda: len(list(Path("cache/searches").glob("*/*.json"))) >= 2)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=60)[0])["partial"]
    assert process.returncode == 130
    kept = len(list(Path("cache/searches").glob("*/*.stamp")))
    search = json.loads(headroom(*arguments).stdout)["search"]
    assert search["resumed_count"] == kept
    assert [one["runs"] for one in search["candidates"]] == [2, 2, 2]


def grid(optimizable, metric="inferencetime_mean", **blocks):
    settings = {"strategy": "grid_search", "optimizable": optimizable, "metric": metric}
    return write(
        "grid.json", json.dumps({"optimization_parameters": settings | {"policy": "min"}, **blocks})
    )


def test_a_crash_costs_one_row(headroom, model, tmp_path, monkeypatch):
    crashing = str(stand_in_model(tmp_path, monkeypatch, "aborts"))
    file = grid(
        ["model_wrapper"], model_wrapper=[{"parameters": {"model_path": [crashing, "relu.onnx"]}}]
    )
    record = headroom.record("tune", file, *SHORT[2:])
    failed, won = record["search"]["candidates"]
    assert (failed["status"], won["status"]) == ("failed", "winner")
    assert "crashed" in failed["reason"]


def test_kennings_grid(headroom, model):
    file = grid(
        ["optimizers", "runtime"],
        model_wrapper={"parameters": {"model_path": "relu.onnx"}},
        optimizers=[
            {"type": "ONNXCompiler", "parameters": {"graph_optimization": ["none", "basic"]}},
            {"type": "kenning.optimizers.tvm.TVMCompiler", "parameters": {"target": ["llvm"]}},
        ],
        runtime=[
            {
                "type": "ONNXRuntime",
                "parameters": {"execution_providers": [["CPUExecutionProvider"]]},
            },
            {"type": "TVMRuntime"},
        ],
    )
    assert "5 candidates" in headroom("check", file).stdout
    assert "headroom tune" in headroom.refusal("run", file, *QUICK)
    record = headroom.record("tune", "--cfg", file, *SHORT[2:])
    assert record["search"]["objective"] == "timing.mean_ms"
    assert "ONNXCompiler graph_optimization=none, TVMCompiler, TVMRuntime" in by_name(record)
    assert all(one["p50_ms"] > 0 for one in by_name(record).values())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--objective", "speed"), "latency, throughput, energy"),
        (("--runtimes", "libtorch"), "no conversion leads there from ONNX"),
        (("--runtimes", "tensorrt"), "does not run on cpu"),
        (("--runtimes", "litert", "--precisions", "fp8"), "any of those precisions"),
    ],
)
def test_refusals(headroom, model, flags, words):
    assert words in headroom.refusal("tune", model, *flags)


def test_a_grid_has_a_limit(headroom, model):
    values = {"threads": list(range(1, 101)), "batch_size": list(range(1, 101))}
    runtime = [{"type": "ONNXRuntime", "parameters": values}]
    assert "at most 4096" in headroom.refusal("check", grid(["runtime"], runtime=runtime))
