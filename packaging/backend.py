"""Lets pip build Headroom from a checkout, through `./dev wheel`. This is a backend of PEP 517."""

import filecmp
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
# pip's isolation is for its own Python, and would hide the packages of the one that ./dev installs.
OF_PIP = ("PYTHONPATH", "PYTHONNOUSERSITE", "PYTHONHOME", "PIP_BUILD_TRACKER")


class UnsupportedOperation(Exception):
    """PEP 517 has a backend raise this for what it does not make."""


def checkout_of(build: Path) -> Path:
    """Returns the checkout that a build folder belongs to, if it has the same sources as this."""
    cache = build / "CMakeCache.txt"
    if not cache.is_file():
        sys.exit(f"{build} is no build folder; give the absolute path of one that ./dev build made")
    checkout = Path(re.findall(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache.read_text(), re.M)[0])
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    _, different, missing = filecmp.cmpfiles(ROOT, checkout, tracked.split("\0")[:-1])
    if others := different + missing:
        sys.exit(f"{build} is built from other sources than these: {others[0]} differs")
    return checkout


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """The setting `build` names a build folder of the same sources, which saves compiling them."""
    if sys.platform != "linux":
        sys.exit("Headroom runs only on Linux")
    environment = {name: value for name, value in os.environ.items() if name not in OF_PIP}
    with tempfile.TemporaryDirectory() as folder:
        command: list[str | Path] = [ROOT / "dev", "wheel", folder]
        if build := (config_settings or {}).get("build"):
            checkout = checkout_of(Path(build))
            command = [checkout / ".env/main/bin/python", checkout / "packaging/package.py"]
            command += [platform.machine(), build, "--wheel-only", "--out", folder]
        if code := subprocess.run(command, env=environment).returncode:
            sys.exit(code)
        return Path(shutil.copy(next(Path(folder).glob("*.whl")), wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: Mapping[str, str] | None = None) -> NoReturn:
    raise UnsupportedOperation("Headroom's source is its repository; build the wheel from that")
