"""Each rule, on input where it must fire and on its nearest neighbour where it must not."""

import json
import re

import pytest
import yaml
from support.cli import ROOT, finding, finding_ids
from support.logs import ORIN, explain, nsys_table, sample


def result(**sections):
    timing = {"scope": "compute", "count": 1000, "p50_ms": 4, "mean_ms": 4, "p99_ms": 5}
    record = {"format_version": 1, "kind": "benchmark", "runtime": {"device": "cuda:0"}}
    return json.dumps(record | sections | {"timing": timing | sections.get("timing", {})})


def stages(**ms):
    return [{"name": name, "mean_ms": value, "p50_ms": value} for name, value in ms.items()]


def kernels(name, ms):
    return nsys_table([(name, 100, ms), ("ampere_fp16_s16816gemm", 100, 100 - ms)])


def launches(ms):
    return kernels("map", 50) + nsys_table([("cudaLaunchKernel", 200, ms)], "Num Calls")


def trtexec(*lines, flags="--fp16"):
    text = sample("trtexec.log", "--fp16", flags, "Precision: FP32+FP16", "", "DLACore:", "")
    return text.replace("Sparsity: Disabled", "\n".join(lines))


def tegrastats(*changes):
    return sample("tegrastats.log", *changes) * 2


def with_gpu_load(percent, text):
    return re.sub(r"GR3D_FREQ \d+", f"GR3D_FREQ {percent}", text)


def cutlass(name="h16816gemm", ms=3.8125, operand="f16"):
    changes = ("h16816gemm", name, "3.8125", f"{ms}", "36058.4", f"{137472.5 / ms:.1f}")
    return sample("cutlass.csv", *changes, "f16:row", f"{operand}:row")


def onnxruntime(first_seen_us):
    events = []
    for number, (size, us) in enumerate([(1, 9e5), (2, first_seen_us), (2, 2e3), (1, 2e3)]):
        span = {"ph": "X", "ts": number * 1e6, "dur": us}
        details = {"op_name": "Conv", "input_type_shape": [{"float": [size]}]}
        events.append(span | {"cat": "Node", "name": "a_kernel_time", "args": details})
        events.append(span | {"cat": "Session", "name": "model_run"})
    return json.dumps(events)


def roofline(least_ms, limit):
    return result(roofline={"least_ms": least_ms, "limit": limit, "headroom": 4 / least_ms})


def program(busy_ms):
    return result(program={"wall_s": 1}, profile={"gpu_busy_ms": busy_ms, "gpu_span_ms": 900})


def memory(peak, field, *levels_mb):
    """The levels are at the start, in the first run and while it is timed."""
    run = {
        "memory": {peak: max(levels_mb) - levels_mb[0]},
        "phases": [{"name": "steady state", "start_s": 1.5, "end_s": 3}],
        "timeline": [{"at_s": at, field: level} for at, level in enumerate(levels_mb)],
    }
    return result(runs=[run])


OWN_GPU, SHARED_GPU = ("peak_gpu_mb", "gpu_memory_mb"), ("peak_system_rise_mb", "system_memory_mb")
TRT, CLOCKS, LLAMA = sample("trtexec.log"), sample("jetson_clocks.txt"), sample("llama-bench.md")
ENQUEUE = ("mean = 0.5 ms, median = 0.5", "mean = 3.9 ms, median = 3.9")
BUSY_CORE = ("20%@2201", "99%@2201")
COPY_IN = ("mean = 0.1 ms, median = 0.1", "mean = 6 ms, median = 6")
ON_DLA = ("[DlaLayer] stem + relu", "[GpuLayer] COPY: Reformatting CopyNode for Input Tensor 0")
ELIGIBLE = "(Sparsity) Found 10 layer(s) eligible to use sparse tactics: a"
LAYERS = sample("trtexec-layers.json")
FROM_CPU = sample("onnxruntime.json")

