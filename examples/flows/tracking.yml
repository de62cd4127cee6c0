# Two videos share one detector. Its objects are tracked, classified and placed, and go to ROS 2,
# a bag and a page. Add `realtime: true` to the videos where a GPU can keep up with them.
nodes:
  - {name: front, type: Video, parameters: {path: photos.mp4}}
  - {name: back, type: Video, parameters: {path: table.mp4}}

  - name: detector
    type: ModelRuntimeRunner
    inputs: [front, back]
    parameters:
      model_wrapper: {parameters: {model_path: "hf://facebook/detr-resnet-50"}}

  - {name: tracks, type: Tracker, inputs: detector, parameters: {track_threshold: 0.7}}

  - name: kind
    type: ModelRuntimeRunner
    inputs: tracks
    parameters:
      model_wrapper: {parameters: {model_path: "hf://timm/resnet18.a1_in1k"}}

  - {name: objects, type: Python, inputs: kind, parameters: {path: sides.py}}

  - {type: ROS2Publisher, inputs: objects}
  - {type: ROS2Recorder, inputs: objects, parameters: {path: tracking.mcap}}
  - {type: Viewer, inputs: objects}
