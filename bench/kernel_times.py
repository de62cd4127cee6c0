"""`run --profile` beside PyTorch's profiler, and the roofline's bound beside measured times.

Needs what gpu.py needs.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from common import HEADROOM, ON_ONNXRUNTIME, Scoreboard, json_output, measure
from gpu import SHAPE, make_network

INFERENCES = 100
RUNTIMES = {"libtorch": ("--set", "runtime.type=PyTorchRuntime"), "onnxruntime": ON_ONNXRUNTIME}
NO_GRAPH = ("--set", "runtime.cuda_graph=false")
NETWORKS = ("resnet50", "vit_base_patch16_224", "mobilenetv3_large_100", "convnext_tiny", "vgg16")


def profiled_ms(work: Callable[[], object]) -> float:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    on_gpu = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    return float(sum(e.device_time for e in on_gpu if not e.name.startswith("Mem")) / 1e3)


def script() -> None:
    """A program as a user has it."""
    network = make_network().cuda().half()
    example = torch.rand(8, *SHAPE[1:]).cuda().half()
    for _ in range(INFERENCES):
        network(example)
    torch.cuda.synchronize()


def torchscript_ms(model: Path) -> float:
    """Set up as Headroom sets it up."""
    torch.backends.cudnn.benchmark = True
    network = torch.jit.load(model, "cuda").to(memory_format=torch.channels_last)
    network = torch.jit.optimize_for_inference(network)
    example = (2 * torch.rand(SHAPE) - 1).cuda().half().to(memory_format=torch.channels_last)
    for _ in range(20):
        network(example)
    return profiled_ms(lambda: [network(example) for _ in range(INFERENCES)]) / INFERENCES


def kernels_ms(record: Any) -> float:
    total = sum(kernel["total_ms"] for kernel in record["kernels"])
    return float(total / (record["profile"]["inferences"] or 1))


def judge_launches(board: Scoreboard, name: str, model: Path, out: Path) -> Any:
    for flags in ((), ("--profile",)):
        for graph in (False, True):
            folder = out / f"{name}-{'graph' if graph else 'plain'}"
            options = (*RUNTIMES[name], *flags, *(() if graph else NO_GRAPH), "--duration", 1)
            record = measure(model, *options, *(("--out", folder) if flags else ()))
            called = sum(finding["id"] == "launch-bound" for finding in record["findings"])
            label = f"{name}, {'with' if graph else 'without'} a graph {' '.join(flags)}"
            (board.at_most if graph else board.at_least)(
                f"{label}: launch-bound", called, 1 - graph
            )
            if flags:
                layers_ms = sum(layer["mean_ms"] for layer in record["layers"])
                board.show("  p50, ms", record["timing"]["p50_ms"])
                board.show("  kernels, ms", kernels_ms(record))
                board.show("  layers, ms", layers_ms, record["profile"]["layer_clock"])
            if flags and not graph:
                plain = record
    return plain


def bench_profile(board: Scoreboard, scratch: Path, out: Path) -> None:
    model = scratch / "resnet50.pt"
    torch.jit.trace(make_network(), torch.rand(SHAPE)).half().save(model)
    ours = kernels_ms(judge_launches(board, "libtorch", model, out))
    theirs = json_output(sys.executable, __file__, "--child", model)
    board.show("PyTorch's profiler on the model, ms", theirs)
    board.at_most("Kernel totals of the model differ by", abs(ours / theirs - 1), 0.05)

    command = (sys.executable, __file__, "--child")
    flags = ("--profile", "--json", "--out", out / "program")
    ours = kernels_ms(json_output(HEADROOM, "run", *flags, "--", *command, "script"))
    theirs = json_output(*command, "profiled-script")
    board.show("Injected into a PyTorch script, ms", ours)
    board.show("PyTorch's profiler on the script, ms", theirs)
    board.at_most("Kernel totals of the script differ by", abs(ours / theirs - 1), 0.05)


def bench_bound(board: Scoreboard, scratch: Path, out: Path) -> None:
    probe = json_output(HEADROOM, "probe", "compute", "memory", "--precision", "fp16", "--json")
    for name in NETWORKS:
        model = scratch / f"{name}.onnx"
        network = timm.create_model(name).eval().half().cuda()
        example = (torch.rand(2, *SHAPE[1:]).half().cuda(),)
        axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
        torch.onnx.export(network, example, model, opset_version=17, dynamo=False, **axes)
        for batch in (1, 64):
            record = measure(model, *ON_ONNXRUNTIME, "--batch", batch, "--duration", 0.5)
            line = record["roofline"]
            flags = ("--platform", probe["platform"]["name"], "--batch", batch, "--json")
            low, high = json_output(HEADROOM, "explain", model, *flags)["estimates"][0]["likely_ms"]
            remark = f"least {line['least_ms']:.3g} ({line['limit']}, {line['ceiling']} ceiling)"
            remark += (
                f", likely {low:.3g} to {high:.3g}, {record['work']['counted_share']:.0%} counted"
            )
            board.show(f"{name} at batch {batch}, ms", line["measured_ms"], remark)
            board.at_least("  over its bound", line["headroom"], 1)
            if name == "resnet50" and batch == 1:
                error = abs(record["work"]["multiply_adds"] / 4.1e9 - 1)
                board.at_most("  its multiply-adds differ from 4.1 G by", error, 0.02)
    judge_launches(board, "onnxruntime", scratch / "resnet50.onnx", out)


def main() -> int:
    parts = {"profile": bench_profile, "bound": bench_bound}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--out", type=Path, default="headroom-results/bench-kernels")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    if arguments.child == "script":
        script()
    elif arguments.child == "profiled-script":
        print(profiled_ms(script))
    elif arguments.child:
        print(torchscript_ms(Path(arguments.child)))
    else:
        board = Scoreboard()
        with tempfile.TemporaryDirectory() as scratch:
            for name in [arguments.only] if arguments.only else parts:
                parts[name](board, Path(scratch), arguments.out)
        return 0 if board.all_met else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
