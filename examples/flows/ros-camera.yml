# A camera node. It publishes camera/image_raw, its compressed form and camera/camera_info, and the
# camera's controls are its parameters.
ros_node: camera
nodes:
  - name: camera
    type: Camera
    parameters: {device: /dev/video0, wait: true}
  - type: ROS2Publisher
    inputs: camera
