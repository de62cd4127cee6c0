"""TensorRT-RTX: the plug-in's own declarations of it, its wheel, and its cache of kernels."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.cli import BUILD, DEMO, QUICK, ROOT, write
from support.stand_ins import stand_in_gpus, stand_in_tensorrt

DECLARATIONS = ROOT / "plugins/tensorrt/rtx"


def print_layout(tmp_path, includes, *flags):
    """Each entry's place in its table, and each constant's value, as the compiler sees them."""
    text = "".join((DECLARATIONS / name).read_text() for name in ("tables.h", "objects.h"))
    lines = []
    for name, body in re.findall(r"^(?:struct|class) (\w+)[^;{]*\{\n(.*?)^\};", text, re.S | re.M):
        for method in re.findall(r"virtual [^;(~]*?(\w+)\(", body):
            lines.append(f'show("{name}::{method}", place(&{name}::{method}));')
    for name, body in re.findall(r"enum class (\w+) : \w+ \{(.*?)\}", text, re.S):
        scope = {"Severity": "ILogger::", "ErrorCode": "nvonnxparser::"}.get(name, "")
        for value in re.findall(r"\bk[A-Z]\w+", body):
            lines.append(f'show("{name}::{value}", long({scope}{name}::{value}));')
    lines.append('show("Dims", sizeof(Dims)); show("InterfaceInfo", sizeof(InterfaceInfo));')
    source = f"""{includes}
        #include <cstdio>
        #include <cstring>
        using namespace nvinfer1; using namespace nvinfer1::apiv;
        using nvonnxparser::IParser; using nvonnxparser::IParserError;
        // A pointer to a virtual member holds its offset in the table.
        template <typename M> long place(M member) {{ long n; memcpy(&n, &member, 8); return n; }}
        void show(const char* name, long value) {{ printf("%s %ld\\n", name, value); }}
        int main() {{ {"".join(lines)} }}"""
    compiler = [ROOT / ".env/main/bin/g++", "-std=c++20", "-w", "-xc++", "-", *flags]
    subprocess.run([*compiler, "-o", tmp_path / "layout"], input=source, text=True, check=True)
    return subprocess.check_output(tmp_path / "layout", text=True).splitlines()


def test_the_declarations_agree_with_nvidias_headers(tmp_path):
    if "TENSORRT_RTX_INCLUDE_DIR" not in os.environ:
        pytest.skip("TensorRT-RTX's headers are not in TENSORRT_RTX_INCLUDE_DIR")
    ours = print_layout(tmp_path, '#include "tensorrt/rtx/objects.h"', f"-I{ROOT}/plugins")
    theirs = print_layout(
        tmp_path,
        "#include <NvInfer.h>\n#include <NvOnnxParser.h>",
        f"-I{os.environ['TENSORRT_RTX_INCLUDE_DIR']}",
        f"-I{ROOT}/.env/main/targets/x86_64-linux/include",
    )
    assert len(ours) > 90
    assert ours == theirs


def write_wheel(folder, lock, stand_in, files):
    """It has the name, version and layout of NVIDIA's, with a stand-in for its libraries."""
    name, version = (ROOT / f"python/libraries/{lock}.txt").read_text().split()[-1].split("==")
    stem = f"{name.replace('-', '_')}-{version}"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        for file in files:
            wheel.write(BUILD / f"lib/libstand_in_{stand_in}.so", file)
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        # A wheel may ask for a newer Python than the machine has, as onnxruntime-gpu does of 3.10.
        metadata += "Requires-Python: >=3.99\n"
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


def offer_rtx_wheel(folder, monkeypatch):
    files = [f"tensorrt_rtx_libs/libtensorrt{part}_rtx.so.1" for part in ("", "_onnxparser")]
    write_wheel(folder, "tensorrt-rtx-cuda12", "tensorrt_rtx", files)
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))


