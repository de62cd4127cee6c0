"""./dev on a machine with no package manager."""

import hashlib
import os
import platform
import shutil
import subprocess

import pytest
from support.cli import ROOT

TOOLS = (
    "bash cat chmod curl cut dirname env grep head mkdir mv nproc readlink rm sed sha256sum uname"
)
MICROMAMBA = b'#!/bin/sh\necho "micromamba ran: $*" >&2; exit 9\n'


@pytest.mark.parametrize("whole", [True, False])
def test_it_fetches_micromamba_and_runs_it_only_if_its_checksum_holds(tmp_path, server, whole):
    (tmp_path / "bin").mkdir()
    for tool in TOOLS.split():
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool, path=os.defpath))
    for name in ("dev", "environment.yml"):
        shutil.copy(ROOT / name, tmp_path)
    path = "/2.9.0-0/micromamba-linux-" + platform.machine().replace("x86_64", "64")
    server.files[path] = MICROMAMBA if whole else MICROMAMBA + b"#"
    server.files[path + ".sha256"] = hashlib.sha256(MICROMAMBA).hexdigest().encode()

    environment = {"PATH": str(tmp_path / "bin"), "MICROMAMBA_RELEASES": server.url}
    result = subprocess.run(
        [tmp_path / "dev", "build"], env=environment, capture_output=True, text=True
    )
    assert ("micromamba ran: env create" in result.stderr) == whole
    assert (tmp_path / ".env/micromamba").exists() == whole
    assert result.returncode != 0
