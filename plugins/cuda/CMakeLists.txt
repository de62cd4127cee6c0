set(toolkit_folders targets/x86_64-linux/include targets/sbsa-linux/include include)
find_path(CUDA_DRIVER_INCLUDE_DIR cuda.h
  HINTS ${CMAKE_PREFIX_PATH} PATHS /usr/local/cuda PATH_SUFFIXES ${toolkit_folders})
find_path(NVML_INCLUDE_DIR nvml.h
  HINTS ${CMAKE_PREFIX_PATH} PATHS /usr/local/cuda PATH_SUFFIXES ${toolkit_folders})
if(NOT CUDA_DRIVER_INCLUDE_DIR OR NOT NVML_INCLUDE_DIR)
  headroom_leave_out(cuda "no cuda.h or nvml.h (set CUDA_DRIVER_INCLUDE_DIR and NVML_INCLUDE_DIR)")
endif()

# The kernels travel as text, and NVRTC compiles them for whichever GPU is there.
set(source "")
foreach(file "${HEADROOM_ROOT}/include/headroom/kernel_arguments.h" kernels/device.cu kernels/common.cu
    kernels/tensors.cu kernels/pictures.cu kernels/objects.cu kernels/masks.cu)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(APPEND source "${text}")
endforeach()
file(CONFIGURE OUTPUT kernel_source.h @ONLY CONTENT [[
inline constexpr const char* pipeline_kernels_source = R"cuda(@source@)cuda";
]])

headroom_plugin(cuda driver.cpp guest.cpp monitor.cpp nvmm.cpp plugin.cpp queue.cpp)
target_include_directories(cuda_plugin PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(cuda_plugin SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVML_INCLUDE_DIR})
