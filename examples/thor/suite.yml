# The model families that Antmicro benchmarked on Jetson AGX Thor, and their relatives.
#   headroom run examples/thor/suite.yml
# On another machine add --platform host. With --random-weights nothing is downloaded, and
# --stand-in tries the whole suite on shrunken models. docs/guides/suites.md has the rest.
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
      - {name: DINOv2 large, preset: DINOv2DepthLarge}
      - {name: DINOv2 giant, preset: DINOv2DepthGiant}
      - {name: Depth Anything V2 small, preset: DepthAnythingV2Small}
      - {name: Kenning's DINOv2, preset: Dinov2ONNX, set: {model_wrapper.input_size: 224}}

  - name: Detection and segmentation
    set:
      dataset: &objects
        type: COCODataset
        parameters: {annotations: ../photos/instances.json}
    rows:
      - {name: YOLACT, preset: YOLACT}
      - {name: YOLACT with NMS inside, preset: YOLACTWithPostprocessing}
      - preset: YOLOv8
      - preset: YOLOv8Seg
      - preset: YOLO11
      - preset: YOLO11Seg
      - preset: YOLO26
      - preset: YOLO26Seg
      - {name: Kenning's YOLOv4, preset: ONNXYOLOV4}
      - preset: DETR

  - name: Pose
    set:
      dataset:
        type: COCODataset
        parameters: {annotations: ../photos/keypoints.json}
    rows:
      - {name: SimCC in PyTorch, preset: RTMPoseMedium, set: &eager {runtime.type: PyTorchEagerRuntime}}
      - {name: SimCC in ONNX Runtime, preset: RTMPoseMedium}
      - {name: SimCC on YOLACT's people, preset: RTMPoseMedium, set: {model_wrapper.detector: YOLACT}}
      - {name: Heatmap in PyTorch, preset: SimpleBaseline, set: *eager}
      - {name: Heatmap in ONNX Runtime, preset: SimpleBaseline}
      - {name: RTMO in PyTorch, preset: RTMOSmall, set: *eager}
      - {name: RTMO in ONNX Runtime, preset: RTMOSmall}
      - preset: YOLOv8Pose
      - preset: YOLO11Pose
      - preset: YOLO26Pose

  - name: SAM
    set:
      dataset: *objects
      runtime.type: PyTorchEagerRuntime
    rows:
      - {name: SAM base, preset: SAMBase}
      - {name: SAM large, preset: SAMLarge}
      - {name: SAM huge, preset: SAMHuge}
      - {name: SAM 2.1 tiny, preset: SAM2Tiny}
      - {name: SAM 2.1 small, preset: SAM2Small}
      - {name: SAM 2.1 base+, preset: SAM2BasePlus}
      - {name: SAM 2.1 large, preset: SAM2Large}
      - {name: SAM base on boxes, preset: SAMBase, set: {model_wrapper.annotation_prompt: box}}
      - {name: SAM base on an exemplar, preset: SAMBase, set: {model_wrapper.mode: exemplar}}
      - {name: SAM base on the whole scene, preset: SAMBase, set: {model_wrapper.mode: scene}}
      - name: SAM 2.1 tiny tracking
        preset: SAM2Tiny
        set:
          model_wrapper.mode: video
          dataset: {type: RandomizedDetectionSegmentationDataset, parameters: {num_samples: 40}}
      - {preset: FastSAM, set: {runtime.type: ONNXRuntime}}

  - name: Text to image
    set:
      dataset:
        type: PromptDataset
        parameters: {dataset_root: ../prompts.txt}
    rows:
      - {name: SDXL base 1.0, preset: SDXL}
      - {name: FLUX.1 schnell, preset: FLUX1Schnell}

  - name: LLM
    set:
      dataset:
        type: TextDataset
        parameters: {dataset_root: ../text.txt}
    rows:
      - {name: gpt-oss-20b, preset: GptOss20B}
      - {name: gpt-oss-120b, preset: GptOss120B}
