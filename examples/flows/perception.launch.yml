# ros2 launch examples/flows/perception.launch.yml camera:=/dev/video0 device:=cuda
launch:
  - arg: {name: camera, default: /dev/video0}
  - arg: {name: device, default: cpu}

  - node:
      exec: $(find-exec headroom)
      args: flow $(dirname)/ros-camera.yml --source $(var camera)
      output: screen

  - node:
      exec: $(find-exec headroom)
      args: flow $(dirname)/ros-models.yml --device $(var device)
      output: screen
      remap:
        - {from: image, to: camera/image_raw}
