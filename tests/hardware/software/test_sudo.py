"""Under sudo, Headroom works in the folders of the user who called it."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.cli import QUICK, Headroom, write
from support.models import write_model

UID = 4321


@pytest.fixture
def home():
    if os.geteuid() != 0 or subprocess.run(["unshare", "-m", "true"], check=False).returncode != 0:
        pytest.skip("acting for another user needs root")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, UID, UID)
        yield Path(folder)


@pytest.fixture
def sudo(headroom, home, tmp_path, monkeypatch):
    """The command as sudo starts it: as root, with root's home, and with the caller's number."""
    users = write(tmp_path / "passwd", f"root:x:0:0::/root:\nsomeone:x:{UID}:{UID}::{home}:\n")
    for name in ("HEADROOM_CACHE_DIR", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SUDO_UID", str(UID))
    monkeypatch.setenv("HOME", str(tmp_path / "root"))
    monkeypatch.chdir(home)
    script = 'mount --bind "$0" /etc/passwd && exec "$@"'
    return Headroom(["unshare", "-m", "sh", "-c", script, users, *headroom.command])


def test_all_that_it_writes_is_the_users_and_it_still_reads_as_root(sudo, home, tmp_path):
    model = write_model(tmp_path / "m.onnx", "(float[1,4] x) => (float[1,4] y) { y = Relu(x) }")
    model.chmod(0o600)
    sudo("run", model, *QUICK, "--precision", "fp16")
    files = list(home.rglob("*"))
    assert {"result.json", "step.json"} <= {file.name for file in files}
    assert (home / ".cache/headroom/optimized").is_dir()
    assert {file.lstat().st_uid for file in files} == {UID}
    assert not (tmp_path / "root").exists()


def test_it_finds_the_users_plug_ins(sudo, home, model):
    write(home / ".local/share/headroom/plugins/onnxruntime.so", "not a library")
    assert str(home) in sudo.refusal("run", model, code=3)


def test_tools_run_as_the_user_and_the_users_program_as_root(sudo, home, model):
    python = write(home / "python", '#!/bin/sh\necho "$(id -u) $HOME" >"$HOME/tool"; exit 1\n')
    python.chmod(0o755)
    sudo("run", model, "--optimize", "onnx", "--set", f"optimizers.python={python}", code=3)
    assert (home / "tool").read_text() == f"{UID} {home}\n"
    sudo("run", "--", "sh", "-c", "id -u >program")
    assert (home / "program").read_text() == "0\n"
