"""reference_sam.py FOLDER...: the masks of transformers' SAM, or of Ultralytics' FastSAM.

Each folder has job.json, and a folder of pictures for each mode. It gets MODE.npy, and the same
weights for Headroom to run: SAM's graphs as Headroom exports them, or FastSAM's checkpoint.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[3] / "python"))
from adapters import torch_model, torch_to_onnx, ultralytics_to_onnx
from adapters.protocol import Input, Request, Target
from families import Build

FAST_SAM_OPTIONS = {"conf": 0.4, "iou": 0.9, "retina_masks": True, "rect": False, "verbose": False}


def family_of(architecture):
    family, _, variant = architecture.partition(":")
    return importlib.import_module(f"families.{family}"), variant


def image_processor(family, side=1024):
    square = {"height": side, "width": side}
    if family == "sam":
        return transformers.SamImageProcessor(size={"longest_edge": side}, pad_size=square)
    return transformers.Sam2ImageProcessor(size=square)


def processor_for(family, side=1024):
    maker = transformers.SamProcessor if family == "sam" else transformers.Sam2Processor
    return maker(image_processor(family, side))


def as_inputs(prompt):
    inputs = {"input_boxes": [[prompt["box"]]]} if "box" in prompt else {}
    if "points" in prompt:
        inputs |= {"input_points": [[prompt["points"]]], "input_labels": [[prompt["labels"]]]}
    return inputs


def to_picture(processor, logits, inputs):
    sizes = [inputs[key] for key in ("original_sizes", "reshaped_input_sizes") if key in inputs]
    return processor.post_process_masks(logits, *sizes)[0]


def by_prompts(model, processor, picture, prompts):
    embedding = None
    for prompt in prompts:
        inputs = processor(picture, **as_inputs(prompt), return_tensors="pt").to(model.device)
        if embedding is None:
            embedding = model.get_image_embeddings(inputs["pixel_values"])
        outputs = model(
            image_embeddings=embedding,
            multimask_output="box" not in prompt and len(prompt["points"]) == 1,
            **{name: inputs[name] for name in as_inputs(prompt)},
        )
        yield to_picture(processor, outputs.pred_masks, inputs)[
            0, outputs.iou_scores.argmax()
        ].cpu()


def of_scene(model, processor, picture, options):
    pipeline = transformers.MaskGenerationPipeline(
        model=model, image_processor=processor.image_processor, device="cpu"
    )
    return pipeline(
        picture,
        points_per_crop=options["points_per_side"],
        pred_iou_thresh=options["min_predicted_iou"],
        stability_score_thresh=options["min_stability"],
        crops_nms_thresh=options["max_box_iou"],
    )["masks"]


def tracked(weights, frames, prompts):
    """Frame by frame, as from a camera."""
    model = transformers.Sam2VideoModel.from_pretrained(weights)
    processor = transformers.Sam2VideoProcessor(
        image_processor("sam2", model.image_size), transformers.Sam2VideoVideoProcessor()
    )
    session = processor.init_video_session()
    for number, prompt in enumerate(prompts):
        processor.add_inputs_to_inference_session(
            session, 0, number, original_size=frames[0].size[::-1], **as_inputs(prompt)
        )
    # Each of those calls forgets the one before.
    session.obj_with_new_inputs = list(range(len(prompts)))
    for frame in frames:
        inputs = processor(frame, return_tensors="pt")
        logits = model(session, frame=inputs["pixel_values"][0]).pred_masks
        yield from to_picture(processor, [logits], inputs)[:, 0]


def export(weights, architecture, graph, folder):
    """What a run on these weights does, without starting PyTorch twice for each graph."""
    build = dict.fromkeys(("random_weights", "stand_in", "input_size"))
    build |= {"architecture": architecture, "graph": graph}
    parameters = {"build": build, "trust_pickle": False, "weights_path": None}
    inputs = [
        Input(
            e["name"],
            e["type"],
            e["example_shape"],
            np.flatnonzero(np.less(e["shape"], 0)).tolist(),
        )
        for e in torch_model.load(weights, parameters).inputs
    ]
    output, target = str(folder / f"{graph}.onnx"), Target("cpu", "x86_64", native=True)
    torch_to_onnx.convert(Request(weights, "PyTorch", output, folder, parameters, inputs, target))


def pictures_in(folder):
    return [Image.open(file).convert("RGB") for file in sorted(folder.iterdir())]


def sam_masks(folder, job):
    architecture, weights = job["architecture"], str(folder / "weights")
    family = architecture.partition(":")[0]
    if job["repository"]:
        from huggingface_hub import snapshot_download

        patterns = ["config.json", "*.safetensors"]
        weights = snapshot_download(job["repository"], allow_patterns=patterns)
    else:
        module, variant = family_of(architecture)
        module.load(Build(variant, "main", None, True, None)).save_pretrained(weights)
    maker = transformers.SamModel if family == "sam" else transformers.Sam2Model
    model = maker.from_pretrained(weights)
    processor = processor_for(family, model.config.prompt_encoder_config.image_size)
    for mode, options in job["modes"].items():
        pictures = pictures_in(folder / mode)
        if mode == "video":
            yield mode, tracked(weights, pictures, options["prompts"])
        elif mode == "scene":
            yield mode, of_scene(model, processor, pictures[0], options)
        else:
            yield mode, by_prompts(model, processor, pictures[0], options["prompts"])
    for graph in job["graphs"]:
        export(weights, architecture, graph, folder)


def random_fast_sam(file):
    tasks = ultralytics_to_onnx.import_tasks(file.parent, trusted=True)
    from ultralytics import FastSAM

    network = ultralytics_to_onnx.random_network(tasks, "FastSAM-s", False)
    torch.save({"model": network.half(), "train_args": {"imgsz": 1024}}, file)
    return FastSAM(file)


def fast_sam_masks(folder, job):
    model = random_fast_sam(folder / "FastSAM.pt")
    [result] = model.predict(pictures_in(folder / "scene")[0], **FAST_SAM_OPTIONS)
    yield "scene", result.masks.data.bool()
    selected = [
        model.predictor.prompt(result, one.get("box"), one.get("points"), one.get("labels"))[0]
        for one in job["modes"]["prompts"]["prompts"]
    ]
    yield "prompts", [one.masks.data.bool().any(0) for one in selected]


def parameter_count(architecture):
    """At real size, and after a pass through the encoder that computes only shapes."""
    module, variant = family_of(architecture)
    request = Build(variant, "main", None, False, None)
    maker = transformers.Sam2VideoModel if "sam2" in architecture else transformers.SamModel
    with torch.device("meta"):
        model = maker(module.configure(request)).eval()
        outputs = module.encoder_graph(model).module(torch.empty(1, 3, 1024, 1024))
    assert torch_model.flatten(outputs)[-1].shape == (1, 256, 64, 64)
    return model.num_parameters()


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    # torchvision resizes in floats, except on a CPU that has AVX2 and no AVX-512.
    torch.backends.cpu.get_cpu_capability = lambda: "DEFAULT"
    for folder in map(Path, sys.argv[1:]):
        job = json.loads((folder / "job.json").read_text())
        find = fast_sam_masks if job["architecture"] == "FastSAM" else sam_masks
        for mode, masks in find(folder, job):
            np.save(folder / f"{mode}.npy", np.stack(list(masks)))
        counts = {name: parameter_count(name) for name in job["counted"]}
        (folder / "counts.json").write_text(json.dumps(counts))
