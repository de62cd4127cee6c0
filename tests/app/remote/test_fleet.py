"""Suites on several targets."""

import csv
import json
import os
import signal
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from support.boards import write_tree
from support.cli import BUILD, QUICK, wait_until, write
from support.sshd import can_mount

# As the real one, it writes the mode's number. Mode 3 needs a reboot.
NVPMODEL = """#!/bin/sh
echo "$2" >>"$HOME/switches"
[ "$2" != 3 ] || { echo "REBOOT NOW?"; read answer; echo "$answer" >"$HOME/answer"; exit 0; }
echo "pmode:000$2" >/var/lib/nvpmodel/status
"""


def write_suite(model, **more):
    return write(
        "suite.yml",
        yaml.dump({"scenario": str(model), "rows": [{"name": "relu"}]} | more, sort_keys=False),
    )


def run(headroom, *flags, code=0):
    headroom("run", "suite.yml", *QUICK, "--out", "out", *flags, code=code)
    return rows()


def rows():
    return json.loads(Path("out/result.json").read_text())["suite"]


def test_three_targets_by_four_scenarios_with_one_down_and_then_resumed(
    headroom, sshd, model, tmp_path
):
    a, b, c = (sshd.add(name, [tmp_path]) for name in "abc")
    write_suite(
        model, targets=list("abc"), matrix={"benchmark.batch": [1, 2], "runtime.threads": [1, 2]}
    )
    b.cable.is_up = False
    first = run(headroom, code=3)
    assert [(row["target"], row["status"]) for row in first] == [
        ("a", "done"),
        ("b", "failed"),
        ("c", "done"),
    ] * 4
    assert all("cannot reach b" in row["reason"] for row in first[1::3])
    assert first[3]["name"] == "relu (batch 1, threads 2)"
    own = json.loads((Path("out") / first[-1]["result"]).read_text())
    assert (own["context"]["target"], own["timing"]["batch"], own["timing"]["p50_ms"]) == (
        "c",
        2,
        first[-1]["p50_ms"],
    )

    with Path("out/results.csv").open(newline="") as file:
        table = list(csv.DictReader(file))
    assert [float(row["p50_ms"] or 0) for row in table] == [row["p50_ms"] or 0 for row in first]
    junit = ElementTree.parse("out/junit.xml").find("testsuite")
    assert (junit.get("tests"), junit.get("errors"), len(junit.findall("testcase/error"))) == (
        "12",
        "4",
        4,
    )
    assert "| p50 | a | b | c |" in Path("out/report.md").read_text()

    # What a target has finished also counts while it is down.
    b.cable.is_up, c.cable.is_up = True, False
    second = run(headroom)
    assert [(row["status"], row["resumed"]) for row in second] == [
        ("done", True),
        ("done", False),
        ("done", True),
    ] * 4
    assert [row["p50_ms"] for row in second[::3]] == [row["p50_ms"] for row in first[::3]]
    c.cable.is_up = True
    assert not any(row["resumed"] for row in run(headroom, "--only", "batch 1, threads 1")[:3])
    wait_until(lambda: not a.processes() and not b.processes())


def test_targets_run_side_by_side_with_one_job_on_each(headroom, sshd, model, tmp_path):
    boards = [sshd.add(name, [tmp_path]) for name in "ab"]
    write_suite(
        model,
        matrix={"benchmark.batch": [1, 2]},
        targets=["x", {"host": "b", "set": {"runtime.threads": 2}}],
    )
    flags = ("--target", "a", "--target", "b", "--duration", 1.5, "--warm-up", 0, "--out", "out")
    process = headroom.start("run", "suite.yml", *flags)
    seen = set()
    wait_until(
        lambda: (
            seen.add(tuple(len(board.workers()) for board in boards)) or process.poll() is not None
        ),
        120,
    )
    assert process.returncode == 0
    assert (1, 1) in seen
    assert max(map(max, seen)) == 1
    own = json.loads((Path("out") / rows()[1]["result"]).read_text())
    assert own["scenario"]["runtime"]["parameters"]["threads"] == 2