CASES = [
    ("launch-bound", sample("trtexec.log", *ENQUEUE), TRT),
    ("launch-bound", launches(90), launches(20)),
    (
        "launch-bound",
        result(profile={"inferences": 10, "gpu_busy_ms": 15}),
        result(profile={"inferences": 10, "gpu_busy_ms": 38}),
    ),
    ("host-bound", program(100), program(800)),
    # A cudaFree that is shorter than the GPU's work may have been waiting for it.
    (
        "startup-cost",
        sample("nvprof.txt"),
        sample("nvprof.txt", "160.00ms      2000", "1.60000s     20000"),
    ),
    ("startup-cost", result(startup={"first_run_ms": 9000}), result(startup={"first_run_ms": 90})),
    ("transfer-bound", sample("trtexec.log", *COPY_IN), TRT),
    ("transfer-bound", kernels("[CUDA memcpy HtoD]", 70), kernels("[CUDA memcpy DtoD]", 70)),
    ("memory-bound", roofline(3, "memory"), roofline(3, "compute")),
    ("memory-bound", LLAMA, sample("llama-bench.md", "40.25", "10.25")),
    ("memory-bound", tegrastats("EMC_FREQ 12", "EMC_FREQ 88"), tegrastats()),
    ("memory-bound", kernels("elementwise_kernel", 70), kernels("elementwise_kernel", 20)),
    (
        "preprocess-bound",
        result(stages=stages(decode=5, preprocess=3, compute=4)),
        result(stages=stages(decode=1, preprocess=1, compute=4)),
    ),
    (
        "preprocess-bound",
        result(stages=[*stages(compute=4), {"name": "detector_postprocess", "per_batch_ms": 5}]),
        result(stages=[*stages(preprocess=4), {"name": "decoder", "p50_ms": 1, "per_batch_ms": 5}]),
    ),
    (
        "preprocess-bound",
        with_gpu_load(20, tegrastats(*BUSY_CORE)),
        with_gpu_load(95, tegrastats(*BUSY_CORE)),
    ),
    ("gpu-idle", with_gpu_load(0, tegrastats(*BUSY_CORE)), with_gpu_load(0, tegrastats())),
    ("cpu-fallback", FROM_CPU, FROM_CPU.replace("CPUExecution", "CUDAExecution")),
    ("cpu-fallback", sample("llama-bench.md", "CUDA", "CPU"), LLAMA),
    (
        "dla-fallback",
        trtexec(*ON_DLA, "[GpuLayer] POOLING: head", flags="--fp16 --useDLACore=0"),
        trtexec(*ON_DLA, "[DlaLayer] head", flags="--fp16 --useDLACore=0"),
    ),
    (
        "dla-fallback",
        LAYERS.replace("CaskConvolution", "DLA"),
        trtexec("[GpuLayer] stem + relu", "[GpuLayer] head"),
    ),
    ("wrong-precision", cutlass(operand="b1"), cutlass(operand="s8")),
    (
        "wrong-precision",
        sample("cutlass.txt", "gemm --A=f16", "gemm --A=s8"),
        sample("cutlass.txt"),
    ),
    (
        "wrong-precision",
        trtexec(flags="--int8 --fp16").replace("8.7", "5.3"),
        trtexec(flags="--int8 --fp16"),
    ),
    ("wrong-precision", TRT + LAYERS.replace("major FP16", "major FP32"), TRT + LAYERS),
    ("above-peak", cutlass(ms=2), cutlass()),
    ("above-peak", roofline(5, "compute"), roofline(3, "compute")),
    ("near-peak", cutlass(), cutlass(ms=9)),
    ("below-peak", cutlass(ms=9), cutlass()),
    ("sparsity-unused", cutlass(), cutlass("h16832spgemm")),
    (
        "sparsity-unused",
        trtexec(ELIGIBLE, "(Sparsity) Chose 1 layer(s) using sparse tactics: a"),
        trtexec(ELIGIBLE, "(Sparsity) Chose 9 layer(s) using sparse tactics: a"),
    ),
    (
        "sparsity-unused",
        trtexec("(Sparsity) Layers eligible for sparse math:"),
        trtexec("(Sparsity) Layers eligible for sparse math: a, b", "(Sparsity) picked for: a, b"),
    ),
    ("tensor-cores-unused", kernels("ampere_sgemm_tn", 60), kernels("ampere_sgemm_tn", 10)),
    ("tensor-cores-unused", cutlass().replace("tensorop", "simt"), cutlass()),
    ("old-kernels", kernels("cutlass_75_wmma_i161616gemm", 80), kernels("sm80_xmma_gemm", 80)),
    ("reformat-overhead", sample("trtexec.log", "0.1000       0.1000", "2.0000       2.0000"), TRT),
    ("reformat-overhead", kernels("nchwToNhwcKernel", 30), kernels("nchwToNhwcKernel", 3)),
    (
        "unstable-timing",
        trtexec("* GPU compute time is unstable, with coefficient of variance = 20%."),
        TRT,
    ),
    ("unstable-timing", result(timing={"p90_ms": 9}), result(timing={"p90_ms": 4.4})),
    (
        "idle-clock-ramp",
        result(timing={"rate_hz": 10}, stages=stages(compute=1.5)),
        result(timing={"rate_hz": 10}, stages=stages(compute=3.8)),
    ),
    (
        "idle-clock-ramp",
        tegrastats("99%@[1300,1300]", "99%@[306,306]", " 0%@[1300,1300]", " 0%@[306,306]"),
        tegrastats(),
    ),
    ("throttled-under-load", tegrastats("99%@[1300,1300]", "99%@[306,306]"), tegrastats()),
    ("shape-change-cost", onnxruntime(6e5), onnxruntime(2.2e3)),
    ("memory-spike", memory(*OWN_GPU, 500, 9000, 2500), memory(*OWN_GPU, 500, 9000, 8000)),
    ("memory-spike", memory(*SHARED_GPU, 4e3, 7e3, 5e3), memory(*SHARED_GPU, 4e3, 4.3e3, 4.1e3)),
    ("clocks-not-pinned", CLOCKS.replace("MinFreq=2201600", "MinFreq=729600"), CLOCKS),
    ("clocks-not-pinned", tegrastats("40%@[1300,1300]", "40%@[306,306]"), tegrastats()),
    ("clock-below-mode", CLOCKS.replace("1300500000", "624750000"), CLOCKS),
    ("power-mode-limited", sample("nvpmodel-q.txt"), "NV Power Mode: MAXN\n0\n"),
    ("thermal-throttling", tegrastats("tj@53", "tj@99"), tegrastats()),
    ("low-memory", tegrastats("RAM 3020", "RAM 62500"), tegrastats()),
    (
        "swapping",
        tegrastats().replace("SWAP 0/", "SWAP 900/").replace("900/", "0/", 1),
        tegrastats(),
    ),
    ("several-runs", tegrastats("3020/62841", "3020/7620"), tegrastats()),
    ("incomplete-profile", "\n".join(sample("nvprof.txt").splitlines()[:5]), sample("nvprof.txt")),
]


