set(LLAMA_ROOT "" CACHE PATH "Where llama.cpp is installed, or its source with a folder 'build'")
find_path(LLAMA_INCLUDE_DIR llama.h HINTS "${LLAMA_ROOT}/include")
find_path(GGML_INCLUDE_DIR ggml.h HINTS "${LLAMA_ROOT}/include" "${LLAMA_ROOT}/ggml/include")
if(NOT LLAMA_INCLUDE_DIR OR NOT GGML_INCLUDE_DIR)
  headroom_leave_out(llama "no llama.h (set LLAMA_ROOT)")
endif()

headroom_plugin(llama api.cpp batch.cpp gguf_writer.cpp layout.cpp session.cpp vision.cpp)
# Newer versions deprecate llama_decode for llama_process, and define no macro to say so.
file(STRINGS "${LLAMA_INCLUDE_DIR}/llama.h" has_process REGEX "LLAMA_API int32_t llama_process\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${LLAMA_INCLUDE_DIR}/llama.h")
if(has_process)
  target_compile_definitions(llama_plugin PRIVATE HEADROOM_LLAMA_PROCESS)
endif()
target_include_directories(llama_plugin SYSTEM PRIVATE ${LLAMA_INCLUDE_DIR} ${GGML_INCLUDE_DIR})
target_link_libraries(llama_plugin PRIVATE nlohmann_json::nlohmann_json)

# The library is not linked. If there is one here, it becomes the one that is loaded by default.
find_library(LLAMA_LIBRARY llama HINTS "${LLAMA_ROOT}/lib" "${LLAMA_ROOT}/build/bin")
if(LLAMA_LIBRARY)
  get_filename_component(folder "${LLAMA_LIBRARY}" DIRECTORY)
  headroom_load_from(llama_plugin "${folder}")
endif()