def test_a_cut_costs_one_cell(headroom, board, model):
    write_suite(model, targets="board", matrix={"benchmark.duration": [0.1, 60, 0.2]})
    process = headroom.start("run", "suite.yml", "--warm-up", 0, "--out", "out")
    wait_until(lambda: list(Path().glob("out/rows/*/*/*/identity")) and board.workers())
    board.cable.cut()
    assert process.wait(60) == 3
    assert [row["status"] for row in rows()] == ["done", "failed", "done"]
    assert "lost the connection" in rows()[1]["reason"]


@pytest.fixture
def orin(sshd, tmp_path):
    if not can_mount():
        pytest.skip("mount namespaces are not allowed here")
    target = sshd.add("orin", [tmp_path], write_tree("agx_orin", sshd.folder / "tree"))
    write(target.folder / "bin/nvpmodel", NVPMODEL).chmod(0o755)
    target.switches = lambda: (target.folder / "switches").read_text().split()
    return target


def test_power_modes_are_set_only_when_allowed_and_then_restored(headroom, orin, model):
    write_suite(
        model, targets=["orin"], modes=["15W", "MAXN", 2], matrix={"benchmark.batch": [1, 2]}
    )
    assert "--set-power-modes" in headroom.refusal("run", "suite.yml")
    assert orin.cable.sent == 0
    done = run(headroom, "--set-power-modes")
    assert orin.switches() == ["1", "0", "2", "0"]
    modes = [
        json.loads((Path("out") / row["result"]).read_text())["context"]["power_mode"]
        for row in done
    ]
    assert modes == ["MODE_15W", "MAXN", "MODE_30W"] * 2
    assert not any(row["resumed"] for row in run(headroom, "--set-power-modes"))
    assert len(orin.switches()) == 8


def test_a_mode_that_does_not_take_hold_is_not_measured(headroom, orin, model):
    write_suite(model, targets=[{"host": "orin", "modes": [3, "99W", "15W"]}])
    reboot, unknown, fine = run(headroom, "--set-power-modes", code=3)
    assert "did not put the board in" in reboot["reason"]
    assert (orin.folder / "answer").read_text() == "no\n"
    assert "there is no power mode 99W" in unknown["reason"]
    assert [row["p50_ms"] is None for row in (reboot, unknown, fine)] == [True, True, False]


@pytest.mark.parametrize("how", ["cut", "interrupted", "changed"])
def test_the_mode_is_restored_whatever_ends_the_cell(headroom, sshd, orin, model, how):
    write_suite(model, targets=["orin"], modes=["15W"])
    seconds = 3 if how == "changed" else 100
    process = headroom.start(
        "run", "suite.yml", "--set-power-modes", "--duration", seconds, "--out", "out"
    )
    wait_until(orin.workers)
    if how == "cut":
        orin.cable.cut()
    elif how == "interrupted":
        process.send_signal(signal.SIGINT)
    else:
        write(sshd.folder / "tree/var/lib/nvpmodel/status", "pmode:0002\n")
    assert process.wait(60) == (130 if how == "interrupted" else 3)
    wait_until(lambda: not orin.processes())
    assert orin.switches() == ["1", "0"]
    assert rows()[0]["p50_ms"] is None


def test_a_launcher_is_started_for_each_cell(headroom, model, monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    write("launch", '#!/bin/sh\necho >>launches\nexec "$@"\n').chmod(0o755)
    write_suite(model, matrix={"benchmark.batch": [1, 2, 3]})
    for launches in (3, 6):
        done = run(headroom, "--launcher", "./launch", "--jobs", 2)
        assert [(row["status"], row["resumed"]) for row in done] == [("done", False)] * 3
        assert Path("launches").read_text() == "\n" * launches


def test_the_mode_is_restored_after_the_agent_was_killed(headroom, orin, model):
    write_suite(model, targets=["orin"], modes=["15W"])
    process = headroom.start("run", "suite.yml", "--set-power-modes", "--duration", 100)
    wait_until(orin.workers)
    for pid in orin.processes():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    assert process.wait(60) == 3
    assert orin.switches() == ["1", "0"]
