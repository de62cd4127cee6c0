"""Builds a PyTorch module from a timm or transformers folder, a .py file, or torch.save's file."""

import importlib
import importlib.util
import inspect
import json
import pickle
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import torch
from families import Build

from adapters.files_read import noting_opened_files
from adapters.protocol import BadInputError, CannotError, Input

# Their modules' classes only hold weights, so a pickle may name them.
TRUSTED_PACKAGES = ("torch.nn.", "torchvision.", "timm.")
EXAMPLE_TOKENS = 128


@dataclass
class Model:
    module: torch.nn.Module
    # As a runtime describes them.
    inputs: list[dict[str, Any]]
    # Before an export for a GPU, this puts layers into forms that are faster there.
    suit_gpu: Callable[[], None] = lambda: None


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def weight_type(module: torch.nn.Module) -> torch.dtype:
    return next((p.dtype for p in module.parameters() if p.is_floating_point()), torch.float32)


def flatten(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    items = value.values() if isinstance(value, Mapping) else value
    is_container = isinstance(value, Mapping | list | tuple)
    return [tensor for item in items for tensor in flatten(item)] if is_container else []


class Flat(torch.nn.Module):  # type: ignore[misc]
    """Takes tensors by position and gives tensors, which every exporter understands."""

    def __init__(self, inner: torch.nn.Module, keywords: list[str] | None = None) -> None:
        super().__init__()
        self.inner, self.keywords = inner, keywords

    def forward(self, *inputs: torch.Tensor) -> Any:
        if self.keywords:
            outputs = flatten(self.inner(**dict(zip(self.keywords, inputs, strict=True))))
        else:
            outputs = flatten(self.inner(*inputs))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def output_names(count: int) -> list[str]:
    """As the LibTorch plug-in names them."""
    return ["output"] if count == 1 else [f"output.{index}" for index in range(count)]


def image_input(name: str, shape: list[int]) -> dict[str, Any]:
    return {"name": name, "type": "float32", "example_shape": [1, *shape]}


def token_input(name: str) -> dict[str, Any]:
    axes = {"shape": [-1, -1], "axis_names": ["batch", "sequence"]}
    return {"name": name, "type": "int64", "example_shape": [1, EXAMPLE_TOKENS], **axes}


def refuse_code_in_weights(folder: Path) -> None:
    """Neither library would run such code, but each says so in its own way."""
    if not any(folder.glob("*.safetensors")):
        for file in folder.glob("pytorch_model*.bin"):
            try:
                torch.load(file, map_location="meta", weights_only=True)
            except pickle.UnpicklingError as error:
                raise BadInputError(
                    f"{file} is a pickle that would run code; if you trust it, load it yourself "
                    "and save its weights as safetensors"
                ) from error


def from_timm(folder: Path, trained: bool) -> Model:
    import timm

    name = json.loads((folder / "config.json").read_bytes())["architecture"]
    if not timm.is_model(name):
        raise CannotError(
            f"timm {timm.__version__} has no architecture '{name}'; export it to ONNX, or name an "
            "interpreter that has it in HEADROOM_PYTHON_TORCH"
        )
    module = timm.create_model(f"local-dir:{folder}", pretrained=trained, exportable=True)
    shape = timm.data.resolve_model_data_config(module)["input_size"]
    return Model(Flat(module), [image_input("input", list(shape))])


def transformers_class(folder: Path, trusts_code: bool) -> tuple[Any, Any]:
    """Returns the model's configuration, and the class that its config.json names."""
    import transformers
    from transformers.dynamic_module_utils import get_class_from_dynamic_module

    stated = json.loads((folder / "config.json").read_bytes())
    name = (stated.get("architectures") or ["AutoModel"])[0]
    own_classes = [str(one) for one in (stated.get("auto_map") or {}).values()]
    own = next((one for one in own_classes if one.endswith(f".{name}")), None)
    maker = getattr(transformers, name, None)
    is_known = stated.get("model_type") in transformers.CONFIG_MAPPING and hasattr(
        maker, "from_pretrained"
    )
    if not is_known and own_classes and not trusts_code:
        raise BadInputError(
            f"{name} is defined by Python files that come with the model; if you have read and "
            "trust them, add --set model_wrapper.trust_remote_code=true"
        )
    if not is_known and not own:
        raise CannotError(
            f"transformers {transformers.__version__} has no {name} of the type "
            f"'{stated.get('model_type')}'; export it to ONNX, or name an interpreter that has it "
            "in HEADROOM_PYTHON_TORCH"
        )
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=trusts_code)
    return config, get_class_from_dynamic_module(own, folder) if own and trusts_code else maker


