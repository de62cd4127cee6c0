import os

import pytest
from support.sshd import SSHD, Sshd


@pytest.fixture(scope="session")
def builds(tmp_path_factory):
    """Targets share their copies of Headroom, so that not every test waits for one."""
    return tmp_path_factory.mktemp("builds")


@pytest.fixture
def sshd(headroom, tmp_path_factory, monkeypatch, builds):
    if not SSHD:
        pytest.skip("there is no sshd: install openssh-server")
    server = Sshd(tmp_path_factory.mktemp("ssh") / "d", builds)
    monkeypatch.setenv("PATH", str(server.bin), prepend=os.pathsep)
    yield server
    server.stop()


@pytest.fixture
def board(sshd, tmp_path):
    return sshd.add("board", [tmp_path])
