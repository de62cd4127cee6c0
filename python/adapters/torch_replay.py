"""Replays functions of tensors as CUDA graphs, so that the host launches each in one call."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _pytree as pytree

Function = Callable[..., Any]


def tensors_in(values: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def cloned(values: Any) -> Any:
    return pytree.tree_map_only(torch.Tensor, torch.clone, values)


def signature(call: Any) -> Any:
    """Returns all that a graph holds fixed, which is everything but its tensors' values."""
    return pytree.tree_map_only(torch.Tensor, lambda t: (t.shape, t.dtype, t.device), call)


class Graphs:
    """Captures graphs that run one after another, and so can share their working memory."""

    def __init__(self) -> None:
        self.stream = torch.cuda.Stream()
        self.pool = torch.cuda.graph_pool_handle()
        # Even a rejected graph stays, since to destroy one may free what the others use.
        self.captured: list[torch.cuda.CUDAGraph] = []

    def capture(self, function: Function, args: Any, kwargs: Any) -> Function:
        """Returns a stand-in for `function`, which calls it if given another kind of arguments."""
        args, kwargs = cloned((args, kwargs))
        graph = torch.cuda.CUDAGraph()
        self.captured.append(graph)
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            # Libraries set themselves up for a stream when they first run on it.
            function(*args, **kwargs)
            with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="relaxed"):
                # PyTorch then refuses a wait for the GPU before that can break the capture.
                torch.cuda.set_sync_debug_mode("error")
                try:
                    outputs = function(*args, **kwargs)
                finally:
                    torch.cuda.set_sync_debug_mode("default")
        inputs, captured_for = tensors_in((args, kwargs)), signature((args, kwargs))

        def replay(*args: Any, **kwargs: Any) -> Any:
            if signature((args, kwargs)) != captured_for:
                return function(*args, **kwargs)
            for kept, given in zip(inputs, tensors_in((args, kwargs)), strict=True):
                kept.copy_(given)
            graph.replay()
            # The next replay of any graph may overwrite them.
            return cloned(outputs)

        return replay
