# A preset is a task and defaults for its parameters. `headroom list NAME` shows them all.

ImageClassifier:
  summary: Any image classifier. The defaults are torchvision's usual ones for ImageNet.
  task: classification

TimmResNet:
  summary: timm's ResNets with a1, a2 or a3 weights, such as resnet50.a1_in1k.
  task: classification
  defaults:
    crop_fraction: 0.95
    interpolation: bicubic
