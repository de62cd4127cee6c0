"""These tests run under `./dev ros`, in a network namespace that has only loopback."""

import itertools
import os
import socket

import pytest
from support.cli import BUILD
from support.ros import Peer

DOMAINS = itertools.count(1)


@pytest.fixture(autouse=True)
def domain(monkeypatch):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("this is no network namespace of the tests' own")
    if not (BUILD / "lib/headroom/dds.so").exists():
        pytest.skip("the DDS plug-in is not built")
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    number = worker % 23 * 10 + next(DOMAINS) % 10
    monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    return number


@pytest.fixture
def peer(domain, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    with Peer() as running:
        yield running
