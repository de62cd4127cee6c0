"""Logs as collectors, terminals and locales change them give the figures of the clean file."""

import itertools
import json
import re
import textwrap

import pytest
from support.logs import SAMPLES, explain, nsys_table, sample, table

NAMES = sorted(path.name for path in SAMPLES.iterdir())
PREFIXES = [
    "bench-1  | ",
    "\x1b[36mmy_bench_1  |\x1b[0m ",
    "2025-03-04T10:11:12.123456789Z ",
    "bench-1  | 2025-03-04T10:11:12.123456789Z [trtexec-2] ",
    "2025-03-04T10:11:12.123456789+01:00 stdout F ",
    "[pod/bench-7d9f/main] ",
    "Mar  4 10:11:12 orin bench[812]: ",
    "März 04 10:11:12.123456 orin run.sh[812]: ",
    "2025-03-04T10:11:12+0100 orin bench[812]: ",
    "Tue 2025-03-04 10:11:12 CET orin bench.service[812]: ",
    "[ 4711.123456] orin bench[812]: ",
    "1741083072.1234567 [trtexec-1] ",
    "[node-3] [INFO] [1741083072.123456789] [bench]: ",
    "#12 3.456 ",
    "[2025-03-04T10:11:12.123Z] ",
    "[2025-03-04 10:11:12,123] ",
    "10:11:12  ",
]


def content(record):
    return record | {"context": None, "imported": record["imported"]["unread_rows"]}


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.mark.parametrize("name", NAMES)
def test_prefixes_change_nothing(headroom, name):
    clean = content(explain(headroom, sample(name)))
    for prefix in PREFIXES:
        assert content(explain(headroom, prefixed(prefix, sample(name)))) == clean, prefix
    lines = sample(name).splitlines()
    docker = [json.dumps({"log": line + "\n", "stream": "stdout"}) for line in lines]
    journal = [json.dumps({"MESSAGE": line, "__CURSOR": "s=1"}) for line in lines]
    for entries in (docker, journal):
        assert content(explain(headroom, "\n".join(entries) + "\n")) == clean


@pytest.mark.parametrize("prefix", ["bench | ", "orin: ", "3: ", "(worker pid=7) ", "INFO:root:"])
@pytest.mark.parametrize("name", ["trtexec.log", "tegrastats.log"])
def test_tools_that_tag_their_lines_are_read_behind_any_prefix(headroom, name, prefix):
    clean = content(explain(headroom, sample(name)))
    assert content(explain(headroom, prefixed(prefix, sample(name)))) == clean


def test_containers_that_print_at_once_stay_apart(headroom):
    first = prefixed("a-1  | ", sample("trtexec.log")).splitlines(keepends=True)
    second = prefixed("b-1  | ", sample("trtexec.log", "4.005", "4.015", "250 qps", "249 qps"))
    mixed = itertools.chain(*zip(first, second.splitlines(keepends=True), strict=True))
    timings = [run["timing"] for run in explain(headroom, "".join(mixed))["runs"]]
    assert [(t["p50_ms"], t["inferences_per_s"]) for t in timings] == [(4.005, 250), (4.015, 249)]


def cut_at(width, line):
    return [line[at : at + width] for at in range(0, len(line) or 1, width)]


WRAPPERS = {
    "terminal": cut_at,
    "trimmed": lambda width, line: [piece.rstrip() for piece in cut_at(width, line)],
    "words": lambda width, line: (
        textwrap.wrap(line, width, break_on_hyphens=False, break_long_words=False) or [""]
    ),
}

TABLES = [name for name in NAMES if re.match(r"(nsys|nvprof).*|.*\.(csv|md)$", name)]


def wrapped(text, how, width):
    pieces = [piece for line in text.splitlines() for piece in WRAPPERS[how](width, line)]
    return "\n".join(pieces) + "\n"


def figures(record):
    parts = [record[key] for key in ("timing", "stages", "energy", "telemetry", "llm", "gemms")]
    tables = [[row[1:] for row in table(record[key])] for key in ("kernels", "copies", "api_calls")]
    rails = (record["tegrastats"] or {}).get("rails")
    layers = [layer["mean_ms"] for layer in record["layers"]]
    return parts, tables, rails, layers, record["imported"]["unread_rows"]


@pytest.mark.parametrize("how", WRAPPERS)
@pytest.mark.parametrize("name", ["trtexec.log", "tegrastats.log", *TABLES])
def test_wrapped_lines_give_the_same_figures(headroom, name, how):
    clean = figures(explain(headroom, sample(name)))
    for width in (80, 87, 94, 100, 111, 120, 132, 150, *((60, 72) if name in TABLES else ())):
        assert figures(explain(headroom, wrapped(sample(name), how, width))) == clean, width


@pytest.mark.parametrize("name", ["nsys.txt", "nvprof.txt"])
def test_kernels_whose_names_differ_only_after_the_wrap_stay_apart(headroom, name):
    start = "void at::native::reduce_kernel<(int)512, (int)1, at::native::ReduceOp<float, "
    names = [start + "MeanOps<float, float>>>(T3)", start + "MaxOps<float>>>(T3)"]
    text = sample(name, "void fir<float, int=64>(float const *, float*, int)", names[0])
    text = text.replace("maxwell_sgemm_128x64_nn", names[1])
    for width in range(60, 200, 9):
        kernels = explain(headroom, wrapped(text, "words", width))["kernels"]
        found = [(one["name"].replace(" ", ""), one["total_ms"]) for one in kernels]
        assert found == [(names[0].replace(" ", ""), 160), (names[1].replace(" ", ""), 30)], width


