# conda-forge's shared libarchive needs LZO, which is under the GPL, and 40 MB of ICU for formats that
# Headroom does not read. From the static one the linker takes only what is used.
option(HEADROOM_STATIC_ARCHIVE "Link libarchive statically, as packages must" OFF)
if(HEADROOM_STATIC_ARCHIVE)
  cmake_path(GET LibArchive_LIBRARY PARENT_PATH folder)
  set(needs libbz2.so libiconv.so liblz4.so liblzma.so.5 libzstd.so)
  list(TRANSFORM needs PREPEND "${folder}/")
  set_target_properties(LibArchive::LibArchive PROPERTIES
    IMPORTED_LOCATION "${folder}/libarchive.a"
    INTERFACE_LINK_LIBRARIES "${needs};ZLIB::ZLIB;OpenSSL::Crypto"
    INTERFACE_LINK_OPTIONS LINKER:--gc-sections,--exclude-libs,libarchive.a)
endif()
