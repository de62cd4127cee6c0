# libFuzzer and the sanitizers' run-time libraries, for `./dev fuzz`.
name: headroom-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1.0
  - compiler-rt=22.1.0
