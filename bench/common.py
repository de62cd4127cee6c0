"""What the benchmarks share: running Headroom, and a table of figures beside their targets."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
HEADROOM = Path(os.environ.get("HEADROOM_BUILD", ROOT / "build"), "bin/headroom")
BARE_LOOP = ROOT / "build/bin/bare_loop"
REFERENCE_PYTHON = ROOT / ".env/references/bin/python"
ENVIRONMENTS = Path(os.environ.setdefault("HEADROOM_ENVIRONMENT_DIR", str(ROOT / ".env/tools")))
ON_ONNXRUNTIME = ("--set", "runtime.type=ONNXRuntime")


def hide_gpus() -> None:
    """A benchmark against a baseline on the CPU calls this, since Headroom would take the GPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def tool_python(name: str) -> Path:
    """The interpreter of a pinned environment that Headroom has installed."""
    stamps = ENVIRONMENTS.glob(f"{name}-*/whole")
    return max(stamps, key=os.path.getmtime).parent / "bin/python"


def json_output(*command: object) -> Any:
    return json.loads(subprocess.check_output([str(part) for part in command]))


def measure(model: Path | str, *flags: object) -> Any:
    return json_output(HEADROOM, "run", model, "--json", *flags)


def median_ms(step: Callable[[], object]) -> float:
    """Repeats the step for a second, of which the first third warms up."""
    seconds, end = [], time.perf_counter() + 1
    while (start := time.perf_counter()) < end:
        step()
        seconds.append(time.perf_counter() - start)
    return 1e3 * median(seconds[len(seconds) // 3 :])


class Scoreboard:
    def __init__(self) -> None:
        self.all_met = True

    def show(self, name: str, value: float, remark: str = "") -> None:
        print(f"{name:<64}{value:>10.4g}  {remark}", flush=True)

    def at_most(self, name: str, value: float, limit: float) -> None:
        self._judge(name, value, value <= limit, f"at most {limit}")

    def at_least(self, name: str, value: float, limit: float) -> None:
        self._judge(name, value, value >= limit, f"at least {limit}")

    def _judge(self, name: str, value: float, met: bool, target: str) -> None:
        self.all_met &= met
        self.show(name, value, f"{target}: {'met' if met else 'MISSED'}")
