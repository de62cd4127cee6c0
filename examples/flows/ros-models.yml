# Segmentation and pose on the pictures of a topic, and segmentation as a service too.
ros_node: perception
nodes:
  - name: image
    type: ROS2Topic
    parameters: {topic: image}

  - name: segmentation
    type: ModelRuntimeRunner
    inputs: image
    parameters:
      model_wrapper: {type: YOLO26Seg}
      service: ~/segment

  - name: pose
    type: ModelRuntimeRunner
    inputs: segmentation
    parameters:
      model_wrapper: {type: RTMPoseTiny}

  - type: ROS2Publisher
    inputs: [segmentation, pose]

  - name: viewer
    type: Viewer
    inputs: [segmentation, pose]
