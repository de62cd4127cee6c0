if(NOT CUDA_DRIVER_INCLUDE_DIR)
  headroom_leave_out(probe "no cuda.h (set CUDA_DRIVER_INCLUDE_DIR)")
endif()

# The kernels travel as text, and NVRTC compiles them for whichever GPU is there.
foreach(name loops memory)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${name}.cu)
  file(READ kernels/${name}.cu ${name}_source)
endforeach()
file(CONFIGURE OUTPUT kernel_sources.h @ONLY CONTENT [[
inline constexpr const char* loops_source = R"cuda(@loops_source@)cuda";
inline constexpr const char* memory_source = R"cuda(@memory_source@)cuda";
]])

# Apart from the plug-in, so that a test can compile every kernel without a GPU.
add_library(probe_kernels STATIC formats.cpp loop_source.cpp memory_source.cpp)
set_target_properties(probe_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(probe_kernels PUBLIC .. "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(probe_kernels PUBLIC ${CMAKE_DL_LIBS})

headroom_plugin(probe bandwidth.cpp calls.cpp dense_gemm.cpp gemm.cpp gpu.cpp loops.cpp plugin.cpp
  sparse_gemm.cpp virtual_memory.cpp)
target_include_directories(probe_plugin SYSTEM PRIVATE ${CUDA_DRIVER_INCLUDE_DIR})
target_link_libraries(probe_plugin PRIVATE probe_kernels nlohmann_json::nlohmann_json)
# cuSPARSELt and cuBLASLt have other numbers for the same names.
set_source_files_properties(sparse_gemm.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
