# JetPack 7's run-time compiler, to test that the probe's kernels compile with it.
name: headroom-nvrtc13
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvrtc=13.0.88
