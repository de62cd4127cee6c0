"""The load generator against known delays, at its own limit, and beside AIPerf on llama-server."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from common import HEADROOM, ROOT, Scoreboard, hide_gpus, json_output

PORT = 18471
URL = f"localhost:{PORT}"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT_TOKENS, OUTPUT_TOKENS = 64, 32


def serve(flags: list[str], **settings: object) -> Any:
    server = (sys.executable, ROOT / "tests/support/chat_server.py", PORT, json.dumps(settings))
    return json_output(HEADROOM, "run", "--server", URL, "--json", *flags, "--", *server)


def known_delays(board: Scoreboard) -> None:
    cases: dict[str, dict[str, object]] = {
        "Plain": {},
        "Four tokens a chunk": {"per_chunk": 4},
        "Empty chunks": {"padded": True},
        "ollama's API": {"ollama": True},
        "Errors in mid-stream": {"fault": "error", "every": 8},
        "429s": {"fault": "refuse", "every": 8},
        "A stall": {"fault": "stall", "every": 16},
    }
    flags = ["--clients=2", "--requests=16", "--output-tokens=33", "--set=server.stall_timeout=1"]
    for name, settings in cases.items():
        (load,) = serve(flags, first_ms=200, token_ms=10, **settings)["serving"]
        # This is how far each is off, as a share of 2% or 1 ms, whichever is more.
        errors = (abs(load["ttft_p50_ms"] - 200) / 4, abs(load["tpot_p50_ms"] - 10))
        remark = f"TTFT {load['ttft_p50_ms']:.1f}, TPOT {load['tpot_p50_ms']:.2f} ms"
        board.at_most(f"{name}: {remark}, {load['failed']} failed", max(errors), 1)
        if not load["failed"]:
            expected = 2 * 33 / 0.520
            board.at_most(
                "  Throughput, % off", 100 * abs(load["output_tokens_per_s"] / expected - 1), 2
            )


def own_limit(board: Scoreboard) -> None:
    flags = ["--clients=256", "--requests=256", "--output-tokens=800"]
    record = serve(flags, first_ms=500, token_ms=10)
    (load,) = record["serving"]
    board.at_least("Chunks a second from 256 streams", load["output_tokens_per_s"], 20000)
    board.at_most("  Share of one core that the client takes", load["client_busy_share"], 0.8)
    board.at_most("  TPOT, ms off", abs(load["tpot_p50_ms"] - 10), 1)


def by_aiperf(aiperf: Path, clients: int, requests: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        flags = {
            "model": "model",
            "url": URL,
            "tokenizer": TOKENIZER,
            "endpoint-type": "chat",
            "concurrency": clients,
            "request-count": requests,
            "isl": PROMPT_TOKENS - 30,
            "osl": OUTPUT_TOKENS,
            "extra-inputs": '{"ignore_eos": true, "cache_prompt": false, "temperature": 0}',
            "workers-max": 1,
            "record-processors": 1,
            "ui": "none",
            "artifact-dir": folder,
        }
        words = [str(word) for name, value in flags.items() for word in (f"--{name}", value)]
        switches = (
            "--streaming",
            "--use-server-token-count",
            "--no-gpu-telemetry",
            "--no-server-metrics",
        )
        subprocess.run([aiperf, "profile", *words, *switches], check=True, capture_output=True)
        found = json.loads(Path(folder, "profile_export_aiperf.json").read_text())
    return [
        found["time_to_first_token"]["p50"],
        found["inter_token_latency"]["p50"],
        found["output_token_throughput"]["avg"],
        found["input_sequence_length"]["avg"],
    ]


def beside_aiperf(aiperf: Path, model: Path, board: Scoreboard) -> None:
    """The server keeps one core to itself, so that neither client's own work slows it."""
    first, *others = sorted(os.sched_getaffinity(0))
    command = ["taskset", "-c", str(first), "llama-server", "-m", str(model), "--port", str(PORT)]
    os.sched_setaffinity(0, others)
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [*command, "-t", "1", "-np", "8", "-c", "4096", "--cache-ram", "0", "--ignore-eos"], **quiet
    ) as server:
        try:
            time.sleep(3)
            for clients, requests in ((1, 8), (8, 16)):
                ours, theirs = [], []
                for _ in range(3):
                    *figures, prompt_tokens = by_aiperf(aiperf, clients, requests)
                    theirs.append(figures)
                    sizes = (
                        f"--prompt-tokens={prompt_tokens:.0f}",
                        f"--output-tokens={OUTPUT_TOKENS}",
                    )
                    counts = (f"--clients={clients}", f"--requests={requests}")
                    (load,) = json_output(
                        HEADROOM, "run", "--server", URL, "--json", *sizes, *counts
                    )["serving"]
                    ours.append(
                        [load[key] for key in ("ttft_p50_ms", "tpot_p50_ms", "output_tokens_per_s")]
                    )
                for index, name in enumerate(("TTFT, ms", "TPOT, ms", "tokens/s")):
                    own, other = (median(row[index] for row in side) for side in (ours, theirs))
                    title = f"{clients} client(s), {name}: {own:.1f} and {other:.1f}; % apart"
                    board.at_most(title, 100 * abs(own / other - 1), 5)
        finally:
            server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--aiperf", type=Path, help="its command, for the comparison")
    parser.add_argument("--model", type=Path, help="SmolLM2 as GGUF, for the comparison")
    options, board = parser.parse_args(), Scoreboard()
    hide_gpus()
    if options.aiperf and options.model:
        beside_aiperf(options.aiperf, options.model, board)
    else:
        known_delays(board)
        own_limit(board)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
