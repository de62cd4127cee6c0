import importlib
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.cli import BUILD, ROOT


@pytest.fixture
def hr(headroom, monkeypatch):
    """The Python package of the build. If there is none, it is the one that is installed."""
    monkeypatch.syspath_prepend(BUILD / "python")
    return importlib.import_module("headroom")


@pytest.fixture
def script(headroom):
    """Starts Python on a text, in which the package is `hr` and NumPy is `np`."""
    started = []

    def start(text, **options):
        Path("script.py").write_text("import headroom as hr, numpy as np\n" + textwrap.dedent(text))
        folders = os.pathsep.join(map(str, [BUILD / "python", ROOT / "tests"]))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        environment = os.environ | {"PYTHONPATH": folders}
        command = [options.pop("python", sys.executable), "-u", "script.py"]
        started.append(subprocess.Popen(command, env=environment, **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def passes(script):
    def run(text, **options):
        process = script(text, **options)
        output, errors = process.communicate(timeout=900)
        assert process.returncode == 0, errors
        return output

    return run
