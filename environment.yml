# What `./dev` installs into .env/main to build and test Headroom.
name: headroom
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. The old sysroots keep the binaries usable on JetPack's glibc.
  - gxx=14.4.0
  - sysroot_linux-64=2.28
  - sysroot_linux-aarch64=2.28
  - cmake=4.4.4
  - ninja=1.13.2
  # The core
  - cli11=2.7.2
  - cpp-httplib=0.43.2
  - dlpack=1.3
  - fmt=12.2.0
  - giflib=5.2.2
  - libarchive=3.8.9
  - libcurl=8.23.0
  - libdeflate=1.25
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libutf8proc=2.11.3
  - libwebp-base=1.6.0
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - pcre2=10.47
  - yaml=0.2.5
  - zlib=1.3.2
  # Audio. The libraries are loaded at run time.
  - alsa-lib=1.2.16.1
  - libsndfile=1.2.2
  - soxr=0.1.3
  # Plug-ins. CUDA is headers only: the driver is loaded at run time.
  - onnxruntime-cpp=1.24.2
  - libtorch=2.8.0=cpu*
  - llama.cpp=8646=cpu*
  - ffmpeg=8.0.1=lgpl*
  - gstreamer=1.28.3
  - gst-plugins-base=1.28.3
  - cuda-crt=12.4.131
  - cuda-cudart-dev=12.4.127
  - cuda-cupti-dev=12.4.127
  - cuda-nvml-dev=12.4.127
  # Tests, and the references that they compare with
  - gtest=1.18.0
  - python=3.12.15
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - jsonschema=4.26.0
  - mediamtx=1.16.2
  - numpy=2.5.4
  - onnx=1.20.0
  - pillow=12.3.0
  - pyyaml=6.0.3
  - scikit-learn=1.9.1
  - selenium=4.51.0
  - wheel=0.48.0
  # The headers for the TVM plug-in, at the version in python/environments/tvm.txt.
  - pip
  - pip:
      - apache-tvm-ffi==0.1.16
