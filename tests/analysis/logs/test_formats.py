import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.cli import BUILD, QUICK, finding, finding_ids, write
from support.logs import ORIN, SAMPLES, explain, sample, table

NAMES = sorted(path.name for path in SAMPLES.iterdir())
FIR = "void fir<float, int=64>(float const *, float*, int)"
PROFILES = [name for name in NAMES if name.startswith(("nvprof", "nsys"))]


def content(record):
    return record | {"context": None, "imported": record["imported"]["unread_rows"]}


def unread(record):
    return [(row["line"], row["reason"]) for row in record["imported"]["unread_rows"]]


@pytest.mark.parametrize("name", PROFILES)
def test_every_profilers_format_gives_the_same_tables(headroom, name):
    record = explain(headroom, sample(name))
    assert table(record["kernels"]) == [(FIR, 2000, 160), ("maxwell_sgemm_128x64_nn", 10, 30)]
    assert table(record["copies"]) == [("[CUDA memcpy HtoD]", 20, 10)]
    assert [row[1:] for row in table(record["api_calls"])] == [(12, 1200), (2010, 50), (20, 30)]
    assert record["kernels"][0]["max_ms"] == pytest.approx(1.25)
    assert finding_ids(record) == ["startup-cost"]


def pasted(text):
    prose = "Hi all, 2 questions: why is it 10% slower, and is 30 ms normal?\n"
    return f"{prose}me@orin:~$ sudo ./run.sh\n```\n{text}```\nThanks, and 3 cheers!\n"


DAMAGE = {
    "squeezed": lambda text: re.sub("(?m)^ ", "", re.sub(" +", " ", text)),
    "prose": pasted,
    "colour": lambda text: re.sub(r"(?m)^(.+)$", "\x1b[1;32m\\1\x1b[0m\x1b[K", text),
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "quoted": lambda text: re.sub("(?m)^", "> ", text),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "html": lambda text: text.replace("<", "&lt;").replace("  ", "\u00a0 "),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("name", NAMES)
def test_a_paste_gives_the_same_result_as_the_clean_file(headroom, name):
    clean = content(explain(headroom, sample(name)))
    assert clean["imported"] == []
    for how, damage in DAMAGE.items():
        assert content(explain(headroom, damage(sample(name)))) == clean, how


@pytest.mark.parametrize(("group", "mark"), [".,", " ,", "\u202f,", "\u00a0,", "'.", "\u2019."])
def test_other_locales_digits(headroom, group, mark):
    def respell(match):
        return match[0].translate(str.maketrans({",": group, ".": mark}))

    clean = content(explain(headroom, sample("nsys.txt")))
    text = re.sub(r"(?<= )\d[\d,.]*(?= )", respell, sample("nsys.txt"))
    assert content(explain(headroom, text)) == clean
    assert content(explain(headroom, DAMAGE["squeezed"](text))) == clean


@pytest.mark.parametrize("name", ["nvprof.txt", "cutlass.txt", "llama-bench.md"])
def test_a_decimal_comma(headroom, name):
    text = re.sub(r"(?<=\d)\.(?=\d)(?!\d, VMM)", ",", sample(name))
    assert content(explain(headroom, text)) == content(explain(headroom, sample(name)))


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "reason"),
    [
        ("nvprof.txt", "30.000ms        10", "30.000ms        1", 6, "contradict"),
        ("nvprof.txt", "2.9000ms", "2.9#00ms", 6, "is not a time"),
        ("nvprof.csv", ",10,3.000000", ",10", 6, "7 cells"),
        ("nsys.txt", " 160,000,000", " 16,000,000", 19, "contradict"),
        ("nsys.txt", "79,000.0     75,000", "79,000.0", 19, "lacks a figure"),
        ("nsys.csv", ' int)"', " in", 8, "inside quotes"),
        ("llama-bench.md", "40.25 ± 0.12 |", "4", 5, "cut short"),
        ("trtexec.log", "2.9000       2.9000", "2.9000", 23, "not a figure"),
        ("trtexec-times.json", '"computeMs": 4.1,', '"computeMs": 4.1.,', 3, "not valid JSON"),
        ("trtexec-times.json", '"computeMs": 4.1,', '"computeMs": "x",', 3, "no number"),
        ("trtexec-times.json", '"latencyMs": 4.21}', '"late', 3, "never ends"),
        ("tegrastats.log", "RAM 3020/62841MB", "RAM 3020/6", 3, "damaged"),
    ],
)
def test_a_row_that_cannot_be_read_is_reported(headroom, name, old, new, line, reason):
    record = explain(headroom, sample(name, old, new))
    ((found_line, found_reason),) = unread(record)
    assert found_line == line
    assert reason in found_reason
    assert f"log:{line}:" in finding(record, "unread-rows")["evidence"]


