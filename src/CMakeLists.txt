file(GLOB data CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
  "${PROJECT_SOURCE_DIR}/platforms/*.yml" "${PROJECT_SOURCE_DIR}/presets/*.yml" report/*.css
  analysis/estimate/*.tsv analysis/estimate/*.yml analysis/logs/*.yml app/kenning/*.yml flow/ros/*.yml
  flow/viewer/*.css flow/viewer/*.html flow/viewer/*.js
  "${PROJECT_SOURCE_DIR}/python/*.py" "${PROJECT_SOURCE_DIR}/python/adapters/*.py"
  "${PROJECT_SOURCE_DIR}/python/families/*.py" "${PROJECT_SOURCE_DIR}/python/environments/*")
# Headroom compiles these plug-ins on first use, so it carries their sources and all that they include.
set(folders common tensorrt tensorrt/full libtorch ffmpeg gstreamer dds llama)
list(TRANSFORM folders PREPEND "${PROJECT_SOURCE_DIR}/plugins/")
list(TRANSFORM folders APPEND "/*.h" OUTPUT_VARIABLE plugin_headers)
list(TRANSFORM folders APPEND "/*.cpp" OUTPUT_VARIABLE plugin_sources)
file(GLOB carried CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${plugin_headers} ${plugin_sources}
  "${PROJECT_SOURCE_DIR}/include/headroom/*.h" "${PROJECT_SOURCE_DIR}/python/libraries/*")
list(APPEND data ${carried})
get_target_property(json_folders nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
list(GET json_folders 0 JSON_INCLUDE_DIR)
file(GLOB_RECURSE json RELATIVE "${JSON_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}/nlohmann/*.hpp")
list(TRANSFORM data PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE data_paths)
add_custom_command(OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${data}" -DOUTPUT=embedded.cpp
          "-DJSON_ROOT=${JSON_INCLUDE_DIR}" "-DJSON_FILES=${json}" -P "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  DEPENDS ${data_paths} "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
list(JOIN sources "\n" source_lines)
list(JOIN headers "\n" header_lines)
list(JOIN data_paths "\n" data_lines)
file(GENERATE OUTPUT identified.txt CONTENT "${source_lines}\n${header_lines}\n${data_lines}\n")
add_custom_command(OUTPUT embedded_id.cpp
  COMMAND ${CMAKE_COMMAND} -DLIST=identified.txt -DOUTPUT=embedded_id.cpp -P "${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake"
  DEPENDS ${sources} ${headers} ${data_paths} "${CMAKE_CURRENT_BINARY_DIR}/identified.txt"
  VERBATIM)

list(FILTER sources EXCLUDE REGEX "/(api|api/python|cli)/[^/]*$")
# The layers above the tasks are a library of their own, which a task's unit tests do without.
file(GLOB_RECURSE upper_sources
  analysis/*.cpp app/*.cpp flow/*.cpp measure/*.cpp optimize/*.cpp report/*.cpp)
list(REMOVE_ITEM sources ${upper_sources})
add_library(headroom_core STATIC ${sources} embedded.cpp embedded_id.cpp)
add_library(headroom_app STATIC ${upper_sources})
target_link_libraries(headroom_app PUBLIC headroom_core)
headroom_unite_folders(headroom_app ${upper_sources})
set_source_files_properties(embedded_id.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# The same objects go into the command and into the shared library, each of which keeps only the
# functions that it calls.
target_compile_options(headroom_core PUBLIC -fPIC -fvisibility=hidden -ffunction-sections)
target_link_options(headroom_core PUBLIC LINKER:--gc-sections)
headroom_unite_folders(headroom_core ${sources})
target_include_directories(headroom_core PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(headroom_core PUBLIC HEADROOM_VERSION="${PROJECT_VERSION}")
target_link_libraries(headroom_core PUBLIC
  CURL::libcurl fmt::fmt GIF::GIF JPEG::JPEG LibArchive::LibArchive nlohmann_json::nlohmann_json
  OpenSSL::Crypto PNG::PNG Threads::Threads ZLIB::ZLIB ${UTF8PROC_LIBRARY} ${WEBP_LIBRARY}
  ${LIBYAML_LIBRARY} ${PCRE2_LIBRARY} ${CMAKE_DL_LIBS})
# They come last, since in a cross build the same folder has the host's other headers.
foreach(folder ${PROTOZERO_INCLUDE_DIR} ${ALSA_INCLUDE_DIR} ${SNDFILE_INCLUDE_DIR} ${SOXR_INCLUDE_DIR})
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    target_compile_options(headroom_core PUBLIC "-idirafter${folder}")
  endif()
endforeach()
set_source_files_properties(flow/viewer/server.cpp PROPERTIES
  COMPILE_OPTIONS "-O1;-idirafter${HTTPLIB_INCLUDE_DIR}" SKIP_PRECOMPILE_HEADERS ON)
# Debian splits cpp-httplib into a header and a library.
cmake_path(GET HTTPLIB_INCLUDE_DIR PARENT_PATH httplib_prefix)
find_library(HTTPLIB_LIBRARY cpp-httplib NO_DEFAULT_PATH
  PATHS "${httplib_prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE}" "${httplib_prefix}/lib")
if(HTTPLIB_LIBRARY)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(HTTPLIB REQUIRED cpp-httplib)
  set_property(SOURCE flow/viewer/server.cpp APPEND PROPERTY COMPILE_OPTIONS ${HTTPLIB_CFLAGS_OTHER})
  target_link_libraries(headroom_app PRIVATE ${HTTPLIB_LIBRARY})
endif()
target_precompile_headers(headroom_core PRIVATE
  <algorithm> <filesystem> <fstream> <functional> <optional> <span>
  <fmt/format.h> <nlohmann/json.hpp>)

# These loops measure the CPU, so they are optimized and fused in every kind of build.
set_source_files_properties(hardware/probe/cpu_kernels.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

# GCC vectorizes the loops over pixels only at this level. With nothing fused, Arm rounds as x86-64 does.
set_source_files_properties(media/image/levels.cpp media/image/opencv_resize.cpp media/image/plane.cpp
  media/image/raw_pixels.cpp media/image/resize.cpp media/image/row_mixer.cpp media/image/warp.cpp
  media/objects/mask.cpp media/objects/mask_scaler.cpp media/objects/pixel_labels.cpp
  tasks/pose/heatmap_peak.cpp
  tasks/speech_to_text/log_mel.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)

file(GLOB command_line CONFIGURE_DEPENDS cli/*.cpp)
add_executable(headroom ${command_line})
headroom_unite_folders(headroom ${command_line})
target_link_libraries(headroom PRIVATE headroom_app CLI11::CLI11)

file(GLOB api CONFIGURE_DEPENDS api/*.cpp)
add_library(headroom_library SHARED ${api})
headroom_unite_folders(headroom_library ${api})
target_link_libraries(headroom_library PRIVATE headroom_app)
target_link_options(headroom_library PRIVATE LINKER:--exclude-libs,ALL)
target_include_directories(headroom_library INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_features(headroom_library INTERFACE cxx_std_17)
set_target_properties(headroom_library PROPERTIES OUTPUT_NAME headroom EXPORT_NAME Headroom SOVERSION 1
  DEFINE_SYMBOL "" LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")

# Where a package, or a copy on a target, has the libraries that the machine may lack.
foreach(target headroom headroom_library)
  headroom_load_from(${target} $ORIGIN/../lib/headroom/bundled)
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
endforeach()

if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  target_precompile_headers(headroom_app REUSE_FROM headroom_core)
  target_precompile_headers(headroom REUSE_FROM headroom_core)
  target_precompile_headers(headroom_library REUSE_FROM headroom_core)
endif()
