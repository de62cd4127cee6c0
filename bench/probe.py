"""`headroom probe` on an H100 or H200, against the datasheet, PyTorch and itself."""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from common import HEADROOM, Scoreboard, json_output

SIDE = 8192
Work = Callable[[], object]


def burst_ms(work: Work) -> float:
    """The best of seven bursts of some 3 ms, with rests between, as the probe times its own."""

    def once(count: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        time.sleep(0.015)
        work()
        start.record()
        for _ in range(count):
            work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / count

    count = max(1, int(3 / once(1)))
    return min(once(count) for _ in range(7))


def random_matrix(dtype: torch.dtype) -> torch.Tensor:
    if dtype == torch.int8:
        return torch.randint(-128, 128, (SIDE, SIDE), dtype=dtype, device="cuda")
    return torch.randn(SIDE, SIDE, device="cuda").to(dtype)


def products(name: str, dtype: torch.dtype) -> Iterator[tuple[str, Work]]:
    """PyTorch's dense and sparse product, in the fast layout and with the probe's output types."""
    a, b = random_matrix(dtype), random_matrix(dtype).t()
    one = torch.ones((), device="cuda")
    torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
    if name == "fp8":
        yield name, lambda: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16)
    else:
        yield name, lambda: (torch._int_mm if name == "int8" else torch.mm)(a, b)
    if dtype == torch.float32:
        return  # PyTorch has no sparse product in it.
    kept = torch.tensor([1, 0, 0, 1], device="cuda").repeat(SIDE // 4)
    compressed = torch._cslt_compress((a.float() * kept).to(dtype))
    out = {"out_dtype": torch.bfloat16} if name == "fp8" else {}
    yield f"{name}_sparse", lambda: torch._cslt_sparse_mm(compressed, b, **out)


def pytorch_tops() -> Iterator[tuple[str, float]]:
    types = {"fp32": torch.float32, "tf32": torch.float32, "fp16": torch.float16}
    types |= {"bf16": torch.bfloat16, "fp8": torch.float8_e4m3fn, "int8": torch.int8}
    for name, dtype in types.items():
        for precision, work in products(name, dtype):
            yield precision, 2 * SIDE**3 / burst_ms(work) / 1e9


def throughputs(record: Any) -> dict[str, float]:
    probe = record["probe"]
    found = {
        f"{ladder['name']} {rung['name']}": rung["tops"]
        for ladder in probe["compute"]
        for rung in ladder["rungs"] + ladder["asides"]
        if rung["tops"]
    }
    for point in probe["bandwidth"]:
        for kind in ("read", "write", "copy"):
            found[f"{kind} {point['working_set_mb']:.0f} MB"] = point[f"{kind}_gb_per_s"]
    found |= {transfer["name"]: transfer["gb_per_s"] for transfer in probe["transfers"]}
    for cores in ("one_core", "all_cores"):
        found |= {f"cpu {cores} {key}": value for key, value in probe["cpu"][cores].items()}
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="headroom-results/bench-probe")
    out = parser.parse_args().out
    board, records = Scoreboard(), []
    for run in ("first", "second"):
        start = time.perf_counter()
        records.append(json_output(HEADROOM, "probe", "--json", "--out", out / run))
        board.at_most(f"The {run} default probe, s", time.perf_counter() - start, 60)
    print(records[0]["context"]["gpu"]["name"], "with PyTorch", torch.__version__)
    ours, again = map(throughputs, records)

    gaps = sorted((abs(again[key] / ours[key] - 1), key) for key in ours)
    for gap, key in gaps[-8:]:
        board.at_most(f"Two probes differ in {key}, %", 100 * gap, 5)
    board.show(f"The median of all {len(gaps)} differences, %", 100 * gaps[len(gaps) // 2][0])

    datasheet = records[0]["platform"]["peak_tops"]
    for name in ("fp16", "int8", "int8_sparse"):
        board.at_least(
            f"wgmma, {name}, of the datasheet", ours[f"{name} loop"] / datasheet[name], 0.85
        )
    board.at_least("fma, fp32, of the datasheet", ours["fp32 loop"] / datasheet["fp32"], 0.8)
    for name in ("fp16", "int8"):
        dense = ours[f"{name} mma.sync"]
        board.at_least(f"mma.sync, {name}, of the datasheet", dense / datasheet[name], 0.6)
        board.at_least(f"mma.sp over mma.sync, {name}", ours[f"{name}_sparse mma.sp"] / dense, 1)

    for name, tops in pytorch_tops():
        library, target = ours[f"{name} library"], {"int8": 1.5, "int8_sparse": 1.7}.get(name, 0.98)
        board.at_least(
            f"{name}: the library's {library:.0f} over PyTorch's {tops:.0f} TOPS",
            library / tops,
            target,
        )
    largest = records[0]["probe"]["bandwidth"][-1]
    source = torch.rand(round(largest["working_set_mb"] * 1e6) // 8, device="cuda")
    target_tensor = torch.empty_like(source)
    theirs = largest["working_set_mb"] / burst_ms(lambda: target_tensor.copy_(source))
    copy = largest["copy_gb_per_s"]
    board.at_least(f"Copy: {copy:.0f} over PyTorch's {theirs:.0f} GB/s", copy / theirs, 0.98)
    return 0 if board.all_met else 1


if __name__ == "__main__":
    sys.exit(main())
