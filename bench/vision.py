"""vision.py [FAMILY...]: our pre- and postprocessing, against the reference Python pipeline's."""

import os
import sys

from common import REFERENCE_PYTHON, ROOT, Scoreboard, hide_gpus, json_output


def main() -> int:
    board = Scoreboard()
    os.environ["OMP_NUM_THREADS"] = "1"
    scripts = [ROOT / f"bench/processing/{name}.py" for name in sys.argv[1:]]
    for script in scripts or sorted((ROOT / "bench/processing").glob("[!_]*.py")):
        for name, times in json_output(REFERENCE_PYTHON, script).items():
            board.show(f"{name}: ours, ms", times["ours_ms"])
            board.show(f"{name}: the reference, ms", times["reference_ms"])
            board.at_most(f"{name}: the ratio", times["ours_ms"] / times["reference_ms"], 0.5)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    hide_gpus()
    sys.exit(main())
