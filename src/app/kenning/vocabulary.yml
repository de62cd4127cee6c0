# What Kenning's files may say beyond Headroom's own blocks, and what becomes of it.

# Headroom knows these top-level keys and types by name, and does not have them.
unsupported_keys: [protocol, runtime_builder, automl]
unsupported_types: >
  ROS2Platform BareMetalPlatform ZephyrPlatform
  VisualWakeWordsDataset MagicWandDataset LindenthalCameraTrapsDataset CommonVoiceDataset
  CNNDailymailDataset AnomalyDetectionDataset TabularDataset RandomizedTextDataset
  RandomizedAnomalyDetectionDataset
  TinygradImageNet MagicWandModelWrapper PyTorchMagicWandModelWrapper PersonDetectionModelWrapper
  PyTorchGenericClassification PyTorchGenericAutoencoderClassification
  SKLearnGenericDecisionTreeClassifier StubEmlearnModel TVMDarknetCOCOYOLOV3 PyTorchCOCOMaskRCNN
  Llama MistralInstruct PHI2 PyTorchAnomalyDetectionVAE PyTorchAnomalyDetectionCNN
  Ai8xAnomalyDetectionCNN
  ExecuTorchOptimizer TinygradOptimizer Ai8xCompiler EmlearnCompiler TensorFlowPruningOptimizer
  TensorFlowClusteringOptimizer NNIPruningOptimizer AWQOptimizer GPTQOptimizer
  GPTQSparseGPTOptimizer ModelInserter
  ExecuTorchRuntime TinygradRuntime VLLMRuntime Ai8xRuntime
  RemoteSequentialInferenceLoop SensorRealtimeInferenceLoop AnomalyDetectionInferenceLoop

# A grid may name its goal by one of these in place of the Record's key.
metrics:
  inferencetime_mean: timing.mean_ms
  inferencetime_median: timing.p50_ms
  inferencetime_min: timing.min_ms
  inferencetime_max: timing.max_ms
  inferencetime_first: startup.first_run_ms
  accuracy: quality.top1
  top_5_accuracy: quality.top5
  mean_precision: quality.precision
  mean_sensitivity: quality.recall
  f1_score: quality.f1
  compiled_model_size: model.size_bytes

