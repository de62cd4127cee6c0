set(toolkit_folders targets/x86_64-linux/include targets/sbsa-linux/include include)
find_path(CUDA_DRIVER_INCLUDE_DIR cuda.h
  HINTS ${CMAKE_PREFIX_PATH} PATHS /usr/local/cuda PATH_SUFFIXES ${toolkit_folders})
find_path(NVML_INCLUDE_DIR nvml.h
  HINTS ${CMAKE_PREFIX_PATH} PATHS /usr/local/cuda PATH_SUFFIXES ${toolkit_folders})
if(NOT CUDA_DRIVER_INCLUDE_DIR OR NOT NVML_INCLUDE_DIR)
  headroom_leave_out(cuda "no cuda.h or nvml.h (set CUDA_DRIVER_INCLUDE_DIR and NVML_INCLUDE_DIR)")
endif()

headroom_plugin(cuda driver.cpp monitor.cpp plugin.cpp)
target_include_directories(cuda_plugin SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR} ${NVML_INCLUDE_DIR})