@pytest.mark.parametrize("name", NAMES)
def test_a_last_line_cut_short_never_gives_a_wrong_figure(headroom, name):
    def figures(record):
        rows = record["kernels"] + record["api_calls"] + record["gemms"] + record["llm"]
        keys = ("total_ms", "calls", "tops", "tokens_per_s")
        rails = (record["tegrastats"] or {}).get("rails", [])
        return {row.get(key) for row in rows for key in keys} | {rail["max_w"] for rail in rails}

    text = sample(name).rstrip()
    right = figures(explain(headroom, text))
    for cut in range(1, min(len(text.splitlines()[-1]), 60), 3):
        process = headroom.start("explain", write("log", text[:-cut]), "--json")
        output, errors = process.communicate()
        assert process.returncode in (0, 2), errors
        for figure in figures(json.loads(output)) - right if output else ():
            assert any(figure == pytest.approx(known, rel=1e-2) for known in right), text[:-cut]


def test_several_runs_are_kept_apart(headroom):
    second = sample("nvprof.txt", "maxwell_sgemm_128x64_nn", "other")
    record = explain(headroom, sample("nvprof.txt") + second)
    assert table(record["kernels"])[0] == (FIR, 2000, 160)
    assert [run["kernels"][1]["name"][:5] for run in record["runs"]] == ["maxwe", "other"]
    assert "several-runs" in finding_ids(record)
    assert headroom.record("explain", "log", "--run", 2)["kernels"][1]["name"] == "other"
    assert "the logs hold 2" in headroom.refusal("explain", "log", "--run", 3)


def test_kernels_whose_names_were_cut_alike_stay_apart(headroom):
    text = sample("nsys.txt", FIR, "void map<…", "maxwell_sgemm_128x64_nn", "void map<…")
    assert [row[2] for row in table(explain(headroom, text)["kernels"])] == [160, 30]


@pytest.mark.parametrize("name", ["cutlass.txt", "cutlass.csv"])
def test_cutlass(headroom, name):
    (gemm,) = explain(headroom, sample(name))["gemms"]
    assert (gemm["shape"], gemm["precision"], gemm["sparse"]) == ("4096x4096x4096", "fp16", False)
    assert (gemm["time_ms"], gemm["tops"]) == (3.8125, pytest.approx(36.0584))
    assert gemm["gb_per_s"] == pytest.approx(100663296 / 3.8125e6, rel=1e-4)
    assert len(explain(headroom, sample("cutlass.txt") + sample("cutlass.csv"))["gemms"]) == 1


@pytest.mark.parametrize("name", ["llama-bench.md", "llama-bench.csv", "llama-bench.json"])
def test_llama_bench(headroom, name):
    rows = explain(headroom, sample(name))["llm"]
    keys = ("test", "tokens_per_s", "deviation_per_s", "size_bytes", "parameter_count")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("pp512", 1250.5, 4.25, 3 * 2**30, 3e9),
        ("tg128", 40.25, 0.12, 3 * 2**30, 3e9),
    ]


@pytest.mark.parametrize("name", ["trtexec.log", "trtexec-7.log"])
def test_trtexec(headroom, name):
    record = explain(headroom, sample(name))
    timing = record["timing"]
    assert (timing["p50_ms"], timing["p99_ms"], timing["inferences_per_s"]) == (4.005, 4.03, 250)
    assert [layer["mean_ms"] for layer in record["layers"]] == [0.1, 2.9, 1]
    assert record["findings"] == []


def test_the_files_of_one_run_make_one_record(headroom):
    files = [SAMPLES / name for name in NAMES if name.startswith(("trtexec-", "tegra", "jetson"))]
    files = [path for path in files if path.name != "trtexec-7.log"] + [SAMPLES / "trtexec.log"]
    for order in (files, files[::-1]):
        record = headroom.record("explain", *order, *ORIN)
        assert (record["imported"]["run_count"], record["findings"]) == (1, [])
        assert (record["timing"]["p50_ms"], record["timing"]["samples_per_s"]) == (4.005, 500)
        # Without the two of the warm-up.
        assert record["runs"][0]["samples"]["latency_ms"] == [3.98, 3.99, 4, 4.01, 4.02, 4.03]
        assert [layer["precision"] for layer in record["layers"]] == ["fp32", "fp16", "fp16"]
        # The two samples within the timing. One rail is fed from another, and is not added.
        assert record["energy"]["per_inference_j"] == pytest.approx(25 / 250)
    together = explain(headroom, "".join(path.read_text() for path in files), *ORIN)
    assert (together["timing"], together["energy"]) == (record["timing"], record["energy"])


def test_tegrastats(headroom):
    record = explain(headroom, sample("tegrastats.log"))
    log = record["tegrastats"]
    assert (log["sample_count"], log["ram_max_mib"], log["max_gpu_load_percent"]) == (6, 3050, 99)
    assert record["telemetry"]["max_temperature_c"] == 55.25
    assert record["energy"]["mean_power_w"] == pytest.approx(63 / 6 + 5)
    assert record["device_state"]["cores_online"] == 3


