# The aarch64 compiler and emulator, for `./dev cross`.
name: headroom-cross-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-aarch64=14.3.0
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10.2.2
