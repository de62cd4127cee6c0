"""Becomes the `headroom` command, so that no Python is left in anything that it measures."""

import os
import sys


def main() -> None:
    command = os.path.join(os.path.dirname(__file__), "headroom", "bin", "headroom")
    os.execv(command, [command, *sys.argv[1:]])
