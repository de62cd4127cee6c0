YOLACT:
  summary: Kenning's YOLACT, with ResNet-50 and its raw outputs.
  task: yolact
  licence: MIT
  defaults: &yolact
    model_path: kenning:///models/instance_segmentation/yolact.onnx
    architecture: yolact:resnet50
    input_size: [550, 550]
    resize_mode: stretch
    interpolation: opencv_float
    normalization: none
    mean: [123.68, 116.78, 103.94]
    std: [58.40, 57.12, 57.38]

YOLACTWithPostprocessing:
  summary: Kenning's YOLACT with NMS inside the graph.
  task: yolact
  licence: MIT
  defaults:
    <<: *yolact
    model_path: kenning:///models/instance_segmentation/yolact_with_postprocessing.onnx
    architecture: yolact:resnet50-nms

YOLACTResNet50:
  summary: YOLACT with ResNet-50, from its maker's checkpoint and with the maker's Fast NMS.
  task: yolact
  licence: MIT
  defaults: &maker
    <<: *yolact
    model_path: hf://dbolya/yolact-resnet50/yolact_resnet50_54_800000.pth
    fast_nms: true
    top_k: 100

YOLACTResNet101:
  summary: YOLACT with ResNet-101, which its maker calls yolact_base.
  task: yolact
  licence: MIT
  defaults:
    <<: *maker
    model_path: hf://dbolya/yolact-base/yolact_base_54_800000.pth
    architecture: yolact:resnet101

ONNXYOLOV4:
  summary: Kenning's YOLOv4, which ends in Darknet's grids.
  task: darknet
  defaults:
    model_path: kenning:///models/object_detection/yolov4.onnx
    architecture: darknet:yolov4
    resize_mode: stretch
    interpolation: opencv_linear
    normalization: unit

DETRDetector:
  summary: Any DETR of transformers, fed as its files say.
  task: detr
  defaults:
    resize_mode: short_side
    short_side: 800
    long_side: 1333
    interpolation: torch_bilinear

DETR:
  summary: DETR with ResNet-50, which takes each picture in its own proportions.
  task: detr
  licence: Apache-2.0
  defaults:
    model_path: hf://facebook/detr-resnet-50
    architecture: detr:resnet50
    resize_mode: short_side
    short_side: 800
    long_side: 1333
    interpolation: torch_bilinear
