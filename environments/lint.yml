# Formatters and linters, for `./dev lint` and `./dev format`.
name: headroom-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0  # For the compiler's own headers.
  - mypy=1.20.0
  - python=3.12.15
  - numpy=2.5.4
  - pillow=12.3.0
  - ruff=0.16.9
  - shellcheck=0.11.0
