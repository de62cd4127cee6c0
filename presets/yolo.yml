# Each names the smallest size. Any other file or checkpoint of the same head takes its place.

YOLOv8:
  summary: Ultralytics' YOLOv8, for boxes.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: &agpl >-
    A product or service that uses Ultralytics' models must publish its source, or have a licence
    from Ultralytics.
  defaults: &yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolov8n.pt
    architecture: ultralytics:yolov8n
    resize_mode: letterbox
    pad_level: 114
    interpolation: opencv_linear
    normalization: unit

YOLOv8Seg:
  summary: Ultralytics' YOLOv8, for boxes and masks.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolov8n-seg.pt
    architecture: ultralytics:yolov8n-seg
    head: segment

YOLOv8Pose:
  summary: Ultralytics' YOLOv8, for people and their keypoints.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolov8n-pose.pt
    architecture: ultralytics:yolov8n-pose
    head: pose

YOLO11:
  summary: Ultralytics' YOLO11, for boxes.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo11n.pt
    architecture: ultralytics:yolo11n

YOLO11Seg:
  summary: Ultralytics' YOLO11, for boxes and masks.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo11n-seg.pt
    architecture: ultralytics:yolo11n-seg
    head: segment

YOLO11Pose:
  summary: Ultralytics' YOLO11, for people and their keypoints.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo11n-pose.pt
    architecture: ultralytics:yolo11n-pose
    head: pose

YOLO26:
  summary: Ultralytics' YOLO26, for boxes, with no NMS.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo26n.pt
    architecture: ultralytics:yolo26n

YOLO26Seg:
  summary: Ultralytics' YOLO26, for boxes and masks, with no NMS.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo26n-seg.pt
    architecture: ultralytics:yolo26n-seg
    head: segment

YOLO26Pose:
  summary: Ultralytics' YOLO26, for people and their keypoints, with no NMS.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: https://github.com/ultralytics/assets/releases/download/v8.4.0/yolo26n-pose.pt
    architecture: ultralytics:yolo26n-pose
    head: pose

# These have no weights of their own. A checkpoint or an export that is named alone gets one.

YOLO:
  summary: Any of Ultralytics' YOLO models for boxes, masks or keypoints.
  task: yolo
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: null
    architecture: ultralytics:yolo26n

YOLOClassifier:
  summary: Any of Ultralytics' YOLO classifiers.
  task: classification
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    architecture: ultralytics:yolo26n-cls
    crop_fraction: 1
    normalization: unit

YOLOSemantic:
  summary: Any of Ultralytics' YOLO models for semantic segmentation.
  task: semantic_segmentation
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    <<: *yolo
    model_path: null
    architecture: ultralytics:yolo26n-sem

YOLODepth:
  summary: Any of Ultralytics' YOLO models for depth in metres.
  task: depth
  licence: AGPL-3.0
  licence_restriction: *agpl
  defaults:
    architecture: ultralytics:yolo26n-depth
    resize_mode: stretch
    interpolation: opencv_linear
    normalization: unit
    depth_kind: metric
    output_interpolation: bilinear_aligned_corners
