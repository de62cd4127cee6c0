# The libraries that the x86-64 package bundles. This libcurl is the last that needs no ICU.
name: headroom-package-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bzip2=1.0.8
  - fmt=12.2.0
  - giflib=5.2.2
  - libcurl=8.20.0
  - libiconv=1.18
  - libjpeg-turbo=3.2.0
  - liblzma=5.8.3
  - libpng=1.6.59
  - libutf8proc=2.11.3
  - libwebp-base=1.6.0
  - lz4-c=1.10.0
  - openssl=3.6.5
  - pcre2=10.47
  - yaml=0.2.5
  - zlib=1.3.2
  - patchelf=0.19.2
