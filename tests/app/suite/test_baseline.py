"""Matrices, the files for CI, and the check against a stored baseline."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import onnx
import pytest
import yaml
from support.cli import DEMO, QUICK, write
from support.working_models import detector


def write_suite(**content):
    return write("suite.yml", yaml.dump(content, sort_keys=False))


@pytest.fixture
def against(headroom):
    """Runs a suite against its own earlier result, once that has been edited."""
    suite = write_suite(
        rows=[str(DEMO / "scenario.yml")], set={"inference_loop.inference_limit": 40}
    )
    headroom("run", suite, *QUICK, "--out", "out")
    measured = Path("out/result.json").read_text()

    def run(*flags, time=1000, quality=1, code=0, **changes):
        record = json.loads(measured)
        row = record["suite"][0]
        row["p50_ms"] *= time
        row["quality"]["value"] *= quality
        row.update(changes)
        write("base.json", json.dumps(record))
        result = headroom(
            "run", suite, *QUICK, "--out", "out", "--baseline", "base.json", *flags, code=code
        )
        return (
            result.stderr
            if code == 2
            else json.loads(Path("out/result.json").read_text())["suite"][0]
        )

    return run


def test_a_row_may_not_be_slower_than_its_baseline(against):
    row = against()
    assert row["baseline_ratio"] == pytest.approx(row["p50_ms"] / row["baseline_p50_ms"])
    assert "too few samples" in against(p50_ms=None, code=1)["reason"]
    assert "% slower than the baseline" in against(time=0.001, code=1)["reason"]
    assert "% slower" in ElementTree.parse("out/junit.xml").find(".//failure").get("message")


def test_a_row_that_noise_leaves_undecided_fails(against):
    # Its time is a thousandth of the baseline's, which may be wrong by a factor of e to the 50th.
    assert "is undecided" in against(p50_noise=50, code=1)["reason"]


def test_a_row_may_not_be_worse(against):
    assert against(quality=1.005)["status"] == against(quality=0.5)["status"] == "done"
    assert "from the baseline's" in against(quality=1.02, code=1)["reason"]
    assert against("--fail-if-worse", "3%", quality=1.02)["status"] == "done"
    assert "stand-in" in against(weights="stand-in", code=1)["reason"]


def test_a_baseline_that_nothing_could_fail_against_is_refused(headroom, against):
    assert "none of these rows" in against(name="another", code=2)
    assert "none of these rows" in against(target="orin", code=2)
    assert "is an input" in headroom.refusal(
        "run", "suite.yml", "--out", "out", "--baseline", "out"
    )
    own = next(Path("out/rows").rglob("result.json"))
    assert "not the result of a suite" in headroom.refusal("run", "suite.yml", "--baseline", own)
    assert "is for a suite" in headroom.refusal("run", DEMO / "scenario.yml", "--baseline", "out")


def test_a_row_that_the_baseline_has_may_not_be_skipped(headroom, model):
    suite = write_suite(rows=[str(model), str(DEMO / "model.onnx")])
    headroom("run", suite, *QUICK, "--out", "base")
    model.unlink()
    rows = headroom.quick(suite, "--baseline", "base", "--fail-if-slower", "1000%", code=3)["suite"]
    assert rows[0]["status"] == "failed"


def test_names_stay_text_in_csv_and_xml(headroom, model):
    names = ["=cmd|' /C calc'!A0", '@a, "b"', "<b>&\x01 ż", "-1"]
    headroom(
        "run",
        write_suite(scenario=str(model), rows=[{"name": name} for name in names]),
        *QUICK,
        "--out",
        "out",
    )
    with Path("out/results.csv").open(newline="") as file:
        found = [row["name"] for row in csv.DictReader(file)]
    assert found == ["'" + names[0], "'" + names[1], "<b>&  ż", "'-1"]
    cases = ElementTree.parse("out/junit.xml").findall(".//testcase")
    assert [case.get("name") for case in cases] == [name.replace("\x01", " ") for name in names]


def test_an_inner_matrix_replaces_an_axis_and_adds_others(headroom, model):
    inner = {"benchmark.batch": [8], "optimizers": [[], [{"type": "ONNXCompiler"}]]}
    suite = write_suite(
        scenario=str(model),
        matrix={"benchmark.batch": [1, 2]},
        rows=[{"name": "a"}, {"name": "b", "matrix": inner}],
    )
    assert [row["name"] for row in headroom.record("check", suite)["suite"]] == [
        *("a (batch 1)", "a (batch 2)"),
        *("b (batch 8, optimizers none)", "b (batch 8, optimizers ONNXCompiler)"),
    ]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"matrix": {"benchmark.batch": 1}}, "takes a list of values"),
        ({"matrix": {"benchmark.batch": [1, 1]}}, "two rows called"),
        ({"matrix": {f"benchmark.k{n}": list(range(10)) for n in range(30)}}, "at most 1000 rows"),
        ({"matrix": {"benchmark.btach": [1]}}, "batch"),
        ({"targets": ["a", "a"]}, "named twice"),
        ({"targets": ["-oProxyCommand=x"]}, "a target is HOST"),
        ({"targets": [{"modes": [1]}]}, "needs a host"),
        ({"targets": [f"t{n}" for n in range(200)], "modes": list(range(200))}, "over 10000 cells"),
        (
            {
                "matrix": {"runtime.threads": [1]},
                "targets": [{"host": "a", "set": {"runtime.threads": 2}}],
            },
            "the matrix varies",
        ),
        ({"launcher": "srun"}, "launcher"),
    ],
)
def test_mistakes(headroom, model, more, message):
    assert message in headroom.refusal("check", write_suite(rows=[str(model)], **more))


def test_one_kind_of_ap_is_not_held_against_another(headroom, tmp_path):
    subject = detector(tmp_path / "shapes")
    onnx.save(subject.model, "model.onnx")
    run = ("run", write_suite(rows=["model.onnx"]), *QUICK, *subject.preset)
    run += ("--dataset", subject.labelled)
    record = headroom.record(*run)
    row = record["suite"][0]
    row["p50_ms"] *= 1000
    assert row["quality"]["label"] == "Box AP"
    row["quality"] |= {"label": "Mask AP", "value": 0.1}
    base = write("base.json", json.dumps(record))
    [again] = headroom.record(*run, "--baseline", base, code=1)["suite"]
    assert "without the baseline's Mask AP" in again["reason"]
