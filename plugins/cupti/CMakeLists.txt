set(toolkit_folders targets/x86_64-linux/include targets/sbsa-linux/include include extras/CUPTI/include)
find_path(CUPTI_INCLUDE_DIR cupti_activity.h
  HINTS ${CMAKE_PREFIX_PATH} PATHS /usr/local/cuda PATH_SUFFIXES ${toolkit_folders})
if(NOT CUPTI_INCLUDE_DIR OR NOT CUDA_DRIVER_INCLUDE_DIR)
  headroom_leave_out(cupti "no cupti_activity.h or cuda.h (set CUPTI_INCLUDE_DIR)")
endif()

headroom_plugin(cupti event_file.cpp plugin.cpp)
target_include_directories(cupti_plugin SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} ${CUDA_DRIVER_INCLUDE_DIR})
target_link_libraries(cupti_plugin PRIVATE Threads::Threads)
# It is loaded into users' programs, which may have brought an older C++ library.
target_link_options(cupti_plugin PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL)
