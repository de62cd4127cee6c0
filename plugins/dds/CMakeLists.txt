set(folders "lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu" lib)
find_path(FASTDDS_INCLUDE_DIR fastdds/dds/domain/DomainParticipant.hpp
  HINTS ${FASTDDS_ROOT} PATH_SUFFIXES include include/fastrtps include/fastdds)
find_path(FASTCDR_INCLUDE_DIR fastcdr/Cdr.h HINTS ${FASTDDS_ROOT} PATH_SUFFIXES include include/fastcdr)
find_library(FASTDDS_LIBRARY NAMES fastdds fastrtps NAMES_PER_DIR HINTS ${FASTDDS_ROOT} PATH_SUFFIXES ${folders})
find_library(FASTCDR_LIBRARY fastcdr HINTS ${FASTDDS_ROOT} PATH_SUFFIXES ${folders})
if(NOT FASTDDS_INCLUDE_DIR OR NOT FASTCDR_INCLUDE_DIR OR NOT FASTDDS_LIBRARY OR NOT FASTCDR_LIBRARY)
  headroom_leave_out(dds "no Fast DDS (install libfastrtps-dev, or set FASTDDS_ROOT)")
endif()

headroom_plugin(dds endpoint.cpp participant.cpp plugin.cpp)
foreach(folder ${FASTDDS_INCLUDE_DIR} ${FASTCDR_INCLUDE_DIR})
  # Debian keeps the headers that differ between processors in a folder of their own.
  set(includes ${folder} ${folder}/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  if(folder STREQUAL /usr/include)
    # These come last, so that a compiler with a C library of its own keeps to that.
    list(TRANSFORM includes PREPEND -idirafter)
    target_compile_options(dds_plugin PRIVATE ${includes})
  else()
    target_include_directories(dds_plugin SYSTEM PRIVATE ${includes})
  endif()
endforeach()
# With a RPATH in place of a RUNPATH, Fast DDS finds its own libraries beside it too.
target_link_options(dds_plugin PRIVATE LINKER:--disable-new-dtags)
target_link_libraries(dds_plugin PRIVATE ${FASTDDS_LIBRARY} ${FASTCDR_LIBRARY})
