# Plays a dataset into someone else's detector, and scores its answers.
nodes:
  - name: photos
    type: DatasetSource
    parameters:
      dataset:
        type: COCODataset
        parameters: {dataset_root: ../photos, annotations: ../photos/instances.json}

  - name: detector
    type: ROS2Model
    inputs: photos
    parameters: {topic: image, result_topic: detections}

  - type: Score
    inputs: detector
