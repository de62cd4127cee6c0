#include "tasks/pose/pose_pipeline.h"

namespace headroom {

ParameterSpecs pose_parameters() {
  const std::set<std::string> kept = {"input_size", "channels", "layout",       "normalization",
                                      "mean",       "std",      "channel_order"};
  ParameterSpecs specs = image_input_parameters();
  std::erase_if(specs, [&](const ParameterSpec& spec) { return !kept.contains(spec.name); });
  spec_named(specs, "input_size").help = "Height and width. By default the model's.";
  specs.push_back({"pad_level", ValueType::integer, "The grey of what lies outside the picture.", 0,
                   between(0, 255)});
  return specs + object_parameters();
}

PosePipeline::PosePipeline(const Parameters& parameters, Cropping cropping)
    : ImagePipeline(parameters),
      cropping_(cropping),
      outside_(parameters.get<uint8_t>("pad_level")) {}

ImageInput PosePipeline::make_format(const TensorSpec& narrowed, const TensorSpec& declared,
                                     Size timed) const {
  TensorSpec hinted = narrowed;
  if (!hinted.example_shape && hinted.shape && hinted.shape->size() == 4) {
    const auto [width, height] = cropping_.usual_size;
    const bool channels_last =
        hinted.shape->back() == 3 || parameters().find<std::string>("layout") == "NHWC";
    hinted.example_shape = channels_last ? Shape{1, height, width, 3} : Shape{1, 3, height, width};
  }
  return {with_defaults_of(image_input_parameters(), parameters()), hinted, declared, timed};
}

void PosePipeline::write_slot(const Image& image, const Tensor& input, int64_t slot) const {
  const Warp whole = sampling_of(crop_of(whole_picture({image.width, image.height})));
  format().write_pixels(warp(image, format().size(), whole), input, slot);
}

Tensors PosePipeline::run_crops(std::span<const Crop> crops, Runner& runner, bool reads_gpu) const {
  Graph& graph = runner.graph().for_count(std::ssize(crops));
  const Tensor input = runner.images().crop(format(), graph, crops);
  runner.clock().lap(preprocess_stage);
  return as_floats(reads_gpu ? graph.run_on_device({input}) : graph.run({input}));
}

std::string PosePipeline::describe_preprocessing() const {
  const Size size = format().size();
  // Its first part is about resizing, which the crop replaces.
  const std::string usual = format().describe();
  return fmt::format("{}x{}, MMPose's {} of the box times {}, padded with {}; {}", size.width,
                     size.height, cropping_.udp ? "UDP crop" : "crop", cropping_.padding, outside_,
                     usual.substr(usual.find("; ") + 2));
}

void PosePipeline::expect_keypoints(size_t count, const Text& class_name) {
  legend_ = object_legend(parameters(), {.class_count = 1, .keypoint_count = count});
  // Poses of another class are not scored as people's.
  if (class_name && std::exchange(legend_.has_assumed_names, false))
    legend_.class_names = {*class_name};
}

void PosePipeline::annotate(TaskResults& results) const {
  const std::string method = describe_method();
  if (results.quality) results.quality->method = method;
  if (results.outputs) results.outputs->preprocessing = describe_preprocessing() + "; " + method;
}

}  // namespace headroom
