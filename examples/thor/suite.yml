# The model families that Antmicro benchmarked on Jetson AGX Thor, and their relatives.
#   headroom run examples/thor/suite.yml
# On another machine add --platform host. With --random-weights nothing is downloaded, and
# --stand-in tries the whole suite on shrunken models. small.yml is a version for a laptop.
# An optimized row is TensorRT in FP16 on a GPU, and the report sets it against its `reference`.
# docs/guides/suites.md has the rest.
suite: Jetson AGX Thor study
set:
  platform.type: CUDAPlatform
  platform.name: jetson_thor_devkit
  benchmark.skip_original: true

groups:
  - name: Depth
    set:
      dataset:
        type: ImagesDataset
        parameters: {dataset_root: ../photos}
    rows:
      - {name: DINOv2 small, preset: DINOv2DepthSmall}
      - {name: DINOv2 base, preset: DINOv2DepthBase}
      - {name: DINOv2 base in PyTorch, preset: DINOv2DepthBase, set: &eager {runtime.type: PyTorchEagerRuntime}}
      - name: DINOv2 base optimized
        preset: DINOv2DepthBase
        set: &auto {optimizers: auto}
        reference: DINOv2 base in PyTorch
      - {name: DINOv2 large, preset: DINOv2DepthLarge}
      - {name: DINOv2 giant, preset: DINOv2DepthGiant}
      - {name: Depth Anything V2 small, preset: DepthAnythingV2Small}
      - {name: Depth Anything V2 small in PyTorch, preset: DepthAnythingV2Small, set: *eager}
      - name: Depth Anything V2 small optimized
        preset: DepthAnythingV2Small
        set: *auto
        reference: Depth Anything V2 small in PyTorch
      - {name: Kenning's DINOv2, preset: Dinov2ONNX, set: {model_wrapper.input_size: 224}}

  - name: Detection and segmentation
    set:
      dataset: &objects
        type: COCODataset
        parameters: {annotations: ../photos/instances.json}
    rows:
      - preset: YOLACT
      - {name: YOLACT optimized, preset: YOLACT, set: *auto, reference: YOLACT}
      - {name: YOLACT with NMS inside, preset: YOLACTWithPostprocessing}
      - {name: The maker's YOLACT in PyTorch, preset: YOLACTResNet50, set: *eager}
      - name: The maker's YOLACT optimized
        preset: YOLACTResNet50
        set: *auto
        reference: The maker's YOLACT in PyTorch
      - preset: YOLOv8
      - {name: YOLOv8 optimized, preset: YOLOv8, set: *auto, reference: YOLOv8}
      - preset: YOLOv8Seg
      - {name: YOLOv8Seg optimized, preset: YOLOv8Seg, set: *auto, reference: YOLOv8Seg}
      - preset: YOLO11
      - {name: YOLO11 optimized, preset: YOLO11, set: *auto, reference: YOLO11}
      - preset: YOLO11Seg
      - {name: YOLO11Seg optimized, preset: YOLO11Seg, set: *auto, reference: YOLO11Seg}
      - preset: YOLO26
      - {name: YOLO26 optimized, preset: YOLO26, set: *auto, reference: YOLO26}
      - preset: YOLO26Seg
      - {name: YOLO26Seg optimized, preset: YOLO26Seg, set: *auto, reference: YOLO26Seg}
      - {name: Kenning's YOLOv4, preset: ONNXYOLOV4}
      - {name: Kenning's YOLOv4 optimized, preset: ONNXYOLOV4, set: *auto, reference: Kenning's YOLOv4}
      - preset: DETR
      - {name: DETR in PyTorch, preset: DETR, set: *eager}
      - {name: DETR optimized, preset: DETR, set: *auto, reference: DETR in PyTorch}

  - name: Pose
    set:
      dataset:
        type: COCODataset
        parameters: {annotations: ../photos/keypoints.json}
    rows:
      - {name: SimCC in PyTorch, preset: RTMPoseMedium, set: *eager}
      - {name: SimCC in ONNX Runtime, preset: RTMPoseMedium, set: &onnx {runtime.type: ONNXRuntime}}
      - {name: SimCC optimized, preset: RTMPoseMedium, set: *auto, reference: SimCC in PyTorch}
      - {name: SimCC on YOLACT's people, preset: RTMPoseMedium, set: {model_wrapper.detector: YOLACT}}
      - name: SimCC on YOLACT's people optimized
        preset: RTMPoseMedium
        set: {<<: *auto, model_wrapper.detector: YOLACT}
        reference: SimCC on YOLACT's people
      - {name: Heatmap in PyTorch, preset: SimpleBaseline, set: *eager}
      - {name: Heatmap in ONNX Runtime, preset: SimpleBaseline, set: *onnx}
      - {name: Heatmap optimized, preset: SimpleBaseline, set: *auto, reference: Heatmap in PyTorch}
      - {name: RTMO in PyTorch, preset: RTMOSmall, set: *eager}
      - {name: RTMO in ONNX Runtime, preset: RTMOSmall, set: *onnx}
      - {name: RTMO optimized, preset: RTMOSmall, set: *auto, reference: RTMO in PyTorch}
      - preset: YOLOv8Pose
      - {name: YOLOv8Pose optimized, preset: YOLOv8Pose, set: *auto, reference: YOLOv8Pose}
      - preset: YOLO11Pose
      - {name: YOLO11Pose optimized, preset: YOLO11Pose, set: *auto, reference: YOLO11Pose}
      - preset: YOLO26Pose
      - {name: YOLO26Pose optimized, preset: YOLO26Pose, set: *auto, reference: YOLO26Pose}

  - name: SAM
    set:
      dataset: *objects
    rows:
      - {name: SAM base, preset: SAMBase, set: *eager}
      - {name: SAM base optimized, preset: SAMBase, set: *auto, reference: SAM base}
      - {name: SAM large, preset: SAMLarge, set: *eager}
      - {name: SAM huge, preset: SAMHuge, set: *eager}
      - {name: SAM 2.1 tiny, preset: SAM2Tiny, set: *eager}
      - {name: SAM 2.1 tiny optimized, preset: SAM2Tiny, set: *auto, reference: SAM 2.1 tiny}
      - {name: SAM 2.1 small, preset: SAM2Small, set: *eager}
      - {name: SAM 2.1 base+, preset: SAM2BasePlus, set: *eager}
      - {name: SAM 2.1 large, preset: SAM2Large, set: *eager}
      - {name: SAM 2.1 large optimized, preset: SAM2Large, set: *auto, reference: SAM 2.1 large}
      - {name: SAM base on boxes, preset: SAMBase, set: {<<: *eager, model_wrapper.annotation_prompt: box}}
      - {name: SAM base on an exemplar, preset: SAMBase, set: {<<: *eager, model_wrapper.mode: exemplar}}
      - {name: SAM base on the whole scene, preset: SAMBase, set: {<<: *eager, model_wrapper.mode: scene}}
      - name: SAM base on the whole scene optimized
        preset: SAMBase
        set: {<<: *auto, model_wrapper.mode: scene}
        reference: SAM base on the whole scene
      - name: SAM 2.1 tiny tracking
        preset: SAM2Tiny
        set:
          <<: *eager
          model_wrapper.mode: video
          dataset: &video {type: RandomizedDetectionSegmentationDataset, parameters: {num_samples: 40}}
      - name: SAM 2.1 tiny tracking optimized
        preset: SAM2Tiny
        set: {<<: *auto, model_wrapper.mode: video, dataset: *video}
        reference: SAM 2.1 tiny tracking
      - {preset: FastSAM, set: *onnx}
      - {name: FastSAM optimized, preset: FastSAM, set: *auto, reference: FastSAM}

  - name: Text to image
    set:
      dataset:
        type: PromptDataset
        parameters: {dataset_root: ../prompts.txt}
    rows:
      - name: SDXL base 1.0 in plain diffusers
        preset: SDXL
        set: &plain {runtime.compile: false, runtime.cuda_graph: false}
      - {name: SDXL base 1.0, preset: SDXL, reference: SDXL base 1.0 in plain diffusers}
      - {name: FLUX.1 schnell in plain diffusers, preset: FLUX1Schnell, set: *plain}
      - {name: FLUX.1 schnell, preset: FLUX1Schnell, reference: FLUX.1 schnell in plain diffusers}

  - name: LLM
    set:
      dataset:
        type: TextDataset
        parameters: {dataset_root: ../text.txt}
    rows:
      - {name: gpt-oss-20b, preset: GptOss20B}
      - {name: gpt-oss-120b, preset: GptOss120B}
