"""What logs of failed runs and of boards that are held back must be told to mean."""

import pytest
from support.cli import finding, finding_ids, write
from support.logs import ORIN, explain, sample

COMMAND = "TensorRT.trtexec [TensorRT v100300] # trtexec --onnx=net.onnx --fp16"
NO_KERNEL = "[E] Error[10]: Could not find any implementation for node /stem/Conv."
NO_MEMORY = "[W] [TRT] Skipping tactic 3 due to insufficient memory on requested size of 9."
NO_SHAPES = "[W] Dynamic dimensions required for input: x. Automatically overriding shape to: "


def failed(*lines, end=f"&&&& FAILED {COMMAND}\n"):
    return (
        f"&&&& RUNNING {COMMAND}\n"
        + "".join(f"[03/02/2026-10:00:00] {line}\n" for line in lines)
        + end
    )


def passed(line):
    return sample("trtexec.log", "[I] DLACore:", line)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (failed(NO_MEMORY, NO_KERNEL, "[E] Engine set up failed"), "too little device memory"),
        (failed(NO_KERNEL), "no kernel for a layer"),
        (failed(NO_MEMORY, "[E] Error[2]: Assertion x failed."), "Assertion x failed"),
        (
            failed("[E] Error[1]: Serialization assertion magicTagRead == kMAGIC_TAG"),
            "cannot be deserialized",
        ),
        (
            failed("[E] Error[1]: Version tag does not match. Current: 239"),
            "another version of TensorRT",
        ),
        (failed("[E] [TRT] While parsing node number 7", "[E] [TRT] Plugin not found"), "plug-in"),
        (failed(NO_SHAPES + "1x3x1x1", "[E] Error[4]: negative dimension"), "no --shapes"),
        (failed(NO_SHAPES + "1x3x64x64", "[E] Error[4]: negative dimension"), "negative dimension"),
        (failed("[E] Error[2]: OutOfMemory (no further information)"), "too little memory"),
        (failed("[I] Precision: FP32", end="Killed\n"), "was killed"),
        (failed(end="Segmentation fault (core dumped)\n"), "crashed"),
        (failed("[E] Cuda failure: an illegal memory access", end=""), "illegal memory access"),
        (failed(), "does not hold the cause"),
        (failed() + NO_KERNEL + "\n", "no kernel"),
        (f"{NO_KERNEL}\n&&&& FAILED {COMMAND}", "no kernel"),
    ],
    ids=lambda value: value[-24:],
)
@pytest.mark.parametrize("prefix", ["", "Mar 04 10:11:12 orin bench[812]: "])
def test_a_failed_run_is_an_error_with_its_cause(headroom, text, cause, prefix):
    text = "".join(prefix + line for line in text.splitlines(keepends=True))
    (found,) = explain(headroom, text)["findings"]
    assert (found["id"], found["severity"]) == ("tool-failed", "error")
    assert cause in found["message"]


def test_a_run_that_passed_does_not_hide_one_that_failed(headroom):
    good, bad = write("good.log", sample("trtexec.log")), write("bad.log", failed(NO_KERNEL))
    together = write("both.log", bad.read_text() + good.read_text())
    for files, run in (((bad, good), 1), ((good, bad), 2), ((together,), 1)):
        record = headroom.record("explain", *files)
        assert record["timing"]["p50_ms"] == 4.005
        assert finding(record, "tool-failed")["message"].startswith(f"Run {run} of trtexec failed")


def test_errors_in_prose_or_in_a_run_that_passed_are_no_failure(headroom):
    text = "Last time it was Killed, out of memory.\n" + passed("[E] Error[3]: a tactic failed")
    assert explain(headroom, text + "Before: Segmentation fault\n")["findings"] == []


def test_a_log_without_a_timing_says_so_unless_it_was_only_to_build(headroom):
    assert finding_ids(explain(headroom, failed("[I] Starting inference", end=""))) == ["no-result"]
    build = f"&&&& RUNNING {COMMAND} --skipInference\n&&&& PASSED {COMMAND} --skipInference\n"
    assert explain(headroom, build)["findings"] == []


SLOW_ENQUEUE = ("mean = 0.5 ms, median = 0.5 ms", "mean = 3.9 ms, median = 3.9 ms")


@pytest.mark.parametrize(
    ("shape", "is_void"),
    [(shape, True) for shape in ("1x3x1x1", "1x1x1x3", "1x3x48x1", "1x1", "1x1x80", "1x80x1")]
    + [
        (shape, False)
        for shape in ("1x3x224x224", "1x1x28x28", "1x28x28x1", "1x128", "1", "1x1x16000")
    ],
)
def test_a_shape_that_trtexec_made_up_voids_the_figures(headroom, shape, is_void):
    (found,) = explain(headroom, passed(NO_SHAPES + shape).replace(*SLOW_ENQUEUE))["findings"]
    expected = ("shape-defaulted", "error") if is_void else ("launch-bound", "warning")
    assert (found["id"], found["severity"]) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (NO_MEMORY, "tactics-skipped"),
        (
            "[W] [TRT] Running layernorm after self-attention in FP16 may overflow.",
            "layernorm-overflow",
        ),
    ],
)
def test_known_warnings(headroom, line, expected):
    assert finding_ids(explain(headroom, passed(line))) == [expected]


