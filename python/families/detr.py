"""DETR (Carion et al., 2020), as transformers has it, for pictures of any size."""

from pathlib import Path
from typing import Any

import torch
import transformers
from adapters import torch_model
from adapters.protocol import BadInputError

from families import Build, untrained_detector

DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}
COCO_CATEGORIES = 91
# What a picture of 640x480 becomes.
USUAL_SIZE = (800, 1066)


class Unpadded(torch.nn.Module):  # type: ignore[misc]
    """Gives logits and boxes. No picture is padded, so no attention needs a mask."""

    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        model = self.detector.model
        stages = model.backbone.model(pixels)
        features = model.input_projection(getattr(stages, "feature_maps", stages)[-1])
        places = model.position_embedding(features.shape, features.device, features.dtype)
        tokens, places = (part.flatten(2).transpose(1, 2) for part in (features, places))
        memory = model.encoder(inputs_embeds=tokens, spatial_position_embeddings=places)
        queries = model.query_position_embeddings.weight.expand(pixels.shape[0], -1, -1)
        answers = model.decoder(
            inputs_embeds=torch.zeros_like(queries),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=queries,
            encoder_hidden_states=memory.last_hidden_state,
        ).last_hidden_state
        boxes = self.detector.bbox_predictor(answers).sigmoid()
        return self.detector.class_labels_classifier(answers), boxes


def load_network(folder: Path) -> Unpadded:
    if not folder.is_dir():
        raise BadInputError(f"DETR's weights are a transformers folder, and {folder} is a file")
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if config.model_type != "detr":
        raise BadInputError(f"{folder} holds a model of the type {config.model_type}, not DETR")
    return Unpadded(
        torch_model.pretrained(transformers.DetrForObjectDetection, folder, config=config)
    )


def random_network(depths: list[int], stand_in: bool) -> Unpadded:
    backbone: dict[str, Any] = {"depths": depths}
    sizes: dict[str, int] = {}
    if stand_in:
        backbone = {"depths": [1] * 4, "embedding_size": 8, "hidden_sizes": [16, 32, 32, 64]}
        for part in ("encoder", "decoder"):
            sizes |= {f"{part}_ffn_dim": 64, f"{part}_attention_heads": 2}
        sizes |= {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(out_features=["stage4"], **backbone),
        num_labels=COCO_CATEGORIES,
        **sizes,
    )
    detector = transformers.DetrForObjectDetection(config).requires_grad_()
    torch.nn.init.normal_(detector.model.query_position_embeddings.weight)
    network = Unpadded(detector)
    untrained_detector.randomize(network, (untrained_detector.make_pictures() - 0.45) / 0.225)
    # Three categories, people among them, compete with the last one, which is no object.
    means = torch.full((COCO_CATEGORIES + 1,), -20.0)
    means[1:4], means[-1] = -3.5, 0
    untrained_detector.rescale(detector.class_labels_classifier, 2.0, means)
    untrained_detector.rescale(
        detector.bbox_predictor.layers[-1],
        torch.tensor([1, 1, 0.4, 0.4]),
        torch.tensor([0, 0, -1, -1]),
    )
    return network


def build(request: Build) -> torch_model.Model:
    if not request.weights and request.variant not in DEPTHS:
        raise BadInputError(f"detr has resnet50 and resnet101, and no '{request.variant}'")
    if request.weights:
        network = load_network(request.weights)
    else:
        network = random_network(DEPTHS[request.variant], request.stand_in)
    shapes = {
        "shape": [-1, 3, *(request.input_size or (-1, -1))],
        "example_shape": [1, 3, *(request.input_size or USUAL_SIZE)],
    }
    inputs = [{"name": "pixel_values", "type": "float32", **shapes}]
    return torch_model.Model(torch_model.Flat(network), inputs)
