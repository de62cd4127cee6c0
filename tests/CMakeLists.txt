if(HEADROOM_FUZZ)
  add_executable(fuzz fuzz/targets.cpp)
  target_link_libraries(fuzz PRIVATE headroom_app)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
# Never built here, but clang-tidy needs its command.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE headroom_app)
# Tests build these against an installation.
file(GLOB examples CONFIGURE_DEPENDS ../examples/*/*.cpp)
add_library(example_sources OBJECT EXCLUDE_FROM_ALL ${examples})
target_include_directories(example_sources PRIVATE ../include)

add_library(stand_in_runtime MODULE support/stand_in_runtime.cpp)
target_include_directories(stand_in_runtime PRIVATE ../include ../plugins)
target_link_libraries(stand_in_runtime PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(stand_in_runtime PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
if(CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(GTest REQUIRED)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE . ../plugins)
target_compile_definitions(test_settings INTERFACE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(test_settings INTERFACE -O0)
target_link_libraries(test_settings INTERFACE headroom_core GTest::gmock_main)
# This target only holds the precompiled header, so that using it builds nothing else.
file(GENERATE OUTPUT empty.cpp CONTENT "")
add_library(test_header OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_link_libraries(test_header PRIVATE test_settings)
target_precompile_headers(test_header PRIVATE support/gtest.h <nlohmann/json.hpp>)

function(add_test_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  headroom_unite_folders(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE test_settings)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM test_header)
  endif()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests)
target_link_libraries(unit_tests PRIVATE headroom_app)
add_dependencies(unit_tests stand_in_runtime)

# A task's tests are compiled once, for unit_tests and for a small program that `./dev unit` builds.
file(GLOB tasks RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" tasks/*)
foreach(task IN LISTS tasks)
  file(GLOB own ${task}/*_test.cpp)
  if(own)
    string(MAKE_C_IDENTIFIER "unit_${task}" program)
    add_library(${program}_objects OBJECT)
    add_test_sources(${program}_objects ${own})
    add_executable(${program} EXCLUDE_FROM_ALL)
    target_link_libraries(${program} PRIVATE ${program}_objects)
    target_link_libraries(unit_tests PRIVATE ${program}_objects)
    list(REMOVE_ITEM sources ${own})
  endif()
endforeach()
add_test_sources(unit_tests ${sources})

# Shows the Python tests what a model would be fed.
add_executable(show_input support/show_input.cpp)
target_link_libraries(show_input PRIVATE headroom_app)

add_executable(show_dataset support/show_dataset.cpp)
target_link_libraries(show_dataset PRIVATE headroom_app)

add_executable(show_outputs support/show_outputs.cpp)
target_link_libraries(show_outputs PRIVATE headroom_app)

add_executable(show_tokens support/show_tokens.cpp)
target_link_libraries(show_tokens PRIVATE headroom_core)

add_executable(show_scores support/show_scores.cpp)
target_link_libraries(show_scores PRIVATE headroom_core)

add_executable(run_kernels support/run_kernels.cpp)
target_link_libraries(run_kernels PRIVATE headroom_app)

add_executable(run_library support/run_library.cpp)
target_include_directories(run_library PRIVATE ../include)
target_link_libraries(run_library PRIVATE headroom_library nlohmann_json::nlohmann_json)

add_library(stand_in_probe MODULE support/stand_in_probe.cpp)
target_include_directories(stand_in_probe PRIVATE ../include ../plugins)
target_link_libraries(stand_in_probe PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(stand_in_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")

foreach(name stand_in_camera stand_in_clock)
  add_library(${name} MODULE support/${name}.cpp)
  target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
endforeach()

if(TARGET cuda_plugin)
  add_library(stand_in_driver SHARED support/stand_in_driver.cpp support/stand_in_kernels.cpp
    support/stand_in_nvmm.cpp)
  set_source_files_properties(support/stand_in_kernels.cpp PROPERTIES
    COMPILE_OPTIONS "-O1;-fno-strict-aliasing;-Wno-unknown-pragmas;-Wno-pass-failed")
  target_include_directories(stand_in_driver PRIVATE ../include ../plugins ../src)
  target_include_directories(stand_in_driver SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVML_INCLUDE_DIR})
  set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
endif()

if(TARGET cuda_plugin AND TARGET gstreamer_plugin)
  find_library(GSTREAMER_BASE_LIBRARY gstbase-1.0 REQUIRED)
  add_library(stand_in_nvvidconv MODULE support/stand_in_nvvidconv.cpp)
  target_include_directories(stand_in_nvvidconv PRIVATE ../plugins)
  target_include_directories(stand_in_nvvidconv SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR}
    ${GSTREAMER_INCLUDE_DIR} ${GLIB_INCLUDE_DIR} ${GLIB_CONFIG_DIR})
  target_compile_options(stand_in_nvvidconv PRIVATE -O0 -fno-sanitize=all)
  target_link_options(stand_in_nvvidconv PRIVATE -fno-sanitize=all)
  target_link_libraries(stand_in_nvvidconv PRIVATE ${GSTREAMER_BASE_LIBRARY} ${GSTREAMER_gstvideo-1.0_LIBRARY}
    ${GSTREAMER_gstreamer-1.0_LIBRARY} ${GSTREAMER_gobject-2.0_LIBRARY} ${GSTREAMER_glib-2.0_LIBRARY})
  set_target_properties(stand_in_nvvidconv PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/gstreamer")
endif()

function(add_stand_in_tensorrt name)
  add_library(${name} SHARED support/stand_in_tensorrt.cpp
    support/stand_in_tensorrt_builder.cpp support/stand_in_tensorrt_runtime.cpp)
  target_include_directories(${name} PRIVATE ../plugins)
  target_include_directories(${name} SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${ONNXRUNTIME_INCLUDE_DIR} ${ARGN})
  target_compile_options(${name} PRIVATE -O0 -Wno-deprecated-declarations)
  target_link_libraries(${name} PRIVATE
    stand_in_driver ${ONNXRUNTIME_LIBRARY} nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${HEADROOM_UNITY}
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
endfunction()

if(TARGET tensorrt_rtx_plugin AND TARGET stand_in_driver AND ONNXRUNTIME_LIBRARY)
  add_stand_in_tensorrt(stand_in_tensorrt_rtx)
  target_compile_definitions(stand_in_tensorrt_rtx PRIVATE HEADROOM_TENSORRT_RTX)
  add_library(stand_in_tensorrt_layers MODULE support/stand_in_tensorrt_layers.cpp)
  set_target_properties(stand_in_tensorrt_layers PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
  if(TARGET tensorrt_plugin)
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/tensorrt")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND} "-DHEADERS=${TENSORRT_INCLUDE_DIR}"
      "-DOUTPUT=${generated}/fresh.inc" -P "${CMAKE_CURRENT_SOURCE_DIR}/support/BareInterfaces.cmake")
    file(COPY_FILE "${generated}/fresh.inc" "${generated}/bare_interfaces.inc" ONLY_IF_DIFFERENT)
    add_stand_in_tensorrt(stand_in_tensorrt "${generated}" ${TENSORRT_INCLUDE_DIR} ${CUDA_RUNTIME_INCLUDE_DIR})
  endif()
endif()

if(TARGET cupti_plugin)
  add_library(stand_in_cupti SHARED support/stand_in_cupti.cpp)
  target_include_directories(stand_in_cupti SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_DRIVER_INCLUDE_DIR})
  set_target_properties(stand_in_cupti PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
endif()

if(TARGET probe_kernels)
  add_executable(compile_kernels support/compile_kernels.cpp)
  target_include_directories(compile_kernels PRIVATE "${CMAKE_BINARY_DIR}/plugins/cuda")
  target_link_libraries(compile_kernels PRIVATE probe_kernels)
  target_link_libraries(unit_tests PRIVATE probe_kernels)
endif()
