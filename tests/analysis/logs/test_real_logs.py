"""Logs that people published, against the values in the SOURCES.tsv that comes with them."""

import csv
import re
from statistics import median

import pytest
from support.cli import finding, finding_ids, outside_data
from support.logs import ORIN

UNITS_MS = {"s": 1e3, "ms": 1, "us": 1e-3}


class Claims:
    """What a row says. Every figure in it must be held against something."""

    def __init__(self, text):
        self.text = text

    def take(self, pattern):
        match = re.search(pattern, self.text)
        if match:
            self.text = self.text.replace(match[0], "", 1)
        return match

    def check(self, pattern, *actual):
        """`actual` are values, or functions for those that exist only if the pattern does."""
        if not (match := self.take(pattern)):
            return
        for claim, value in zip(match.groups(), actual, strict=True):
            value = value() if callable(value) else value
            if isinstance(value, str):
                assert value.startswith(claim.strip())
            elif time := re.fullmatch(r"([\d.]+)(s|ms|us)", claim):
                assert value == pytest.approx(float(time[1]) * UNITS_MS[time[2]], rel=1e-3)
            else:
                assert value == pytest.approx(float(claim), rel=1e-4)


def first(rows, key, factor=None):
    return lambda: rows[0][key] * factor if factor else rows[0][key]


def cutlass(claims, record):
    gemms = record["gemms"]
    best = max(gemms, key=lambda gemm: gemm["tops"])
    claims.check(r"(\d+) (?:result\(s\)|rows)", len(gemms))
    claims.check(r"first op (\S+) runtime_ms=([\d.]+)", gemms[0]["name"], gemms[0]["time_ms"])
    claims.check(r"max GFLOP/?s=([\d.]+)", best["tops"] * 1e3)
    claims.check(r"\((\S+)\); its Runtime=([\d.]+)", best["name"], best["time_ms"])


def jetson_clocks(claims, record):
    gpu, context = record["device_state"]["clocks"][0], record["context"]
    claims.check(r"min=(\d+) max=(\d+)", gpu["min_mhz"] * 1e6, gpu["max_mhz"] * 1e6)
    claims.check(r"pinned=(\w+)", str("clocks-not-pinned" not in finding_ids(record)))
    claims.check(r"mode=(\w+)", context["power_mode"])
    claims.check(r"TPCs=(\w+)", context["gpu"]["sm_count"] / 2 if context["gpu"] else "absent")


def llama_bench(claims, record):
    rows = record["llm"]
    rates = [row["tokens_per_s"] for row in rows]
    claims.check(r"^(\d+) (?:records|rows)", len(rows))
    keys = ("prompt_tokens", "generated_tokens")
    claims.check(r"n_prompt=(\d+) n_gen=(\d+)", *(rows[0][key] for key in keys))
    claims.check(r"avg_ts.([\d.]+)(?:; last avg_ts=| and )([\d.]+)", *rates)
    for row in rows:
        test = f"{row['test'][:2]} ?{row['test'][2:]}"
        claims.check(test + r"=([\d.]+)±([\d.]+)", row["tokens_per_s"], row["deviation_per_s"])
    if claims.take("header 42 fields, rows 41"):
        assert [row["line"] for row in record["imported"]["unread_rows"]] == [2, 3]


def nsys(claims, record):
    for title, rows in (("kernel: ", record["kernels"]), ("API: ", record["api_calls"])):
        pattern = title + r"(\d+) rows, first (.+?) [\d.]+% total_ns=(\d+) n=(\d+)"
        top = (first(rows, "name"), first(rows, "total_ms", 1e6), first(rows, "calls"))
        claims.check(pattern, len(rows), *top)
    rows = record["kernels"] or record["api_calls"]
    top = (rows[0]["name"], rows[0]["total_ms"] * 1e6, rows[0]["calls"])
    claims.check(r"(\d+) rows; first (.+?) total_ns=(\d+) n=(\d+)", len(rows), *top)
    claims.check(r"sum total_ns=(\d+)", 1e6 * sum(row["total_ms"] for row in rows))


def nvpmodel(claims, record):
    mode = record["device_state"]["mode"]
    claims.check(r"name=(\w+); id=(\d+)", mode["name"], mode["id"])


def nvprof(claims, record):
    runs = record["runs"] if len(record["runs"]) > 1 else [record]
    for title, key in (("GPU activities", "kernels"), ("API calls", "api_calls")):
        tables = [run[key] for run in runs if run[key]]
        top = [first(tables[0], name) if tables else None for name in ("name", "total_ms", "calls")]
        pattern = title + r": (\d+) table\(s\), first row (.+?) [\d.]+% time=(\S+) calls=(\d+)"
        claims.check(pattern, len(tables), *top)
    if launch := claims.take(r"first (\w+) row calls=(\d+) avg=([\d.]+)us"):
        # Two rows of one name are one entry.
        entry = next(row for row in record["api_calls"] if row["name"] == launch[1])
        assert entry["calls"] in (int(launch[2]), int(launch[2]) + 738)
        assert 1e3 * entry["total_ms"] / entry["calls"] == pytest.approx(float(launch[3]), rel=0.01)
    kernels = record["kernels"]
    counts = (len(kernels + record["copies"]), len(record["api_calls"]))
    claims.check(r"(\d+) GPU rows, (\d+) API rows", *counts)
    claims.check(r"time=(\S+) calls=(\d+)", first(kernels, "total_ms"), first(kernels, "calls"))
    mean = first(kernels, "total_ms", 1 / 6000)
    claims.check(r"avg=(\S+) max=(\S+)", mean, first(kernels, "max_ms"))


