# A small version of the Thor study, with real weights, for a laptop. It needs no GPU.
#   headroom run examples/thor/small.yml
# It downloads about 400 MB of weights. An optimized row runs in ONNX Runtime on a CPU, and in
# TensorRT in FP16 on a GPU.
suite: Small Thor study
set:
  benchmark.skip_original: true
  benchmark.iterations: 8
  benchmark.check_duration: 3

groups:
  - name: DINOv2
    preset: DINOv2Features
    set:
      benchmark.iterations: 40
      dataset:
        type: ImagesDataset
        parameters: {dataset_root: ../photos}
    rows:
      - {name: DINOv2 small in PyTorch, set: &eager {runtime.type: PyTorchEagerRuntime}}
      - {name: DINOv2 small optimized, set: &auto {optimizers: auto}, reference: DINOv2 small in PyTorch}

  - name: Detection
    preset: DETR
    set:
      model_wrapper.input_size: 480
      dataset: &objects
        type: COCODataset
        parameters: {annotations: ../photos/instances.json}
    rows:
      - {name: DETR in PyTorch, set: *eager}
      - {name: DETR optimized, set: *auto, reference: DETR in PyTorch}

  - name: SAM
    preset: SAM2Tiny
    set:
      dataset: *objects
    rows:
      - {name: SAM 2.1 tiny in PyTorch, set: *eager}
      - {name: SAM 2.1 tiny optimized, set: *auto, reference: SAM 2.1 tiny in PyTorch}
