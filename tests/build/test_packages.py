"""What `./dev package` leaves in dist/, and a build from a clone."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest
from support.boards import write_tree
from support.cli import DEMO, ROOT, Headroom
from support.installed import bare_environment, build_example, run_demo, without_checkout
from support.sshd import Sshd

X86 = pytest.param("x86_64", marks=pytest.mark.system)
ARM = pytest.param("aarch64", marks=pytest.mark.aarch64)
QEMU = ROOT / ".env/cross-tools/bin/qemu-execve-aarch64"
SYSROOT = ROOT / ".env/cross-tools/aarch64-conda-linux-gnu/sysroot"


def package(architecture, ending):
    return max(ROOT.glob(f"dist/headroom-*-linux-{architecture}.{ending}"), key=os.path.getmtime)


def unpack(architecture, folder):
    with tarfile.open(package(architecture, "tar.gz")) as archive:
        archive.extractall(folder / "any place", filter="data")
    return next((folder / "any place").iterdir())


@pytest.mark.parametrize("architecture", [X86, ARM])
def test_it_is_small_and_needs_only_an_old_glibc(architecture, tmp_path):
    assert package(architecture, "tar.gz").stat().st_size <= 30e6
    prefix = unpack(architecture, tmp_path)
    files = [
        path for path in prefix.rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"
    ]
    assert {"headroom", "cuda.so", "libonnxruntime.so.1", "libstdc++.so.6"} <= {
        path.name for path in files
    }
    for file in files:
        text = subprocess.check_output(
            [next(ROOT.glob(".env/main/bin/*-readelf")), "-hdVW", file], text=True
        )
        assert {"x86_64": "X86-64", "aarch64": "AArch64"}[architecture] in text
        needs = text.partition("Version needs section")[2]
        versions = re.findall(r"Name: GLIBC_(\S+)", needs)
        assert all(tuple(map(int, version.split("."))) <= (2, 35) for version in versions), file
        assert versions or file.name != "headroom"
        assert re.search(r"Library runpath: \[\$ORIGIN[^:]*\]", text), file
        for name in re.findall(r"Shared library: \[(.*)\]", text):
            of_glibc = re.match(r"lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux", name)
            assert of_glibc or (prefix / "lib/headroom/bundled" / name).exists(), file
    notices = (prefix / "share/doc/headroom/third-party/README.md").read_text()
    for name in (
        "onnxruntime",
        "libcurl",
        "libarchive",
        "openssl",
        "nlohmann_json",
        "protozero",
        "libstdcxx",
        "libsndfile",
        "libsoxr",
    ):
        assert f"| {name} |" in notices
        assert list((prefix / "share/doc/headroom/third-party" / name).iterdir())


@pytest.mark.parametrize(
    ("licence", "shared", "compiled_in"),
    [
        ("MIT", True, True),
        ("BSD-2-Clause OR GPL-2.0-or-later", True, True),
        ("LGPL-2.1-only", True, False),
        ("MIT AND GPL-2.0-or-later", False, False),
        ("unknown", False, False),
    ],
)
def test_only_what_apache_allows_is_bundled(monkeypatch, licence, shared, compiled_in):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    from bundle import allows_bundling

    assert [allows_bundling(licence, is_shared) for is_shared in (True, False)] == [
        shared,
        compiled_in,
    ]


@pytest.mark.system
def test_the_tarball_runs_the_demo(headroom, tmp_path, monkeypatch):
    prefix = unpack("x86_64", tmp_path)
    command = without_checkout("env", "LD_BIND_NOW=1", prefix / "bin/headroom")
    assert (
        run_demo(prefix, tmp_path, command)["quality"]["top1"]
        == headroom.quick(DEMO / "scenario.yml")["quality"]["top1"]
    )


@pytest.mark.system
def test_the_deb_installs_and_runs_the_demo(tmp_path):
    root = tmp_path / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    install = [
        "dpkg",
        f"--root={root}",
        "--force-depends,not-root,bad-path",
        f"--log={tmp_path}/log",
    ]
    subprocess.run([*install, "--install", package("x86_64", "deb")], check=True)
    assert (root / "usr/share/man/man1/headroom.1").read_text().startswith(".TH HEADROOM")
    record = run_demo(root / "opt/headroom", tmp_path, without_checkout(root / "usr/bin/headroom"))
    assert record["runtime"]["settings"]["library"].startswith(str(root))


@pytest.mark.system
def test_the_systems_compiler_builds_against_the_tarball(headroom, tmp_path):
    prefix, environment = unpack("x86_64", tmp_path), bare_environment(tmp_path)
    program = build_example("library", prefix, tmp_path, "cmake", env=environment) / "classify"
    command = without_checkout(
        program, DEMO / "model.onnx", "FashionMNIST", next(DEMO.glob("images/*/*"))
    )
    assert "p50 " in subprocess.check_output(command, env=environment, text=True)


@pytest.mark.system
def test_plug_ins_are_compiled_for_the_systems_own_libraries(headroom, tmp_path):
    prefix, environment = unpack("x86_64", tmp_path), bare_environment(tmp_path)
    packaged = Headroom([prefix / "bin/headroom"])
    shutil.copy(ROOT / "examples/flows/photos.mp4", ".")
    flow = tmp_path / "flow.yml"
    flow.write_text(
        "nodes: [{type: Video, name: in, parameters: {path: photos.mp4}},"
        " {type: JSONLines, inputs: [in], parameters: {path: out.jsonl}}]"
    )
    first = packaged("flow", flow, "--frames", 3, env=environment)
    assert "Compiling the ffmpeg plug-in" in first.stderr
    said = subprocess.check_output(
        [prefix / "bin/headroom-build-plugins"], env=environment, text=True
    )
    assert "ffmpeg: built" in said
    assert "llama: left out. The header llama.h of llama.cpp is missing" in said
    assert "Compiling" not in packaged("flow", flow, "--frames", 3, env=environment).stderr
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 3


@pytest.mark.system
def test_plain_cmake_builds_a_clone_that_runs_the_demo(tmp_path):
    """ONNX Runtime is not in the distribution, and is named as the manual says."""
    environment = bare_environment(tmp_path)
    runtime = unpack("x86_64", tmp_path) / "lib/headroom/bundled/libonnxruntime.so.1"
    (tmp_path / "ort").mkdir()
    shutil.copy(runtime, tmp_path / "ort")
    headers = shutil.copytree(
        ROOT / ".env/main/include/onnxruntime/core/session", tmp_path / "ort/include"
    )
    for command in (
        ["git", "-c", "safe.directory=*", "clone", "--quiet", ROOT.as_uri(), "clone"],
        [
            "cmake",
            "-S",
            "clone",
            "-B",
            "clone/build",
            "-DCMAKE_CXX_FLAGS_RELEASE=-O0",
            f"-DONNXRUNTIME_INCLUDE_DIR={headers}",
        ],
        ["cmake", "--build", "clone/build", "--parallel", str(os.cpu_count())],
        ["cmake", "--install", "clone/build", "--prefix", "installed"],
    ):
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(tmp_path / "clone")
    command = without_checkout(
        "env", f"HEADROOM_ONNXRUNTIME={tmp_path}/ort", tmp_path / "installed/bin/headroom"
    )
    assert run_demo(tmp_path / "installed", tmp_path, command)["quality"]["top1"] > 0.8


@pytest.mark.aarch64
def test_the_aarch64_package_benchmarks_a_model_and_reads_a_jetson(headroom, tmp_path):
    prefix = unpack("aarch64", tmp_path)
    # With QEMU_EXECVE the worker is emulated too.
    command = [
        "env",
        f"QEMU_LD_PREFIX={SYSROOT}",
        f"QEMU_EXECVE={QEMU}",
        QEMU,
        prefix / "bin/headroom",
    ]
    record = run_demo(prefix, tmp_path, command)
    assert (record["context"]["architecture"], record["timing"]["count"]) == ("aarch64", 10)
    assert record["runtime"]["settings"]["library"].startswith(str(prefix))
    assert record["quality"]["top1"] == headroom.quick(DEMO / "scenario.yml")["quality"]["top1"]
    # A check runs a sample, so it needs the ONNX Runtime that only the package has.
    check = ("check", DEMO / "scenario.yml")
    assert Headroom(command).record(*check) == headroom.record(*check)
    tree = write_tree("agx_orin", tmp_path / "tree")
    there, here = (one.record("doctor", "--root", tree) for one in (Headroom(command), headroom))
    assert "Orin" in there["platform"]["display_name"]
    assert (there["device_state"], there["findings"]) == (here["device_state"], here["findings"])


@pytest.mark.aarch64
def test_an_aarch64_target_is_sent_its_package(headroom, tmp_path, monkeypatch):
    sshd = Sshd(tmp_path / "ssh")
    board = sshd.add("board", sees_checkout=True, QEMU_LD_PREFIX=SYSROOT, QEMU_EXECVE=QEMU)
    # Its uname says aarch64, and its tar puts the emulator before the command that it unpacks.
    scripts = {
        "uname": '[ "$1" = -m ] && echo aarch64 || echo Linux',
        "tar": f"""/usr/bin/tar "$@" && cd "$4/bin" && mv headroom real &&
            printf '#!/bin/sh\\nexec {QEMU} "${{0%%/*}}/real" "$@"\\n' >headroom &&
            chmod +x headroom""",
    }
    for name, script in scripts.items():
        (board.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (board.folder / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(sshd.bin), prepend=os.pathsep)
    try:
        record = headroom.quick(DEMO / "scenario.yml", "--target", "board")
    finally:
        sshd.stop()
    assert (record["context"]["architecture"], record["context"]["target"]) == ("aarch64", "board")
    assert record["quality"]["top1"] > 0.8
