# JetPack 6.0's run-time compiler, to test that the probe's kernels compile with it.
name: headroom-nvrtc12
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-nvrtc=12.2.140
