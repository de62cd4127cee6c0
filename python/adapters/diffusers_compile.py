"""Makes a compiled twin of a text encoder, a denoiser or a VAE's decoder.

Inductor compiles only the repeated blocks, once for each shape. That takes seconds where a whole
denoiser takes minutes, and a CUDA graph removes the cost of the calls between them.
"""

import copy
import importlib
from typing import Any

import torch
from diffusers.models.attention_processor import FusedAttnProcessor2_0
from torch.utils import _pytree as pytree

REPEATED_BLOCKS = {
    "BasicTransformerBlock",
    "CLIPMLP",
    "FluxSingleTransformerBlock",
    "FluxTransformerBlock",
    "T5LayerFF",
}
FUSED_PROJECTIONS = {
    "to_qkv": ("to_q", "to_k", "to_v"),
    "to_kv": ("to_k", "to_v"),
    "to_added_qkv": ("add_q_proj", "add_k_proj", "add_v_proj"),
}


def fuse_projections(attention: Any) -> None:
    attention.fuse_projections()
    if type(attention.processor).__name__ == "AttnProcessor2_0":
        attention.set_processor(FusedAttnProcessor2_0())
    # diffusers keeps the separate weights too, which would cost FLUX 4.3 GB.
    for fused, names in FUSED_PROJECTIONS.items():
        if hasattr(attention, fused):
            pieces = getattr(attention, fused).weight.data.chunk(len(names))
            for name, piece in zip(names, pieces, strict=True):
                getattr(attention, name).weight.data = piece


def compile_block(block: Any) -> None:
    for child in block.children():
        if hasattr(child, "fuse_projections"):
            fuse_projections(child)
    compiled = torch.compile(block.requires_grad_(False).forward, fullgraph=True, dynamic=False)

    def forward(*args: Any, **kwargs: Any) -> Any:
        # A slice of a batch of one has another stride, for which the block would compile again.
        args, kwargs = pytree.tree_map_only(torch.Tensor, lambda t: t.view(t.shape), (args, kwargs))
        return compiled(*args, **kwargs)

    block.forward = forward


def compiled_twin(part: Any, dtype: torch.dtype | None = None) -> Any:
    """The twin compiles when it first runs, and `part` goes on working as it did.

    They share their weights. With a `dtype`, the twin has its own in that type, and takes and
    gives one FP32 tensor.
    """
    shared = {} if dtype else {id(weight): weight for weight in part.parameters()}
    twin = copy.deepcopy(part, shared)
    if dtype:
        narrow = twin.to(dtype).forward
        twin.forward = lambda latents: narrow(latents.to(dtype)).float()
    for module in list(twin.modules()):
        if type(module).__name__ in REPEATED_BLOCKS:
            compile_block(module)
    if next(twin.parameters()).is_cuda:
        # This needs Triton, which not every PyTorch has.
        importlib.import_module("adapters.diffusers_channels_last").rewrite(twin)
    return twin
