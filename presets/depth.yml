DepthEstimator:
  summary: Any model that gives a map of relative inverse depth.
  task: depth
  defaults:
    resize_mode: stretch
    interpolation: bicubic

DINOv2DepthSmall:
  summary: DINOv2 small with Meta's DPT head for indoor depth, in metres.
  task: depth
  licence: Apache-2.0
  defaults: &dinov2
    model_path: hf://facebook/dpt-dinov2-small-nyu
    architecture: depth:dinov2-small
    resize_mode: native
    size_multiple: 14
    interpolation: bicubic
    depth_kind: metric
    max_depth: 10

DINOv2DepthBase:
  summary: DINOv2 base with Meta's DPT head for indoor depth, in metres.
  task: depth
  licence: Apache-2.0
  defaults:
    <<: *dinov2
    model_path: hf://facebook/dpt-dinov2-base-nyu
    architecture: depth:dinov2-base

DINOv2DepthLarge:
  summary: DINOv2 large with Meta's DPT head for indoor depth, in metres.
  task: depth
  licence: Apache-2.0
  defaults:
    <<: *dinov2
    model_path: hf://facebook/dpt-dinov2-large-nyu
    architecture: depth:dinov2-large

DINOv2DepthGiant:
  summary: DINOv2 giant with Meta's DPT head for indoor depth, in metres.
  task: depth
  licence: Apache-2.0
  defaults:
    <<: *dinov2
    model_path: hf://facebook/dpt-dinov2-giant-nyu
    architecture: depth:dinov2-giant

DepthAnythingV2Small:
  summary: Depth Anything V2 small, for relative depth anywhere.
  task: depth
  licence: Apache-2.0
  defaults: &anything
    model_path: hf://depth-anything/Depth-Anything-V2-Small-hf
    architecture: depth:anything-small
    resize_mode: nearer_side
    short_side: 518
    size_multiple: 14
    interpolation: bicubic

DepthAnythingV2Base:
  summary: Depth Anything V2 base.
  task: depth
  licence: CC-BY-NC-4.0
  licence_restriction: The weights may not be used commercially.
  defaults:
    <<: *anything
    model_path: hf://depth-anything/Depth-Anything-V2-Base-hf
    architecture: depth:anything-base

DepthAnythingV2Large:
  summary: Depth Anything V2 large.
  task: depth
  licence: CC-BY-NC-4.0
  licence_restriction: The weights may not be used commercially.
  defaults:
    <<: *anything
    model_path: hf://depth-anything/Depth-Anything-V2-Large-hf
    architecture: depth:anything-large

Dinov2ONNX:
  summary: Kenning's export of DINOv2 with a depth head.
  task: depth
  licence: Apache-2.0
  defaults:
    model_path: kenning:///models/depth_estimation/dinov2.onnx
    # Kenning does not say which size it exported, so random weights take the smallest.
    architecture: depth:dinov2-small
    resize_mode: stretch
    interpolation: opencv_linear
    # The wrapper passes on what Kenning's VideoDataset gives by default.
    normalization: unit
    channel_order: BGR
    depth_kind: relative

ImageFeatures:
  summary: Any backbone, for its features.
  task: features

DINOv2Features:
  summary: DINOv2 small alone, for its features.
  task: features
  licence: Apache-2.0
  defaults:
    model_path: hf://facebook/dinov2-small
    input_size: [224, 224]
    interpolation: bicubic
    crop_offset: down