def test_a_graph_is_not_advised_where_it_cannot_be_captured(headroom):
    text = sample("trtexec.log", " head", " /Where[size][DevicetoShapeHostCopy]", *SLOW_ENQUEUE)
    assert finding_ids(explain(headroom, text)) == ["data-dependent-shape"]
    warning = "CUDA Graph: Enabled\n[W] The CUDA graph capture on the stream has failed."
    record = explain(
        headroom, sample("trtexec.log", "CUDA Graph: Disabled", warning, *SLOW_ENQUEUE)
    )
    assert "graph-capture-failed" in finding_ids(record)
    assert "--useCudaGraph" not in finding(record, "launch-bound")["advice"]


def test_the_memorys_range_is_no_factor_of_time(headroom):
    memory = "EMC MinFreq=204000000 MaxFreq=3199000000 CurrentFreq=2133000000 FreqOverride=0\n"
    gpu = "GPU MinFreq=306000000 MaxFreq=918000000 CurrentFreq=306000000\n"
    assert "3.0 times" in finding(explain(headroom, gpu + memory), "clocks-not-pinned")["message"]
    assert "times" not in finding(explain(headroom, memory), "clocks-not-pinned")["message"]


def tegrastats(samples, online=12):
    """Each sample is the GPU's load and clock."""
    cores = ",".join(["5%@1728"] * online + ["off"] * (12 - online))
    line = "RAM 900/62841MB (lfb 9x4MB) CPU [{}] GR3D_FREQ {}%@[{}] tj@50C VDD_IN {}mW/9mW\n"
    return "".join(line.format(cores, load, clock, 5000 + 200 * load) for load, clock in samples)


@pytest.mark.parametrize(
    ("online", "clock", "mode", "findings"),
    [
        (12, 1300, "MAXN", set()),
        (12, 816, "MODE_50W", set()),
        (8, 612, "MODE_30W", {"power-mode-limited"}),
        (8, 305, "MODE_30W", {"power-mode-limited", "gpu-clock-low"}),
        (4, 408, "MODE_15W", {"power-mode-limited"}),
        (6, 612, "a mode with 6 CPU cores", {"power-mode-limited"}),
    ],
)
def test_tegrastats_rules_modes_out(headroom, online, clock, mode, findings):
    record = explain(headroom, tegrastats([(99, clock)] * 9, online), *ORIN)
    assert (record["platform"]["mode"], set(finding_ids(record))) == (mode, findings)


def test_a_clock_that_falls_only_under_load_is_throttled_and_not_loose(headroom):
    loaded = [(99, 1300), (99, 650), (99, 1300)] * 5
    for idle in ([(0, 1300)] * 5, []):
        (found,) = explain(headroom, tegrastats(idle + loaded + idle))["findings"]
        assert found["id"] == "throttled-under-load"
        assert "650 MHz in 5 of" in found["evidence"]
    assert finding_ids(explain(headroom, tegrastats([(0, 306)] * 5 + loaded))) == [
        "clocks-not-pinned"
    ]


def test_a_cpu_is_throttled_only_if_it_held_its_clock_at_rest(headroom):
    idle, loaded = tegrastats([(0, 1300)] * 4), tegrastats([(99, 1300)] * 4)
    dips = loaded.replace("@1728", "@864")
    assert finding_ids(explain(headroom, idle + loaded + dips + idle)) == ["throttled-under-load"]
    assert finding_ids(explain(headroom, loaded + dips)) == ["clocks-not-pinned"]


@pytest.mark.parametrize("zone", ["{}C", "{}C/70.5C", "{}C/40C/70.5C"])
@pytest.mark.parametrize("rail", ["{}mW", "{}mW/1mW", "{}mW/1mW/99000mW"])
def test_thors_fields_give_the_modules_power_and_not_the_carriers(headroom, zone, rail):
    rails = {"VDD_GPU": 5000, "VDD_CPU_SOC_MSS": 7000, "VIN_SYS_5V0": 6000, "VIN": 27000}
    line = "RAM 900/125772MB (lfb 7x4MB) CPU [4%@972] "
    line += f"cpu@{zone.format(41.5)} tj@{zone.format(65.25)} "
    line += " ".join(f"{name} {rail.format(power)}" for name, power in rails.items())
    record = explain(headroom, f"{line}\n" * 3)
    assert (record["telemetry"]["max_temperature_c"], record["energy"]["mean_power_w"]) == (
        65.25,
        18,
    )
    assert {row["name"]: 1000 * row["mean_w"] for row in record["tegrastats"]["rails"]} == rails


@pytest.mark.parametrize(
    ("old", "new"), [("tj@52.25C", "tj@[52,53]C"), ("GPU_SOC 9000mW/4000mW", "GPU_SOC 9.0W/4.0W")]
)
def test_a_field_in_an_unknown_form_is_reported(headroom, old, new):
    assert (
        finding_ids(explain(headroom, sample("tegrastats.log", old, new))).count("unread-rows") == 1
    )
