import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.ceilings import store_cpu_ceiling
from support.cli import BUILD, ROOT, Headroom, finding, finding_ids
from support.stand_ins import stand_in_gpus, stand_in_model

INT8 = ("probe", "compute", "--precision", "int8,int8_sparse")
without_a_gpu = pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a GPU")


@pytest.fixture
def gpu_model(headroom, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    model = stand_in_model(tmp_path, monkeypatch)
    (tmp_path / "plugins/probe.so").symlink_to(BUILD / "lib/libstand_in_probe.so")
    monkeypatch.setenv("STAND_IN_PROCESSES", "0")
    return model


def rungs(record, precision):
    (ladder,) = [each for each in record["probe"]["compute"] if each["name"] == precision]
    return {rung["name"]: rung for rung in ladder["rungs"] + ladder["asides"]}


@without_a_gpu
def test_without_a_gpu_it_gives_the_cpu_and_says_why_the_rest_is_missing(headroom, model):
    result = headroom("probe", "--out", "out")
    record = json.loads(Path("out/result.json").read_text())
    probe = record["probe"]
    assert (
        "Not measured: compute, memory, api. Cannot use cuda:0: no NVIDIA driver" in result.stdout
    )
    assert [each["name"] for each in probe["baselines"]][1] == "system call"
    # No core does more than four 512-bit multiply-adds a cycle.
    clock_ghz = max(core["measured_mhz"] for core in probe["cpu"]["clocks"]) / 1e3
    assert 0 < clock_ghz < 7
    assert 0 < probe["cpu"]["one_core"]["gflops"] < 128 * 7
    ceiling = headroom.quick(model)["ceiling"]
    # Other tests may be running beside this one.
    cores = probe["cpu"]["all_cores"]
    assert ("cpu-contention" in finding_ids(record)) == (cores["core_share"] < 0.9)
    expected = None if cores["core_share"] < 0.9 else {"fp32": cores["gflops"] / 1e3}
    assert (ceiling and ceiling["tops"]) == expected


def test_a_probe_on_a_busy_cpu_leaves_the_ceiling_as_it_was(headroom, model):
    core = min(os.sched_getaffinity(0))
    pinned = Headroom(["taskset", "-c", str(core), *headroom.command])
    store_cpu_ceiling(pinned, tops=7)
    with subprocess.Popen(["taskset", "-c", str(core), "sh", "-c", "while :; do :; done"]) as load:
        try:
            record = pinned.record("probe", "cpu")
        finally:
            load.kill()
    assert "had their cores" in finding(record, "cpu-contention")["evidence"]
    assert pinned.quick(model)["ceiling"]["tops"] == {"fp32": 7}


@pytest.mark.parametrize("variable", ["STAND_IN_LOAD", "STAND_IN_PROCESSES"])
def test_a_probe_on_a_busy_gpu_leaves_the_ceiling_as_it_was(
    headroom, gpu_model, monkeypatch, variable
):
    before = rungs(headroom.record(*INT8), "int8")["loop"]["tops"]
    monkeypatch.setenv(variable, "40")
    assert "other-gpu-user" in finding_ids(
        headroom.record("probe", "compute", "--precision", "fp16")
    )
    tops = headroom.quick(gpu_model, "--device", "cuda")["ceiling"]["tops"]
    assert (tops["int8"], "fp16" in tops) == (before, False)


def test_shared_memory_counts_the_page_cache_as_free(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_FREE_MB", "40")
    small = headroom.record("probe", "memory")["probe"]["bandwidth"]
    monkeypatch.setenv("STAND_IN_INTEGRATED", "1")
    shared = headroom.record("probe", "memory")["probe"]["bandwidth"]
    assert max(size["working_set_mb"] for size in small) <= 10
    assert shared[-1]["working_set_mb"] > 40


def test_an_integrated_gpu_without_nvml(headroom, gpu_model, tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN_INTEGRATED", "1")
    (tmp_path / "driver/libnvidia-ml.so.1").unlink()
    record = headroom.record("probe", "memory", "api")
    assert record["context"]["gpu"]["integrated"]
    assert record["probe"]["bandwidth"][-1]["read_gb_per_s"] == 900
    space = record["probe"]["address_space"]
    assert (space["largest_gb"], space["total_gb"], space["memory_used_mb"]) == (64, 100, 0)


@without_a_gpu
@pytest.mark.parametrize("flags", [("--device", "cuda"), ("compute",), ("--gemm", "8x8x8")])
def test_what_needs_a_gpu_is_exit_3_without_one(headroom, flags):
    assert "no NVIDIA driver" in headroom.refusal("probe", *flags, code=3)


@pytest.mark.parametrize(
    "flags",
    [
        ("--gemm", "8x8"),
        ("--precision", "fp7"),
        ("disk",),
        ("--duration", 5),
        ("api", "--device", "cpu"),
    ],
)
def test_bad_flags(headroom, flags):
    assert headroom.refusal("probe", *flags).startswith("headroom: ")


def test_the_ladder_says_what_each_step_costs_and_why(headroom, gpu_model):
    record = headroom.record(*INT8, "--out", "out")
    ladder, peak = rungs(record, "int8_sparse"), 128 * 2000 * 4096 / 1e6
    assert {name: rung["tops"] for name, rung in ladder.items()} == pytest.approx(
        {"advertised": 1321.2, "peak": peak, "loop": 0.81 * peak, "library": 0.6 * peak}
        | {"default": 0.3 * peak, "other_layout": 0.075 * peak}
    )
    assert "2000 MHz, and the advertised figure assumes 2520" in ladder["peak"]["reason"]
    assert "fell to 1800 MHz; the units were busy in 90%" in ladder["loop"]["reason"]
    assert "number 7" in ladder["library"]["detail"]
    assert "50% of the best of 8" in ladder["default"]["reason"]
    assert "4.00 times as long" in ladder["other_layout"]["reason"]
    assert "headline 1321.2 TOPS are sparse INT8" in rungs(record, "int8")["advertised"]["detail"]
    assert "| library, searched | 629 (-26%) |" in Path("out/report.md").read_text()


def test_a_missing_library_skips_its_rungs(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "no-cusparselt")
    record = headroom.record(*INT8)
    assert rungs(record, "int8")["library"]["tops"]
    assert rungs(record, "int8_sparse")["loop"]["tops"]
    assert rungs(record, "int8_sparse")["library"]["tops"] is None
    assert "int8_sparse library. cuSPARSELt is not on" in headroom(*INT8).stdout


def test_a_crash_in_a_library_costs_one_rung(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "crashes")
    record = headroom.record(*INT8)
    assert "crashed (Aborted)" in rungs(record, "int8")["library"]["reason"]
    assert rungs(record, "int8_sparse")["library"]["tops"]


def test_a_wrong_result_has_no_speed(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_FAULT", "wrong")
    record = headroom.record(*INT8)
    assert rungs(record, "int8")["library"]["tops"] is None
    assert finding_ids(record)[0] == "wrong-result"


@pytest.mark.parametrize("part", ["compute", "memory"])
def test_a_result_above_the_peak_is_an_error_and_no_record(headroom, gpu_model, monkeypatch, part):
    monkeypatch.setenv("STAND_IN_FAULT", "impossible")
    assert "above the physical peak" in headroom.refusal("probe", part, "--out", "out", code=3)
    assert not Path("out").exists()
    assert not Path("cache").exists()


def test_it_fits_a_small_board_and_its_report_can_be_made_again(headroom, gpu_model, monkeypatch):
    monkeypatch.setenv("STAND_IN_FREE_MB", "300")
    probe = headroom.record("probe", "compute", "memory", "api", "--out", "out")["probe"]
    assert probe["skipped"] == []
    assert all(rung["tops"] for ladder in probe["compute"] for rung in ladder["rungs"])
    assert probe["pool"][0]["reused_us"] == probe["pool"][0]["fresh_us"] / 2
    headroom("report", "out", "--out", "again")
    html = Path("again/report.html").read_text()
    assert html == Path("out/report.html").read_text()
    assert "Live handles" in html
    assert "largest range that can be reserved is 64.0 GB" in html


def test_run_takes_the_latest_probe_of_its_device_as_the_ceiling(headroom, gpu_model):
    assert headroom.quick(gpu_model, "--device", "cuda")["ceiling"] is None
    loop = rungs(headroom.record(*INT8), "int8")["loop"]["tops"]
    headroom("probe", "memory")
    ceiling = headroom.quick(gpu_model, "--device", "cuda")["ceiling"]
    assert (ceiling["tops"]["int8"], ceiling["bandwidth_gb_per_s"]) == (loop, 900)
    assert headroom.quick(gpu_model, "--device", "cuda:1")["ceiling"] is None


def test_a_users_shape(headroom, gpu_model):
    output = headroom("probe", "--gemm", "1x4096x4096", "--precision", "fp16,fp4").stdout
    assert "a_kernel" in output
    assert "fp4. This GPU does not have it" in output


@pytest.mark.parametrize("fault", ["throttles", "none"])
def test_throttling_is_found_from_the_throughput(headroom, gpu_model, monkeypatch, fault):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    record = headroom.record("probe", "sustained", "--duration", 1)
    assert ("sustained-throttling" in finding_ids(record)) == (fault == "throttles")
    if fault == "throttles":
        assert "loses 17%" in finding(record, "sustained-throttling")["message"]


def test_ctrl_c_keeps_a_sustained_load_so_far(headroom):
    process = headroom.start("probe", "sustained", "--device", "cpu", "--duration", 600, "--json")
    assert "sustained load" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    record = json.loads(process.communicate()[0])
    assert (process.returncode, record["partial"]) == (130, True)
    assert record["probe"]["sustained"]["tops"]


@pytest.mark.nvrtc
@pytest.mark.parametrize(
    ("cuda", "capability", "expected"),
    [
        (12, 75, {"mma.sync:fp16", "mma.sync:int8"}),
        (12, 87, {"mma.sync:int8", "mma.sp:int8", "mma.sp:tf32"}),
        (13, 89, {"mma.sync:fp8", "mma.sp:fp8"}),
        (13, 90, {"wgmma:fp8", "wgmma.sp:int8", "mma.sp:int8"}),
        (13, 110, {"mma.sync:fp16", "mma.sp:int8"}),
    ],
)
def test_the_kernels_compile(cuda, capability, expected):
    library = ROOT / f".env/nvrtc{cuda}/lib/libnvrtc.so.{cuda}"
    output = subprocess.check_output(
        [BUILD / "bin/compile_kernels", library, str(capability)], text=True
    )
    assert expected | {"memory", "idle", "fma:fp32"} <= set(output.split())
