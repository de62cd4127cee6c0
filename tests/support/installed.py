"""An installed Headroom, used as from a fresh shell outside the checkout."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.cli import QUICK, ROOT, Headroom
from support.sshd import can_mount


def bare_environment(home):
    places = {"HOME": str(home), "HEADROOM_LOCK_DIR": str(home)}
    return places | {"PATH": "/usr/bin:/bin", "CUDA_VISIBLE_DEVICES": ""}


def without_checkout(*command):
    """So that nothing can come from the environments that it was built in."""
    if not can_mount():
        pytest.skip("mount namespaces are not allowed here")
    hide = 'mount -t tmpfs none "$0" && exec "$@"'
    return ["unshare", "-rm", "sh", "-c", hide, (ROOT / ".env").resolve(), *command]


def run_demo(prefix, home, command=None):
    demo = Path(prefix, "share/headroom/examples/fashion-mnist/scenario.yml")
    runner = Headroom(command or [Path(prefix, "bin/headroom")])
    runner("run", demo, *QUICK, "--out", home / "out", env=bare_environment(home), cwd=home)
    assert "Fashion-MNIST" in (home / "out/report.html").read_text()
    return json.loads((home / "out/result.json").read_text())


def build_example(name, prefix, folder, cmake, *definitions, **options):
    source = shutil.copytree(Path(prefix, "share/headroom/examples", name), folder / name)
    built = folder / f"{name}-build"
    for arguments in (
        ["-S", source, "-B", built, f"-DCMAKE_PREFIX_PATH={prefix}", *definitions],
        ["--build", built],
    ):
        subprocess.run([cmake, *arguments], check=True, **options)
    return built


def write_spots(path):
    """Red is brightest at 40, 20 and green at 100, 90."""
    pixels = np.zeros((128, 128, 3), np.uint8)
    pixels[20:22, 40:42, 0], pixels[90:92, 100:102, 1] = 250, 200
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return Path(path)
