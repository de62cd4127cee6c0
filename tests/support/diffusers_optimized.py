"""Run by the interpreter that has diffusers: prints how the faster forms of a pipeline fare.

Triton interprets its kernels, and Dynamo's graphs run as they were traced, so this needs no GPU.
"""

import copy
import json
import os
import sys
from functools import partial
from pathlib import Path

os.environ["TRITON_INTERPRET"] = "1"
sys.path.insert(0, str(Path(__file__).parents[2] / "python"))

import torch
from adapters import (
    diffusers_channels_last,
    diffusers_compile,
    diffusers_optimize,
    diffusers_random,
)
from adapters.triton_group_norm import group_norm

ARGUMENTS = {"height": 32, "width": 48}
torch.set_num_threads(1)
torch.set_grad_enabled(False)
traced = []
torch.compile = partial(torch.compile, backend=lambda graph, _: traced.append(graph) or graph)


def relative_error(ours, wanted):
    return ((ours - wanted).norm() / wanted.norm()).item()


def stand_in(name):
    pipeline = diffusers_random.build(f"diffusion:{name}", True, torch.device("cpu"), torch.float32)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def draw(pipeline):
    same = {"num_inference_steps": 2, "generator": torch.Generator().manual_seed(1)}
    return pipeline("a fox", output_type="pt", **ARGUMENTS, **same).images


def optimized(name):
    pipeline = stand_in(name)
    wanted, parts = draw(pipeline), diffusers_optimize.parts_of(pipeline)
    diffusers_optimize.optimize(pipeline, parts, ARGUMENTS, compiles=True, captures=False)
    graphs = len(traced)
    return {
        "parts": {name: part.describe() for name, part in parts.items()},
        "error": relative_error(draw(pipeline), wanted),
        "traced_later": len(traced) - graphs,
    }


def group_norm_error(shape, groups, mean):
    norm = torch.nn.GroupNorm(groups, shape[1])
    norm.weight.normal_(), norm.bias.normal_()
    x, added = torch.randn(shape) + mean, torch.randn(shape[:2])
    wanted = copy.deepcopy(norm).double()(x.double() + added[..., None])
    return relative_error(group_norm(norm, x, added, silu=True), torch.nn.functional.silu(wanted))


def channels_last(part, *args, **kwargs):
    twin = copy.deepcopy(part)
    diffusers_channels_last.rewrite(twin)
    resnets = [block for block in twin.modules() if type(block).__name__ == "ResnetBlock2D"]
    return {
        "error": relative_error(twin(*args, **kwargs)[0], part(*args, **kwargs)[0]),
        "fused": ["forward" in vars(block) for block in resnets],
    }


found = {name: optimized(name) for name in ("sdxl", "flux")}

# Ragged tiles, groups that cross tiles, several tiles in a chunk, and a mean far above the spread.
cases = [((2, 80, 70), 8, 0), ((1, 4, 1), 2, 0), ((1, 6, 16500), 2, 0), ((1, 8, 200), 2, 300)]
found["group_norm"] = [group_norm_error(*case) for case in cases]

sdxl = stand_in("sdxl")
sizes = {"text_embeds": torch.randn(2, 32), "time_ids": torch.randn(2, 6)}
inputs = (torch.randn(2, 4, 4, 8), 500, torch.randn(2, 77, 48))
found["channels_last"] = {
    "unet": channels_last(sdxl.unet, *inputs, added_cond_kwargs=sizes),
    "vae": channels_last(sdxl.vae.decoder, torch.randn(1, 4, 2, 3)),
}


def compile_wrongly(block):
    block.forward = lambda hidden, *_, **__: hidden


diffusers_compile.compile_block = compile_wrongly
found["miscompiled"] = optimized("sdxl")
print(json.dumps(found))
