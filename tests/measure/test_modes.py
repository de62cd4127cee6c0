import statistics

import pytest
from support.cli import DEMO, finding, finding_ids, write
from support.models import write_model
from support.stand_ins import stand_in_model

TOKENS = """(int64[batch,length] ids, float[batch,length] mask) => (float[batch,length] y) {
    f = Cast<to=1>(ids)  y = Mul(f, mask) }"""


def input_shapes(record):
    return [entry["shape"] for entry in record["model"]["inputs"]]


def test_the_percentiles_are_those_of_the_samples(headroom, model):
    record = headroom.record("run", model, "--iterations", 500)
    timing, samples = record["timing"], record["runs"][0]["samples"]["latency_ms"]
    cuts = statistics.quantiles(samples, n=100, method="inclusive")
    assert timing["count"] == len(samples) == 500
    assert [timing[f"p{n}_ms"] for n in (50, 90, 99)] == pytest.approx(
        [cuts[49], cuts[89], cuts[98]]
    )
    assert timing["p50_ci_ms"][0] <= timing["p50_ms"] <= timing["p50_ci_ms"][1]
    assert timing["max_ms"] == max(samples)
    assert record["startup"]["warm_up_count"] > 0
    assert [stage["name"] for stage in record["stages"]] == ["copy_in", "compute", "copy_out"]
    assert record["energy"]["per_inference_j"] is None


def test_latency_is_in_milliseconds(headroom, tmp_path, monkeypatch):
    record = headroom.quick(stand_in_model(tmp_path, monkeypatch))  # Each run sleeps for one.
    assert 1 <= record["timing"]["min_ms"] < 1000
    assert record["timing"]["inferences_per_s"] <= 1000


def test_no_percentile_without_the_samples_for_it(headroom, model):
    record = headroom.record("run", model, "--iterations", 100)
    assert record["timing"]["p90_ms"]
    assert record["timing"]["p99_ms"] is None
    assert "too-few-samples" in finding_ids(record)


def test_it_stops_by_itself(headroom, model):
    loose = headroom.record("run", model, "--target-error", 1)["timing"]
    strict = headroom.record("run", model, "--target-error", 1e-6, "--max-duration", 0.01)["timing"]
    assert loose["stop_reason"] == "precise"
    assert strict["duration_s"] < loose["duration_s"]


def test_repeats_and_a_sweep_run_in_fresh_processes(headroom, model):
    record = headroom.quick(model, "--batch", "2,8", "--repeats", 2)
    assert [run["batch"] for run in record["runs"]] == [2, 2, 8, 8]
    assert all(run["startup"]["load_ms"] for run in record["runs"])
    assert (record["timing"]["batch"], record["timing"]["count"]) == (2, 20)
    point = record["sweep"][1]["timing"]
    assert point["samples_per_s"] == pytest.approx(8 * point["inferences_per_s"])


def test_the_terminal_shows_every_size_of_a_sweep(headroom, model):
    summary = headroom("run", model, "--iterations", 10, "--batch", "1,8").stdout
    table = summary.split("Batch sizes\n\n")[1].split("\n\n")[0]
    assert [row.split()[0] for row in table.splitlines()] == ["Batch", "1", "8"]


def test_streams_share_the_iterations_or_the_time(headroom, model):
    assert headroom.quick(model, "--streams", 3)["timing"]["count"] == 10
    timing = headroom.record("run", model, "--streams", 2, "--duration", 0.2)["timing"]
    assert (timing["streams"], timing["stop_reason"]) == (2, "duration")


def test_a_fixed_rate_spaces_the_frames(headroom, model):
    record = headroom.quick(model, "--rate", 50)
    starts = record["runs"][0]["samples"]["at_s"]
    assert starts[-1] - starts[0] == pytest.approx(9 / 50)
    assert record["timing"]["inferences_per_s"] <= 50.001


def test_a_rate_past_the_models_shows_the_queue(headroom, tmp_path, monkeypatch):
    record = headroom.quick(stand_in_model(tmp_path, monkeypatch), "--rate", 10_000)
    assert record["timing"]["deadline_misses"] == 10
    assert record["timing"]["max_ms"] > 9
    assert "cannot keep up" in finding(record, "deadline-missed")["message"]


def test_dynamic_axes(headroom):
    model = write_model("tokens.onnx", TOKENS)
    assert "--shape ids=1xN" in headroom.refusal("run", model)
    assert input_shapes(headroom.quick(model, "--shape", "length=7")) == [[1, 7], [1, 7]]
    record = headroom.quick(model, "--shape", "mask=2,5")
    assert (input_shapes(record), record["timing"]["batch"]) == ([[2, 5], [2, 5]], 2)
    assert input_shapes(headroom.quick(model, "--shape", "2x5", "--batch", 3)) == [[3, 5], [3, 5]]
    assert "it has: ids, mask" in headroom.refusal("run", model, "--shape", "idz=1x2")
    assert "takes ?x?" in headroom.refusal("run", model, "--shape", "1x2x3")
    write("tokens.onnx.json", '{"input": [{"name": "ids", "shape": [-1, 9]}], "output": []}')
    assert input_shapes(headroom.quick(model)) == [[1, 9], [1, 9]]


def test_a_fixed_first_axis_is_not_taken_for_a_batch(headroom):
    model = write_model("m.onnx", "(float[3,8,8] x) => (float[3,8,8] y) { y = Relu(x) }")
    assert headroom.quick(model)["timing"]["batch"] == 1
    assert "batch size is fixed" in headroom.refusal("run", model, "--batch", 2)


@pytest.mark.parametrize(
    ("nodes", "expected", "code"),
    [
        ("a = Abs(x) n = Neg(a) y = Log(n)", "nan-output", 1),
        ("y = Sub(x, x)", "constant-output", 0),
    ],
)
def test_a_model_that_gives_no_answer_is_a_finding(headroom, nodes, expected, code):
    model = write_model("m.onnx", f"(float[1,64] x) => (float[1,64] y) {{ {nodes} }}")
    assert finding_ids(headroom.quick(model, code=code))[0] == expected


@pytest.mark.libtorch
def test_torchscript_takes_its_traced_shape_and_agrees_with_onnx(headroom):
    record = headroom.quick(DEMO / "model.pt", "--set", "runtime.fusion=false")
    assert input_shapes(record) == [[1, 1, 28, 28]]
    assert record["runtime"]["settings"] == {"channels_last": False, "fusion": False}
    flags = ("--preset", "FashionMNIST", "--dataset", DEMO / "images", "--batch", 16)
    ours, other = (headroom.quick(DEMO / name, *flags) for name in ("model.pt", "model.onnx"))
    assert ours["quality"]["predictions"] == other["quality"]["predictions"]
    assert ours["runtime"]["settings"]["fusion"]


@pytest.mark.libtorch
def test_torchscript_errors(headroom):
    cut = write("cut.pt", (DEMO / "model.pt").read_bytes()[:5000])
    assert "not a whole TorchScript file" in headroom.refusal("run", cut)
    assert "channels" in headroom.refusal("run", DEMO / "model.pt", "--shape", "1x3x28x28")
