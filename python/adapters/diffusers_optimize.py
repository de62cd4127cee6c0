"""Compiles each part of a pipeline and replays it as a CUDA graph, if it still gives its outputs.

The eager pipeline first draws two short pictures. What each part takes and gives there is what
every faster form of it is checked against.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from adapters import files_read
from adapters.diffusers_compile import compiled_twin
from adapters.protocol import CannotError
from adapters.torch_replay import Function, Graphs, cloned, tensors_in

PROMPTS = ("A lighthouse on a rocky coast", "Two foxes asleep in fresh snow, oil painting")
# Two orders of the same arithmetic differ by their rounding, which grows through the layers.
TOLERANCES = {torch.float32: 0.01, torch.float16: 0.01, torch.bfloat16: 0.05}
AMPERE, HOPPER = 8, 9
CUDNN_FIRST = [
    SDPBackend.CUDNN_ATTENTION,
    SDPBackend.FLASH_ATTENTION,
    SDPBackend.EFFICIENT_ATTENTION,
    SDPBackend.MATH,
]


def first_line(error: Exception) -> str:
    lines = str(error).strip().splitlines() or [""]
    # Inductor's first line may only say that it has failed.
    reason = " ".join(lines[:2]) if lines[0].endswith(":") else lines[0]
    return reason if isinstance(error, CannotError) else f"{type(error).__name__}: {reason}"


@dataclass
class Part:
    owner: Any
    attribute: str
    # The arguments and the outputs of the eager part's first call and of its last.
    calls: list[Any] = field(default_factory=list)
    compiled: bool = False
    cuda_graph: bool = False
    # This is its outputs' distance from the eager part's, as a share of their norm.
    error: float = 0
    # This says why the part does not run in a form that was tried.
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def module(self) -> Any:
        return getattr(self.owner, self.attribute)

    @property
    def dtype(self) -> torch.dtype:
        return dtype_of(self.module)

    def note_call(self, _: Any, *call: Any) -> None:
        self.calls[1:] = [cloned(call)]

    def check(self, function: Function, like: torch.nn.Module) -> None:
        """Raises unless `function` gives the eager outputs, within the rounding of `like`."""
        errors = []
        for args, kwargs, outputs in self.calls:
            given = tensors_in(function(*cloned(args), **cloned(kwargs)))
            for ours, eager in zip(given, tensors_in(outputs), strict=True):
                if not eager.isfinite().all():
                    raise CannotError("its eager outputs are not finite, so nothing can be checked")
                distance = (ours.double() - eager.double()).norm()
                errors.append(distance / eager.double().norm().clamp(min=1e-30))
        error, tolerance = torch.stack(errors).max().item(), TOLERANCES[dtype_of(like)]
        if not error <= tolerance:
            raise CannotError(
                f"its outputs are {error:.1%} off the eager ones, over {tolerance:.0%}"
            )
        self.error = error

    @contextmanager
    def trying(self, form: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures[form] = first_line(error)
        gc.collect()
        torch.cuda.empty_cache()

    def compile(self, dtype: torch.dtype | None = None) -> None:
        twin = compiled_twin(self.module, dtype)
        self.check(twin.forward, twin)
        setattr(self.owner, self.attribute, twin)
        self.compiled = True

    def capture(self, graphs: Graphs) -> None:
        replay = graphs.capture(self.module.forward, *self.calls[0][:2])
        self.check(replay, self.module)
        self.module.forward = replay
        self.cuda_graph = True

    def describe(self) -> dict[str, Any]:
        return {
            "compiled": self.compiled,
            "cuda_graph": self.cuda_graph,
            "relative_error": float(f"{self.error:.2g}"),
        } | {f"{form}_failure": reason for form, reason in self.failures.items()}


def dtype_of(module: torch.nn.Module) -> torch.dtype:
    return next(module.parameters()).dtype


def parts_of(pipeline: Any) -> dict[str, Part]:
    """The VAE comes first, so that the other graphs fit in its working memory."""
    names = ("unet", "transformer", "text_encoder", "text_encoder_2")
    others = {name: Part(pipeline, name) for name in names if pipeline.components.get(name)}
    return {"vae": Part(pipeline.vae, "decoder")} | others


def upcasts_vae(pipeline: Any) -> bool:
    vae = pipeline.vae
    return "unet" in pipeline.components and vae.dtype == torch.float16 and vae.config.force_upcast


def keep_in_cache(folder: str) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = folder
    os.environ["TRITON_CACHE_DIR"] = os.path.join(folder, "triton")
    files_read.temporary.append(folder)


def optimize(
    pipeline: Any, parts: dict[str, Part], arguments: dict[str, Any], compiles: bool, captures: bool
) -> None:
    """Changes the pipeline for calls with these `arguments`, and notes in `parts` how."""
    on_gpu = pipeline.device.type == "cuda"
    generation = torch.cuda.get_device_capability()[0] if on_gpu else 0
    if upcasts := upcasts_vae(pipeline):
        # diffusers would convert the weights there and back for each picture.
        pipeline.vae.to(torch.float32)
        pipeline.vae.post_quant_conv.register_forward_pre_hook(lambda _, args: args[0].float())

    with ExitStack() as hooks:
        for part in parts.values():
            hooks.enter_context(part.module.register_forward_hook(part.note_call, with_kwargs=True))
        for seed, prompt in enumerate(PROMPTS):
            brief = {"num_inference_steps": 2, "generator": torch.Generator().manual_seed(seed)}
            pipeline(prompt, output_type="pt", **(arguments | brief))

    with ExitStack() as attention:
        # From Hopper on, only cuDNN's attention uses the newest matrix instructions.
        if generation >= HOPPER:
            attention.enter_context(sdpa_kernel(CUDNN_FIRST, set_priority=True))
        if compiles:
            # BF16 has the range of FP32, and range is what such a VAE lacks in FP16.
            if upcasts and generation >= AMPERE:
                with parts["vae"].trying("bf16"):
                    parts["vae"].compile(torch.bfloat16)
            for name, part in parts.items():
                # All of the VAE's faster kernels are for a GPU.
                if not part.compiled and (on_gpu or name != "vae"):
                    with part.trying("compile"):
                        part.compile()
            # Inductor would keep an idle process for each core.
            if inductor := sys.modules.get("torch._inductor.async_compile"):
                inductor.shutdown_compile_workers()
        if captures:
            graphs = Graphs()
            for part in parts.values():
                with part.trying("cuda_graph"):
                    part.capture(graphs)
    for part in parts.values():
        part.calls.clear()
