# PyTorch and timm: the reference for `./dev test --all`, and what trains the demo model.
name: headroom-reference
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - pytorch=2.10.0=cpu*
  - torchvision=0.25.0
  - timm=1.0.27
  - onnx=1.21.0
  - pillow=12.3.0
  - pytest=9.1.1
