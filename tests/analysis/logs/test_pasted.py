"""The lines that people paste from Ultralytics, DeepStream, jtop, PyTorch and language servers."""

import json
import re

import pytest
from support.cli import finding, finding_ids, write
from support.logs import ORIN, SAMPLES, explain, sample, table

NAMES = [
    "ultralytics.log",
    "ultralytics-benchmark.txt",
    "deepstream.log",
    "jtop.csv",
    "torch-profiler.txt",
    "llama-cli.log",
    "ollama.log",
    "vllm-bench.log",
]


def test_ultralytics_first_picture_is_its_start_up(headroom):
    record = explain(headroom, sample("ultralytics.log"))
    assert record["timing"]["mean_ms"] == pytest.approx(7.3)
    assert record["startup"]["first_run_ms"] == 41
    assert [stage["mean_ms"] for stage in record["stages"]] == pytest.approx([1.5, 7.3, 2.2])


def test_each_format_of_its_benchmark_is_a_run(headroom):
    runs = explain(headroom, sample("ultralytics-benchmark.txt"))["runs"]
    assert [(run["label"], run["timing"]["mean_ms"]) for run in runs] == [
        ("PyTorch", 21.5),
        ("TensorRT", 7.9),
    ]


def test_deepstream_has_a_rate_for_each_stream(headroom):
    streams = explain(headroom, sample("deepstream.log"))["imported"]["streams"]
    assert [(one["median_fps"], one["count"]) for one in streams] == [(42.5, 3), (38.1, 3)]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("2026-02-11", "11.02.2026"),
        lambda text: re.sub(r"(;\d+)\.", r"\1,", text.replace(",", ";")),
    ],
)
def test_jtop(headroom, saved):
    record = explain(headroom, saved(sample("jtop.csv")))
    assert (record["context"]["power_mode"], record["energy"]["mean_power_w"]) == ("MAXN", 15)
    assert (record["telemetry"]["gpu_load_percent"], record["telemetry"]["max_temperature_c"]) == (
        97,
        58.5,
    )


def test_a_kernel_is_not_counted_again_in_its_operator(headroom):
    record = explain(headroom, sample("torch-profiler.txt"))
    assert table(record["kernels"]) == [("ampere_fp16_s16816gemm", 200, 80)]
    assert table(record["api_calls"]) == [("cudaLaunchKernel", 200, 4)]


@pytest.mark.parametrize(
    ("name", "rates"), [("llama-cli.log", [400, 25]), ("ollama.log", [110, 16])]
)
def test_rates_of_the_prompt_and_the_answer(headroom, name, rates):
    rows = explain(headroom, sample(name))["llm"]
    assert [row["tokens_per_s"] for row in rows] == pytest.approx(rates)


def test_vllm(headroom):
    (load,) = explain(headroom, sample("vllm-bench.log"))["serving"]
    keys = ("clients", "requests", "output_tokens_per_s", "ttft_p50_ms", "tpot_p99_ms")
    assert [load[key] for key in keys] == [8, 48, 192, 640.5, 41.75]


@pytest.mark.parametrize("name", NAMES)
def test_a_healthy_log_gets_no_warning_however_it_was_saved(headroom, name):
    def figures(text):
        record = explain(headroom, text)
        assert {one["severity"] for one in record["findings"]} <= {"info"}
        return [record[key] for key in ("timing", "llm", "serving", "kernels", "tegrastats")]

    text = sample(name)
    in_post = "\ufeffMine is slow:\r\n```\r\n" + text.replace("\n", "\r\n") + "```\r\nWhy?"
    assert figures(in_post) == figures(text)
    assert "unknown  unknown" not in headroom("explain", SAMPLES / name).stdout


def perf(*rates):
    return "".join(f"**PERF:  {rate:.2f} ({rate:.2f})\n" for rate in rates)


def times(slow_every, pause_ms=0):
    rows, now = [], 0
    for index in range(100):
        is_slow = index % slow_every == 5
        now += 11 + is_slow * pause_ms
        ms = 25 if is_slow else 10
        copies = {"h2dMs": 0, "d2hMs": 0, "latencyMs": ms}
        rows.append(
            {"startEnqMs": now, "endEnqMs": now + 1, "startComputeMs": now, "computeMs": ms}
            | copies
        )
        now += ms - 10
    return json.dumps(rows)


def bench_rows(*rows):
    head = (
        "| model | size | params | backend | ngl | type_k | test | t/s |\n" + "| --- " * 8 + "|\n"
    )
    cells = "| llama 8B Q4_0 | 4.33 GiB | 8.03 B | CUDA | 99 | {} | {} | {:.2f} ± 0.10 |\n"
    return head + "".join(cells.format(*row) for row in rows)


