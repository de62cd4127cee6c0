"""The TensorRT plug-in on the stand-in library, whose engines tell what the builder was asked."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.cli import BUILD, QUICK, ROOT, write
from support.models import write_model
from support.stand_ins import stand_in_tensorrt

OPTIMIZE = ("--optimize", "TensorRTCompiler")
WEIGHTS = np.arange(16, dtype=np.float32).reshape(4, 4) / 16

# TensorRT-RTX has neither a DLA nor a timing cache.
FULL_ONLY = pytest.mark.parametrize("edition", ["full"])


@pytest.fixture(params=["full", "rtx"])
def edition(request):
    return request.param


@pytest.fixture(autouse=True)
def tensorrt(tools, tmp_path, monkeypatch, edition):
    return stand_in_tensorrt(tmp_path, monkeypatch, edition)


@pytest.fixture
def dense(tmp_path):
    text = "(float[N,4] x) => (float[N,4] y) { h = MatMul(x, w) y = Relu(h) }"
    return write_model(tmp_path / "dense.onnx", text, w=WEIGHTS)


def settings(block, **values):
    return [part for key, value in values.items() for part in ("--set", f"{block}.{key}={value}")]


def compiling(**parameters):
    return (*OPTIMIZE, *settings("optimizers", **parameters))


def engine_of(record):
    return Path(record["optimization"][-1]["path"])


def build(headroom, model, **parameters):
    return engine_of(headroom.quick(model, *compiling(**parameters)))


def told(engine):
    return json.loads(engine.read_bytes()[4:].split(b"\n", 1)[0])


def edited(engine, **changes):
    """The engine as another tool might have built it."""
    graph = engine.read_bytes().split(b"\n", 1)[1]
    header = json.dumps(told(engine) | changes).encode()
    return write("edited.engine", b"ftrt" + header + b"\n" + graph)


def refusal(headroom, target, *flags, code=2):
    result = headroom("run", target, *QUICK, *flags, code=code)
    assert not result.stdout
    return result.stderr


def test_a_dynamic_graph_needs_no_flag(headroom, dense, edition):
    record = headroom.quick(dense, *OPTIMIZE)
    runtime = record["runtime"]
    assert (runtime["name"], runtime["device"]) == ("TensorRTRuntime", "cuda:0")
    assert (runtime["precision"], runtime["tf32"], runtime["cuda_graph"]) == ("float32", True, True)
    assert ("untried on the real TensorRT" in (runtime["caveat"] or "")) == (edition == "full")
    assert record["optimization"][-1]["target"] == "sm_89"
    assert record["fidelity"]["max_error"] < 1e-6

    asked = told(engine_of(record))
    assert asked["strongly_typed"] and asked["detailed"] and asked["tf32"]
    assert not asked["sparsity"] and not asked["dla"]
    assert asked.get("for_this_gpu", False) == (edition == "rtx")
    assert asked["profiles"][0]["shapes"] == {"x": [[1, 4]] * 3}
    assert 0 < asked["workspace_bytes"] <= 24 * 2**30


def test_an_h100_gets_the_faster_kernels_of_rtx_cards(headroom, dense, monkeypatch):
    monkeypatch.setenv("STAND_IN_CAPABILITY", "90")
    assert "for_this_gpu" not in told(engine_of(headroom.quick(dense, *OPTIMIZE)))


def test_parameters_reach_the_builder(headroom, dense):
    asked = told(build(headroom, dense, sparsity=True, opt_level=5, workspace_mb=64))
    assert (asked["sparsity"], asked["opt_level"]) == (True, 5)
    assert asked["workspace_bytes"] == 64e6


@pytest.mark.parametrize(
    ("parameters", "batches"),
    [
        ({"max_shapes": "{x: 8x4}"}, [1, 1, 8]),
        ({"opt_shapes": "{x: 4x4}"}, [1, 4, 4]),
        ({"opt_shapes": "{0: '2,4'}", "max_shapes": "{x: 6x4}"}, [1, 2, 6]),
    ],
)
def test_shapes_that_are_not_given_follow_those_that_are(headroom, dense, parameters, batches):
    engine = build(headroom, dense, **parameters)
    assert told(engine)["profiles"][0]["shapes"]["x"] == [[size, 4] for size in batches]


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"max_shapes": "{z: 8x4}"}, "no input 'z'; it has: x"),
        ({"max_shapes": "{x: 8x5}"}, "max_shapes is 8x5, but the input 'x' takes ?x4"),
        ({"min_shapes": "{x: 8}"}, "min_shapes is 8, but"),
        ({"max_shapes": "{x: 8xfour}"}, "'8xfour' is not a shape"),
        ({"max_shapes": "{x: 8x4, 0: 9x4}"}, "twice"),
        ({"min_shapes": "{x: 4x4}", "max_shapes": "{x: 2x4}"}, "must not decrease"),
        ({"plugins": "[absent.so]"}, "absent.so"),
    ],
)
def test_bad_parameters_are_named(headroom, dense, parameters, words):
    assert words in refusal(headroom, dense, *compiling(**parameters))


def test_an_engine_runs_at_its_best_shape_and_within_its_range(headroom, dense):
    engine = build(headroom, dense, opt_shapes="{x: 2x4}", max_shapes="{x: 8x4}")
    assert headroom.quick(engine)["model"]["outputs"][0]["shape"] == [2, 4]
    assert headroom.quick(engine, "--batch", 8)["model"]["outputs"][0]["shape"] == [8, 4]
    assert "'x' as 1x4 to 8x4, not 9x4" in refusal(headroom, engine, "--batch", 9)


def test_the_profile_that_fits_is_chosen(headroom, dense):
    profiles = [{"shapes": {"x": [[size, 4]] * 3}} for size in (1, 16)]
    engine = edited(build(headroom, dense), profiles=profiles)
    for index, batch in enumerate((1, 16)):
        runtime = headroom.quick(engine, "--batch", batch)["runtime"]
        assert runtime["settings"]["optimization_profile"] == index
    assert "its next profile takes 'x' as 16x4" in refusal(headroom, engine, "--batch", 2)


def test_an_output_sized_by_the_data_runs_uncaptured(headroom):
    text = "(float[8] x) => (int64[1,K] y) { r = Relu(x) y = NonZero(r) }"
    np.save("x.npy", np.array([1, 0, 2, 0, 0, 3, -1, -1], np.float32))
    record = headroom.quick(write_model("found.onnx", text), *OPTIMIZE, "--input", "x=x.npy")
    assert record["model"]["outputs"][0]["shape"] == [1, 3]
    assert not record["runtime"]["cuda_graph"] and not record["runtime"]["cuda_graph_failure"]


def test_an_input_that_holds_sizes(headroom):
    text = "(float[1,4] x, int64[2] n) => (float[A,B] y) { y = Expand(x, n) }"
    model = write_model("expand.onnx", text)
    for rows in (3, 7):
        np.save(f"{rows}.npy", np.array([rows, 4]))
    three = ("--input", "n=3.npy")
    assert "'n' holds sizes" in refusal(headroom, model, *OPTIMIZE, *three)

    record = headroom.quick(model, *compiling(min_shapes="{n: 2x4}", max_shapes="{n: 6x4}"), *three)
    assert record["model"]["outputs"][0]["shape"] == [3, 4]
    assert record["runtime"]["cuda_graph"]
    assert "out of bounds" in refusal(headroom, engine_of(record), "--input", "n=7.npy")


def test_each_layer_has_its_precision_kernel_and_time(headroom):
    text = """(float[N,4] x) => (float16[N,4] y) {
        c = Cast<to=10>(x) h = MatMul(c, w) y = Relu(h) }"""
    engine = build(headroom, write_model("half.onnx", text, w=WEIGHTS.astype(np.float16)))
    record = headroom.quick(engine, "--profile")
    assert record["runtime"]["precision"] == "float16"
    assert [(layer["type"], layer["precision"], layer["kernel"]) for layer in record["layers"]] == [
        ("Cast", "fp32", "stand_in_Cast"),
        ("MatMul", "fp16", "stand_in_MatMul"),
        ("Relu", "fp16", "stand_in_Relu"),
    ]
    assert all(layer["mean_ms"] > 0 for layer in record["layers"])

    terse = headroom.quick(edited(engine, detailed=False), "--profile")
    assert terse["runtime"]["precision"] is None
    assert [layer["precision"] for layer in terse["layers"]] == [None] * 3


def test_an_engines_precision_is_that_of_its_products(headroom):
    text = """(float[1,4] x) => (float[1,4] y) { a = Relu(x) b = Tanh(a) c = Sigmoid(b)
        q = QuantizeLinear(c, s, z) d = DequantizeLinear(q, s, z) y = Gemm(d, w) }"""
    constants = {"s": np.array(0.01, np.float32), "z": np.array(0, np.int8), "w": WEIGHTS}
    model = write_model("qdq.onnx", text, **constants)
    assert headroom.quick(build(headroom, model))["runtime"]["precision"] == "int8"


def test_a_tie_between_precisions_does_not_go_to_fp32(headroom):
    text = """(float[4] x) => (float[4] y) {
        q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""
    model = write_model("qdq.onnx", text, s=np.array(0.01, np.float32), z=np.array(0, np.int8))
    assert headroom.quick(build(headroom, model))["runtime"]["precision"] == "int8"


def test_streams_have_an_engine_each(headroom, dense):
    record = headroom.quick(build(headroom, dense), "--streams", 2)
    assert record["timing"]["streams"] == 2 and record["runtime"]["cuda_graph"]


def test_ultralytics_metadata_is_skipped_and_names_the_dla_core(headroom, dense, monkeypatch):
    plan = build(headroom, dense).read_bytes()

    def export(**metadata):
        text = json.dumps(metadata).encode()
        return write("yolo.engine", len(text).to_bytes(4, "little") + text + plan)

    assert headroom.quick(export(task="detect"))["model"]["outputs"][0]["shape"] == [1, 4]
    assert "sees 0 DLA core(s)" in refusal(headroom, export(dla="1"), code=3)
    monkeypatch.setenv("STAND_IN_DLA_CORES", "2")
    assert headroom.quick(export(dla="1"))["runtime"]["settings"]["dla_core"] == 1


def test_files_that_are_no_engine(headroom, dense):
    engine = build(headroom, dense)
    for content, words in [
        (engine.read_bytes()[:-9], "does not match archive size"),
        (dense.read_bytes(), "Magic tag"),
        (b"\x02\0\0\0{}", "holds no TensorRT engine"),
        (b"\xff\xff\xff\x7f{}", "Magic tag"),
        (edited(engine, major=8).read_bytes(), "the TensorRT version"),
    ]:
        assert words in refusal(headroom, write("bad.engine", content))


def test_what_an_engine_cannot_do_is_refused(headroom, dense, monkeypatch):
    engine = build(headroom, dense)
    assert re.search("GPU|cuda", refusal(headroom, engine, "--device", "cpu"))
    assert "'y' has the format 'kCHW32'" in refusal(
        headroom, edited(engine, vectorized="y"), code=3
    )
    assert "TF32" in refusal(headroom, engine, *settings("runtime", tf32=False))
    monkeypatch.setenv("STAND_IN_DLA_CORES", "2")
    assert "no layer on a DLA" in refusal(headroom, engine, *settings("runtime", dla_core=0))


def test_float64_is_not_narrowed_in_silence(headroom):
    model = write_model("double.onnx", "(double[4] x) => (double[4] y) { y = Neg(x) }")
    assert "from float64 into float32" in refusal(headroom, model, *OPTIMIZE, code=3)


def test_an_engine_is_not_built_for_another_gpu(headroom, dense):
    flags = (*OPTIMIZE, "--platform", "jetson_agx_orin_64gb")
    assert "must run on the device" in headroom("optimize", dense, *flags, code=3).stderr


@FULL_ONLY
def test_the_timing_cache_grows_and_no_other_file_is_overwritten(headroom, dense, tmp_path):
    cache = tmp_path / "times"
    build(headroom, dense, timing_cache=cache)
    build(headroom, dense, timing_cache=cache, opt_level=4)
    assert cache.read_text() == "timings.."

    record = headroom.quick(dense, *compiling(timing_cache=cache, opt_level=0, gpu_fallback=False))
    unhonoured = record["optimization"][-1]["unhonoured"]
    assert sorted(line.split()[0] for line in unhonoured) == ["gpu_fallback", "timing_cache"]

    notes = write(tmp_path / "notes.txt", "precious")
    assert "not a timing cache" in refusal(headroom, dense, *compiling(timing_cache=notes))
    assert notes.read_text() == "precious"
    assert "no folder" in refusal(headroom, dense, *compiling(timing_cache="absent/times"))


@FULL_ONLY
def test_one_timing_cache_serves_every_build_by_default(headroom, dense, tmp_path):
    engines = [build(headroom, dense, opt_level=level) for level in (2, 3)]
    assert [told(engine)["earlier_builds"] for engine in engines] == [0, 1]
    (cache,) = tmp_path.glob("cache/compiled/timings-*/timings")
    cache.write_text("damaged")
    assert told(build(headroom, dense, opt_level=4))["earlier_builds"] == 0


def test_a_run_starts_cupti_only_for_a_profile(headroom, dense, tmp_path, monkeypatch):
    """A Jetson's CUPTI can crash a process that is not root's, and this one crashes any."""
    (tmp_path / "driver/crash.c").write_text("int *p; __attribute__((constructor)) f() { *p = 1; }")
    subprocess.run(
        [
            ROOT / ".env/main/bin/gcc",
            "-w",
            "-std=c89",
            "-shared",
            "-fPIC",
            "crash.c",
            "-o",
            "libcupti.so.12",
        ],
        cwd=tmp_path / "driver",
        check=True,
    )
    monkeypatch.setenv("HEADROOM_CUPTI", str(tmp_path / "driver/libcupti.so.12"))
    record = headroom.quick(dense)
    assert record["layers"] and not record["profile"]["missing"]
    assert "crashed" in " ".join(headroom.quick(dense, "--profile")["profile"]["missing"])


@pytest.mark.parametrize("edition", ["rtx"])
def test_tensorrt_rtx_cannot_be_kept_from_tf32(headroom, dense, monkeypatch):
    flags = settings("runtime", tf32=False)
    named = headroom("run", dense, *flags, "--set=runtime.type=TensorRTRuntime", code=2)
    assert "always lets FP32 layers compute in TF32" in named.stderr
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert (
        "use ONNXRuntime. So it runs in ONNXRuntime"
        in headroom.start("run", dense, *flags).communicate()[1]
    )


@FULL_ONLY
def test_the_runtimes_parameters_reach_an_engine_that_no_optimizer_names(headroom, dense):
    record = headroom.quick(dense, *settings("runtime", tf32=False))
    assert not told(engine_of(record))["tf32"]


@FULL_ONLY
def test_dla(headroom, dense, monkeypatch):
    assert "sees 0 DLA core(s)" in refusal(headroom, dense, *compiling(dla_core=0), code=3)
    monkeypatch.setenv("STAND_IN_DLA_CORES", "2")
    record = headroom.quick(dense, *compiling(dla_core=1))
    asked = told(engine_of(record))
    assert (asked["dla"], asked["dla_core"], asked["gpu_fallback"]) == (True, 1, True)
    assert asked["fp16"] == (asked["major"] == 10) != asked["strongly_typed"]
    assert record["runtime"]["settings"]["dla_layer_count"] == 1

    strictly = compiling(dla_core=0, gpu_fallback=False)
    assert "not supported on DLA" in refusal(headroom, dense, *strictly, code=3)
    unfit = write_model("neg.onnx", "(float[4] x) => (float[4] y) { y = Neg(x) }")
    assert "none of this model's layers" in refusal(headroom, unfit, *compiling(dla_core=0), code=3)

    if asked["major"] == 10:
        text = """(float[4] x) => (float[4] y) {
            q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z) y = Relu(d) }"""
        model = write_model("qdq.onnx", text, s=np.array(0.1, np.float32), z=np.array(0, np.int8))
        assert "Q/DQ" in refusal(headroom, model, *compiling(dla_core=0), code=3)


@pytest.mark.parametrize("library", ["stand_in_tensorrt_layers", "stand_in_runtime"])
def test_custom_layers_that_are_listed_or_register_themselves(headroom, tmp_path, library):
    model = tmp_path / "custom.onnx"
    text = """<ir_version: 8, opset_import: ["": 17, "mine": 1]>
        test (float[4] x) => (float[4] y) { y = mine.Twice(x) }
        <domain: "mine", opset_import: ["": 17]> Twice (a) => (b) { b = Add(a, a) }"""
    onnx.save(onnx.parser.parse_model(text), model)
    plugins = f"[{shutil.copy(BUILD / f'lib/lib{library}.so', tmp_path / 'Twice.so')}]"

    assert "in the Twice node" in refusal(headroom, model, *OPTIMIZE, code=3)
    engine = build(headroom, model, plugins=plugins)
    assert "Cannot find plugin: Twice" in refusal(headroom, engine)
    record = headroom.quick(engine, *settings("runtime", plugins=plugins), "--streams", 2)
    assert record["timing"]["count"] > 0


@FULL_ONLY
def test_the_library_is_found_and_checked(headroom, dense, tensorrt, tmp_path, monkeypatch):
    engine = build(headroom, dense)
    monkeypatch.setenv("HEADROOM_TENSORRT", str(tmp_path))
    assert "There is no libnvinfer.so.10 or .11 in" in refusal(headroom, engine, code=3)
    named = settings("runtime", library=tensorrt)
    assert Path(headroom.quick(engine, *named)["runtime"]["settings"]["library"]).parent == tensorrt
    monkeypatch.setenv("STAND_IN_TENSORRT_MAJOR", "8")
    assert "is TensorRT 8.99.0.0, and this plug-in" in refusal(headroom, engine, *named, code=3)


def test_the_plug_in_links_neither_tensorrt_nor_cuda(edition):
    plugin = {"full": "tensorrt.so", "rtx": "tensorrt_rtx.so"}[edition]
    libraries = subprocess.check_output(["ldd", BUILD / "lib/headroom" / plugin], text=True)
    names = [line.split()[0] for line in libraries.splitlines()]
    assert "libc.so.6" in names
    assert not [name for name in names if re.search("cuda|nvinfer|nvonnx", name)]
