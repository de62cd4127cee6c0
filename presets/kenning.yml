# Kenning's classifiers. Its datasets stretch each picture with Pillow's default filter.

TensorFlowPetDatasetMobileNetV2:
  summary: Kenning's Keras MobileNetV2 for pets.
  task: classification
  defaults: &pets
    resize_mode: stretch
    interpolation: bicubic

PyTorchPetDatasetMobileNetV2:
  summary: Kenning's PyTorch MobileNetV2 for pets.
  task: classification
  defaults: *pets

TensorFlowImageNet:
  summary: Keras's ImageNet classifiers.
  task: classification
  defaults:
    <<: *pets
    normalization: caffe