def tegrastats(claims, record):
    log = record["tegrastats"]
    keys = ("sample_count", "ram_first_mib", "ram_total_mib")
    claims.check(r"(\d+) samples, first RAM (\d+)/(\d+)", *(log[key] for key in keys))
    claims.check(r"max GPU load=(\d+)", log["max_gpu_load_percent"])
    assert bool(claims.take(r"absent \(not 0\)")) == (log["max_gpu_load_percent"] is None)
    assert bool(claims.take("no power rails")) == (record["energy"] is None)
    for rail in log["rails"]:
        claims.check(rf"instant {rail['name']}=(\d+)", rail["max_w"] * 1e3)


def trtexec(claims, record):
    timing, layers = record["timing"], record["layers"]
    if gpu := record["context"]["gpu"]:
        digits = [int(part) for part in record["runtime"]["version"].split(".")]
        version = ("{}{:02}{:02}" if digits[0] > 9 else "{}{}{:02}").format(*digits)
        found = (version, gpu["name"], gpu["sm_count"], record["imported"]["run_count"])
        claims.check(r"v(\d+) device=(.+) SMs=(\d+) runs=(\d+)", *found)
    if timing:
        claims.check(
            r"qps=(\S+) GPU median_ms=([\d.]+)", timing["inferences_per_s"], timing["p50_ms"]
        )
        claims.check(r"CoV=([\d.]+)", lambda: 100 * timing["coefficient_of_variation"])
        times = record["runs"][0]["samples"]["latency_ms"]
        found = (timing["count"], lambda: times[0], lambda: median(times))
        claims.check(r"(\d+) records; first computeMs=(\S+); median computeMs=(\S+)", *found)
    assert bool(claims.take("enqueue-bound")) == ("launch-bound" in finding_ids(record))
    if layers:
        slowest = max(layers, key=lambda layer: layer["mean_ms"])
        found = (len(layers), sum(layer["mean_ms"] for layer in layers))
        claims.check(r"count=\d+ layers=(\d+); sum averageMs=([\d.]+)", *found)
        claims.check(r"averageMs=([\d.]+) \((.+)\)", slowest["mean_ms"], slowest["name"])


def test_every_file_gives_its_values(headroom):
    folder = outside_data("logs")
    checkers = (cutlass, jetson_clocks, llama_bench, nsys, nvpmodel, nvprof, tegrastats, trtexec)
    with (folder / "SOURCES.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert rows
    for row in rows:
        record = headroom.record("explain", folder / row["file"])
        claims = Claims(row["key_values"])
        next(each for each in checkers if row["file"].startswith(each.__name__))(claims, record)
        assert not re.search(r"\d", claims.text), row["file"]
        assert record["imported"]["unread_count"] == (2 if "short_rows" in row["file"] else 0)


def test_kennings_own_measurements(headroom):
    timing = headroom.record("explain", outside_data("kenning/measurements-100.json"))["timing"]
    assert (timing["count"], timing["p50_ms"]) == (100, pytest.approx(0.02935, rel=1e-3))


def test_why_the_newer_board_was_slower(headroom):
    pastes = [outside_data(f"logs/nvprof/{name}_forum_paste.txt") for name in ("tx2", "agx_xavier")]
    record = headroom.record("compare", *pastes)
    assert finding(record, "launch-bound")["message"] == (
        "GPU time fell from 309 to 262 ms, "
        "while the same 1,810 launches rose from 34 to 72 µs each."
    )
    assert "top cudaFree is CUDA's start-up" in finding(record, "startup-cost")["message"]
    assert "SGEMM kernel changed, and is 2.2 times slower" in str(finding(record, "kernel-changed"))


def test_why_orin_missed_its_advertised_tops(headroom):
    def explained(name):
        return headroom.record("explain", outside_data(f"logs/cutlass/orin_{name}.txt"), *ORIN)

    message = finding(explained("b1_gemm"), "wrong-precision")["message"]
    assert "1-bit kernel's, and no INT8 result" in message
    assert {"wrong-precision", "sparsity-unused"} <= {
        *finding_ids(explained("asked_spgemm_got_b1"))
    }
    (only,) = explained("int8_spgemm_damaged")["findings"]
    assert only["message"] == "98.7 TOPS is 58% of the sparse int8 peak, near what is achievable."
