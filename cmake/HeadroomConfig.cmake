# For find_package(Headroom): Headroom::Headroom is the library, and Headroom::Plugin the C headers alone.
if(TARGET Headroom::Headroom)
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/HeadroomTargets.cmake")

get_target_property(_headroom_headers Headroom::Headroom INTERFACE_INCLUDE_DIRECTORIES)
add_library(Headroom::Plugin INTERFACE IMPORTED)
set_target_properties(Headroom::Plugin PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_headroom_headers}")

# A process has one C++ library, and a package's is newer than the system's. It is linked from a
# folder of its own, so that the program takes nothing else from the package.
file(GLOB _headroom_runtimes "${CMAKE_CURRENT_LIST_DIR}/../../headroom/cxx/*")
set_property(TARGET Headroom::Headroom APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${_headroom_runtimes})
unset(_headroom_headers)
unset(_headroom_runtimes)
