if(HEADROOM_FUZZ)
  add_executable(fuzz fuzz/targets.cpp)
  target_link_libraries(fuzz PRIVATE headroom_core)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
# Never built here, but clang-tidy needs its command.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(fuzz_targets PRIVATE headroom_core)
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

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
headroom_unite_folders(unit_tests ${sources})
target_include_directories(unit_tests PRIVATE . ../plugins)
target_compile_definitions(unit_tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE headroom_core GTest::gmock_main)
add_dependencies(unit_tests stand_in_runtime)
target_precompile_headers(unit_tests PRIVATE support/gtest.h <nlohmann/json.hpp>)

# Shows the Python tests what a model would be fed.
add_executable(show_input support/show_input.cpp)
target_link_libraries(show_input PRIVATE headroom_core)

add_executable(show_dataset support/show_dataset.cpp)
target_link_libraries(show_dataset PRIVATE headroom_core)

add_executable(show_outputs support/show_outputs.cpp)
target_link_libraries(show_outputs PRIVATE headroom_core)

add_executable(run_kernels support/run_kernels.cpp)
target_link_libraries(run_kernels PRIVATE headroom_core)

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
  add_library(stand_in_driver SHARED support/stand_in_driver.cpp)
  target_include_directories(stand_in_driver SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVML_INCLUDE_DIR})
  set_target_properties(stand_in_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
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