@pytest.mark.parametrize(("name", "fires", "silent"), CASES, ids=[case[0] for case in CASES])
def test_a_rule(headroom, name, fires, silent):
    found = finding(explain(headroom, fires, *ORIN), name)
    assert all(found[key] for key in ("message", "evidence", "advice"))
    assert name not in finding_ids(explain(headroom, silent, *ORIN))


@pytest.mark.parametrize(
    "text", [TRT, CLOCKS, LLAMA, tegrastats(), cutlass(), result()], ids=range(6)
)
def test_a_healthy_run_gets_no_warning(headroom, text):
    assert {entry["severity"] for entry in explain(headroom, text, *ORIN)["findings"]} <= {"info"}


def test_a_memory_spike_counts_from_the_start(headroom):
    found = finding(explain(headroom, memory(*OWN_GPU, 100, 900, 400)), "memory-spike")
    assert re.findall(r"\d+ MB", found["evidence"]) == ["800 MB", "300 MB"]


@pytest.mark.parametrize(
    ("asked", "in_python", "advice"),
    [(False, False, "cuda_graph=true"), (True, False, "fixed shapes"), (True, True, "convert")],
)
def test_a_graph_is_advised_in_a_way_that_can_work(headroom, asked, in_python, advice):
    text = result(
        runtime={"device": "cuda:0", "timed_in_python": in_python},
        scenario={"runtime": {"parameters": {"cuda_graph": asked}}},
        profile={"inferences": 10, "gpu_busy_ms": 15},
    )
    assert advice in finding(explain(headroom, text), "launch-bound")["advice"]


@pytest.mark.parametrize(("first", "second"), [(60, 35), (35, 60)])
def test_findings_are_ranked_by_the_time_at_stake(headroom, first, second):
    text = nsys_table([("ampere_sgemm_tn", 1, first), ("nchwToNhwcKernel", 1, second)])
    order = ["tensor-cores-unused", "reformat-overhead"]
    assert finding_ids(explain(headroom, text)) == (order if first > second else order[::-1])


def test_the_manual_lists_every_finding():
    source = "".join(path.read_text() for path in (ROOT / "src/analysis/explain").glob("*.cpp"))
    ids = set(re.findall(r'"([a-z]+(?:-[a-z]+)+)"', source))
    known = yaml.safe_load((ROOT / "src/analysis/logs/known_messages.yml").read_text())
    ids |= {message["finding"] for message in known.values() if "finding" in message}
    listed = set(re.findall(r"`([a-z\d-]+)`", (ROOT / "docs/reference/findings.md").read_text()))
    assert len(ids) > 40
    assert ids - listed == set()
