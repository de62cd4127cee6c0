cmake_minimum_required(VERSION 3.22)
project(Classify CXX)

find_package(Headroom 0.1 REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE Headroom::Headroom)
