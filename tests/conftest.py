import importlib
import os
import shutil
import sys

import pytest
from support.cli import BUILD, ROOT, Headroom
from support.models import write_model
from support.references import assert_on_test_device, device_flags
from support.server import Server


@pytest.fixture
def headroom(request, tmp_path, monkeypatch):
    """The binary, in an empty working directory, with a cache and locks of its own."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name in ("HF_TOKEN", "HF_ENDPOINT") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HEADROOM_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("HEADROOM_CACHE_LIMIT", raising=False)
    monkeypatch.setenv("HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setenv("HEADROOM_LOCK_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    # A GPU would be the default, and most tests are of the CPU.
    if not request.node.get_closest_marker("gpu") and "HEADROOM_TEST_DEVICE" not in os.environ:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    # A test that downloads points these at its own server. No other may reach a real host.
    mirrors = [f"HEADROOM_{site}_MIRROR" for site in ("KENNING", "GITHUB", "COCO", "OPEN_IMAGES")]
    for name in ("HF_ENDPOINT", *mirrors):
        monkeypatch.setenv(name, "unset://")
    runner = Headroom()
    yield runner
    runner.kill_all()


@pytest.fixture
def tools(request, headroom, monkeypatch):
    """The optimizers' environments, which are installed once and from this Python."""
    monkeypatch.setenv("HEADROOM_ENVIRONMENT_DIR", str(ROOT / ".env/tools"))
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=os.pathsep)
    # A machine that has these already would hide that a quick test downloads them.
    if not any(map(request.node.get_closest_marker, ("converters", "reference", "long", "gpu"))):
        for name in ("MODELOPT", "TORCH", "ULTRALYTICS", "TENSORFLOW", "DIFFUSERS"):
            monkeypatch.setenv(f"HEADROOM_PYTHON_{name}", "mark-this-test-with-converters")


@pytest.fixture
def compared(headroom):
    """`run` on HEADROOM_TEST_DEVICE, for a comparison with a maker's pipeline."""
    records = []

    def run(*arguments, runtime=None, postprocessing="gpu"):
        record = headroom.record("run", *arguments, *device_flags(runtime))
        records.append((record, postprocessing))
        return record

    yield run
    # This comes last, so that a run that fell back to the CPU still shows whether it agrees.
    for record, postprocessing in records:
        assert_on_test_device(record, postprocessing)


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "relu.onnx", "(float[N,4] x) => (float[N,4] y) { y = Relu(x) }")


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def browser():
    if not shutil.which("chromedriver"):
        pytest.skip("there is no chromedriver")
    webdriver = importlib.import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.implicitly_wait(60)
        yield driver


def pytest_runtest_setup(item):
    if item.get_closest_marker("libtorch") and not (BUILD / "lib/headroom/libtorch.so").exists():
        pytest.skip("the LibTorch plug-in is not built")
    if item.get_closest_marker("gpu") and not shutil.which("nvidia-smi"):
        pytest.skip("there is no NVIDIA GPU")