def test_a_long_tegrastats_log_keeps_its_peaks_in_a_short_timeline(headroom):
    lines = sample("tegrastats.log").splitlines(keepends=True)
    record = explain(headroom, lines[0] * 3000 + lines[3] + lines[0] * 3000)
    assert record["tegrastats"]["rails"][0]["max_w"] == 20
    assert len(record["runs"][0]["timeline"]) <= 1025


def test_the_boards_own_modes(headroom):
    files = (SAMPLES / "nvpmodel.conf", SAMPLES / "nvpmodel-q.txt")
    state = headroom.record("explain", *files)["device_state"]
    assert (state["mode"]["id"], state["fastest_mode"]["name"]) == (2, "MAXN")
    assert headroom.record("explain", *files, *ORIN)["platform"]["gpu_clock_mhz"] == 612


def test_onnx_runtimes_profile_on_a_gpu(headroom):
    record = explain(headroom, sample("onnxruntime.json"))
    assert [(layer["name"], layer["mean_ms"]) for layer in record["layers"]][::2] == [
        ("conv", pytest.approx(0.7)),
        ("odd", pytest.approx(0.1)),
    ]
    assert record["startup"]["first_run_ms"] == pytest.approx(22.506)
    assert "Det (odd)" in finding(record, "cpu-fallback")["evidence"]


def test_kennings_measurements(headroom):
    record = explain(headroom, sample("kenning.json"))
    assert (record["timing"]["count"], record["timing"]["p50_ms"]) == (7, 2)
    assert record["quality"]["top1"] == 6 / 7


def test_standard_input_and_a_result_of_ours(headroom, model):
    with open(SAMPLES / "nsys.txt") as log:
        assert "maxwell_sgemm" in headroom("explain", stdin=log).stdout
    headroom("run", model, *QUICK, "--out", "out")
    with open("out/result.json") as stored:
        assert headroom.record("explain", "out") == json.load(stored)
    assert "use `compare`" in headroom.refusal("explain", "out", "out")


def test_an_nsys_report_goes_through_the_users_nsys(headroom, tmp_path, monkeypatch):
    report = write("-app.nsys-rep", b"\0binary")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "put it on PATH" in headroom.refusal("explain", f"./{report}", code=3)
    script = f'#!/bin/sh\n[ "$1" = stats ] && [ -f "$6" ] && /bin/cat {SAMPLES / "nsys.csv"}\n'
    os.chmod(write("bin/nsys", script), 0o755)
    assert len(headroom.record("explain", f"./{report}")["kernels"]) == 2
    write("bin/nsys", "#!/bin/sh\necho the report is too new >&2; exit 1\n")
    assert "too new" in headroom.refusal("explain", f"./{report}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "The formats are: nvprof"),
        (b"Dear all,\n1 2 3 4 5\n", "tegrastats"),
        (b'{"a": 1}', "Kenning's measurements"),
        (bytes(range(256)) * 9, "The formats are"),
        ("RAM".encode("utf-16"), "save it as UTF-8"),
        (b"\x1f\x8b\x08", "unpack it"),
        (b'{"a":' * 100, "nests deeper than 64"),
        (b"NV Power Mode: A\n1\n" * 1001, "more than 1000 runs"),
    ],
    ids=range(8),
)
def test_what_is_no_log(headroom, text, message):
    assert message in headroom.refusal("explain", write("log", text))


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith(".csv")])
@pytest.mark.parametrize("separator", ";\t")
def test_csv_as_a_spreadsheet_saves_it(headroom, name, separator):
    with open("saved", "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(csv.reader(sample(name).splitlines()))
    with open("saved") as file:
        assert content(explain(headroom, file.read())) == content(explain(headroom, sample(name)))


def test_excerpts_of_trtexec_7(headroom):
    block = "[I] throughput: 0 qps\n[I] GPU Compute\n[I] min: {0}ms\n[I] mean: {0}.5 ms\n"
    record = explain(headroom, block.format(2) + "And with FP32:\n" + block.format(7))
    assert [run["timing"]["mean_ms"] for run in record["runs"]] == [2.5, 7.5]
    assert (record["timing"]["p50_ms"], record["timing"]["samples_per_s"]) == (None, None)
    timing = explain(headroom, "[I] Batch: 5\n[I] throughput: 500 qps\n")["timing"]
    assert (timing["inferences_per_s"], timing["samples_per_s"]) == (100, 500)


@pytest.mark.unsanitized
def test_a_real_profile_of_onnx_runtime(headroom, model):
    subprocess.run([BUILD / "bin/bare_loop", model, "20", "profile"], check=True)
    (profile,) = Path().glob("profile*.json")
    runs = [event for event in json.loads(profile.read_text()) if event["name"] == "model_run"]
    record = headroom.record("explain", profile)
    assert record["timing"]["count"] == len(runs) - 1
    assert record["startup"]["first_run_ms"] == pytest.approx(runs[0]["dur"] / 1e3)
    assert [(layer["type"], layer["device"]) for layer in record["layers"]] == [("Relu", "cpu")]