# A group gives more parameters to the `types` of one kind of block, or to those that declare the
# parameter named by `having`.
#
# - `ignored` parameters change nothing here, and a note gives the reason.
# - `refused` parameters ask for something that Headroom does not do.
# - `aliases` set the parameter that `means` names: NAME in the same block, or KIND.NAME in another.
#   - `type`, `choices`, `min`, `max` and `is_list` declare the alias itself.
#   - `values` translates its values. One that becomes null sets nothing.
#   - `unsupported` names a value that is refused.
#   - `as_list` puts the value in a list, and `list_of` makes a list of several aliases' values.
#   - `tasks` limits it to models of these tasks.
#   - `wins` is `always` or `never`, for a parameter that has a value already. By default the alias
#     replaces a default, and may not contradict the user.
parameters:
  dataset:
    - types: [RandomizedClassificationDataset, RandomizedImageClassificationDataset]
      aliases:
        inference_batch_size: &batch {means: benchmark.batch, type: integer, min: 1, as_list: true, wins: never}
      ignored:
        image_memory_layout: input_dims gives the axes in the model's order.
        num_classes split_fraction_test: Random data is not scored.
        dataset_root: Random data needs no folder.
        download_dataset: Random data needs no download.
    - types: [RandomizedDetectionSegmentationDataset]
      ignored:
        num_classes: These pictures are not scored.
        input_dims: The pictures are 640x480.
        dataset_root: They need no folder.
        download_dataset: They need no download.
    - types: [ImageNetDataset]
      aliases:
        preprocess_type:
          means: model_wrapper.normalization
          choices: [caffe, tf, torch, none]
          tasks: [classification]
      ignored:
        download_dataset: ImageNet's terms do not allow a download.
    - types: [COCODataset2017, OpenImagesDatasetV6]
      ignored:
        image_width image_height: The model's graph and preset decide the size.
        min_iou max_preds: Headroom scores by COCO's rules; quality.ap50 is at an IoU of 0.5.
        show_on_eval: The report has pictures; --render writes all of them.
    - types: [OpenImagesDatasetV6]
      refused:
        crop_input_to_bboxes: &whole A model is scored on whole pictures.
      ignored:
        crop_input_margin_size: *whole
    # Kenning's VideoDataset resizes and normalizes the frames itself. Only its wrappers of these
    # tasks take them as they are; the others convert them again.
    - types: [VideoDataset]
      aliases:
        output_video_file_path: {means: benchmark.render, wins: never}
        input_memory_layout: {means: model_wrapper.layout, choices: [NCHW, NHWC], tasks: &as_they_are [depth, darknet]}
        input_color_format: {means: model_wrapper.channel_order, choices: [RGB, BGR], tasks: *as_they_are}
        input_width: &frame_side
          means: model_wrapper.input_size
          type: integer
          min: 1
          max: 16384
          list_of: [input_height, input_width]
          tasks: *as_they_are
        input_height: *frame_side
        preprocess_type:
          means: model_wrapper.normalization
          choices: [caffe, tf, torch, none]
          values: {none: unit}
          tasks: *as_they_are
      ignored:
        video_codec: A rendered video's extension picks its codec.
        postprocess_type: The model's task says how its results are drawn.
        download_dataset: A dataset_root that is a URL is always downloaded.
    - having: split_seed
      aliases:
        inference_batch_size: *batch
        image_memory_layout: {means: model_wrapper.layout, choices: [NCHW, NHWC], wins: never}
        external_calibration_dataset: {means: benchmark.calibration, type: location, wins: never}
      ignored:
        split_fraction_val: &no_training Headroom does not train.
        force_download_dataset: Headroom deletes no dataset; remove its folder to fetch it again.

  model_wrapper:
    - having: depth_kind
      aliases:
        input_width: &side
          means: input_size
          type: integer
          min: 1
          max: 16384
          list_of: [input_height, input_width]
          wins: never
        input_height: *side
    - types: [TensorFlowPetDatasetMobileNetV2, PyTorchPetDatasetMobileNetV2]
      ignored:
        batch_size learning_rate num_epochs logdir: *no_training
    - types: [PyTorchPetDatasetMobileNetV2, TensorFlowImageNet]
      ignored:
        num_classes: The model's output gives the number of classes.
    - types: [TensorFlowImageNet]
      ignored:
        model_cls: The file holds the whole model.
        model_input_name: The name is read from the graph.
        model_output_name: The name is read from the graph. To choose an output, set output_name.
        input_shape: The shape is read from the graph. To change it, set input_size.
        disable_builtin_preprocessing: The model runs as it was saved.
    - types: [MMPoseModelWrapper]
      ignored:
        device: The runtime decides; see --device.

  optimizers:
    - types: [TFLiteCompiler]
      aliases:
        target:
          means: precision
          choices: [default, float16, int8, edgetpu]
          values: {default: null, float16: fp16}
          unsupported: edgetpu
      refused:
        quantization_aware_training: *no_training
        resolver_template_path resolver_output_path: &microcontrollers It is for microcontrollers.
      ignored:
        save_to_zip: The model is written as it runs.
        epochs batch_size optimizer disable_from_logits: *no_training
    - types: [TVMCompiler]
      aliases:
        use_fp16_precision: {means: precision, type: boolean, values: {true: fp16, false: null}}
        use_int8_precision: {means: precision, type: boolean, values: {true: int8, false: null}}
      refused:
        target_microtvm_board zephyr_header_template zephyr_llext_source_template module_name: *microcontrollers
      ignored:
        compile_use_vm: Relax always compiles for its virtual machine.
        output_conversion_function: Every tensor of an output is kept.
        libdarknet_path: Headroom reads no Darknet model.

  runtime:
    - having: save_model_path
      aliases:
        batch_size: *batch
      ignored:
        disable_performance_measurements: Headroom always measures.
    - types: [PyTorchRuntime]
      ignored:
        skip_jit: The model is TorchScript already; see fusion.
    - types: [TFLiteRuntime]
      aliases:
        num_threads: {means: threads, type: integer, min: 1, max: 4096, wins: never}
    - types: [TVMRuntime]
      ignored:
        runtime_use_vm: Relax always runs in its virtual machine.
    - types: [TFLiteRuntime, TVMRuntime, IREERuntime]
      refused:
        llext_binary_path: Zephyr's extensions are for microcontrollers.

  report:
    - types: [MarkdownReport]
      aliases:
        # Stored scenarios have it as a list.
        skip_unoptimized_model:
          means: benchmark.skip_original
          type: boolean
          is_list: true
          values: {false: null}
          wins: always
      ignored:
        to_html: The HTML is always written.
        report_types: A report shows all that was measured.
        root_dir img_dir only_png_images: Pictures are inside the HTML.
        model_names comparison_only main_quality_metric: A report is of one model.
        smaller_header skip_general_information save_summary: Reports have one form, and the Record is the summary.

  nodes:
    - types: [CameraDataProvider]
      ignored:
        input_width input_height: Each model's preset resizes for itself.
        input_memory_layout input_color_format: &frames_stay Frames stay as they are, and each model's preset makes its own input.
    - types: [ROS2CameraNodeDataProvider, ROS2SegmentationDataProvider]
      ignored:
        color_format output_width output_height output_memory_layout: *frames_stay
    - types: [PoseVisualizer]
      ignored:
        point_radius bbox_thickness line_thickness: Lines follow the frame's size.
    - types: [RealTimeClassificationVisualizer]
      ignored:
        top_n: The best five are shown.
    - types: [RealTimeDetectionVisualizer, RealTimeSegmentationVisualizer, RealTimeClassificationVisualizer]
      ignored:
        viewer_width viewer_height: The page fits the browser's window.
        input_memory_layout input_color_format: *frames_stay
    - types: [VideoRecorder, DepthVideoRecorder]
      ignored:
        video_codec: The file's extension picks the codec.
        input_memory_layout input_color_format: *frames_stay
    - types: [NamePrinter]
      ignored:
        print_type: The model's task decides what is printed.
    - types: [ROS2YolactOutputCollector, ROS2PoseOutputCollector, ROS2DinoV2OutputCollector]
      ignored:
        input_memory_layout input_color_format: *frames_stay
