"""Makes pictures with diffusers' own SDXL or FLUX pipeline, and times its parts through hooks.

The inputs are a prompt's UTF-8 bytes, a seed, and whether to time the stages. The outputs are the
picture, whether it was finite, the token limit that cut the prompt or 0, and each stage's
nanoseconds under its name.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import diffusers
import numpy as np
import torch
from diffusers.utils.torch_utils import randn_tensor

from adapters import diffusers_optimize, diffusers_random
from adapters.protocol import Array, BadInputError, CannotError
from adapters.torch_device import OnDevice

TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
AUTOENCODERS = ("AutoencoderKL", "AutoencoderTiny")


def type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def full_precision_noise(*shape: Any, dtype: torch.dtype, **where: Any) -> torch.Tensor:
    """From one seed, PyTorch draws unrelated noise in each type, and so another picture."""
    return randn_tensor(*shape, dtype=torch.float32, **where).to(dtype)


def draw_noise_in_fp32(pipeline: Any) -> None:
    for drawer in (pipeline, pipeline.scheduler):
        vars(sys.modules[type(drawer).__module__])["randn_tensor"] = full_precision_noise


def load_vae(folder: str, dtype: torch.dtype) -> Any:
    kind = json.loads(Path(folder, "config.json").read_bytes()).get("_class_name")
    if kind not in AUTOENCODERS:
        raise BadInputError(f"vae_path holds a {kind}, not an {' or '.join(AUTOENCODERS)}")
    return getattr(diffusers, kind).from_pretrained(folder, dtype=dtype, use_safetensors=True)


def load_pipeline(folder: str, parameters: dict[str, Any], device: torch.device) -> Any:
    dtype = TYPES[parameters["precision"]]
    if parameters["random_weights"]:
        return diffusers_random.build(
            parameters["architecture"], parameters["stand_in"], device, dtype
        )
    try:
        parts = {"vae": load_vae(parameters["vae"], dtype)} if parameters.get("vae") else {}
        pipeline = diffusers.DiffusionPipeline.from_pretrained(
            folder,
            dtype=dtype,
            variant=parameters["variant"],
            use_safetensors=True,
            local_files_only=True,
            **parts,
        )
    except (OSError, ValueError) as error:
        raise BadInputError(f"diffusers cannot load the model: {error}") from error
    return pipeline.to(device)


def call_arguments(pipeline: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    """Refuses what diffusers would round or pass over."""
    is_flux = isinstance(pipeline, diffusers.FluxPipeline)
    sides = parameters["image_size"] or [pipeline.default_sample_size * pipeline.vae_scale_factor]
    multiple = pipeline.vae_scale_factor * (2 if is_flux else 1)
    if any(side % multiple for side in sides):
        raise BadInputError(f"this model's image_size must be in multiples of {multiple}")
    guidance, negative = parameters["guidance"], parameters["negative_prompt"]
    arguments = {
        "height": sides[0],
        "width": sides[-1],
        "num_inference_steps": parameters["steps"],
        "guidance_scale": guidance,
    }
    if is_flux:
        if guidance and not pipeline.transformer.config.guidance_embeds:
            raise BadInputError("this model takes no guidance; set it to 0")
        if negative is not None:
            raise BadInputError("FLUX takes no negative_prompt")
        return arguments | {"max_sequence_length": parameters["text_tokens"] or 512}
    if parameters["text_tokens"]:
        raise BadInputError("text_tokens is for FLUX; SDXL's encoders always take 77")
    if negative is not None and guidance <= 1:
        raise BadInputError("a negative_prompt needs a guidance above 1")
    return arguments | {"negative_prompt": negative}


class PipelineSession(OnDevice):
    def __init__(self, model: str, parameters: dict[str, Any], device: str) -> None:
        super().__init__(parameters, device)
        torch.set_grad_enabled(False)
        if self.on_gpu:
            torch.cuda.set_device(self.device.index or 0)

        self.pipeline = pipeline = load_pipeline(model, parameters, self.device)
        pipeline.set_progress_bar_config(disable=True)
        # SDXL adds one if a certain package happens to be installed.
        pipeline.watermark = None
        draw_noise_in_fp32(pipeline)
        self.denoiser_name = "unet" if "unet" in pipeline.components else "transformer"
        if getattr(pipeline, self.denoiser_name).dtype != TYPES[parameters["precision"]]:
            raise CannotError(
                f"diffusers {diffusers.__version__} did not load it in that precision"
            )
        self.arguments = call_arguments(pipeline, parameters)
        self.has_vocabulary = not parameters["random_weights"]
        self.stages_ns: dict[str, int] = {}
        self.parameter_counts = {
            name: sum(weight.numel() for weight in part.parameters())
            for name, part in pipeline.components.items()
            if isinstance(part, torch.nn.Module)
        }

        self.parts = diffusers_optimize.parts_of(pipeline)
        compiles = self.on_gpu if parameters["compile"] is None else parameters["compile"]
        captures = self.on_gpu and parameters["cuda_graph"]
        if compiles and parameters["cache"]:
            diffusers_optimize.keep_in_cache(parameters["cache"])
        if compiles or captures:
            diffusers_optimize.optimize(pipeline, self.parts, self.arguments, compiles, captures)
        self.wait()

    def wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize(self.device)

    def failures(self, form: str) -> str | None:
        names: dict[str, list[str]] = {}
        for name, part in self.parts.items():
            if form in part.failures:
                names.setdefault(part.failures[form], []).append(name)
        return "; ".join(f"{', '.join(names[reason])}: {reason}" for reason in names) or None

    def describe(self) -> dict[str, Any]:
        pipeline = self.pipeline
        upcasts = diffusers_optimize.upcasts_vae(pipeline)
        settings = {
            "pipeline": type(pipeline).__name__,
            "scheduler": type(pipeline.scheduler).__name__,
            "torch": torch.__version__,
            "vae_precision": type_name(torch.float32 if upcasts else self.parts["vae"].dtype),
            "parameter_counts": self.parameter_counts,
            "parts": {name: part.describe() for name, part in self.parts.items()},
        }
        if reasons := self.failures("compile"):
            settings["compile_failure"] = reasons
        runtime = {
            "version": diffusers.__version__,
            "device": str(self.device),
            "precision": type_name(self.parts[self.denoiser_name].dtype),
            "threads": torch.get_num_threads(),
            "tf32": self.tf32,
            "cuda_graph": all(part.cuda_graph for part in self.parts.values()),
            "cuda_graph_failure": self.failures("cuda_graph"),
            "settings": settings | self.arguments,
        }
        return {"runtime": runtime}

    def set_inputs(self, inputs: list[Array]) -> None:
        self.prompt = inputs[0].tobytes().decode(errors="replace")
        self.seed, self.by_stage = inputs[1].item(), bool(inputs[2].item())

    def generate(self, **callbacks: Any) -> None:
        # Noise from the CPU is the same for every device.
        generator = torch.Generator().manual_seed(self.seed)
        self.colours = self.pipeline(
            self.prompt, generator=generator, output_type="pt", **self.arguments, **callbacks
        ).images[0]
        levels = (self.colours.float().nan_to_num() * 255).round().to(torch.uint8)
        self.picture = levels.permute(1, 2, 0).contiguous().cpu().numpy()

    @contextmanager
    def stopwatch(self) -> Iterator[Callable[[str], None]]:
        """Gives `lap`, which waits for the device and adds the time since its last call."""
        self.stages_ns = {}
        since = 0

        def lap(stage: str) -> None:
            nonlocal since
            self.wait()
            now = time.perf_counter_ns()
            self.stages_ns[stage] = self.stages_ns.get(stage, 0) + now - since
            since = now

        def before_denoising(*_: Any) -> None:
            if "step_1" not in self.stages_ns:
                lap("preprocess")

        with ExitStack() as hooks:
            for name in ("text_encoder", "text_encoder_2"):
                if (encoder := getattr(self.pipeline, name)) is None:
                    continue
                hooks.enter_context(encoder.register_forward_pre_hook(lambda *_: lap("preprocess")))
                hooks.enter_context(encoder.register_forward_hook(lambda *_, own=name: lap(own)))
            denoiser = self.parts[self.denoiser_name].module
            hooks.enter_context(denoiser.register_forward_pre_hook(before_denoising))
            decoder = self.pipeline.vae.decoder
            hooks.enter_context(decoder.register_forward_hook(lambda *_: lap("vae")))
            since = time.perf_counter_ns()
            yield lap
            lap("postprocess")

    def run(self) -> None:
        if not self.by_stage:
            self.generate()
            return
        with self.stopwatch() as lap:

            def after_step(_: Any, index: int, __: Any, tensors: dict[str, Any]) -> dict[str, Any]:
                lap(f"step_{index + 1}")
                return tensors

            self.generate(callback_on_step_end=after_step)

    def cutting_limit(self) -> int:
        tokenizer = self.pipeline.tokenizer_2
        limit: int = self.arguments.get("max_sequence_length", tokenizer.model_max_length)
        return limit if self.has_vocabulary and len(tokenizer(self.prompt).input_ids) > limit else 0

    def outputs(self) -> list[tuple[str, Array]]:
        facts = {"finite": self.colours.isfinite().all().item(), "cut_to": self.cutting_limit()}
        numbers = (facts | self.stages_ns).items()
        return [
            ("picture", self.picture),
            *((name, np.array([n], np.int64)) for name, n in numbers),
        ]


def open_session(model: str, parameters: dict[str, Any], device: str) -> PipelineSession:
    return PipelineSession(model, parameters, device)
