"""Exports a program's own PyTorch module to ONNX, with the PyTorch that the program has."""

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx
import torch
from torch.utils import _pytree as pytree

from headroom import torch_export
from headroom._errors import Error, InputError
from headroom._model import Model

Tensors = dict[str, torch.Tensor]
Axes = Mapping[str, Sequence[int]]
# Kernels have limits of their own, which lie above this size.
MOST_EXPECTED = 256


def _tensors_in(value: Any, name: str) -> Tensors:
    if isinstance(value, torch.Tensor):
        return {name: value}
    if isinstance(value, list | tuple):
        value = value._asdict() if hasattr(value, "_asdict") else dict(enumerate(value))
    found: Tensors = {}
    for key, item in value.items() if isinstance(value, Mapping) else ():
        is_named = isinstance(key, str) and name == "output"
        found |= _tensors_in(item, key if is_named else f"{name}.{key}")
    return found


class _Call(torch.nn.Module):  # type: ignore[misc]
    """Calls a module as its examples do, with other tensors in the place of theirs."""

    def __init__(self, inner: torch.nn.Module, examples: Any) -> None:
        super().__init__()
        self.inner = inner
        is_script = isinstance(inner, torch.jit.ScriptModule)
        if is_script:
            names = [argument.name for argument in inner.forward.schema.arguments[1:]]
        else:
            parameters = inspect.signature(inner.forward).parameters.values()
            names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
        if isinstance(examples, Mapping):
            self.by_position = False
            given = {name: examples[name] for name in (*names, *examples) if name in examples}
        else:
            self.by_position = True
            listed = examples if isinstance(examples, tuple | list) else [examples]
            names += [f"input{position}" for position in range(len(names), len(listed))]
            given = dict(zip(names, listed, strict=False))
        paths, self.layout = pytree.tree_flatten_with_path(given)
        self.leaves = [
            torch.from_numpy(leaf) if hasattr(leaf, "__array_struct__") and leaf.ndim else leaf
            for _, leaf in paths
        ]
        self.examples: Tensors = {
            ".".join(str(key).strip("[]'.") for key in path): leaf.detach()
            for (path, _), leaf in zip(paths, self.leaves, strict=True)
            if isinstance(leaf, torch.Tensor)
        }

    def named_outputs(self, inputs: Sequence[torch.Tensor]) -> Tensors:
        tensors = iter(inputs)
        leaves = [next(tensors) if isinstance(leaf, torch.Tensor) else leaf for leaf in self.leaves]
        given = pytree.tree_unflatten(leaves, self.layout)
        result = self.inner(*given.values()) if self.by_position else self.inner(**given)
        return _tensors_in(result, "output")

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.named_outputs(inputs).values())


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Puts the module in evaluation mode, and afterwards gives it its modes and buffers back."""
    modes = [(part, part.training) for part in module.modules()]
    buffers = [(part, *named) for part, _ in modes for named in part.named_buffers(recurse=False)]
    try:
        for part, name, buffer in buffers:
            part._buffers[name] = buffer.clone()
        module.eval()
        devices = {one.get_device() for one in module.parameters() if one.is_cuda}
        with torch.no_grad(), torch.random.fork_rng(devices):
            yield
    finally:
        for part, mode in modes:
            part.training = mode
        for part, name, buffer in buffers:
            part._buffers[name] = buffer


def _grown(example: torch.Tensor, axes: Sequence[int]) -> torch.Tensor:
    """torch.export takes an axis of size 1 for a fixed one."""
    sizes = [max(size, 2) if axis in axes else size for axis, size in enumerate(example.shape)]
    return example.expand(sizes).clone(memory_format=torch.contiguous_format)


def _write(call: _Call, axes: Axes, outputs: list[str], is_for_gpu: bool, file: Path) -> None:
    # A name stands for one value in a graph.
    names = [f"{name}.output" if name in axes else name for name in outputs]
    examples = tuple(_grown(call.examples[name], axes[name]) for name in axes)
    if isinstance(call.inner, torch.jit.ScriptModule):
        torch_export.export_script(call.inner, examples, axes, names, file)
        return
    shapes = (tuple(dict.fromkeys(one, torch.export.Dim.AUTO) for one in axes.values()),)
    program = torch_export.export_module(
        call, examples, list(axes), shapes, lambda _: names, is_for_gpu
    )
    torch_export.refuse_draft(program)
    program.save(file, external_data=True)
    model = onnx.load(file, load_external_data=False)
    torch_export.tidy(model)
    # The exporter leaves an axis that the module has fixed open, with its size for a name.
    for value in (*model.graph.input, *model.graph.output, *model.graph.value_info):
        for axis in value.type.tensor_type.shape.dim:
            if axis.dim_param.isdigit():
                axis.dim_value = int(axis.dim_param)
    onnx.save(model, file)
    # An open axis of ONNX takes any size, also one for which the module would take another branch.
    for size, limits in program.exported_program.range_constraints.items():
        if str(size).startswith("s") and (
            limits.upper < MOST_EXPECTED
            or (limits.lower > 2 and not _agrees_at(int(limits.lower) - 1, call, axes, file))
        ):
            raise ValueError("the module does not treat all sizes alike")


def _agrees_at(size: int, call: _Call, axes: Axes, file: Path) -> bool:
    """A convolution also sets a least size, below which the module agrees or fails by itself."""
    for axis in {axis for own in axes.values() for axis in own}:
        examples = {
            name: one.index_select(axis, torch.arange(size, device=one.device) % one.shape[axis])
            if axis in axes[name]
            else one
            for name, one in call.examples.items()
        }
        try:
            expected = call.named_outputs([one.clone() for one in examples.values()])
        except RuntimeError:
            continue
        if not _agrees(file, examples, expected):
            return False
    return True


def _agrees(file: Path, examples: Tensors, expected: Tensors) -> bool:
    """Tells whether the graph gives what the module gave, as far as the CPU can run it."""
    try:
        model = Model(file, device="cpu", quiet=True)
    except Error:
        return True
    with model:
        try:
            found = model.forward(**{one.name: examples[one.name].cpu() for one in model.inputs})
        except Error:
            return False
    outputs = found if isinstance(found, tuple) else (found,)
    for ours, theirs in zip(outputs, expected.values(), strict=False):
        # TF32 and the types of 16 bits round this coarsely.
        share = 0.05 if theirs.element_size() == 2 else 0.01
        first, second = (one.cpu().double().nan_to_num(0, 0, 0) for one in (ours, theirs))
        if first.shape != second.shape or (first - second).norm() > share * second.norm() + 1e-6:
            return False
    return len(outputs) == len(expected)


def export(module: Any, examples: Any, open_axes: Axes, device: object, file: Path) -> Tensors:
    """Writes the module to the file, and returns the example of each of the graph's inputs."""
    # torch.compile and DataParallel only wrap a module.
    module = getattr(module, "_orig_mod", module)
    module = module.module if isinstance(module, torch.nn.DataParallel) else module
    call = _Call(module, examples)
    if not call.examples:
        raise InputError("a module needs example_inputs: a tensor, a tuple of them, or a dict")
    if unknown := open_axes.keys() - call.examples.keys():
        raise InputError(f"there is no input {min(unknown)!r}, only {', '.join(call.examples)}")
    asked = {
        name: [axis % one.dim() for axis in open_axes.get(name, ())]
        for name, one in call.examples.items()
    }
    with_batch = {
        name: sorted({0, *axes}) if call.examples[name].dim() else []
        for name, axes in asked.items()
    }
    is_for_gpu = torch.cuda.is_available() if device is None else str(device) != "cpu"
    with _evaluating(call):
        try:
            expected = call.named_outputs([one.clone() for one in call.examples.values()])
        except Exception as error:
            raise InputError(f"the module fails on its example inputs: {error}") from error
        if not expected:
            raise InputError("the module returns no tensor, nor a tuple or a dict of them")
        # The first axes may be no batch, or the module may treat a batch of one differently.
        for axes in (with_batch, asked):
            try:
                _write(call, axes, list(expected), is_for_gpu, file)
            except Exception as error:
                if axes is with_batch:
                    continue
                cause = str(error.__cause__ or error).strip().partition("\n")[0]
                raise InputError(f"PyTorch cannot export the module: {cause}") from error
            if _agrees(file, call.examples, expected):
                break
        else:
            warnings.warn(
                "The exported graph differs from the module on its example inputs. That is "
                "harmless only if the module draws random numbers, or sorts values that tie.",
                stacklevel=4,
            )
    taken = {one.name for one in onnx.load(file, load_external_data=False).graph.input}
    return {name: example for name, example in call.examples.items() if name in taken}
