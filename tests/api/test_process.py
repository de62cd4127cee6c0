"""The module is a guest in a process: it survives Ctrl-C, and lets the process end."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from support.cli import ROOT, wait_until, write
from support.flows import descendants

pytestmark = pytest.mark.unsanitized

INTERRUPTED = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)
    model = hr.Model("relu.onnx")
    try:
        print("started")
        {}
    except KeyboardInterrupt:
        print(model([[1.0, -1, 1, -1]]).sum(), hr.benchmark(int, iterations=3)["timing.count"])
        input()"""


@pytest.mark.parametrize("whole_group", [False, True])
@pytest.mark.parametrize(
    ("work", "children"),
    [
        ("hr.benchmark(int, duration=1000)", 0),
        ("while True: model(np.ones((1, 4)))", 0),
        ("hr.run('relu.onnx', duration=1000)", 2),
        ("hr.Model('relu.onnx', optimize='iree')", 1),
    ],
)
def test_ctrl_c_ends_the_work_and_nothing_else(
    script, model, monkeypatch, work, children, whole_group
):
    write("hangs", "#!/bin/sh\nexec sleep 1000\n").chmod(0o755)
    monkeypatch.setenv("HEADROOM_PYTHON", str(Path("hangs").resolve()))
    process = script(INTERRUPTED.format(work), start_new_session=True, stdin=-1)
    assert process.stdout.readline() == "started\n"
    wait_until(lambda: len(descendants(process.pid)) >= children)
    time.sleep(0.1)
    (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
    assert process.stdout.readline() == "2.0 3\n", process.stderr.read()
    assert not descendants(process.pid)


def test_the_process_ends_while_daemon_threads_use_the_module(passes, model):
    passes("""
        import threading, time
        model = hr.Model("relu.onnx")
        def call():
            while True:
                model(np.ones((1, 4)))
        for work in (call, call, lambda: hr.benchmark(lambda: time.sleep(0), duration=1000)):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)""")


def test_a_python_runtime_outlives_its_thread_and_ctrl_c(passes, monkeypatch):
    write(
        "painter", f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/support/painter.py "$@"\n'
    ).chmod(0o755)
    monkeypatch.setenv("HEADROOM_PYTHON_DIFFUSERS", str(Path("painter").resolve()))
    write("sdxl/model_index.json", '{"_class_name": "StableDiffusionXLPipeline"}')
    passes(
        """
        import os, signal, time
        from concurrent.futures import ThreadPoolExecutor
        signal.signal(signal.SIGINT, lambda *_: None)
        with ThreadPoolExecutor(1) as maker:
            model = maker.submit(hr.Model, "sdxl", preset="SDXL").result()
        first = model("a cat").image
        os.killpg(0, signal.SIGINT)
        time.sleep(0.2)
        assert model("a cat").image.shape == first.shape and first.shape[2] == 3""",
        start_new_session=True,
    )