@pytest.mark.unsanitized
def test_it_is_installed_on_first_use(headroom, model, tmp_path, monkeypatch):
    stand_in_gpus(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    offline = headroom("run", model, *QUICK, code=3).stderr
    assert "cannot install the tensorrt-rtx-cuda12 environment" in offline
    assert "HEADROOM_TENSORRT" in offline

    offer_rtx_wheel(tmp_path / "wheels", monkeypatch)
    earlier = "environments/tensorrt-rtx-cuda12-0123456789ab"
    write(f"cache/{earlier}/packages/library.so", bytes(2_000_000))
    notes = headroom("run", model, *QUICK).stderr
    assert f"of 2.00 MB, which `headroom cache prune {earlier}` removes" in notes
    assert re.search(r"Installing TensorRT-RTX into .* This downloads \d+(\.\d)? MB", notes)
    assert "NVRTC" not in notes  # This model takes no pictures.
    monkeypatch.setenv("PATH", "/nowhere")
    settings = headroom.quick(model)["runtime"]["settings"]
    assert settings["edition"] == "TensorRT-RTX"
    assert Path(settings["library"]).is_relative_to(tmp_path / "cache/environments")


@pytest.mark.unsanitized
def test_nvrtc_is_installed_for_pictures_if_the_machine_has_none(headroom, tmp_path, monkeypatch):
    def lacks():
        problems = headroom.record("doctor")["device_state"]["software_problems"]
        return {one["piece"] for one in problems if "preprocessing" in one["needed_for"]}

    def run():
        pictures = ["--dataset", DEMO / "images"]
        result = headroom("run", DEMO / "model.onnx", "--preset", "FashionMNIST", *pictures, *QUICK)
        return result.stderr, any(tmp_path.glob("cache/compiled/*/kernels.cubin"))

    stand_in_gpus(tmp_path, monkeypatch)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    offer_rtx_wheel(tmp_path / "wheels", monkeypatch)
    if not lacks():
        pytest.skip("this machine has NVRTC")
    fitting = tmp_path / "driver/libnvrtc.so.12"
    fitting.symlink_to(BUILD / "lib/libstand_in_driver.so")
    assert not lacks()
    notes, has_kernels = run()
    assert has_kernels
    assert "NVRTC" not in notes

    # The stand-in driver is for CUDA 12.
    fitting.rename(tmp_path / "driver/libnvrtc.so.13")
    shutil.rmtree(tmp_path / "cache/compiled")
    assert lacks() == {"NVRTC"}
    notes, has_kernels = run()
    assert not has_kernels
    assert notes.count("on the CPU: cannot install the nvrtc-cuda12 environment") == 1

    write_wheel(
        tmp_path / "wheels", "nvrtc-cuda12", "driver", ["nvidia/cuda_nvrtc/lib/libnvrtc.so.12"]
    )
    notes, has_kernels = run()
    assert has_kernels
    assert "Installing NVRTC into" in notes
    assert not lacks()


def test_compiled_kernels_are_kept_and_a_damaged_cache_is_replaced(
    headroom, model, tmp_path, monkeypatch
):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    engine = headroom.quick(model)["optimization"][-1]["path"]
    (cache,) = tmp_path.glob("cache/compiled/*/kernels")
    before = cache.read_text()
    headroom.quick(engine)
    assert cache.read_text().startswith(before + ".")
    cache.write_text("damaged")
    headroom.quick(engine)
    assert cache.read_text().startswith("kernels.")


@pytest.mark.parametrize("minor", [4, 7])
def test_a_release_whose_tables_may_differ_is_not_called(
    headroom, model, tmp_path, monkeypatch, minor
):
    stand_in_tensorrt(tmp_path, monkeypatch, "rtx")
    monkeypatch.setenv("STAND_IN_TENSORRT_MINOR", str(minor))
    refusal = headroom("run", model, *QUICK, "--optimize", "tensorrt", code=3).stderr
    assert f"is TensorRT-RTX 1.{minor}.0.0, and Headroom can call 1.5 and 1.6" in refusal
