"""Stands in for nvidia-cuda-mps-control, as its manual describes that.

With -f it is the daemon, which takes a moment to listen. Otherwise it takes one command.
STAND_IN_MPS=broken keeps the daemon from starting, and =deserted keeps clients from joining.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

FOLDER = os.environ["CUDA_MPS_PIPE_DIRECTORY"]
CONTROL = Path(FOLDER, "control")
FAULT = os.environ.get("STAND_IN_MPS")


def serve():
    if FAULT == "broken":
        sys.exit("MPS is not supported on this device")
    time.sleep(0.3)
    CONTROL.touch()
    while CONTROL.exists():
        time.sleep(0.01)
    with Path("mps.log").open("a") as log:
        log.write("asked to quit\n")


def clients():
    """Processes that have the driver loaded, and know of this daemon."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            knows = (
                f"CUDA_MPS_PIPE_DIRECTORY={FOLDER}\0".encode() in (process / "environ").read_bytes()
            )
            if (
                knows
                and "stand_in_driver" in (process / "maps").read_text()
                and FAULT != "deserted"
            ):
                yield process.name


if sys.argv[1:] == ["-f"]:
    serve()
elif not CONTROL.exists():
    sys.exit("Cannot find MPS control daemon process")
else:
    match input().split():
        case ["get_server_list"]:
            print(4242)
        case ["get_client_list", "4242"]:
            print(*clients(), sep="\n")
        case ["quit", *_]:
            CONTROL.unlink()
        case _:
            sys.exit("Invalid command")
