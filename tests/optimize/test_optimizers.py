"""Chains, the cache, failures and fidelity, with the real ONNXCompiler."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support.cli import DEMO, QUICK, finding, finding_ids, wait_until, write
from support.models import write_model
from support.working_models import interpreter

pytestmark = pytest.mark.usefixtures("tools")
SCENARIO = DEMO / "scenario.yml"


def scenario_with(*optimizers, model="relu.onnx", **blocks):
    content = {"model_wrapper": {"parameters": {"model_path": str(model)}}, **blocks}
    content["optimizers"] = [{"type": name, "parameters": values} for name, values in optimizers]
    return write("s.json", json.dumps(content))


def replacing_with(path):
    return interpreter(f"shutil.copy({str(path.resolve())!r}, request['output'])")


def test_int8_keeps_the_answers_and_is_set_beside_the_original(headroom):
    result = headroom("run", SCENARIO, *QUICK, "--precision", "int8", "--out", "out")
    record = json.loads(Path("out/result.json").read_text())
    assert "set aside for calibration" in result.stderr
    [step] = record["optimization"]
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(step["path"]).graph.node}
    assert (step["calibration_count"], record["quality"]["count"]) == (75, 225)
    assert record["runtime"]["precision"] == "int8"
    assert record["model"]["size_bytes"] < record["original"]["size_bytes"] / 2

    same_samples = ("--set", "dataset.split_fraction_test=0.75")
    plain = headroom.quick(SCENARIO, *same_samples)["quality"]
    before, after = (np.array(q["predictions"]["predicted"]) for q in (plain, record["quality"]))
    fidelity = record["fidelity"]
    assert fidelity["agreeing_count"] == (before == after).sum() >= 215
    assert fidelity["top1_change"] == pytest.approx(record["quality"]["top1"] - plain["top1"])
    assert fidelity["top1_change_ci"][0] < fidelity["top1_change"] < fidelity["top1_change_ci"][1]
    assert 0.99 < fidelity["cosine"] < 1
    assert [side["top1"] for side in record["sides"]] == [plain["top1"], record["quality"]["top1"]]
    for words in ("Side by side", "Same answer", "ONNXCompiler", "RAM"):
        assert words in Path("out/report.html").read_text()

    again = headroom.record("run", write("again.json", json.dumps(record["scenario"])))
    assert again["optimization"][0]["cached"]
    assert again["quality"]["predictions"] == record["quality"]["predictions"]


def test_calibration_never_sees_what_is_scored(headroom):
    shutil.copytree(DEMO / "images/bag", "copies")
    flags = ("--precision", "int8", "--calibration", "copies")
    assert "also scored" in headroom.refusal("optimize", SCENARIO, *flags)
    # A picture's bytes tell it apart, and not its name.
    write("copies/other.png", next(Path("copies").iterdir()).read_bytes() + b"\0")
    assert (
        headroom.record("optimize", SCENARIO, *flags)["optimization"][0]["calibration_count"] == 1
    )


@pytest.mark.parametrize(
    ("precision", "least"),
    [("fp16", 0.99999), pytest.param("fp8", 0.98, marks=pytest.mark.converters)],
)
def test_other_precisions(headroom, precision, least):
    record = headroom.record("optimize", SCENARIO, "--precision", precision)
    wanted = {"fp16": onnx.TensorProto.FLOAT16, "fp8": onnx.TensorProto.FLOAT8E4M3FN}[precision]
    model = onnx.load(record["optimization"][0]["path"])
    onnx.checker.check_model(model)
    assert wanted in {tensor.data_type for tensor in model.graph.initializer}
    assert least < record["fidelity"]["cosine"] < 1


def test_damage_names_the_layer_and_keeping_it_mends_it(headroom):
    rng = np.random.default_rng(1)
    first, second, third = (rng.normal(size=(16, 16)).astype("f") for _ in range(3))
    # One huge row, for an input that is always 0, leaves the other weights no levels.
    first[:, 0], second[0] = 0, 3000
    text = """(float[N,16] x) => (float[N,16] y) { a = MatMul(x, first)
        [fragile] b = MatMul(a, second) y = MatMul(b, third) }"""
    model = write_model("m.onnx", text, first=first, second=second, third=third)
    np.save("x.npy", rng.normal(size=(16, 16)).astype("f"))
    flags = ("--precision", "int8", "--input", "x=x.npy", "--require", "fidelity.cosine>0.99")

    record = headroom.record("optimize", model, *flags, code=1)
    damage = finding(record, "optimization-damage")
    assert damage["severity"] == "error"
    assert "suffer most: fragile (MatMul" in damage["evidence"]
    for keep in ("keep_worst=1", "keep_precision=fragile"):
        record = headroom.record("optimize", model, *flags, "--set", f"optimizers.{keep}")
        assert "optimization-damage" not in finding_ids(record)
    typo = ("--set", "optimizers.keep_precision=fragil")
    assert "nearest is 'fragile'" in headroom.refusal("optimize", model, *flags, *typo)


def test_the_errors_are_numpys(headroom, model):
    other = write_model("o.onnx", "(float[N,4] x) => (float[N,4] y) { y = Tanh(x) }")
    x = np.random.default_rng(2).normal(size=(3, 4)).astype("f")
    np.save("x.npy", x)
    scenario = scenario_with(("ONNXCompiler", {"python": replacing_with(other)}))
    record = headroom.record("optimize", scenario, "--input", "x=x.npy", code=1)
    a, b = (ReferenceEvaluator(str(m)).run(None, {"x": x})[0].ravel() for m in (model, other))
    fidelity, norm = record["fidelity"], np.linalg.norm
    assert fidelity["max_error"] == pytest.approx(np.abs(a - b).max(), rel=1e-5)
    assert fidelity["relative_error"] == pytest.approx(norm(a - b) / norm(a), rel=1e-5)
    assert fidelity["cosine"] == pytest.approx(a @ b / norm(a) / norm(b), rel=1e-5)


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ("(float[N,4] y) { y = Sqrt(x) }", "NaN or infinite"),
        ("(float[N,8] y) { y = Concat<axis=1>(x, x) }", "'y' is 1x8, and the original's 1x4"),
        ("(float[N,4] y, float[N,4] z) { y = Relu(x) z = Relu(x) }", "2 output(s)"),
        ("(float[N,4] y) { r = Relu(x) y = Add(r, r) }", "relative error 100"),
    ],
)
def test_a_broken_conversion_is_an_error(headroom, model, graph, words):
    broken = write_model("broken.onnx", "(float[N,4] x) => " + graph)
    record = headroom.quick(
        scenario_with(("ONNXCompiler", {"python": replacing_with(broken)})), code=1
    )
    damage = finding(record, "optimization-damage")
    assert damage["severity"] == "error"
    assert words in damage["evidence"]


def test_the_cache_follows_input_parameters_and_version(headroom, model):
    copy = "shutil.copy(request['input'], request['output'])"

    def cached(version="1", **parameters):
        parameters["python"] = interpreter(copy, version)
        record = headroom.record("optimize", scenario_with(("ONNXCompiler", parameters)))
        return record["optimization"][0]["cached"]

    assert [cached(), cached(), cached(compiled_model_path="a/b.onnx")] == [False, True, True]
    assert Path("a/b.onnx").read_bytes() == model.read_bytes()
    assert not any([cached("2"), cached(graph_optimization="none"), cached(cache=False)])
    write_model(model, "(float[N,4] x) => (float[N,4] y) { y = Abs(x) }")
    assert [cached(), cached()] == [False, True]


def test_a_verdict_is_kept_until_something_that_it_depends_on_changes(headroom):
    shutil.copytree(DEMO / "images", "images")
    shutil.copy(DEMO / "model.onnx", "original.onnx")
    shutil.copy("original.onnx", "made.onnx")
    python = replacing_with(Path("made.onnx"))
    common = ("original.onnx", "--preset", "FashionMNIST", "--dataset", "images")
    common += ("--optimize", "onnx", "--set", f"optimizers.python={python}")
    cache = Path(headroom.record("cache")["cache"]["folder"])

    def checked(*flags):
        """Returns whether the models ran, since only then is a verdict written."""
        before = {(file, file.stat().st_mtime_ns) for file in cache.glob("verdicts/*")}
        record = headroom.record("optimize", *common, *flags)
        assert record["fidelity"] == record["optimization"][0]["fidelity"]
        assert record["fidelity"]["agreement"] == 1
        return before != {(file, file.stat().st_mtime_ns) for file in cache.glob("verdicts/*")}

    assert [checked(), checked(), checked("--set", "benchmark.iterations=7")] == [
        True,
        False,
        False,
    ]
    assert checked("--set", "runtime.graph_optimization=basic")
    assert checked("--set", "model_wrapper.normalization=none")
    first, second = sorted(Path("images/bag").iterdir())[:2]
    shutil.copy(first, second)
    assert [checked(), checked()] == [True, False]


def test_a_kept_verdict_still_fails_a_broken_model(headroom, model):
    broken = write_model("broken.onnx", "(float[N,4] x) => (float[N,4] y) { y = Neg(x) }")
    scenario = scenario_with(("ONNXCompiler", {"python": replacing_with(broken)}))
    first, second = (headroom.record("optimize", scenario, code=1) for _ in range(2))
    assert (first["fidelity"], first["findings"]) == (second["fidelity"], second["findings"])


def test_a_failure_shows_its_log_and_leaves_no_model(headroom, model):
    crash = """
