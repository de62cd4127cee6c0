"""Plug-ins that an installation lacks are compiled when they are first needed."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import flows
from support.cli import BUILD, ROOT, Headroom, write

MAIN = (ROOT / ".env/main").resolve()
COMPILING = "Compiling the ffmpeg plug-in"

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def packaged(headroom, tmp_path, monkeypatch):
    """The command without its plug-ins, and an FFmpeg in a folder of its own."""
    (tmp_path / "prefix/bin").mkdir(parents=True)
    for file in (BUILD / "bin/headroom", ROOT / "packaging/headroom-build-plugins"):
        shutil.copy(file, tmp_path / "prefix/bin")
    (tmp_path / "sdk/lib").mkdir(parents=True)
    for folder in MAIN.glob("include/lib[as][vw]*"):
        shutil.copytree(folder, tmp_path / "sdk/include" / folder.name)
    for library in MAIN.glob("lib/lib[as][vw]*.so*"):
        (tmp_path / "sdk/lib" / library.name).symlink_to(library)
    monkeypatch.setenv("CXX", str(MAIN / "bin/g++"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(MAIN / "lib"))
    shutil.copy(ROOT / "examples/flows/photos.mp4", ".")
    return Headroom([tmp_path / "prefix/bin/headroom"])


def play(packaged, **options):
    Path("out.jsonl").unlink(missing_ok=True)
    video = flows.node("Video", "in", path="photos.mp4")
    file = flows.flow(video, flows.node("JSONLines", "out", "in", path="out.jsonl"))
    return packaged("flow", file, "--frames", 3, **options).stderr


def test_it_is_compiled_once_and_again_after_an_upgrade(packaged, tmp_path, monkeypatch):
    monkeypatch.setenv("FFMPEG_ROOT", str(tmp_path / "sdk"))
    assert packaged.record("doctor")["device_state"]["plugins"]["ffmpeg"] == "compiled on first use"
    assert COMPILING in play(packaged)
    assert len(Path("out.jsonl").read_text().splitlines()) == 3
    assert packaged.record("doctor")["device_state"]["plugins"]["ffmpeg"] == "ready"
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert COMPILING not in play(packaged)

    os.utime(tmp_path / "sdk/include/libavformat/avformat.h")
    assert "There is no no-such-compiler to compile plug-ins with" in play(packaged, code=3)


def test_a_build_by_hand_is_used_and_its_variables_are_remembered(packaged, tmp_path):
    script = tmp_path / "prefix/bin/headroom-build-plugins"
    said = subprocess.check_output([script, "ffmpeg", "-DFFMPEG_ROOT=sdk"], text=True)
    assert said == f"ffmpeg: built, as {tmp_path}/data/headroom/plugins/ffmpeg.so\n"
    shutil.rmtree(tmp_path / "cache")
    assert COMPILING not in play(packaged)

    write(tmp_path / "sdk/include/libswscale/swscale.h", "#error a later release\n")
    failure = play(packaged, code=3)
    assert COMPILING in failure and "a later release" in failure and "the full log is" in failure


def test_a_missing_header_is_named_with_its_fix(packaged, tmp_path, monkeypatch):
    monkeypatch.setenv("FFMPEG_INCLUDE_DIR", str(tmp_path))
    problem = "The header libavformat/avformat.h of FFmpeg is missing."
    fix = "To fix it: sudo apt-get install libavformat-dev libswscale-dev"
    assert f"{problem} {fix}" in play(packaged, code=3)
    (found,) = [one for one in packaged.record("doctor")["findings"] if one["message"] == problem]
    assert (found["severity"], found["advice"]) == ("info", fix)