def pretrained(maker: Any, folder: Path, **options: Any) -> Any:
    """Loads a model of transformers in FP32. That would make up any weight that is missing."""
    module, report = maker.from_pretrained(
        folder, dtype=torch.float32, output_loading_info=True, **options
    )
    # Checkpoints often lack a pooler, and what only training needs.
    missing = [key for key in report["missing_keys"] if "pooler" not in key and "mask" not in key]
    if missing:
        raise BadInputError(f"{folder} lacks {type(module).__name__}'s weight {min(missing)}")
    return module


def from_transformers(folder: Path, trained: bool, trusts_code: bool) -> Model:
    config, maker = transformers_class(folder, trusts_code)
    config.use_cache = False
    # sentence-transformers takes the encoder alone, whatever head it was saved with.
    if (folder / "modules.json").exists() and "Pooling" in (folder / "modules.json").read_text():
        maker = importlib.import_module("transformers").MODEL_MAPPING.get(type(config), maker)
    module = pretrained(maker, folder, config=config) if trained else maker(config).float()
    if module.main_input_name == "pixel_values":
        side = getattr(config, "image_size", 224)
        sides = [side, side] if isinstance(side, int) else list(side)
        inputs = [image_input("pixel_values", [getattr(config, "num_channels", 3), *sides])]
    elif module.main_input_name == "input_ids" and not config.is_encoder_decoder:
        names = ["input_ids", "attention_mask"]
        if getattr(config, "type_vocab_size", 0) > 1:
            names.append("token_type_ids")
        inputs = [token_input(name) for name in names]
    else:
        raise CannotError(
            f"{type(module).__name__} takes more than images or tokens; wrap it in a .py file"
        )
    return Model(Flat(module, [entry["name"] for entry in inputs]), inputs)


def find_entry(source: Any, entry: str | None) -> Any:
    if entry or hasattr(source, "model"):
        if not hasattr(source, entry or "model"):
            raise BadInputError(f"{source.__file__} has no '{entry}'")
        return getattr(source, entry or "model")
    classes = [
        value
        for _, value in inspect.getmembers(source, inspect.isclass)
        if issubclass(value, torch.nn.Module) and value.__module__ == source.__name__
    ]
    if len(classes) != 1:
        raise BadInputError(
            f"{source.__file__} has no `model`, and {len(classes)} classes of module; "
            "name one with --set model_wrapper.entry=NAME"
        )
    return classes[0]


def from_source(path: Path, entry: str | None) -> tuple[torch.nn.Module, Any]:
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location("user_model", path)
    assert spec and spec.loader
    source = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(source)
        made = find_entry(source, entry)
        module = made if isinstance(made, torch.nn.Module) else made()
    except ImportError as error:
        raise CannotError(
            f"{path}: {error}; name an interpreter that has it in HEADROOM_PYTHON_TORCH"
        ) from error
    except (SyntaxError, TypeError, NameError) as error:
        raise BadInputError(f"{path} fails with {type(error).__name__}: {error}") from error
    if not isinstance(module, torch.nn.Module):
        raise BadInputError(f"{path} gives {type(module).__name__}, not a torch.nn.Module")
    return module, getattr(source, "example_inputs", None)


def trusted_classes(path: Path) -> list[Any]:
    classes = []
    for name in torch.serialization.get_unsafe_globals_in_checkpoint(path):
        package, _, attribute = name.rpartition(".")
        if name.startswith(TRUSTED_PACKAGES):
            found = getattr(importlib.import_module(package), attribute, None)
            if inspect.isclass(found) and issubclass(found, torch.nn.Module):
                classes.append(found)
    return classes


