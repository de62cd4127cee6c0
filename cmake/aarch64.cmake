# Cross-builds for aarch64 with the environments that `./dev cross` installs.

get_filename_component(environments "${CMAKE_CURRENT_LIST_DIR}/../.env" ABSOLUTE)
set(libraries "${environments}/cross-libraries")

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER "${environments}/cross-tools/bin/aarch64-conda-linux-gnu-g++")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L${libraries}/lib -Wl,-rpath-link,${libraries}/lib")
set(CMAKE_BUILD_RPATH "${libraries}/lib")

set(CMAKE_FIND_ROOT_PATH "${libraries}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_PREFIX_PATH "/")

# Headers alone are the same for every processor, so they come from the host's environment.
set(CLI11_DIR "${environments}/main/share/cmake/CLI11" CACHE PATH "")
set(nlohmann_json_DIR "${environments}/main/share/cmake/nlohmann_json" CACHE PATH "")
set(ONNXRUNTIME_INCLUDE_DIR "${environments}/main/include/onnxruntime/core/session" CACHE PATH "")
set(CUDA_DRIVER_INCLUDE_DIR "${environments}/main/targets/x86_64-linux/include" CACHE PATH "")
set(CUPTI_INCLUDE_DIR "${CUDA_DRIVER_INCLUDE_DIR}" CACHE PATH "")
set(NVML_INCLUDE_DIR "${CUDA_DRIVER_INCLUDE_DIR}" CACHE PATH "")
foreach(name ALSA DLPACK HTTPLIB PROTOZERO SNDFILE SOXR)
  set(${name}_INCLUDE_DIR "${environments}/main/include" CACHE PATH "")
endforeach()
file(GLOB python_headers "${environments}/main/include/python3.??")
set(PYTHON_INCLUDE_DIR "${python_headers}" CACHE PATH "")
file(GLOB tvm_headers "${environments}/main/lib/python3.??/site-packages/tvm_ffi/include")
set(TVM_FFI_INCLUDE_DIR "${tvm_headers}" CACHE PATH "")
