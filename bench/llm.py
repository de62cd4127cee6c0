"""Tokens/s against llama-bench and llama-batched-bench, and perplexity against llama-perplexity."""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from common import HEADROOM, ROOT, Scoreboard, json_output, measure

TEXT = ROOT / "examples/text.txt"


def settings(block: str, **values: object) -> list[str]:
    return [f"--set={block}.{key}={value}" for key, value in values.items()]


BRIEF = settings("model_wrapper", depths=0, prompt_tokens=0, generated_tokens=1, repetitions=1)
NO_HEADLINE = ["--iterations=1", "--warm-up=0"]


def smollm2() -> Path:
    """Has Headroom convert it, and finds the result by its checksum."""
    cache = ROOT / "build/llm-cache"
    os.environ["HEADROOM_CACHE_DIR"] = str(cache)
    record = json_output(HEADROOM, "run", "--preset=SmolLM2", "--json", *BRIEF, *NO_HEADLINE)
    steps = cache.glob("optimized/*/step.json")
    step = next(file for file in steps if record["model"]["sha256"] in file.read_text())
    return step.parent / "model/model.gguf"


def median_interval(values: list[float]) -> str:
    """From order statistics, so that a reader can tell a difference from a noisy machine."""
    rank = math.floor(len(values) / 2 - 0.98 * math.sqrt(len(values)))
    if rank < 1:
        return "too few rounds for an interval"
    ordered = sorted(values)
    return f"95% interval {ordered[rank - 1]:.3f} to {ordered[-rank]:.3f}"


class Contest:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.model = options.model or smollm2()
        self.ours = [f"--device={options.device}", *NO_HEADLINE]
        self.ours += settings("runtime", threads=options.threads, flash_attention="true")
        layers = 0 if options.device == "cpu" else 999
        self.theirs = ["-m", str(self.model), "-t", str(options.threads), "-ngl", str(layers)]

    def our_rates(self, depth: int) -> list[float]:
        tests = settings(
            "model_wrapper",
            depths=depth,
            prompt_tokens=self.options.prompt,
            generated_tokens=self.options.generate,
            repetitions=self.options.repetitions,
        )
        return [row["tokens_per_s"] for row in measure(self.model, *self.ours, *tests)["llm"]]

    def their_rates(self, depth: int) -> list[float]:
        options = self.options
        tests = (
            "-p",
            options.prompt,
            "-n",
            options.generate,
            "-d",
            depth,
            "-r",
            options.repetitions,
        )
        rows = json_output(
            options.tools / "llama-bench", *self.theirs, *tests, "-fa", 1, "-o", "json"
        )
        return [row["avg_ts"] for row in rows]

    def our_batched_rate(self) -> list[float]:
        options = self.options
        tests = settings(
            "model_wrapper",
            depths=options.prompt,
            prompt_tokens=0,
            generated_tokens=options.generate,
            repetitions=options.repetitions,
        )
        rows = measure(self.model, *self.ours, *tests, "--batch", options.sequences)["llm"]
        return [rows[-1]["tokens_per_s"]]

    def their_batched_rate(self) -> list[float]:
        """Its first test also captures the graphs, which Headroom does in its warm-up."""
        options = self.options
        counts = ",".join([str(options.sequences)] * (1 + options.repetitions))
        context = options.sequences * (options.prompt + options.generate)
        tests = ("-npp", options.prompt, "-ntg", options.generate, "-npl", counts, "-c", context)
        command = (options.tools / "llama-batched-bench", *self.theirs, *tests, "-fa", "on")
        log = subprocess.check_output(
            [*map(str, command), "--output-format", "jsonl"], stderr=subprocess.DEVNULL, text=True
        )
        rows = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
        return [statistics.mean(row["speed_tg"] for row in rows[1:])]

    def compare_rates(self, depth: int, board: Scoreboard) -> None:
        kinds = (f"pp{self.options.prompt}", f"tg{self.options.generate}")
        sides = partial(self.our_rates, depth), partial(self.their_rates, depth)
        self.alternate([f"{kind} after {depth}" for kind in kinds], sides, board)

    def compare_sequences(self, board: Scoreboard) -> None:
        name = f"tg{self.options.generate} x{self.options.sequences}"
        self.alternate([name], (self.our_batched_rate, self.their_batched_rate), board)

    def alternate(
        self, names: list[str], sides: Sequence[Callable[[], list[float]]], board: Scoreboard
    ) -> None:
        ours: list[list[float]] = []
        theirs: list[list[float]] = []
        turns = list(zip((ours, theirs), sides, strict=True))
        for _ in range(self.options.rounds):
            for rates, run in turns:
                rates.append(run())
            turns.reverse()
        for test, name in enumerate(names):
            for who, rates in (("Headroom", ours), ("llama.cpp", theirs)):
                own = [one[test] for one in rates]
                spread = f"from {min(own):.5g} to {max(own):.5g}"
                board.show(f"{name}: {who}, tokens/s", statistics.median(own), spread)
            ratios = [a[test] / b[test] for a, b in zip(ours, theirs, strict=True)]
            ratio = statistics.median(ratios)
            board.show(f"{name}: the ratio", ratio, median_interval(ratios))
            board.at_most(f"{name}: difference, %", 100 * abs(ratio - 1), 3)

    def compare_perplexity(self, board: Scoreboard) -> None:
        ours = measure(self.model, *self.ours, *BRIEF, "--dataset", TEXT)["quality"]["perplexity"]
        command = [self.options.tools / "llama-perplexity", *self.theirs, "-f", TEXT, "-fa", "on"]
        log = subprocess.check_output([*command, "-c", "512"], stderr=subprocess.STDOUT, text=True)
        theirs = float(re.findall(r"Final estimate: PPL = ([\d.]+)", log)[0])
        board.show("Perplexity: Headroom", ours, f"{ours:.4f}")
        board.show("Perplexity: llama-perplexity", theirs, f"{theirs:.4f}")
        board.at_most("Perplexity: difference, %", 100 * abs(ours / theirs - 1), 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", type=Path, help="by default SmolLM2-135M in q8_0")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--tools", type=Path, default=ROOT / ".env/main/bin", help="llama.cpp's")
    parser.add_argument("--depths", type=int, nargs="*", default=[0, 512])
    parser.add_argument("--no-perplexity", action="store_true")
    counts = {"threads": 1, "prompt": 512, "generate": 128, "repetitions": 3, "rounds": 5}
    parser.add_argument("--sequences", type=int, help="also compare so many at once")
    for name, usual in counts.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    options = parser.parse_args()
    contest, board = Contest(options), Scoreboard()
    for depth in options.depths:
        contest.compare_rates(depth, board)
    if options.sequences:
        contest.compare_sequences(board)
    if not options.no_perplexity:
        contest.compare_perplexity(board)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