open(request["output"], "w").write("half")
print(*(f"line {n}" for n in range(100)), "out of registers", sep="\\n", flush=True)
os.abort()"""
    earlier = write("out.onnx", "earlier")
    parameters = {"python": interpreter(crash), "compiled_model_path": "out.onnx"}
    errors = headroom("run", scenario_with(("ONNXCompiler", parameters)), code=3).stderr
    assert "ONNXCompiler crashed (Aborted)" in errors
    assert "out of registers" in errors
    assert "line 50" not in errors
    assert "line 50" in Path(errors.split("the full log is ")[1].strip()).read_text()
    assert earlier.read_text() == "earlier"
    assert not list(Path("cache").rglob("*.onnx"))


def test_ctrl_c_ends_the_tool(headroom, model):
    hang = "pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(600)"
    process = headroom.start(
        "optimize", scenario_with(("ONNXCompiler", {"python": interpreter(hang)}))
    )
    pid = wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert not Path(f"/proc/{pid}").exists()


def test_optimize_then_test_as_in_kenning(headroom, model):
    scenario = scenario_with(("ONNXCompiler", {"compiled_model_path": "build/m.onnx"}))
    headroom("optimize", "--cfg", scenario)
    model.unlink()
    record = headroom.record("test", "--cfg", scenario, *QUICK)
    assert (record["model"]["source"], record["optimization"]) == ("build/m.onnx", [])


def test_the_original_is_never_overwritten(headroom, model):
    scenario = scenario_with(("ONNXCompiler", {"compiled_model_path": "./relu.onnx"}))
    assert "write over ./relu.onnx, which is an input" in headroom.refusal("optimize", scenario)


def test_an_environment_that_cannot_be_made_is_not_left_half_made(headroom, model, monkeypatch):
    monkeypatch.setenv("HEADROOM_ENVIRONMENT_DIR", "environments")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    errors = headroom("optimize", model, code=3).stderr
    assert "Installing onnxruntime" in errors
    assert "set HEADROOM_PYTHON_ONNX" in errors
    assert not [path for path in Path("environments").iterdir() if path.is_dir()]


def test_a_platform_alone_says_what_to_compile_for(headroom):
    model = DEMO / "model.onnx"
    record = headroom.record(
        "optimize", model, "--platform", "jetson_agx_orin_64gb", "--out", "out"
    )
    halved, compiled = record["optimization"]
    assert (halved["precision"], compiled["name"]) == ("float16", "TVMCompiler")
    assert "sm_87" in compiled["target"]
    assert "aarch64" in compiled["target"]
    assert halved["fidelity"]["cosine"] > 0.9999
    assert "jetson_agx_orin_64gb" in finding(record, "fidelity-unchecked")["evidence"]
    assert "aarch64" in headroom.refusal("run", "out/optimized.tar", code=3)


def test_what_a_compiler_cannot_honour_is_named(headroom, model):
    parameters = {"target": "cuda -arch=sm_87 -libs=cudnn,cublas", "use_tensorrt": True}
    record = headroom.record("optimize", scenario_with(("TVMCompiler", parameters)))
    for name in ("cudnn", "cublas", "use_tensorrt"):
        assert name in finding(record, "parameter-not-honoured")["evidence"]


def test_set_finds_the_optimizer(headroom, model):
    scenario = scenario_with(("ONNXCompiler", {}), ("TVMCompiler", {}))
    sets = ["optimizers.symmetric=true", "TVMCompiler.opt_level=1", "optimizers.0.precision=fp16"]
    record = headroom.record("check", scenario, *(f"--set={one}" for one in sets))
    first, second = (block["parameters"] for block in record["scenario"]["optimizers"])
    assert (first["symmetric"], first["precision"]) == (True, "fp16")
    assert (second["opt_level"], second["precision"]) == (1, None)
    assert record["scenario"]["runtime"]["type"] == "TVMRuntime"


@pytest.mark.parametrize(
    ("optimizers", "flag", "code", "words"),
    [
        ([("TVMCompiler", {}), ("IREECompiler", {})], "", 2, "no conversion leads there from TVM"),
        ([("TVMCompiler", {})], "runtime.type=ONNXRuntime", 2, "use TVMRuntime"),
        ([("AOTInductorCompiler", {})], "", 2, "takes PyTorch models"),
        ([("TVMCompiler", {"target": "llvm"})], "benchmark.device=cuda", 2, "compile for the CPU"),
        ([("TFLiteCompiler", {})], "benchmark.device=cuda", 2, "CPU alone"),
        ([("TFLiteCompiler", {"target": "int8", "precision": "fp16"})], "", 2, "target says int8"),
        ([("ONNXCompiler", {})], "optimizers.1.precision=fp16", 2, "1 optimizer(s)"),
        ([("ONNXCompiler", {})], "optimizers.precison=fp16", 2, "nearest valid key is 'precision'"),
        ([("TFLiteCompiler", {"target": "edgetpu"})], "", 3, "edgetpu"),
        ([("TFLiteCompiler", {"quantization_aware_training": True})], "", 3, "does not train"),
        ([("TVMCompiler", {"target_microtvm_board": "x"})], "", 3, "target_microtvm_board"),
        ([("TVMCompiler", {"model_framework": "darknet"})], "", 3, "darknet"),
        ([("NNIPruningOptimizer", {})], "", 3, "NNIPruningOptimizer"),
    ],
)
def test_refusals(headroom, model, optimizers, flag, code, words):
    flags = ("--set", flag) if flag else ()
    assert words in headroom.refusal("check", scenario_with(*optimizers), *flags, code=code)
