# The Python module, and the second link of each part of a wheel.
#
# Python's process may have the system's libstdc++ already, which is older than ours. So the wheel's
# parts carry what they use of ours, and show none of it. They are linked only when a wheel is made.
function(headroom_wheel_part target file)
  set(part wheel_${target})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(${part} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${target}> ${ARGN})
  else()
    add_library(${part} MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${target}> ${ARGN})
  endif()
  target_link_libraries(${part} PRIVATE $<TARGET_PROPERTY:${target},LINK_LIBRARIES>)
  target_link_options(${part} PRIVATE -static-libstdc++
    "LINKER:--as-needed,--gc-sections,--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
  set_target_properties(${part} PROPERTIES PREFIX "" OUTPUT_NAME ${file} LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/wheel" RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/wheel")
endfunction()

headroom_wheel_part(headroom headroom src/api/python/static_fmt.cpp)

# The module is for the stable ABI, so the headers of any Python from 3.10 on will do.
find_path(PYTHON_INCLUDE_DIR Python.h PATH_SUFFIXES python3.10 python3.11 python3.12 python3.13 python3.14)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT PYTHON_INCLUDE_DIR OR NOT DLPACK_INCLUDE_DIR)
  message(STATUS "Python module: left out, no Python.h or dlpack.h (set PYTHON_INCLUDE_DIR and DLPACK_INCLUDE_DIR)")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS src/api/python/*.cpp)
list(FILTER sources EXCLUDE REGEX static_fmt)
add_library(python_module MODULE ${sources} $<TARGET_OBJECTS:headroom_library>)
headroom_unite_folders(python_module ${sources})
target_include_directories(python_module SYSTEM PRIVATE "${PYTHON_INCLUDE_DIR}")
# It comes last, since in a cross build the same folder has the host's other headers.
target_compile_options(python_module PRIVATE "-idirafter${DLPACK_INCLUDE_DIR}")
target_link_libraries(python_module PRIVATE headroom_app)
target_link_options(python_module PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
set_target_properties(python_module PROPERTIES PREFIX "" OUTPUT_NAME _native.abi3
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib")
add_dependencies(product python_module)
headroom_wheel_part(python_module _native.abi3 src/api/python/static_fmt.cpp $<TARGET_OBJECTS:headroom_library>)

# With this folder on PYTHONPATH, `import headroom` takes the module from the build.
set(package "${CMAKE_BINARY_DIR}/python/headroom")
file(MAKE_DIRECTORY "${package}")
file(GLOB files CONFIGURE_DEPENDS python/package/headroom/*.py* python/package/headroom/py.typed)
foreach(file ${files} "${CMAKE_BINARY_DIR}/lib/_native.abi3.so")
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/examples/fashion-mnist" "${package}/demo" SYMBOLIC)
