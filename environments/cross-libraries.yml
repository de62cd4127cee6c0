# The core's libraries for linux-aarch64, which its package bundles. Later libcurls need ICU.
# Header-only ones come from .env/main.
name: headroom-cross-libraries
channels:
  - conda-forge
  - nodefaults
dependencies:
  - fmt=12.1.0
  - giflib=5.2.2
  - libarchive=3.8.5
  - libcurl=8.18.0
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libutf8proc=2.11.3
  - libwebp-base=1.6.0
  - openssl=3.6.5
  - pcre2=10.47
  - yaml=0.2.5
  - zlib=1.3.2
