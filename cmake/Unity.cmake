# Compiles each folder of a target as one unit. Most of a file's time goes into templates that its
# neighbours instantiate too, so this is several times as fast. The price is that names which are
# local to a file must differ within its folder, which tests/build/test_layout.py holds.
option(HEADROOM_UNITY "Compile each folder as one unit" ON)
set(HEADROOM_APART "" CACHE STRING "Sources to compile alone, as while editing them: full paths")

function(headroom_unite_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${HEADROOM_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" name)
    if(NOT source IN_LIST HEADROOM_APART)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
    endif()
  endforeach()
endfunction()