def unpickle(path: Path, trusted: bool) -> Any:
    if trusted:
        sys.path.insert(0, str(path.parent))
        return torch.load(path, map_location="cpu", weights_only=False)
    try:
        with torch.serialization.safe_globals(trusted_classes(path) if is_zipfile(path) else []):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise BadInputError(
            f"{path} is a pickle that would run code from outside PyTorch's own modules; if you "
            "trust it, add --set model_wrapper.trust_pickle=true"
        ) from error


def load_weights(module: torch.nn.Module, path: Path, trusted: bool) -> None:
    if path.suffix == ".safetensors":
        weights = importlib.import_module("safetensors.torch").load_file(path)
    else:
        weights = unpickle(path, trusted)
    try:
        module.load_state_dict(weights.get("state_dict", weights))
    except (AttributeError, RuntimeError) as error:
        raise BadInputError(f"{path} does not hold this module's weights: {error}") from error


def declare_inputs(module: torch.nn.Module, examples: Any) -> list[dict[str, Any]]:
    arguments = list(inspect.signature(module.forward).parameters.values())
    names = [a.name for a in arguments if a.kind == a.POSITIONAL_OR_KEYWORD]
    if examples is None:
        needed = sum(a.default is a.empty for a in arguments if a.name in names)
        dtype = type_name(weight_type(module))
        return [{"name": name, "type": dtype} for name in names[: max(needed, 1)] or ["input"]]
    return [
        {
            "name": names[index] if index < len(names) else f"input{index}",
            "type": type_name(example.dtype),
            "example_shape": list(example.shape),
        }
        for index, example in enumerate(flatten(examples))
    ]


def from_family(path: Path, build: dict[str, Any], trusted: bool) -> Model:
    family, _, variant = build["architecture"].partition(":")
    if not family.isidentifier() or not importlib.util.find_spec(f"families.{family}"):
        raise BadInputError(f"there is no architecture {build['architecture']}")
    size = build["input_size"]
    request = Build(
        variant=variant,
        graph=build["graph"],
        weights=None if build["random_weights"] else path,
        stand_in=bool(build["stand_in"]),
        input_size=(size[0], size[-1]) if size else None,
        trust_pickle=trusted,
    )
    model: Model = importlib.import_module(f"families.{family}").build(request)
    return model


def load(location: str, parameters: dict[str, Any]) -> Model:
    # Weights that no file sets must be the same in every process that builds the module.
    torch.manual_seed(0)
    path, trusted = Path(location), parameters["trust_pickle"]
    build = parameters.get("build", {})
    if build.get("architecture") and path.suffix != ".py":
        model = from_family(path, build, trusted)
    elif path.is_dir():
        refuse_code_in_weights(path)
        is_timm = "architecture" in json.loads((path / "config.json").read_bytes())
        trained, trusts_code = (
            not build.get("random_weights"),
            bool(parameters.get("trust_remote_code")),
        )
        model = (
            from_timm(path, trained) if is_timm else from_transformers(path, trained, trusts_code)
        )
    else:
        if path.suffix == ".py":
            with noting_opened_files():
                module, examples = from_source(path, parameters["entry"])
        else:
            module, examples = unpickle(path, trusted), None
        if not isinstance(module, torch.nn.Module):
            raise BadInputError(
                f"{path} holds weights, and not the module that they are for; name its .py file as "
                "the model, and this one in model_wrapper.weights_path"
            )
        model = Model(Flat(module), declare_inputs(module, examples))
    if parameters["weights_path"]:
        load_weights(model.module.inner, Path(parameters["weights_path"]), trusted)
    model.module.eval()
    return model


def make_examples(inputs: list[Input], grown: bool = False) -> tuple[torch.Tensor, ...]:
    """With `grown`, no open axis is 1, which torch.export would take for a fixed size."""
    return tuple(
        torch.ones(
            [
                max(size, 2) if grown and axis in entry.dynamic_axes else size
                for axis, size in enumerate(entry.shape)
            ],
            dtype=getattr(torch, entry.type),
        )
        for entry in inputs
    )


def open_axes(inputs: list[Input]) -> tuple[tuple[dict[int, Any], ...]]:
    """For torch.export, of a Flat module. Those that the module cannot vary end up fixed."""
    return (tuple(dict.fromkeys(entry.dynamic_axes, torch.export.Dim.AUTO) for entry in inputs),)
