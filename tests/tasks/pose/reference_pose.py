"""Runs MMPose's own configs, dataset, pipeline, model and ranking on seeded weights.

The argument is a JSON file of jobs by name, and the answers are printed by name. Each job has a
`config` of MMPose's, `options` to merge into it, and a `checkpoint`, which the first job to name it
writes. With `annotations`, `pictures` and maybe `boxes`, the answer is the COCO results. With a
`variant`, it is how far our network's outputs are from MMPose's, as a share of their range.
"""

import contextlib
import importlib
import json
import sys
import types
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[3]


def supply_imports():
    """MMPose imports compiled packages, and MMDetection, for things that are not used here."""
    sys.path[:0] = [str(ROOT / ".env/mmpose"), str(ROOT / "python")]
    for name in ("", ".coco", ".cocoeval", ".mask"):
        sys.modules[f"xtcocotools{name}"] = importlib.import_module(f"pycocotools{name}")
    unused = {
        "mmcv.ops": {"MultiScaleDeformableAttention": None},
        "mmdet.utils": {"ConfigType": dict, "reduce_mean": None},
        "mmpose.apis.inferencers": {"MMPoseInferencer": None, "Pose2DInferencer": None},
    }
    for name, members in unused.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(members)
    import cv2

    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)


def make_model(name, options):
    import mmengine
    import mmpose
    from mmpose.apis import init_model

    home = Path(mmpose.__file__).parent / ".mim"
    config = mmengine.Config.fromfile(home / "configs/body_2d_keypoint" / name)
    # MMPose has its own copy of MMDetection's backbone.
    config.model.backbone.pop("_scope_", None)
    config.merge_from_dict(options)
    config.model.backbone.init_cfg = None
    torch.manual_seed(0)
    return init_model(config, device="cpu")


class Feed:
    """A dataset, with loading apart from preprocessing."""

    def __init__(self, model, annotations, pictures, boxes=None, count=None):
        from mmengine.dataset import Compose
        from mmpose.datasets import CocoDataset

        settings = model.cfg.val_dataloader.dataset
        self.dataset = CocoDataset(
            ann_file=str(annotations),
            data_prefix={"img": str(pictures)},
            data_mode=settings.get("data_mode", "topdown"),
            bbox_file=boxes,
            test_mode=True,
            indices=count,
        )
        load, self.steps = Compose(settings.pipeline[:1]), Compose(settings.pipeline[1:])
        flips = {"flip_indices": model.dataset_meta["flip_indices"]}
        self.loaded = [
            load(self.dataset.get_data_info(i) | flips) for i in range(len(self.dataset))
        ]

    def batch(self, samples):
        from mmengine.dataset import pseudo_collate

        return pseudo_collate([self.steps(dict(sample)) for sample in samples])


def seed_weights(model, pictures):
    """So that every weight counts, and the outputs look like a trained model's."""
    for name, weight in model.named_parameters():
        if weight.ndim == 1:
            weight += torch.randn_like(weight) * 0.1
        if "deconv" in name and weight.ndim == 4:
            # Smooth heatmaps, for a Newton step on noise goes anywhere.
            bilinear = torch.tensor([1.0, 3, 3, 1])
            weight.copy_(weight[..., :1, :1] * torch.outer(bilinear, bilinear))
        if "out_cls" in name:
            weight.copy_(weight * 2 if weight.ndim > 1 else torch.full_like(weight, -3.5))
        if "out_bbox" in name and weight.ndim == 1:
            weight[2:] += 1.5
        elif "out_bbox" in name:
            # Boxes of a person's size. In one of thousands of pixels, rounding moves keypoints.
            weight *= 0.25
    for layer in model.modules():
        if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
            layer.momentum = 1.0
    model.train()(pictures, None, mode="tensor")
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm1d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.5, 1.5)
    model.eval()


def save_checkpoint(model, path):
    """With what MMEngine saves beside the weights, in the older format that MMPose publishes."""
    from mmengine.logging import HistoryBuffer

    saved = {
        "meta": {"dataset_meta": model.dataset_meta},
        "message_hub": {"log_scalars": {"train/loss": HistoryBuffer([0.5], [1])}},
        "state_dict": model.state_dict(),
    }
    torch.save(saved, path, _use_new_zipfile_serialization=False)


def make_metric(model, job, dataset):
    from mmpose.evaluation import CocoMetric

    usual = model.cfg.val_evaluator if "rtmo" in job["config"] else {}
    options = {name: usual[name] for name in ("score_mode", "nms_mode") if name in usual}
    if model.dataset_meta["num_keypoints"] > 17:
        options["pred_converter"] = {"num_keypoints": 17, "mapping": [(i, i) for i in range(17)]}
    prefix = job["checkpoint"]
    metric = CocoMetric(job["annotations"], format_only=True, outfile_prefix=prefix, **options)
    metric.dataset_meta = dataset.metainfo
    return metric


def coco_results(model, job):
    feed = Feed(model, job["annotations"], job["pictures"], job.get("boxes"))
    if Path(job["checkpoint"]).exists():
        model.load_state_dict(torch.load(job["checkpoint"], weights_only=False)["state_dict"])
    else:
        seed_weights(model, model.data_preprocessor(feed.batch(feed.loaded[:3]))["inputs"])
        save_checkpoint(model, job["checkpoint"])
    metric = make_metric(model, job, feed.dataset)
    for sample in feed.loaded:
        batch = feed.batch([sample])
        metric.process(batch, [found.to_dict() for found in model.test_step(batch)])
    metric.compute_metrics(metric.results)
    return json.loads(Path(job["checkpoint"] + ".keypoints.json").read_text())


def network_gap(theirs, job):
    from families import Build, mmpose

    variant, checkpoint = job["variant"], Path(job["checkpoint"])
    size = theirs.cfg.codec.input_size[::-1] if variant.startswith("rtmpose") else (128, 128)
    pictures = torch.randn(1, 3, *size)
    seed_weights(theirs, pictures)
    save_checkpoint(theirs, checkpoint)
    ours = mmpose.build(Build(variant, "main", checkpoint, False, size)).module.inner
    checkpoint.unlink()
    wanted = theirs(pictures, None, mode="tensor")
    if variant.startswith("rtmo"):
        # The vectors that poses are decoded from. Decoding is the same at every size.
        wanted = theirs.head._flatten_predictions(wanted[-1])
        found = ours.head["head_module"](ours.neck(ours.backbone(pictures)))[-1]
    else:
        wanted, found = wanted[-1], ours(pictures)[-1]
    return float((found - wanted).abs().max() / wanted.abs().max())


def main():
    supply_imports()
    answers = {}
    with contextlib.redirect_stdout(sys.stderr):
        for name, job in json.loads(Path(sys.argv[1]).read_text()).items():
            model = make_model(job["config"], job.get("options", {}))
            answers[name] = (network_gap if "variant" in job else coco_results)(model, job)
    print(json.dumps(answers))


if __name__ == "__main__":
    main()
