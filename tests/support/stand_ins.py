"""Puts the stand-in runtime and driver in the place of real ones."""

import json
from pathlib import Path

import pytest
from support.cli import BUILD, write

DRIVER = ("libcuda.so.1", "libnvidia-ml.so.1")


def stand_in_model(tmp_path, monkeypatch, fault="none"):
    plugins = tmp_path / "plugins"
    if not plugins.exists():
        plugins.mkdir()
        (plugins / "libtorch.so").symlink_to(BUILD / "lib/libstand_in_runtime.so")
    monkeypatch.setenv("HEADROOM_PLUGIN_DIR", str(plugins))
    return write(tmp_path / f"{fault}.pt", fault)


def stand_in_gpus(tmp_path, monkeypatch, libraries=DRIVER):
    folder = tmp_path / "driver"
    folder.mkdir()
    for name in libraries:
        (folder / name).symlink_to(BUILD / "lib/libstand_in_driver.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    # A real GPU runtime would be downloaded for nothing.
    monkeypatch.setenv("PIP_NO_INDEX", "1")


def stand_in_tensorrt(tmp_path, monkeypatch, edition):
    """The edition is "full" or "rtx"."""
    library = BUILD / f"lib/libstand_in_tensorrt{'_rtx' if edition == 'rtx' else ''}.so"
    if not library.exists():
        pytest.skip("the TensorRT plug-in is not built (set TENSORRT_INCLUDE_DIR)")
    stand_in_gpus(tmp_path, monkeypatch, (*DRIVER, "libnvrtc.so.12"))
    folder = tmp_path / "tensorrt"
    folder.mkdir()
    names = ["libtensorrt_rtx.so.1", "libtensorrt_onnxparser_rtx.so.1"]
    if edition == "full":
        stems = ("nvinfer", "nvonnxparser", "nvinfer_plugin")
        names = [f"lib{stem}.so.{major}" for stem in stems for major in (10, 11)]
    for name in names:
        (folder / name).symlink_to(library)
    monkeypatch.setenv("HEADROOM_TENSORRT", str(folder))
    return folder


def profiles_of(step, name):
    """The least, best and largest shape of an input, in each profile of a stand-in engine."""
    told = json.loads(Path(step["path"]).read_bytes()[4:].split(b"\n", 1)[0])
    return [profile["shapes"][name] for profile in told["profiles"]]
