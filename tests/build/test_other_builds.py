import json
import shutil

import pytest
from support.cli import DEMO, ROOT, Headroom, write

ARM = ROOT / "build/aarch64"


@pytest.mark.system
def test_the_systems_compiler_and_libraries_give_the_same_results(headroom, monkeypatch):
    system = Headroom([ROOT / "build/system/bin/headroom"])
    assert system.record("platforms")["platforms"] == headroom.record("platforms")["platforms"]
    # The system has no ONNX Runtime, but the interface lets one build use another's plug-in.
    monkeypatch.setenv("HEADROOM_PLUGIN_DIR", str(ROOT / "build/lib/headroom"))
    monkeypatch.setenv("LD_PRELOAD", str(ROOT / ".env/main/lib/libstdc++.so.6"))
    ours, usual = (binary.quick(DEMO / "scenario.yml") for binary in (system, headroom))
    assert ours["quality"]["predictions"] == usual["quality"]["predictions"]


@pytest.fixture
def arm(headroom, monkeypatch):
    sysroot = ROOT / ".env/cross-tools/aarch64-conda-linux-gnu/sysroot"
    monkeypatch.setenv("QEMU_LD_PREFIX", str(sysroot))
    qemu = ROOT / ".env/cross-tools/bin/qemu-execve-aarch64"
    monkeypatch.setenv("QEMU_EXECVE", str(qemu))  # So that the worker is emulated too.
    return Headroom([qemu, ARM / "bin/headroom"])


@pytest.mark.aarch64
def test_the_aarch64_build_reads_platforms(headroom, arm):
    for plugin in ("cuda", "probe", "onnxruntime"):
        assert (ARM / f"lib/headroom/{plugin}.so").read_bytes()[18] == 0xB7  # AArch64, in ELF.
    assert arm.record("platforms") == headroom.record("platforms")


@pytest.mark.aarch64
def test_the_aarch64_build_measures_and_reports(arm, tmp_path, monkeypatch):
    (tmp_path / "plugins").mkdir()
    shutil.copy(ARM / "lib/libstand_in_runtime.so", tmp_path / "plugins/libtorch.so")
    monkeypatch.setenv("HEADROOM_PLUGIN_DIR", str(tmp_path / "plugins"))
    arm("run", write("m.pt", "none"), "--iterations", 40, "--out", "out")
    record = json.loads((tmp_path / "out/result.json").read_text())
    assert (record["context"]["architecture"], record["timing"]["count"]) == ("aarch64", 40)


@pytest.mark.aarch64
def test_the_aarch64_cpu_kernels_pass_their_own_checks(arm):
    cpu = arm.record("probe", "cpu")["probe"]["cpu"]
    assert cpu["instructions"] == "NEON"
    assert cpu["one_core"]["gflops"] > 0
