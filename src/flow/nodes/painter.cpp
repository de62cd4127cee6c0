#include "flow/nodes/painter.h"

#include "flow/nodes/types.h"
#include "media/objects/overlay.h"

namespace headroom::flow {
namespace {

void blend_depth(const Result& result, double opacity, Image& image) {
  const Image colours = resize(colour_depth(result.depth, result.legend->depth_kind),
                               {image.width, image.height}, "bilinear");
  const auto weight = static_cast<int>(256 * opacity);
  std::ranges::transform(
      image.pixels, colours.pixels, image.pixels.begin(),
      [&](int below, int above) { return below + (above - below) * weight / 256; });
}

}  // namespace

NodeType with_painter(NodeType sink) {
  sink.parameters =
      sink.parameters +
      ParameterSpecs{side_parameter("width", "By default the frame's."),
                     side_parameter("height", "By default the frame's."),
                     rate_parameter("Frames a second. By default the source's, or else 30."),
                     {"depth_opacity", ValueType::number,
                      "How much a map of depth hides the frame.", 0.5, between(0, 1)}};
  using enum ResultKind;
  sink.accepts = {boxes, masks, poses, depth, regions};
  sink.input_policy = InputPolicy::joined;
  sink.check = size_in;
  return sink;
}

Image paint_results(const Frame& frame, std::span<const Answer> answers, double depth_opacity) {
  Image image = *frame.image;
  for (const Answer& answer : answers) {
    const Result* result = answer.result.get();
    if (result != nullptr && !result->depth.values.empty())
      blend_depth(*result, depth_opacity, image);
    if (result != nullptr && result->legend->kind == ResultKind::regions)
      image = draw_regions(image, result->objects);
  }
  for (const Answer& answer : answers) {
    const Result* result = answer.result.get();
    if (result == nullptr || result->legend->kind == ResultKind::regions) continue;
    std::vector<Object> drawn = result->objects;
    std::erase_if(drawn,
                  [&](const Object& one) { return one.score < result->legend->draw_threshold; });
    if (!drawn.empty()) image = draw_objects(image, drawn, result->legend->keypoint_threshold);
  }
  return image;
}

Image Painter::paint(const Packet& packet) const {
  const Image image =
      paint_results(*packet.frame, packet.joined, parameters_.get<double>("depth_opacity"));
  const auto size = size_in(parameters_);
  return size ? resize(image, *size, "bilinear") : image;
}

double Painter::rate_hz(const Frame& frame) const {
  return parameters_.find<double>("rate").value_or(frame.rate_hz.value_or(usual_rate_hz));
}

double Painter::position_s(const Frame& frame) {
  const int64_t number = count_++;
  if (number == 0) first_ns_ = frame.captured_ns;
  return frame.is_live ? to_seconds(frame.captured_ns - first_ns_)
                       : static_cast<double>(number) / rate_hz(frame);
}

}  // namespace headroom::flow
