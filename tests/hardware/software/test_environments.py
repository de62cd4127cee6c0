"""What converters install, from where, and how much disk that takes."""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.cli import ROOT, finding_ids, write
from support.stand_ins import stand_in_gpus

LOCKS = ROOT / "python/environments"
EXPORT = ("optimize", "--preset", "DepthAnythingV2Small", "--random-weights", "--optimize", "onnx")
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm has one PyTorch")


def packages_in(name):
    return {line.split("==")[0] for line in (LOCKS / f"{name}.txt").read_text().splitlines()}


@pytest.fixture
def no_index(headroom, server, tmp_path, monkeypatch):
    """pip finds nothing, and conda-forge is the server, so an installation ends at its start."""
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HEADROOM_CONDA_MIRROR", server.url)
    for name in ("CONDARC", "CONDA_CHANNEL_ALIAS"):
        monkeypatch.delenv(name, raising=False)


def offer_micromamba(server, prefix=""):
    first = (LOCKS / "pytorch-conda.txt").read_text().split("#")[0]
    server.files[f"{prefix}/{first}"] = b"BZh and not the pinned bytes"


def test_each_lock_has_its_size_on_record():
    table = json.loads((LOCKS / "locks.json").read_text())
    hashes = {
        f"{lock.parent.name}/{lock.name}": hashlib.sha256(lock.read_bytes()).hexdigest()[:12]
        for lock in ROOT.glob("python/*/*.txt")
    }
    assert {name: facts["hash"] for name, facts in table.items()} == hashes, "run lock.py"


def test_only_the_locks_for_a_gpu_have_cuda_and_none_repeats_pytorch():
    for lock in LOCKS.glob("*.txt"):
        cuda = [
            name for name in packages_in(lock.stem) if re.match("nvidia-(?!ml-py|modelopt)", name)
        ]
        assert bool(cuda) == (lock.stem in ("pytorch-pypi", "tvm-cuda")), lock
    shared = packages_in("pytorch") | packages_in("pytorch-pypi")
    for name in ("torch", "ultralytics", "diffusers", "modelopt"):
        assert not packages_in(name) & shared


@pytest.mark.unsanitized
def test_an_export_for_a_gpu_takes_no_cuda(headroom, no_index, server, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    offer_micromamba(server)
    errors = headroom(*EXPORT, "--device", "cuda", code=2).stderr
    assert re.search(r"Installing PyTorch for the CPU into .* This downloads \d{3} MB", errors)
    # A package that is not the pinned one is never run, and nothing is left of it.
    assert "SHA-256" in errors
    assert not [path for path in Path("cache/environments").iterdir() if path.is_dir()]


@pytest.mark.unsanitized
def test_pytorch_on_a_gpu_takes_cuda(headroom, no_index, server, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    flags = (
        "--preset",
        "DepthAnythingV2Small",
        "--random-weights",
        "--set=runtime.type=PyTorchEagerRuntime",
    )
    errors = headroom("run", *flags, "--device", "cuda", code=3).stderr
    assert re.search(r"PyTorch with CUDA's libraries into .* This downloads [\d.]+ GB", errors)
    assert not server.requests


@pytest.mark.parametrize(
    "settings",
    [
        "channel_alias: {}/mirror/",
        "custom_channels: {{conda-forge: '{}/mirror'}}",
        "channel_alias: unset://\nmirrored_channels:\n  conda-forge: ['{}/mirror/conda-forge']",
    ],
)
def test_the_mirror_in_condarc_is_used(headroom, no_index, server, monkeypatch, settings):
    monkeypatch.delenv("HEADROOM_CONDA_MIRROR")
    write(".condarc", settings.format(server.url))
    offer_micromamba(server, "/mirror/conda-forge")
    assert f"{server.url}/mirror/conda-forge/linux-64/" in headroom(*EXPORT, code=2).stderr


def test_without_conda_forge_pytorch_comes_from_the_users_index(headroom, no_index):
    errors = headroom(*EXPORT, code=3).stderr
    assert "PyTorch comes from PyPI" in errors and "404" in errors
    assert "set HEADROOM_PYTHON_TORCH" in errors


def test_a_python_with_no_wheels_is_refused_before_the_download(headroom, no_index, monkeypatch):
    write("bin/python3", "#!/bin/sh\necho 3.99.0\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    errors = headroom(*EXPORT, code=3).stderr
    assert "python3 is 3.99.0, and this converter's packages go up to 3.13" in errors
    assert "Installing" not in errors

    script = '#!/bin/sh\n[ "$2" = -c ] && echo 3.11.0 && exit\necho "3.11 was run"\nexit 1\n'
    write("bin/python3.11", script).chmod(0o755)
    assert "3.11 was run" in headroom(*EXPORT, code=3).stderr


def bytes_under(folder):
    """Files may vanish while they are counted."""
    counted = subprocess.run(
        ["/usr/bin/du", "-sB1", folder], capture_output=True, text=True, check=False
    )
    return int(counted.stdout.split()[0])


@pytest.mark.converters
def test_the_three_model_examples_first_run_takes_under_3_gb(headroom, tmp_path, monkeypatch):
    for name in [name for name in os.environ if re.match("XDG_|HF_HOME|HEADROOM_(CACHE|PY)", name)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "TMPDIR"):
        (tmp_path / name).mkdir()
        monkeypatch.setenv(name, str(tmp_path / name))
    example = ROOT / "examples/flows/three-models.yml"
    command = ("flow", example, "--stand-in", "--frames", 3, "--set=viewer.port=0")
    with open("notes", "w") as notes:
        process = headroom.start(*command, stdout=subprocess.DEVNULL, stderr=notes)
    peak = 0
    while process.poll() is None:
        peak = max(peak, bytes_under(tmp_path))
        time.sleep(2)
    assert process.returncode == 0, Path("notes").read_text()
    print(f"At most {peak / 1e9:.2f} GB, and {bytes_under(tmp_path) / 1e9:.2f} GB in the end")
    assert max(peak, bytes_under(tmp_path)) < 3e9
    assert Path("notes").read_text().count("Installing PyTorch") == 1

    # It now needs neither index, nor a Python of the machine's.
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("HEADROOM_CONDA_MIRROR", "unset://")
    monkeypatch.setenv("PATH", "/nowhere")
    record = headroom.record(*command)
    assert [entry["role"] for entry in record["nodes"] if entry["frames"]].count("model") == 3
    assert "stand-in" in finding_ids(record)
    headroom("cache", "prune")
    assert bytes_under(tmp_path / "HOME") < 10e6
