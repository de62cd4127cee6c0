cmake_minimum_required(VERSION 3.22)
project(headroom_msgs)

set(dependencies geometry_msgs sensor_msgs vision_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(headroom_msgs srv/Infer.srv action/Infer.action DEPENDENCIES ${dependencies})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
