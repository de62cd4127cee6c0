#include "flow/viewer/panel.h"

#include "base/resource/digest.h"

namespace headroom::viewer {
namespace {

std::string as_jpeg(const Image& image, int longest_side) {
  return base64(encode_jpeg(shrink(image, longest_side)));
}

}  // namespace

void Panel::show(View view) {
  const std::scoped_lock lock(view_mutex_);
  std::swap(view_, view);
}

std::shared_ptr<const std::string> Panel::newer_than(int64_t frame) {
  const std::scoped_lock one_at_a_time(encoding_);
  std::unique_lock lock(view_mutex_);
  const View view = view_;
  lock.unlock();
  if (!view.image || view.frame == frame) return {};
  if (view.frame == encoded_frame_) return encoded_;

  Json json = {{"frame", view.frame},
               {"latency_ms", view.latency_ms},
               {"width", view.image->width},
               {"height", view.image->height},
               {"jpeg", as_jpeg(*view.image, longest_side_)}};
  if (view.result) {
    Json& objects = json["objects"] = objects_json(*view.result);
    for (size_t i = 0; i < objects.size(); ++i)
      objects[i]["description"] = describe_object(view.result->objects[i], objects[i]["class"]);
  }
  if (view.result && !view.result->depth.values.empty()) {
    json["depth_jpeg"] =
        as_jpeg(colour_depth(view.result->depth, view.result->legend->depth_kind), longest_side_);
  }
  encoded_frame_ = view.frame;
  return encoded_ = std::make_shared<const std::string>(dump_json(json));
}

}  // namespace headroom::viewer