@pytest.mark.parametrize("name", ["nsys.txt", "nvprof.txt"])
def test_a_row_whose_wrapped_end_is_lost_takes_no_other_line_for_its_name(headroom, name):
    for rest in ("", "\nDoes anybody know why this is slow?"):
        record = explain(headroom, sample(name, "  maxwell_sgemm_128x64_nn", rest))
        assert [one["total_ms"] for one in record["kernels"]] == [160]
        [row] = record["imported"]["unread_rows"]
        assert "the rest of a wrapped line is missing" in row["reason"]


@pytest.mark.parametrize("name", ["nsys.csv", "nvprof.csv"])
def test_rows_that_were_cut_inside_quotes_are_not_joined_to_each_other(headroom, name):
    text = sample(name, ', float*, int)"', "")
    text = re.sub('"?maxwell_sgemm_128x64_nn"?', '"maxwell_sg', text)
    record = explain(headroom, text)
    assert record["kernels"] == []
    assert record["imported"]["unread_count"] == 2


def test_a_name_without_quotes_may_be_wrapped_too(headroom):
    names = [f"void cutlass::Kernel<cutlass_80_tensorop_gemm_{size}>(Params)" for size in (16, 32)]
    text = nsys_table([(names[0], 20, 160), (names[1], 10, 30)]).replace('"', "")
    kernels = explain(headroom, wrapped(text, "words", 60))["kernels"]
    assert table(kernels) == [(names[0], 20, 160), (names[1], 10, 30)]


@pytest.mark.parametrize("how", WRAPPERS)
def test_an_older_boards_tegrastats_may_be_broken_anywhere(headroom, how):
    line = "RAM 900/15692MB (lfb 9x4MB) CPU [1%@1190,off] EMC_FREQ 3% GR3D_FREQ 9%@318 AO@32.5C "
    line += "PMIC@100C thermal@40.25C GPU 150/150 CPU 216/216 CV 100/100 SYS5V 1534/1534"
    pieces = [piece for width in range(60, len(line)) for piece in WRAPPERS[how](width, line)]
    record = explain(headroom, "\n".join(pieces) + "\n")
    assert record["tegrastats"]["sample_count"] == len(line) - 60
    assert {(one["power_w"], one["temperature_c"]) for one in record["runs"][0]["timeline"]} == {
        (2, 40.25)
    }


RANGES = """ ** NVTX Range Summary (nvtx_sum):

 Time (%)  Total Time (ns)  Instances    Avg (ns)      Med (ns)     Min (ns)    Max (ns)   StdDev (ns)   Style     Range
 --------  ---------------  ---------  ------------  ------------  ----------  ----------  -----------  -------  ---------
    100.0       5000000000          1  5000000000.0  5000000000.0  5000000000  5000000000          0.0  PushPop  :forward

"""  # noqa: E501


@pytest.mark.parametrize("width", [80, 100, 110, 120, 200])
def test_nvtx_ranges_never_pass_for_kernels(headroom, width):
    for how, ranges in itertools.product(WRAPPERS, (RANGES, RANGES.partition("\n")[2])):
        record = explain(headroom, wrapped(ranges + sample("nsys.txt"), how, width))
        assert [row[2] for row in table(record["kernels"])] == [160, 30], how


@pytest.mark.parametrize("name", ["trtexec.log", "trtexec-7.log", "tegrastats.log"])
def test_a_decimal_comma(headroom, name):
    text = re.sub(r"(?<=\d)\.(?=\d)", ",", sample(name))
    assert content(explain(headroom, text)) == content(explain(headroom, sample(name)))


@pytest.mark.parametrize(("group", "mark"), [",.", ".,", " ,", "\u202f,", "'."])
def test_trtexec_with_digits_in_groups(headroom, group, mark):
    text = """[I] Timing trace has 12_345 queries over 3;001 s
[I] Throughput: 4_113;6 qps
[I] GPU Compute Time: min = 0;2401 ms, max = 1_250;5 ms, mean = 1;243 ms, median = 1;242 ms
[I] === Profile (12345 iterations ) ===
[I]    Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer
[I]    15_344;84      1;2430       1;2420     100;0   stem
"""
    record = explain(headroom, text.translate(str.maketrans({"_": group, ";": mark})))
    keys = ("count", "duration_s", "inferences_per_s", "max_ms", "p50_ms")
    assert [record["timing"][key] for key in keys] == [12345, 3.001, 4113.6, 1250.5, 1.242]
    assert [(layer["name"], layer["mean_ms"]) for layer in record["layers"]] == [("stem", 1.243)]


def test_nsys_with_digits_in_groups_of_four(headroom):
    def regroup(match):
        return re.sub(r"(?<=\d)(?=(\d{4})+$)", ",", match[0].replace(",", ""))

    text = re.sub(r"(?<= )\d[\d,]*", regroup, sample("nsys.txt"))
    assert "12,0000,0000" in text
    assert content(explain(headroom, text)) == content(explain(headroom, sample("nsys.txt")))


def test_other_tables_and_the_glossary_are_no_unread_rows(headroom):
    glossary = "[V] === Explanations of the performance metrics ===\n"
    for name in ("GPU Compute Time", "Throughput", "Enqueue Time", "H2D Latency"):
        glossary += f"[V] {name}: what H2D and D2H mean for 1 query.\n"
    log = sample("trtexec.log", "&&&& PASSED", glossary + "&&&& PASSED")
    assert content(explain(headroom, log)) == content(explain(headroom, sample("trtexec.log")))
    text = sample("llama-bench.md") + "\n| part | price in 2026 |\n|:--|--:|\n| fan | 9 |\n"
    record = explain(headroom, text + sample("llama-bench.md"))
    assert (len(record["llm"]), record["imported"]["unread_rows"]) == (4, [])
