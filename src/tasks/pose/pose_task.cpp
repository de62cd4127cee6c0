#include "tasks/pose/pose_task.h"

namespace headroom {
namespace {

TaskSetup with_pose_defaults(TaskSetup setup) {
  Parameters& values = setup.parameters;
  fill_defaults(image_input_parameters(), values);
  // Poses of another class are not scored as people's.
  if (values.has("class_name") && values.get<Json>("class_names").empty())
    values.set("class_names", Json::array({values.get<std::string>("class_name")}));
  return setup;
}

}  // namespace

void fill_defaults(const ParameterSpecs& specs, Parameters& parameters) {
  for (const ParameterSpec& spec : specs) {
    if (!parameters.has(spec.name)) parameters.set(spec.name, spec.default_value);
  }
}

ParameterSpecs pose_parameters() {
  const std::set<std::string> kept = {"input_size", "channels", "layout",       "normalization",
                                      "mean",       "std",      "channel_order"};
  ParameterSpecs specs = image_input_parameters();
  std::erase_if(specs, [&](const ParameterSpec& spec) { return !kept.contains(spec.name); });
  spec_named(specs, "input_size").help = "Height and width. By default the model's.";
  specs.push_back({.name = "pad_level",
                   .type = ValueType::integer,
                   .help = "The grey of what lies outside the picture.",
                   .default_value = 0,
                   .min = 0,
                   .max = 255});
  return specs + object_parameters();
}

PoseTask::PoseTask(TaskSetup setup, Cropping cropping)
    : Task(with_pose_defaults(std::move(setup))),
      cropping_(cropping),
      outside_(parameters().get<uint8_t>("pad_level")) {}

Shape PoseTask::input_shape(const TensorSpec& narrowed, const TensorSpec& declared) {
  TensorSpec hinted = narrowed;
  if (!hinted.example_shape && hinted.shape && hinted.shape->size() == 4) {
    const auto [width, height] = cropping_.usual_size;
    const bool channels_last =
        hinted.shape->back() == 3 || parameters().find<std::string>("layout") == "NHWC";
    hinted.example_shape = channels_last ? Shape{1, height, width, 3} : Shape{1, 3, height, width};
  }
  return Task::input_shape(hinted, declared);
}

Image PoseTask::cut(const Image& image, const PoseCrop& crop) const {
  return crop.cut(image, cropping_.udp, outside_);
}

void PoseTask::preprocess(const LoadedSample& loaded, const Tensor& input, int64_t slot) const {
  const Image& image = loaded.image;
  std::optional<Box> largest;
  if (crops_by_annotations() && loaded.sample.truth) {
    const auto is_marked = [](const Keypoint& point) { return point.score > 0; };
    for (const Annotation& one : loaded.sample.truth({image.width, image.height}).objects) {
      if (!one.crowd && std::ranges::any_of(one.keypoints, is_marked) &&
          PoseCrop::can_take(one.box) && (!largest || one.box.area() > largest->area()))
        largest = one.box;
    }
  }
  image_input().write_pixels(cut(image, crop_of(largest.value_or(whole_picture(image)))), input,
                             slot);
}

std::string PoseTask::describe_preprocessing() const {
  const Size size = image_input().size();
  // Its first part is about resizing, which the crop replaces.
  const std::string usual = image_input().describe();
  return fmt::format("{}x{}, MMPose's {} of the box times {}, padded with {}; {}", size.width,
                     size.height, cropping_.udp ? "UDP crop" : "crop", cropping_.padding, outside_,
                     usual.substr(usual.find("; ") + 2));
}

void PoseTask::expect_keypoints(size_t count) {
  results_.emplace(setup(), "pose", Decoder::Contract{.class_count = 1, .keypoint_count = count});
}

void PoseTask::report(TaskResults& record) const {
  results_.value().report(describe_preprocessing(), record);
  const std::string method = describe_method();
  if (record.quality) record.quality->method = method;
  if (record.outputs) record.outputs->preprocessing = describe_preprocessing() + "; " + method;
}

void PoseTask::finish() { results().finish(); }

}  // namespace headroom