NVMAP = "NvMapMemAllocInternalTagged: 1075072515 error 12\n"
BOARD = "RAM 2000/7620MB (lfb {}) SWAP 0/3810MB (cached 0MB) CPU [3%@729,2%@729] GR3D_FREQ 0%\n"


@pytest.mark.parametrize(
    ("name", "fires", "silent"),
    [
        ("rate-capped", perf(59.98, 60.01, 60), perf(55.2, 60.01, 64.3)),
        ("slow-frames", times(10), times(100)),
        ("idle-clock-ramp", times(20, 5000), times(20)),
        ("cpu-fallback", sample("llama-cli.log", "29/29", "21/29"), sample("llama-cli.log")),
        ("clocks-not-pinned", sample("jtop.csv", ",ON,", ",OFF,"), sample("jtop.csv")),
        (
            "failed-requests",
            sample("vllm-bench.log", "    0\n", "    2\n"),
            sample("vllm-bench.log"),
        ),
        (
            "preprocess-bound",
            sample("ultralytics.log", "Speed: 1.", "Speed: 8."),
            sample("ultralytics.log"),
        ),
        (
            "launch-bound",
            sample("torch-profiler.txt", "  4.000ms", "400.000ms", " 20.000us", "  2.000ms"),
            sample("torch-profiler.txt"),
        ),
        ("fragmented-memory", BOARD.format("3x1MB") * 2 + NVMAP, BOARD.format("3x1MB") * 2),
        ("nvmap-allocation", BOARD.format("600x4MB") * 2 + NVMAP, BOARD.format("600x4MB") * 2),
        (
            "cpu-fallback",
            bench_rows(("f16", "pp512", 900), ("q5_1", "pp512", 40)),
            bench_rows(("f16", "pp512", 900), ("q8_0", "pp512", 850)),
        ),
        (
            "slows-with-context",
            bench_rows(("f16", "tg128", 30), ("f16", "tg128 @ d32768", 12)),
            bench_rows(("f16", "tg128", 30), ("f16", "tg128 @ d4096", 27)),
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_rule_and_where_it_must_stay_quiet(headroom, name, fires, silent):
    assert name in finding_ids(explain(headroom, fires))
    assert name not in finding_ids(explain(headroom, silent))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("cpu-fallback", 'level=INFO source=gpu.go msg="no compatible GPUs were discovered"'),
        ("no-gpu-access", "CUDA error: no kernel image is available for execution on the device"),
        ("no-gpu-access", "AssertionError: Torch not compiled with CUDA enabled"),
        ("int8-fallback", "[TRT] [W] Missing scale and zero-point for tensor 17, expect fall back"),
        ("out-of-memory", "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"),
        ("over-current", "A pop-up says System throttled due to Over-current."),
    ],
)
def test_one_line_is_enough_to_name_its_cause(headroom, name, line):
    assert explain(headroom, line + "\n")["findings"][0]["id"] == name


def test_an_engine_in_fp32_is_only_faulted_where_fp16_was_not_asked_for(headroom):
    plain = sample("trtexec.log", " --fp16", "", "FP32+FP16", "FP32")
    assert "fp32-engine" in finding_ids(explain(headroom, plain, *ORIN))
    assert "fp32-engine" not in finding_ids(explain(headroom, sample("trtexec.log"), *ORIN))


def test_a_comparison_names_the_option_that_differs(headroom):
    a = write("a.log", sample("trtexec.log"))
    b = write(
        "b.log",
        sample("trtexec.log", "--fp16", "--fp16 --useSpinWait", "3.98", "7.98", "4.0", "8.0"),
    )
    assert (
        "--useSpinWait" in finding(headroom.record("compare", a, b), "option-differs")["evidence"]
    )
    assert "option-differs" not in finding_ids(headroom.record("compare", a, a))


def test_a_gpu_that_computes_for_half_of_the_time_waits_for_the_host(headroom):
    assert "host-bound" in finding_ids(
        explain(headroom, sample("trtexec.log", "250 qps", "125 qps"))
    )
    assert "host-bound" not in finding_ids(explain(headroom, sample("trtexec.log")))


@pytest.mark.parametrize(("time", "fires"), [("9.00000s", True), ("1.00000us", False)])
def test_page_faults_count_against_the_kernels_time(headroom, time, fires):
    faults = f"   7000  -  -  -  -  {time}  Gpu page fault groups\n"
    assert ("page-faults" in finding_ids(explain(headroom, sample("nvprof.txt") + faults))) == fires
