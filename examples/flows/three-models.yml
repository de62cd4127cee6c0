# Segmentation, pose and depth on a video, for a minute. It prints the address of a page that shows
# them. `--source /dev/video0` puts a camera in the video's place.
duration: 60
nodes:
  - name: video
    type: Video
    parameters: {path: photos.mp4, realtime: true, loop: true}

  - name: segmentation
    type: ModelRuntimeRunner
    inputs: video
    parameters:
      model_wrapper: {type: YOLO26Seg}
      or_stand_in: true

  - name: pose
    type: ModelRuntimeRunner
    inputs: segmentation
    parameters:
      model_wrapper: {type: RTMPoseTiny}
      or_stand_in: true

  - name: depth
    type: ModelRuntimeRunner
    inputs: video
    parameters:
      model_wrapper: {type: DepthAnythingV2Small}
      or_stand_in: true

  - name: viewer
    type: Viewer
    inputs: [segmentation, pose, depth]
