# How every plug-in is built, and how the build says which it left out.

get_filename_component(HEADROOM_ROOT "${CMAKE_CURRENT_LIST_DIR}" DIRECTORY)

# Adds a folder in which a target looks for libraries, in the build tree and once installed.
function(headroom_load_from target folder)
  foreach(property BUILD_RPATH INSTALL_RPATH)
    set_property(TARGET ${target} APPEND PROPERTY ${property} "${folder}")
  endforeach()
endfunction()

function(headroom_plugin name)
  set(target ${name}_plugin)
  add_library(${target} MODULE ${ARGN})
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${HEADROOM_ROOT}/include" "${HEADROOM_ROOT}/plugins")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    UNITY_BUILD "${HEADROOM_UNITY}"
    UNITY_BUILD_BATCH_SIZE 0
    PREFIX ""
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/headroom")
  headroom_load_from(${target} $ORIGIN/bundled)
  # An SDK that it links stays where it was found.
  set_property(TARGET ${target} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib/headroom)
  add_dependencies(product ${target})
  headroom_wheel_part(${target} ${name})
  message(STATUS "Plug-in ${name}: built")
endfunction()

# A macro, so that it returns from the plug-in's own CMakeLists.txt.
macro(headroom_leave_out name reason)
  message(STATUS "Plug-in ${name}: left out, ${reason}")
  return()
endmacro()
