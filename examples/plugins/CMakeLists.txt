cmake_minimum_required(VERSION 3.22)
project(MyPlugins CXX)

find_package(Headroom 0.1 REQUIRED)

foreach(name brightness gain peaks)
  add_library(${name} MODULE ${name}.cpp)
  target_link_libraries(${name} PRIVATE Headroom::Plugin)
  target_compile_features(${name} PRIVATE cxx_std_17)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
endforeach()

# A runtime or a task is NAME.so with NAME.yml beside it. A flow names a node by its path.
configure_file(gain.yml gain.yml COPYONLY)
configure_file(peaks.yml peaks.yml COPYONLY)
