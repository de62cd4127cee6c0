if(TARGET onnxruntime_plugin)
  add_executable(bare_loop bare_loop.cpp ../plugins/onnxruntime/api.cpp)
  target_include_directories(bare_loop PRIVATE ../plugins)
  target_include_directories(bare_loop SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
  target_link_libraries(bare_loop PRIVATE ${CMAKE_DL_LIBS})
endif()

add_executable(library_loop library_loop.cpp)
target_include_directories(library_loop PRIVATE ../include)
target_link_libraries(library_loop PRIVATE headroom_library)

add_executable(kernel_terms kernel_terms.cpp)
target_link_libraries(kernel_terms PRIVATE headroom_app)

add_executable(tracker_loop tracker_loop.cpp)
target_link_libraries(tracker_loop PRIVATE headroom_app)
