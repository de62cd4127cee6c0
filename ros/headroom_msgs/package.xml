<?xml version="1.0"?>
<package format="3">
  <name>headroom_msgs</name>
  <version>1.0.0</version>
  <description>The service and the action by which Headroom and other nodes ask each other for a model's result.</description>
  <maintainer email="maintainers@headroom.invalid">The Headroom project</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>action_msgs</depend>
  <depend>geometry_msgs</depend>
  <depend>sensor_msgs</depend>
  <depend>vision_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
