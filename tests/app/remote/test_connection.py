"""Reaching a target, sending to it, and losing it."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from support.cli import BUILD, QUICK, wait_until, write
from support.models import write_model

ON_BOARD = ("--target", "board")


def heavy_model(path="heavy.onnx", seed=0):
    weights = np.random.default_rng(seed).random((1000, 1000), np.float32)
    return write_model(
        path, "(float[1,1000] x) => (float[1,1000] y) { y = MatMul(x, w) }", w=weights
    )


def test_it_copies_itself_and_a_model_once(headroom, sshd, tmp_path):
    sshd.builds = None
    board = sshd.add("board", [tmp_path])
    model = heavy_model()
    first = headroom("run", model, *QUICK, *ON_BOARD, "--json")
    assert "Copying Headroom to board" in first.stderr
    assert "Sent 4.0" in first.stderr
    record = json.loads(first.stdout)
    assert (record["context"]["target"], record["timing"]["count"]) == ("board", 10)
    assert record["model"]["source"] == "heavy.onnx"
    assert str(board.cache / "received") not in first.stdout

    for same in (model, heavy_model("renamed.onnx")):
        board.cable.sent = 0
        assert "Copying" not in headroom("run", same, *QUICK, *ON_BOARD).stderr
        assert board.cable.sent < 50_000
    changed = headroom.quick(heavy_model(seed=1), *ON_BOARD)
    assert board.cable.sent > 4_000_000
    assert changed["model"]["sha256"] != record["model"]["sha256"]
    wait_until(lambda: not board.processes())


def test_a_file_that_was_left_short_is_sent_again(headroom, board):
    record = headroom.quick(heavy_model(), *ON_BOARD)
    stored = board.cache / "received/files" / record["model"]["sha256"]
    stored.chmod(0o644)
    os.truncate(stored, 100)
    assert headroom.quick("heavy.onnx", *ON_BOARD)["timing"]["count"] == 10


def test_an_installed_headroom_serves_only_if_it_is_of_the_same_source(
    headroom, board, model, builds
):
    headroom.quick(model, *ON_BOARD)
    copy = next(builds.glob("*/bin/headroom"))
    used = board.folder / "used"
    installed = write(
        board.folder / "bin/headroom", f'#!/bin/sh\necho "$1" >>{used}\nexec {copy} "$@"\n'
    )
    installed.chmod(0o755)
    headroom.quick(model, *ON_BOARD)
    assert used.read_text().split() == ["--build-id", "--agent"]
    write(installed, "#!/bin/sh\necho 0123456789abcdef\n")
    assert headroom.quick(model, *ON_BOARD)["timing"]["count"] == 10


def test_another_processor_needs_its_package(headroom, board, model, monkeypatch):
    uname = write(
        board.folder / "bin/uname", '#!/bin/sh\n[ "$1" = -m ] && echo riscv64 || echo Linux\n'
    )
    uname.chmod(0o755)
    assert "-linux-riscv64.tar.gz" in headroom.refusal("run", model, *ON_BOARD, code=3)


@pytest.mark.parametrize(
    "name", ["-oProxyCommand=touch pwned", "a;touch pwned", "$(touch pwned)", "a b", ""]
)
def test_a_name_that_is_not_a_host_never_reaches_ssh(headroom, model, tmp_path, monkeypatch, name):
    write("bin/ssh", "#!/bin/sh\ntouch started\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert "target" in headroom.refusal("run", model, "--target", name)
    assert not Path("started").exists()


def test_paths_stay_paths(headroom, sshd, tmp_path):
    nasty = "it's $(touch pwned) `touch pwned` *;\\ ż"
    board = sshd.add("board", [tmp_path], HEADROOM_CACHE_DIR=sshd.folder / nasty)
    record = headroom.quick(heavy_model(f"{nasty}.onnx"), *ON_BOARD)
    assert record["model"]["source"] == f"{nasty}.onnx"
    assert (sshd.folder / nasty / "received").is_dir()
    assert not (board.folder / "pwned").exists()


def test_ssh_says_why_it_cannot_connect(headroom, board, sshd, model):
    board.cable.is_up = False
    assert "cannot reach board" in headroom.refusal("run", model, *ON_BOARD, code=3)
    board.cable.is_up = True
    write(sshd.folder / "known_hosts", "board " + (sshd.folder / "user.pub").read_text())
    assert "Host key verification failed" in headroom.refusal("run", model, *ON_BOARD, code=3)
    assert not Path("headroom-results").exists()


def start_repeat(number, headroom, board, model, **options):
    process = headroom.start(
        "run",
        model,
        *ON_BOARD,
        "--repeats",
        50,
        "--duration",
        0.5,
        "--warm-up",
        0,
        "--out",
        "out",
        **options,
    )
    seen = set()
    wait_until(lambda: seen.update(board.workers()) or len(seen) >= number)
    return process


@pytest.mark.parametrize("how", ["closed", "silent"])
def test_a_lost_connection_keeps_the_finished_repeats_and_leaves_nothing_running(
    headroom, board, model, monkeypatch, how
):
    monkeypatch.setenv("HEADROOM_TARGET_TIMEOUT", "4")
    # When a repeat starts, the report of the one before it may still be on its way to the host.
    process = start_repeat(4, headroom, board, model)
    if how == "closed":
        board.cable.cut()
    else:
        board.cable.is_silent = True
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 3
    assert "lost the connection to board" in errors
    record = json.loads(Path("out/result.json").read_text())
    assert record["partial"]
    assert len(record["runs"]) >= 2
    assert record["timing"]["count"] == sum(run["timing"]["count"] for run in record["runs"])
    wait_until(lambda: not board.processes())
    kept = next(board.cache.glob("jobs/*/result.json"))
    assert str(kept.parent) in errors
    assert len(json.loads(kept.read_text())["runs"]) >= len(record["runs"])


def test_ctrl_c_brings_back_what_was_measured(headroom, board, model):
    process = start_repeat(3, headroom, board, model, start_new_session=True)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 130
    record = json.loads(Path("out/result.json").read_text())
    assert record["partial"]
    assert record["error"].startswith("interrupted")
    assert len(record["runs"]) >= 2
    wait_until(lambda: not board.processes())


def test_a_host_that_is_killed_leaves_nothing_running(headroom, board):
    process = headroom.start("run", *ON_BOARD, "--", "sh", "-c", "sleep 1000 & sleep 1001")
    wait_until(lambda: b"sleep\x001001\x00" in board.processes().values())
    process.kill()
    wait_until(lambda: not board.processes())


def test_work_that_says_nothing_outlasts_the_timeout(headroom, board, monkeypatch):
    monkeypatch.setenv("HEADROOM_TARGET_TIMEOUT", "3")
    assert not json.loads(headroom("run", "--json", *ON_BOARD, "--", "sleep", 7).stdout)["partial"]


def test_a_launcher_stands_in_for_ssh(headroom, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)
    launcher = write("my launcher", '#!/bin/sh\necho "$1" >>places\nshift\nexec "$@"\n')
    launcher.chmod(0o755)
    record = headroom.quick(model, "--target", "n7", "--launcher", "'./my launcher' node={target}")
    assert (record["context"]["target"], Path("places").read_text()) == ("n7", "node=n7\n")
    assert headroom.quick(model, "--launcher", "env")["context"]["target"] == os.uname().nodename
    assert "would ignore the target" in headroom.refusal(
        "run", model, "--target", "n7", "--launcher", "env"
    )
    assert "no target" in headroom.refusal("run", model, "--launcher", "env {target}")
    assert "not closed" in headroom.refusal("run", model, "--launcher", "env 'a")
    assert "not found" in headroom.refusal("run", model, "--launcher", "no-such-launcher", code=3)
